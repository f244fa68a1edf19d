"""Cells, clusters, known regulators and known edges, as index arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcutools.cells._checks import one_of

ALL_CELLS = "all"


def cluster_members(obs: pd.DataFrame, column: str | None) -> dict[Any, np.ndarray]:
    """The cells of each label that occurs. Without a column, all cells form one cluster."""
    if column is None:
        return {ALL_CELLS: np.arange(len(obs))}
    one_of("clusters", column, obs, where="adata.obs")
    labels = pd.Categorical(obs[column])
    if missing := int(labels.isna().sum()):
        raise ValueError(
            f"clusters is {column!r}, which leaves {missing} cells without a label. Label or "
            "remove them."
        )
    members = (np.flatnonzero(labels.codes == i) for i in range(len(labels.categories)))
    pairs = zip(labels.categories.tolist(), members, strict=True)
    return {label: cells for label, cells in pairs if len(cells)}


def cell_positions(obs: pd.DataFrame, cells: Any) -> np.ndarray:
    """From names, positions or a mask."""
    given, n = np.ravel(cells), len(obs)
    if given.dtype == bool:
        index = np.flatnonzero(given) if len(given) == n else np.array([n])
    elif given.dtype.kind in "iu":
        index = np.where(given < 0, given + n, given)
    else:
        index = obs.index.get_indexer_for(given)
    if not len(index) or index.min() < 0 or index.max() >= n:
        raise ValueError(
            f"cells must select some of the {n} cells, by name, position or mask; got {given}."
        )
    return index


def edge_mask(edges: Any, genes: Sequence[str], argument: str) -> np.ndarray:
    """Signed (targets, regulators) weights from a labelled matrix, an edge table or pairs."""
    if isinstance(edges, pd.DataFrame) and not {"regulator", "target"} <= set(edges.columns):
        if not (edges.index.isin(genes).any() and edges.columns.isin(genes).any()):
            raise ValueError(
                f"{argument} names none of the genes. Label its rows with targets and its columns "
                "with regulators, or give it the columns 'regulator' and 'target'."
            )
        return edges.reindex(index=genes, columns=genes).fillna(0).to_numpy(float)
    if not isinstance(edges, pd.DataFrame):
        pairs = list(edges) if isinstance(edges, Iterable) else [edges]
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise TypeError(f"{argument} must be a DataFrame or (regulator, target) pairs.")
        edges = pd.DataFrame(pairs, columns=["regulator", "target"])
    rows, columns = (pd.Index(genes).get_indexer(edges[name]) for name in ("target", "regulator"))
    known = (rows >= 0) & (columns >= 0)
    if not known.any():
        raise ValueError(f"{argument} has no edge between two of the genes. Check its names.")
    signs = edges["sign"].to_numpy(float) if "sign" in edges else np.ones(len(edges))
    weights = np.zeros((len(genes), len(genes)))
    weights[rows[known], columns[known]] = signs[known]
    return weights


def allowed_edges(
    genes: Sequence[str], regulators: Iterable[str] | None, edges: Any, notes: list[str]
) -> np.ndarray:
    allowed = ~np.eye(len(genes), dtype=bool)
    if regulators is not None:
        names = {regulators} if isinstance(regulators, str) else set(regulators)
        listed = pd.Index(genes).isin(names)
        if not listed.any():
            raise ValueError(
                "regulators names none of the genes in use. Give gene names, and include them in "
                "genes=."
            )
        if absent := len(names) - listed.sum():
            notes.append(f"{absent} of the {len(names)} regulators are not among the genes.")
        allowed &= listed
    if edges is not None:
        allowed &= edge_mask(edges, genes, "edges") != 0
    return allowed
