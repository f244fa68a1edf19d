"""Levenberg-Marquardt on the filter's innovations.

It minimises Σ n_j ln(mean of v²/F in channel j), the likelihood with the level of each channel's
noise at its best. F is held during a step.
"""

import math

import numpy as np
from scipy.linalg.lapack import dposv

from pcutools.estimation._problem import Pass

_LONGEST_STEP = 2.0  # in each value's own size
_CREEP = 0.02  # of the way that is left
_LEAST_DAMPING = 1e-12


def misfit(fit: Pass, variances: np.ndarray | None = None) -> float:
    """What `solve` minimises."""
    return float(fit.problem.readings.counts @ np.log(levels(fit, variances)))


def levels(fit: Pass, variances: np.ndarray | None = None) -> np.ndarray:
    """The mean of v²/F by channel, which cannot fall below the integration's own error."""
    squares = fit.mean_squares(variances)
    if not fit.complete:
        return squares
    return squares + fit.problem.least_variances / np.maximum(fit.out.variances[-1], 1e-300)


def solve(
    fit: Pass,
    *,
    precision: float = 0.0,
    iterations: int = 100,
    keep_signs: bool = False,
    rival: float = math.inf,
) -> tuple[Pass, bool]:
    """Improve the values until a step promises less than `precision` in χ².

    By default that is a small share of any standard error. With `keep_signs` no parameter
    crosses zero. A fit that only creeps towards the `misfit` of a far better `rival` stops early.
    Returns the best pass, and whether it converged.
    """
    problem = fit.problem
    if not fit.complete or not len(fit.values):
        return fit, fit.complete
    counts, (low, high) = problem.readings.counts, problem.bounds
    finest = precision or problem.precision * (1 + 1e-3 * counts.sum())
    signed = ~problem.is_start & (fit.values != 0) if keep_signs else np.zeros(len(low), bool)
    knees = np.where(signed, 0, 0.3 * problem.sizes[problem.owners])
    damping, curved, level = 0.0, keep_signs, levels(fit)
    identity = np.eye(len(low))
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if problem.is_spent:
                return fit, False
            values, size = fit.values, np.abs(fit.values) + knees
            information, gradient = fit.normal_equations(1 / level)
            if problem.limits:
                size[np.where(gradient < 0, values <= low, values >= high)] = 0
            information *= size * size[:, None]
            gradient *= size
            diagonal = information.diagonal()
            if not diagonal.sum() < 1e200:
                return fit, False
            information += identity * (_LEAST_DAMPING * diagonal + 1e-30)
            present, growth = counts @ np.log(level), 3.0
            precision = max(finest, _CREEP * (present - rival))
            while True:
                _, step, failed = dposv(information + damping * identity, gradient)
                if failed or not np.abs(step).max() <= _LONGEST_STEP:
                    damping = max(4 * damping, 1e-3 * abs(step @ gradient) / (step @ step), 1e-12)
                    if not damping < 1e200:
                        return fit, False
                    continue
                promised = step @ gradient + damping * step @ step
                if promised < precision:
                    if growth > 3 or not damping:
                        return fit, True
                    damping = damping / 100 if damping > precision else 0.0
                    growth = 3.001
                    continue
                moved = _moved(values, step * size, signed, curved)
                trial = problem.run(moved.clip(low, high) if problem.limits else moved, fit.noise)
                gain = present - misfit(trial, fit.out.variances)
                # Products of constants make valleys that are straight in their logarithms, and
                # sums make valleys that are straight as they are.
                curved ^= not gain > 0.4 * promised
                if gain > 0:
                    damping *= 0.1 if gain > 0.7 * promised else 1 if gain > 0.2 * promised else 2
                    fit, level = trial, levels(trial)
                    break
                damping = max(damping * growth, 0.3 * promised / (step @ step))
                growth *= 1.5
                if math.isinf(damping):
                    return fit, False
    return fit, False


def _moved(values: np.ndarray, step: np.ndarray, signed: np.ndarray, curved: bool) -> np.ndarray:
    ratio = step / values
    multiply = signed & (ratio < -0.7)
    if curved:
        multiply |= signed | (np.abs(ratio) < 1)
    return np.where(multiply, values * np.exp(ratio), values + step)
