"""The methods of `Model` that follow its equations in time."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools import dynamics
from pcutools.model import _arguments
from pcutools.model._simulation import Simulation
from pcutools.terms._calculus import value_of
from pcutools.terms._expression import name
from pcutools.terms._orders import rates_among

if TYPE_CHECKING:
    from pcutools.model._model import Model


def start(model: Model, x0: Any) -> np.ndarray:
    """Check a starting state."""
    model._require_dynamics()
    if model.written and isinstance(x0, Mapping):
        x0 = {**_fixed_starts(model, x0), **x0}
    state = _arguments.states(x0, model.state_names, "x0").ravel()
    if len(state) != len(model.state_names) or not np.isfinite(state).all():
        raise ValueError(
            f"x0 must be one finite value for each of {list(model.state_names)}, got {state}."
        )
    return state


def _fixed_starts(model: Model, given: Mapping[str, Any]) -> dict[str, float]:
    """The starts that a written law fixes by its parameters, unless they are `given`."""
    law, own = model._symbols
    starts = {key: law.resolved(start) for key, start in law.starts.items() if key not in given}
    return {k: own.derived(x)[0] for k, x in starts.items() if x.names <= set(law.parameters)}


def simulate(
    model: Model,
    x0: Any,
    t: Any,
    *,
    inputs: Any = None,
    rtol: float = 1e-9,
    atol: Any = None,
    max_steps: int | None = None,
    run: int | None = None,
) -> Simulation:
    """Integrate the equations.

    Parameters
    ----------
    x0 : array of shape (d,), or mapping by name
        The state at ``t[0]``, such as a row of `starts`. A mapping may leave out what a
        written law fixes.
    t : array of shape (n,)
        Increasing times.
    inputs : callable, array of shape (n, k), DataFrame or mapping, optional
        A function of time or values on `t`. In a mapping each input is a function, an array
        or a constant. Time itself is not passed, nor need the rate of an input be.
    rtol : float
        The relative tolerance.
    atol : float or array of shape (d,), optional
        The absolute tolerance. By default it follows each variable's size.
    max_steps : int, optional
        By default 20 000, and 10 more for each time in `t`.
    run : int, optional
        Use the constants of this run, where they differ, and not their means.

    Returns
    -------
    Simulation
        `Trajectories` with a column for each of `state_names`, and then for each measured
        combination of them. Its ``band`` follows from `covariance`.

    Warns
    -----
    RuntimeWarning
        Once, with the time, if the solution blows up, leaves the domain of a fractional
        power or runs out of steps. The values after that are NaN.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> run = model.simulate([-8, 8, 27], np.linspace(0, 10, 1001))
    >>> np.asarray(run).shape
    (1001, 3)
    """
    model = model._of(run)
    state = start(model, x0)
    _arguments.check_tolerances(rtol, atol, max_steps, len(state))
    times = _arguments.times(t)
    held = bool(model._given and model._given.held)
    signals = _arguments.signals(inputs, model.inputs, times, held=held)
    values, stopped_at, reason = dynamics.integrate(
        model.first_order_equations,
        state,
        times,
        signals=signals,
        rtol=rtol,
        atol=atol,
        max_steps=max_steps,
    )
    if stopped_at is not None:
        message = f"The simulation stopped at t = {stopped_at:.6g}: {reason}. The rest is NaN."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    names, fixed = model.state_names, list[str]()
    if model.written:
        law, own = model._symbols
        fixed = [*_fixed_starts(model, x0)] if isinstance(x0, Mapping) else []
        rows = np.hstack([values, *(signal.samples for signal in signals)])
        known = dict(zip(model.columns, rows.T, strict=True))
        known |= {key: np.full(len(times), own.value(key)) for key in law.parameters}
        names += tuple(key for key in law.measured if key not in names)
        columns = [value_of(law.resolved(name(key)), known) for key in names]
        values = np.column_stack(np.broadcast_arrays(*columns))

    def reach(level: float) -> np.ndarray:
        from pcutools.model._errors import simulation_errors

        errors = simulation_errors(model, names, times, values, signals, fixed)
        return model._estimate.quantile(level) * errors

    units = {k: v for k, v in model.units.items() if k in (*names, _arguments.TIME)}
    return Simulation(values, times, names=names, units=units, reach=reach)


def _measured_states(model: Model) -> np.ndarray:
    """The complete rows of the training data, at rest where velocities were not measured."""
    if model._is_simulated:
        states = (
            model._symbols[1].starts if model.data is None else model._replay.simulated()[1].states
        )
        states = states if len(states) else np.zeros((0, len(model.state_names)))
        return states[np.isfinite(states).all(axis=1), : len(model.state_names)]
    if model.data is None:
        return np.zeros((0, len(model.state_names)))
    rows = _arguments.states(model.data, model.names, "data")
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.hstack([rows, np.zeros_like(rows)])[:, : len(model.state_names)]


def lyapunov_spectrum(
    model: Model, x0: Any = None, *, duration: float | None = None, inputs: Any = None
) -> dynamics.Spectrum:
    """Estimate the Lyapunov exponents along one long orbit.

    Parameters
    ----------
    x0 : array of shape (d,), or mapping by name, optional
        By default the last row of the training data. A transient is discarded.
    duration : float, optional
        The time to average over, by default 24 000 times the fastest time scale, and up to
        ten times that if a positive exponent is still uncertain by more than 2.5%.
    inputs : callable or mapping, optional
        Functions of time, or constants.

    Returns
    -------
    Spectrum
        With ``exponents``, their ``stderr``, ``chaotic`` and the Kaplan-Yorke ``dimension``.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> model.lyapunov_spectrum([-8, 8, 27], duration=100).chaotic
    True
    """
    model._require_dynamics()
    if x0 is None:
        if not len(rows := _measured_states(model)):
            raise ValueError(
                f"This model holds no data to start from. Give x0, for {list(model.state_names)}."
            )
        x0 = rows[-1]
    return dynamics.lyapunov_spectrum(
        model.first_order_equations,
        start(model, x0),
        duration=duration,
        inputs=lambda t: _arguments.signals(inputs, model.inputs, t),
    )


def fixed_points(model: Model, *, near: Any = None, inputs: Any = None) -> pd.DataFrame:
    """Find the states where every rate is zero, by Newton's method from several hundred starts.

    Parameters
    ----------
    near : array of shape (n, d) or (d,), DataFrame or Trajectories, optional
        States that set the scale of the search. By default the training data.
    inputs : array of shape (k,) or mapping, optional
        The values at which the inputs are held.

    Returns
    -------
    DataFrame
        A row per point: the state, ``stability``, ``isolated`` and ``eigenvalues``.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> len(model.fixed_points())
    3
    """
    model._require_dynamics()
    names = list(model.state_names)
    samples = _measured_states(model) if near is None else _arguments.states(near, names, "near")
    if rates := rates_among(model.inputs):  # of inputs that are held
        plain = [key for key in model.inputs if key not in rates]
        values = _arguments.rows(np.zeros(len(names)), inputs, names, plain)[len(names) :]
        inputs = dict(zip(plain, values, strict=True)) | dict.fromkeys(rates, 0.0)
    held = _arguments.rows(np.zeros(len(names)), inputs, names, model.inputs)[len(names) :]
    points = dynamics.fixed_points(
        model.first_order_equations, inputs=held, samples=np.atleast_2d(samples)
    )
    rows = [(*p.state, p.stability, p.isolated, p.eigenvalues) for p in points]
    return pd.DataFrame(rows, columns=[*names, "stability", "isolated", "eigenvalues"])
