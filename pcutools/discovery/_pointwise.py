"""Solving a problem whose rows are samples: search on a few, confirm on all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcutools.discovery._lean import has_shapes, lean, misses, wants_shapes
from pcutools.discovery._task import Solution, Task
from pcutools.problems import Problem, fit_variance
from pcutools.training import Candidate, Search, Workspace, fit, settled, unit_columns

_SEARCH_ROWS = 160
_ALL_ROUNDS = 20
_NOISY_ROWS = 2000
_CONFIRM_ENTRIES = 10_000_000


def solve_pointwise(problem: Problem, task: Task) -> Solution:
    """Find each equation of `problem`."""
    problem = problem.thinned(max(_NOISY_ROWS, _CONFIRM_ENTRIES // problem.features.width))
    equations = list(range(problem.n_equations))
    space = task.workspace(problem, task.rules(problem.features))
    search = task.search(problem.thinned(_SEARCH_ROWS + 2 * problem.x.shape[1]), space.rules)
    # Powers that imitate another law improve for many rounds, so shapes get their turn early.
    early = 3 + min(problem.x.shape[1], 6)
    search.deepen(search.polynomials(equations), patience=4, rounds=early)
    fits = fit(space, [search.best[e] for e in equations])
    searches, rich = [search] * len(equations), search
    if shaped := [c.equation for c in fits if task.shapes and wants_shapes(space, c)]:
        features = replace(problem.features, rich=True)
        rich = task.search(replace(search.space.problem, features=features), task.rules(features))
        rich.shapes(shaped, starts=[c for e in shaped for c in search.shortlist(e)], patience=3)
    gaining = [e for e in sorted(search.gaining) if e not in shaped or rich.unsettled([e])]
    search.deepen(gaining, patience=4, rounds=_ALL_ROUNDS - early)
    rich.consider(search.best[e].widened(rich.space.features) for e in gaining if e in shaped)
    if any(has_shapes(rich.space, rich.best[e]) for e in shaped):
        space = task.workspace(replace(problem, features=rich.space.features), rich.space.rules)
        searches = [rich if e in shaped else search for e in equations]
    if shaped or gaining:
        fits = fit(space, [searches[e].best[e].widened(space.features) for e in equations])
    if again := [c.equation for c in fits if not settled(space, c)]:
        space = _confirm(space, again, fits, searches, task)
    errors = np.sqrt(np.array([c.rss for c in fits]) / space.scorer.total)
    if not (again or shaped):  # all rows agree with the few, which then suffice for error bars
        return Solution(search.space, [search.best[e] for e in equations], searches, errors)
    return Solution(space, fits, searches, errors)


def _confirm(
    space: Workspace, again: list[int], fits: list[Candidate], searches: list[Search], task: Task
) -> Workspace:
    """Search again on more rows, weighted by their errors. Updates `fits` and `searches`.

    Noise hides small terms from a few rows, and uneven noise passes for structure.
    """
    features = space.features
    reweighted = _reweighted(space, [fits[e] for e in again])
    search = task.search(reweighted.thinned(_NOISY_ROWS), space.rules)
    starts = [c.widened(features) for e in again for c in searches[e].shortlist(e)]
    search.consider(starts)
    if reweighted is not space.problem or space.problem.rows > searches[0].space.problem.rows:
        # An equation that fits to the floor has nothing more to find.
        hidden = [e for e in again if search.best[e].rss > search.space.scorer.floor[e]]
        if features.rich:
            search.shapes(hidden, starts=[], patience=1)
        else:
            search.run(hidden, patience=1)
    space = task.workspace(reweighted, space.rules)
    leaders = [search.best[e] for e in again]
    poor = [c for c in leaders if misses(search.space, c)]
    for candidate in fit(space, [*leaders, *lean(search, poor, task)]):
        fits[candidate.equation], searches[candidate.equation] = candidate, search
    return space


def _reweighted(space: Workspace, fits: list[Candidate]) -> Problem:
    """Weigh rows by the errors that the fits show, where those grow with the size of the terms."""
    problem = space.problem
    weights, floor = problem.weights.copy(), problem.floor.copy()
    for candidate in fits:
        e = candidate.equation
        if not candidate.size or candidate.rss <= floor[e] or problem.rows < 40:
            continue
        terms = candidate.coefficients[:, None] * unit_columns(space, candidate)[: candidate.size]
        terms /= weights[e]
        squares = np.abs(problem.targets[e] - terms.sum(axis=0)) ** 2
        levels = (np.abs(terms) ** 2).sum(axis=0)
        base = floor[e] / problem.rows / weights[e] ** 2
        noise = fit_variance(squares, levels, base=base)
        variance = base + noise.additive + noise.relative * levels
        if (variance / base).max() > 2 * (variance / base).min():
            weights[e], floor[e] = variance**-0.5, (base / variance).sum()
    if (weights == problem.weights).all():
        return problem
    return replace(problem, weights=weights, floor=floor)
