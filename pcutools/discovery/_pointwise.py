"""Solving a problem whose rows are samples: search on a few, confirm on all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcutools.discovery._lean import (
    has_shapes,
    is_complete,
    lean,
    misses,
    takes_shapes,
    wants_shapes,
)
from pcutools.discovery._rational import rational_rate
from pcutools.discovery._task import Solution, Task
from pcutools.search._archive import settled
from pcutools.search._candidate import Candidate
from pcutools.search._devices import or_on_cpu
from pcutools.search._features import Features
from pcutools.search._noise import fit_variance, surprise
from pcutools.search._problem import Problem
from pcutools.search._projection import fit, unit_columns
from pcutools.search._score import Scorer
from pcutools.search._search import Search
from pcutools.search._workspace import Workspace
from pcutools.terms import evaluate

_SEARCH_ROWS = 160
_ALL_ROUNDS = 20
NOISY_ROWS = 2000
_CONFIRM_ENTRIES = 10_000_000


def sample_problem(x: np.ndarray, y: np.ndarray, *, fewest: int = 3) -> Problem:
    """Fit the columns of `y` as functions of `x`, on the rows where nothing is missing."""
    complete = ~(np.isnan(x).any(axis=1) | np.isnan(y).any(axis=1))
    if complete.sum() < fewest:
        raise ValueError(
            f"data has too few points: {complete.sum()} rows with all values and derivatives. "
            f"Give at least {fewest}."
        )
    x, y = x[complete], y[complete]
    return Problem.pointwise(Features.of(x, is_complex=np.iscomplexobj(y)), x, y.T)


def solve_pointwise(problem: Problem, task: Task, *, quick: bool = False) -> Solution:
    """Find each equation of `problem` or, if `quick`, its best sum of low powers."""
    return or_on_cpu(lambda on: _solved(problem, replace(task, device=on), quick), task.device)


def _solved(problem: Problem, task: Task, quick: bool) -> Solution:
    problem = problem.thinned(max(NOISY_ROWS, _CONFIRM_ENTRIES // problem.features.width))
    equations = range(problem.n_equations)
    rules = task.rules(problem.features)
    search = task.search(problem.thinned(_SEARCH_ROWS + 2 * problem.x.shape[1]), rules)
    unsolved = search.polynomials(equations)
    if not unsolved and (exact := _if_exact_on_all_rows(problem, search)):
        return exact
    space = task.workspace(problem, rules)
    unsolved = [] if quick else _open(search, unsolved)
    free = [e for e in unsolved if task.shapes and space.rules[e].is_free]
    ratios = {e: ratio for e in free if (ratio := rational_rate(problem, e))}
    ratios = {e: ratio for e, ratio in ratios.items() if len(ratio[0]) <= space.rules[e].max_units}
    solution = _by_units(
        problem, task, space, search, [e for e in unsolved if e not in ratios], {*ratios}, quick
    )
    errors = [ratios[e][1] if e in ratios else error for e, error in enumerate(solution.errors)]
    return replace(solution, errors=np.array(errors), rational={e: r[0] for e, r in ratios.items()})


def _if_exact_on_all_rows(problem: Problem, search: Search) -> Solution | None:
    """The leaders as they are, if they predict the rows that the search has not seen."""
    if any(rules.awaits_shapes for rules in search.space.rules):
        return None
    chosen, scorer = [search.best[e] for e in range(problem.n_equations)], Scorer(problem)
    solution = Solution(search.space, chosen, [search] * len(chosen), np.zeros(len(chosen)))
    residuals = (problem.targets - evaluate(solution.equations, problem.x).T) * problem.weights
    rss = (np.abs(residuals) ** 2).sum(axis=1)
    exact = (rss <= scorer.floor).all()
    return replace(solution, errors=np.sqrt(rss / scorer.total)) if exact else None


def _by_units(
    problem: Problem,
    task: Task,
    space: Workspace,
    search: Search,
    unsolved: list[int],
    done: set[int],
    quick: bool,
) -> Solution:
    """Go on from the low powers, in all equations but those that are `done`."""
    equations = range(problem.n_equations)
    sines = _settled_by_sines(search.space.problem, unsolved, task)
    search.deepen([e for e in unsolved if e not in sines], patience=4, rounds=_early(problem))
    fits, searches = fit(space, [search.best[e] for e in equations]), [search] * len(equations)
    wanting = [c.equation for c in fits if task.shapes and not quick and wants_shapes(space, c)]
    shaped = sorted({*sines, *wanting} - done)
    if shaped or search.gaining:
        searches = _searched_further(search, shaped, task)
        if rich := next((own.space for own in searches if own is not search), None):
            space = task.workspace(replace(problem, features=rich.features), rich.rules)
        fits = fit(space, [searches[e].best[e].widened(space.features) for e in equations])
    solution = Solution(space, fits, searches, relative_errors(space, fits))
    if again := [c.equation for c in fits if not settled(space, c) and c.equation not in done]:
        return solution if quick else _confirmed(solution, again, task)
    if shaped:
        return solution
    # All rows agree with the few, which then suffice for error bars.
    return replace(solution, space=search.space, chosen=[search.best[e] for e in equations])


def _early(problem: Problem) -> int:
    """Powers that imitate another law improve for many rounds, so shapes get a turn after these."""
    return 3 + min(problem.x.shape[1], 6)


def _open(search: Search, equations: Sequence[int]) -> list[int]:
    return [e for e in equations if not is_complete(search.space, search.best[e])]


def relative_errors(space: Workspace, fits: Sequence[Candidate]) -> np.ndarray:
    return np.sqrt(np.array([c.rss for c in fits]) / space.scorer.total)


def _rich_search(problem: Problem, task: Task) -> Search:
    features = replace(problem.features, rich=True)
    return task.search(replace(problem, features=features), task.rules(features))


def _settled_by_sines(problem: Problem, equations: list[int], task: Task) -> set[int]:
    """A quick look saves the long search in which powers would imitate them."""
    features = problem.features
    if not (task.shapes and equations and features.signed.any() and takes_shapes(features)):
        return set()
    return {*equations} - {*_rich_search(problem, task).sines(equations)}


def _searched_further(search: Search, shaped: list[int], task: Task) -> list[Search]:
    """Try shapes, and more rounds of powers. Returns the search that leads in each equation."""
    problem, rich = search.space.problem, search
    if shaped:
        rich = _rich_search(problem, task)
        rich.shapes(shaped, starts=[c for e in shaped for c in search.shortlist(e)], patience=3)
    gaining = [e for e in sorted(search.gaining) if e not in shaped or rich.unsettled([e])]
    search.deepen(gaining, patience=4, rounds=_ALL_ROUNDS - _early(problem))
    rich.consider(search.best[e].widened(rich.space.features) for e in gaining if e in shaped)
    won = any(has_shapes(rich.space, rich.best[e]) for e in shaped)
    return [rich if won and e in shaped else search for e in range(problem.n_equations)]


def _confirmed(solution: Solution, again: list[int], task: Task) -> Solution:
    """Search again on more rows, weighted by their errors.

    Noise hides small terms from a few rows, and uneven noise passes for structure.
    """
    space, fits, searches = solution.space, list(solution.chosen), list(solution.searches)
    problem = reweighted(space, [fits[e] for e in again])
    search = task.search(problem.thinned(NOISY_ROWS), space.rules)
    search.consider(c.widened(space.features) for e in again for c in searches[e].shortlist(e))
    if problem is not space.problem or space.problem.rows > searches[0].space.problem.rows:
        # An equation that fits to the floor, or is a series, has nothing more to find.
        hidden = [e for e in again if search.best[e].rss > search.space.scorer.floor[e]]
        hidden = [e for e in hidden if not search.is_series(e)]
        if space.features.rich:
            search.shapes(_open(search, hidden), starts=[], patience=1)
        elif hidden:
            search.deepen(_open(search, search.polynomials(hidden)), patience=1)
    space = task.workspace(problem, space.rules)
    leaders = [search.best[e] for e in again]
    poor = [c for c in leaders if misses(search.space, c)]
    for candidate in fit(space, [*leaders, *lean(search, poor, task)]):
        fits[candidate.equation], searches[candidate.equation] = candidate, search
    return Solution(space, fits, searches, relative_errors(space, fits))


def reweighted(space: Workspace, fits: list[Candidate]) -> Problem:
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
        # Weights that only even out the rows may turn out to describe the noise, or not.
        units = (
            [1.0] if problem.errors_known or (weights[e] == 1).all() else [1.0, weights[e] ** -2]
        )
        noises = [(fit_variance(squares / u, levels / u, base=base / u), u) for u in units]
        variances = [base + noise.additive * u + noise.relative * levels for noise, u in noises]
        variance = variances[int(np.argmin(surprise(squares, np.array(variances))))]
        if (variance / base).max() > 2 * (variance / base).min():
            weights[e], floor[e] = variance**-0.5, (base / variance).sum()
    if (weights == problem.weights).all():
        return problem
    return replace(problem, weights=weights, floor=floor)
