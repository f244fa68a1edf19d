"""Matching a history, and the inputs that follow it, to a map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.model import _arguments
from pcutools.model._arguments import TIME

if TYPE_CHECKING:
    from pcutools.model._delay_map import DelayMap

_JITTER = 0.1  # the share of a step by which a clock may be off


def even_step(times: Sequence[np.ndarray] | None, argument: str) -> float | None:
    """Return the step of evenly spaced runs, or None if they do not say."""
    steps = np.concatenate([np.diff(t) for t in times]) if times else np.zeros(0)
    if not len(steps):
        return None
    step = float(steps.mean())
    if not (np.abs(steps - step) < _JITTER * step).all():
        raise ValueError(
            f"{argument} has steps from {steps.min():.4g} to {steps.max():.4g}, but a map needs "
            f"even ones. Use Trajectories.resample(dt={np.median(steps) or step:.3g}) first."
        )
    return step


def runs_of(model: DelayMap, given: Any, argument: str) -> Trajectories:
    """Return the model's variables, then those of its inputs that `given` holds."""
    names, signals = model.names, tuple(name for name in model.inputs if name != TIME)
    if isinstance(given, list | tuple | np.ndarray) and len(names) > 1:
        one_state = len(given) == len(names) and all(np.isscalar(value) for value in given)
        given = [list(given)] if one_state else given
    try:
        data = as_trajectories([given] if isinstance(given, int | float | complex) else given)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{argument}: {error}") from None
    unnamed = data.names == tuple(f"x{j}" for j in range(len(data.names)))
    if unnamed and (_arguments.by_name(given) is None or not set(names) <= set(data.names)):
        columns = _columns_of_array(model, len(data.names), argument)
        data = Trajectories(data, names=columns)
    _arguments.pick(dict.fromkeys(data.names), names, argument)
    data = data.select([*names, *(name for name in signals if name in data.names)])
    step = even_step(data.times, argument)
    if step and model.dt and abs(step / model.dt - 1) > _JITTER / 5:
        raise ValueError(
            f"{argument} has a step of {step:.4g}, but the map's is {model.dt:.4g}. "
            f"Use Trajectories.resample(dt={model.dt:.6g}) first."
        )
    return data


def _columns_of_array(model: DelayMap, width: int, argument: str) -> Sequence[str]:
    """An array holds the variables alone, or is laid out like the training data."""
    everything = [name for name in model.names + model.inputs if name != TIME]
    if width not in (len(model.names), len(everything)):
        raise ValueError(
            f"{argument} has {width} columns, but the map has the variables {list(model.names)}. "
            "Pass samples as rows, oldest first, and a column for each variable."
        )
    # x0, x2 with the input x1 came from an array in which the input stood in the middle.
    numbered = [f"x{j}" for j in range(width)]
    return numbered if set(numbered) == set(everything) else everything[:width]


def table(model: DelayMap, data: Trajectories, run: int) -> np.ndarray:
    """Return one run as (samples, variables then inputs), with NaN for inputs that it lacks."""
    columns = dict(zip(data.names, data.values[run].T, strict=True))
    if data.times is not None:
        columns.setdefault(TIME, data.times[run])
    elif TIME in model.inputs:
        raise ValueError("history needs times, because this map uses t. Pass Trajectories.")
    absent = np.full(len(data.values[run]), np.nan)
    return np.column_stack([columns.get(name, absent) for name in model.names + model.inputs])


def inputs_on(
    model: DelayMap, inputs: Any, past: np.ndarray, t: np.ndarray, steps: int
) -> np.ndarray:
    """Return the inputs over the history and the forecast, whose times together are `t`."""
    names = [name for name in model.inputs if name != TIME]
    _arguments.check_expected(inputs, names)
    given = _arguments.by_name(inputs)
    if inputs is None or given is not None:
        sources = _arguments.pick(given or {}, names, "inputs")
    else:
        values = [inputs(time) for time in t] if callable(inputs) else inputs
        sources = list(_arguments.split(_arguments.numbers(values, "inputs"), names))
    columns = {TIME: t}
    for name, source in zip(names, sources, strict=True):
        values = _arguments.numbers([*map(source, t)] if callable(source) else source, "inputs")
        known = past[:, len(model.names) + model.inputs.index(name)]
        absent = np.isnan(known).all()
        if values.shape == ():
            values = np.full(len(t) if absent else steps, values)
        if values.shape == (steps,) and not absent:
            values = np.concatenate([known, values])
        if values.shape != t.shape:
            raise ValueError(
                f"inputs has shape {values.shape} for {name!r}. Give {len(t)} values, one for each "
                f"sample of history and each step, or {steps} if history has a column {name!r}."
            )
        if not np.isfinite(values[len(past) : -1]).all():
            raise ValueError(f"inputs has gaps or infinities in {name!r}. Give finite values.")
        columns[name] = values
    return np.array([columns[name] for name in model.inputs]).reshape(-1, len(t)).T
