"""A first guess at the true states, by penalised differences."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

_STENCIL = np.array([-1.0, 3.0, -3.0, 1.0])


def smooth(y: np.ndarray, weights: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Whittaker-smooth evenly spaced values, with the stiffness of highest likelihood.

    `weights` are inverse noise variances, 0 where a value is missing.
    """
    n, order = len(y), len(_STENCIL) - 1
    seen = weights > 0
    typical = float(np.exp(np.log(weights[seen]).mean()))
    weights = weights / typical
    centre = np.average(y[seen], weights=weights[seen])
    y = np.where(seen, y - centre, 0)
    inside = (run[order:] == run[:-order]) * 1.0
    penalty = np.zeros((order + 1, n))
    for lag in range(order + 1):
        for k in range(order + 1 - lag):
            penalty[lag, k : k + len(inside)] += _STENCIL[k] * _STENCIL[k + lag] * inside

    def attempt(log_width: float) -> tuple[float, float, np.ndarray]:
        stiffness = np.exp(2 * order * log_width)
        band = stiffness * penalty
        band[0] += weights + 1e-14 * (1 + 30 * stiffness)
        factor = cholesky_banded(band, lower=True, check_finite=False)
        curve = cho_solve_banded((factor, True), weights * y, check_finite=False)
        misfit = (weights * np.abs(y - curve) ** 2).sum()
        misfit += stiffness * (inside * np.abs(np.diff(curve, order)) ** 2).sum()
        cost = typical * misfit + 2 * np.log(factor[0]).sum() - inside.sum() * np.log(stiffness)
        return float(cost), log_width, curve

    best = min((attempt(w) for w in np.arange(-1.6, 3.3, 0.8)), key=lambda tried: tried[0])
    best = min(best, attempt(best[1] - 0.4), attempt(best[1] + 0.4), key=lambda tried: tried[0])
    return best[2] + centre
