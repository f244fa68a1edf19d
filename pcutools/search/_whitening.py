"""The covariance of the interval residuals, which is banded when they are ordered by time."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.linalg import cholesky_banded, get_lapack_funcs

from pcutools.search._grid import Grid

# LAPACK solves with a band one column at a time. For this many, products of blocks are faster.
_MANY_COLUMNS = 48


class Whitening:
    """Factors C = L Σ Lᴴ + Q, where L = D − V J says how errors in the states move the residuals.

    Parameters
    ----------
    jacobian : (nodes, states, states), J.
    measurement : (nodes, states), the diagonal of Σ.
    process : (intervals, states), the diagonal of Q.
    """

    def __init__(
        self, grid: Grid, jacobian: np.ndarray, measurement: np.ndarray, process: np.ndarray
    ) -> None:
        nodes, weights = grid.stencil()
        (intervals, points), d = nodes.shape, jacobian.shape[1]
        blocks = jacobian[nodes] * -weights[:, :, None, None]
        rows, at = np.arange(intervals), grid.left - nodes[:, 0]
        blocks[rows, at] -= np.eye(d)
        blocks[rows, at + 1] += np.eye(d)
        layout = (blocks.reshape(-1, d, d), nodes.ravel(), np.arange(intervals + 1) * points)
        self.sensitivity = sparse.bsr_array(layout, shape=(intervals * d, len(jacobian) * d))

        # Lay each interval's blocks on a window of nodes centred on it, so that the overlap of
        # two intervals depends only on how far apart they are.
        reach = points - 2
        spread = np.zeros((len(jacobian), 2 * reach + 2, d, d), blocks.dtype)
        scaled = blocks * np.sqrt(measurement)[nodes][:, :, None, :]
        spread[grid.left[:, None], reach - at[:, None] + np.arange(points)] = scaled
        spread = spread[grid.left].transpose(0, 2, 1, 3).reshape(intervals, d, -1)
        # Stencils lean inward at both ends of a run, so in a short run the two ends overlap.
        short = np.bincount(grid.run).min() < 2 * points
        lags = min(2 * points - 2 if short else points + 2, intervals)
        band = np.zeros((lags * d, intervals, d), blocks.dtype)
        run = grid.run[grid.left]
        for lag in range(lags):
            later, earlier = spread[lag:, :, : spread.shape[2] - lag * d], spread[: intervals - lag]
            block = later @ earlier[:, :, lag * d :].conj().transpose(0, 2, 1)
            block[run[lag:] != run[: intervals - lag]] = 0
            for j in range(d):
                first = j if lag == 0 else 0
                place = slice(lag * d + first - j, lag * d + d - j)
                band[place, : intervals - lag, j] = block[:, first:, j].T
        band[0] = band[0] * (1 + 1e-13) + process
        self.factor = cholesky_banded(band.reshape(lags * d, -1), lower=True, check_finite=False)
        (self._triangular,) = get_lapack_funcs(("tbtrs",), (self.factor,))

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """Solve with the Cholesky factor: (rows, k) columns of covariance C become white."""
        return self._solve(columns, "N")

    def weigh(self, white: np.ndarray) -> np.ndarray:
        """Solve with the factor's adjoint, so that ``weigh(whiten(r))`` is C⁻¹ r."""
        return self._solve(white, "C")

    def _solve(self, columns: np.ndarray, transpose: str) -> np.ndarray:
        if not columns.size:
            return columns
        if columns.shape[1] < _MANY_COLUMNS:
            return self._triangular(self.factor, columns, uplo="L", trans=transpose)[0]
        inverses, couplings = self._blocks
        count, size, _ = inverses.shape
        x = np.zeros((count, size, columns.shape[1]), np.result_type(inverses, columns))
        x.reshape(count * size, -1)[: len(columns)] = columns
        if transpose == "N":
            for i in range(1, count):
                x[i] -= couplings[i - 1] @ x[i - 1]
            x = inverses @ x
        else:
            x = inverses.conj().mT @ x
            for i in range(count - 2, -1, -1):
                x[i] -= couplings[i].conj().T @ x[i + 1]
        return x.reshape(count * size, -1)[: len(columns)]

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """The factor as a chain of square blocks, each coupled to the one before.

        Returns the inverse of each diagonal block, and the block below it times that inverse.
        """
        size, rows = self.factor.shape
        count = -(-rows // size)
        columns = np.zeros((count * size, 2 * size + 1), self.factor.dtype)
        columns[:rows, :size], columns[rows:, 0] = self.factor.T, 1
        columns[:rows, :size][-size:] *= np.tri(size, dtype=bool)[::-1][-rows:]
        # Reading rows that are one entry shorter moves each column of the band down by one more.
        sheared = columns.reshape(count, -1)[:, : 2 * size * size].reshape(count, size, 2 * size).mT
        diagonal = torch.from_numpy(sheared[:, :size])
        identity = torch.eye(size, dtype=diagonal.dtype, device="cpu")
        inverses = torch.linalg.solve_triangular(diagonal, identity, upper=False).numpy()
        return inverses, sheared[:, size:] @ inverses
