"""The sheets of a workbook: choosing one, bounding its size, and writing it out as text."""

import csv
import io
import re
import subprocess
import sys
import warnings
from typing import Any

from . import _limits
from ._labels import listing
from ._limits import check_limit
from ._numbers import is_number

SHEET_HEAD = 4096
_REHEARSAL = """
import contextlib, io, sys
from python_calamine import CalamineWorkbook
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
with contextlib.suppress(BaseException):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for name in workbook.sheet_names:
        row, column = workbook.get_sheet_by_name(name).end or (0, 0)
        print((row + 1) * (column + 1))
"""


def choose(names: list[str], sheet: str | int | None) -> str:
    """Pick a sheet of a workbook or a file of a zip, passing over those that describe it."""
    if sheet is None:
        tables = [name for name in names if not re.match(r"(?i)(.*/)?(meta(data|/)|readme)", name)]
        if len(tables) == 1:
            return tables[0]
        if not tables:
            raise ValueError(
                "holds no table. Expected a sheet, or a .csv, .tsv, .txt or .dat file."
            )
        raise ValueError(
            f"holds {len(tables)} tables: {listing(tables)}. Choose one, as in "
            f"sheet={tables[0]!r}, or several runs with a list."
        )
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if isinstance(sheet, str) and sheet in names:
        return sheet
    raise ValueError(f"sheet={sheet!r} is not there. Choose from {listing(names)}.")


def check_extent(xml: bytes) -> None:
    """Refuse a sheet with a far-away cell, for which calamine would allocate every cell between."""
    xml = re.sub(rb'<dimension ref="\w+:', b' r="', xml) if len(xml) <= SHEET_HEAD else xml
    width = 0
    columns = set(re.findall(rb' r="([A-Z]{1,3})\d', xml))
    for letter in max(columns, key=lambda name: (len(name), name), default=b""):
        width = 26 * width + letter - ord("A") + 1
    rows = (int(match[1]) for match in re.finditer(rb' r="[A-Z]{0,3}(\d{1,9})"', xml))
    check_limit(width * max(rows, default=0), _limits.MAX_SHEET_CELLS, "cells in a sheet")


def _has_numbers(page: Any) -> bool:
    """Tell a sheet of data from an empty one or a page of notes."""
    rows = page.to_python(nrows=500)
    return sum(any(is_number(str(cell)) for cell in row) for row in rows) > 1


def _rehearse(content: bytes) -> None:
    """Open a workbook in a process of its own, as calamine aborts when memory runs out.

    One damaged byte of an .xls file can put a cell so far away that it does.
    """
    command = [sys.executable, "-P", "-c", _REHEARSAL]
    trial = subprocess.run(command, input=content, capture_output=True)
    if b"memory allocation" in trial.stderr:
        raise ValueError("is a damaged or very large workbook. Save it again, or export it as CSV.")
    for cells in trial.stdout.split():
        check_limit(int(cells), _limits.MAX_SHEET_CELLS, "cells in a sheet")


def sheet_text(content: bytes, sheet: str | int | None, *, checked: bool) -> str:
    """Return a sheet with tabs between its cells. `checked` says that its extent is known."""
    from python_calamine import CalamineError, CalamineWorkbook

    if not checked:
        _rehearse(content)
    try:
        # calamine announces a new default for merged cells, which are of no concern here.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*load_merged_cells")
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
            names = workbook.sheet_names
            if sheet is None and len(names) > 1:
                names = [name for name in names if _has_numbers(workbook.get_sheet_by_name(name))]
            page = workbook.get_sheet_by_name(choose(names, sheet))
        rows = page.to_python(skip_empty_area=False)
    except BaseException as error:
        # A panic in calamine's Rust code arrives as a class that cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise ValueError(
            f"is a damaged or protected workbook ({error}). Save it again, or export it as CSV."
        ) from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
