"""Choosing among laws when the best of them still misses by far more than the noise.

What is left of such a fit is an error of the instrument or the solver. A slight term that
removes a like amount is more probably another part of that error than a part of the law.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pcutools.discovery._task import Task
from pcutools.training import Candidate, Search, Workspace

_LACK_OF_FIT = 10.0  # times the floor
_SYSTEMATIC = 4.0
_SLIGHT = 1e-4  # of the rate's sum of squares


def misses(space: Workspace, fit: Candidate) -> bool:
    """Is the residual far larger than the known errors?"""
    scorer, e = space.scorer, fit.equation
    far = fit.rss + scorer.offset[e] > _LACK_OF_FIT * scorer.floor[e]
    return space.problem.errors_known and bool(far)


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
    simpler.consider([*fits, *(c for e in equations for c in search.shortlist(e))])
    return [simpler.best[e] for e in equations]
