"""What the innovations of a fit say about its noise and its law."""

import numpy as np
from scipy.special import chdtri

from pcutools.estimation._problem import Pass
from pcutools.statespace import NoiseKind

_FEW = 200  # readings of a channel, of which the fit may have absorbed the correlation


def shows(fit: Pass, kind: NoiseKind, price: float) -> bool:
    """Is there any sign that this kind of noise could pay its price, in a fit under white noise?"""
    few = fit.problem.readings.counts.min() < _FEW
    if kind != "relative":
        return bool((few or 2 * _correlation_gain(fit) > price) and (inflation(fit) > 1).any())
    trends = _trends(fit)
    return bool((few or 2 * np.sum(trends.clip(0) ** 2) > price) and (trends > 1.5).any())


def _trends(fit: Pass) -> np.ndarray:
    """By channel, the correlation of its misses' size with its value's, in standard errors."""
    readings, trends = fit.problem.readings, []
    for j, used in enumerate(readings.used.T):
        sizes = np.abs(readings.y[used, j] - fit.out.errors[used, j])
        misses = np.abs(fit.standardised[used, j])
        sizes, misses = sizes - sizes.mean(), misses - misses.mean()
        error = np.sqrt((sizes @ sizes) * (misses @ misses) / len(sizes))
        trends.append(sizes @ misses / (error + 1e-300))
    return np.array(trends)


def _correlation_gain(fit: Pass) -> float:
    """Roughly what allowing for correlation would gain in deviance.

    The Haar details of each scale but the finest get their own variance, if it is above white's.
    """
    gain = 0.0
    for z, used in zip(fit.standardised.T, fit.problem.readings.used.T, strict=True):
        z = z[used] / np.sqrt(np.mean(z[used] ** 2) + 1e-300)
        while len(z := (z[:-1:2] + z[1::2]) / 2**0.5) >= 2:
            ratio = max(np.mean((z[:-1:2] - z[1::2]) ** 2) / 2, 1)
            gain += max(len(z) // 2 * (ratio - 1 - np.log(ratio)) - 1, 0)  # chance gives about 1
    return float(gain)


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
