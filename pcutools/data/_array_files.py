"""NumPy's and MATLAB's files: each array of numbers is a table without a header."""

import io
import subprocess
import sys
import zipfile
import zlib
from tokenize import TokenError

import numpy as np
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

from . import _limits
from ._limits import check_limit
from ._workbook import choose

NPY, MAT = b"\x93NUMPY", b"MATLAB"
_CONVERSION = """
import contextlib, io, sys
import numpy as np
from scipy.io import loadmat
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
def arrays(name, value):
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from arrays(f"{name}.{field}", np.asarray(value[field].item()))
    elif value.dtype == object:
        for number, cell in enumerate(value.flat if value.ndim else (), 1):
            yield from arrays(f"{name}{{{number}}}", np.asarray(cell))
    elif value.dtype.kind in "iufc" and value.size > 1:
        yield name, value
found = loadmat(io.BytesIO(sys.stdin.buffer.read()), squeeze_me=True)
pairs = [pair for name, value in found.items() for pair in arrays(name, np.asarray(value))]
file = io.BytesIO()
np.savez(file, **dict(sorted(pairs, key=lambda pair: -pair[1].size)))
sys.stdout.buffer.write(file.getvalue())
"""


def array_text(content: bytes, sheet: str | int | None) -> str:
    """Return an array of a ``.npy``, ``.npz`` or ``.mat`` file, with tabs between its values."""
    array = _loaded(_as_npz(content) if content.startswith(MAT) else content, sheet)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufc":
        raise ValueError(
            f"holds {array.dtype} values in the shape {array.shape}. Save a table of numbers."
        )
    check_limit(array.size, _limits.MAX_SHEET_CELLS, "cells in a sheet")
    rows = array.T if array.shape[-1] > len(array) else array  # samples outnumber variables
    columns = np.atleast_2d(rows.T)
    is_complex = np.iscomplexobj(columns)
    columns = (
        np.where(np.isnan(columns), "NaN", columns.astype(str))
        if is_complex
        else columns.astype(float)
    )
    table, file = pa.table(list(columns), names=[""] * len(columns)), io.BytesIO()
    write_csv(table, file, WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))
    return file.getvalue().decode()


def _loaded(content: bytes, sheet: str | int | None) -> np.ndarray:
    damage = (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error)
    name = None
    if not content.startswith(NPY):
        members = zipfile.ZipFile(io.BytesIO(content)).namelist()
        name = choose([member.removesuffix(".npy") for member in members], sheet)
    elif sheet is not None:
        raise ValueError(f"sheet={sheet!r} is not there, since this is a single array. Omit it.")
    try:
        found = np.load(io.BytesIO(content), allow_pickle=False)
        return np.asarray(found if name is None else found[name])
    except damage as error:
        raise ValueError(f"holds no plain array ({error}). Export it as CSV.") from None


def _as_npz(content: bytes) -> bytes:
    """Convert in a process of its own, as a damaged file can crash SciPy's reader."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", _CONVERSION], input=content, capture_output=True
    )
    if done.returncode:
        raise ValueError(
            "is a damaged MATLAB file, or of version 7.3. Save it with -v7, or export it as CSV."
        )
    check_limit(len(done.stdout), _limits.MAX_BYTES, "bytes unzipped")
    return done.stdout
