"""SpliceJAC (Bocci, Zhou and Nie 2022): ridge regression of unspliced on spliced levels."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcutools.cells._checks import positive, whole
from pcutools.cells._expression import Expression, ratio
from pcutools.cells._fields import Field, mask_groups, splicing_jacobian
from pcutools.cells._ridge import ridge

_SUBSET = 0.9


class SpliceJac(Field):
    """One linear model per cluster, or per any other group of cells.

    Parameters
    ----------
    data : Expression
        What `infer` prepares. It passes the other arguments on from its own options.
    alpha : float
        The ridge penalty. It is not scaled, so results depend on the data's units.
    n_subsets : int
        The fit is averaged over this many draws of 90% of the cells.
    seed : int
        Clusters draw their subsets in turn from one stream. The SpliceJAC package uses 100.
    """

    pooled = True

    def __init__(
        self,
        data: Expression,
        *,
        alpha: float = 1.0,
        n_subsets: int = 10,
        seed: int = 0,
    ) -> None:
        self.data, self.size, self.seed = data, 2 * len(data.genes), seed
        self.alpha = positive("alpha", alpha)
        self.n_subsets = whole("n_subsets", n_subsets, least=1)
        s, u = data.spliced, data.unspliced
        self.gamma = ratio(np.einsum("cg,cg->g", s, u), np.einsum("cg,cg->g", s, s))
        # The package's generator, so that equal seeds give equal subsets.
        rng = np.random.RandomState(seed)
        self.slopes = [self._fit(cells, rng) for cells in data.clusters.values()]
        self.member = np.zeros(len(s), int)
        for i, cells in enumerate(data.clusters.values()):
            self.member[cells] = i
        smallest = min(map(len, data.clusters.values()))
        if len(data.genes) > _SUBSET * smallest:
            data.notes.append(
                f"A cluster has only {smallest} cells for {len(data.genes)} genes, so the ridge "
                "penalty decides its Jacobian. Use fewer genes."
            )

    def _fit(self, cells: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        s, u = (m[cells] - m[cells].mean(axis=0) for m in (self.data.spliced, self.data.unspliced))
        slopes = np.zeros(self.data.allowed.shape)
        groups = list(mask_groups(self.data.allowed))
        for _ in range(self.n_subsets):
            subset = rng.choice(len(cells), int(_SUBSET * len(cells)), replace=False)
            gram, overlaps = s[subset].T @ s[subset], u[subset].T @ s[subset]
            slopes += ridge(gram, overlaps, self.alpha, groups)[0]
        return slopes * self.data.allowed / self.n_subsets

    def at(self, cells: np.ndarray) -> np.ndarray:
        return splicing_jacobian(np.array([self.slopes[i] for i in self.member[cells]]), self.gamma)

    def over(self, cells: np.ndarray) -> np.ndarray:
        for members, slopes in zip(self.data.clusters.values(), self.slopes, strict=True):
            if np.array_equal(members, cells):
                return splicing_jacobian(slopes, self.gamma)
        return splicing_jacobian(self._fit(cells, np.random.RandomState(self.seed)), self.gamma)

    def eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        _, first, cluster = np.unique(self.member[cells], return_index=True, return_inverse=True)
        return super().eigenvalues(cells[first])[cluster]

    def thinned(self, cluster: Any) -> np.ndarray:
        """Return a cluster's Jacobian with its smallest 90% of entries cut, as the package does.

        Nothing else uses the cut: it can remove decay rates and, with few genes, every edge.

        Parameters
        ----------
        cluster
            A label of the column that `infer` was given as ``clusters``, or else ``"all"``.
        """
        matrix = self.over(self.data.clusters[cluster])
        level = np.sort(np.abs(matrix), axis=None)[int(0.9 * matrix.size)]
        return np.where(np.abs(matrix) < level, 0.0, matrix)

    def network(self, n_cells: int, n_genes: int) -> np.ndarray:
        return np.average(self.slopes, axis=0, weights=np.bincount(self.member))
