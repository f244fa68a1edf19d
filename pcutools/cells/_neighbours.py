"""The neighbour graph, and what scanpy derives from it."""

from __future__ import annotations

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pcutools.cells._checks import one_of, positive, whole
from pcutools.cells._files import as_anndata
from pcutools.cells._genes import choose_genes
from pcutools.cells._layers import Layers

NEIGHBOURS = 30
_COMPONENTS = 30


def _graph(levels: np.ndarray, n_neighbors: int, seed: int) -> AnnData:
    """Neighbours in the principal components of the logarithms."""
    import scanpy as sc

    points = np.log1p(levels)
    if min(points.shape) > _COMPONENTS + 1:
        points = sc.pp.pca(points, _COMPONENTS, random_state=seed)
    # Sparse counts make equal cells, and a kernel between those has no width.
    jitter = np.random.default_rng(seed).standard_normal(points.shape)
    graph = AnnData(points + 1e-5 * (points.std() or 1.0) * jitter)
    count = min(n_neighbors, max(2, len(points) // 4))
    sc.pp.neighbors(graph, count, n_pcs=0, method="gauss", transformer="sklearn")
    return graph


def averaging(adata: AnnData, spliced: np.ndarray, seed: int) -> Any:
    """The matrix that averages each cell with its neighbours: in the data's graph, if any."""
    if "connectivities" in adata.obsp:
        links = adata.obsp["connectivities"]
    else:
        links = _graph(spliced, NEIGHBOURS, seed).obsp["distances"]
    links = (sparse.csr_matrix(links) + sparse.identity(adata.n_obs) > 0).astype(float)
    return sparse.diags(1 / np.ravel(links.sum(axis=1))) @ links


def _join(graph: AnnData) -> int:
    """Link the graph's separate parts at their closest cells. Returns how many there were."""
    links, points = graph.obsp["connectivities"].tolil(), np.asarray(graph.X)
    count, part = connected_components(links, directed=False)
    joined = part == 0
    while not joined.all():
        inside, outside = np.flatnonzero(joined), np.flatnonzero(~joined)
        distances, nearest = KDTree(points[inside]).query(points[outside])
        a, b = inside[nearest[distances.argmin()]], outside[distances.argmin()]
        links[a, b] = links[b, a] = 1.0
        joined |= part == part[b]
    graph.obsp["connectivities"] = links.tocsr()
    return count


def _pseudotime(graph: AnnData, root: int) -> np.ndarray:
    """Diffusion pseudotime: the distance from the root, with components weighted by λ/(1 − λ).

    ``scanpy.tl.dpt`` takes every λ above 0.9994 for the stationary one and weights it by 1. A long
    thin trajectory has such a λ, and its pseudotime then runs backwards over the second half.
    """
    points = graph.obsm["X_diffmap"][:, 1:].astype(float)
    values = graph.uns["diffmap_evals"][1:].astype(float)
    distance = np.linalg.norm((points - points[root]) * values / (1 - values).clip(1e-7), axis=1)
    return distance / (distance.max() or 1.0)


def order_cells(
    adata: AnnData | str | os.PathLike[str],
    root: str | int = 0,
    *,
    resolution: float = 0.3,
    n_neighbors: int = NEIGHBOURS,
    genes: Any = None,
    spliced: str | None = None,
    unspliced: str | None = None,
    seed: int = 0,
) -> AnnData:
    """Return a copy, in memory, with scanpy's Leiden clusters, and pseudotime in its diffusion map.

    Parameters
    ----------
    adata : AnnData or path
    root : str or int
        The name or position of the cell at which pseudotime starts.
    resolution : float
        Of the Leiden clusters. Higher values give more of them.
    n_neighbors : int
    genes, spliced, unspliced
        As in `infer`. Only the spliced levels decide the neighbours.
    seed : int

    Returns
    -------
    AnnData
        With ``obs["leiden"]`` and ``obs["dpt_pseudotime"]``. The layers are unchanged.

    Warns
    -----
    RuntimeWarning
        If the neighbour graph is not connected.

    Examples
    --------
    >>> from pcutools import cells
    >>> adata = cells.order_cells(cells.emt_cells("dynamic", 500), root=0)
    >>> bool(adata.obs["dpt_pseudotime"].corr(adata.obs["tgf"]) > 0.8)
    True
    """
    import scanpy as sc

    result = as_anndata(adata)
    result = result.to_memory(copy=True) if result.isbacked else result.copy()
    if isinstance(root, str):
        one_of("root", root, result.obs_names, where="adata.obs_names")
        root = result.obs_names.tolist().index(root)
    if whole("root", root, least=0) >= result.n_obs:
        raise ValueError(f"root is {root}, but adata has {result.n_obs} cells.")
    layers = Layers.of(result, spliced, unspliced, smoothed=False)
    levels, _ = layers.levels(choose_genes(result, layers, genes, []), [])
    graph = _graph(levels, whole("n_neighbors", n_neighbors, least=2), seed)
    sc.tl.leiden(
        graph,
        positive("resolution", resolution),
        flavor="igraph",
        n_iterations=2,
        random_state=seed,
    )
    if (parts := _join(graph)) > 1:
        message = (
            f"The cells fall into {parts} unconnected groups, which were joined at their closest "
            "cells. Pseudotime between groups is a guess."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    sc.tl.diffmap(graph, min(10, result.n_obs - 1), random_state=seed)
    labels = graph.obs["leiden"].array
    result.obs["leiden"] = pd.Categorical.from_codes(labels.codes, labels.categories.astype(object))
    result.obs["dpt_pseudotime"] = _pseudotime(graph, int(root))
    return result
