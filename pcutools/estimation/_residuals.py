"""What the innovations of a fit say about its noise and its law."""

import numpy as np
from scipy.special import chdtri

from pcutools.estimation._problem import Pass
from pcutools.statespace import NoiseKind


def shows(fit: Pass, kind: NoiseKind) -> bool:
    """Is there any sign of this kind of noise in a fit under white noise?"""
    if kind != "relative":
        return bool((inflation(fit) > 1).any())
    readings = fit.problem.readings
    for j, used in enumerate(readings.used.T):
        sizes = np.abs(readings.y[used, j] - fit.out.errors[used, j])
        misses = np.abs(fit.standardised[used, j])
        sizes, misses = sizes - sizes.mean(), misses - misses.mean()
        if sizes @ misses > 1.5 * np.sqrt((sizes @ sizes) * (misses @ misses) / len(sizes)):
            return True
    return False


def inflation(fit: Pass) -> np.ndarray:
    """For each channel, how many of its residuals are worth one independent one.

    It is what their correlation with their neighbours implies, or the excess variance of their
    sums over blocks. Each is taken at the low end of its sampling error.
    """
    factors = []
    for z, used in zip(fit.standardised.T, fit.problem.readings.used.T, strict=True):
        z = z[used]
        n, power = len(z), z @ z + 1e-300
        rho = z[1:] @ z[:-1] / power
        rho -= 1.5 * np.sqrt(max(1 - rho * rho, 0) / n)
        factor = (1 + rho) / (1 - rho)
        while len(z) >= 20:
            z = z[:-1:2] + z[1::2]
            factor = max(factor, z @ z / power / (1 + 3.5 * np.sqrt(2 / len(z))))
        factors.append(max(factor, 1.0))
    return np.array(factors)


def hides_a_term(fit: Pass) -> bool:
    """Is process noise standing in for a missing term, such as a damping?

    True noise cannot be foreseen, so the innovations must not depend on the predicted state.
    """
    states, used = fit.out.states / fit.problem.scales, fit.problem.readings.used
    regressors = np.c_[np.ones(len(states)), states - states.mean(axis=0)]
    explained = 0.0
    for j, rows in enumerate(used.T):
        x, z = (
            regressors[rows] / np.sqrt(fit.out.variances[rows, j, None]),
            fit.standardised[rows, j],
        )
        explained += z @ x @ np.linalg.lstsq(x.T @ x, z @ x)[0]
    return bool(explained > chdtri(used.shape[1] * regressors.shape[1], 1e-3))
