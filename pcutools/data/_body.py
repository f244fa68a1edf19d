"""Hand the rows of a table to pandas, by the shortest way that their content allows."""

import io
import re
import unicodedata
import warnings
from bisect import bisect_left
from typing import IO, Any

import numpy as np
import pandas as pd

from . import _limits
from ._arrays import stretches
from ._layout import COMMENT, WHITESPACE, Layout
from ._numbers import MISSING

_CHUNK, _LARGE = 2**18, 2**24
_UNWANTED = "#%`\0"  # what starts a comment, and the padding that some loggers leave


def parse_body(text: io.TextIOWrapper, layout: Layout, *, dates: bool) -> pd.DataFrame:
    """Return the rows, indexed by line. With `dates`, ISO time stamps are parsed on the way."""
    size = text.seek(0, io.SEEK_END)
    text.seek(0)
    for _ in range(layout.start):
        text.readline()
    start = text.tell()
    raw: Any = text.buffer
    # A position beyond the end also encodes the state of the decoder.
    raw.seek(start if start <= size else 0)
    plain, spaced = _survey(raw, layout)
    text.seek(start)
    direct = plain and start <= size
    body, skipped = raw if direct else _Cleaned(text), 0
    if direct and size > _LARGE and (path := _path(raw, start, layout.start)):
        body, skipped = path, layout.start
    stamps = sorted(layout.stamps) if dates else []
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                body,
                sep=r"\s+" if layout.sep == WHITESPACE else layout.sep,
                decimal=layout.decimal,
                skiprows=skipped,
                compression=None,
                encoding_errors="replace" if skipped else "strict",
                names=range(layout.width),
                na_values=MISSING,
                keep_default_na=False,
                skipinitialspace=spaced,
                skip_blank_lines=False,
                parse_dates=stamps,
                date_format="ISO8601",
                low_memory=size > _LARGE,
            )
    except pd.errors.ParserError as error:
        if match := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise too_many(int(match[1]) + layout.start - skipped, layout.width) from None
        raise ValueError("has a quote that is never closed. Close it or remove it.") from None
    if spaced or not plain:
        _trim_texts(frame)
    return frame.set_axis(pd.RangeIndex(len(frame), name="line") + layout.start + 1)


def _path(stream: IO[bytes], start: int, lines: int) -> str | None:
    """A file's path, which pandas reads on several cores, if it will skip the same first lines."""
    if not isinstance(path := getattr(stream, "name", None), str):
        return None
    stream.seek(0)
    head = stream.read(start)
    simple = re.fullmatch(rb'[^"]*|(?:"[^"\r\n]*"[,;\t\r\n]+)+', head)
    return path if simple and len(head.splitlines()) == head.count(b"\n") == lines else None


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


def numbered_lines(text: IO[str], numbers: list[int]) -> dict[int, str]:
    """Return the lines with these rising numbers, counted from 1."""
    text.seek(0)
    found, first = dict.fromkeys(numbers, ""), 1
    while chunk := text.read(_CHUNK) + text.readline():
        count = _count(chunk.encode(), "\n") + (chunk[-1] != "\n")
        if wanted := numbers[bisect_left(numbers, first) : bisect_left(numbers, first + count)]:
            lines = chunk.split("\n")
            found.update((number, lines[number - first]) for number in wanted)
        first += count
    return found


def _count(chunk: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _survey(stream: IO[bytes], layout: Layout) -> tuple[bool, bool]:
    """Refuse too many cells. Say whether pandas can take the bytes, and if cells hold spaces."""
    lines, plain, spaced = 0, True, False
    while chunk := stream.read(_CHUNK):
        # pandas pads short rows, so the size of the text does not bound the memory.
        count = _count(chunk, "\n")
        lines += count or _count(chunk, "\r")
        _limits.check_limit(lines * layout.width, _limits.MAX_CELLS, "cells")
        plain = plain and count > 0 and chunk.isascii()
        plain = plain and not any(mark in chunk for mark in _UNWANTED.encode())
        spaced = spaced or b" " in chunk or (layout.sep != "\t" and b"\t" in chunk)
    return plain, spaced


class _Cleaned(io.BufferedIOBase):
    """The rest of a text in UTF-8, with comments emptied, for pandas to pull."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = self._text.read(size or -1) + self._text.readline()
        if any(mark in chunk for mark in _UNWANTED):
            chunk = re.sub(rf"(?m)^{COMMENT}.*|\0", "", chunk) or "\n"
        return chunk.encode()

    read1 = read

    def readable(self) -> bool:
        return True
