"""A flexible curve in time: the rival that exposes a law as a mere curve fit."""

import math

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from pcutools.statespace import Readings

_HIGHEST_DEGREE = 10
_PRICE = 10.0  # for each channel, as for a short law


def curve_score(readings: Readings, worth: np.ndarray) -> float:
    """The tempered score of the best polynomials in time, one for each channel and run."""
    n, total, unknowns = worth @ readings.counts, 0.0, 0
    for j, count in enumerate(readings.counts):
        squares = np.zeros(_HIGHEST_DEGREE + 1)
        for run in readings.runs:
            t, y = (x[readings.used[run, j]] for x in (readings.t[run], readings.y[run, j]))
            if len(t) > 1 and t[-1] > t[0]:
                design = chebvander(2 * (t - t[0]) / (t[-1] - t[0]) - 1, _HIGHEST_DEGREE)
                parts = np.linalg.qr(design).Q.T @ (y - y.mean())
                explained = np.cumsum(np.pad(parts**2, (0, len(squares) - len(parts))))
                squares += np.sum((y - y.mean()) ** 2) - explained
        sizes = len(readings.runs) * np.arange(1, len(squares) + 1)
        misfit = (
            worth[j]
            * count
            * np.log(np.maximum(squares / count, (3e-4 * readings.spreads[j]) ** 2))
        )
        scores = np.where(sizes < 0.6 * count, misfit + sizes * math.log(n), np.inf)
        best = int(np.argmin(scores + 2 * sizes * (sizes + 1) / np.maximum(count - sizes - 1, 1)))
        total, unknowns = total + scores[best] + _PRICE, unknowns + sizes[best]
    return total + 2 * unknowns * (unknowns + 1) / max(readings.counts.sum() - unknowns - 1, 1)
