"""Does a fitted law follow its readings?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcutools.estimation._covariance import is_correlated
from pcutools.estimation._estimator import EXACT
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass
from pcutools.estimation._search import following

_LAGS = 6
_HORIZON = 2.0  # in time scales of the data: a third of a period
# A systematic miss fails from the first share of a channel's spread if it also dwarfs the noise,
# and from the second in any case. Textbook laws miss real recordings by up to about a tenth.
_PLAIN_MISS, _GROSS_MISS = 0.2, 0.5


class Adequacy(NamedTuple):
    """By channel, in its units: the RMS miss, the noise in it, and whether the law follows.

    The miss is that of the free simulation or, if `ahead` is not 0, of forecasts up to that far.
    """

    rms: np.ndarray
    noise: np.ndarray
    follows: np.ndarray
    systematic: np.ndarray
    ahead: float


def adequacy(fit: Pass) -> Adequacy:
    """Judge a pass whose noise has been fitted."""
    problem, readings = fit.problem, fit.problem.readings
    judged, ahead, free = readings.used, 0.0, fit
    if fit.noise.disturbs:
        ahead = max(_HORIZON * readings.time_scale, readings.step)
        elapsed = readings.elapsed
        blind = (elapsed // ahead % 2 == 1)[:, None] & judged
        judged = np.where(blind.any(axis=0), blind, judged)
        free = replace(problem, readings=readings.using(readings.used & ~blind)).run(
            fit.values, fit.noise
        )
    elif fit.noise.kind == "coloured":
        free = problem.run(fit.values, following(problem, np.inf))
    errors = free.out.errors if free.complete else np.full(judged.shape, np.inf)
    residuals = [errors[rows, j] for j, rows in enumerate(judged.T)]
    with np.errstate(invalid="ignore"):
        rms = np.sqrt([np.mean(r * r) for r in residuals])
        noise = np.array([_scatter(r) for r in residuals])
    noise, counts, spreads = np.fmin(noise, rms), judged.sum(axis=0), readings.spreads

    with np.errstate(invalid="ignore"):
        excess = np.sqrt(rms**2 - noise**2) / spreads
    systematic = (rms**2 > noise**2 * (1 + 3 / np.sqrt(counts))) & (excess > EXACT)
    # With white innovations, it is process noise or chaos that spoils a forecast, and not the law.
    if fit.noise.disturbs and fit.noise.kind != "coloured" and not is_correlated(fit):
        systematic[:] = False
        rms_judged = np.sqrt(fit.mean_squares(np.ones_like(errors)))
    else:
        rms_judged = rms
    fails = systematic & ((excess > _GROSS_MISS) | ((excess > _PLAIN_MISS) & (rms > 3 * noise)))
    # A law must also do better than each channel's mean does.
    gain = -readings.counts @ np.log(np.clip(rms_judged / spreads, 1e-100, 1e100) ** 2)
    if not gain > DECISIVE * bool(problem.space.parameters) - DECISIVE / 2:
        fails[:] = True
    return Adequacy(rms, noise, ~fails & np.isfinite(rms), systematic, ahead)


def _scatter(residuals: np.ndarray) -> float:
    """The part that does not carry over from one residual to the next.

    A miss that turns within a few samples differs from its neighbours, but its past predicts it.
    """
    n = len(residuals)
    variance = np.sum(np.diff(residuals) ** 2) / 2 / max(n - 1, 1)
    if n > 6 * _LAGS and variance < np.inf:
        past = sliding_window_view(residuals, _LAGS + 1)
        gram = past.T @ past
        weights = np.linalg.lstsq(gram[:-1, :-1], gram[-1, :-1])[0]
        unforeseen = max(gram[-1, -1] - weights @ gram[-1, :-1], 0) / (n - 2 * _LAGS)
        variance = unforeseen if unforeseen < variance / 4 else variance
    return float(np.sqrt(variance))
