"""What the readings cannot determine: single parameters, their combinations, and exchanges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from math import prod

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._estimate import Estimate
from pcutools.estimation._problem import Pass
from pcutools.estimation._search import MOST_SAMPLES, ROUGH, following
from pcutools.estimation._solver import levels, misfit, solve
from pcutools.terms._expression import ONE, Expression, name, total

_MOST_COMBINED = 8
_MOST_EXCHANGED = 10


def undetermined(estimate: Estimate, sizes: np.ndarray) -> list[str]:
    """The parameters whose 95% interval is wider than both their value and their natural size.

    A damping of 0.001 ± 0.002 beside a frequency of 1 is determined: it is about zero.
    """
    reach = estimate.quantile(0.95) * estimate.uncertainty.errors
    loose = ~(reach <= np.maximum(np.abs(estimate.values), sizes))
    return [key for key, is_loose in zip(estimate.names, loose, strict=True) if is_loose]


def determined_combinations(estimate: Estimate, loose: Sequence[str]) -> list[Expression]:
    """Simple products and sums of `loose` parameters that are known to within a half."""
    found, gradients = list[Expression](), list[np.ndarray]()
    sizes = np.abs(estimate.values) + 1e-300
    for expression in _combinations(loose) if len(loose) <= _MOST_COMBINED else ():
        if any(known.names <= expression.names for known in found):
            continue
        value, gradient = estimate.gradient(expression)
        if estimate.quantile(0.95) * estimate.uncertainty.stderr(gradient) < abs(value) / 2:
            rows = [*gradients, gradient * sizes / np.linalg.norm(gradient * sizes)]
            if np.linalg.matrix_rank(np.array(rows), 1e-6) == len(rows) < len(loose):
                found.append(expression)
                gradients = rows
    return found


def _combinations(keys: Sequence[str]) -> Iterator[Expression]:
    for size in (2, 3):
        for first, *others in combinations(map(name, keys), size):
            for signs in product((1, -1), repeat=size - 1):
                above = [x for x, sign in zip(others, signs, strict=True) if sign > 0]
                below = [x for x in others if x not in above]
                yield prod(above, start=first) / prod(below, start=ONE)
                yield total([first, *above, *(-x for x in below)])
            if size == 2:
                a, b = first, others[0]
                yield from (a**2 * b, a * b**2, a**2 / b, a / b**2)


def exchangeable(fit: Pass) -> list[tuple[str, str]]:
    """Pairs of parameters that fit as well with their values exchanged.

    Two stages in a row, of which the first is not measured, are the usual case.
    """
    space = fit.problem.space
    seen = {*(output.value for output in space.outputs), *(rate.value for rate in space.rates)}
    k = len(space.parameters) - len(space.sensors)
    if seen >= set(space.states) or k > _MOST_EXCHANGED or fit.noise.process.any():
        return []
    readings = fit.problem.readings.coarsened(MOST_SAMPLES)
    problem = replace(fit.problem, readings=readings, tolerance=ROUGH, patience=25)
    noise, (low, high) = following(problem, np.inf), problem.bounds
    present, pairs = misfit(problem.run(fit.values, noise)), []
    for a, b in combinations(range(k), 2):
        own, other = problem.slots[:, a], problem.slots[:, b]
        values = fit.values.copy()
        values[own], values[other] = fit.values[other], fit.values[own]
        alike = (space.parameters[a] in space.per_run) == (space.parameters[b] in space.per_run)
        if not alike or (values < low).any() or (values > high).any():
            continue
        trial = problem.run(values, noise)
        if not trial.complete or _share_left(trial, np.r_[own, other]) > 0.2:
            continue
        trial, _ = solve(trial, precision=0.1, iterations=8)
        gap = np.abs(fit.values[own] - fit.values[other])
        stayed = np.abs(trial.values - values)[[own, other]].max(axis=0) < 0.1 * gap
        apart = gap > 0.1 * np.abs(fit.values[own])
        if (stayed & apart).mean() > 0.5 and misfit(trial) < present + 2:
            pairs.append((space.parameters[a], space.parameters[b]))
    return pairs


def _share_left(fit: Pass, held: np.ndarray) -> float:
    """The share of the squared residuals that a linear step of the other values would leave."""
    information, gradient = fit.normal_equations(1 / levels(fit))
    free = np.setdiff1d(np.arange(len(gradient)), held)
    if not np.isfinite(information).all():
        return 1.0
    covariance, _ = inverted(information[np.ix_(free, free)], fit.spans[free])
    return 1 - gradient[free] @ covariance @ gradient[free] / fit.problem.readings.counts.sum()
