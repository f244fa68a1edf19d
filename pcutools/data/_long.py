"""Split the rows of a file into runs that go forward in time."""

import re
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ._arrays import as_times, is_dated
from ._clock_times import carried_on, period_of
from ._frames import group_rows
from ._labels import listing
from ._table import Column

Part = tuple[np.ndarray, np.ndarray | None]
_REPLICATE = re.compile(r"(?i)rep(l\w*|eat|etition)?[\W_]*(no|nr|id|number)?\W*")


def split_rows(
    values: pd.DataFrame,
    stamps: pd.Series | None,
    *,
    labels: list[Column],
    spare: list[Column],
    notes: list[str],
    replicated: bool,
    chosen: bool,
) -> list[Part]:
    """Return each run's values and times. ``spare`` columns may be suggested as labels.

    ``replicated`` says that the file marks its rows as replicates, and ``chosen`` that the user
    picked the variables, and so has seen the other columns.
    """
    parts: list[Part] = []
    repeats = 0
    table = values.to_numpy()
    clock = None if stamps is None else stamps.array if is_dated(stamps) else stamps.to_numpy()
    for found in group_rows([label.cells.reindex(values.index) for label in labels]):
        rows: Any = slice(None) if found is None else found
        if found is not None and found[-1] - found[0] == len(found) - 1:
            rows = slice(found[0], found[-1] + 1)
        own = table[rows]
        if stamps is None or clock is None:
            parts.append((own, None))
            continue
        times = as_times(clock[rows], "time")[0]
        if (times[1:] > times[:-1]).all():
            parts.append((own, times))
            continue
        if period := period_of(stamps):
            times = carried_on(times, period, values.index[rows], notes)
        if replicated:
            order = np.argsort(times, kind="stable")
            parts.append((own[order], times[order]))
            continue
        steps = np.diff(times)
        if len(steps) > 1 and (steps < 0).all():
            own, times, steps = own[::-1], times[::-1].copy(), -steps
        if (steps < 0).any():
            line = values.index[rows][np.argmax(steps < 0) + 1]
            advice = _group_advice(stamps, labels, spare) or (
                "If another day starts there, add a column of dates. "
                * (period is not None)
                + "If a new run starts there, add a column that labels the runs and name it with "
                "group=. Sort the rows by time if they are replicates, or merely out of order."
            )
            raise ValueError(f"time goes back in line {line}, column {stamps.name!r}. {advice}")
        # Sensors that take turns may share a time stamp without repeating each other.
        same = np.flatnonzero(steps == 0)
        both = ~np.isnan(own[same]) & ~np.isnan(own[same + 1])
        repeats += int(both.any(axis=1).sum())
        parts.append((own, times))
    if repeats and stamps is not None:
        problem = f"{repeats} of the {len(values)} rows repeat a time in {stamps.name!r}."
        grouping = _group_advice(stamps, labels, spare) if 2 * repeats >= len(values) else None
        if grouping and not chosen:
            raise ValueError(
                f"{problem} {grouping} For replicates, choose the variables with columns=."
            )
        rounded = "If the times were rounded, export more digits or give the step with dt=."
        notes.append(f"{problem} They count as replicates. {grouping or rounded}")
    return parts


def find_replicates(
    spare: list[Column], stamps: pd.Series | None, labels: list[Column]
) -> Column | None:
    """Return a column named like ``replicate``, if it tells apart the rows that share a time."""
    for column in spare:
        if stamps is not None and _REPLICATE.fullmatch(column.name) and _could_label(column.cells):
            keys = pd.concat([stamps, *(c.cells for c in labels), column.cells], axis=1)
            keys = keys.set_axis(range(keys.shape[1]), axis=1).dropna()
            if keys.iloc[:, :-1].duplicated().any() and not keys.duplicated().any():
                return column
    return None


def drop_untimed(values: pd.DataFrame, stamps: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Drop the rows that have neither a time nor a value."""
    untimed = stamps.isna()
    if not untimed.any():
        return values, stamps
    stray = untimed & values.notna().any(axis=1)
    if stray.any():
        line = stray.idxmax()
        raise ValueError(
            f"line {line} has no time in {stamps.name!r}, but has a value in "
            f"{listing(values.loc[line].dropna().index)}. Fill in the time, delete the line, or "
            "choose other columns with columns=."
        )
    return values[~untimed], stamps[~untimed]


def note_short_columns(values: pd.DataFrame, notes: list[str]) -> None:
    """Point out columns that are full and then stop, as a spectrum beside a recording does."""
    if not np.isnan(values.iloc[-1:].to_numpy()).any():
        return
    tail = values.iloc[-max(len(values) // 10, 10) :]
    stopped = tail.columns[tail.isna().all()]
    short = [name for name in stopped if values[name].iloc[:10].notna().all()]
    if short:
        notes.append(
            f"{listing(short)} end(s) well before the other columns. If that is no time series, "
            "leave it out with columns=."
        )


def spread(
    values: pd.DataFrame, stamps: pd.Series | None, variable: Column, labels: list[Column]
) -> tuple[pd.DataFrame, pd.Series]:
    """Give each quantity that ``variable`` names a column, with a row per run and time."""
    if stamps is None or values.shape[1] != 1:
        raise ValueError(
            f"variable={variable.name!r} needs a time column and one column of values, but the "
            f"values are in {listing(values.columns)}. Choose with time=, columns= and group=."
        )
    keys = [pd.factorize(column.cells.loc[values.index])[0] for column in labels]
    names = variable.cells.loc[values.index]
    if names.isna().any():
        raise ValueError(f"line {names.isna().idxmax()} has no {variable.name!r}. Fill it in.")
    replicate = stamps.groupby([*keys, stamps, names], dropna=False).cumcount()
    # Times of day keep the file's order, which shows where they pass midnight.
    in_order = period_of(stamps) is None
    slots = stamps.groupby([*keys, stamps, replicate], dropna=False, sort=in_order).ngroup()
    # A row keeps the number of its first line, by which its labels are looked up.
    _, first, rows = np.unique(slots, return_index=True, return_inverse=True)
    columns, quantities = pd.factorize(names)
    wide = np.full((len(first), len(quantities)), np.nan, values.dtypes.iloc[0])
    wide[rows, columns] = values.iloc[:, 0]
    return pd.DataFrame(wide, values.index[first], [*map(str, quantities)]), stamps.iloc[first]


def _group_advice(stamps: pd.Series, labels: list[Column], spare: list[Column]) -> str | None:
    """Find the fewest further labels within which time rises."""
    candidates = [column for column in spare if _could_label(column.cells.loc[stamps.index])][:6]
    for size in (1, 2, 3):
        for extra in combinations(candidates, size):
            keys = [column.cells.loc[stamps.index] for column in (*labels, *extra)]
            groups = stamps.groupby(keys, sort=False)
            if 2 * groups.ngroups > len(stamps) or (stamps <= groups.shift()).any():
                continue
            names = [column.name for column in (*labels, *extra)]
            advice = f"It holds {groups.ngroups} series, which group={_option(names)} separates."
            for column in extra:
                if column.cells.dtype.kind == "O" and _has_one_value(spare, extra):
                    rest = [name for name in names if name != column.name]
                    return (
                        f"{advice} If {listing(column.cells.dropna().unique(), 4)} are different "
                        f"quantities, pass {f'group={_option(rest)}, ' if rest else ''}"
                        f"variable={column.name!r} instead."
                    )
            return advice
    return None


def _could_label(cells: pd.Series) -> bool:
    whole = cells.dtype.kind != "f" or (cells % 1 == 0).all() or cells.nunique() <= 20
    return bool(whole and cells.notna().all() and 1 < cells.nunique() <= len(cells) / 2)


def _has_one_value(spare: list[Column], labels: tuple[Column, ...]) -> bool:
    return sum(c.cells.dtype.kind in "iuf" for c in spare if c not in labels) == 1


def _option(names: list[str]) -> str:
    return repr(names[0] if len(names) == 1 else names)
