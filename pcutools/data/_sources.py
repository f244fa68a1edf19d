"""Get the text of a table out of a path, bytes, a compressed file or a workbook."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from . import _limits
from ._array_files import MAT, NPY, array_text
from ._limits import check_limit
from ._workbook import SHEET_HEAD, check_extent, choose, sheet_text

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b\x08"
_XLS = b"\xd0\xcf\x11\xe0"
_MAT_HEAD = 128  # bytes, among which a binary file has a zero
_WESTERN = ("cp1252", "latin-1")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat"}


def source_name(source: Any) -> str:
    """Return what messages call a source."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return Path(name).name if isinstance(name, str | os.PathLike) else "source"


def read_source(source: Any) -> bytes | str:
    """Return the content of a path, an upload, a buffer or an open file."""
    if isinstance(source, Mapping) and "content" in source:
        source = source["content"]
    if isinstance(source, str | os.PathLike):
        if "\n" in str(source) or "://" in str(source):
            raise ValueError("a str must be a local path. Pass a file's contents as bytes.")
        path = Path(source).expanduser()
        check_limit(path.stat().st_size, _limits.MAX_BYTES, "bytes")
        if path.is_file():
            return _gunzipped(path.read_bytes())
        with path.open("rb") as pipe:
            return read_source(pipe)
    if isinstance(source, bytes | bytearray | memoryview):
        check_limit(memoryview(source).nbytes, _limits.MAX_BYTES, "bytes")
        return _gunzipped(bytes(source))
    if not hasattr(source, "read"):
        raise TypeError(
            f"source must be a path, bytes or an open file, but is of type "
            f"{type(source).__name__}. Pass arrays and DataFrames to Trajectories."
        )
    content = source.read(_limits.MAX_BYTES + 1)
    check_limit(len(content), _limits.MAX_BYTES, "bytes")
    return content if isinstance(content, str) else _gunzipped(content)


def table_text(
    content: bytes | str, sheet: str | int | None, encoding: str | None
) -> tuple[str, str | None]:
    """Return the chosen table as text, and its separator if the format fixes one."""
    if isinstance(content, bytes):
        if content.startswith((NPY, MAT)) and b"\0" in content[:_MAT_HEAD]:
            return array_text(content, sheet), "\t"
        if content.startswith(_ZIP):
            return _from_zip(content, sheet, encoding)
        if content.startswith(_XLS):
            return sheet_text(content, sheet, checked=False), "\t"
    if sheet is not None:
        raise ValueError(f"sheet={sheet!r} is for workbooks and zips, but this is text. Omit it.")
    return _decoded(content, encoding), None


def _decoded(content: Any, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    likely = [encoding or "utf-8", *_WESTERN]
    text = UnicodeDammit(content or b" ", user_encodings=likely).unicode_markup
    lines = io.IncrementalNewlineDecoder(None, translate=True).decode(text or "", final=True)
    return lines.removeprefix("\ufeff")


def _gunzipped(content: bytes) -> bytes:
    if not content.startswith(_GZIP):
        return content
    with _damage_explained(), gzip.open(io.BytesIO(content)) as file:
        content = file.read(_limits.MAX_BYTES + 1)
    check_limit(len(content), _limits.MAX_BYTES, "bytes unzipped")
    return content


def _from_zip(
    content: bytes, sheet: str | int | None, encoding: str | None
) -> tuple[str, str | None]:
    # Counting the directory's entries first spares zipfile from listing millions of them.
    check_limit(content.count(b"PK\x01\x02"), _limits.MAX_MEMBERS, "files in a zip")
    with _damage_explained():
        archive = zipfile.ZipFile(io.BytesIO(content))
    unzipped = sum(member.file_size for member in archive.infolist())
    check_limit(unzipped, _limits.MAX_BYTES, "bytes unzipped")
    names = archive.namelist()
    if _WORKBOOK_PARTS & set(names):
        # A sheet states its extent at its start, but may be wrong about it.
        for size in (SHEET_HEAD, _limits.MAX_BYTES):
            for name in names:
                check_extent(_unzip(archive, name, size))
        return sheet_text(content, sheet, checked="xl/workbook.xml" in names), "\t"
    if names and all(name.endswith(".npy") for name in names):
        return array_text(content, sheet), "\t"
    tables = [
        name
        for name in names
        if PurePosixPath(name).suffix.lower() in _TEXT_SUFFIXES
        and not PurePosixPath(name).name.startswith(".")
    ]
    return _decoded(_unzip(archive, choose(tables, sheet)), encoding), None


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        ValueError,
    ) as error:
        raise ValueError(f"is a damaged zip or workbook ({error}). Export it again.") from None


def _unzip(archive: zipfile.ZipFile, name: str, size: int = _limits.MAX_BYTES) -> bytes:
    member = archive.getinfo(name)
    # Only these two methods stop at the size that the directory declares.
    bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not bounded:
        raise ValueError(f"{name!r} is encrypted or unusually compressed. Unzip it first.")
    with _damage_explained(), archive.open(member) as file:
        return file.read(min(size, member.file_size + 1))
