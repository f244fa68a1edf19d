"""Find the clock, the runs and the variables of a DataFrame."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._arrays import as_numbers, as_times, is_dated, stretches
from ._labels import find_column, is_clock, listing, unit_of
from ._runs import Run, check_unique

RUN_COLUMN = "trajectory"


def frame_runs(frame: pd.DataFrame, t: Any, group: Any) -> list[Run]:
    """Split a table into runs. A ``t`` that is not a column's name is left to the caller."""
    columns = _columns(frame)
    if group is None and RUN_COLUMN in columns:
        group = RUN_COLUMN
    labels = [columns.pop(name) for name in require(group, list(columns), "group")]

    if isinstance(t, str):
        (t,) = require(t, list(columns), "t")
    named = [name for name, column in columns.items() if is_clock(name) or is_dated(column)]
    clock, clocks = find_clock(columns, named, t, "t")
    stamps = columns[clock] if clock else None
    if t is None and stamps is None and (frame.index.dtype.kind == "f" or is_dated(frame.index)):
        stamps = frame.index.to_series()

    indexes = {str(name) for name in frame.index.names} - {str(name) for name in frame.columns}
    names = tuple(name for name in columns if name not in clocks and name not in indexes)
    if not names or frame.empty:
        raise ValueError(
            f"data needs at least one row and one column besides time, but has {len(frame)} "
            f"rows and the columns [{listing(frame.columns)}]."
        )
    values = np.column_stack([as_numbers(columns[n], f"data: column {n!r}") for n in names])
    units = {name: unit for name in names if (unit := unit_of(name))}
    numbered = isinstance(frame.columns, pd.RangeIndex) and len(names) == frame.shape[1]

    runs = []
    for rows in group_rows(labels):
        run = Run(values if rows is None else values[rows], units=dict(units), rows=rows)
        run.names = None if numbered else names
        if stamps is not None:
            own = stamps if rows is None else stamps.iloc[rows]
            run.times, unit = as_times(own, f"t: column {clock!r}")
            if unit := unit or unit_of(clock or ""):
                run.units["t"] = unit
        runs.append(run)
    return runs


def require(wanted: Any, available: Sequence[str], argument: str) -> list[str]:
    """Return one name or several as a list, after checking that each is available."""
    if wanted is None:
        return []
    several = not isinstance(wanted, Hashable) or isinstance(wanted, tuple)
    names = [str(name) for name in wanted] if several else [str(wanted)]
    names = [find_column(name, available, argument) or name for name in names]
    for name in names:
        if name not in available:
            raise ValueError(
                f"{argument}: there is no column {name!r}. Choose from {listing(available)}."
            )
    check_unique(names, argument)
    return names


def find_clock(
    columns: dict[str, pd.Series], clocks: list[str], t: Any, argument: str
) -> tuple[str | None, set[str]]:
    """Return the column to take times from, and all columns that only tell the time."""
    if not isinstance(t, str):
        if t is not None or not clocks:
            return None, set(clocks)
        # Of two readings of one clock, the elapsed time is the one with the smaller numbers.
        chosen = min(clocks, key=lambda name: len(clocks) > 1 and _magnitude(columns[name]))
    else:
        chosen = t
    rivals = [name for name in clocks if not _same_clock(columns[name], columns[chosen])]
    if rivals and t is None:
        raise ValueError(
            f"Several columns could be time: {listing(clocks)}. Choose one, as in "
            f"{argument}={clocks[0]!r}."
        )
    variables = {name for name in rivals if columns[name].dtype.kind in "biufc"}
    return chosen, {chosen, *clocks} - variables


def _magnitude(column: pd.Series) -> float:
    return float(column.abs().max()) if column.dtype.kind in "iuf" else np.inf


def _same_clock(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two columns differ only in their origin and unit."""
    if first is second:
        return True
    try:
        pair = pd.DataFrame({0: as_times(first, "t")[0], 1: as_times(second, "t")[0]})
    except (TypeError, ValueError):
        return False
    return bool(pair.corr().iloc[0, 1] > 0.9999)


def _columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the columns by name, with the named levels of the index among them."""
    check_unique([str(name) for name in frame.columns], "data")
    columns = {str(name): column for name, column in frame.items()}
    for level, name in enumerate(frame.index.names):
        if name is not None and str(name) not in columns:
            columns[str(name)] = pd.Series(frame.index.get_level_values(level))
    return columns


def group_rows(labels: list[pd.Series]) -> list[np.ndarray] | list[None]:
    """Return the rows of each run, in order of first appearance."""
    if not labels:
        return [None]
    found = [(pd.factorize(heads)[0], lengths) for heads, lengths in map(stretches, labels)]
    for label, (codes, _) in zip(labels, found, strict=True):
        if (codes < 0).any():
            row = f"line {label.isna().idxmax()}"
            if label.index.name != "line":
                row = f"row {label.isna().argmax()}"
            raise ValueError(
                f"group: column {label.name!r} is empty in {row}. Label every row with its run."
            )
    keys, lengths = found[0]
    if len(found) == 1 and keys.max(initial=0) == len(keys) - 1:  # one run after another
        return np.split(np.arange(len(labels[0])), lengths.cumsum()[:-1])
    keys = keys.repeat(lengths)
    for codes, lengths in found[1:]:
        keys = pd.factorize(keys * len(codes) + codes.repeat(lengths))[0]
    return np.split(np.argsort(keys, kind="stable"), np.bincount(keys).cumsum()[:-1])
