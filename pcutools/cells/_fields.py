"""What every estimator returns: the Jacobian as a function of the cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

_ENTRIES = 4_000_000  # of all the matrices that are held at one time


class Field:
    """The Jacobians of one data set. An estimator subclasses this, or builds a `Jacobians`.

    Attributes
    ----------
    size : int
        The side of a Jacobian: the number of genes, or twice that for the state (u, s).
    pooled : bool
        A group of cells has one Jacobian, fitted to that group, and not one per cell.
    """

    size: int
    pooled = False

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Return the Jacobians (cells, size, size) at these cell indices. Rows are targets.

        Parameters
        ----------
        cells : array of int
            Positions of cells.
        """
        raise NotImplementedError(f"{type(self).__name__} must define at(cells).")

    def chunks(self, cells: np.ndarray, size: int | None = None) -> Iterator[np.ndarray]:
        """Split cell indices into parts whose Jacobians fit in memory together.

        Parameters
        ----------
        cells : array of int
            Positions of cells.
        size : int, optional
            The side of the matrices, if it is not `size`.
        """
        length = max(1, _ENTRIES // (size or self.size) ** 2)
        return (cells[start : start + length] for start in range(0, len(cells), length))

    def over(self, cells: np.ndarray) -> np.ndarray:
        """Return the Jacobian of a group of cells: by default the mean of theirs.

        Parameters
        ----------
        cells : array of int
            Positions of cells.
        """
        sums = (self.at(part).sum(axis=0) for part in self.chunks(cells))
        return sum(sums, np.zeros((self.size, self.size))) / len(cells)

    def eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        """Return the eigenvalues (cells, size) at these cells, in any order.

        Parameters
        ----------
        cells : array of int
            Positions of cells.
        """
        return np.concatenate([np.linalg.eigvals(self.at(part)) for part in self.chunks(cells)])

    def group_eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        """Return the eigenvalues of `over`.

        Parameters
        ----------
        cells : array of int
            Positions of cells.
        """
        return np.linalg.eigvals(self.over(cells))

    def network(self, n_cells: int, n_genes: int) -> np.ndarray:
        """Return the edge weights: by default the regulatory block of the mean Jacobian.

        Parameters
        ----------
        n_cells, n_genes : int
            The shape of the data that was fitted.
        """
        return self.over(np.arange(n_cells))[:n_genes, -n_genes:]


@dataclass
class Jacobians(Field):
    """A `Field` from a function of cell indices.

    Parameters
    ----------
    function : callable
        Takes the positions of cells, and returns their Jacobians as (cells, size, size).
    size : int
        The number of genes, or twice that for the state (u, s).
    """

    function: Callable[[np.ndarray], np.ndarray]
    size: int

    def at(self, cells: np.ndarray) -> np.ndarray:
        return self.function(cells)


def splicing_jacobian(slopes: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """The Jacobian [[−I, ∂F/∂s], [I, −diag γ]] of u' = F(s) − u and s' = u − γ s."""
    n = len(gamma)
    index = np.arange(n)
    matrix = np.zeros((*slopes.shape[:-2], 2 * n, 2 * n))
    matrix[..., :n, n:] = slopes
    matrix[..., index, index] = -1.0
    matrix[..., n + index, index] = 1.0
    matrix[..., n + index, n + index] = -gamma
    return matrix


def network_frame(weights: np.ndarray, genes: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(weights, pd.Index(genes, name="target"), pd.Index(genes, name="regulator"))


def mask_groups(allowed: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Targets that can share one regression, with their regulators and perhaps themselves."""
    common = allowed.any(axis=0)
    shared = ((allowed | np.eye(len(allowed), dtype=bool)) >= common).all(axis=1)
    if shared.any():
        yield np.flatnonzero(shared), np.flatnonzero(common)
    for target in np.flatnonzero(~shared & allowed.any(axis=1)):
        yield np.array([target]), np.flatnonzero(allowed[target])
