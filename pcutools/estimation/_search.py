"""The best fit of a plain simulation, found without starting values.

A simulation from wrong values soon parts from the data, and then says little about how to improve
them. Process noise cures that: it makes the filter follow the readings, so that only predictions
over its memory are judged. Each start is therefore fitted with a short memory first, then with
longer ones, and last without process noise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcutools.estimation._exchange import exchanges
from pcutools.estimation._magnitudes import Magnitudes
from pcutools.estimation._problem import PRECISE, Pass, Problem
from pcutools.estimation._residuals import inflation
from pcutools.estimation._solver import misfit, solve
from pcutools.statespace import NoiseModel, Readings

ROUGH = 1e-4  # the solver's tolerance while searching
MOST_SAMPLES = 2000
_DRAWS = 6  # for each start, of which the best is fitted
_SHORT, _GROWTH, _LONG = 0.5, 8.0, 40.0  # memories and records, in time scales of the data
_CHAOTIC = 32.0  # the memory that stays; with more, linearising the flow misleads the filter
_MOST_WORK = 3e8  # in derivatives that are integrated over one step


def following(problem: Problem, memory: float) -> NoiseModel:
    """The noise at which the filter forgets the past after so many time scales of the data."""
    readings = problem.readings
    process = (0.1 * problem.scales / (memory * readings.samples_per_scale)) ** 2
    return NoiseModel.white((0.1 * readings.spreads) ** 2, process)


def profile_deviance(fit: Pass) -> float:
    """−2 ln likelihood, up to a constant and with the noise of each channel at its best level."""
    return misfit(fit) + fit.log_variances


def unexplained(fit: Pass) -> float:
    """The largest RMS innovation of a channel, as a share of its spread."""
    readings = fit.problem.readings
    squares = fit.mean_squares(np.ones_like(fit.out.variances))
    return float((np.sqrt(squares) / readings.spreads).max())


@dataclass(eq=False)
class _Optimum:
    """A level of the likelihood, its most plausible fit, and how many starts led there."""

    fit: Pass
    deviance: float
    oddness: float
    hits: int = 1


class Found(NamedTuple):
    """The best fit to the coarse readings, and the best one with a short memory."""

    best: Pass
    followed: Pass
    exchangeable: tuple[tuple[str, str], ...]  # parameters that fit as well the other way round


def search(
    problem: Problem, magnitudes: Magnitudes, starts: int, seed: int, tick: Callable[[], object]
) -> Found | None:
    """Fit random starts until the best optimum has been reached again and again.

    Returns None if the law cannot be integrated from any of them.
    """
    readings = problem.readings.coarsened(MOST_SAMPLES)
    pooled = replace(problem.space, per_run=())
    coarse = replace(problem, space=pooled, readings=readings, tolerance=ROUGH, patience=25)
    is_long = readings.duration > _LONG * readings.time_scale
    rng, optima = np.random.default_rng(seed), list[_Optimum]()
    followed: list[_Optimum] = []
    work, n_unknowns = 0.0, len(pooled.unknowns)
    for start in range(starts):
        tick()
        breadths = np.full(_DRAWS, (0.5, 1, 1, 1.5, 0.5, 2, 1, 3)[start % 8], float)
        if start == 0:  # the most natural values, or the guess
            breadths = np.zeros(1) if magnitudes.guess else np.r_[0, breadths[1:]]
        positive = start % 3 != 2
        memories = [_SHORT, _SHORT * _GROWTH] + [math.inf] * (not is_long)
        if start % 2 and not is_long:
            memories = memories[-1:]
        fit = _best_draw(coarse, magnitudes.draw(rng, breadths, positive=positive), memories[0])
        for rung, memory in enumerate(memories):
            if not fit.complete:
                break
            if rung:
                fit = _at_memory(fit, memory)
            precision = 0.02 + 1e-4 * readings.counts.sum() * (1 if memory == memories[-1] else 10)
            fit, _ = solve(fit, precision=precision, iterations=30, keep_signs=positive)
            if memory == memories[-1]:
                fit, _ = solve(_released(fit, problem), precision=precision, iterations=30)
            work += 15 * fit.steps * len(pooled.states) * (len(pooled.states) + n_unknowns)
            if memory == _SHORT * _GROWTH and fit.complete:
                _record(followed, fit, magnitudes)
        if fit.complete:
            _record(optima, fit, magnitudes)
        if optima and (work > _MOST_WORK or _settled(optima[0], start + 1, n_unknowns)):
            break
    if not optima:
        return None
    pairs = dict(exchanges(optima[0].fit)) if starts > 1 else {}
    for other in pairs.values():
        _record(optima, other, magnitudes)
    return Found(optima[0].fit, (followed or optima)[0].fit, tuple(pairs))


def refined(fit: Pass, problem: Problem) -> tuple[Pass, bool]:
    """Carry a coarse fit over to all the readings, and take the process noise away.

    No simulation follows a chaotic orbit for long, so there a trace of process noise stays, which
    keeps the filter on it. Returns the pass, and whether it converged.
    """
    whole, coarse, share = problem.readings, fit.problem, unexplained(fit)
    problem = replace(
        fit.rescaled(),
        space=problem.space,
        readings=whole,
        patience=problem.patience,
        effort=problem.effort,
    )
    values, last = problem.gathered(fit.unknowns), math.inf
    if fit.noise.disturbs:
        last = _CHAOTIC if is_chaotic(fit, whole) else math.inf
        # The longer the memory, the better the values are known, and so the longer it may be next.
        memory = _SHORT * _GROWTH**2
        while memory < min(last, _GROWTH * whole.duration / whole.time_scale):
            on = coarse if memory * whole.time_scale < coarse.readings.duration else problem
            fit, _ = solve(on.run(values, following(on, memory)), precision=1.0, iterations=30)
            values, memory = fit.values, memory * _GROWTH
    problem = replace(problem, tolerance=_tolerance(share))
    fit = problem.run(values, following(problem, last))
    # Correlated residuals leave the values less certain than χ² says.
    rough = replace(
        problem, precision=problem.precision * (inflation(fit).min() if fit.complete else 1)
    )
    fit, converged = solve(replace(fit, problem=rough))
    fit = replace(fit, problem=problem)
    if fit.complete and _tolerance(unexplained(fit)) < problem.tolerance / 3:
        problem = replace(problem, tolerance=_tolerance(unexplained(fit) / 3))
        return solve(problem.run(fit.values, fit.noise))
    return fit, converged


def _tolerance(share: float) -> float:
    """Integration need only be far more accurate than the fit."""
    return min(max(3e-5 * share, PRECISE), 3e-6)


def is_chaotic(fit: Pass, readings: Readings) -> bool:
    """Does a small change of the start grow a thousandfold along the orbit through `readings`?"""
    if readings.duration < 10 * readings.time_scale:  # that is mere growth
        return False
    readings = readings.coarsened(MOST_SAMPLES)
    problem = replace(fit.problem, readings=readings, tolerance=ROUGH)
    kept = problem.run(fit.values, following(problem, _SHORT * _GROWTH), keep=True)
    d, scales = len(problem.scales), problem.scales
    run = max(readings.runs, key=lambda run: run.stop - run.start)
    flows = kept.line.flows[run.start : min(run.stop, kept.reached), :, 1 : 1 + d]
    flows, growth = flows * scales / scales[:, None], 0.0
    while len(flows) > 1:
        flows = np.concatenate([flows[1::2] @ flows[:-1:2], flows[len(flows) // 2 * 2 :]])
        sizes = np.abs(flows).max(axis=(1, 2), keepdims=True) + 1e-300
        flows, growth = flows / sizes, growth + np.log(sizes).sum()
    # The phase of an oscillation whose period depends on its size parts in proportion to time.
    return growth > math.log(max(1000, 5 * readings.duration / readings.time_scale))


def _best_draw(problem: Problem, draws: np.ndarray, memory: float) -> Pass:
    noise = following(problem, memory)
    fits = [problem.run(problem.gathered(draw).clip(*problem.bounds), noise) for draw in draws]
    return min(fits, key=lambda fit: (profile_deviance(fit), -fit.reached))


def _at_memory(fit: Pass, memory: float) -> Pass:
    problem = fit.rescaled()
    return problem.run(fit.values, following(problem, memory))


def _released(fit: Pass, problem: Problem) -> Pass:
    """Give each run its own value of the parameters that have one."""
    if not problem.space.per_run or not fit.complete:
        return fit
    own = replace(fit.problem, space=problem.space)
    return own.run(own.gathered(fit.unknowns), fit.noise)


def _record(optima: list[_Optimum], fit: Pass, magnitudes: Magnitudes) -> None:
    """Count a fit towards its optimum, and keep the optima in order of their plausibility."""
    own = _Optimum(fit, profile_deviance(fit), magnitudes.oddness(fit.unknowns))
    near = 0.2 + 2e-3 * fit.problem.readings.counts.sum()
    same = [optimum for optimum in optima if abs(optimum.deviance - own.deviance) < near]
    if same:
        optima.remove(same[0])
        own = min(same[0], own, key=lambda optimum: optimum.deviance / 10 + optimum.oddness)
        own.hits = same[0].hits + 1
    optima.append(own)
    optima.sort(key=lambda optimum: optimum.deviance + optimum.oddness)


def _settled(best: _Optimum, starts: int, n_unknowns: int) -> bool:
    share = unexplained(best.fit)
    needed = 2 if share < 0.05 else 3 if share < 0.25 else 3 + n_unknowns
    return best.hits >= needed or starts >= 10 * n_unknowns + 10
