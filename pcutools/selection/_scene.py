"""The readings of a search, and the terms that each order may use on them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcutools.problems import Features, Rules
from pcutools.problems._term_units import to_unit
from pcutools.selection._structure import COUPLING, DRAINS, ORDER, Structure, term_price
from pcutools.statespace import TIME, Readings
from pcutools.terms import SINE, Cosine, Factor, Logarithm, Power, SignedPower, Term, evaluate
from pcutools.terms._orders import state_names

_MOST_SAMPLES = 1000  # on which laws are proposed
_NEAR_ZERO = 0.25  # of the range
_FEW_TURNS = 9  # time scales of the data: about a period and a half
_MOST_TERMS = 130  # in the pool, over all equations


@dataclass(frozen=True)
class Scene:
    """`rules(features, columns=…)` gives the user's constraints on each equation."""

    names: tuple[str, ...]
    inputs: tuple[str, ...]  # with time, if laws may use it
    readings: Readings
    rules: Callable[..., list[Rules]]
    orders: tuple[int, ...] = (1,)
    shapes: bool = True
    tick: Callable[[], object] = lambda: None
    _spaces: dict[int, TermSpace] = field(default_factory=dict, init=False)

    @cached_property
    def coarse(self) -> Readings:
        return self.readings.coarsened(_MOST_SAMPLES, per_scale=6, fewest=300)

    def at(self, order: int) -> TermSpace:
        if order not in self._spaces:
            self._spaces[order] = TermSpace(self, order)
        return self._spaces[order]

    def price(self, structure: Structure) -> float:
        """The description length of a law, or infinity if it breaks a constraint."""
        space = self.at(structure.order)
        if not space.allows(structure) or self._repeats_first_order(structure):
            return np.inf
        terms = sum(space.price(e, t) for e, terms in enumerate(structure.equations) for t in terms)
        terms += DRAINS * self._n_drains(structure)
        return terms + structure.flaw_price + ORDER * (structure.order - 1) * len(self.names)

    def _n_drains(self, structure: Structure) -> int:
        """The terms that would go on taking from one of several amounts when it has run out."""
        if structure.order > 1 or len(self.names) == 1 or not self.amounts.all():
            return 0
        low = self.at(1).offsets
        offsets = sum(sensor.kind == "offset" for sensor in structure.sensors)  # they do the same
        return offsets + sum(
            term.coefficient.real < 0 and low[e] < _NEAR_ZERO and e not in term.variables
            for e, terms in enumerate(structure.equations)
            for term in terms
        )

    def _repeats_first_order(self, structure: Structure) -> bool:
        """x'' = b x' is the law x' = a + b x, with a hidden in the start."""
        d = len(self.names)
        terms = [term for own in structure.equations for term in own]
        only_velocities = all(
            t.is_linear and t.variables and min(t.variables) in range(d, 2 * d) for t in terms
        )
        return structure.order > self.orders[0] and only_velocities

    @cached_property
    def amounts(self) -> np.ndarray:
        """Which channels are positive, but for their noise near zero?"""
        y = np.where(self.readings.used, self.readings.y, np.nan)
        return np.nanquantile(y, 0.05, axis=0) > -0.05 * self.readings.spreads

    @cached_property
    def turns(self) -> bool:
        """Does some channel go back and forth? If not, any function of time can be a law."""
        return self.readings.duration > _FEW_TURNS * self.readings.time_scale


class TermSpace:
    """The columns of the laws of one order, with rough samples of them."""

    def __init__(self, scene: Scene, order: int) -> None:
        self.scene, self.order = scene, order
        self.states = state_names(dict.fromkeys(scene.names, order))
        self.columns = (*self.states, *scene.inputs)
        readings = scene.coarse
        self.samples = np.concatenate([self._rough(run) for run in readings.runs])
        self.features = replace(Features.of(self.samples), rich=scene.shapes)
        self.rules = scene.rules(self.features, columns=self.columns)
        self.constrained = any(not rules.is_free for rules in self.rules)
        self.scales = np.concatenate(
            [readings.spreads / readings.time_scale**k for k in range(order)]
        )
        low, high = self.samples.min(axis=0), self.samples.max(axis=0)
        self.offsets = (np.maximum(low, -high).clip(0) / np.maximum(high - low, 1e-300)).tolist()
        self._sizes: dict[tuple[Factor, ...], float] = {}

    def _rough(self, run: slice) -> np.ndarray:
        readings = self.scene.coarse
        t, k = readings.t[run], iter(readings.u[run].T)
        columns = [
            np.where(used, y, np.nan)
            for y, used in zip(readings.y[run].T, readings.used[run].T, strict=True)
        ]
        columns += [t if key == TIME else next(k) for key in self.scene.inputs]
        filled = [
            np.interp(t, t[known], x[known])
            if (known := np.isfinite(x)).any()
            else np.zeros(len(t))
            for x in columns
        ]
        d, reach = len(self.scene.names), max(readings.time_scale / 3, readings.step / 2)
        after, before = np.minimum(t + reach, t[-1]), np.maximum(t - reach, t[0])
        slopes = [
            (np.interp(after, t, x) - np.interp(before, t, x)) / np.maximum(after - before, 1e-300)
            for x in filled[:d] * (self.order - 1)
        ]
        return np.column_stack([*filled[:d], *slopes, *filled[d:]])

    def price(self, equation: int, term: Term) -> float:
        d = len(self.scene.names)
        coupled = any(j % d != equation for j in term.variables if j < len(self.states))
        if d > 2 and self.order == 1 and term.is_linear and term.variables == {equation}:
            return 0.0  # in a network, most variables also relax by themselves
        return term_price(term, self.offsets) + COUPLING * coupled

    def size(self, equation: int, term: Term) -> float:
        """The coefficient at which a term would move its variable on the data's time scale."""
        if term.factors not in self._sizes:
            values = evaluate(
                [[Term(1.0, term.factors)]], self.samples[:: 1 + len(self.samples) // 100]
            )
            self._sizes[term.factors] = (
                float(np.abs(values[np.isfinite(values)]).sum() / len(values)) or 1.0
            )
        rate = self.scales[len(self.states) - len(self.scene.names) + equation]
        return rate / self.scene.coarse.time_scale / self._sizes[term.factors]

    def required(self, equation: int) -> list[Term]:
        return [self.features.term(unit, 1.0) for unit in self.rules[equation].required]

    def admits(self, equation: int, term: Term) -> bool:
        if not self.constrained:
            return True
        unit = to_unit(self.features, Term(1.0, term.factors))
        return unit is not None and bool(self.rules[equation].admits(unit[0][None])[0])

    def allows(self, structure: Structure) -> bool:
        """Does a fitted law keep to the constraints?"""
        for rules, terms in zip(self.rules, structure.equations, strict=True):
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
    def pool(self) -> list[Term]:
        """The terms that are offered to every equation, beside those of the search."""
        features, d = self.features, len(self.scene.names)
        varying = np.flatnonzero(features.varies).tolist()
        velocities = range(d, len(self.states))

        def products(degree: int) -> list[Sequence[Factor]]:
            chosen = itertools.combinations_with_replacement(varying, degree)
            return [[Power(j, own.count(j)) for j in sorted({*own})] for own in chosen]

        others: list[Sequence[Factor]] = []
        for j in varying:
            positive = not (features.signed[j] or features.negative[j])
            low, high = np.quantile(self.samples[:, j], [0.05, 0.95])
            swings = min(high, -low) > 0.1 * (high - low)
            if swings and (j in velocities or self.order == 1):
                others += [[SignedPower(j, 2)], [SignedPower(j, 0)]]
            if j < d and positive:
                growth: list[Sequence[Factor]] = [[Power(j, 0.5)], [Power(j, 1), Logarithm((j,))]]
                others += growth[: 1 + self.scene.shapes] * (self.order == 1)
                others += [[Power(j, -1), Power(j + d, 2)]] * (
                    self.order == 2 and not features.has_zero[j]
                )
            if j < d and self.scene.shapes and 0.5 < np.ptp(self.samples[:, j]) < 4 * np.pi:
                others += [[Cosine((j,), (1.0,), phase)] for phase in (SINE, 0.0)]
        pool: list[Sequence[Factor]] = [[], *products(1)]
        for more in (products(2), others, products(3)):
            if d * (len(pool) + len(more)) <= _MOST_TERMS:
                pool += more
        return [Term(1.0, tuple(factors)) for factors in pool]
