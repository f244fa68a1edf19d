"""Cells drawn from the EMT circuit, by Euler-Maruyama."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

from pcutools.cells._checks import one_of, positive, whole
from pcutools.cells._emt import DECAY, SPECIES, emt_network, emt_steady_states, production
from pcutools.data._cell_datasets import annotated

FORMS = ("time_series", "dynamic", "static")
STEP = 0.1  # hours: see `emt_step_errors`
_DURATION = 1000.0
_TOP_DOSE = 4.0
_NOISE = 0.01
_DRAWS = 250_000  # random numbers per call: enough to hide the call, and few enough for the cache


def emt_cells(
    form: str = "dynamic",
    n_cells: int = 2000,
    seed: int = 0,
    *,
    noise: float = _NOISE,
    dt: float = STEP,
) -> AnnData:
    """Simulate cells of the EMT circuit, all starting from the epithelial state.

    Parameters
    ----------
    form : {"dynamic", "time_series", "static"}
        The dose TGF0 rises from 0 to 4 over 1000 hours. ``"time_series"`` follows one cell, and
        ``"dynamic"`` observes each of `n_cells` cells once, at staggered times. In ``"static"``
        each cell is held at its own dose for the 1000 hours.
    n_cells : int
    seed : int
    noise : float
        Each level x receives ``noise · √x · dW``.
    dt : float
        The step, in hours.

    Returns
    -------
    AnnData
        With the layers ``spliced`` and ``unspliced`` (concentrations, not counts), the dose in
        ``obs["tgf"]``, ``obs["time"]``, and the true network in ``varp["true_network"]``.

    Examples
    --------
    >>> from pcutools import cells
    >>> cells.emt_cells("time_series", 200).shape
    (200, 9)
    """
    return emt_replicates(form, n_cells, [seed], noise=noise, dt=dt)[0]


def emt_replicates(
    form: str, n_cells: int, seeds: Iterable[int], *, noise: float = _NOISE, dt: float = STEP
) -> list[AnnData]:
    """Return ``emt_cells(form, n_cells, seed)`` for each of `seeds`, simulated in one batch.

    Parameters
    ----------
    form, n_cells, noise, dt
        As in `emt_cells`.
    seeds : iterable of int
    """
    one_of("form", form, FORMS)
    whole("n_cells", n_cells, least=2)
    if not 0 < dt <= 0.5:
        raise ValueError(f"dt must be above 0 and at most 0.5 hours, to be stable; got {dt!r}.")
    if noise != 0:
        positive("noise", noise)
    generators = [np.random.default_rng(whole("seed", seed, least=0)) for seed in seeds]
    if not generators:
        raise ValueError("seeds is empty. Give at least one.")
    steps = round(_DURATION / dt)
    share = np.arange(1, n_cells + 1) / n_cells
    stops = np.ceil((np.ones(n_cells) if form == "static" else share) * steps - 1e-9).astype(int)
    tgf = _TOP_DOSE * (share if form == "static" else stops / steps)
    states = _simulate(form, stops, tgf, generators, noise, _DURATION / steps)
    obs = {"tgf": tgf, "time": stops * _DURATION / steps}
    return [
        annotated(spliced, unspliced, SPECIES, obs=obs, network=emt_network().to_numpy())
        for unspliced, spliced in states.transpose(2, 0, 3, 1)
    ]


@cache
def _start() -> np.ndarray:
    spliced = emt_steady_states(0.0).loc[0, list(SPECIES)].to_numpy(float)
    return np.stack([DECAY * spliced, spliced])[:, :, None, None]


def _advance(state: np.ndarray, tgf: np.ndarray | float, kicks: np.ndarray, dt: float) -> None:
    """One step, in place, of (2, species, replicates, cells). `kicks` are noise · dW."""
    unspliced, spliced = state
    change = np.empty_like(state)
    production(spliced, tgf, change[0])
    change[0] -= unspliced
    np.multiply(spliced, -DECAY[:, None, None], out=change[1])
    change[1] += unspliced
    change *= dt
    spread = np.sqrt(state)
    spread *= kicks
    state += change
    state += spread
    np.maximum(state, 0.0, out=state)


def _simulate(
    form: str,
    stops: np.ndarray,
    tgf: np.ndarray,
    generators: Sequence[np.random.Generator],
    noise: float,
    dt: float,
) -> np.ndarray:
    """The state of cell i after ``stops[i]`` steps. Cells that have been observed drop out."""
    one_path, n_cells = form == "time_series", len(stops)
    state = np.tile(_start(), (1, 1, len(generators), 1 if one_path else n_cells))
    observed = np.empty((*state.shape[:3], n_cells))
    seen_by = np.searchsorted(stops, np.arange(stops[-1] + 1), side="right").tolist()
    step = 0
    while step < stops[-1]:
        first = seen_by[step]
        if not one_path:
            state = np.ascontiguousarray(state[..., first - n_cells :])
        paths = state.shape[3]
        length = min(max(1, _DRAWS // (2 * len(SPECIES) * paths)), stops[-1] - step)
        block = np.empty((len(generators), length, 2, len(SPECIES), paths))
        for generator, part in zip(generators, block, strict=True):
            generator.standard_normal(out=part)
        block *= noise * np.sqrt(dt)
        for kicks in block.transpose(1, 2, 3, 0, 4):
            dose = tgf if form == "static" else _TOP_DOSE * step * dt / _DURATION
            _advance(state, dose, kicks, dt)
            low, high = seen_by[step], seen_by[step + 1]
            if high > low:
                observed[..., low:high] = (
                    state if one_path else state[..., low - first : high - first]
                )
            step += 1
    return observed


def emt_step_errors(
    steps: Sequence[float] = (0.4, 0.2, 0.1, 0.05), *, n_paths: int = 100, seed: int = 0
) -> pd.DataFrame:
    """Compare each step with half of the smallest one, on the same Brownian paths.

    The default step of `emt_cells` is the largest of these with both errors below 0.03.

    Parameters
    ----------
    steps : sequence of float
        In hours. Each must be a whole multiple of half the smallest.
    n_paths : int
        The number of cells to follow.
    seed : int

    Returns
    -------
    DataFrame
        By step, the largest over the 18 levels of two errors, each averaged along the ramp:
        that of the ``mean`` over paths and that of their standard deviation (``spread``), both as
        a share of that standard deviation.
    """
    fine = min(positive("steps", step) for step in steps) / 2
    strides = np.array([1, *(step / fine for step in steps)])
    if not np.allclose(strides, strides.round()):
        raise ValueError(f"steps must be whole multiples of half the smallest, got {steps!r}.")
    strides = strides.round().astype(int)
    period = int(np.lcm.reduce(strides))
    generator = np.random.default_rng(whole("seed", seed, least=0))
    states = np.tile(_start(), (len(strides), 1, 1, 1, whole("n_paths", n_paths, least=2)))
    errors = []
    for start in range(0, round(_DURATION / fine), period):
        kicks = _NOISE * np.sqrt(fine) * generator.standard_normal((period, *states.shape[1:]))
        for state, stride in zip(states, strides.tolist(), strict=True):
            for i in range(0, period, stride):
                dose = _TOP_DOSE * (start + i) * fine / _DURATION
                _advance(state, dose, kicks[i : i + stride].sum(axis=0), stride * fine)
        moments = np.stack([states.mean(axis=4), states.std(axis=4)], axis=1)
        errors.append(np.abs(moments[1:] - moments[0]) / moments[0, 1])
    worst = np.mean(errors, axis=0).reshape(len(steps), 2, -1).max(axis=2)
    return pd.DataFrame(worst, pd.Index(steps, name="dt"), ["mean", "spread"])
