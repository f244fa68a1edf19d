"""Work out, from its first lines, how a table is laid out."""

import re
from collections import Counter
from dataclasses import dataclass

from . import _limits
from ._header import find_header, is_units, read_header
from ._lines import COMMENT, WHITESPACE, Line
from ._numbers import find_decimal, is_number

_HEAD_LINES = 500
_HEAD_CHARACTERS = 2**20
_SAMPLE_CHARACTERS = 50_000
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+Z?")


@dataclass
class Layout:
    """``start`` counts the lines above the data. ``labels`` is None without a header.

    ``numeric`` holds the columns that mostly have numbers or dates, ``numbers`` those with a number
    in the first row, and ``stamps`` those with an ISO date and time in UTC or in no zone.
    """

    sep: str
    decimal: str
    start: int
    width: int
    labels: list[str] | None
    units: list[str]
    numeric: set[int]
    numbers: set[int]
    stamps: set[int]


def find_layout(content: str, sep: str | None, decimal: str | None, header: int | None) -> Layout:
    """Return the layout of the table in a text."""
    head = _head(content)
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0]):
        sep = sep or declared[1]
    filled = [(n, text) for n, text in enumerate(head, 1) if re.search(r"[^\W_]", text)]
    # The last lines are the surest to be data, however long the preamble is.
    tail = [
        text
        for number, text in filled
        if number > (header or 0) and re.search(r"\d", text) and not re.match(COMMENT, text)
    ][-30:]
    tail = tail[len(tail) // 3 :]
    tail = tail[-max(5, _SAMPLE_CHARACTERS // max(map(len, tail), default=1)) :]
    sep = sep or _find_separator(tail, decimal)
    counts = Counter(column for text in tail for column in Line(0, text, sep).values)
    most = max(counts.values(), default=0)
    numeric = {column for column, count in counts.items() if 2 * count >= most}
    if not numeric:
        raise ValueError(
            "holds no rows of numbers. Export the table again or, if its columns are separated "
            "in an unusual way, name the separator with sep=."
        )
    lines = [Line(number, text, sep) for number, text in filled]

    if header is None:
        names = find_header(lines, numeric)
    else:
        names = next((line for line in lines if line.number == header), None)
        if header and names is None:
            raise ValueError(f"header={header} is not a line with names. Lines count from 1.")
    body = [line for line in lines if not line.commented and line.number > _number(names)]
    units = body.pop(0) if names and body and is_units(body[0], numeric) else None
    if names is None:
        first = min(numeric)
        while body and not (first in body[0].values or body[0].is_data(numeric)):
            skipped = body.pop(0)
            _refuse_short_header(skipped, body, header, decimal)
    if not body:
        raise ValueError("holds no rows of numbers below its header. Export the table again.")

    while len(body) > 1 and body[-1].is_remark(numeric):
        body.pop()
    sample = body[: max(3, 2000 // len(body[0].cells))]
    decimal = decimal or find_decimal(((r.number, c) for r in sample for c in r.cells), sep)
    width = max(len(line.cells) for line in sample)
    labels, stated = read_header(names, units, lines, width) if names else (None, [])
    width = max(width, len(labels or ()))
    row = {column: body[0].cells[column] for column in body[0].values}
    numbers = {column for column, cell in row.items() if is_number(cell)}
    stamps = {column for column, cell in row.items() if _ISO_STAMP.fullmatch(cell)}
    return Layout(sep, decimal, body[0].number - 1, width, labels, stated, numeric, numbers, stamps)


def _head(text: str) -> list[str]:
    """Return the first whole lines."""
    start = text[:_HEAD_CHARACTERS]
    if not start.strip():
        raise ValueError("is empty. Export the table again.")
    if len(re.findall(r"[\x01-\x08\x0e-\x19]|\0\0", start[:4096])) > len(start[:4096]) / 50:
        raise ValueError(
            "is not a text table, a workbook or a zip. Export it as CSV, or load it yourself "
            "and pass the array."
        )
    lines = start.replace("\0", "").split("\n", _HEAD_LINES)
    if len(lines) > _HEAD_LINES or len(start) == _HEAD_CHARACTERS:
        _limits.check_limit(len(lines[0]), _HEAD_CHARACTERS // 2, "characters in a line")
        lines.pop()
    return lines


def _refuse_short_header(
    line: Line, body: list[Line], header: int | None, decimal: str | None
) -> None:
    """Catch decimal commas between commas, which leave twice as many values as names."""
    if header is not None or decimal or line.sep != "," or line.values or not body:
        return
    row = body[0]
    halves = all(re.fullmatch(r"[-+]?\d+", cell) for cell in row.cells)
    if halves and line.number + 1 == row.number and len(row.cells) == 2 * len(line.cells):
        raise ValueError(
            f"line {line.number} has {len(line.cells)} name(s), but line {row.number} has "
            f"{len(row.cells)} values. If that is one column with decimal commas, pass "
            "decimal=','; if several, export them with semicolons; if a title, pass header=0."
        )


def _number(line: Line | None) -> int:
    return line.number if line else 0


def _find_separator(tail: list[str], decimal: str | None) -> str:
    """Return the separator that leaves the fewest fragments of numbers."""
    fragments = {}
    for sep in ("\t", ";", "|", ",", WHITESPACE):
        if sep == decimal and not any('"' in text for text in tail):
            continue
        if not any(sep in text for text in tail):
            continue
        lines = [Line(0, text, sep) for text in tail]
        if 2 * sum(len(line.cells) > 1 and bool(line.values) for line in lines) > len(lines):
            texts = (line.cells[column] for line in lines for column in line.texts)
            fragments[sep] = sum(bool(re.match(r"\W?\d", text)) for text in texts)
    return min(fragments, key=fragments.__getitem__, default="\t")
