"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

MISSING = frozenset(
    ["", "-", "--", "—", "–", "nan", "NaN", "NAN", "-nan", "NA", "na", "N/A", "n/a", "<NA>"]
) | frozenset(["null", "NULL", "None", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"])

_UNIT = r"(?: ?(?P<unit>(?![eEij]$)(?:[^\W\d_]|[%°])(?:[^\W\d_]|[%°/*·]|\^-?\d)*))?"
_NUMBER = {
    decimal: re.compile(
        rf"(?P<sign>[+-]?)(?=[{decimal}]?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<mark>[{other} '])\d{{3}}(?:(?P=mark)\d{{3}})*|\d*)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?:[eED](?P<power>[+-]?\d+))?{_UNIT}"
    )
    for decimal, other in (".,", ",.")
}
_REAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_PLAIN = re.compile(rf"[+-]?{_REAL}")
_COMPLEX = re.compile(rf"\(?(?:[+-]?{_REAL}(?=[+-]))?[+-]?{_REAL}[ij]\)?")
_ALL_READ = pd.Series([], dtype=object)


class Numbers(NamedTuple):
    """A column's values, the unit that was typed beside them, and the cells that are neither."""

    values: pd.Series
    unit: str | None
    unread: pd.Series


def _plain(cell: str) -> str:
    if not cell.isascii():
        # Superscripts would otherwise turn into digits.
        cell = re.sub("(?=[²³])", "^", cell)
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    return cell.strip()


def _parse(cell: str, decimal: str) -> tuple[complex | float | None, str | None]:
    text = _plain(cell)
    if text in MISSING:
        return np.nan, None
    if match := _NUMBER[decimal].fullmatch(text):
        whole = re.sub(r"\D", "", match["whole"])
        number = f"{match['sign']}0{whole}.{match['fraction'] or 0}e{match['power'] or 0}"
        return float(number), match["unit"]
    if _COMPLEX.fullmatch(text):
        return complex(text.strip("()").replace("i", "j")), None
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return np.inf, None
    return None, None


def is_number(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    if _PLAIN.fullmatch(cell):
        return True
    return cell not in MISSING and any(_parse(cell, mark)[0] is not None for mark in ".,")


def find_decimal(cells: Iterable[tuple[int, str]], sep: str) -> str:
    """Return the decimal mark that the numbered cells use, and refuse to guess at ``1,234``."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for line, cell in cells:
        if max(votes.values()) > 50:
            break
        point, comma = _parse(cell, ".")[0], _parse(cell, ",")[0]
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
        elif point != comma and ("," in cell or (sep == ";" and "." in cell)):
            doubtful = doubtful or (line, cell)
    if doubtful and not any(votes.values()):
        raise ValueError(
            f"line {doubtful[0]} has {doubtful[1]!r}, where the mark could set off decimals or "
            "thousands. Name the decimal mark with decimal=',' or decimal='.'."
        )
    return "," if votes[","] > votes["."] else "."


def to_numbers(column: pd.Series, decimal: str) -> Numbers:
    """Convert a column, parsing each distinct text once."""
    if column.dtype.kind in "biuf":
        return Numbers(column if column.dtype == float else column.astype(float), None, _ALL_READ)
    if column.dtype.kind == "M":
        column = column.dropna().astype(str).reindex(column.index)
    numbers = _convert(column, decimal)
    if len(numbers.unread) > numbers.values.count():
        # A column pasted in from elsewhere may have the other mark.
        other = _convert(column, "," if decimal == "." else ".")
        return other if other.unread.empty else numbers
    return numbers


def _convert(column: pd.Series, decimal: str) -> Numbers:
    codes, cells = pd.factorize(column)
    parsed = [_parse(c, decimal) if isinstance(c, str) else (float(c), None) for c in cells]
    # A typed unit counts only when every number has it: "5 ms" among seconds is not a 5.
    units = [unit for number, unit in parsed if number is not None and number == number]
    unit = max(dict.fromkeys(units), key=units.count, default=None) if len(set(units)) < 9 else None
    read = [n is not None and (own == unit or n != n) for n, own in parsed]
    numbers = [number if ok else np.nan for (number, _), ok in zip(parsed, read, strict=True)]
    values = pd.Series(np.array([*numbers, np.nan])[codes], column.index, name=column.name)
    return Numbers(values, unit, column[~np.array([*read, True])[codes]])
