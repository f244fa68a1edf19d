"""Parse the text of a table into columns, keeping the number of each line."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from . import _limits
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
        for cells in (self.cells.array[:1], self.cells.array):
            if not (empty := cells.isna()).all():
                return cells[empty.argmin()]
        return None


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


def parse_table(text: io.TextIOWrapper, layout: Layout) -> Table:
    """Parse the table that `read_layout` found."""
    _check_cells(text, layout)
    frame = _parse_body(text, layout)
    _trim_texts(frame)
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
            "is not a text table, a workbook or a zip. Load it yourself, for example with "
            "numpy.load or scipy.io.loadmat, and pass the array."
        )
    lines = start.removeprefix("\ufeff").replace("\0", "").split("\n", _HEAD_LINES)
    if len(lines) > _HEAD_LINES or len(start) == _HEAD_CHARACTERS:
        _limits.check_limit(len(lines[0]), _HEAD_CHARACTERS // 2, "characters in a line")
        lines.pop()
    return lines


def _check_cells(text: io.TextIOWrapper, layout: Layout) -> None:
    """Count the lines first. pandas pads short rows, so bytes alone do not bound the memory."""
    lines = -layout.start
    text.seek(0)
    while chunk := text.buffer.read(2**18):
        lines += max(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == c)) for c in b"\r\n")
        _limits.check_limit(lines * layout.width, _limits.MAX_CELLS, "cells")


class _Body(io.BufferedIOBase):
    """The lines from the first row of data on, with comments emptied, for pandas to pull."""

    def __init__(self, text: IO[str], layout: Layout) -> None:
        text.seek(0)
        for _ in range(layout.start):
            text.readline()
        self._text = text

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = self._text.read(size or -1) + self._text.readline()
        if any(mark in chunk for mark in "#%`\0"):
            chunk = re.sub(rf"(?m)^{COMMENT}.*|\0", "", chunk) or " "
        return chunk.encode()

    read1 = read

    def readable(self) -> bool:
        return True


def _parse_body(text: IO[str], layout: Layout) -> pd.DataFrame:
    size = text.seek(0, io.SEEK_END)
    try:
        frame = pd.read_csv(
            _Body(text, layout),
            sep=r"\s+" if layout.sep == WHITESPACE else layout.sep,
            decimal=layout.decimal,
            names=range(layout.width),
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=size > 2**24,
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise _too_many(int(match[1]) + layout.start, layout.width) from None
        raise ValueError("has a quote that is never closed. Close it or remove it.") from None
    return frame.set_axis(pd.RangeIndex(len(frame), name="line") + layout.start + 1)


def _too_many(line: int, width: int) -> ValueError:
    return ValueError(
        f"line {line} has more values than the table's {width} column(s). Correct that line, "
        "or state the layout with sep=, decimal=',' or header=."
    )


def _trim_texts(frame: pd.DataFrame) -> None:
    """Make texts that look the same equal, so that a stray space starts no run of its own."""

    def trim(text: str) -> str:
        return " ".join(unicodedata.normalize("NFC", text).split())

    for position in (position for position, dtype in frame.dtypes.items() if dtype.kind == "O"):
        cells = frame[position]
        texts = [cell for cell in np.asarray(cells).tolist() if isinstance(cell, str)]
        # One pass over all of them shows that there is nothing to do, as is usual.
        joined = "\0".join(["", *texts, ""])
        if joined != trim(joined) or " \0" in joined or "\0 " in joined:
            cells = cells.map({text: trim(text) for text in set(texts)}).fillna(cells)
            frame[position] = cells.mask(cells.isin(MISSING))


def _drop_blank_rows(
    frame: pd.DataFrame, text: IO[str], layout: Layout
) -> tuple[pd.DataFrame, list]:
    """Drop empty lines but not rows that say NaN, and refuse short rows between spaces."""
    short = frame.index[frame.iloc[:, -1].isna()]
    if short.empty:
        return frame, []
    empty = short[frame.loc[short].isna().all(axis=1)]
    if empty.empty and layout.sep != WHITESPACE:
        return frame, []
    text.seek(0)
    doubtful = set(short if layout.sep == WHITESPACE else empty)
    lines = {number: line for number, line in enumerate(text, 1) if number in doubtful}
    nothing = re.compile(rf"\W*$|{COMMENT}")
    blank = [line for line in empty if nothing.match(lines.get(line, ""))]
    if layout.sep == WHITESPACE:
        for line in short.difference(blank):
            cells = split_line(lines.get(line, ""), WHITESPACE)
            if len(cells) < layout.width and any(is_number(cell) for cell in cells):
                raise ValueError(
                    f"line {line} has {len(cells)} values for {layout.width} columns, and spaces "
                    "do not show which is missing. Write NaN in the gap."
                )
    frame = frame.drop(blank)
    last = frame.index[-1] if len(frame) else 0
    return frame, [
        line for line in blank if line < last and not re.match(COMMENT, lines.get(line, ""))
    ]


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
            raise _too_many(cells.first_valid_index(), len(labels))
        unit = units.get(position, "")
        column = Column(position, label, unit_of(label) if unit in MISSING else unit, cells)
        cells.name = column.name
        columns.append(column)
    if not columns:
        raise ValueError("holds no rows of numbers. Export the table again.")
    return columns
