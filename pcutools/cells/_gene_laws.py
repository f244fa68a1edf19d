"""Poses each gene's rate to the search as a function of its shortlist, and reads the result."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pcutools.cells._expression import ratio
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._moves import relaxed
from pcutools.search._problem import Problem
from pcutools.search._projection import residual
from pcutools.search._rules import Rules
from pcutools.search._search import Search
from pcutools.search._unit_terms import ordered
from pcutools.search._workspace import Workspace
from pcutools.terms import Term

_CELLS_PER_TERM = 15  # with a rate above zero: a few steep terms can hit fewer exactly
_MOST_TERMS = 4
_STEEPEST_POWER = 8.0
# From 1 up, a gate has a finite slope at 0. At exactly 1, a threshold between a count of 0 and one
# of 1, where there are no data, could make that slope anything.
_LEAST_HILL, _LEAST_HILL_ON_COUNTS = 1.0, 1.1
# The model itself errs by this share of the variance: u lags behind its rate.
_PRECISION = 3e-4
_LITTLE = 10.0  # times that share
# Nor are residuals independent, so more cells than this are no more evidence.
_MOST_COUNT = 2000
_KNOTS = np.array([-0.4, -1.2, -2.2, -3.4, -4.8])  # starting thresholds, as logarithms
_SEARCHED_CELLS = 400
_COMPLETE = 0.75
_ENTRIES = 6_000_000


@dataclass(frozen=True)
class GeneLaw:
    """A gene's rate in the data's own units. Its terms refer to `variables` by position.

    Attributes
    ----------
    variables : the columns of the levels that it uses.
    explained : its share of the variance.
    margins : for each variable, how much worse the best score found without it is, per observation.
    kept : below 1 if a driver is missing: see `_kept`.
    """

    terms: tuple[Term, ...]
    variables: np.ndarray
    explained: float
    margins: dict[int, float]
    kept: float


@dataclass(frozen=True)
class Sample:
    """The cells that laws are fitted to, in random order.

    Attributes
    ----------
    levels : (cells, variables)
    has_zero : (variables,), in any cell, fitted or not.
    rates, weights : (genes, cells)
    """

    levels: np.ndarray
    has_zero: np.ndarray
    rates: np.ndarray
    weights: np.ndarray
    device: torch.device

    @cached_property
    def scales(self) -> np.ndarray:
        """The top of each variable's bulk."""
        top = np.quantile(self.levels, 0.99, axis=0, method="higher")
        return np.maximum(top, self.levels.max(axis=0) / 20)

    @cached_property
    def most_terms(self) -> np.ndarray:
        """For each gene, the constant aside."""
        return np.minimum(np.count_nonzero(self.rates, axis=1) // _CELLS_PER_TERM, _MOST_TERMS)


def fit_laws(sample: Sample, lists: Sequence[list[int]], contested: np.ndarray) -> list[GeneLaw]:
    """Fit each gene's rate to its list of variables, and to its rivals if it is `contested`."""
    kinds, laws = np.column_stack([[*map(len, lists)], contested]), {}
    kinds[sample.most_terms == 0, 0] = 0
    for gene in np.flatnonzero(kinds[:, 0] == 0).tolist():
        constant = float(np.average(sample.rates[gene], weights=sample.weights[gene] ** 2))
        laws[gene] = GeneLaw(
            (Term(constant, ()),) if constant else (), np.zeros(0, int), 0.0, {}, 1.0
        )
    for m, rivals in np.unique(kinds[kinds[:, 0] > 0], axis=0).tolist():
        alike = np.flatnonzero((kinds == (m, rivals)).all(axis=1))
        units = _starting_units(_features(np.ones(m)))
        parts = -(-len(alike) * _SEARCHED_CELLS * len(units) // _ENTRIES)
        for genes in np.array_split(alike, min(parts, len(alike))):
            columns = np.sort([lists[gene] for gene in genes.tolist()], axis=1)
            with torch.inference_mode():
                search = _searched(sample, genes, columns, units, bool(rivals))
            for e, gene in enumerate(genes.tolist()):
                laws[gene] = _law(search, e, sample, gene, columns[e])
    return [laws[gene] for gene in range(len(lists))]


def _searched(
    sample: Sample, genes: np.ndarray, lists: np.ndarray, units: np.ndarray, contested: bool
) -> Search:
    """Search on some of the cells, and fit the finalists to all."""
    search = Search(_workspace(sample, genes, lists, _SEARCHED_CELLS))
    search.grow(units, range(len(genes)), contested=contested)
    if len(sample.levels) <= _SEARCHED_CELLS:
        return search
    # What a very close law leaves is the lag, which like cells share: more are no more evidence.
    close = [
        search.best[e].rss < _LITTLE * lag for e, lag in enumerate(search.space.problem.offset)
    ]
    count = np.where(close, _SEARCHED_CELLS, min(len(sample.levels), _MOST_COUNT))
    final = Search(_workspace(sample, genes, lists, len(sample.levels), count))
    finalists = [Candidate.pinned(e, units[:1]) for e in search.best] + [*search.front(contested)]
    final.consider(relaxed(c, final.space.rules[c.equation]) for c in finalists)
    # Where a driver is missing, a longer law would only gather more stand-ins for it.
    complete = [_kept(final, e, sample, gene) == 1 for e, gene in enumerate(genes)]
    if contested and (growing := [e for e in final.best if complete[e] and not close[e]]):
        final.grow(units, growing, contested=True)
    return final


def _starting_units(features: Features) -> np.ndarray:
    """The constant; each variable and its gates; and a gate times another variable or its decay.

    A unit has one gate, so a second activator enters as a power, and a second repressor as a
    decaying exponential.
    """
    at, m = features.layout, features.n_variables
    hills = np.repeat([2.0, -2.0], len(_KNOTS))
    gates, others = np.zeros((m, len(hills), at.width)), np.zeros((m, 2, at.width))
    gates[..., at.hill] = np.eye(m)[:, None] * hills[:, None]
    gates[..., at.threshold.start] = -hills * np.tile(_KNOTS, 2)
    others[:, 0, at.exponent], others[:, 1, at.rate] = np.eye(m), -1.5 * np.eye(m)
    coarse = gates[:, np.tile(np.arange(len(_KNOTS)) % 2 == 0, 2), None]
    products = [coarse[i] + others[j] for i, j in itertools.permutations(range(m), 2)]
    parts = [np.zeros(at.width), others[:, 0], gates, *products]
    return np.concatenate([part.reshape(-1, at.width) for part in parts])


def _workspace(
    sample: Sample,
    genes: np.ndarray,
    lists: np.ndarray,
    cells: int,
    count: np.ndarray | None = None,
) -> Workspace:
    x = ratio(sample.levels[:cells, lists], sample.scales[lists])
    y = ratio(sample.rates[genes, :cells], sample.rates[genes].mean(axis=1, keepdims=True))
    weights, ones = sample.weights[genes, :cells], np.ones(lists.shape[1])
    features = _features(ones)
    problem = replace(
        Problem.pointwise(features, x, y),
        weights=weights,
        count=np.full(len(y), len(x)) if count is None else count,
        offset=_PRECISION * _spread(y, weights),
    )
    rules = [
        replace(
            Rules.none(features),
            lower=ones,
            upper=_STEEPEST_POWER * ones,
            least_hill=np.where(zeros, _LEAST_HILL_ON_COUNTS, _LEAST_HILL),
            max_units=1 + terms,
            positive=True,
        )
        for zeros, terms in zip(sample.has_zero[lists], sample.most_terms[genes], strict=True)
    ]
    return Workspace(problem, rules, sample.device)


def _spread(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of squares that a constant leaves."""
    centred = y - np.average(y, axis=-1, weights=weights**2, keepdims=True)
    return ((centred * weights) ** 2).sum(axis=-1)


def _features(scales: np.ndarray) -> Features:
    """Of levels that start at zero."""
    return replace(Features.of(np.outer([0, 2], scales)), rich=True)


def _law(search: Search, e: int, sample: Sample, gene: int, columns: np.ndarray) -> GeneLaw:
    problem, best, rivals = search.space.problem, search.best[e], search.rivals(e)
    used = list(rivals)
    units = best.weights[:, np.isin(problem.features.layout.variable, [-1, *used])]
    coefficients = best.coefficients * sample.rates[gene].mean()
    term = _features(sample.scales[columns[used]]).term
    terms = ordered([term(*pair) for pair in zip(units, coefficients, strict=True) if pair[1]])
    explained = 1 - best.rss / _spread(problem.targets[e], problem.weights[e]) if used else 0.0
    margins = {
        int(columns[j]): (c.score - best.score) / problem.count[e] for j, c in rivals.items()
    }
    return GeneLaw(terms, columns[used], explained, margins, _kept(search, e, sample, gene))


def _kept(search: Search, e: int, sample: Sample, gene: int) -> float:
    """1, unless the law misses a driver and its regulators partly stand in for that.

    A gene's spliced level remembers its transcription, whatever drove it. Regress u on the law
    and on that level together. If the law is complete, it keeps a weight of 1/(1 + γ) or more: the
    level can only add the noise that it has inherited from u. Of a law that keeps clearly less,
    the share is returned.
    """
    space, best, own = search.space, search.best[e], sample.levels[:, gene]
    if not (best.weights.any() and own.any()):
        return 1.0
    weights = space.problem.weights[e]
    y = space.problem.targets[e] * weights
    powers = [(own / own.mean()) ** power * weights for power in (0, 0.5, 1, 2)]
    share = np.linalg.lstsq(np.column_stack([y - residual(space, best), *powers]), y)[0][0]
    kept = (1 + sample.rates[gene].mean() / own.mean()) * share
    return 1.0 if kept >= _COMPLETE else max(float(kept), 0.05)
