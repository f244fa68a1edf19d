"""A short way to a sum of a few products of powers, which many regressions are.

Units are added one at a time with all exponents free. The result stands if it is exact, or if tests
on many rows show that the full search has nothing to find. Otherwise the full search decides.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from pcutools.discovery._lean import leaves_structure
from pcutools.discovery._pointwise import NOISY_ROWS, relative_errors, reweighted
from pcutools.discovery._task import Solution, Task
from pcutools.search._archive import settled
from pcutools.search._candidate import Candidate
from pcutools.search._moves import MOST_DENSE, additions, relaxed
from pcutools.search._pool import Pool, varied_units
from pcutools.search._projection import fit, residual, unit_columns
from pcutools.search._search import Search
from pcutools.search._workspace import Workspace

_WORTH_A_UNIT = 1.5  # the ratio by which it lowers the sum of squares
# d² ln f / d(ln x)² is 0 for a power, and of order 1 for exp, ln, sin and saturations.
_LOOSEST_CURVATURE = 0.1


def with_free_exponents(first: Solution) -> Solution:
    """Go on from the best sums of low powers, where exponents can be set free."""
    space, search, features = first.space, first.searches[0], first.space.features
    free = all(rules.is_free for rules in space.rules)
    if not free or features.signed.all() or 2 * features.n_exponents > MOST_DENSE:
        return first
    _add_free_units(search, search.unsettled(search.best))
    fits = fit(space, [search.best[c.equation] for c in first.chosen])
    return replace(first, chosen=fits, errors=relative_errors(space, fits))


def as_final(sketch: Solution, task: Task) -> Solution | None:
    """A noisy sketch fitted with weights, or None if the full search might improve on it."""
    space, fits, searches = sketch.space, list(sketch.chosen), list(sketch.searches)
    noisy = [c for c in fits if not settled(space, c)]
    if not all(space.rules[c.equation].is_free and _has_separate_terms(space, c) for c in noisy):
        return None
    problem = reweighted(space, noisy)
    wide = task.search(problem.thinned(NOISY_ROWS), space.rules)
    wide.consider(rival for c in noisy for rival in searches[0].shortlist(c.equation))
    if not _nothing_to_find(wide, [c.equation for c in noisy]):
        return None
    space = space if problem is space.problem else task.workspace(problem, space.rules)
    for own in fit(space, [wide.best[c.equation] for c in noisy]):
        fits[own.equation], searches[own.equation] = own, wide
    return Solution(space, fits, searches, relative_errors(space, fits))


def _add_free_units(search: Search, equations: Sequence[int]) -> None:
    if not equations:
        return
    space, rng = search.space, np.random.default_rng(search.seed)
    pool = Pool(space, varied_units(space.features, most=300))
    leaders = {e: Candidate.pinned(e, pool.units[:0]) for e in equations}
    growing, steps = list(equations), []
    while growing:
        parents = [leaders[e] for e in growing]
        children = [
            child
            for c in additions(pool, parents, rng, breadth=3)
            if (child := relaxed(c, space.rules[c.equation], dense=True)).n_free <= MOST_DENSE
            and child.size + child.n_free <= space.scorer.most_parameters
            and child.size <= space.rules[c.equation].max_units
        ]
        growing = []
        for child in sorted(fit(space, children, steps=15, thorough=True), key=attrgetter("rss")):
            if _WORTH_A_UNIT * child.rss < leaders[e := child.equation].rss:
                leaders[e] = child
                steps.append(child)
                growing += [e] * bool(child.rss > space.scorer.floor[e])
    search.consider(steps)  # the shorter ones are the alternatives


def _has_separate_terms(space: Workspace, law: Candidate) -> bool:
    """Terms in the same variables may imitate one curve together, as x^0.01 − 1 does ln x."""
    features = space.features
    used = [set(features.variables(unit[None])) for unit in law.weights]
    no_logarithm = set(np.flatnonzero(features.signed | features.has_zero).tolist())
    nested = any(one <= other for one, other in itertools.permutations(used, 2))
    return bool(used) and not nested and not no_logarithm & set().union(*used)


def _nothing_to_find(search: Search, equations: Sequence[int]) -> bool:
    """Is each leader straight on logarithmic axes, and improved by no further unit or variable?"""
    space, rng = search.space, np.random.default_rng(search.seed)
    leaders = [search.best[e] for e in equations]
    for law in leaders:
        if not (_has_separate_terms(space, law) and _is_straight(space, law)):
            return False
        if leaves_structure(space, law):
            return False
    pool = Pool(space, varied_units(space.features, most=300))
    loose = [relaxed(c, space.rules[c.equation]) for c in leaders]
    grown = additions(pool, loose, rng, breadth=2)
    dense = [relaxed(c, space.rules[c.equation], dense=True) for c in leaders]
    search.consider([*grown, *dense], steps=6)
    return all(search.best[c.equation].score > c.score - 2 for c in leaders)


def _is_straight(space: Workspace, law: Candidate) -> bool:
    """A score test for the factor exp(k·(ln x)²/2) in each term, for each of its variables.

    Every k must be well determined, and too small to pay for one more constant.
    """
    columns = unit_columns(space, relaxed(law, space.rules[law.equation]))
    unit, variable = np.nonzero(law.weights[:, space.features.layout.exponent])
    logs = np.log(np.abs(space.problem.x.T[variable]))
    bends = law.coefficients[unit, None] * columns[unit] * logs**2 / 2
    basis = np.linalg.qr(columns.T).Q
    bends -= bends @ basis @ basis.T
    sizes = np.linalg.norm(bends, axis=1) + 1e-300
    deviation = np.sqrt(law.rss / (space.problem.rows - len(columns)))
    gains = (bends @ residual(space, law) / sizes / deviation) ** 2
    sharp = deviation < _LOOSEST_CURVATURE * sizes
    return bool((sharp & (gains < space.scorer.log_count[law.equation])).all())
