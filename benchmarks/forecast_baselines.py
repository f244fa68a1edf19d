"""The forecasts that a map has to beat. Each continues (samples, variables) by some steps."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import RidgeCV

LAGS = 50
PENALTIES = np.logspace(-3, 3, 13)


def training_mean(x: np.ndarray, steps: int) -> np.ndarray:
    return np.tile(x.mean(axis=0), (steps, 1))


def lagged(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window of `LAGS` samples as a row, and the sample after it."""
    return sliding_window_view(x[:-1], (LAGS, x.shape[1])).reshape(len(x) - LAGS, -1), x[LAGS:]


def ridge_autoregression(x: np.ndarray, steps: int) -> np.ndarray:
    """Linear in the last `LAGS` samples, with the penalty chosen by leave-one-out error."""
    mean, spread = x.mean(axis=0), x.std(axis=0)
    rows = list((x - mean) / spread)
    ridge = RidgeCV(PENALTIES).fit(*lagged(np.array(rows)))
    for _ in range(steps):
        rows.append(np.atleast_1d(ridge.coef_ @ np.ravel(rows[-LAGS:]) + ridge.intercept_))
    return mean + spread * np.array(rows[len(x) :])


def periodic(x: np.ndarray, steps: int, periods: Iterable[float] = ()) -> np.ndarray:
    """Eight harmonics of the best-fitting period, by default from 40 to 70 samples."""
    mean, spread = x.mean(axis=0), x.std(axis=0)

    def waves(period: float, t: np.ndarray) -> np.ndarray:
        angles = np.outer(2 * np.pi * t / period, np.arange(1, 9))
        return np.column_stack([np.ones(len(t)), np.cos(angles), np.sin(angles)])

    fits = {
        period: np.linalg.lstsq(waves(period, np.arange(len(x))), (x - mean) / spread)
        for period in periods or np.arange(40, 70, 0.1)
    }
    best = min(fits, key=lambda period: fits[period][1].sum())
    return mean + spread * (waves(best, len(x) + np.arange(steps)) @ fits[best][0])


BASELINES = {
    "training mean": training_mean,
    "ridge autoregression": ridge_autoregression,
    "periodic": periodic,
}
