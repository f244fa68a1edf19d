"""Wild readings: the heavy tail of the noise.

A reading is wild if that is likelier than its residual. It must also stand alone, since a stretch
that the law misses is a fault of the law.
"""

import numpy as np
from scipy.ndimage import median_filter

from pcutools.estimation._problem import Pass
from pcutools.statespace import Readings

_FEWEST = 12  # readings of a channel, below which their scatter is too uncertain to judge by
_MAD = 1.4826


def without_gross(readings: Readings) -> Readings:
    """Leave out readings so far beyond all their neighbours that no search would get past them."""
    used = readings.used.copy()
    for j, y in enumerate(readings.columns):
        if len(y) >= _FEWEST:
            typical = median_filter(y, 5, mode="mirror")
            steps = np.abs(np.diff(y))
            reach = 3 * np.ptp(typical) + 10 * np.quantile(steps, 0.75)
            used[readings.used[:, j], j] = (np.abs(y - typical) <= reach) | (reach == 0)
    return readings if (used == readings.used).all() else readings.using(used)


def tame(fit: Pass) -> np.ndarray:
    """Which readings to use, judged by the residuals of a fit.

    One that has been left out so far returns if the law predicts it.
    """
    readings = fit.problem.readings
    used = np.isfinite(readings.y)
    for j, known in enumerate(used.T.copy()):
        if known.sum() < _FEWEST:
            continue
        y, residuals = readings.y[known, j], fit.out.errors[known, j]
        edges = np.cumsum(np.add.reduceat(known, readings.bounds[:-1]))[:-1]
        runs = map(_departures, np.split(y, edges), np.split(residuals, edges))
        sizes, scatter = np.concatenate(list(runs), axis=1)
        least = max(
            np.median(scatter), readings.resolutions[j], fit.problem.least_variances[j] ** 0.5
        )
        # The noise may grow with the value, so the scatter nearby counts if it is the larger, and
        # so does the share of the value by which the largest readings scatter.
        values = np.abs(y - residuals)
        large = values >= max(np.quantile(values, 0.7), 1e-300)
        share = np.median(scatter[large] / values[large]) if large.any() else 0
        noise = np.maximum(median_filter(scatter, 15, mode="mirror"), share * values).clip(least)
        sizes = np.where(readings.used[known, j], sizes, np.abs(residuals))
        odds = known.sum() * max(np.ptp(y), least) / noise
        # The factor 3 in place of 2 allows for the error of the scatter itself.
        used[known, j] = (sizes / noise) ** 2 <= np.maximum(3 * np.log(odds), 36)
        used[known, j] &= ~_near_a_limit(y, y - residuals, readings.used[known, j], 3 * least)
    return used


def _near_a_limit(y: np.ndarray, fitted: np.ndarray, used: np.ndarray, reach: float) -> np.ndarray:
    """The readings that a saturated sensor may have biased, if the law bears out that it was so."""
    near = np.zeros(len(y), bool)
    for sign in (1, -1):
        limit = (sign * y).max()
        suspects = (sign * y == limit) & ~used
        if suspects.sum() > 4 and (sign * fitted[suspects]).max() > limit + reach:
            near |= sign * fitted > limit - reach
    return near


def _departures(y: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For one run: how far each residual is from 0 and from its neighbours, and their scatter."""
    if len(y) < 5:
        return np.array([np.zeros(len(y)), _MAD * np.abs(residuals)])
    sizes = np.abs(residuals - median_filter(residuals, 5, mode="mirror"))
    sizes = np.minimum(sizes, np.abs(residuals))
    # An end may be the only reading of a fast transient, and so may any reading of a short run,
    # unless the data is slow beside it.
    for i in (0, len(y) - 1) if len(y) >= _FEWEST else range(len(y)):
        first = min(max(i - 2, 0), len(y) - 4)
        sizes[i] *= sizes[i] > 2 * np.ptp(np.delete(y[first : first + 4], i - first))
    bends = np.pad(np.diff(residuals, 2), 1, "edge")
    return np.array([sizes, _MAD * np.abs(bends) / 6**0.5])
