"""Choosing among laws when the best of them still misses by far more than the noise.

What is left of such a fit is an error of the instrument or the solver. A slight term that
removes a like amount is more probably another part of that error than a part of the law.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcutools.discovery._task import Task
from pcutools.search._archive import settled
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._projection import BROKEN_RULE, residual
from pcutools.search._rows import nearest_pairs
from pcutools.search._search import Search
from pcutools.search._simplify import drop_costs
from pcutools.search._workspace import Workspace

_LACK_OF_FIT = 10.0  # times the floor
_MOST_SHAPED = 30  # variables
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 30, 2000
_ROUNDING = 1e7  # how far the weakest term must stand above it, in the sum of squares
_SYSTEMATIC = 4.0
_SLIGHT = 1e-4  # of the rate's sum of squares


def misses(space: Workspace, fit: Candidate) -> bool:
    """Is the residual far larger than the known errors?"""
    scorer, e = space.scorer, fit.equation
    far = fit.rss + scorer.offset[e] > _LACK_OF_FIT * scorer.floor[e]
    return space.problem.errors_known and bool(far)


def leaves_structure(space: Workspace, fit: Candidate) -> bool:
    """Is the residual more than noise? Without known errors: do neighbouring samples share it?"""
    problem = space.problem
    if problem.errors_known or fit.rss <= space.scorer.floor[fit.equation]:
        return misses(space, fit)
    rows = np.unique(problem.x[:_MOST_NEIGHBOURS], axis=0, return_index=True)[1]
    if len(rows) < _FEWEST_NEIGHBOURS:
        return False
    nearest = nearest_pairs(problem.x[rows])[:, 1]
    errors = np.sign(residual(space, fit)[rows].real)
    return bool((errors * errors[nearest]).mean() > max(0.3, 5 / np.sqrt(len(rows))))


def weakest(space: Workspace, fit: Candidate) -> float:
    """The least that dropping a term would add to the sum of squares."""
    return float(drop_costs(fit)[len(space.rules[fit.equation].required) :].min(initial=np.inf))


def is_complete(space: Workspace, fit: Candidate) -> bool:
    """Is all that it leaves mere rounding, such as that of a file with few digits?"""
    if settled(space, fit):
        return True
    left = fit.rss + space.scorer.offset[fit.equation]
    sharp = _ROUNDING * left < weakest(space, fit) < np.inf and fit.score < BROKEN_RULE / 2
    return sharp and len(space.problem.x) >= _FEWEST_NEIGHBOURS and not leaves_structure(space, fit)


def has_shapes(space: Workspace, fit: Candidate) -> bool:
    return bool(fit.weights[:, space.features.layout.shapes].any())


def takes_shapes(features: Features) -> bool:
    return not features.is_complex and features.n_variables <= _MOST_SHAPED


def wants_shapes(space: Workspace, fit: Candidate, *, unexplained: bool = False) -> bool:
    """Do powers leave structure, or imitate a curve with several terms or unusual exponents?"""
    features = space.features
    if space.rules[fit.equation].awaits_shapes:
        return True
    if not takes_shapes(features) or is_complete(space, fit):
        return False
    exponents = fit.weights[:, features.layout.exponent]
    ordinary = np.isin(exponents, (-1, 0, 1, 2))
    unusual = not ordinary.all() or (fit.weights != features.units(exponents)).any()
    return (
        unexplained or bool(unusual and fit.size + fit.n_free > 1) or leaves_structure(space, fit)
    )


def tolerated(space: Workspace, fit: Candidate) -> float:
    """The largest sum of squares that counts as no worse than this fit's."""
    scorer, e = space.scorer, fit.equation
    if not misses(space, fit):
        return fit.rss
    return fit.rss + min(
        (_SYSTEMATIC - 1) * (fit.rss + scorer.offset[e]), _SLIGHT * scorer.total[e]
    )


def lean(search: Search, fits: Sequence[Candidate], task: Task) -> list[Candidate]:
    """The simplest equations that are no worse than `fits`."""
    problem, equations = search.space.problem, [fit.equation for fit in fits]
    floor = problem.floor.copy()
    floor[equations] = [tolerated(search.space, fit) for fit in fits] + problem.offset[equations]
    simpler = task.search(replace(problem, floor=floor), search.space.rules)
    starts = [*fits, *(c for e in equations for c in search.shortlist(e))]
    if problem.features.rich:
        simpler.shapes(equations, starts=starts, patience=0)
    elif equations:
        simpler.polynomials(equations, starts=starts)
    return [simpler.best[e] for e in equations]
