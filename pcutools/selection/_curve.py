"""A flexible curve in time: the rival that exposes a law as a mere curve fit."""

import math

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from pcutools.estimation._evidence import small_sample
from pcutools.statespace import Readings

_HIGHEST_DEGREE = 10
_PRICE = 10.0  # for each channel, as for a short law


def curve_score(readings: Readings, worth: np.ndarray) -> float:
    """The tempered score of the best polynomials in time.

    Each channel has one for each run, or one for all runs, which may be replicates. Uneven
    samples were usually spaced to suit the curve, so their ranks are tried in place of the times.
    """
    clocks = [readings.elapsed, np.unique(readings.elapsed, return_inverse=True)[1]]
    groupings = [readings.runs, [slice(None)]][: len(readings.runs)]
    return min(_score(readings, worth, t, groups) for t in clocks for groups in groupings)


def _score(
    readings: Readings, worth: np.ndarray, elapsed: np.ndarray, groups: list[slice]
) -> float:
    n, total, unknowns = worth @ readings.counts, 0.0, 0
    for j, count in enumerate(readings.counts):
        squares = np.zeros(_HIGHEST_DEGREE + 1)
        for rows in groups:
            t, y = (x[readings.used[rows, j]] for x in (elapsed[rows], readings.y[rows, j]))
            if len(t) > 1 and np.ptp(t):
                degree = min(_HIGHEST_DEGREE, len(np.unique(t)) - 1)
                design = chebvander(2 * (t - t.min()) / np.ptp(t) - 1, degree)
                parts = np.linalg.qr(design).Q.T @ (y - y.mean())
                explained = np.cumsum(np.pad(parts**2, (0, len(squares) - len(parts))))
                squares += np.sum((y - y.mean()) ** 2) - explained
        sizes = len(groups) * np.arange(1, len(squares) + 1)
        variances = np.maximum(squares / count, (3e-4 * readings.spreads[j]) ** 2)
        misfit = worth[j] * count * np.log(variances)
        scores = np.where(sizes < 0.6 * count, misfit + sizes * math.log(n), np.inf)
        best = int(np.argmin(scores + small_sample(sizes, count)))
        total, unknowns = total + scores[best] + _PRICE, unknowns + sizes[best]
    return total + small_sample(unknowns, readings.counts.sum())
