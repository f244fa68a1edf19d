"""From a plain simulation to the choice of inputs, noise and sensors, by the evidence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcutools.estimation._covariance import is_correlated
from pcutools.estimation._evidence import noise_price, score
from pcutools.estimation._magnitudes import Magnitudes
from pcutools.estimation._noise_fit import calibrated, restricted_cost, with_noise
from pcutools.estimation._problem import Pass, Problem
from pcutools.estimation._residuals import hides_a_term, shows
from pcutools.estimation._search import profile_deviance, refined, search, unexplained
from pcutools.estimation._sensors import with_a_sensor
from pcutools.estimation._solver import solve
from pcutools.estimation._wild import tame, without_gross
from pcutools.statespace import NoiseKind, NoiseModel, Readings, StateSpace

KINDS: tuple[NoiseKind, ...] = ("white", "relative", "coloured", "process")
MAX_UNKNOWNS = 2000
EXACT = 1e-5  # of the spread: what is left below this is the error of some solver
FOLLOWS = 0.3  # of the spread: a simulation that misses by less has the shape of the data
_MOST_SENSORS = 2


class Fit(NamedTuple):
    """The chosen pass with its score, and the least-squares fit of the same model."""

    best: Pass
    score: float
    plain: Pass
    converged: bool = True
    exchangeable: tuple[tuple[str, str], ...] = ()


def estimate(
    space: StateSpace,
    readings: Readings,
    *,
    noise: str = "auto",
    guess: Mapping[str, float] | None = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
    choose_inputs: bool = True,
    starts: int = 200,
    seed: int = 0,
    tick: Callable[[], object] = lambda: None,
) -> Fit | None:
    """Fit a model, or return None if no values were found at which it can be integrated.

    With the noise "auto" the evidence chooses its kind, the wild readings and the sensors' flaws.
    """
    if noise == "auto":
        readings = without_gross(readings)
    magnitudes = Magnitudes(space, readings, guess or {}, limits or {})
    problem = replace(Problem.of(space, readings, *magnitudes.natural), limits=limits or {})
    if len(problem.owners) > MAX_UNKNOWNS:
        raise ValueError(
            f"The model has {len(problem.owners):,} unknowns, counting those of each run, and the "
            f"limit is {MAX_UNKNOWNS:,}. Fit fewer runs at a time, or fix their starts."
        )
    if (found := search(problem, magnitudes, starts, seed, tick)) is None:
        return None
    plain, converged = refined(found.best, problem)
    if not plain.complete:
        return None
    plain = best_inputs(plain) if choose_inputs else plain
    if noise == "auto":
        plain = without_wild(plain)
    followed = plain.problem.gathered(found.followed.unknowns)
    fit = best_noise(plain, KINDS if noise == "auto" else (noise,), followed)  # type: ignore[arg-type]
    for _ in range(_MOST_SENSORS if noise == "auto" else 0):
        tick()
        before, fit = fit, _best_sensor(fit)
        if fit is before:
            break
    return fit._replace(converged=converged, exchangeable=found.exchangeable)


def best_inputs(fit: Pass) -> Pass:
    """Are the inputs smooth between their samples, or held?"""
    readings = fit.problem.readings
    if not (np.diff(readings.u, axis=0) != 0).any():
        return fit
    held = replace(fit.problem, readings=replace(readings, held=True))
    # In a dense recording the two differ only by a delay of half a step, which decides nothing.
    other, _ = solve(held.run(fit.values, fit.noise), iterations=3)
    gain = profile_deviance(fit) - profile_deviance(other)
    return solve(other)[0] if gain > 0.01 * readings.counts.sum() else fit


def without_wild(fit: Pass) -> Pass:
    for _ in range(4):
        readings, used = fit.problem.readings, tame(fit)
        if (used == readings.used).all():
            break
        problem = replace(fit.problem, readings=readings.using(used))
        trial, _ = solve(problem.run(fit.values, fit.noise))
        if not trial.complete:
            break
        fit = trial
    return fit


def best_noise(
    plain: Pass, kinds: tuple[NoiseKind, ...], followed: np.ndarray, like: NoiseModel | None = None
) -> Fit:
    """`followed` are values that fit short horizons, from which process noise starts."""
    plain = calibrated(plain)
    best = Fit(plain, score(plain) if "white" in kinds else math.inf, plain)
    if kinds == ("white",) or unexplained(plain) < EXACT:
        return Fit(plain, score(plain), plain)
    least = noise_price("white", plain.problem)
    prices = {kind: noise_price(kind, plain.problem) - least for kind in kinds if kind != "white"}
    others = [kind for kind in prices if not kinds[1:] or shows(plain, kind, prices[kind])]
    to_beat = restricted_cost(plain) if others and kinds[1:] else math.inf
    for kind in reversed(others):  # the widest first, so that the others can be given up early
        start = replace(plain, values=followed) if kind == "process" else plain
        # Half the price is margin for the linearisation.
        fit = with_noise(start, kind, to_beat=to_beat - prices[kind] / 2, like=like)
        if fit is None or not (own := score(fit)) < best.score:
            continue
        if kind != "process" or len(kinds) == 1 or _earns_its_place(fit, plain):
            best = Fit(fit, own, plain)
            to_beat = min(to_beat, restricted_cost(fit) + 2 * prices[kind])
    return best if best.score < math.inf else Fit(plain, score(plain), plain)


def _earns_its_place(process: Pass, plain: Pass) -> bool:
    """Process noise can explain anything, so its innovations must look like noise.

    If they are still correlated, the misfit is systematic, and a simulation that follows the data
    is the better guide to the constants.
    """
    if plain.noise.disturbs:  # chaos leaves no other choice
        return True
    follows = unexplained(plain) < FOLLOWS
    return not (hides_a_term(process) or (follows and is_correlated(process)))


def _best_sensor(fit: Fit) -> Fit:
    """Add the flaw that the evidence favours, if it is no mere patch on a wrong law.

    It must do better than any noise did without it, or else halve the residual variance.
    """
    if unexplained(fit.plain) < EXACT:
        return fit
    structured = fit.best.noise.kind in ("coloured", "process")
    trials = [calibrated(t) for t in with_a_sensor(fit.plain, structured=structured) if t.complete]
    trials = [t for t in trials if not _at_a_limit(t, t.problem.space.sensors[-1].parameter)]
    if not trials:
        return fit
    trial = min(trials, key=score)
    halved = (trial.noise.levels[0] < fit.plain.noise.levels[0] / 2).any()
    if not (halved or score(trial) < fit.score):
        return fit
    other = best_noise(trial, KINDS, trial.values)
    return other if other.score < fit.score else fit


def _at_a_limit(fit: Pass, parameter: str) -> bool:
    value = fit.unknowns[0, fit.problem.space.parameters.index(parameter)]
    return value in fit.problem.limits.get(parameter, ())
