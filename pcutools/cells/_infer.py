"""The entry point: from an AnnData to Jacobians and a network."""

from __future__ import annotations

import difflib
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from anndata import AnnData

from pcutools.cells._checks import one_of, whole
from pcutools.cells._dynamo import Dynamo
from pcutools.cells._expression import Expression, given_velocities
from pcutools.cells._fields import Field, Jacobians
from pcutools.cells._files import as_anndata
from pcutools.cells._genes import choose_genes
from pcutools.cells._layers import Layers
from pcutools.cells._neighbours import averaging
from pcutools.cells._priors import allowed_edges, cluster_members
from pcutools.cells._product_units import ProductUnits
from pcutools.cells._result import Inference
from pcutools.cells._scmomentum import ScMomentum
from pcutools.cells._splicejac import SpliceJac

Estimator = Callable[..., Any]
ESTIMATORS: dict[str, Estimator] = {
    "product_units": ProductUnits,
    "splicejac": SpliceJac,
    "dynamo": Dynamo,
    "scmomentum": ScMomentum,
}
METHODS = tuple(ESTIMATORS)


def infer(
    adata: AnnData | str | os.PathLike[str],
    method: str | Estimator = "product_units",
    *,
    spliced: str | None = None,
    unspliced: str | None = None,
    velocity: str | None = None,
    genes: Any = None,
    clusters: str | None = None,
    regulators: Iterable[str] | None = None,
    edges: Any = None,
    smooth: bool | None = None,
    write: bool = False,
    seed: int = 0,
    **options: Any,
) -> Inference:
    """Estimate each cell's Jacobian, and the network of genes behind it.

    Snapshots rarely tell a regulator from the genes that move with it. Read the network as a
    ranked list of hypotheses.

    Parameters
    ----------
    adata : AnnData, or the path of an .h5ad, .loom or .zarr file
        Sparse or dense. Logarithms of counts are undone, and levels are divided by library size
        if the cells differ in depth. `Inference.notes` says what was done.
    method : {"product_units", "splicejac", "dynamo", "scmomentum"} or callable
        A callable receives an `Expression`, and returns one Jacobian, one for each cell, or a
        `Field`.
    spliced, unspliced : str, optional
        Layer names. Product units prefer ``spliced`` and ``unspliced``, and the published methods
        prefer ``Ms`` and ``Mu``, or ``M_s`` and ``M_u``. Each takes another pair if its own is
        missing.
    velocity : str, optional
        A layer name, by default ``velocity`` or ``velocity_S``. Without one, and where it holds
        NaN, the steady-state estimate is used.
    genes : int, names, mask or the name of a ``var`` column, optional
        A count takes the most variable genes, among ``var["velocity_genes"]`` if that is present.
        The default is 500.
    clusters : str, optional
        A column of ``obs``. SpliceJAC and scMomentum fit one model to each cluster.
    regulators : names, optional
        Only these genes may regulate others.
    edges : DataFrame or (regulator, target) pairs, optional
        Only these edges may occur. A DataFrame is shaped like ``.network`` or like ``.edges()``.
        Dynamo cannot be constrained, so there priors mask the network and not the Jacobians.
    smooth : bool, optional
        Average each cell with its neighbours. By default the published methods do so on counts.
    write : bool
        Store the results in `adata`: see `Inference.write`. Otherwise it is left alone.
    seed : int
    **options
        For the method: see `ProductUnits`, `SpliceJac`, `Dynamo` and `ScMomentum`.

    Returns
    -------
    Inference

    Examples
    --------
    >>> from pcutools import cells
    >>> result = cells.infer(cells.emt_cells("dynamic", 500))
    >>> bool(result.network.loc["Z", "R2"] < 0)  # miR-200 represses ZEB
    True
    """
    if not callable(method):
        one_of("method", method, METHODS)
    estimator = method if callable(method) else ESTIMATORS[method]
    options = _checked(estimator, options, whole("seed", seed, least=0))
    if write and not isinstance(adata, AnnData):
        raise ValueError("write=True needs an AnnData, not a path. Read the file with read_h5ad.")
    adata = as_anndata(adata)
    published = estimator in (SpliceJac, Dynamo, ScMomentum)
    notes: list[str] = []
    layers = Layers.of(adata, spliced, unspliced, smoothed=published)
    chosen = choose_genes(adata, layers, genes, notes)
    labels, obs = adata.var_names[chosen].tolist(), adata.obs.copy()
    data = Expression(
        labels,
        *layers.levels(chosen, notes),
        obs,
        cluster_members(obs, clusters),
        allowed_edges(labels, regulators, edges, notes),
        notes,
        *given_velocities(adata, velocity, chosen),
    )
    if smooth or (smooth is None and published and layers.noisy):
        mean = averaging(adata, data.spliced, seed)
        data.spliced, data.unspliced = mean @ data.spliced, mean @ data.unspliced
        notes.append("Each cell is averaged with its neighbours.")
    silent = np.flatnonzero(~data.spliced.any(axis=0) | ~data.unspliced.any(axis=0))
    if len(silent):
        notes.append(
            f"Genes with an all-zero layer say nothing about their decay: {len(silent)}, such as "
            f"{labels[silent[0]]!r}."
        )
    name = method if isinstance(method, str) else method_name(method)
    result = Inference(name, data, _as_field(estimator(data, **options), data))
    if write:
        result.write(adata)
    return result


def method_name(method: str | Estimator) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", "custom")


def _checked(estimator: Estimator, options: dict[str, Any], seed: int) -> dict[str, Any]:
    """Refuse options that the estimator lacks, and add the seed if it takes one."""
    parameters = inspect.signature(estimator).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        known = [*list(parameters)[1:], *inspect.signature(infer).parameters]
        for name in options.keys() - list(parameters)[1:]:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It takes {list(parameters)[1:]}."
            raise TypeError(f"This method has no option {name!r}. {hint}")
    return options | ({"seed": seed} if "seed" in parameters else {})


def _as_field(output: Any, data: Expression) -> Field:
    if isinstance(output, Field):
        return output
    matrices = np.asarray(output, float)
    n_cells, n_genes = data.spliced.shape
    shapes = [(*cells, n, n) for cells in ((), (n_cells,)) for n in (n_genes, 2 * n_genes)]
    if matrices.shape not in shapes or not np.isfinite(matrices).all():
        raise ValueError(
            f"method returned shape {matrices.shape}. Return a Field, or finite Jacobians of one "
            f"of the shapes {shapes}."
        )
    size = matrices.shape[-1]
    return Jacobians(np.broadcast_to(matrices, (n_cells, size, size)).__getitem__, size)
