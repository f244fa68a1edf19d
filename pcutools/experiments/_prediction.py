"""The effective prediction time of models, against a system's own orbits."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pcutools.dynamics import departure_times, integrate, integrate_many, lyapunov_spectrum
from pcutools.experiments._scoring import aligned
from pcutools.experiments._system import System
from pcutools.model import Model

_TRUE_SHARE = 0.03  # of the models' tolerance
_LYAPUNOV_TIMES = 40  # by then rounding error alone has grown to the attractor's size
_REGULAR_STEPS = 2000
_MOST_OUTPUTS = 20_000
_UNSEEN = 2**40  # added to a seed, so that no forecast starts where training data does
_BATCH = 500
_COUNTED_UNITS = ("time unit", "second", "minute", "hour", "day", "week", "month", "year")


def prediction_time(
    models: Model | Sequence[Model],
    system: System,
    *,
    seed: int | Sequence[int] = 0,
    rtol: float = 1e-12,
) -> Any:
    """Measure how long models follow the true system from a start that they have not seen.

    It is the time until any variable's error first exceeds that variable's standard deviation.
    Models are integrated with DOP853 at 1e-12, and the truth at 3e-14, so the true
    equations themselves reach only about 28 Lyapunov times.

    Parameters
    ----------
    models : Model or sequence of Model
    system : System
    seed : int or sequence of int
        Picks the start. A sequence pairs with `models`, or gives one model several starts.
    rtol : float
        A looser tolerance is quicker and lowers the ceiling. The truth's follows it.

    Returns
    -------
    float, or an array if `models` or `seed` is a sequence
        In Lyapunov times, at most 40. For a system that is not chaotic, in its own unit of
        time, at most 2000 of its steps. A `Recorded` starts where its first run does, and
        lasts no longer than its longest.

    Examples
    --------
    >>> pcu.prediction_time(pcu.systems.lorenz63(rho=28.01).truth, pcu.systems.lorenz63()) < 15
    True
    """
    listed = [models] if isinstance(models, Model) else list(models)
    seeds = np.atleast_1d(seed)
    if seeds.ndim > 1 or (seeds.size and (seeds.dtype.kind not in "iu" or seeds.min() < 0)):
        raise ValueError(f"seed must be whole numbers of at least 0, got {seed!r}.")
    if len(listed) != len(seeds) and 1 not in (len(listed), len(seeds)):
        raise ValueError(f"seed has {len(seeds)} entries for {len(listed)} models. Give one each.")
    if not 1e-12 <= rtol < 1:
        raise ValueError(f"rtol must be at least 1e-12 and below 1, got {rtol!r}.")
    which, seeds = np.broadcast_arrays(np.arange(len(listed)), seeds)
    equations = [aligned(model, system.truth) for model in listed]
    times = np.empty(len(seeds))
    for first in range(0, len(seeds), _BATCH):
        part = slice(first, first + _BATCH)
        distinct, place = np.unique(seeds[part], return_inverse=True)
        t, orbits = true_orbits(system, tuple(distinct.tolist()), _TRUE_SHARE * rtol)
        batch = [equations[i] for i in which[part]]
        times[part] = departure_times(batch, orbits[place], t, signals=system.signals(t), rtol=rtol)
    times *= lyapunov_rate(system) or 1.0
    return float(times[0]) if isinstance(models, Model) and np.ndim(seed) == 0 else times


def unseen_start(system: System, seed: int) -> np.ndarray:
    """The state that forecasts start from."""
    return system._start(_UNSEEN + seed)


def longest_prediction(system: System) -> float:
    """The `prediction_time` of a model that never departs, less an allowance for rounding."""
    return _horizon(system) * (lyapunov_rate(system) or 1.0) * (1 - 1e-9)


def prediction_unit(system: System) -> str:
    """The unit of `prediction_time`."""
    if lyapunov_rate(system) is not None:
        return "Lyapunov times"
    unit = system.truth.units.get("t") or "time unit"
    return f"{unit}s" if unit.lower() in _COUNTED_UNITS else unit


def _horizon(system: System) -> float:
    if (rate := lyapunov_rate(system)) is not None:
        return min(_LYAPUNOV_TIMES / rate, system.duration)
    return system.duration if system.measured else _REGULAR_STEPS * system.dt


@lru_cache(maxsize=16)
def lyapunov_rate(system: System) -> float | None:
    """The largest Lyapunov exponent, or None if the system is not chaotic."""
    start, equations = unseen_start(system, 0), system.truth.first_order_equations
    try:
        spectrum = lyapunov_spectrum(equations, start, inputs=system.signals)
    except ValueError:  # an orbit that ends has no exponents, and is no chaotic attractor
        return None
    return float(spectrum.exponents[0]) if spectrum.chaotic else None


@lru_cache(maxsize=4)
def true_orbits(
    system: System, seeds: tuple[int, ...], rtol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The times, and the system's orbit from the start of each seed."""
    horizon = _horizon(system)
    t = np.linspace(0, horizon, int(np.clip(horizon / system.dt, 1000, _MOST_OUTPUTS)) + 1)
    starts = np.array([unseen_start(system, seed) for seed in seeds])
    equations, signals = system.truth.first_order_equations, system.signals(t)
    atol = rtol * np.abs(starts).max(axis=1, keepdims=True) / 100 + 1e-30
    if len(seeds) == 1 and not signals:  # a batch of one is several times slower
        each = np.full(len(equations), atol.item())
        alone = integrate(equations, starts[0], t, rtol=rtol, atol=each, max_steps=50 * len(t))
        return t, alone.values[None]
    return t, integrate_many(
        [equations] * len(seeds), starts, t, signals=signals, rtol=rtol, atol=atol
    )
