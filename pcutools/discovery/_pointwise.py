"""Solving a problem whose rows are samples: search on a few, confirm on all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcutools.discovery._lean import lean, misses
from pcutools.discovery._task import Solution, Task
from pcutools.problems import Problem, fit_variance
from pcutools.training import Candidate, Workspace, fit, settled, unit_columns

_SEARCH_ROWS = 160
_NOISY_ROWS = 2000
_CONFIRM_ENTRIES = 10_000_000


def solve_pointwise(problem: Problem, task: Task) -> Solution:
    """Find each equation of `problem`."""
    rules = task.rules(problem.features)
    problem = problem.thinned(max(_NOISY_ROWS, _CONFIRM_ENTRIES // problem.features.width))
    equations = list(range(problem.n_equations))
    search = task.search(problem.thinned(_SEARCH_ROWS + 2 * problem.x.shape[1]), rules)
    search.run(equations)
    searches = [search] * len(equations)
    space = task.workspace(problem, rules)
    chosen = fit(space, [search.best[e] for e in equations])

    if again := [e for e in equations if not settled(space, chosen[e])]:
        # Noise hides small terms from a few rows, and uneven noise passes for structure.
        reweighted = _reweighted(space, [chosen[e] for e in again])
        wider = reweighted.thinned(_NOISY_ROWS)
        if reweighted is not problem or wider.rows > search.space.problem.rows:
            starts = [c for e in again for c in search.shortlist(e)]
            search = task.search(wider, rules)
            search.run(again, starts=starts, patience=1)
            space = task.workspace(reweighted, rules)
            for candidate in fit(space, [search.best[e] for e in again]):
                chosen[candidate.equation], searches[candidate.equation] = candidate, search
        if poor := [e for e in again if misses(space, chosen[e])]:
            for candidate in fit(space, lean(search, [search.best[e] for e in poor], task)):
                chosen[candidate.equation] = candidate
    errors = np.sqrt(np.array([c.rss for c in chosen]) / space.scorer.total)
    return Solution(space, chosen, searches, errors)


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
