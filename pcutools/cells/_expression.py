"""From an AnnData to the dense levels that an estimator sees."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad
from scipy import sparse

from pcutools.cells._checks import one_of, whole

MOST_GENES = 500
_RAW, _SMOOTHED = ("spliced", "unspliced"), ("Ms", "Mu")
_LEAST_CELLS = 10
_CHUNK = 2_000_000


@dataclass
class Expression:
    """What an estimator is given. Matrices are (cells, genes), in float64.

    Attributes
    ----------
    genes : list of str
    spliced, unspliced : array
    obs : DataFrame
        A copy of the cells' annotations.
    clusters : dict from label to cell indices
    allowed : (targets, regulators)
        The edges that prior knowledge leaves open. No gene regulates itself.
    notes : list of str
        What was done to the data, and doubts. An estimator may add to them.
    """

    genes: list[str]
    spliced: np.ndarray
    unspliced: np.ndarray
    obs: pd.DataFrame
    clusters: dict[Any, np.ndarray]
    allowed: np.ndarray
    notes: list[str] = field(default_factory=list)
    given_velocity: Any = None
    given_gamma: np.ndarray | None = None

    @cached_property
    def gamma(self) -> np.ndarray:
        """The decay rates that go with `velocity`: the data's, or else the steady-state slope."""
        if self.given_gamma is None:
            return self._steady_gamma
        return np.where(np.isfinite(self.given_gamma), self.given_gamma, self._steady_gamma)

    @cached_property
    def velocity(self) -> np.ndarray:
        """The data's velocities. Where it has none, or NaN, the steady-state estimate u − γ s."""
        steady = self.unspliced - self.gamma * self.spliced
        if self.given_velocity is None:
            self.notes.append("Velocities are the steady-state estimate u − γ s.")
            return steady
        given = dense(self.given_velocity)
        if count := int((~np.isfinite(given)).any(axis=0).sum()):
            self.notes.append(f"{count} genes had NaN velocities, which became u − γ s.")
        return np.where(np.isfinite(given), given, steady)

    @cached_property
    def _steady_gamma(self) -> np.ndarray:
        """The slope through the origin over the 5% of cells with the highest levels."""
        s, u = self.spliced, self.unspliced
        height = ratio(s, s.max(axis=0)) + ratio(u, u.max(axis=0))
        top = s * (height >= np.quantile(height, 0.95, axis=0))
        return ratio((top * u).sum(axis=0), (top * s).sum(axis=0))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, with 0 where the divisor is 0."""
    return above / np.where(below == 0, np.inf, below)


def dense(matrix: Any) -> np.ndarray:
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float, order="C")


def as_anndata(adata: AnnData | str | os.PathLike[str]) -> AnnData:
    if isinstance(adata, str | os.PathLike):
        path = Path(adata).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"adata is {str(path)!r}, but there is no such file.")
        try:
            return read_h5ad(path)
        except OSError as error:
            raise ValueError(f"adata is {str(path)!r}, which is not an .h5ad file.") from error
    if not isinstance(adata, AnnData):
        raise TypeError(f"adata must be an AnnData or an .h5ad path, got {type(adata).__name__}.")
    return adata


def choose_layers(
    adata: AnnData, spliced: str | None, unspliced: str | None, *, smoothed: bool
) -> tuple[str, str]:
    """The layers that were named, or else the preferred pair if the data has it."""
    pairs = [_SMOOTHED, _RAW] if smoothed else [_RAW, _SMOOTHED]
    pairs.sort(key=lambda pair: not all(name in adata.layers for name in pair))
    pairs.sort(key=lambda pair: spliced != pair[0] and unspliced != pair[1])
    names = spliced or pairs[0][0], unspliced or pairs[0][1]
    present = [name for name in adata.layers if name is not None]
    for argument, given, name in zip(_RAW, (spliced, unspliced), names, strict=True):
        if name not in present:
            wanted = f"the layer {name!r}" if given else f"a layer of {argument} levels"
            raise ValueError(
                f"adata lacks {wanted}; it has {present}. Name one with {argument}=, or count "
                "spliced and unspliced reads first."
            )
    return names


@dataclass(frozen=True)
class Layers:
    """The spliced and the unspliced layer of all genes, checked but not copied."""

    matrices: tuple[Any, Any]
    sizes: np.ndarray | None  # of raw counts: each cell's library, relative to the median
    noisy: bool  # counts, normalised or not

    @classmethod
    def of(cls, adata: AnnData, names: tuple[str, str]) -> Layers:
        if adata.n_obs < _LEAST_CELLS:
            raise ValueError(f"adata has {adata.n_obs} cells. At least {_LEAST_CELLS} are needed.")
        first, second = (adata.layers[name] for name in names)
        counts, nonzero = True, 0
        for name, matrix in zip(names, (first, second), strict=True):
            values = matrix.tocsr().data if sparse.issparse(matrix) else np.asarray(matrix)
            for part in np.array_split(values, 1 + values.size // _CHUNK):
                if not np.isfinite(part).all() or (part < 0).any():
                    raise ValueError(
                        f"The layer {name!r} has negative, NaN or infinite values. Give counts or "
                        "normalised levels, not scaled ones."
                    )
                counts = counts and bool((np.rint(part) == part).all())
                nonzero += int(np.count_nonzero(part))
        totals = np.add(*(np.ravel(m.sum(axis=1, dtype=float)) for m in (first, second)))
        if not np.any(totals):
            raise ValueError(f"The layers {names} hold only zeros. Name others with spliced=.")
        sizes = np.where(totals > 0, totals / np.median(totals[totals > 0]), 1.0)
        noisy = counts or nonzero < 1.6 * adata.n_obs * adata.n_vars
        return cls((first, second), sizes if counts else None, noisy)

    def levels(self, which: int, genes: np.ndarray) -> np.ndarray:
        matrix = self.matrices[which]
        values = dense((matrix.tocsr() if sparse.issparse(matrix) else matrix)[:, genes])
        if self.sizes is not None:
            values /= self.sizes[:, None]
        return values


def choose_genes(adata: AnnData, layers: Layers, genes: Any) -> np.ndarray:
    """The indices of the genes to use."""
    if genes is None:
        genes = MOST_GENES
    if isinstance(genes, str):
        flags = [name for name in adata.var if adata.var[name].dtype == bool]
        one_of("genes", genes, flags, where="the true-or-false columns of adata.var")
        genes = adata.var[genes]
    if isinstance(genes, Integral):
        chosen = _most_variable(adata, layers, whole("genes", genes, least=2))
    elif not isinstance(genes, Iterable):
        raise TypeError(f"genes must be a count, names, a mask or a var column, got {genes!r}.")
    elif (given := np.array(list(genes))).dtype == bool:
        if given.shape != (adata.n_vars,):
            raise ValueError(f"genes has {len(given)} flags for {adata.n_vars} genes.")
        chosen = np.flatnonzero(given)
    else:
        names = list(dict.fromkeys(given.tolist()))
        chosen = adata.var_names.get_indexer_for(names)
        for name in names if (chosen < 0).any() else ():
            one_of("genes", name, adata.var_names, where="adata.var_names")
    if len(chosen) < 2:
        raise ValueError(f"genes selects {len(chosen)} of adata's genes. A network needs two.")
    if not adata.var_names[chosen].is_unique:
        raise ValueError("adata has repeated gene names. Call adata.var_names_make_unique() first.")
    return chosen


def _most_variable(adata: AnnData, layers: Layers, count: int) -> np.ndarray:
    """Rank by scanpy's dispersion, among genes that are seen both spliced and unspliced."""
    if adata.n_vars <= count:
        return np.arange(adata.n_vars)
    import scanpy as sc

    seen = np.minimum(*(np.ravel((matrix > 0).sum(axis=0)) for matrix in layers.matrices))
    usable = seen >= 0.1 * adata.n_obs
    if "highly_variable" in adata.var:
        flagged = usable & adata.var["highly_variable"].to_numpy(bool)
        usable = flagged if flagged.sum() >= count else usable
    if usable.sum() <= count:
        return np.sort(np.argsort(-seen, kind="stable")[:count])
    candidates = np.flatnonzero(usable)
    levels = sparse.csr_matrix(layers.matrices[0])[:, candidates].astype(np.float32)
    if layers.sizes is not None:
        levels = sparse.diags(1 / layers.sizes, dtype=np.float32) @ levels
    bins = int(np.clip(len(candidates) // 50, 1, 20))
    table = sc.pp.highly_variable_genes(AnnData(levels.log1p()), n_bins=bins, inplace=False)
    order = np.argsort(-table["dispersions_norm"].fillna(-np.inf).to_numpy(), kind="stable")
    return np.sort(candidates[order[:count]])


def given_velocities(adata: AnnData, name: str | None, genes: np.ndarray) -> tuple[Any, Any]:
    """The data's own velocities and the decay rates that belong to them, or None for each."""
    if name is None:
        name = next((n for n in ("velocity", "velocity_S") if n in adata.layers), None)
        if name is None:
            return None, None
    one_of("velocity", name, adata.layers, where="adata.layers")
    columns = ["gamma"] if name == "velocity_S" else [f"{name}_gamma", "fit_gamma", "gamma"]
    if adata.uns.get("velocity_params", {}).get("mode") == "dynamical":
        columns.insert(0, "fit_gamma")
    rates = (adata.var[c].to_numpy(float)[genes] for c in columns if c in adata.var)
    return adata.layers[name][:, genes], next(rates, None)
