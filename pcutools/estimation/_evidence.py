"""The evidence for a fitted model, as a score: −2 ln p(readings), so that lower is better.

    score = Σ (ln 2πF + v²/F) + ln det(I + S H S) + Σ ln n + the price of wild readings

The first sum is the likelihood of the innovations. The determinant integrates the starts out,
under priors of width S, given their information H: a start that is fitted exactly is no perfect
prediction. Each parameter and each constant of the noise costs ln n, for the n readings that it
bears on, which is Schwarz's approximation.
"""

import math
from typing import Any

import numpy as np

from pcutools.estimation._problem import Pass, Problem
from pcutools.statespace import NoiseKind

DECISIVE = 10.0  # Kass and Raftery's "very strong" evidence: odds of 150 to 1


def score(fit: Pass) -> float:
    """The score of a pass whose noise has been fitted."""
    if not fit.complete:
        return math.inf
    problem, readings = fit.problem, fit.problem.readings
    n, starts = readings.counts.sum(), problem.is_start
    likelihood = (
        n * math.log(2 * math.pi) + fit.log_variances + readings.counts @ fit.mean_squares()
    )

    widths = problem.sizes[problem.owners][starts]
    # A state that keeps its sign may as well start orders of magnitude below its scale.
    states = fit.out.states[
        :, [problem.space.states.index(k[:-3]) for k in problem.space.free_starts]
    ]
    one_sign = np.tile(((states > 0).all(axis=0) | (states < 0).all(axis=0)), len(readings.runs))
    widths = np.where(one_sign, np.minimum(widths, 5 * np.abs(fit.values[starts])), widths)
    information = fit.normal_equations(np.ones(len(readings.counts)))[0][np.ix_(starts, starts)]
    volume = _volume(information, np.diag(widths))
    if (runs := len(readings.runs)) > 2:  # the runs may repeat one start, with some scatter
        scatter = np.tile(fit.values[starts].reshape(runs, -1).std(axis=0, ddof=1), runs)
        common = np.tile(np.eye(len(widths) // runs), (runs, 1)) * widths[:, None]
        alike = _volume(information, np.hstack([np.diag(scatter), common]))
        volume = min(volume, alike + len(widths) * (1 - 1 / runs))

    prices = parameter_price(problem) + noise_price(fit.noise.kind, problem)
    prices += DECISIVE * len(problem.space.sensors)
    for y, used in zip(readings.y.T, readings.used.T, strict=True):
        if count := (np.isfinite(y) & ~used).sum():
            # A wild reading may be any one of the n, and lie anywhere in the channel's range.
            prices += 2 * count * math.log(n * (np.nanmax(y) - np.nanmin(y)))
    return float(likelihood + volume + prices)


def _volume(information: np.ndarray, root: np.ndarray) -> float:
    """ln det(I + Rᵀ H R), for a prior whose covariance is R Rᵀ."""
    if not np.isfinite(information).all():
        return math.inf
    return float(np.log1p(np.linalg.eigvalsh(root.T @ information @ root).clip(0)).sum())


def parameter_price(problem: Problem) -> float:
    """ln n for each parameter, for the n readings that it bears on."""
    by_run = np.add.reduceat(problem.readings.used.sum(axis=1), problem.readings.bounds[:-1])
    bearing = np.bincount(problem.slots.ravel(), by_run.repeat(problem.slots.shape[1]))
    return float(np.log(bearing[~problem.is_start].clip(2)).sum())


def noise_price(kind: NoiseKind, problem: Problem) -> float:
    """ln n for each constant of the noise, and more where they are many for the readings.

    Correlated noise can absorb what a law gets wrong, so it needs decisive evidence.
    """
    m, n = len(problem.space.channels), problem.readings.counts.sum()
    extra = {"white": 0, "relative": m, "coloured": 2 * m, "process": sum(problem.space.driven)}

    k = len(problem.owners) + m
    price = (m + extra[kind]) * math.log(n) + small_sample(k + extra[kind], n) - small_sample(k, n)
    return price + DECISIVE * (kind in ("coloured", "process"))


def small_sample(k: Any, n: Any) -> Any:
    """Hurvich and Tsai's correction, for k unknowns and n readings."""
    return 2 * k * (k + 1) / np.maximum(n - k - 1, 0.1)
