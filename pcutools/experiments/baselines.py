"""Simple forecasts that a delay map has to beat.

Each continues an array of shape (samples, variables), and returns (steps, variables).
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

__all__ = ["error_over_range", "periodic", "ridge_autoregression", "training_mean"]


def error_over_range(forecast: ArrayLike, truth: ArrayLike) -> float:
    """Return the RMS error over the true range, averaged over the variables, in per cent.

    Parameters
    ----------
    forecast, truth : arrays of shape (steps, variables)
    """
    predicted, true = _table(forecast), _table(truth)
    errors = np.sqrt(((predicted - true) ** 2).mean(axis=0))
    return float(100 * np.mean(errors / np.ptp(true, axis=0)))


def training_mean(history: ArrayLike, steps: int) -> np.ndarray:
    """Repeat the mean.

    Parameters
    ----------
    history : array of shape (samples, variables)
        Oldest first.
    steps : int
        How many samples to forecast.
    """
    return np.tile(_table(history).mean(axis=0), (steps, 1))


def ridge_autoregression(history: ArrayLike, steps: int, *, lags: int = 50) -> np.ndarray:
    """Run a linear map of the last `lags` samples on its own output.

    The penalty is the one that runs best on the end of the history. One-step error would choose
    so small a penalty that most forecasts of filtered data blow up.

    Parameters
    ----------
    history : array of shape (samples, variables)
        Oldest first.
    steps : int
        How many samples to forecast.
    lags : int
        How far back the map looks.
    """
    from sklearn.linear_model import Ridge

    z, mean, spread = _standardised(history)
    held = min(len(z) // 5, 100)
    if not 0 < lags < len(z) - held - 1:
        raise ValueError(f"lags={lags} does not fit in {len(z)} samples. Give fewer, from 1.")

    def run(past: np.ndarray, penalty: float, steps: int) -> np.ndarray:
        windows = sliding_window_view(past[:-1], (lags, z.shape[1])).reshape(len(past) - lags, -1)
        ridge, rows = Ridge(penalty).fit(windows, past[lags:]), list(past)
        for _ in range(steps):
            rows.append(ridge.coef_ @ np.ravel(rows[-lags:]) + ridge.intercept_)
        return np.array(rows[len(past) :])

    penalties = np.logspace(-3, 3, 13)
    errors = [np.sum((run(z[:-held], p, held) - z[-held:]) ** 2) for p in penalties]
    return mean + spread * run(z, penalties[np.nanargmin(errors)], steps)


def periodic(
    history: ArrayLike, steps: int, *, periods: Iterable[float], harmonics: int = 8
) -> np.ndarray:
    """Continue the Fourier series of the period that fits best.

    Parameters
    ----------
    history : array of shape (samples, variables)
        Oldest first.
    steps : int
        How many samples to forecast.
    periods : iterable of float
        The periods to try, in samples.
    harmonics : int
        The length of the series.
    """
    z, mean, spread = _standardised(history)

    def fitted(period: float, length: int) -> np.ndarray:
        angles = np.outer(2 * np.pi * np.arange(length) / period, np.arange(1, harmonics + 1))
        waves = np.column_stack([np.ones(length), np.cos(angles), np.sin(angles)])
        return waves @ np.linalg.lstsq(waves[: len(z)], z)[0]

    best = min(periods, key=lambda period: np.sum((fitted(period, len(z)) - z) ** 2))
    return mean + spread * fitted(best, len(z) + steps)[len(z) :]


def _table(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    return array.reshape(len(array), -1)


def _standardised(history: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = _table(history)
    mean, spread = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    return (x - mean) / spread, mean, spread
