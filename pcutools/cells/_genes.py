"""Which genes are fitted."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pcutools.cells._checks import one_of, whole
from pcutools.cells._layers import Layers

_MOST_GENES = 500
_ACCEPTED = ("velocity_genes", "use_for_dynamics")  # by scVelo, and by Dynamo
# Files store flags as numbers and as text, too.
_TRUE, _FALSE = ("True", "1", "1.0"), ("False", "0", "0.0", "nan")


def choose_genes(adata: AnnData, layers: Layers, genes: Any, notes: list[str]) -> np.ndarray:
    """The indices of the genes to use."""
    if genes is None or isinstance(genes, Integral):
        count = _MOST_GENES if genes is None else whole("genes", genes, least=2)
        accepted = _accepted(adata, notes)
        chosen = _most_variable(adata, layers, accepted, count)
        if len(chosen) < accepted.sum():
            notes.append(f"These are the {len(chosen)} most variable of {accepted.sum()} genes.")
    elif isinstance(genes, str):
        columns = _flag_columns(adata, adata.var)
        one_of("genes", genes, columns, where="the true-or-false columns of adata.var")
        chosen = np.flatnonzero(columns[genes])
    elif not isinstance(genes, Iterable):
        raise TypeError(f"genes must be a count, names, a mask or a var column, got {genes!r}.")
    elif pd.api.types.infer_dtype(given := pd.Series(list(genes), dtype=object)) == "boolean":
        if len(given) != adata.n_vars:
            raise ValueError(f"genes has {len(given)} flags for {adata.n_vars} genes.")
        chosen = np.flatnonzero(given.astype(str).isin(_TRUE))
    else:
        names = list(dict.fromkeys(given))
        chosen = adata.var_names.get_indexer_for(names)
        for name in names if (chosen < 0).any() else ():
            one_of("genes", name, adata.var_names, where="adata.var_names")
    if len(chosen) < 2:
        raise ValueError(f"genes selects {len(chosen)} of adata's genes. A network needs two.")
    if not adata.var_names[chosen].is_unique:
        raise ValueError("adata has repeated gene names. Call adata.var_names_make_unique() first.")
    return chosen


def _flag_columns(adata: AnnData, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of the named columns of ``var`` that are true or false. A missing value is false."""
    words = {name: adata.var[name].astype("string") for name in names if name in adata.var}
    return {
        name: column.isin(_TRUE).to_numpy(bool)
        for name, column in words.items()
        if column.dropna().isin(_TRUE + _FALSE).all()
    }


def _accepted(adata: AnnData, notes: list[str]) -> np.ndarray:
    """The genes whose kinetics a velocity model could fit, or else all."""
    for name, flags in _flag_columns(adata, _ACCEPTED).items():
        if flags.sum() >= 2:
            notes.append(f"var[{name!r}] accepts {flags.sum()} of the {adata.n_vars} genes.")
            return flags
        notes.append(f"var[{name!r}] accepts fewer than two genes, and is passed over.")
    return np.ones(adata.n_vars, bool)


def _most_variable(adata: AnnData, layers: Layers, accepted: np.ndarray, count: int) -> np.ndarray:
    """Rank by scanpy's dispersion, among genes that are seen both spliced and unspliced."""
    if accepted.sum() <= count:
        return np.flatnonzero(accepted)
    import scanpy as sc

    seen = accepted * (1 + layers.detected)
    usable = seen >= 1 + 0.1 * adata.n_obs
    flagged = usable & _flag_columns(adata, ["highly_variable"]).get("highly_variable", True)
    usable = flagged if flagged.sum() >= count else usable
    if usable.sum() <= count:
        return np.sort(np.lexsort([-seen, ~usable])[:count])
    candidates = np.flatnonzero(usable)
    levels = sparse.csr_matrix(layers.matrices[0])[:, candidates].astype(np.float32)
    if layers.counts:
        levels = sparse.diags(1 / layers.sizes[0], dtype=np.float32) @ levels
    ranked = AnnData(levels.log1p())
    sc.pp.highly_variable_genes(ranked, n_bins=int(np.clip(len(candidates) // 50, 1, 20)))
    order = np.argsort(-ranked.var["dispersions_norm"].fillna(-np.inf).to_numpy(), kind="stable")
    return np.sort(candidates[order[:count]])
