"""A model beside data: rates, simulations from the data's starts, and phase portraits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.model import _arguments
from pcutools.model._arguments import TIME
from pcutools.model._display import left_sides
from pcutools.model._replay import curve, merge_repeats, simulate_run, smooth_curve
from pcutools.terms import evaluate, is_complex

if TYPE_CHECKING:
    from pcutools.model._model import Model


class Comparison(NamedTuple):
    """One run: what was observed and what the model gives, with a column per label.

    The modelled values have their own times if they come from a simulation.
    """

    labels: Sequence[str]
    times: np.ndarray | None
    observed: np.ndarray
    modelled: np.ndarray
    modelled_times: np.ndarray | None = None
    stopped_at: float | None = None


def data_for(model: Model, data: Any) -> Trajectories:
    """Return `data`, or else the model's own."""
    data = model.data if data is None else data
    if data is None:
        raise ValueError("data is needed, because this model carries none. Pass Trajectories.")
    return as_trajectories(data)


def in_time_order(data: Trajectories) -> bool:
    """Tell whether the rows form runs, as opposed to scattered states with derivatives."""
    return data.times is not None and all((np.diff(t) >= 0).all() for t in data.times)


def rates(model: Model, data: Any) -> list[Comparison]:
    """Compare the left-hand sides that the data show with the model's right-hand sides."""
    data = data_for(model, data)
    labels = left_sides(model)
    runs = []
    for index, (times, rows) in enumerate(_runs(model, data)):
        if model.outputs is not None:
            observed = _select(data, data.values[index], model.outputs)
        elif data.derivatives is not None and model.order == 1:
            observed = _select(data, data.derivatives[index], model.names)
        elif times is None:
            raise ValueError("data has neither times nor derivatives. Give Trajectories its t.")
        else:
            times, rows = merge_repeats(times, rows)
            runs.append(Comparison(labels, times, *_step_rates(model, times, rows)))
            continue
        runs.append(Comparison(labels, times, observed, evaluate(model.equations, rows)))
    return runs


def residuals(model: Model, data: Any) -> Trajectories:
    """Return the differences of `rates`."""
    data = data_for(model, data)
    runs = (readings if model._is_simulated else rates)(model, data)
    values = [run.observed - run.modelled for run in runs]
    values = [np.where(np.isinf(run), np.nan, run) for run in values]
    times = [run.times for run in runs] if in_time_order(data) else None
    return Trajectories(
        values, times, names=runs[0].labels if model._is_simulated else model.equation_names
    )


def readings(model: Model, data: Any) -> list[Comparison]:
    """Compare the readings with the free simulation."""
    replay = model._replayed(data)
    own, simulation = replay.simulated()
    return [
        Comparison(replay.columns, own.t[run], own.y[run], simulation.outputs[run])
        for run in own.runs
    ]


def _written_states(model: Model, data: Trajectories, max_runs: int) -> list[Comparison]:
    """The simulated states, beside those that were measured."""
    replay, names = model._replayed(data), model.state_names
    own, simulation = replay.simulated(500)
    observed = np.full((len(own.t), len(names)), np.nan)
    for key, y in zip(replay.space.channels, own.y.T, strict=True):
        if key in names:
            observed[:, names.index(key)] = y
    states = simulation.states[:, : len(names)]
    return [
        Comparison(names, own.t[run], observed[run], states[run], own.t[run])
        for run in own.runs[:max_runs]
    ]


def replay(model: Model, data: Trajectories, max_runs: int) -> list[Comparison]:
    """Compare the first runs' states with simulations. Velocities come from smoothing."""
    if max_runs < 1:
        raise ValueError(f"max_runs must be at least 1, got {max_runs!r}.")
    if model._is_simulated:
        return _written_states(model, data, max_runs)
    d = len(model.names)
    ordered = in_time_order(data)
    runs = []
    for times, rows in _runs(model, data)[:max_runs]:
        if times is None or not ordered:
            runs.append(Comparison(model.names, None, rows[:, :d], rows[:0, :d]))
            continue
        times, rows = merge_repeats(times, rows)
        velocities = [smooth_curve(times, x)(times, 1) for x in rows.T[:d] if model.order == 2]
        observed = np.column_stack([rows[:, :d], *velocities])
        observed[np.tile(np.isnan(rows[:, :d]), model.order)] = np.nan
        grid, (modelled, stopped_at, _) = simulate_run(model, times, rows)
        runs.append(Comparison(model.state_names, times, observed, modelled, grid, stopped_at))
    return runs


def portrait(
    model: Model, data: Any, variables: Sequence[str] | None, max_runs: int
) -> list[list[Comparison]]:
    """Return, for each plane of a phase portrait, the runs with two real columns each."""
    if model.outputs is not None:
        raise ValueError("This model is a plain function and has no phase space. Use plot.")
    model._require_dynamics()
    data = data_for(model, data)
    names = model.state_names
    chosen = list(names[:3] if variables is None else variables)
    if not set(chosen) <= set(names) or not min(2, len(names)) <= len(chosen) <= 3:
        raise ValueError(f"variables must be two or three of {list(names)}, got {variables!r}.")
    if len(names) == 1 and not np.iscomplexobj(data.values[0]):
        return [_rate_curves(model, data)[:max_runs]]

    runs = replay(model, data, max_runs)

    def plane(labels: Sequence[str], project: Callable[[np.ndarray], Any]) -> list[Comparison]:
        return [
            run._replace(
                labels=labels, observed=project(run.observed), modelled=project(run.modelled)
            )
            for run in runs
        ]

    def argand(name: str) -> list[Comparison]:
        j = names.index(name)
        return plane([f"Re {name}", f"Im {name}"], lambda z: np.c_[z[:, j].real, z[:, j].imag])

    def pair(labels: Sequence[str]) -> list[Comparison]:
        return plane(labels, lambda x: x[:, [names.index(name) for name in labels]])

    if any(np.iscomplexobj(run.observed) or np.iscomplexobj(run.modelled) for run in runs):
        return [argand(name) for name in chosen]
    return [pair(labels) for labels in combinations(chosen, 2)]


def _rate_curves(model: Model, data: Trajectories) -> list[Comparison]:
    curves = []
    for (times, rows), run in zip(_runs(model, data), rates(model, data), strict=True):
        x = rows[:, 0]
        if data.derivatives is None and times is not None:
            x = merge_repeats(times, rows)[1][:, 0]
            x = np.r_[np.nan, (x[1:] + x[:-1]) / 2]
        # With inputs the rate is no function of x alone, so the curve follows time.
        order = slice(None) if model.inputs else np.argsort(x)
        labels = [model.names[0], run.labels[0]]
        curves.append(
            Comparison(labels, None, np.c_[x, run.observed], np.c_[x, run.modelled][order])
        )
    return curves


def _select(data: Trajectories, table: np.ndarray, names: Sequence[str]) -> np.ndarray:
    columns = dict(zip(data.names, table.T, strict=True))
    return np.column_stack(_arguments.pick(columns, names, "data"))


def _runs(model: Model, data: Trajectories) -> list[tuple[np.ndarray | None, np.ndarray]]:
    """Return each run's times, and its measured variables followed by its inputs."""
    if data.times is None and model.order == 2:
        raise ValueError("data has no times, which order=2 needs. Give Trajectories its t.")
    runs = []
    for index, values in enumerate(data.values):
        times = None if data.times is None else data.times[index]
        columns = {} if times is None else {TIME: times}
        columns |= dict(zip(data.names, values.T, strict=True))
        picked = _arguments.pick(columns, model.names + model.inputs, "data")
        runs.append((times, np.column_stack(picked)))
    return runs


def _filled(model: Model, times: np.ndarray, rows: np.ndarray) -> Callable[[Any], np.ndarray]:
    """Return a function that gives all of the model's columns at any times."""
    d = len(model.names)
    curves = [curve(times, column) for column in rows.T]

    def at(t: np.ndarray) -> np.ndarray:
        values = [spline(t) for spline in curves]
        velocities = [spline(t, 1) for spline in curves[:d] if model.order == 2]
        return np.column_stack([*values[:d], *velocities, *values[d:]])

    return at


def _step_rates(model: Model, times: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return difference quotients, and the means of the model that they equal by Simpson's rule."""
    filled = _filled(model, times, rows)
    shape = (2, len(times), len(model.equations))
    observed, modelled = np.full(
        shape, np.nan, complex if is_complex(model.equations) else rows.dtype
    )
    for j, terms in enumerate(model.equations):
        known = np.flatnonzero(np.isfinite(rows[:, j]))
        t = times[known]
        h = np.diff(t)
        ends = evaluate([terms], filled(t))[:, 0]
        middles = evaluate([terms], filled(t[:-1] + h / 2))[:, 0]
        quotients = np.diff(rows[known, j]) / h
        with np.errstate(all="ignore"):
            if model.order == 1:
                where, means = known[1:], (ends[:-1] + 4 * middles + ends[1:]) / 6
            else:
                # A second difference is the mean of x'' under a hat that spans two steps.
                where, span = known[1:-1], h[:-1] + h[1:]
                quotients = 2 * np.diff(quotients) / span
                means = (ends[1:-1] + 2 * (h[:-1] * middles[:-1] + h[1:] * middles[1:]) / span) / 3
        observed[where, j], modelled[where, j] = quotients, means
    return observed, modelled
