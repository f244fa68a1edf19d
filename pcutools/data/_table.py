"""Parse the text of a table into columns, keeping the number of each line."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ._body import numbered_lines, parse_body, too_many
from ._dates import is_date, is_time_of_day
from ._header import NO_UNIT
from ._labels import is_clock, is_time_unit, listing, split_tag, split_unit, unit_of
from ._layout import Layout
from ._lines import COMMENT, WHITESPACE, split_line
from ._numbers import MISSING, is_number, to_numbers


@dataclass(eq=False)
class Column:
    """A column of a file. ``cells`` is indexed by line, and ``position`` counts from 0."""

    position: int
    label: str
    unit: str | None
    cells: pd.Series
    is_clock: bool = False

    @property
    def name(self) -> str:
        return self.label or f"x{self.position}"

    @cached_property
    def first(self) -> Any:
        """The first cell that is not empty, or None."""
        cells = self.cells.array
        if len(cells) and not pd.isna(top := cells[0]):
            return top
        return None if (empty := cells.isna()).all() else cells[empty.argmin()]


@dataclass
class Table:
    """``blank`` lists the empty lines between the rows, and ``notes`` what to warn about."""

    columns: list[Column]
    decimal: str
    headed: bool
    blank: list[int]
    notes: list[str]


def find_column(columns: list[Column], key: object, argument: str) -> Column:
    """Look a column up by position, by name, or by its name without unit and letter case."""
    if isinstance(key, int | np.integer):
        found = [column for column in columns if column.position == key]
    else:
        name = str(key).strip()
        bare = name.lstrip("#% ").lower()
        found = [column for column in columns if column.name == name] or [
            column for column in columns if bare in _spellings(column.name)
        ]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(
            f"{argument}: {key!r} fits the columns at positions "
            f"{listing(column.position for column in found)}. Pass one of these positions."
        )
    raise ValueError(
        f"{argument}: there is no column {key!r}. Choose from "
        f"{listing(column.name for column in columns)}, or pass a position, counting from 0."
    )


def _spellings(name: str) -> set[str]:
    return {name.lower(), split_tag(name)[0].lower(), split_unit(name)[0].lower()}


def parse_table(text: str, layout: Layout, *, dates: bool) -> Table:
    """Parse the table that `find_layout` found. With `dates`, ISO time stamps are parsed too."""
    frame, notes = parse_body(text, layout, dates=dates)
    frame, blank = _drop_blank_rows(frame, text, layout)
    columns = _columns(frame, layout)
    columns = _with_stated_step(columns, layout.units) or _with_clocks(columns, layout.decimal)
    return Table(columns, layout.decimal, bool(layout.labels), blank, notes)


def frame_table(frame: pd.DataFrame) -> Table:
    """Return the columns of a file that states their types. Its rows count as lines from 1."""
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="line"))
    columns = []
    for position, (label, cells) in enumerate(frame.items()):
        unit = unit_of(label)
        if cells.dtype.kind == "m":
            cells, unit = cells.dt.total_seconds(), "s"
        elif cells.dtype.kind not in "biufM":
            cells = cells.astype(object).map(str, na_action="ignore")
        columns.append(Column(position, label, unit, cells))
    return Table(_with_clocks(columns, "."), ".", True, [], [])


def _drop_blank_rows(frame: pd.DataFrame, text: str, layout: Layout) -> tuple[pd.DataFrame, list]:
    """Drop empty lines but not rows that say NaN, and refuse short rows between spaces."""
    short = empty = np.flatnonzero(frame.iloc[:, -1].isna())
    for _, cells in frame.items() if len(short) else ():
        if len(empty):
            empty = empty[cells.array[empty].isna()]
    doubtful = frame.index[short if layout.sep == WHITESPACE else empty].tolist()
    if not doubtful:
        return frame, []
    lines = numbered_lines(text, doubtful)
    nothing = re.compile(rf"\W*$|{COMMENT}")
    blank = {n: lines[n] for n in frame.index[empty].tolist() if nothing.match(lines[n])}
    for number, line in lines.items() if layout.sep == WHITESPACE else ():
        if number not in blank and ('"' in line or len(line.split()) < layout.width):
            cells = split_line(line, WHITESPACE)
            if len(cells) < layout.width and any(is_number(cell) for cell in cells):
                raise ValueError(
                    f"line {number} has {len(cells)} values for {layout.width} columns, and spaces "
                    "do not show which is missing. Write NaN in the gap."
                )
    end = len(frame)
    while end and blank.pop(frame.index[end - 1], None) is not None:
        end -= 1
    frame = frame.iloc[:end].drop(list(blank)) if blank else frame.iloc[:end]
    return frame, [number for number, line in blank.items() if not re.match(COMMENT, line)]


def _columns(frame: pd.DataFrame, layout: Layout) -> list[Column]:
    labels = dict(enumerate(layout.labels or ()))
    units = dict(enumerate(layout.units))
    columns = []
    for position, cells in frame.items():
        label = labels.get(position, "")
        if not label and cells.isna().all():
            continue
        if labels and position not in labels:
            raise too_many(cells.first_valid_index(), len(labels))
        stated = units.get(position, "")
        unit = unit_of(label) if stated in MISSING or stated == NO_UNIT else stated
        column = Column(position, label, unit, cells)
        cells.name = column.name
        columns.append(column)
    if not columns:
        raise ValueError("holds no rows of numbers. Export the table again.")
    return columns


def _with_clocks(columns: list[Column], decimal: str) -> list[Column]:
    """Mark dates and the columns named like time. In other languages, time shows by its unit."""
    for column in columns:
        column.is_clock = (
            is_clock(column.label) or is_date(column.first) or is_time_of_day(column.first)
        )
    first = next((column for column in columns if column.unit), columns[0])
    if is_time_unit(first.unit) and not any(column.is_clock for column in columns):
        steps = np.diff(to_numbers(first.cells, decimal).values.dropna()).real
        # Time goes back only where a run starts.
        if (steps > 0).sum() > 4 * (steps < 0).sum():
            for column in columns:
                column.is_clock = split_tag(column.label)[0] == split_tag(first.label)[0]
    return columns


def _with_stated_step(columns: list[Column], units: list[str]) -> list[Column] | None:
    """Turn samples' numbers into times, if the header has their ``Start`` and ``Increment``."""
    below = dict(enumerate(units))
    settings = {c.label.lower(): c for c in columns[1:] if c.first is None}
    stated = [settings[name] for name in ("start", "increment") if name in settings]
    if len(stated) < 2 or not units:
        return None
    numbers = to_numbers(pd.Series([below.get(c.position, "") for c in stated]), ".").values
    start, step = numbers
    counter = to_numbers(columns[0].cells, ".")
    if not (np.isfinite(numbers).all() and step > 0) or len(counter.unread):
        raise ValueError(
            f"has 'Start' and 'Increment', but no times follow from them and {columns[0].name!r}. "
            "Export it again."
        )
    counts = counter.values if counter.values.count() else counter.values.isna().cumsum() - 1
    clock = Column(0, columns[0].label, "s", start + step * counts, is_clock=True)
    return [clock, *(column for column in columns[1:] if column not in stated)]
