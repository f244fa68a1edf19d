"""Telling states from inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories
from pcutools.data._labels import find_column


def with_inputs(data: Trajectories, inputs: Any) -> tuple[Trajectories, tuple[str, ...]]:
    """Return data that holds the inputs as columns, and the inputs' names.

    `inputs` is names of columns or ``"t"``, values shaped like the data, or a mapping from
    name to values. A value may be one number per run, or a function of time.
    """
    if inputs is None:
        return data, ()
    if isinstance(inputs, pd.Series):
        inputs = {"u0" if inputs.name is None else inputs.name: inputs}
    if isinstance(inputs, str) or callable(inputs):
        inputs = [inputs]
    if isinstance(inputs, Mapping):
        given = {str(name): _column(data, values, str(name)) for name, values in inputs.items()}
        return _joined(data, given), tuple(given)
    if isinstance(inputs, list | tuple) and (not inputs or any(map(_is_one_input, inputs))):
        names, given = [], {}
        for item in inputs:
            if isinstance(item, str):
                names.append(find_column(item, data.names, "inputs") or item)
            else:
                names.append(f"u{len(given)}")
                given[names[-1]] = _column(data, item, names[-1])
        data = _joined(data, given)
        _check_names(data, names)
        return data, tuple(names)
    given = _table(data, inputs)
    return _joined(data, given), tuple(given)


def _is_one_input(item: Any) -> bool:
    return isinstance(item, str) or callable(item)


def _check_names(data: Trajectories, names: list[str]) -> None:
    for name in names:
        if name not in data.names and (name != "t" or data.times is None):
            known = [*data.names, *(["t"] if data.times is not None else [])]
            raise ValueError(
                f"inputs names {name!r}, which is not in the data. Choose from {known}."
            )
    if len(set(names)) < len(names):
        raise ValueError(f"inputs names a column twice: {names}. Give each once.")
    if set(data.names) <= set(names):
        raise ValueError("inputs names every column, which leaves no variable to explain.")


def _table(data: Trajectories, values: Any) -> dict[str, list[np.ndarray]]:
    """Each input's values in each run."""
    lengths = [len(run) for run in data.values]
    listed = isinstance(values, list | tuple)
    first = values[0] if listed else values
    if listed and np.ndim(first) == 1 and all(np.shape(v) == (sum(lengths),) for v in values):
        values = np.column_stack(values)  # one signal after another
    elif listed and np.ndim(first) == 1 and [np.size(v) for v in values] == lengths:
        values = [np.reshape(v, (-1, 1)) for v in values]  # one run after another
    try:
        table = Trajectories(values)
    except (TypeError, ValueError) as error:
        raise type(error)(f"inputs: {error}") from None
    runs = list(table.values)
    if table.n_runs == 1 and len(table) == sum(lengths):
        runs = np.split(runs[0], np.cumsum(lengths)[:-1])
    elif table.n_runs == 1 and len(table) == len(lengths):
        runs = [np.tile(row, (n, 1)) for row, n in zip(runs[0], lengths, strict=True)]
    if [len(run) for run in runs] != lengths:
        raise ValueError(
            f"inputs has {[len(run) for run in runs]} samples per run, but data has {lengths}. "
            "Give a value for each sample, or one for each run."
        )
    named = isinstance(first, pd.DataFrame | Trajectories)
    names = table.names if named else [f"u{j}" for j in range(len(table.names))]
    return {name: [run[:, j] for run in runs] for j, name in enumerate(names)}


def _column(data: Trajectories, values: Any, name: str) -> list[np.ndarray]:
    if callable(values):
        if data.times is None:
            raise ValueError(f"inputs: {name!r} is a function of time, so give the times as t.")
        values = [np.array([values(time) for time in t]) for t in data.times]
    elif np.isscalar(values):
        values = [values] * data.n_runs
    columns = list(_table(data, values).values())
    if len(columns) != 1:
        raise ValueError(f"inputs: {name!r} has {len(columns)} columns. Give one signal per name.")
    return columns[0]


def _joined(data: Trajectories, given: dict[str, list[np.ndarray]]) -> Trajectories:
    if not given:
        return data
    if taken := [name for name in given if name in (*data.names, "t")]:
        raise ValueError(f"inputs: the name {taken[0]!r} is in use. Give that input another.")
    extra = [np.stack(columns, axis=1) for columns in zip(*given.values(), strict=True)]
    values = [np.concatenate(pair, axis=1) for pair in zip(data.values, extra, strict=True)]
    derivatives = data.derivatives and [
        np.concatenate([rates, np.full(more.shape, np.nan)], axis=1)
        for rates, more in zip(data.derivatives, extra, strict=True)
    ]
    times = data.times and list(data.times)
    names = [*data.names, *given]
    return Trajectories(values, times, names=names, units=data.units, derivatives=derivatives)
