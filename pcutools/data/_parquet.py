"""Parquet files, whose columns come with their types."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeGuard

import pandas as pd

from . import _limits
from ._limits import check_limit

_PARQUET = b"PAR1"


def is_parquet(content: bytes | str) -> TypeGuard[bytes]:
    """Say whether a file starts and ends as a Parquet file does."""
    return isinstance(content, bytes) and content[:4] == content[-4:] == _PARQUET


def parquet_frame(content: bytes) -> pd.DataFrame:
    """Return the table, with a named index or one of times among its columns."""
    from pyarrow.parquet import read_metadata

    with _damage_explained():
        stated = read_metadata(io.BytesIO(content))
        groups = [stated.row_group(i) for i in range(stated.num_row_groups)]
        cells = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
    check_limit(stated.num_columns, _limits.MAX_COLUMNS, "columns")
    check_limit(cells, _limits.MAX_CELLS, "cells")
    check_limit(sum(g.total_byte_size for g in groups), _limits.MAX_BYTES, "bytes unzipped")
    with _damage_explained():
        # A text that every row repeats is then held once.
        frame = pd.read_parquet(io.BytesIO(content), read_dictionary=stated.schema.names)
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind in "fmM":
        frame = frame.reset_index(names="t", allow_duplicates=True)
    if frame.empty:
        raise ValueError("holds no rows of numbers. Export the table again.")
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


@contextmanager
def _damage_explained() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"is a damaged Parquet file ({error}). Export it again.") from None
