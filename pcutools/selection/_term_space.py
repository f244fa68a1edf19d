"""The columns of the laws of some orders, and the terms that are offered in them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pcutools.search._features import Features
from pcutools.search._term_units import to_unit
from pcutools.selection._structure import (
    COUPLING,
    LINEAR,
    Orders,
    Structure,
    term_price,
)
from pcutools.statespace import Readings
from pcutools.terms import SINE, Cosine, Factor, Logarithm, Power, SignedPower, Term, evaluate
from pcutools.terms._orders import rates_among, state_names

if TYPE_CHECKING:
    from pcutools.selection._scene import Scene

_MOST_TERMS = 130  # in the pool, over all equations


def swings(x: np.ndarray) -> bool:
    """Does it take both signs, by more than noise about a start at zero would?"""
    low, high = np.quantile(x, [0.05, 0.95])
    return bool(min(high, -low) > 0.1 * (high - low))


class TermSpace:
    """The states and the inputs, with rough samples of them.

    State j is derivative `levels[j]` of variable `owners[j]`. Equation e gives the rate of state
    `rows[e]`.
    """

    def __init__(self, scene: Scene, orders: Orders) -> None:
        self.scene, self.orders = scene, orders
        self.states = state_names(dict(zip(scene.names, orders, strict=True)))
        self.columns = (*self.states, *scene.inputs)
        places = [(e, k) for k in range(max(orders)) for e, n in enumerate(orders) if k < n]
        self.owners, self.levels = map(list, zip(*places, strict=True))
        self.rows = [places.index((e, n - 1)) for e, n in enumerate(orders)]
        self.velocities = {e: j for j, (e, k) in enumerate(places) if k == 1}
        readings = scene.coarse
        self.samples = np.concatenate([self.rough(readings, run, 3) for run in readings.runs])
        self.features = replace(Features.of(self.samples), rich=scene.shapes)
        self.rules = scene.rules(self.features, columns=self.columns)
        self.constrained = any(not rules.is_free for rules in self.rules)
        self.scales = readings.spreads[self.owners] / readings.time_scale ** np.array(self.levels)
        low, high = self.samples.min(axis=0), self.samples.max(axis=0)
        self.offsets = (np.maximum(low, -high).clip(0) / np.maximum(high - low, 1e-300)).tolist()
        self._sizes: dict[tuple[Factor, ...], float] = {}

    def rough(self, readings: Readings, run: slice, per_scale: int) -> np.ndarray:
        """The columns in a run. Velocities are differences over so many parts of a time scale."""
        t, filled = readings.t[run], self.scene.filled(readings, run).T
        reach = max(readings.time_scale / per_scale, readings.step / 2)
        after, before = np.minimum(t + reach, t[-1]), np.maximum(t - reach, t[0])
        spans, states = np.maximum(after - before, 1e-300), []
        for owner, level in zip(self.owners, self.levels, strict=True):
            x = filled[owner]
            for _ in range(level):
                x = (np.interp(after, t, x) - np.interp(before, t, x)) / spans
            states.append(x)
        return np.column_stack([*states, *filled[len(self.orders) :]])

    def price(self, equation: int, term: Term, *, again: bool = False) -> float:
        """A form that has been described for another equation costs no more than a linear one."""
        coupled = any(self.owners[j] != equation for j in term.variables if j < len(self.states))
        first_order = len(self.states) == len(self.orders)
        if len(self.orders) > 2 and first_order and term.is_linear and term.variables == {equation}:
            return 0.0  # in a network, most variables also relax by themselves
        if term.factors in self.quotients(equation):  # as a quadratic term with a reciprocal
            term = Term(1.0, (Power(equation, -1), Power(self.velocities[equation], 1)))
        return (LINEAR if again else term_price(term, self.offsets)) + COUPLING * coupled

    def reaction_price(self, unit: Term, changes: Sequence[int]) -> float:
        """That of its rate, and of naming each product among the species."""
        used = np.zeros(len(changes))
        for j in unit.variables & {*range(len(changes))}:
            used[j] = max(round(unit.powers[j].degree.real), 1) if j in unit.powers else 1
        products = float(np.abs(used + changes).sum())
        return term_price(unit, self.offsets) + products * LINEAR

    def size(self, equation: int, term: Term) -> float:
        """The coefficient at which a term would move its variable on the data's time scale."""
        if term.factors not in self._sizes:
            values = evaluate(
                [[Term(1.0, term.factors)]], self.samples[:: 1 + len(self.samples) // 100]
            )
            self._sizes[term.factors] = (
                float(np.abs(values[np.isfinite(values)]).sum() / len(values)) or 1.0
            )
        rate = self.scales[self.rows[equation]]
        return rate / self.scene.coarse.time_scale / self._sizes[term.factors]

    def required(self, equation: int) -> list[Term]:
        return [self.features.term(unit, 1.0) for unit in self.rules[equation].required]

    def admits(self, equation: int, term: Term) -> bool:
        if not self.constrained:
            return True
        unit = to_unit(self.features, Term(1.0, term.factors))
        return unit is not None and bool(self.rules[equation].admits(unit[0][None])[0])

    def allows(self, structure: Structure) -> bool:
        """Does a fitted law keep to the constraints, and to the signs that its terms imply?"""
        for e, (rules, terms) in enumerate(zip(self.rules, structure.equations, strict=True)):
            # The coefficient of x'²/x is the power of x that multiplied the unmeasured partner.
            if any(t.factors in self.quotients(e)[:1] and t.coefficient.real < 0.25 for t in terms):
                return False
            if len(terms) > rules.max_units:
                return False
            if rules.is_free:
                continue
            found = [to_unit(self.features, term) for term in terms]
            units = np.reshape([pair[0] for pair in found if pair], (1, -1, self.features.width))
            signs = np.array([[pair[1] for pair in found if pair]]) / self.features.gain(units)
            if rules.broken(units, signs, np.ones(signs.shape, bool))[0]:
                return False
        return True

    @cached_property
    def one_way(self) -> set[int]:
        """The variables of a raised order that never turn, while nothing else changes.

        Their velocity is then a function of their position, so any such term fits as another does.
        """
        alone = len(self.orders) == 1 and not self.scene.inputs
        raised = alone and self.orders != self.scene.lowest
        return {e for e, j in self.velocities.items() if raised and not swings(self.samples[:, j])}

    def quotients(self, equation: int) -> list[tuple[Factor, ...]]:
        """x'²/x and x'/x, which are left when a partner that multiplies an amount is eliminated."""
        near_zero = self.scene.amounts[equation] and self.offsets[equation] < 1
        if self.orders[equation] != 2 or not near_zero or equation in self.one_way:
            return []
        return [(Power(equation, -1), Power(self.velocities[equation], n)) for n in (2, 1)]

    def products(self, degree: int) -> list[Term]:
        """The products of so many columns. The rate of an input enters only by itself."""
        varying = np.flatnonzero(self.features.varies).tolist()
        rates = rates_among(self.scene.inputs)
        usable = [j for j in varying if degree == 1 or self.columns[j] not in rates]
        return [
            Term(1.0, tuple(Power(j, own.count(j)) for j in sorted({*own})))
            for own in itertools.combinations_with_replacement(usable, degree)
        ]

    def offered(self, equation: int) -> list[Term]:
        if equation in self.one_way:
            speed = self.velocities[equation]
            return [term for term in self.pool if term.is_linear or term.variables == {speed}]
        return [*self.pool, *(Term(1.0, factors) for factors in self.quotients(equation))]

    @cached_property
    def pool(self) -> list[Term]:
        """The terms that are offered to every equation, beside those of the search."""
        features, d = self.features, len(self.orders)
        others: list[Sequence[Factor]] = []
        for j in {j for term in self.products(2) for j in term.variables}:
            positive = not (features.signed[j] or features.negative[j])
            if swings(self.samples[:, j]) and (
                j in self.velocities.values() or len(self.states) == d
            ):
                others += [[SignedPower(j, 2)], [SignedPower(j, 0)]]
            if j < d and positive and self.orders[j] == 1:
                growth: list[Sequence[Factor]] = [[Power(j, 0.5)], [Power(j, 1), Logarithm((j,))]]
                others += growth[: 1 + self.scene.shapes]
            if j < d and self.scene.shapes and 0.5 < np.ptp(self.samples[:, j]) < 4 * np.pi:
                others += [[Cosine((j,), (1.0,), phase)] for phase in (SINE, 0.0)]
        pool = [Term(1.0), *self.products(1)]
        for more in (self.products(2), [Term(1.0, tuple(f)) for f in others], self.products(3)):
            if d * (len(pool) + len(more)) <= _MOST_TERMS:
                pool += more
        return pool
