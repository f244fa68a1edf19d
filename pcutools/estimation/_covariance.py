"""The covariance of the fitted values, and the directions that the data leaves open."""

import math

import numpy as np
from scipy.linalg import solve_toeplitz

from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass

_SINGULAR = 1e-12  # an eigenvalue of the information, once its diagonal is 1
_MOST_LAGS = 12


def inverted(information: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pseudo-inverse, and as rows the directions in which there is no information."""
    diagonal = information.diagonal()
    idle = ~(diagonal * spans**2 > _SINGULAR)
    units = np.where(idle, spans, 1 / np.sqrt(np.where(idle, 1, diagonal)))
    scaled = np.where(idle | idle[:, None], 0, information * units * units[:, None])
    levels, directions = np.linalg.eigh(scaled)
    known = levels > _SINGULAR
    # Rounding must not draw a value that is determined into a direction that is not.
    directions[:, ~known] *= np.abs(directions[:, ~known]) > 1e-5
    directions *= units[:, None]
    covariance = directions[:, known] / levels[known] @ directions[:, known].T
    return covariance, directions[:, ~known].T


def covariance_of(fit: Pass) -> tuple[np.ndarray, np.ndarray]:
    """As `inverted`, for a pass whose noise has been fitted.

    Where a channel's innovations are still correlated, the sandwich H⁻¹ (Vᵀ C V) H⁻¹ allows for
    it, with the correlations C of an autoregression. No error becomes smaller by that.
    """
    problem, readings = fit.problem, fit.problem.readings
    information, _ = fit.normal_equations(np.ones(len(readings.counts)))
    covariance, open_directions = inverted(information, fit.spans)
    meat, correlated = np.zeros_like(information), False
    for j, used in enumerate(readings.used.T):
        weights, share = _autoregression(fit, j)
        correlated |= len(weights) > 0
        for run, slots in zip(readings.runs, problem.slots, strict=True):
            rows = (fit.out.design[run, j] / np.sqrt(fit.out.variances[run, j, None]))[used[run]]
            meat[np.ix_(slots, slots)] += rows.T @ _correlated(rows, weights, share)
    if not correlated:
        return covariance, open_directions
    sandwich = covariance @ meat @ covariance
    sandwich = (sandwich + sandwich.T) / 2
    with np.errstate(all="ignore"):
        widening = np.sqrt(np.fmax(covariance.diagonal() / sandwich.diagonal(), 1))
    widening[~np.isfinite(widening)] = 1
    return sandwich * widening * widening[:, None], open_directions


def is_correlated(fit: Pass) -> bool:
    """Is there decisive evidence that some channel's innovations are not independent?"""
    channels = range(len(fit.problem.readings.counts))
    return any(len(_autoregression(fit, j, DECISIVE)[0]) for j in channels)


def _autoregression(fit: Pass, j: int, margin: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Yule and Walker's weights, of the order that Schwarz's criterion picks, and correlations."""
    readings = fit.problem.readings
    runs = [fit.standardised[run, j][readings.used[run, j]] for run in readings.runs]
    n = sum(map(len, runs))
    lags = range(min(_MOST_LAGS, max(map(len, runs)) // 4) + 1)
    sums = np.array([sum(z[k:] @ z[: len(z) - k] for z in runs if len(z) > k) for k in lags])
    best, chosen = -margin, np.zeros(0)
    for order in lags[1:] if sums[0] else ():
        weights = solve_toeplitz(sums[:order], sums[1 : order + 1], check_finite=False)
        left = max(1 - weights @ sums[1 : order + 1] / sums[0], 1e-300)
        if (cost := n * math.log(left) + order * math.log(n)) < best:
            best, chosen = cost, weights
        elif order > len(chosen) + 1:
            break
    return chosen, sums[: len(chosen) + 1] / (sums[0] or 1)


def _correlated(rows: np.ndarray, weights: np.ndarray, first: np.ndarray) -> np.ndarray:
    """C·rows, for the autoregression with these `weights` and `first` correlations."""
    if not len(weights):
        return rows
    from scipy.signal import lfilter

    # From lag 0 on, the correlations are the impulse response of this filter.
    below = np.r_[1, -weights]
    above = np.convolve(below, first)[: len(weights)]
    return (
        lfilter(above, below, rows, axis=0) + lfilter(above, below, rows[::-1], axis=0)[::-1] - rows
    )
