"""Stores a result in an AnnData, in forms that ``write_h5ad`` can save."""

from __future__ import annotations

from typing import TYPE_CHECKING

from anndata import AnnData
from scipy import sparse

from pcutools.cells._product_units import ProductUnits

if TYPE_CHECKING:
    from pcutools.cells._result import Inference


def store(result: Inference, adata: AnnData, key: str) -> None:
    index = adata.var_names.get_indexer_for(result.genes)
    if len(index) != len(result.genes) or (index < 0).any():
        raise ValueError("adata lacks or repeats some of the genes. Pass the one that was fitted.")
    shape = adata.n_vars, adata.n_vars
    for name in ("network", "slopes"):
        block = sparse.coo_matrix(getattr(result, name).to_numpy())
        entries = block.data, (index[block.row], index[block.col])
        adata.varp[f"{key}_{name}"] = sparse.csr_matrix(entries, shape)
    adata.var[f"{key}_genes"] = adata.var_names.isin(result.genes)
    record = {"method": result.method, "genes": result.genes, "notes": list(result.notes)}
    if isinstance(result.field, ProductUnits):
        laws = [result.rate_law(gene) for gene in result.genes]
        record["rate_laws"] = [law.to_latex() for law in laws]
        record["status"] = [law.status for law in laws]
    adata.uns[key] = record
