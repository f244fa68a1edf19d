"""Hand the rows of a table to pandas, without its comments and closing remarks."""

import io
import re
import unicodedata
import warnings
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pandas as pd

from . import _limits
from ._arrays import stretches
from ._layout import Layout
from ._lines import COMMENT, WHITESPACE, Line
from ._numbers import MISSING

_CHUNK = 2**18
_MOST_REMARKS = 100
_UNWANTED = "#%`\0"  # what starts a comment, and the padding that some loggers leave


def parse_body(text: str, layout: Layout, *, dates: bool) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows, indexed by line, and a note on each remark below them.

    With `dates`, ISO time stamps are parsed on the way.
    """
    start = 0
    for _ in range(layout.start):
        start = text.index("\n", start) + 1
    # pandas pads short rows, so the size of the text does not bound the memory.
    rows = sum(map(_count_lines, _chunks(text, start, len(text))))
    _limits.check_limit(rows * layout.width, _limits.MAX_CELLS, "cells")
    stop, notes = _footer(text, start, layout.start + rows, layout)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                _Cleaned(_chunks(text, start, stop)),
                sep=r"\s+" if layout.sep == WHITESPACE else layout.sep,
                decimal=layout.decimal,
                names=range(layout.width),
                na_values=MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                parse_dates=sorted(layout.stamps) if dates else [],
                date_format="ISO8601",
            )
    except pd.errors.ParserError as error:
        if match := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise too_many(int(match[1]) + layout.start, layout.width) from None
        raise ValueError("has a quote that is never closed. Close it or remove it.") from None
    _trim_texts(frame)
    return frame.set_axis(pd.RangeIndex(len(frame), name="line") + layout.start + 1), notes


def _footer(text: str, start: int, last: int, layout: Layout) -> tuple[int, list[str]]:
    """Return where the rows end, and a note on each remark below. `last` numbers the last line."""
    stop, notes = len(text), []
    end = stop - text.endswith("\n")
    # Spreadsheets may append thousands of empty rows, which are left to pandas.
    for number in range(last, last - 100 * _MOST_REMARKS, -1):
        begin = text.rfind("\n", start, end)
        if begin < 0:
            break
        line = Line(number, text[begin + 1 : end].replace("\0", ""), layout.sep)
        if line.is_remark(layout.numeric):
            opening = line.text if layout.sep == WHITESPACE else line.cells[min(line.texts)]
            notes.append(
                f"line {number} ({opening.strip()[:60]!r}) is not a sample and was left out."
            )
            stop = begin + 1
        elif not line.commented and re.search(r"\w", line.text):
            break
        if len(notes) > _MOST_REMARKS:
            raise ValueError(f"holds text below line {number - 1}. Keep only the table.")
        end = begin
    return stop, notes


def _trim_texts(frame: pd.DataFrame) -> None:
    """Make texts that look the same equal, so that a stray space starts no run of its own."""

    def trim(text: str) -> str:
        return " ".join(unicodedata.normalize("NFC", text).split())

    for position in (position for position, dtype in frame.dtypes.items() if dtype.kind == "O"):
        cells = frame[position]
        texts = [cell for cell in stretches(cells)[0].tolist() if isinstance(cell, str)]
        # One pass over all of them shows that there is nothing to do, as is usual.
        joined = "\0".join(["", *texts, ""])
        if joined != trim(joined) or " \0" in joined or "\0 " in joined:
            cells = cells.map({text: trim(text) for text in set(texts)}).fillna(cells)
            frame[position] = cells.mask(cells.isin(MISSING))


def too_many(line: int, width: int) -> ValueError:
    """Return the error for a row that is too long."""
    return ValueError(
        f"line {line} has more values than the table's {width} column(s). Correct that line, "
        "or state the layout with sep=, decimal=',' or header=."
    )


def numbered_lines(text: str, numbers: list[int]) -> dict[int, str]:
    """Return the lines with these rising numbers, counted from 1."""
    found, first = dict.fromkeys(numbers, ""), 1
    for chunk in _chunks(text, 0, len(text)):
        count = _count_lines(chunk)
        if wanted := numbers[bisect_left(numbers, first) : bisect_left(numbers, first + count)]:
            lines = chunk.split("\n")
            found.update((number, lines[number - first]) for number in wanted)
        first += count
    return found


def _chunks(text: str, start: int, stop: int) -> Iterator[str]:
    """Yield a stretch of the text in pieces of whole lines."""
    while start < stop:
        end = text.find("\n", start + _CHUNK, stop) + 1 or stop
        yield text[start:end]
        start = end


def _count_lines(chunk: str) -> int:
    breaks = np.frombuffer(chunk.encode(errors="replace"), np.uint8) == ord("\n")
    return int(np.count_nonzero(breaks)) + (not breaks[-1])


class _Cleaned(io.BufferedIOBase):
    """Pieces of text in UTF-8, with comments emptied, for pandas to pull."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = next(self._chunks, "")
        if any(mark in chunk for mark in _UNWANTED):
            chunk = re.sub(rf"(?m)^{COMMENT}.*|\0", "", chunk) or "\n"
        return chunk.encode(errors="replace")

    read1 = read

    def readable(self) -> bool:
        return True
