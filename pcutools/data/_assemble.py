"""Split the arguments of ``Trajectories`` into runs, and hand each its times and derivatives."""

from typing import Any

import numpy as np
import pandas as pd

from ._arrays import as_frame, as_table, as_times
from ._frames import frame_runs
from ._runs import Run


def split_runs(data: Any, t: Any, group: Any, what: str) -> list[Run]:
    """Return the runs in ``data``, with the times that they carry themselves."""
    runs = []
    for item in map(as_frame, _items(data, t, what)):
        if isinstance(item, pd.Series):
            item = item.to_frame("x0" if item.name is None else item.name)
        if isinstance(item, pd.DataFrame):
            runs += frame_runs(item, t, group)
        elif isinstance(t, str) or group is not None:
            argument = f"t={t!r}" if group is None else f"group={group!r}"
            raise ValueError(
                f"{argument} names a column, which needs a DataFrame, but {what} is of type "
                f"{type(item).__name__}. Pass times as numbers and several runs as a list."
            )
        elif hasattr(item, "_runs"):
            runs += item._runs()
        else:
            runs.append(Run(as_table(item, what)))
    return runs


def attach_times(runs: list[Run], t: Any) -> None:
    """Set each run's times from a step, one sequence for all, or one entry per run."""
    if t is None or isinstance(t, str):
        if len({run.times is None for run in runs}) > 1:
            raise ValueError("data: only some runs have times. Give all of them times, or pass t=.")
        return
    per_run = _is_nested(t) and getattr(t, "shape", None) != (len(runs[0].values), 1)
    if per_run and len(t) != len(runs):
        raise ValueError(
            f"t holds {len(t)} sequences, but data has {len(runs)} run(s). Pass a step, one flat "
            "sequence of times, or one sequence per run."
        )
    total = sum(len(run.values) for run in runs)
    for number, run in enumerate(runs):
        own, count = t[number] if per_run else t, len(run.values)
        if not isinstance(own, list | tuple | range) and not getattr(own, "ndim", 0):
            step, unit = _step(own)
            times = np.arange(count, dtype=float) * step
        else:
            times, unit = as_times(own, "t")
            if run.rows is not None and len(times) == total:
                times = times[run.rows]
            if len(times) != count:
                raise ValueError(
                    f"t has {len(times)} times, but {_name(number, runs)} has {count} rows. "
                    + _shape_advice(len(times), run)
                )
        run.times = times
        if unit:
            run.units["t"] = unit


def attach_derivatives(runs: list[Run], derivatives: Any, names: tuple[str, ...]) -> None:
    """Set each run's derivatives, matching columns by name where they have the data's names."""
    if derivatives is None:
        if len({run.derivatives is None for run in runs}) > 1:
            raise ValueError("data: only some runs have derivatives. Give them for all or none.")
        return
    given = split_runs(derivatives, None, None, "derivatives")
    for rates in given:
        if rates.names and set(names) <= set(rates.names):
            rates.take(names)
    tables = [rates.values for rates in given]
    grouped = all(run.rows is not None for run in runs)
    if grouped and [len(table) for table in tables] == [sum(len(run.values) for run in runs)]:
        tables = [tables[0][run.rows] for run in runs]
    if len(tables) != len(runs):
        raise ValueError(
            f"derivatives has {len(tables)} run(s), but data has {len(runs)}. Pass one array of "
            "derivatives per run, in a list."
        )
    for number, (run, table) in enumerate(zip(runs, tables, strict=True)):
        if table.shape != run.values.shape:
            raise ValueError(
                f"derivatives has the shape {table.shape}, but {_name(number, runs)} has "
                f"{run.values.shape}. Give one derivative per value, with NaN where it is unknown."
            )
        run.derivatives = table


def _items(data: Any, t: Any, what: str) -> list[Any]:
    """Tell a list of runs from a single run that is written as a list of rows."""
    if getattr(data, "ndim", None) == 3 and len(data):
        return list(data)
    if not isinstance(data, list | tuple) or not data:
        return [data]
    first = data[0]
    if isinstance(first, list | tuple):
        return list(data) if _is_nested(first) else [data]
    if not hasattr(first, "_runs") and not len(getattr(first, "shape", ())):
        return [data]
    flat = all(isinstance(item, np.ndarray) and item.shape == (len(first),) for item in data)
    if flat and what == "data" and len(data) > len(first) and not _is_nested(t):
        if np.size(t) == len(data):
            return [data]
        if not np.ndim(t):
            raise ValueError(
                f"data is a list of {len(data)} arrays of {len(first)} values, which could be rows "
                "or runs. For rows pass np.array(data); for runs give each the shape (samples, 1)."
            )
    return list(data)


def _is_nested(sequence: Any) -> bool:
    if isinstance(sequence, list | tuple):
        first = sequence[0] if sequence else None
        return isinstance(first, list | tuple | range) or getattr(first, "ndim", 0) > 0
    return getattr(sequence, "ndim", 0) > 1 and not isinstance(sequence, pd.DataFrame)


def _step(t: Any) -> tuple[float, str | None]:
    step, unit = t, None
    if not isinstance(t, float | int):
        (step,), unit = as_times([t.item() if hasattr(t, "detach") else t], "t")
    if isinstance(t, bool) or not 0 < step < np.inf:
        raise ValueError(f"t as a step must be a positive, finite number, but is {t!r}.")
    return float(step), unit


def _name(number: int, runs: list[Run]) -> str:
    return "data" if len(runs) == 1 else f"run {number} of data"


def _shape_advice(n_times: int, run: Run) -> str:
    if n_times == run.values.shape[1]:
        return "Rows are samples and columns are variables: pass data.T."
    return "Give one time per row, one such sequence per run, or a step."
