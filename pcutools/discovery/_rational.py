"""Rational rates in precise samples: f = N/D, so that f·D − N = 0 is linear in the unknowns.

Any smooth function is close to a ratio of polynomials. A ratio is believed only if it fits far
better than every simpler one, which the steps of a series do not.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pcutools.search._problem import Problem
from pcutools.search._unit_terms import ordered
from pcutools.selection._regression import Regression
from pcutools.terms import Factor, Formula, Power, Saturation, Term, evaluate
from pcutools.terms._conversion import as_expression, with_constants
from pcutools.terms._expression import ONE, number, total

_MOST_VARIABLES = 6
_ROWS = 400
_MOST_SUBSETS = 50_000
_EXACT = 1e-4  # of the rate
_SHARP = 300.0  # times the RMS residual
_Monomial = tuple[int, ...]
_Polynomial = dict[_Monomial, float]


def rational_rate(problem: Problem, equation: int) -> tuple[tuple[Term, ...], float] | None:
    """The terms and their relative error, if they have a denominator that no saturation has."""
    features, problem = problem.features, problem.thinned(_ROWS)
    if features.is_complex or features.varies.sum() > _MOST_VARIABLES or problem.x.ndim > 2:
        return None
    x, f, w = problem.x, problem.targets[equation], problem.weights[equation]
    if not (found := _denominator(x / features.scales, f, w, features.varies)):
        return None
    scaled, degree = found
    whole = {m: c / np.prod(features.scales**m) for m, c in scaled.items()}
    parts = list(_factorised(whole))
    options = [sum(s, ()) for k in range(len(parts) + 1) for s in itertools.combinations(parts, k)]
    pool = [
        Term(1.0, (*_powers(m), *below))
        for below in options
        for m in _monomials(features.varies, degree)
    ]
    terms, error = _refitted(_sparse(pool, x, f, w), x, f, w)
    return (terms, error) if error < _EXACT and not all(map(_is_ordinary, terms)) else None


def _monomials(varies: np.ndarray, degree: int) -> list[_Monomial]:
    return [
        tuple(np.bincount(own, minlength=len(varies)).tolist())
        for n in range(degree + 1)
        for own in itertools.combinations_with_replacement(np.flatnonzero(varies).tolist(), n)
    ]


def _powers(monomial: Sequence[int]) -> tuple[Factor, ...]:
    return tuple(Power(j, n) for j, n in enumerate(monomial) if n)


def _denominator(
    x: np.ndarray, f: np.ndarray, w: np.ndarray, varies: np.ndarray
) -> tuple[_Polynomial, int] | None:
    """The simplest D of up to four terms for which f·D is a polynomial, and the latter's degree."""
    below = np.array(_monomials(varies, 2))
    values = (x[:, None] ** below).prod(axis=2)
    sizes = np.linalg.norm(values * (f * w)[:, None], axis=0) + 1e-300
    subsets = {k: np.array([*itertools.combinations(range(len(below)), k)]) for k in (1, 2, 3, 4)}
    if len(subsets[4]):  # four terms are linear, or a product of two sums
        a, b, c, d = below[subsets[4].T]
        subsets[4] = subsets[4][(a + d == b + c).all(axis=1) | (d.sum(axis=1) == 1)]
    tried: list[tuple[int, int, float]] = []
    for degree in range(5 if varies.sum() < 4 else 4):
        above = (x[:, None] ** np.array(_monomials(varies, degree))).prod(axis=2) * w[:, None]
        if 2 * (above.shape[1] + len(below)) > len(x):
            break
        table = np.asarray(np.linalg.qr(np.c_[above, values * (f * w)[:, None] / sizes], "r"))
        left = table[above.shape[1] :, above.shape[1] :]
        for k, own in subsets.items():
            if not len(own):
                continue
            _, singular, vectors = np.linalg.svd(left[:, own].transpose(1, 0, 2), False)
            best = int(singular[:, -1].argmin())
            weights = vectors[best, -1] / sizes[own[best]]
            error, sums = singular[best, -1], values[:, own[best]] @ weights
            simpler = min((e for n, size, e in tried if n <= degree and size <= k), default=1.0)
            tried.append((degree, k, error))
            if error < min(_EXACT, simpler / _SHARP) and abs(np.sign(sums).sum()) == len(sums):
                whole = dict(zip(map(tuple, below[own[best]].tolist()), weights, strict=True))
                return (whole, degree) if k > 1 else None
    return None


def _factorised(whole: _Polynomial) -> Iterator[tuple[Factor, ...]]:
    """The reciprocal of each factor, up to a constant."""
    common = np.array(list(whole), int).min(axis=0)
    if common.any():
        yield _powers((-common).tolist())
    monomials, c = np.array(list(whole)) - common, list(whole.values())
    sums = [(monomials, c)]
    if len(c) == 3 and (monomials[0] + monomials[2] == 2 * monomials[1]).all():
        if np.isrealobj(roots := np.roots(c[::-1])):
            pair = monomials[:2] - monomials[:2].min(axis=0)
            sums = [(pair, [-root, 1.0]) for root in roots]
    elif (
        len(c) == 4
        and (monomials[0] + monomials[3] == monomials[1] + monomials[2]).all()
        and np.isclose(c[0] * c[3], c[1] * c[2], rtol=1e-3, atol=0)
    ):
        pairs = [(monomials[[0, k]], [c[0], c[k]]) for k in (1, 2)]
        sums = [(pair - pair.min(axis=0), own) for pair, own in pairs]
    for monomials, c in sums:
        used = tuple(np.flatnonzero(monomials.any(axis=0)).tolist())
        if len(c) == 2 and not monomials[0].any():
            exponents = tuple(monomials[1, used].astype(float).tolist())
            yield (Saturation(used, exponents, (0.0,) * len(used), float(c[0] / c[1])),)
        else:
            names = [str(k) for k in range(len(used))]
            terms = (
                Term(k / c[0], _powers(m[[*used]].tolist()))
                for m, k in zip(monomials, c, strict=True)
            )
            parts = [as_expression(t, names, lambda _, value, __: number(value)) for t in terms]
            yield (Formula(used, ONE / total(parts)),)


def _sparse(pool: list[Term], x: np.ndarray, f: np.ndarray, w: np.ndarray) -> list[Term]:
    """The fewest and lowest terms of the pool whose sum is f."""
    design, target = evaluate([[term] for term in pool], x) * w[:, None], f * w
    design[:, ~np.isfinite(design).all(axis=0)] = 0
    floor = _EXACT**2 / 100  # the denominator's constants are still rough
    regression = Regression.of(
        design.T @ design, target @ design, target @ target * (1 + floor), np.zeros(len(pool))
    )
    degrees = [sum(abs(power.degree) for power in term.powers.values()) for term in pool]
    prices = 10 + np.array(degrees) / 2 + [len(term.shapes) for term in pool]
    plain = frozenset(k for k, term in enumerate(pool) if len(term.shapes) == len(pool[-1].shapes))
    own = sorted(regression.best(20, prices, plain)[0][1])
    # A division may shorten it, but only if several terms change at once.
    tops = [pool[k].powers for k in own]
    divisors = [
        k
        for k, term in enumerate(pool)
        if any(
            all(j in top and n.degree.real <= top[j].degree.real for j, n in term.powers.items())
            for top in tops
        )
    ]
    for size in range(1, len(own) + 1):
        if math.comb(len(divisors), size) > _MOST_SUBSETS:
            break
        subsets = np.array(
            [*itertools.combinations(divisors if size > 1 else range(len(pool)), size)]
        )
        grams = regression.gram[subsets[:, :, None], subsets[:, None]] + 1e-13 * np.eye(size)
        moments = regression.moments[subsets]
        solutions = np.linalg.solve(grams, moments[..., None])[..., 0]
        exact = (solutions * moments).sum(axis=1) > regression.total * (1 - 2 * floor)
        if exact.any():  # of equal forms, that whose terms cancel least
            own = subsets[exact][np.abs(solutions[exact]).sum(axis=1).argmin()].tolist()
            break
    return [Term(c, pool[k].factors) for k, c in zip(own, regression.solution(own), strict=True)]


def _refitted(
    terms: list[Term], x: np.ndarray, f: np.ndarray, w: np.ndarray
) -> tuple[tuple[Term, ...], float]:
    """Fit the coefficients and the denominators' constants together."""
    from scipy.optimize import least_squares

    terms, first = list(ordered(terms)), list[float]()
    for term in terms:
        as_expression(term, [""] * x.shape[1], lambda _, value, __: first.append(value) or ONE)  # type: ignore[func-returns-value]
    if not terms:
        return (), 1.0
    # Terms that have one denominator keep it so.
    start, places = np.unique(first, return_inverse=True)

    def at(shares: np.ndarray, errors: np.ndarray | None = None) -> tuple[Term, ...]:
        spread = [None] * len(first) if errors is None else (errors * abs(start))[places].tolist()
        fitted = zip((shares * start)[places].tolist(), spread, strict=True)
        return tuple(with_constants(term, fitted) for term in terms)

    scale = np.linalg.norm(f * w)
    fit = least_squares(
        lambda shares: (evaluate([at(shares)], x)[:, 0] - f) * w / scale,
        np.ones(len(start)),
        method="lm",
    )
    error = float(np.linalg.norm(fit.fun))
    variances = np.linalg.pinv(fit.jac.T @ fit.jac).diagonal() * error**2 / (len(f) - len(start))
    return at(fit.x, np.sqrt(variances) + 1e-16), error


def _is_ordinary(term: Term) -> bool:
    """Can the search over product units find it, with its free exponents and its errors?"""
    return len(term.shapes) < 2 and all(
        isinstance(shape, Saturation) and shape.constant > 0 and len(shape.variables) == 1
        for shape in term.shapes
    )
