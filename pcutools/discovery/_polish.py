"""The polish after Adam. It refines, merges and drops units, and never adds or restarts one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcutools.discovery._joint import JointFit
from pcutools.discovery._noisy import unexplained_shares
from pcutools.discovery._reduction import likely_units, reduced_problem
from pcutools.discovery._task import Solution, Task
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._hidden import HiddenStates
from pcutools.search._moves import relaxed
from pcutools.search._problem import Problem
from pcutools.search._projection import fit
from pcutools.search._rules import Rules
from pcutools.search._search import Search

_FEW_ROWS = 200
_MOST_ROWS = 2000
_MOST_ROUNDS = 12
_NOISY_PASSES = 5
_NEGLIGIBLE = 0.02  # an imaginary part of an exponent


def real_units(
    features: Features, equation: int, coefficients: np.ndarray, exponents: np.ndarray
) -> Candidate:
    """The surviving units of one equation, reduced to their real parts if the data is real.

    A variable of both signs gets the odd or the even power, whichever is nearer. An imaginary
    exponent that is not negligible becomes a cosine of logarithms.
    """
    alive = (coefficients != 0) & np.isfinite(coefficients) & np.isfinite(exponents).all(axis=1)
    coefficients, exponents = coefficients[alive], exponents[alive]
    if features.is_complex:
        return Candidate(equation, exponents, exponents != 0, coefficients)
    m = features.n_variables
    weights = np.zeros((len(exponents), features.width))
    weights[:, :m] = exponents.real
    weights[:, m : 2 * m] = (np.round(exponents.real) % 2 == 1) & features.signed
    weights[:, 2 * m : -1] = np.where(np.abs(exponents.imag) > _NEGLIGIBLE, exponents.imag, 0)
    waves = weights[:, 2 * m : -1].any(axis=1)
    weights[waves, -1] = np.angle(coefficients[waves])
    values = np.where(waves, np.abs(coefficients), coefficients.real)
    return Candidate(equation, weights, weights != 0, values)


@dataclass(frozen=True)
class Trainee:
    """The units that Adam left in each equation, with the settings for refining them."""

    units: Sequence[Candidate]
    rules: Sequence[Rules]
    task: Task

    def polished(self, problem: Problem, starts: Sequence[Candidate] = ()) -> Search:
        """Refine the units on `problem` until no simpler form scores better."""
        search = self.task.search(problem, self.rules)
        search.consider([*starts, *(c for own in self.units for c in self._forms(own))], steps=60)
        equations = search.unsettled(range(len(self.units)))
        for _ in range(_MOST_ROUNDS):
            leaders = [search.best[e] for e in equations]
            search.consider([c for leader in leaders for c in self._reductions(leader)])
            equations = [c.equation for c in leaders if search.best[c.equation] is not c]
            if not (equations := search.unsettled(equations)):
                break
        return search

    def _forms(self, units: Candidate) -> Iterator[Candidate]:
        """The units with their exponents free or rounded, and with or without their cosines."""
        rules = self.rules[units.equation]
        m = rules.features.n_exponents
        plain = Candidate.pinned(units.equation, units.weights.copy())
        plain.weights[:, 2 * m :] = 0
        yield relaxed(units, rules)
        yield relaxed(plain, rules)
        yield relaxed(plain, rules, dense=True)
        yield Candidate.pinned(units.equation, rules.features.units(_whole(units.weights[:, :m])))

    def _reductions(self, leader: Candidate) -> Iterator[Candidate]:
        """The forms of the leader, and the leader less one unit or with one unit rounded."""
        rules = self.rules[leader.equation]
        features = rules.features
        yield from self._forms(leader)
        for k in range(leader.size):
            yield leader.without(k)
            yield relaxed(leader.without(k), rules)
            weights, free = leader.weights.copy(), leader.free.copy()
            weights[k], free[k] = features.units(_whole(weights[k, : features.n_exponents])), False
            yield Candidate(leader.equation, weights, free)


def _whole(exponents: np.ndarray) -> np.ndarray:
    return np.round(exponents.real) + 0.0


def polish_pointwise(problem: Problem, trainee: Trainee) -> Solution:
    """Polish on a few rows, on more if those leave doubt, and fit to all."""
    equations = range(problem.n_equations)
    search = trainee.polished(problem.thinned(_FEW_ROWS + 2 * problem.x.shape[1]))
    wider = problem.thinned(_MOST_ROWS)
    if search.unsettled(equations) and wider.rows > search.space.problem.rows:
        search = trainee.polished(wider, [search.best[e] for e in equations])
    space = trainee.task.workspace(problem, trainee.rules)
    chosen = fit(space, [search.best[e] for e in equations])
    errors = np.sqrt(np.array([c.rss for c in chosen]) / space.scorer.total)
    return Solution(space, chosen, [search] * len(chosen), errors)


def polish_noisy(hidden: HiddenStates, trainee: Trainee) -> Solution:
    """Polish while the true states are estimated along with the equations."""
    equations = range(len(trainee.units))
    nothing = hidden.features.no_units
    # These choose the rows of the reduced problem. They are no starting units.
    likely = likely_units(hidden, trainee.rules, trainee.task)
    joint = JointFit(hidden, tuple(Candidate.pinned(e, nothing) for e in equations), trainee.rules)
    for number in range(_NOISY_PASSES + 1):
        search = trainee.polished(reduced_problem(joint, likely), joint.equations)
        chosen = [search.best[e] for e in equations]
        same = all(a.key == b.key for a, b in zip(chosen, joint.equations, strict=True))
        following = JointFit(joint.hidden, tuple(chosen), trainee.rules)
        if number == _NOISY_PASSES or (same and joint.calm) or following.chi_squared == np.inf:
            break
        joint = following.refined(steps=6 if number else 3, learn_noise=True)
    noise = joint.hidden.noise(len(chosen))
    return Solution(
        search.space, chosen, [search] * len(chosen), unexplained_shares(following), noise
    )
