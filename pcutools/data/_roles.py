"""Decide which column of a file is time and which are variables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._clock_times import NO_FORMAT, typed_clock
from ._dates import is_date, is_time_of_day, to_dates
from ._frames import find_clock
from ._labels import is_time_unit, listing
from ._numbers import Numbers, to_numbers
from ._table import Column, Table, find_column

INDEX_LABELS = ("", "Unnamed: 0")
_DAY_0 = "1899-12-30"  # of a spreadsheet's dates


class Clock(NamedTuple):
    """The times, as numbers or dates, their unit, their column, and every column of times."""

    stamps: pd.Series | None
    unit: str | None
    used: Column | None
    columns: list[Column]


def choose_clock(
    columns: list[Column], table: Table, *, time: Any, timed: bool, date_format: str | None
) -> Clock:
    """Find the time column. With ``timed`` the caller has a step, and needs none."""
    chosen = None if time is None else find_column(columns, time, "time")
    clocks = [
        column
        for column in columns
        if column is chosen or (column.first is not None and column.is_clock)
    ]
    if timed or not clocks:
        if not timed:
            _refuse_unnamed_clock(columns, table)
        return Clock(None, None, chosen or next(iter(clocks), None), clocks)

    cells = {column: column.cells for column in clocks}
    hours = [c for c in clocks if is_time_of_day(c.first)]
    days = [c for c in clocks if is_date(c.first) and ":" not in str(c.first)]
    days += [c for c in clocks if _is_serial(c.name, c.cells) and not (c.cells % 1).any()]
    if len(days) == len(hours) == 1:
        kept, merged = (days[0], hours[0]) if chosen is days[0] else (hours[0], days[0])
        dates = days[0].cells
        if dates.dtype.kind in "if":
            dates = pd.to_datetime(dates, unit="D", origin=_DAY_0).dt.strftime("%Y-%m-%d")
        cells[kept] = (dates + " " + hours[0].cells).rename(kept.name)
        del cells[merged]

    stamps, units, failure = {}, {}, None
    for column, own in cells.items():
        try:
            form = date_format if column is chosen or len(cells) == 1 else None
            stamps[column.name], units[column.name] = _stamps(column, own, table, form)
        except ValueError as error:
            if column is chosen:
                raise
            failure = failure or error
    if failure and not chosen:
        if stamps:
            raise ValueError(f"{failure} Or use another clock: time={next(iter(stamps))!r}.")
        raise failure
    name, same = find_clock(stamps, list(stamps), chosen and chosen.name, "time")
    assert name is not None
    only_time = [column for column in clocks if column.name in same or column.name not in stamps]
    stated = [c.first for c in columns if c.name.lower() == f"{name} unit".lower()]
    used = next(column for column in clocks if column.name == name)
    return Clock(stamps[name], units[name] or (str(stated[0]) if stated else None), used, only_time)


def read_variables(
    columns: list[Column], table: Table, *, requested: bool
) -> dict[Column, Numbers]:
    """Convert columns to numbers. Unless ``requested``, those without numbers are left out."""
    variables, empty, text = {}, [], []
    for column in columns:
        numbers = to_numbers(column.cells, table.decimal)
        if not requested and _is_row_counter(column, numbers, table):
            continue
        if column.first is None and not requested:
            empty.append(column.name)
        elif _is_text(numbers) and not requested:
            if column.cells.nunique() > 1:
                text.append(f"{column.name!r} (line {_example(numbers)})")
        else:
            variables[column] = _checked(column, numbers, "or choose other columns with columns=")
    if not variables:
        raise ValueError(
            f"has no column of numbers besides time, only [{listing(c.name for c in columns)}]. "
            "If its columns were not split correctly, state the layout with sep= and header=."
        )
    if empty:
        table.notes.append(f"left out the empty column(s) {listing(empty)}.")
    if text:
        table.notes.append(
            f"left out the text in {', '.join(text[:6])}. If a column labels runs, name it with "
            "group=; columns= chooses the variables."
        )
    return variables


def _stamps(
    column: Column, cells: pd.Series, table: Table, date_format: str | None
) -> tuple[pd.Series, str | None]:
    first = column.first if cells is column.cells else next(iter(cells.dropna()), None)
    if first is None:
        raise ValueError(f"the time column {column.name!r} is empty. Choose another with time=.")
    if date_format not in (None, NO_FORMAT) or is_date(first) or is_time_of_day(first):
        return to_dates(cells, None if date_format == NO_FORMAT else date_format), "s"
    advice = "or state how dates are written with date_format="
    numbers = _checked(column, to_numbers(cells, table.decimal), advice)
    unit = numbers.unit or column.unit
    if date_format == NO_FORMAT:
        return numbers.values, unit
    if not is_time_unit(unit) and (typed := typed_clock(numbers.values)) is not None:
        table.notes.append(
            f"{column.name!r} was read as hours, minutes and seconds. If it holds plain numbers, "
            f"pass date_format={NO_FORMAT!r}."
        )
        return typed, "s"
    if _is_serial(column.name, numbers.values):
        table.notes.append(
            f"{column.name!r} holds numbers, not dates. They are used as they are, so a "
            "spreadsheet's serial dates give time in days."
        )
    elif column.name.lower() == "date" and 1e7 < numbers.values.min() < 3e7:
        raise ValueError(
            f"{column.name!r} holds numbers such as {first}. For dates, pass date_format='%Y%m%d'."
        )
    return numbers.values, unit


def _is_serial(name: str, cells: pd.Series) -> bool:
    """Recognise dates that a spreadsheet has written as its count of days."""
    named = name.lower() in ("date", "timestamp")
    return named and cells.dtype.kind in "if" and 2e4 < cells.min() <= cells.max() < 8e4


def _example(numbers: Numbers) -> str:
    return f"{numbers.unread.index[0]} has {numbers.unread.iloc[0]!r:.60}"


def _checked(column: Column, numbers: Numbers, advice: str) -> Numbers:
    if len(numbers.unread):
        raise ValueError(
            f"line {_example(numbers)} in column {column.name!r}, which is not a plain number. "
            f"Correct that cell or empty it, {advice}."
        )
    infinite = np.isinf(numbers.values.to_numpy())
    if infinite.any():
        raise ValueError(
            f"line {numbers.values.index[infinite.argmax()]} is infinite in column "
            f"{column.name!r}. Empty that cell or write NaN, which counts as missing."
        )
    return numbers


def _is_text(numbers: Numbers) -> bool:
    """Tell a column of words from a column of numbers with mistakes in it."""
    if not len(numbers.unread):
        return False
    words = int(numbers.unread.astype(str).str.match(r"[^\W\d]").sum())
    count = numbers.values.count()
    return not count or (words > 2 and 2 * words >= count)


def _is_row_counter(column: Column, numbers: Numbers, table: Table) -> bool:
    """Recognise the unnamed index that pandas and R write."""
    unnamed = table.headed and column.position == 0 and column.label in INDEX_LABELS
    return unnamed and numbers.values.dtype.kind == "f" and bool((numbers.values % 1 == 0).all())


def _refuse_unnamed_clock(columns: list[Column], table: Table) -> None:
    """Ask, where a column without a name rises as time does."""
    found, rising = [], []
    for column in columns:
        if column.label:
            continue
        numbers = to_numbers(column.cells, table.decimal)
        values = numbers.values.dropna()
        if len(numbers.unread) or values.dtype.kind != "f" or values.empty:
            continue
        found.append(f"{column.position} (from {values.min():g} to {values.max():g})")
        rises = values.is_monotonic_increasing and values.iloc[-1] > values.iloc[0]
        if rises and not _is_row_counter(column, numbers, table):
            rising.append(column.position)
    if rising and len(columns) > 1:
        raise ValueError(
            f"has no {'name for a time column' if table.headed else 'header'}. Counting from 0, "
            f"its unnamed columns of numbers are {', '.join(found[:12])}. If column {rising[0]} "
            f"is time, pass time={rising[0]}; otherwise give the step with dt=."
        )
