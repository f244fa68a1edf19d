"""Pairs of parameters that fit as well with their values exchanged.

Two stages in a row, of which the first is not measured, are the usual case.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._problem import Pass
from pcutools.estimation._solver import levels, misfit, solve

_MOST_PARAMETERS = 10


def exchanges(fit: Pass) -> Iterator[tuple[tuple[str, str], Pass]]:
    """Yield each such pair, with the other fit."""
    problem, space = fit.problem, fit.problem.space
    seen = {*(output.value for output in space.outputs), *(rate.value for rate in space.rates)}
    if seen >= set(space.states) or len(space.parameters) > _MOST_PARAMETERS:
        return
    low, high = problem.bounds
    for (a, first), (b, second) in combinations(enumerate(space.parameters), 2):
        own, other = problem.slots[:, a], problem.slots[:, b]
        values = fit.values.copy()
        values[own], values[other] = fit.values[other], fit.values[own]
        alike = (first in space.per_run) == (second in space.per_run)
        if not alike or (values < low).any() or (values > high).any():
            continue
        trial = problem.run(values, fit.noise)
        if not trial.complete or _share_left(trial, np.r_[own, other]) > 0.2:
            continue
        trial, _ = solve(trial, precision=0.1, iterations=8)
        gap = np.abs(fit.values[own] - fit.values[other])
        stayed = np.abs(trial.values - values)[[own, other]].max(axis=0) < 0.1 * gap
        apart = gap > 0.1 * np.abs(fit.values[own])
        if (stayed & apart).mean() > 0.5 and misfit(trial) < misfit(fit) + 2:
            yield (first, second), trial


def _share_left(fit: Pass, held: np.ndarray) -> float:
    """The share of the squared residuals that a linear step of the other values would leave."""
    information, gradient = fit.normal_equations(1 / levels(fit))
    free = np.setdiff1d(np.arange(len(gradient)), held)
    if not np.isfinite(information).all():
        return 1.0
    covariance, _ = inverted(information[np.ix_(free, free)], fit.spans[free])
    return 1 - gradient[free] @ covariance @ gradient[free] / fit.problem.readings.counts.sum()
