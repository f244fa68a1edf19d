"""Dates and times of day in a file."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}-\d\d"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})(?:,?[ T]\d\d?:.*)?"
)
_TIME_OF_DAY = re.compile(r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?")
_DURATION = r"(?:\d{1,4} days?,? |-)?\d{1,5}:\d\d?:\d\d?(?:\.\d{0,18})?"


def is_date(cell: object) -> bool:
    """Say whether a cell starts with a calendar date."""
    if isinstance(cell, pd.Timestamp):
        return True
    return isinstance(cell, str) and bool(_DATE.fullmatch(cell.strip()))


def is_time_of_day(cell: object) -> bool:
    """Say whether a cell is written like ``12:30:05``."""
    return isinstance(cell, str) and bool(_TIME_OF_DAY.fullmatch(cell.strip()))


def to_dates(column: pd.Series, date_format: str | None) -> pd.Series:
    """Parse a column of dates or durations, in the one format that fits all of it."""
    if column.dtype.kind == "M":
        return column
    cells = column.dropna()
    if cells.dtype.kind in "if":
        # A number has lost its leading zeros, and a whole one its decimals.
        whole, point, _ = (date_format or "").partition(".")
        digits = 2 * whole.count("%") + 2 * whole.count("%Y")
        cells = cells.map((f"{{:0{digits + 7}.6f}}" if point else f"{{:0{digits}.15g}}").format)
    cells = cells.astype(str)
    if "," in "".join(np.asarray(cells).tolist()):
        cells = cells.str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    first = cells.iloc[0]
    if date_format is None and re.fullmatch(r"\d+:\d\d:[\d.]+", first):
        readings = {
            "": pd.to_timedelta(cells.where(cells.str.fullmatch(_DURATION)), errors="coerce")
        }
    else:
        readings = {
            form: pd.to_datetime(cells, format=form, errors="coerce", utc=True)
            for form in ([date_format] if date_format else _formats(first))
        }
    complete = {form: dates for form, dates in readings.items() if dates.notna().all()}
    if not complete:
        best = max(readings.values(), key=pd.Series.count)
        line = best.isna().idxmax()
        raise ValueError(
            f"line {line} has {cells[best.isna()].iloc[0]!r} in the time column {column.name!r}, "
            "which is not a date of the column's form. Correct it, or state the form, as in "
            "date_format='%d/%m/%Y %H:%M'."
        )
    dates, *others = complete.values()
    if any(not (other - other.min()).equals(dates - dates.min()) for other in others):
        options = " or ".join(f"date_format={form!r}" for form in complete)
        raise ValueError(
            f"line {cells.index[0]} has {first!r} in the time column {column.name!r}, which can "
            f"be read in two ways. Pass {options}."
        )
    return dates.reindex(column.index)


def _formats(cell: str) -> list[str]:
    """Return the formats that a column starting with ``cell`` could have."""
    if is_time_of_day(cell):
        if cell[-1] in "Mm":
            return ["%I:%M:%S %p", "%I:%M %p"]
        return ["%H:%M", "%M:%S", "%M:%S.%f"]
    if re.match(r"\d{4}[-/.]", cell):
        return ["ISO8601"] if cell[-1] not in "Mm" else [guess_datetime_format(cell) or "ISO8601"]
    match = re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d+)(,? \d.*)?", cell)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if not match:
            return [guess_datetime_format(cell) or "ISO8601"]
        clock = guess_datetime_format(f"2001-02-03{match[3] or ''}") or ""
    year = "%Y" if len(match[2]) == 4 else "%y"
    # Nobody writes the month first between dots.
    orders = [("%d", "%m")] if match[1] == "." else [("%d", "%m"), ("%m", "%d")]
    return [match[1].join([*order, year]) + clock.removeprefix("%Y-%m-%d") for order in orders]
