"""Get the text of a table out of a path, bytes, a zip or a workbook."""

import csv
import io
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from . import _limits
from ._labels import listing
from ._limits import check_limit
from ._numbers import is_number

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XLS = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SHEET_HEAD = 4096
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat"}


def source_name(source: Any) -> str:
    """Return what messages call a source."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return Path(name).name if isinstance(name, str | os.PathLike) else "source"


def open_source(source: Any) -> IO[Any]:
    """Return a seekable stream over a path, an upload, a buffer or an open file."""
    if isinstance(source, Mapping) and "content" in source:
        source = source["content"]
    if isinstance(source, bytes | bytearray | memoryview):
        check_limit(memoryview(source).nbytes, _limits.MAX_BYTES, "bytes")
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        if "\n" in str(source) or "://" in str(source):
            raise ValueError("a str must be a local path. Pass a file's contents as bytes.")
        path = Path(source).expanduser()
        check_limit(path.stat().st_size, _limits.MAX_BYTES, "bytes")
        if path.is_file():
            return path.open("rb")
        with path.open("rb") as pipe:
            return open_source(pipe)
    if not hasattr(source, "read"):
        raise TypeError(
            f"source must be a path, bytes or an open file, but is of type "
            f"{type(source).__name__}. Pass arrays and DataFrames to Trajectories."
        )
    content = source.read(_limits.MAX_BYTES + 1)
    check_limit(len(content), _limits.MAX_BYTES, "bytes")
    return io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)


def open_table(
    stream: IO[Any], sheet: str | int | None, encoding: str | None
) -> tuple[io.TextIOWrapper, str | None]:
    """Return the chosen table as a text stream, and its separator if the format fixes one."""
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    if isinstance(signature, bytes) and signature in _ZIP:
        return _from_zip(stream.read(), sheet, encoding)
    if isinstance(signature, bytes) and signature == _XLS:
        return _from_workbook(stream.read(), sheet), "\t"
    if sheet is not None:
        raise ValueError(f"sheet={sheet!r} is for workbooks and zips, but this is text. Omit it.")
    if isinstance(signature, str):
        return _encoded(stream.read()), None
    return _decoded(stream, encoding), None


def _encoded(text: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8")


def _decoded(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    from bs4 import UnicodeDammit

    lines = b"".join(stream.readlines(2**16)).removesuffix(b"\n") or b" "
    usual = ["utf-8", "cp1252", "latin-1"]
    encoding = encoding or UnicodeDammit(lines, user_encodings=usual).original_encoding
    stream.seek(0)
    try:
        return io.TextIOWrapper(stream, encoding, errors="replace")
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is unknown. Try one such as 'cp1251'.") from None


def _choose(names: list[str], sheet: str | int | None) -> str:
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


def _from_zip(
    content: bytes, sheet: str | int | None, encoding: str | None
) -> tuple[io.TextIOWrapper, str | None]:
    # Counting the directory's entries first spares zipfile from listing millions of them.
    check_limit(content.count(b"PK\x01\x02"), _limits.MAX_MEMBERS, "files in a zip")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unzipped = sum(member.file_size for member in archive.infolist())
            check_limit(unzipped, _limits.MAX_BYTES, "bytes unzipped")
            if _WORKBOOK_PARTS & set(archive.namelist()):
                # A sheet states its extent at its start, but may be wrong about it.
                for size in (_SHEET_HEAD, _limits.MAX_BYTES):
                    for name in archive.namelist():
                        _check_extent(_unzip(archive, name, size))
                return _from_workbook(content, sheet), "\t"
            names = [
                name
                for name in archive.namelist()
                if PurePosixPath(name).suffix.lower() in _TEXT_SUFFIXES
                and not PurePosixPath(name).name.startswith(".")
            ]
            return _decoded(io.BytesIO(_unzip(archive, _choose(names, sheet))), encoding), None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ValueError(f"is a damaged zip or workbook ({error}). Export it again.") from None


def _unzip(archive: zipfile.ZipFile, name: str, size: int = _limits.MAX_BYTES) -> bytes:
    member = archive.getinfo(name)
    # Only these two methods stop at the size that the directory declares.
    bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not bounded:
        raise ValueError(f"{name!r} is encrypted or unusually compressed. Unzip it first.")
    with archive.open(member) as file:
        return file.read(min(size, member.file_size + 1))


def _check_extent(xml: bytes) -> None:
    """Refuse a sheet with a far-away cell, for which calamine would allocate every cell between."""
    xml = re.sub(rb'<dimension ref="\w+:', b' r="', xml) if len(xml) <= _SHEET_HEAD else xml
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


def _from_workbook(content: bytes, sheet: str | int | None) -> io.TextIOWrapper:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        # calamine announces a new default for merged cells, which are of no concern here.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*load_merged_cells")
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
            names = workbook.sheet_names
            if sheet is None and len(names) > 1:
                names = [name for name in names if _has_numbers(workbook.get_sheet_by_name(name))]
            page = workbook.get_sheet_by_name(_choose(names, sheet))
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
    return _encoded(text.getvalue())
