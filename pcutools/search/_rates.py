"""A short search for rates: sums of gates and powers, for hundreds of equations at once.

Each equation has a few variables of its own, never negative and scaled to reach about 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from pcutools.search._archive import Archive
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._moves import addition_scores, with_unit
from pcutools.search._pool import Pool
from pcutools.search._projection import BROKEN_RULE, batches, fit
from pcutools.search._workspace import Workspace

_ROUNDS = 8
_STEPS = 9
_CHILDREN = 3
_PATCH, _LITTLE = 0.15, 10.0  # in ln RSS; times the problem's offset
_DECAYS = np.array([-0.3, -3.0])
_KNOTS = np.array([-0.4, -1.2, -2.2, -3.4, -4.8])  # starting thresholds, as logarithms


@dataclass(frozen=True)
class Rate:
    """The best sum for one equation.

    `irreplaceable` gives, for each of its variables, by how much ln RSS rises in the best sum
    that was found without that variable, net of the price of its parameters.
    """

    best: Candidate
    irreplaceable: dict[int, float]
    explained: float


def search_rates(space: Workspace, most_factors: np.ndarray) -> list[Rate]:
    """Grow each equation's leader, and its rivals that must do without one of its variables."""
    features, archive = space.features, Archive(space)
    equations = range(len(space.rules))
    pool = Pool(space, _starting_units(features, _KNOTS))
    constants = fresh = fit(space, [Candidate.pinned(e, _zeros(features)) for e in equations])
    tried: set[object] = set()
    for number in range(_ROUNDS):
        for candidate in fresh:
            archive.record(candidate)
        parents = [pair for e in equations for pair in _leaders(archive, e).items()]
        if number == 1 and features.n_variables > _CHILDREN:
            # The best single regulator is often a stand-in for a pair, so each gets a partner.
            parents += [(-1, c) for c in fresh if c.score < BROKEN_RULE / 2]
        parents = [(j, c) for j, c in parents if _is_new(tried, (j, _structure(features, c)))]
        growing = [(j, c) for j, c in parents if _factors(features, c) < most_factors[c.equation]]
        children = [child for j, c in parents if j < 0 for child in _simpler(features, c)]
        children += _grown(pool, growing)
        children = [c for c in children if _is_new(tried, _structure(features, c))]
        if not (fresh := fit(space, children, steps=_STEPS)):
            break
        negative = [c for c in fresh if c.coefficients.min() < 0 and c.size > 1]
        fresh += fit(
            space, [c.without(int(c.coefficients.argmin())) for c in negative], steps=_STEPS
        )
    for candidate in fresh:
        archive.record(candidate)
    archive.polish({id(c): c for e in equations for c in _leaders(archive, e).values()}.values())
    return [_rate(archive, constant) for constant in constants]


def _rate(archive: Archive, constant: Candidate) -> Rate:
    leaders = _leaders(archive, constant.equation)
    best, cost = leaders.pop(-1), partial(_cost, archive.space)
    rises = {j: cost(rival) - cost(best) for j, rival in leaders.items()}
    return Rate(best, rises, 1 - best.rss / constant.rss if rises else 0.0)


def _is_new(seen: set[object], key: object) -> bool:
    new = key not in seen
    seen.add(key)
    return new


def _zeros(features: Features) -> np.ndarray:
    return np.zeros((1, features.width))


def _uses(features: Features, weights: np.ndarray) -> np.ndarray:
    """(units, variables)"""
    at = features.layout
    return np.any([weights[..., block] != 0 for block in (at.exponent, at.rate, at.hill)], axis=0)


def _factors(features: Features, candidate: Candidate) -> int:
    return int(np.count_nonzero(candidate.weights[:, features.layout.variable >= 0]))


def _structure(features: Features, candidate: Candidate) -> tuple[int, tuple[bytes, ...]]:
    signs = np.sign(candidate.weights[:, features.layout.variable >= 0]).astype(np.int8)
    return candidate.equation, tuple(sorted(row.tobytes() for row in signs))


def _cost(space: Workspace, candidate: Candidate) -> float:
    """The score per observation, with factors that cost more once little is left to explain.

    There a slight gain only patches what the model approximates.
    """
    scorer, e = space.scorer, candidate.equation
    left = min(candidate.rss / (scorer.offset[e] + 1e-300) / _LITTLE, 100)
    surcharge = _PATCH * _factors(space.features, candidate) / (1 + left**4)
    return float(candidate.score / scorer.count[e] + surcharge)


def _leaders(archive: Archive, equation: int) -> dict[int, Candidate]:
    """The best candidate, under −1, and the best without each of its variables."""
    ranking = sorted(archive.ranking(equation), key=partial(_cost, archive.space))
    features = archive.space.features
    return {-1: ranking[0]} | {
        j: next(c for c in ranking if not _uses(features, c.weights)[:, j].any())
        for j in np.flatnonzero(_uses(features, ranking[0].weights).any(axis=0)).tolist()
    }


def _starting_units(features: Features, knots: np.ndarray) -> np.ndarray:
    """For each variable: itself, and a rising and a falling gate at each knot."""
    at, m = features.layout, features.n_variables
    hills = np.r_[0, np.repeat([2.0, -2.0], len(knots))]
    units = np.zeros((m, len(hills), features.width))
    units[:, 0, at.exponent] = np.eye(m)
    units[..., at.hill] = np.eye(m)[:, None] * hills[:, None]
    units[..., at.threshold.start] = -hills * np.r_[0, knots, knots]
    return units.reshape(-1, features.width)


def _freed(features: Features, equation: int, weights: np.ndarray) -> Candidate:
    at = features.layout
    weights[:, at.threshold] *= weights[:, at.hill].any(axis=1, keepdims=True)
    free = weights != 0
    free[:, at.threshold] = free[:, at.hill].any(axis=1, keepdims=True)
    return Candidate(equation, weights, free).distinct()


def _simpler(features: Features, parent: Candidate) -> Iterator[Candidate]:
    """Drop a unit, a factor or a variable, or let a gate that hardly saturates be a power."""
    at, e = features.layout, parent.equation
    yield from (parent.without(k) for k in range(parent.size) if parent.size > 1)
    for k, slot in zip(*np.nonzero(parent.weights * (at.variable >= 0)), strict=True):
        one, every = parent.weights.copy(), parent.weights.copy()
        one[k, slot] = every[:, at.variable == at.variable[slot]] = 0
        yield from (_freed(features, e, one), _freed(features, e, every))
    hills = parent.weights[:, at.hill]
    far = (hills >= 0).all(axis=1) & (parent.weights[:, at.threshold.start] < 0)
    for k in np.flatnonzero(far):
        weights = parent.weights.copy()
        weights[k, at.exponent], weights[k, at.hill] = weights[k, at.exponent] + hills[k], 0
        yield _freed(features, e, weights)


def _products(features: Features, parent: Candidate) -> tuple[np.ndarray, np.ndarray]:
    """Each unit with one more factor, and the unit that it came from."""
    # A unit has one gate, so a second repressor acts through a decaying exponential.
    decays = np.zeros((len(_DECAYS), features.n_variables, features.width))
    decays[..., features.layout.rate] = _DECAYS[:, None, None] * np.eye(features.n_variables)
    factors = np.concatenate([_starting_units(features, _KNOTS[::2]), *decays])
    own = np.flatnonzero(parent.weights.any(axis=1))
    units = parent.weights[own, None]
    # A variable enters a unit once, by one kind of factor.
    apart = ~(_uses(features, units) & _uses(features, factors)).any(axis=2)
    # A gate on several variables is pliable enough to stand in for the true regulator's.
    apart &= ~(
        units[..., features.layout.hill].any(axis=2) & factors[:, features.layout.hill].any(axis=1)
    )
    return (units + factors)[apart], own[np.nonzero(apart)[0]]


def _grown(pool: Pool, parents: list[tuple[int, Candidate]]) -> Iterator[Candidate]:
    """Add the factors that best explain the residual, once the parent's tangents are removed."""
    space, features = pool.space, pool.space.features
    for group in batches(space, [parent for _, parent in parents], extra=len(pool.units)):
        bars, members = zip(*(parents[i] for i in group), strict=True)
        products, origins = zip(*(_products(features, parent) for parent in members), strict=True)
        scores = addition_scores(pool, members, products, positive=True)
        for i, (barred, parent) in enumerate(zip(bars, members, strict=True)):
            units = np.concatenate([pool.units, products[i]])
            admitted = space.rules[parent.equation].admits(units)
            score = np.where(admitted, scores[i, : len(units)], np.inf)
            if barred >= 0:
                score[_uses(features, units)[:, barred]] = np.inf
            order = np.argsort(score)[: np.isfinite(score).sum()]
            sources = np.r_[np.full(len(pool.units), -1), origins[i]]
            children = _children(features, parent, units[order], sources[order])
            yield from islice(children, _breadth(features, parent, barred))


def _breadth(features: Features, parent: Candidate, barred: int) -> int:
    """How many children a parent gets. The constant gets one for each variable."""
    if not parent.weights.any():
        return features.n_variables
    if barred >= 0:
        return _CHILDREN - 1
    return _CHILDREN if features.n_variables <= _CHILDREN else 2 * _CHILDREN


def _children(
    features: Features, parent: Candidate, units: np.ndarray, origins: np.ndarray
) -> Iterator[Candidate]:
    """The parent with each unit, in place of its origin. Units on like variables count once."""
    seen: set[object] = set()
    for unit, origin in zip(units, origins.tolist(), strict=True):
        if _is_new(seen, (origin, _uses(features, unit).tobytes())):
            child = with_unit(parent if origin < 0 else parent.without(origin), unit)
            yield _freed(features, parent.equation, with_unit(child, _zeros(features)[0]).weights)
