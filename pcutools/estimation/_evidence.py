"""The evidence for a fitted model, as a score: −2 ln p(readings), so that lower is better.

    score = Σ (ln 2πF + v²/F) + ln det(I + S H S) + Σ ln n + the price of wild readings

The first sum is the likelihood of the innovations. The determinant integrates the starts out,
under priors of width S, given their information H: a start that is fitted exactly is no perfect
prediction. Each parameter and each constant of the noise costs ln n, for the n readings that it
bears on, which is Schwarz's approximation.
"""

import math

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
    volume = np.log1p(np.linalg.eigvalsh(information * widths * widths[:, None]).clip(0)).sum()

    by_run = np.add.reduceat(readings.used.sum(axis=1), readings.bounds[:-1])
    bearing = np.bincount(problem.slots.ravel(), by_run.repeat(problem.slots.shape[1]))
    prices = np.log(bearing[~starts].clip(2)).sum() + noise_price(fit.noise.kind, problem)
    prices += DECISIVE * len(problem.space.sensors)
    for y, used in zip(readings.y.T, readings.used.T, strict=True):
        if count := (np.isfinite(y) & ~used).sum():
            # A wild reading may be any one of the n, and lie anywhere in the channel's range.
            prices += 2 * count * math.log(n * (np.nanmax(y) - np.nanmin(y)))
    return float(likelihood + volume + prices)


def noise_price(kind: NoiseKind, problem: Problem) -> float:
    """ln n for each constant of the noise, and more where they are many for the readings.

    Correlated noise can absorb what a law gets wrong, so it needs decisive evidence.
    """
    m, n = len(problem.space.channels), problem.readings.counts.sum()
    extra = {"white": 0, "relative": m, "coloured": 2 * m, "process": sum(problem.space.driven)}

    def small_sample(k: int) -> float:  # Hurvich and Tsai's correction
        return 2 * k * (k + 1) / max(n - k - 1, 0.1)

    k = len(problem.owners) + m
    price = (m + extra[kind]) * math.log(n) + small_sample(k + extra[kind]) - small_sample(k)
    return price + DECISIVE * (kind in ("coloured", "process"))
