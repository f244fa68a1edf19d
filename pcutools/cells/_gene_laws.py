"""Poses each gene's rate to the trainer as a function of its shortlist, and reads the result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pcutools.cells._expression import ratio
from pcutools.search._features import Features
from pcutools.search._problem import Problem
from pcutools.search._rates import Rate, search_rates
from pcutools.search._rules import Rules
from pcutools.search._unit_terms import ordered
from pcutools.search._workspace import Workspace
from pcutools.terms import Term

_MOST_FACTORS = 4
_CELLS_PER_FACTOR = 15  # with a rate above zero: a few steep factors can hit fewer exactly
_STEEPEST_POWER = 8.0
# From 1 up, a gate has a finite slope at 0. At exactly 1, a threshold between a count of 0 and one
# of 1, where there are no data, could make that slope anything.
_LEAST_HILL, _LEAST_HILL_ON_COUNTS = 1.0, 1.1
# The model itself errs by this share of the variance: u lags behind its rate.
_PRECISION = 3e-4
# Nor are residuals independent, so more cells than this are no more evidence.
_MOST_COUNT = 2000
_ENTRIES = 300_000


@dataclass(frozen=True)
class GeneLaw:
    """A gene's rate in the data's own units. Its terms refer to `variables` by position.

    `irreplaceable` and `explained` are those of `Rate`, for the columns of the levels.
    """

    terms: tuple[Term, ...]
    variables: np.ndarray
    irreplaceable: dict[int, float]
    explained: float


@dataclass(frozen=True)
class Sample:
    """The cells that laws are fitted to.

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

    @cached_property
    def scales(self) -> np.ndarray:
        """The top of each variable's bulk."""
        top = np.quantile(self.levels, 0.99, axis=0, method="higher")
        return np.maximum(top, self.levels.max(axis=0) / 20)


def fit_laws(sample: Sample, shortlists: np.ndarray, device: torch.device) -> list[GeneLaw]:
    """Fit each gene's rate to the variables in its row of `shortlists`, which is padded with −1.

    Genes whose lists are equally long are fitted together.
    """
    lengths, laws = (shortlists >= 0).sum(axis=1), {}
    for gene in np.flatnonzero(lengths == 0).tolist():
        constant = float(np.average(sample.rates[gene], weights=sample.weights[gene] ** 2))
        laws[gene] = GeneLaw((Term(constant, ()),) if constant else (), np.zeros(0, int), {}, 0.0)
    for m in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == m)
        for genes in np.array_split(alike, 1 + len(alike) * len(sample.levels) * m // _ENTRIES):
            lists = np.sort(shortlists[genes], axis=1)[:, -m:]
            informative = np.count_nonzero(sample.rates[genes], axis=1)
            most = np.minimum(np.clip(m, 3, _MOST_FACTORS), informative // _CELLS_PER_FACTOR)
            with torch.inference_mode():
                space = _workspace(sample, genes, lists, device)
                found = search_rates(space, most)
            for gene, rate, columns in zip(genes, found, lists, strict=True):
                laws[gene] = _law(space.features, rate, sample, gene, columns)
    return [laws[gene] for gene in range(len(shortlists))]


def _workspace(
    sample: Sample, genes: np.ndarray, lists: np.ndarray, device: torch.device
) -> Workspace:
    x = ratio(sample.levels[:, lists], sample.scales[lists])
    y, weights = sample.rates[genes], sample.weights[genes]
    y, ones = ratio(y, y.mean(axis=1, keepdims=True)), np.ones(lists.shape[1])
    centred = y - np.average(y, axis=1, weights=weights**2, keepdims=True)
    features = _features(ones)
    problem = replace(
        Problem.pointwise(features, x, y, count=_MOST_COUNT),
        weights=weights,
        offset=_PRECISION * ((centred * weights) ** 2).sum(axis=1),
    )
    rules = [
        replace(
            Rules.none(features),
            lower=ones,
            upper=_STEEPEST_POWER * ones,
            least_hill=np.where(zeros, _LEAST_HILL_ON_COUNTS, _LEAST_HILL),
            positive=True,
        )
        for zeros in sample.has_zero[lists]
    ]
    return Workspace(problem, rules, device)


def _features(scales: np.ndarray) -> Features:
    """Of levels that start at zero."""
    return replace(Features.of(np.outer([0, 2], scales)), rich=True)


def _law(features: Features, rate: Rate, sample: Sample, gene: int, columns: np.ndarray) -> GeneLaw:
    used = sorted(rate.irreplaceable)
    units = rate.best.weights[:, np.isin(features.layout.variable, [-1, *used])]
    coefficients = rate.best.coefficients * sample.rates[gene].mean()
    term = _features(sample.scales[columns[used]]).term
    terms = ordered([term(*pair) for pair in zip(units, coefficients, strict=True) if pair[1]])
    rises = {int(columns[j]): rise for j, rise in rate.irreplaceable.items()}
    return GeneLaw(terms, columns[used], rises, rate.explained)
