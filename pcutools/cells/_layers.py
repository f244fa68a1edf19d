"""From the layers of an AnnData to levels that can be compared between cells."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from pcutools.cells._depth import LARGEST_LOG, are_counts, depth_varies, log_base
from pcutools.cells._expression import dense

# Raw counts come first. The others are scVelo's and Dynamo's.
_RAW = [("spliced", "unspliced"), ("X_spliced", "X_unspliced")]
_SMOOTHED = [("Ms", "Mu"), ("M_s", "M_u")]
_LEAST_CELLS = 10
_ENTRIES, _JUDGED_CELLS, _JUDGED_GENES = 1_000_000, 4000, 200


@dataclass(frozen=True)
class Layers:
    """The spliced and the unspliced layer of all genes, checked but not copied.

    Attributes
    ----------
    recorded : (2, cells), the library sizes before genes were filtered, if scVelo has kept them.
    logged : the layers held logarithms, and `matrices` are copies without them.
    """

    names: tuple[str, str]
    matrices: tuple[Any, ...]
    recorded: np.ndarray | None
    logged: bool = False

    @classmethod
    def of(
        cls, adata: AnnData, spliced: str | None, unspliced: str | None, *, smoothed: bool
    ) -> Layers:
        names = _choose(adata, spliced, unspliced, smoothed)
        if adata.n_obs < _LEAST_CELLS:
            raise ValueError(f"adata has {adata.n_obs} cells. At least {_LEAST_CELLS} are needed.")
        matrices = tuple(_checked(name, adata.layers[name]) for name in names)
        if not any(matrix.sum() for matrix in matrices):
            raise ValueError(f"The layers {names} hold only zeros. Name others with spliced=.")
        layers = cls(names, matrices, _recorded_sizes(adata, names))
        return layers._without_logarithms(adata.uns.get("log1p", {}).get("base") or np.e)

    def _without_logarithms(self, usual_base: float) -> Layers:
        """Logarithms of counts show their base. For others it is the one that scanpy recorded."""
        bases = [log_base(cells) for cells in self._some_cells]
        if any(bases):
            return self._raised(bases)
        if self.counts or max(matrix.max() for matrix in self.matrices) > LARGEST_LOG:
            return self
        # Logarithms of other levels give themselves away if depth is a factor only without them.
        raised, everyone = self._raised([usual_base] * 2), np.arange(self.matrices[0].shape[1])
        return raised if not self._has_depth(everyone) and raised._has_depth(everyone) else self

    def _raised(self, bases: list[float | None]) -> Layers:
        matrices = [
            matrix if base is None else _expm1(matrix * np.log(base))
            for matrix, base in zip(self.matrices, bases, strict=True)
        ]
        return replace(self, matrices=tuple(matrices), logged=True)

    @cached_property
    def _some_cells(self) -> list[np.ndarray]:
        step = 1 + np.prod(self.matrices[0].shape) // _ENTRIES
        return [dense(matrix[::step]) for matrix in self.matrices]

    @cached_property
    def counts(self) -> bool:
        return are_counts(np.hstack(self._some_cells))

    @property
    def noisy(self) -> bool:
        """Counts, normalised or not, that have not been smoothed."""
        many_zeros = np.mean(np.hstack(self._some_cells) == 0) > 0.2
        return self.names not in _SMOOTHED and (self.counts or bool(many_zeros))

    @cached_property
    def detected(self) -> np.ndarray:
        """For each gene, the number of cells that have it, in the layer where that is lower."""
        return np.minimum(*(np.ravel((matrix > 0).sum(axis=0)) for matrix in self.matrices))

    @cached_property
    def sizes(self) -> np.ndarray:
        """(2, cells): each cell's library in each layer, relative to the median.

        One size for both would tie the layers: what one gene gains in u, others would lose in s.
        """
        totals = self.recorded
        if totals is None:
            totals = np.array([np.ravel(m.sum(axis=1, dtype=float)) for m in self.matrices])
        medians = [[np.median(row[row > 0]) if row.any() else 1.0] for row in totals]
        return np.where(totals > 0, totals / medians, 1.0)

    def _has_depth(self, genes: np.ndarray) -> bool:
        """Judged on the best expressed genes. With a record, others must make no difference."""
        if self.names in _SMOOTHED:  # scVelo and Dynamo normalise before they smooth
            return False
        totals = np.ravel(self.matrices[0].sum(axis=0, dtype=float))
        genes = np.arange(len(totals)) if self.recorded is None else np.sort(genes)
        genes = genes[np.argsort(-totals[genes], kind="stable")[:_JUDGED_GENES]]
        cells = slice(None, None, 1 + self.sizes.shape[1] // _JUDGED_CELLS)
        spliced, unspliced = (dense(matrix[cells][:, genes]) for matrix in self.matrices)
        return depth_varies(spliced, unspliced, self.sizes[0, cells], self.counts)

    def levels(self, genes: np.ndarray, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The spliced and the unspliced levels of these genes, at equal depth."""
        spliced, unspliced = (dense(matrix[:, genes]) for matrix in self.matrices)
        note = "Levels come from the layers {!r} and {!r}".format(*self.names)
        if self.logged:
            note += ", which held logarithms that were undone"
        if self._has_depth(genes):
            spliced /= self.sizes[0, :, None]
            unspliced /= self.sizes[1, :, None]
            note += ", divided by library size"
            note += "" if self.recorded is None else " as recorded in obs['initial_size_*']"
        elif self.counts:
            note += ", as they are: no difference in depth shows in them"
        notes.insert(0, f"{note}.")
        return spliced, unspliced


def _choose(
    adata: AnnData, spliced: str | None, unspliced: str | None, smoothed: bool
) -> tuple[str, str]:
    """The layers that were named, or else the preferred pair if the data has it."""
    pairs = _SMOOTHED + _RAW if smoothed else _RAW + _SMOOTHED
    pairs.sort(key=lambda pair: -sum(name in adata.layers for name in pair))
    pairs.sort(key=lambda pair: spliced != pair[0] and unspliced != pair[1])
    names = spliced or pairs[0][0], unspliced or pairs[0][1]
    present = [name for name in adata.layers if name is not None]
    for argument, given, name in zip(_RAW[0], (spliced, unspliced), names, strict=True):
        if name not in present:
            wanted = f"the layer {name!r}" if given else f"a layer of {argument} levels"
            raise ValueError(
                f"adata lacks {wanted}; it has {present}. Name one with {argument}=, or count "
                "spliced and unspliced reads first."
            )
    return names


def _checked(name: str, layer: Any) -> Any:
    matrix = sparse.csr_matrix(layer) if sparse.issparse(layer) else np.asarray(layer)
    values = np.asarray(matrix.data if sparse.issparse(matrix) else matrix)
    if not 0 <= values.min(initial=0) <= values.max(initial=0) < np.inf:
        raise ValueError(
            f"The layer {name!r} has negative, NaN or infinite values. Give counts or "
            "normalised levels, not scaled ones."
        )
    return matrix


def _recorded_sizes(adata: AnnData, names: tuple[str, str]) -> np.ndarray | None:
    columns = [f"initial_size_{name}" for name in names]
    if not set(columns) <= set(adata.obs):
        return None
    totals = adata.obs[columns].to_numpy(float, na_value=np.nan).T
    return totals if np.isfinite(totals).all() and totals.max() > 0 else None


def _expm1(matrix: Any) -> Any:
    return matrix.expm1() if sparse.issparse(matrix) else np.expm1(matrix)
