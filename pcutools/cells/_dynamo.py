"""Dynamo (Qiu et al. 2022): a sparse kernel fit of the velocities that discounts outliers."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lstsq
from scipy.spatial.distance import cdist

from pcutools.cells._checks import whole
from pcutools.cells._expression import Expression, ratio
from pcutools.cells._fields import Field

_OUTLIER_VOLUME = 5.0
_PENALTY = 3.0
_LEAST_COSINE = 0.6


class Dynamo(Field):
    """A sum of Gaussian kernels, by SparseVFC.

    Parameters
    ----------
    data : Expression
        What `infer` prepares. It passes the other arguments on from its own options.
    n_components : int or None
        With more genes than this, the fit is in that many principal components, and a Jacobian
        has only that many eigenvalues. Large levels are scaled down there. None fits the genes
        themselves, as they are.
    n_centres : int, optional
        By default 5% of the cells, and at least 50.
    n_rounds : int
        Of expectation maximisation.
    attempts : int
        New centres are drawn, from the next seed, while the fit follows the velocities poorly.
    seed : int
    """

    def __init__(
        self,
        data: Expression,
        *,
        n_components: int | None = 30,
        n_centres: int | None = None,
        n_rounds: int = 30,
        attempts: int = 5,
        seed: int = 0,
    ) -> None:
        n_cells, self.size = data.spliced.shape
        self.points, velocity, self.loadings = data.spliced, data.velocity, None
        if n_components is not None and self.size > whole("n_components", n_components, least=1):
            centred = self.points - self.points.mean(axis=0)
            self.loadings = np.linalg.eigh(centred.T @ centred)[1][:, -n_components:]
            self.points, velocity = centred @ self.loadings, velocity @ self.loadings
            # In so many dimensions the outlier model rejects every cell unless velocities are
            # small. One unit for both levels and velocities leaves the Jacobians' meaning alone.
            unit = max(1.0, 4 * float(np.sqrt(np.mean(velocity**2))))
            self.points, velocity = self.points / unit, velocity / unit
        count = max(50, n_cells // 20 + 1) if n_centres is None else n_centres
        whole("n_centres", count, least=2)
        whole("n_rounds", n_rounds, least=1)
        distinct = np.unique(self.points, axis=0, return_index=True)[1]
        speed = np.linalg.norm(velocity[distinct], axis=1)
        if (count := min(count, int(np.count_nonzero(speed)))) < 2:
            raise ValueError("method='dynamo' needs velocities, but nearly all of them are zero.")

        best = -np.inf
        for attempt in range(whole("attempts", attempts, least=1)):
            # The package's generator, so that equal seeds give equal centres.
            rng = np.random.default_rng(seed + attempt)
            centres = self.points[
                distinct[rng.choice(len(speed), count, False, speed / speed.sum())]
            ]
            nearest = np.sort(cdist(centres, centres), axis=1)[:, 1 : max(2, int(0.2 * count))]
            beta = (1.5 / nearest.mean()) ** 2 / 2
            basis = _kernel(self.points, centres, beta)
            weights = _consensus(basis, _kernel(centres, centres, beta), velocity, n_rounds)
            fitted = basis @ weights
            lengths = np.linalg.norm(fitted, axis=1) * np.linalg.norm(velocity, axis=1)
            cosine = ratio((fitted * velocity).sum(axis=1), lengths).mean()
            if cosine > best:
                best, self.attempt = cosine, attempt
                self.centres, self.beta, self.weights = centres, beta, weights
            if best >= _LEAST_COSINE:
                break
        else:
            data.notes.append(f"The field follows the velocities poorly: mean cosine {best:.2f}.")
        if np.linalg.norm(fitted) < 0.01 * np.linalg.norm(velocity):
            data.notes.append(
                "The field is nearly zero: Dynamo's constants expect levels of about 1. Scale the "
                "layers down."
            )

    def _reduced(self, cells: np.ndarray) -> np.ndarray:
        """The Jacobians in the space of the fit."""
        points = self.points[cells]
        basis = _kernel(points, self.centres, self.beta)
        products = self.weights[:, :, None] * self.centres[:, None, :]
        moving = (basis @ self.weights)[:, :, None] * points[:, None, :]
        return 2 * self.beta * (np.tensordot(basis, products, 1) - moving)

    def _in_genes(self, matrices: np.ndarray) -> np.ndarray:
        return matrices if self.loadings is None else self.loadings @ matrices @ self.loadings.T

    def at(self, cells: np.ndarray) -> np.ndarray:
        return self._in_genes(self._reduced(cells))

    def _mean(self, cells: np.ndarray) -> np.ndarray:
        points = self.points[cells]
        basis = _kernel(points, self.centres, self.beta)
        offsets = basis.sum(axis=0)[:, None] * self.centres - basis.T @ points
        return 2 * self.beta * self.weights.T @ offsets / len(cells)

    def over(self, cells: np.ndarray) -> np.ndarray:
        return self._in_genes(self._mean(cells))

    def group_eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        return np.linalg.eigvals(self._mean(cells))

    def eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        parts = self.chunks(cells, self.points.shape[1])
        return np.concatenate([np.linalg.eigvals(self._reduced(part)) for part in parts])


def _kernel(points: np.ndarray, centres: np.ndarray, beta: float) -> np.ndarray:
    distances = cdist(points, centres, "sqeuclidean")
    distances *= -beta
    return np.exp(distances, out=distances)


def _consensus(
    basis: np.ndarray, gram: np.ndarray, velocity: np.ndarray, rounds: int
) -> np.ndarray:
    """The kernels' weights, with each cell counted by its probability of being no outlier."""
    n, d = velocity.shape
    weights = np.zeros((len(gram), d))
    errors = np.einsum("nd,nd->n", velocity, velocity)
    variance, inliers, energy = errors.sum() / (n * d), 0.9, 1.0
    for _ in range(rounds):
        density = np.exp(-errors / (2 * variance))
        density[density == 0] = density[density > 0].min(initial=1.0)
        with np.errstate(over="ignore"):
            outliers = (2 * np.pi * variance) ** (d / 2) * (1 - inliers) / inliers / _OUTLIER_VOLUME
        trust = density / (density + outliers)
        previous = energy
        energy = trust @ errors / (2 * variance) + d / 2 * np.log(variance) * trust.sum()
        energy += _PENALTY / 2 * np.sum(weights * (gram @ weights))
        trust = np.maximum(trust, 1e-5)
        weighted = basis.T * trust
        matrix = weighted @ basis + _PENALTY * variance * gram
        weights = lstsq(matrix, weighted @ velocity, check_finite=False)[0]
        residual = velocity - basis @ weights
        errors = np.einsum("nd,nd->n", residual, residual)
        variance = trust @ errors / (d * trust.sum())
        inliers = float(np.clip(np.mean(trust > 0.75), 0.05, 0.95))
        if abs(energy - previous) <= 1e-5 * abs(energy) or variance <= 1e-8:
            break
    return weights
