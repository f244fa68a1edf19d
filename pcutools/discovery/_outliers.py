"""Fitting y = f(x) when some rows are wrong: spikes, or the readings of a saturated sensor."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from pcutools.discovery._task import Solution
from pcutools.problems import fit_variance
from pcutools.problems._delays import well_spread
from pcutools.problems._faults import saturated
from pcutools.terms import evaluate

_FEWEST_ROWS = 40
_SURPRISE = 6.0  # standard deviations
_MOST_LEVERAGE = 0.45
_MOST_SPIKES = 0.1  # of the rows
_MOST_FITS = 3
_MOST_ENTRIES = 4_000_000  # of a fit; the search would thin more rows than that
_SAMPLE = 5000  # rows that describe all the others well enough


def solve_without_outliers(
    x: np.ndarray, y: np.ndarray, solve: Callable[[np.ndarray, np.ndarray], Solution]
) -> tuple[Solution, tuple[str, ...]]:
    """Return the solution for the rows that can be trusted, and notes on the others.

    Doubtful rows are left out of a fit, and come back if it predicts them. Rows that it misses
    and that lie together are no spikes but a part of the law, and then all rows are fitted.
    """
    if len(x) < _FEWEST_ROWS:
        return solve(x, y), ()
    clipped, far, cleared = np.zeros((3, len(x)), bool)
    for column in map(np.ascontiguousarray, (*x.T, *y.T)):
        clipped |= saturated(column)
        far |= _far(column)

    def solved(flags: np.ndarray) -> Solution:
        rows = well_spread(flags, _MOST_ENTRIES // (x.shape[1] + y.shape[1]))
        return solve(x[rows], y[rows])

    keep = ~(clipped | far)
    if keep.sum() < max(_FEWEST_ROWS, len(x) / 2):
        keep[:] = True
    whole = None
    for attempt in range(1, _MOST_FITS + 1):
        solution = solved(keep)
        whole = solution if keep.all() else whole
        missed, bent = _judged(solution, x, y, keep)
        cleared |= ~keep & ~missed
        # A saturated reading that is not far from the law is still no measurement of it.
        trusted = ~missed & (cleared | ~bent) & ~(clipped & (clipped & missed).any())
        if not _scattered(x, missed & ~clipped) or trusted.sum() < len(x) / 2:
            break
        if whole is not None and trusted.all():
            return whole, ()
        stable = (trusted >= keep).all() and (trusted > keep).mean() < 1e-3
        if stable or attempt == _MOST_FITS:
            return solution, _notes(~trusted & ~keep, clipped)
        keep = trusted
    return whole or solved(np.ones(len(x), bool)), ()


def _far(column: np.ndarray) -> np.ndarray:
    """Values that lie a whole range beyond the usual range, in their logarithm too."""
    low, high = np.quantile(column, [0.05, 0.95])
    ratio = high / low if low * high > 0 else 1.0
    least, most = min(2 * low - high, low / ratio), max(2 * high - low, high * ratio)
    return ((column < least) | (column > most)) & (high > low)


def _judged(
    solution: Solution, x: np.ndarray, y: np.ndarray, fitted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the solution misses, and the fitted ones that it bends to."""
    missed, bent = np.zeros((2, len(x)), bool)
    rows = well_spread(fitted, _SAMPLE)
    for fit, target in zip(solution.chosen, y.T, strict=True):
        terms = [[t] for t in map(solution.space.features.term, fit.weights, fit.coefficients)]
        values = evaluate(terms or [[]], x)
        with np.errstate(all="ignore"):
            squares = (target - values.sum(axis=1)) ** 2
            levels = np.einsum("ij,ij->i", values, values)
            noise = fit_variance(squares[rows], levels[rows])
            rounding = 1e-12 * (levels + np.median(levels[rows]))
            variance = noise.additive + noise.relative * levels + rounding
            missed |= ~(squares <= _SURPRISE**2 * variance)
        if terms and 10 * len(terms) < fitted.sum() <= _SAMPLE:
            columns = np.nan_to_num(values[rows] / np.sqrt(variance[rows, None]))
            bent[rows] |= (np.linalg.qr(columns).Q ** 2).sum(axis=1) > _MOST_LEVERAGE
    return missed, bent


def _scattered(x: np.ndarray, flagged: np.ndarray) -> bool:
    """Are the flagged rows few, and mostly not each other's nearest neighbours?"""
    if flagged.mean() > _MOST_SPIKES:
        return False
    if flagged.sum() < 3:
        return True
    rows = well_spread(np.ones(len(x), bool), _SAMPLE)
    rows = np.union1d(rows, np.flatnonzero(flagged)[:: len(x) // len(rows)])
    places = rankdata(x[rows], axis=0)
    nearest = KDTree(places).query(places[flagged[rows]], k=2)[1]
    return bool(flagged[rows[nearest]].all(axis=1).mean() < 0.6)


def _notes(left_out: np.ndarray, clipped: np.ndarray) -> tuple[str, ...]:
    kinds = {
        "hold a highest or lowest reading that repeats, as from a saturated sensor": clipped,
        "lie far from the law of the others": ~clipped,
    }
    return tuple(
        f"Left out: {len(rows)} row(s) that {what}. The first is row {rows[0]}."
        for what, kind in kinds.items()
        if len(rows := np.flatnonzero(left_out & kind))
    )
