"""The constants of each kind of noise, by restricted maximum likelihood.

The model is linearised once. Its unknowns are then integrated out exactly, so that the noise is
not underestimated by what the fit absorbs, and Fisher scoring moves the constants' logarithms.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dposv

from pcutools.estimation._covariance import inverted
from pcutools.estimation._problem import Pass
from pcutools.estimation._solver import levels, solve
from pcutools.statespace import NoiseKind, NoiseModel
from pcutools.statespace._noise import COLOURED, MEMORY, RELATIVE, WHITE

_MOST_SAMPLES = 6000  # from which the noise is learnt
_NUDGE = 1e-3
_RANGE = 25.0  # of a logarithm about its first guess


def calibrated(fit: Pass) -> Pass:
    """Scale each channel's noise to its innovations, allowing for the unknowns that were fitted."""
    if not fit.complete:
        return fit
    problem, level = fit.problem, levels(fit)
    counts = problem.readings.counts
    parts = [fit.normal_equations(weights)[0] for weights in np.diag(1 / level)]
    covariance, _ = inverted(np.sum(parts, axis=0), fit.spans)
    absorbed = np.array([(covariance * part).sum() for part in parts])
    factors = level * counts / np.maximum(counts - absorbed, 0.5)
    # A channel that the unknowns can match exactly shows nothing of its noise.
    if (spare := counts - absorbed > 0.5).any():
        units = problem.readings.spreads**2 / fit.noise.levels[WHITE]
        factors = np.where(spare, factors, np.max((factors / units)[spare]) * units)
    noise = fit.noise.scaled(factors)
    if noise.disturbs:
        return problem.run(fit.values, noise)
    return replace(fit, noise=noise, out=fit.out._replace(variances=fit.out.variances * factors))


def with_noise(
    fit: Pass, kind: NoiseKind, *, to_beat: float = math.inf, like: NoiseModel | None = None
) -> Pass | None:
    """Fit a kind of noise, and the values under it, starting from a `calibrated` pass.

    Returns None as soon as it is plain that the restricted likelihood cannot get below `to_beat`.
    The noise of a `like` law is a better start than a guess.
    """
    problem, noise = fit.problem, _first_guess(fit, kind)
    if like and like.kind == kind and like.process.shape == noise.process.shape:
        # A part that the other law did without must be large enough to grow again.
        levels, process = (
            np.maximum(theirs, own * 1e-3) * (own > 0)
            for theirs, own in ((like.levels, noise.levels), (like.process, noise.process))
        )
        noise = NoiseModel(kind, levels, process if kind == "process" else noise.process)
    opening = replace(problem, readings=problem.readings.opening(_MOST_SAMPLES))
    for _ in range(4):
        line = opening.run(fit.values, noise, keep=True)
        if not line.complete:
            return None
        noise, cost, gain = _learnt(line, fit)
        if cost > to_beat:
            return None
        fit, _ = solve(problem.run(fit.values, noise), iterations=30)
        if not fit.complete:
            return None
        if gain < 1 or opening.readings is not problem.readings:  # the linearisation held
            break
    return fit if len(problem.readings.t) <= _MOST_SAMPLES else calibrated(fit)


def restricted_cost(fit: Pass) -> float:
    """−2 ln of the restricted likelihood, on the samples from which the noise is learnt."""
    readings = fit.problem.readings.opening(_MOST_SAMPLES)
    if readings is not fit.problem.readings:
        fit = replace(fit.problem, readings=readings).run(fit.values, fit.noise)
    return _restricted(fit)[0]


def _restricted(fit: Pass) -> tuple[float, float]:
    """The cost, and how much of it a step of the values has been credited with."""
    if not fit.complete:
        return math.inf, 0.0
    if not len(fit.values):
        return fit.deviance, 0.0
    information, gradient = fit.normal_equations(np.ones(fit.noise.levels.shape[1]))
    spans = fit.spans
    # A broad prior keeps what the data does not determine from mattering.
    information *= spans * spans[:, None]
    information.flat[:: len(spans) + 1] += 1 + 1e-13 * information.diagonal()
    factor, step, failed = dposv(information, gradient * spans)
    if failed:
        return math.inf, 0.0
    gain = step @ (gradient * spans)
    return fit.deviance - gain + 2 * np.log(factor.diagonal()).sum(), gain


def _first_guess(fit: Pass, kind: NoiseKind) -> NoiseModel:
    problem, readings = fit.problem, fit.problem.readings
    table, process = fit.noise.levels.copy(), fit.noise.process
    variances = table[WHITE].copy()
    z = fit.standardised
    correlation = ((z[1:] * z[:-1]).sum(axis=0) / ((z * z).sum(axis=0) + 1e-300)).clip(0.2, 0.999)
    if kind == "relative":
        table[WHITE], table[RELATIVE] = variances / 2, variances / 2 / readings.sizes**2
    elif kind == "coloured":
        table[WHITE], table[COLOURED] = variances * (1 - correlation), variances * correlation
        table[MEMORY] = np.minimum(-2 * readings.step / np.log(correlation), readings.duration)
    else:
        table[WHITE] = variances * (1 - correlation)
        share = np.mean(variances / readings.spreads**2)
        level = share * problem.scales**2 / (4 * readings.time_scale) * problem.space.driven
        states = fit.out.states
        is_amount = (states > 0).all(axis=0) & (states.min(axis=0) < 0.5 * states.max(axis=0))
        growing = is_amount * level / (np.mean(states**2, axis=0) + 1e-300)
        process = np.array([np.where(is_amount, level / 100, level), growing, 0 * level])
    return NoiseModel(kind, table, process)


def _learnt(line: Pass, whole: Pass) -> tuple[NoiseModel, float, float]:
    """The best noise for a kept pass, with what `_restricted` says of it."""
    noise, readings = line.noise, line.problem.readings
    entries = np.r_[noise.levels.ravel(), noise.process.ravel()]
    free = entries > 0
    free[noise.levels.size :] &= noise.kind == "process"
    low, high = _limits(whole, noise)
    logs = np.log(entries[free]).clip(low[free], high[free])
    low, high = np.maximum(low[free], logs - _RANGE), np.minimum(high[free], logs + _RANGE)

    def at(logs: np.ndarray) -> tuple[Pass, float, float]:
        moved = entries.copy()
        moved[free] = np.exp(logs)
        table, process = moved[: noise.levels.size].reshape(4, -1), moved[noise.levels.size :]
        fit = line.again(NoiseModel(noise.kind, table, process.reshape(3, -1)))
        return fit, *_restricted(fit)

    def terms(fit: Pass) -> tuple[np.ndarray, np.ndarray]:
        return fit.out.errors[readings.used], fit.out.variances[readings.used]

    (fit, cost, gain), damping, identity = at(logs), 1e-2, np.eye(len(logs))
    for _ in range(25 if cost < math.inf else 0):
        errors, variances = terms(fit)
        gradient, rows = np.zeros(len(logs)), np.zeros((len(logs), 2 * len(errors)))
        for k, nudge in enumerate(_NUDGE * identity):
            beside, nudged, _ = at(logs + nudge)
            if nudged < math.inf:
                v, f = terms(beside)
                gradient[k] = (nudged - cost) / _NUDGE
                rows[k] = np.concatenate([f / variances - 1, (v - errors) * np.sqrt(2 / variances)])
        stuck = np.where(gradient > 0, logs <= low, logs >= high)
        rows[stuck], gradient[stuck] = 0, 0
        curvature, before = rows @ rows.T / _NUDGE**2, cost
        for _ in range(6):
            step = -np.linalg.solve(curvature + damping * identity, gradient)
            moved = (logs + step.clip(-3, 3)).clip(low, high)
            if (trial := at(moved))[1] < cost:
                (fit, cost, gain), logs, damping = trial, moved, max(damping / 5, 1e-3)
                break
            damping = 10 * damping + 0.1
        # Where a variance is far too large, the cost is linear in its logarithm: go further.
        while before - cost > max(-0.7 * float(gradient @ step), 1) and np.abs(step).max() < 3:
            moved, step = (logs + step).clip(low, high), 2 * step
            if not (trial := at(moved))[1] < cost:
                break
            (fit, cost, gain), logs = trial, moved
        if before - cost < max(0.05, 5e-5 * len(errors)):
            break
    return fit.noise, cost, gain


def _limits(fit: Pass, noise: NoiseModel) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms between which each constant must lie."""
    readings = fit.problem.readings
    low, high = np.full((2, 4, len(readings.counts)), [[[1e-300]], [[1e300]]])
    low[WHITE] = np.maximum(fit.problem.least_variances, readings.resolutions**2 / 12)
    low[MEMORY], high[MEMORY] = readings.step / 3, readings.duration
    d = noise.process.size
    return np.log(np.r_[low.ravel(), [1e-300] * d]), np.log(np.r_[high.ravel(), [1e300] * d])
