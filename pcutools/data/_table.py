"""Parse the text of a table into columns, keeping the number of each line."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from . import _limits
from ._body import numbered_lines, parse_body, too_many
from ._labels import listing, split_tag, split_unit, unit_of
from ._layout import COMMENT, WHITESPACE, Layout, find_layout, split_line
from ._numbers import MISSING, is_number

_HEAD_LINES = 500
_HEAD_CHARACTERS = 2**20
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average)\W*")


@dataclass(eq=False)
class Column:
    """A column of a file. ``cells`` is indexed by line, and ``position`` counts from 0."""

    position: int
    label: str
    unit: str | None
    cells: pd.Series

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


def read_layout(text: IO[str], sep: str | None, decimal: str | None, header: int | None) -> Layout:
    """Find the table in a seekable text stream."""
    head = _head(text)
    if stated := re.fullmatch(r'"?sep=(.)"?\s*', head[0]):
        sep = sep or stated[1]
    try:
        return find_layout(head, sep, decimal, header)
    except csv.Error as error:
        raise ValueError(f"is not a table ({error}). Export it as CSV.") from None


def parse_table(text: io.TextIOWrapper, layout: Layout, *, dates: bool) -> Table:
    """Parse the table that `read_layout` found. With `dates`, ISO time stamps are parsed too."""
    frame = parse_body(text, layout, dates=dates)
    frame, blank = _drop_blank_rows(frame, text, layout)
    notes = []
    while len(frame) > 1 and (reason := _footer(frame.iloc[-1])):
        notes.append(f"line {frame.index[-1]} ({reason!r}) is not a sample and was left out.")
        frame = frame.iloc[:-1]
        if len(notes) > 100:
            raise ValueError(f"holds text below line {frame.index[-1]}. Keep only the table.")
    return Table(_columns(frame, layout), layout.decimal, bool(layout.labels), blank, notes)


def _head(text: IO[str]) -> list[str]:
    """Return the first whole lines."""
    text.seek(0)
    start = text.read(_HEAD_CHARACTERS)
    if not start.strip("\ufeff \t\n"):
        raise ValueError("is empty. Export the table again.")
    if len(re.findall(r"[\x01-\x08\x0e-\x19]|\0\0", start[:4096])) > len(start[:4096]) / 50:
        raise ValueError(
            "is not a text table, a workbook or a zip. Export it as CSV, or load it yourself "
            "and pass the array."
        )
    lines = start.removeprefix("\ufeff").replace("\0", "").split("\n", _HEAD_LINES)
    if len(lines) > _HEAD_LINES or len(start) == _HEAD_CHARACTERS:
        _limits.check_limit(len(lines[0]), _HEAD_CHARACTERS // 2, "characters in a line")
        lines.pop()
    return lines


def _drop_blank_rows(
    frame: pd.DataFrame, text: IO[str], layout: Layout
) -> tuple[pd.DataFrame, list]:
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


def _footer(row: pd.Series) -> str | None:
    """Return the text that marks a last row as a remark or a summary."""
    cells = row.dropna().tolist()
    texts = [cell for cell in cells if isinstance(cell, str) and not re.match(r"\W?\d", cell)]
    if texts and len(texts) == len(cells):
        return str(texts[0])
    return next((text for text in texts if _SUMMARY.fullmatch(text)), None)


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
        unit = units.get(position, "")
        column = Column(position, label, unit_of(label) if unit in MISSING else unit, cells)
        cells.name = column.name
        columns.append(column)
    if not columns:
        raise ValueError("holds no rows of numbers. Export the table again.")
    return columns
