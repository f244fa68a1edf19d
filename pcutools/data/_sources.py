"""Get the text of a table out of a path, bytes, a zip or a workbook."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from . import _limits
from ._array_files import MAT, NPY, array_text
from ._limits import check_limit
from ._workbook import SHEET_HEAD, check_extent, choose, sheet_text

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XLS = b"\xd0\xcf\x11\xe0"
_MAT_HEAD = 128  # bytes, among which a binary file has a zero
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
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
    start = stream.read(len(NPY))
    signature = start[:4]
    stream.seek(0)
    if isinstance(start, bytes) and start in (NPY, MAT) and b"\0" in stream.read(_MAT_HEAD):
        stream.seek(0)
        return _encoded(array_text(stream.read(), sheet)), "\t"
    stream.seek(0)
    if isinstance(signature, bytes) and signature in _ZIP:
        return _from_zip(stream.read(), sheet, encoding)
    if isinstance(signature, bytes) and signature == _XLS:
        return _encoded(sheet_text(stream.read(), sheet, checked=False)), "\t"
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


def _from_zip(
    content: bytes, sheet: str | int | None, encoding: str | None
) -> tuple[io.TextIOWrapper, str | None]:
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
        return _encoded(sheet_text(content, sheet, checked="xl/workbook.xml" in names)), "\t"
    if names and all(name.endswith(".npy") for name in names):
        return _encoded(array_text(content, sheet)), "\t"
    tables = [
        name
        for name in names
        if PurePosixPath(name).suffix.lower() in _TEXT_SUFFIXES
        and not PurePosixPath(name).name.startswith(".")
    ]
    return _decoded(io.BytesIO(_unzip(archive, choose(tables, sheet))), encoding), None


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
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
