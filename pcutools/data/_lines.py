"""One line of a text table, and what kind of row it is."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property

from . import _limits
from ._dates import is_date, is_time_of_day
from ._numbers import MISSING, is_number

WHITESPACE = " "
# A spreadsheet's error, such as #N/A, is a cell and starts no comment.
COMMENT = r"(?:#(?!N/A|[A-Z/0]+[!?])|%|```)"

_WORD = re.compile(r'"([^"]*)"|([^\s(\[]\S* [(\[][^)\]]*[)\]]|\S+)')
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average)\W*")


@dataclass
class Line:
    """``number`` counts from 1. ``values`` and ``texts`` hold the positions of such cells."""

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
        return {
            column
            for column, cell in enumerate(self.cells)
            if is_number(cell) or is_date(cell) or is_time_of_day(cell)
        }

    @cached_property
    def texts(self) -> set[int]:
        return {
            column for column, cell in enumerate(self.cells) if cell not in MISSING
        } - self.values

    def is_data(self, numeric: set[int]) -> bool:
        """Say whether this is a row of a table that has numbers in the columns `numeric`."""
        return not self.commented and bool(self.values & numeric) and not self.texts & numeric

    def is_remark(self, numeric: set[int]) -> bool:
        """Say whether this, as a last line, is a sentence or a summary rather than a sample."""
        if self.commented or self.text.count('"') % 2:
            return False
        words = {column for column in self.texts if not re.match(r"\W?\d", self.cells[column])}
        if not words:
            return False
        if not self.values and words == self.texts:
            return True
        # Where rows open with a label, it takes several words to make a sentence.
        wordy = len(re.findall(r"[^\W\d]{2,}", self.text)) > 2 and not self.is_data(numeric)
        opens = 0 in words and (0 in numeric or wordy)
        return opens or any(_SUMMARY.fullmatch(self.cells[column]) for column in words)


def split_line(text: str, sep: str) -> list[str]:
    """Split one line into trimmed cells."""
    if sep == WHITESPACE:
        return [quoted or word for quoted, word in _WORD.findall(text)]
    try:
        cells = next(csv.reader([text], delimiter=sep, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"is not a table ({error}). Export it as CSV.") from None
    return [cell.strip() for cell in cells]
