"""Fitting y = f(x) when some rows are wrong: spikes, or the readings of a saturated sensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pcutools.discovery._adam import solve_adam
from pcutools.discovery._pointwise import sample_problem, solve_pointwise
from pcutools.discovery._power_law import as_final, with_free_exponents
from pcutools.discovery._task import Solution, Task
from pcutools.search._archive import settled
from pcutools.search._faults import saturated
from pcutools.search._noise import fit_variance
from pcutools.search._problem import Problem
from pcutools.search._rows import nearest_pairs, well_spread
from pcutools.terms import evaluate

_FEWEST_ROWS = 20
_SURPRISE = 6.0  # standard deviations
_MOST_LEVERAGE = 0.45
_MOST_SPIKES = 0.2  # of the rows
_MOST_QUICK_FITS, _MOST_FITS = 6, 3
_MOST_ENTRIES = 4_000_000  # of a fit; the search would thin more rows than that
_SAMPLE = 5000  # rows that describe all the others well enough


def solve_samples(x: np.ndarray, y: np.ndarray, task: Task, *, fewest: int = 3) -> Solution:
    """Fit the columns of `y` as functions of `x`, on the rows that can be trusted."""
    problem = sample_problem(x, y, fewest=fewest)

    def solve(problem: Problem) -> Solution:
        return (solve_pointwise if task.adam is None else solve_adam)(problem.evened(), task)

    if problem.rows < _FEWEST_ROWS or problem.features.is_complex:
        return solve(problem)
    quickly = partial(solve_pointwise, task=task, quick=True)
    sketch = None
    if task.adam is None:
        sketch = quickly(problem)
        if not _is_exact(sketch):
            sketch = with_free_exponents(sketch)
        if _is_exact(sketch):
            return sketch
    rows = _Rows(problem.x, problem.targets.T)
    if sketch and rows.all_follow(sketch) and (final := as_final(sketch, task)):
        return final
    # Low powers expose most wrong rows, far more cheaply than a search that they mislead.
    _, keep = rows.sifted(rows.closest(quickly), quickly, _MOST_QUICK_FITS)
    solution, keep = rows.sifted(keep if keep is not None else rows.usual, solve, _MOST_FITS)
    if solution is None or keep is None:
        return solution or solve(problem)
    numbers = np.flatnonzero(~(np.isnan(x).any(axis=1) | np.isnan(y).any(axis=1)))
    return replace(solution, notes=_notes(numbers, ~keep, rows.clipped))


def _is_exact(solution: Solution) -> bool:
    return all(settled(solution.space, c) for c in solution.chosen)


class _Rows:
    """Samples, with the doubts that need no fit."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x, self.y = x, y
        self.clipped, far = np.zeros((2, len(x)), bool)
        for column in map(np.ascontiguousarray, (*x.T, *y.T)):
            beyond = _far(column)
            self.clipped |= saturated(column) | _repeated(column, beyond)
            far |= beyond
        self.usual = ~(self.clipped | far)
        if self.usual.sum() < max(_FEWEST_ROWS, len(x) / 2):
            self.usual[:] = True

    def _solved(self, keep: np.ndarray, solve: Callable[[Problem], Solution]) -> Solution:
        rows = well_spread(keep, _MOST_ENTRIES // (self.x.shape[1] + self.y.shape[1]))
        return solve(sample_problem(self.x[rows], self.y[rows]))

    def all_follow(self, solution: Solution) -> bool:
        """Is there no doubt about any row, given a solution for all of them?"""
        misfit, bent = _judged(solution, self.x, self.y, np.ones(len(self.x), bool))
        return not (self.clipped | bent | (misfit > _SURPRISE**2)).any()

    def closest(self, solve: Callable[[Problem], Solution]) -> np.ndarray:
        """The rows that fit best. Wrong rows can bend a fit so far that they hide each other."""
        keep = self.usual
        for _ in range(2):
            misfit, bent = _judged(self._solved(keep, solve), self.x, self.y, keep)
            keep = (
                self.usual
                & ~bent
                & (misfit <= np.quantile(misfit[self.usual], 1 - _MOST_SPIKES, method="lower"))
            )
        return keep

    def sifted(
        self, keep: np.ndarray, solve: Callable[[Problem], Solution], attempts: int
    ) -> tuple[Solution | None, np.ndarray | None]:
        """A solution and the rows that it holds for, starting from those in `keep`.

        Doubtful rows come back if a fit without them predicts them. Rows that it misses and that
        lie together are no spikes but a part of the law. Then there are no such rows, and the
        solution is that for all rows, if one was made.
        """
        x, y, clipped = self.x, self.y, self.clipped
        whole, cleared = None, np.zeros(len(x), bool)
        for attempt in range(1, attempts + 1):
            solution = self._solved(keep, solve)
            whole = solution if keep.all() else whole
            misfit, bent = _judged(solution, x, y, keep)
            missed = misfit > _SURPRISE**2
            cleared |= ~keep & ~missed
            # A saturated reading that is not far from the law is still no measurement of it.
            trusted = ~missed & (cleared | ~bent) & ~(clipped & (clipped & missed).any())
            stable = (trusted >= keep).all() and (trusted > keep).mean() < 1e-3
            last = stable or attempt == attempts
            # Until the fit is clean, it may miss a far part of the law that it has not seen.
            if not _scattered(x, missed & ~clipped & (keep | last)) or trusted.mean() < 0.5:
                break
            if whole is not None and trusted.all():
                return whole, trusted
            if last:
                return solution, trusted | keep
            keep = trusted
        return whole, None


def _far(column: np.ndarray) -> np.ndarray:
    """Values that lie a whole range beyond the usual range, in their logarithm too, or across 0."""
    low, high = np.quantile(column, [0.05, 0.95])
    ratio = high / low if low * high > 0 else 1.0
    least, most = min(2 * low - high, low / ratio), max(2 * high - low, high * ratio)
    other_side = (column * low < 0) & (low * high > 0)
    return ((column < least) | (column > most) | other_side) & (high > low)


def _repeated(column: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Far values that recur exactly, as a logger's code for no reading does."""
    values, counts = np.unique(column[far], return_counts=True)
    return np.isin(column, values[counts > 1])


def _judged(
    solution: Solution, x: np.ndarray, y: np.ndarray, fitted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest squared error over its variance, and the rows that the fit bends to."""
    misfit, bent = np.zeros(len(x)), np.zeros(len(x), bool)
    rows = well_spread(fitted, _SAMPLE)
    for own, target in zip(solution.equations, y.T, strict=True):
        terms = [[term] for term in own]
        values = evaluate(terms or [[]], x)
        with np.errstate(all="ignore"):
            squares = (target - values.sum(axis=1)) ** 2
            levels = np.einsum("ij,ij->i", values, values)
            noise = fit_variance(squares[rows], levels[rows])
            rounding = 1e-12 * (levels + np.median(levels[rows]))
            variance = noise.additive + noise.relative * levels + rounding
            misfit = np.maximum(misfit, np.nan_to_num(squares / (variance + 1e-300), nan=np.inf))
        if terms and 10 * len(terms) < fitted.sum() <= _SAMPLE:
            columns = np.nan_to_num(values[rows] / np.sqrt(variance[rows, None]))
            bent[rows] |= (np.linalg.qr(columns).Q ** 2).sum(axis=1) > _MOST_LEVERAGE
    return misfit, bent


def _scattered(x: np.ndarray, flagged: np.ndarray) -> bool:
    """Are the flagged rows few, and mostly not each other's nearest neighbours?"""
    if flagged.mean() > _MOST_SPIKES:
        return False
    if flagged.sum() < 3:
        return True
    rows = well_spread(np.ones(len(x), bool), _SAMPLE)
    rows = np.union1d(rows, np.flatnonzero(flagged)[:: len(x) // len(rows)])
    nearest = nearest_pairs(np.column_stack([np.searchsorted(np.sort(c), c) for c in x[rows].T]))[
        flagged[rows]
    ]
    return bool(flagged[rows[nearest]].all(axis=1).mean() < 0.6)


def _notes(numbers: np.ndarray, left_out: np.ndarray, clipped: np.ndarray) -> tuple[str, ...]:
    kinds = {
        "hold a highest or lowest reading that repeats, as from a saturated sensor": clipped,
        "lie far from the law of the others": ~clipped,
    }
    return tuple(
        f"Left out: {len(rows)} row(s) that {what}. The first is row {rows[0]}."
        for what, kind in kinds.items()
        if len(rows := numbers[left_out & kind])
    )
