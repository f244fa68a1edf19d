"""Rates that several equations share, in small whole ratios."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import ONE, name
from pcutools.terms._term import Equations, Term

_LARGEST = 3  # stoichiometric coefficient
_MOST_BRANCHES = 3
_MOST_PRODUCTS = 5  # among which branches are looked for
_ROUNDING, _SOLVER, _LOOSEST = 1e-12, 1e-6, 0.05  # shares of a coefficient


class SharedRate(NamedTuple):
    """A rate, and by what multiple of it each variable changes."""

    rate: Term
    changes: tuple[int, ...]

    @property
    def reactants(self) -> np.ndarray:
        """What is used up, and what the rate is a whole power of, as a catalyst's is."""
        return np.maximum(molecularity(self.rate, len(self.changes)), np.negative(self.changes))

    @property
    def is_reaction(self) -> bool:
        """Does it use something up, and stop when that has run out?"""
        losing = {e for e, n in enumerate(self.changes) if n < 0}
        return bool(losing) and losing <= self.rate.variables


def molecularity(rate: Term, n_species: int) -> np.ndarray:
    """For each species, its exponent in the rate if that is whole and positive, and else 0."""
    degrees = [rate.powers[j].degree.real if j in rate.powers else 0 for j in range(n_species)]
    return np.array([int(n) if n > 0 and n % 1 == 0 else 0 for n in degrees])


def elementary(used: np.ndarray, products: list[int]) -> Iterator[tuple[int, ...]]:
    """The changes by which `used` turns into none, one or two of `products`."""
    for count in range(3):
        for made in itertools.combinations_with_replacement(products, count):
            if (changes := np.bincount(made, minlength=len(used)) - used).any():
                yield tuple(changes.tolist())


def shared_rates(
    equations: Equations,
    slack: Callable[[Term], float] = lambda term: _ROUNDING * abs(term.coefficient),
    form: Callable[[Term], Hashable] = lambda term: term.factors,
) -> list[SharedRate]:
    """Write the terms of each `form` as fewer reactions than they have coefficients, if possible.

    Each coefficient may move by its `slack`.
    """
    groups: dict[Hashable, dict[int, Term]] = {}
    for e, terms in enumerate(equations):
        for term in terms:
            if term.factors and term.coefficient and not term.coefficient.imag:
                groups.setdefault(form(term), {})[e] = term
    found = []
    for group in groups.values():
        # One equation may have a yield of its own.
        parts = [group, *({e: t for e, t in group.items() if e != out} for out in group)]
        options = (_fewest(part, len(equations), slack) for part in parts if len(part) > 1)
        found += next(filter(None, options), [])
    return found


def _fewest(group: dict[int, Term], d: int, slack: Callable[[Term], float]) -> list[SharedRate]:
    rows, unit = list(group), next(iter(group.values()))
    values = np.array([term.coefficient.real for term in group.values()])
    slacks = np.array([slack(term) for term in group.values()])
    singles = np.zeros((2, d), int)
    singles[:, rows] = np.round(np.outer([1, 2], values) / np.abs(values).min()).clip(-99, 99)
    options = [[s] for s in singles if np.abs(s).max() <= _LARGEST]
    used, gaining = molecularity(unit, d), [e for e in rows if group[e].coefficient.real > 0]
    if len(gaining) <= _MOST_PRODUCTS:
        branches = [s for s in elementary(used, gaining) if {*np.flatnonzero(s)} <= {*rows}]
        for size in range(2, min(len(rows) - 1, _MOST_BRANCHES) + 1):
            options += map(list, itertools.combinations(np.array(branches), size))
    for option in options:
        design = np.transpose(option)[rows] / slacks[:, None]
        rates, _, rank, _ = np.linalg.lstsq(design, values / slacks)
        fits = rank == len(option) and (np.abs(design @ rates - values / slacks) <= 1).all()
        if fits and (rates > 0).all():
            shared = [
                SharedRate(replace(unit, coefficient=rate, stderr=None), tuple(changes.tolist()))
                for rate, changes in zip(rates.tolist(), option, strict=True)
            ]
            if all(rate.is_reaction for rate in shared):
                return shared
    return []


def with_exact_ratios(equations: Equations) -> Equations:
    """Tie the rates that agree, within their errors, with being shared."""

    def slack(term: Term) -> float:
        size = abs(term.coefficient)
        return min(max(3 * (term.stderr or 0), _SOLVER * size), _LOOSEST * size)

    def form(term: Term) -> Hashable:
        columns = [str(j) for j in range(1 + max(term.variables, default=0))]
        return as_expression(
            term, columns, lambda role, v, _: ONE if role == "c" else name(f"{v:.4g}")
        )

    def exact(e: int, term: Term) -> Term:
        own = [r for r in rates if r.changes[e] and form(r.rate) == form(term)]
        total = sum(rate.coefficient * changes[e] for rate, changes in own)
        return Term(total, own[0].rate.factors, term.stderr) if own else term

    rates = shared_rates(equations, slack, form)
    return [[exact(e, term) for term in terms] for e, terms in enumerate(equations)]


def conserved(equations: Equations) -> np.ndarray:
    """As rows, the weights of the sums of variables that first-order equations keep constant."""
    from scipy.linalg import null_space

    units: dict[Hashable, np.ndarray] = {}
    for e, terms in enumerate(equations):
        for term in terms:
            units.setdefault(term.factors, np.zeros(len(equations)))[e] += term.coefficient.real
    rows = [row / np.abs(row).max() for row in units.values() if row.any()]
    return null_space(np.reshape(rows, (-1, len(equations))), rcond=100 * _ROUNDING).T
