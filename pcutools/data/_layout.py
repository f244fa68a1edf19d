"""Work out, from its first lines, how a table is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from . import _limits
from ._dates import is_date, is_time_of_day
from ._labels import TIME_UNIT, is_clock
from ._numbers import MISSING, find_decimal, is_number

WHITESPACE = " "
# A spreadsheet's error, such as #N/A, is a cell and starts no comment.
COMMENT = r"(?:#(?!N/A|[A-Z/0]+[!?])|%|```)"

_SAMPLE_CHARACTERS = 50_000
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+Z?")
_WORD = re.compile(r'"([^"]*)"|([^\s(\[]\S* [(\[][^)\]]*[)\]]|\S+)')
_BASE_UNIT = r"(?:[kmcµμun]?(?:m|s|g|V|A|N|Pa|Hz|J|W|K|L|rad|mol)|°C?|deg|%)(?:\^?-?\d|[²³])?"
_UNIT = re.compile(rf"[(\[].*[)\]]|{TIME_UNIT}|(?:1/)?{_BASE_UNIT}(?:[/*· ]{_BASE_UNIT})*")


@dataclass
class Layout:
    """``start`` counts the lines above the data. ``labels`` is None without a header.

    ``numbers`` holds the columns that have a number in the first row, and ``stamps`` those with
    an ISO date and time in UTC or in no zone.
    """

    sep: str
    decimal: str
    start: int
    width: int
    labels: list[str] | None
    units: list[str]
    numbers: set[int]
    stamps: set[int]


@dataclass
class _Line:
    number: int
    text: str
    sep: str

    @cached_property
    def commented(self) -> bool:
        return bool(re.match(COMMENT, self.text))

    @cached_property
    def cells(self) -> list[str]:
        cells = split_line(self.text.lstrip("#%") if self.commented else self.text, self.sep)
        _limits.check_limit(len(cells), _limits.MAX_COLUMNS, "columns")
        return cells

    @cached_property
    def values(self) -> set[int]:
        return {column for column, cell in enumerate(self.cells) if _is_value(cell)}

    @cached_property
    def texts(self) -> set[int]:
        return {
            column for column, cell in enumerate(self.cells) if cell not in MISSING
        } - self.values


def split_line(text: str, sep: str) -> list[str]:
    """Split one line into trimmed cells."""
    if sep == WHITESPACE:
        return [quoted or word for quoted, word in _WORD.findall(text)]
    return [cell.strip() for cell in next(csv.reader([text], delimiter=sep, skipinitialspace=True))]


def find_layout(
    head: list[str], sep: str | None, decimal: str | None, header: int | None
) -> Layout:
    """Return the layout of the table that starts with the lines ``head``."""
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
    counts = Counter(column for text in tail for column in _Line(0, text, sep).values)
    most = max(counts.values(), default=0)
    numeric = {column for column, count in counts.items() if 2 * count >= most}
    if not numeric:
        raise ValueError(
            "holds no rows of numbers. Export the table again or, if its columns are separated "
            "in an unusual way, name the separator with sep=."
        )
    lines = [_Line(number, text, sep) for number, text in filled]

    if header is None:
        names = _find_header(lines, numeric)
    else:
        names = next((line for line in lines if line.number == header), None)
        if header and names is None:
            raise ValueError(f"header={header} is not a line with names. Lines count from 1.")
    body = [line for line in lines if not line.commented and line.number > _number(names)]
    units = body.pop(0) if names and body and _is_units(body[0], numeric) else None
    if names is None:
        first = min(numeric)
        while body and not (first in body[0].values or _is_data(body[0], numeric)):
            skipped = body.pop(0)
            _refuse_short_header(skipped, body, header, decimal)
    if not body:
        raise ValueError("holds no rows of numbers below its header. Export the table again.")

    sample = body[: max(3, 2000 // len(body[0].cells))]
    decimal = decimal or find_decimal(((r.number, c) for r in sample for c in r.cells), sep)
    width = max(len(line.cells) for line in sample)
    labels = _labels(names, width) if names else None
    width = max(width, len(labels or ()))
    stated = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in units.cells] if units else []
    row = {column: body[0].cells[column] for column in body[0].values}
    numbers = {column for column, cell in row.items() if is_number(cell)}
    stamps = {column for column, cell in row.items() if _ISO_STAMP.fullmatch(cell)}
    return Layout(sep, decimal, body[0].number - 1, width, labels, stated, numbers, stamps)


def _refuse_short_header(
    line: _Line, body: list[_Line], header: int | None, decimal: str | None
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


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_time_of_day(cell)


def _number(line: _Line | None) -> int:
    return line.number if line else 0


def _find_separator(tail: list[str], decimal: str | None) -> str:
    """Return the separator that leaves the fewest fragments of numbers."""
    fragments = {}
    for sep in ("\t", ";", "|", ",", WHITESPACE):
        if sep == decimal and not any('"' in text for text in tail):
            continue
        if not any(sep in text for text in tail):
            continue
        lines = [_Line(0, text, sep) for text in tail]
        if 2 * sum(len(line.cells) > 1 and bool(line.values) for line in lines) > len(lines):
            texts = (line.cells[column] for line in lines for column in line.texts)
            fragments[sep] = sum(bool(re.match(r"\W?\d", text)) for text in texts)
    return min(fragments, key=fragments.__getitem__, default="\t")


def _is_data(line: _Line, numeric: set[int]) -> bool:
    return not line.commented and bool(line.values & numeric) and not line.texts & numeric


def _is_header(line: _Line, numeric: set[int]) -> bool:
    named = line.texts & numeric
    if line.sep == WHITESPACE and line.commented and len(line.cells) != max(numeric) + 1:
        return False
    if any(is_clock(line.cells[column]) for column in named):
        # Beside a clock, names may be numbers, such as wavelengths.
        named |= line.values & numeric
    if named and not line.cells[0]:
        named |= {0} & numeric
    return 2 * len(named) > len(numeric) and bool(line.texts & numeric) and not _is_dirty(line)


def _is_dirty(line: _Line) -> bool:
    """Tell a row of badly written numbers from a row of names."""
    return not any(re.match(r"\W*[^\W\d]", line.cells[column]) for column in line.texts)


def _is_units(line: _Line, numeric: set[int]) -> bool:
    cells = [line.cells[column] for column in line.texts & numeric]
    known = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return bool(known) and not line.values & numeric and "t" not in cells


def _find_header(lines: list[_Line], numeric: set[int]) -> _Line | None:
    """Return the line of names nearest above the data."""
    first = next((i for i, line in enumerate(lines) if _is_data(line, numeric)), len(lines))
    above = [line for line in lines[:first] if _is_header(line, numeric)]
    above = [line for line in above if not line.commented] or above
    if len(above) > 1 and _is_units(above[-1], numeric):
        upper, lower = above[-2:]
        clocks = [column for column in upper.texts & lower.texts if is_clock(upper.cells[column])]
        cells = [lower.cells[column] for column in clocks or lower.texts & numeric]
        if upper.number + 1 == lower.number and all(_UNIT.fullmatch(cell) for cell in cells):
            return upper
    if above:
        return above[-1]
    if first + 1 < len(lines) and _is_numbering(lines[first], lines[first + 1]):
        return lines[first]
    # Settings such as "Rate,100" pass for data, so the header may still follow.
    for line, following in zip(lines[first : first + 40], lines[first + 1 :], strict=False):
        if not line.commented and _is_header(line, numeric) and _is_data(following, numeric):
            return line
    return None


def _is_numbering(line: _Line, following: _Line) -> bool:
    """Recognise the header 0,1,2 that pandas writes above unnamed columns of decimals."""
    cells = line.cells if line.cells[0] else line.cells[1:]
    counted = len(cells) > 1 and cells == [str(column) for column in range(len(cells))]
    return counted and all("." in cell for cell in following.cells[-len(cells) :])


def _labels(names: _Line, width: int) -> list[str]:
    if names.sep != WHITESPACE or len(names.cells) == width:
        return names.cells
    spaced = re.split(r"\s{2,}|\t", names.text.lstrip("#%").strip())
    if len(spaced) != width:
        raise ValueError(
            f"line {names.number} has {len(names.cells)} names for {width} columns. Put quotes "
            "around names that contain spaces, or ignore that line with header=0."
        )
    return spaced
