"""Opens the files that single cells come in."""

from __future__ import annotations

import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad, read_zarr
from anndata.utils import make_index_unique
from scipy import sparse

_ENTRIES = 4_000_000


def as_anndata(adata: AnnData | str | os.PathLike[str]) -> AnnData:
    if isinstance(adata, AnnData):
        return adata
    if not isinstance(adata, str | os.PathLike):
        raise TypeError(f"adata must be an AnnData or a file's path, got {type(adata).__name__}.")
    path = Path(adata).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"adata is {str(path)!r}, but there is no such file.")
    try:
        if path.is_dir():
            return read_zarr(path)
        with h5py.File(path) as file:
            if "row_attrs" in file:
                return _loom(file)
        return read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"adata is {str(path)!r}, which cannot be read as an .h5ad, .loom or .zarr file."
        ) from error


def _loom(file: h5py.File) -> AnnData:
    """A loom file holds dense (genes, cells) matrices, and a table of attributes for each axis."""
    n_genes, n_cells = file["matrix"].shape
    return AnnData(
        _transposed(file["matrix"]),
        _table(file["col_attrs"], n_cells, ("CellID", "obs_names")),
        _table(file["row_attrs"], n_genes, ("Gene", "var_names", "Accession")),
        layers={name: _transposed(layer) for name, layer in file.get("layers", {}).items()},
    )


def _transposed(matrix: h5py.Dataset) -> sparse.csr_matrix:
    step = max(1, _ENTRIES // matrix.shape[0])
    blocks = (matrix[:, start : start + step].T for start in range(0, matrix.shape[1], step))
    return sparse.vstack([sparse.csr_matrix(block, dtype=np.float32) for block in blocks], "csr")


def _table(attributes: h5py.Group, length: int, keys: tuple[str, ...]) -> pd.DataFrame:
    columns = {
        name: values.asstr("utf-8")[:] if h5py.check_string_dtype(values.dtype) else values[:]
        for name, values in attributes.items()
        if values.ndim == 1
    }
    names = next((columns.pop(key) for key in keys if key in columns), range(length))
    # velocyto names genes by their symbols, some of which repeat.
    return pd.DataFrame(columns, make_index_unique(pd.Index([*map(str, names)], object)))
