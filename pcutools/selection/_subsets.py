"""New laws from a fitted one, by least squares on its linearisation.

One pass of the filter gives the effect on the predictions of each term of a pool and of each flaw
of a sensor. Any subset of them is then a small linear regression, and a beam search over additions,
removals and exchanges finds those that promise the best score.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._solver import levels
from pcutools.selection._structure import Structure, form_of, n_constants
from pcutools.selection._trial import Proposal, Trial
from pcutools.statespace import Sensor
from pcutools.statespace._space import Probe
from pcutools.terms import Term
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import ONE, number

_WIDTH, _EXPANSIONS = 5, 40
_MOST_SENSORS = 3
_COLLINEAR = 1e-9


class _Item(NamedTuple):
    """A term of one equation, or a flaw, with its place among the values and its present value."""

    equation: int
    part: Term | Sensor
    slot: int
    value: float
    price: float
    constants: int = 1

    @property
    def is_nonlinear(self) -> bool:
        return isinstance(self.part, Term) and not self.part.is_linear


@dataclass(frozen=True)
class Linearised:
    """The regression of a trial's innovations on its items, with the other unknowns taken out."""

    trial: Trial
    items: list[_Item]
    gram: np.ndarray  # with a unit diagonal
    moments: np.ndarray
    total: float
    units: np.ndarray
    locked: frozenset[int]

    @classmethod
    def of(
        cls, trial: Trial, worth: np.ndarray, extra: list[tuple[int, Term]], *, sensors: bool
    ) -> Linearised | None:
        """`extra` holds terms, by equation, that are offered beside the pool."""
        items, probes = _offered(trial, extra, sensors)
        wide = trial.fit.probed(probes)
        if not wide.complete:
            return None
        level = levels(wide) / worth
        information, gradient = wide.normal_equations(1 / level)
        if not np.isfinite(information).all():
            return None
        slots = np.array([item.slot for item in items], int)
        others = np.setdiff1d(np.arange(len(gradient)), slots)
        cross = information[np.ix_(slots, others)]
        inverse = inverted(information[np.ix_(others, others)], wide.spans[others])[0]
        gram = information[np.ix_(slots, slots)] - cross @ inverse @ cross.T
        pull = gradient[slots] - cross @ inverse @ gradient[others]
        total = wide.problem.readings.counts @ (wide.mean_squares() / level)
        total -= gradient[others] @ inverse @ gradient[others]
        values = np.array([item.value for item in items])
        total += values @ (2 * pull + gram @ values)
        alive = gram.diagonal() > _COLLINEAR * information.diagonal()[slots]
        units = np.where(alive, 1 / np.sqrt(np.where(alive, gram.diagonal(), 1)), 0)
        space = trial.scene.at(trial.written.order)
        required = {(e, form_of(t)) for e in range(len(space.rules)) for t in space.required(e)}
        locked = frozenset(
            i
            for i, item in enumerate(items)
            if isinstance(item.part, Term) and (item.equation, form_of(item.part)) in required
        )
        moments = (pull + gram @ values) * units
        return cls(trial, items, gram * units * units[:, None], moments, total, units, locked)

    def best(
        self, weight: float, per_constant: float, digits: float
    ) -> list[tuple[float, frozenset[int]]]:
        """Subsets with the change of score that they promise, best first.

        The score is `weight` × ln of the sum of squares, plus the prices.
        """
        prices = np.array([item.price + per_constant * item.constants for item in self.items])
        prices += [digits * item.constants * item.is_nonlinear for item in self.items]
        flaws = np.array([isinstance(item.part, Sensor) for item in self.items])
        present = frozenset(i for i, item in enumerate(self.items) if item.value)
        floor, scores, expanded = 1e-13 * abs(self.total) + 1e-300, {}, set()

        def expand(subset: frozenset[int]) -> None:
            """Score it, its best additions and its removals."""
            expanded.add(subset)
            own = list(subset)
            inverse = np.linalg.inv(self.gram[np.ix_(own, own)] + 1e-12 * np.eye(len(own)))
            solution, cross = inverse @ self.moments[own], self.gram[own]
            left, price = self.total - solution @ self.moments[own], prices[own].sum()
            scores[subset] = weight * math.log(max(left, floor)) + price
            rest = 1 - (cross * (inverse @ cross)).sum(axis=0)
            gains = (self.moments - solution @ cross) ** 2 / np.maximum(rest, _COLLINEAR)
            added = weight * np.log(np.maximum(left - gains, floor)) + price + prices
            added[
                (rest < _COLLINEAR)
                | (self.units == 0)
                | flaws & (flaws[own].sum() >= _MOST_SENSORS)
            ] = np.inf
            for i in np.argsort(added)[:_WIDTH].tolist():
                scores.setdefault(subset | {i}, added[i])
            removed = weight * np.log(np.maximum(left + solution**2 / inverse.diagonal(), floor))
            for i, score in zip(own, removed + price - prices[own], strict=True):
                if i not in self.locked:
                    scores.setdefault(subset - {i}, score)

        # From the present law, its parts, nothing, and all the linear terms
        linear = [
            i
            for i, item in enumerate(self.items)
            if isinstance(item.part, Term) and item.part.is_linear and self.units[i]
        ]
        present |= self.locked
        for start in {
            present,
            self.locked,
            self.locked.union(linear),
            *(present - {i} for i in present - self.locked),
        }:
            expand(start)
        # Growing from nothing reaches laws that no small change of the present one does.
        layer = [self.locked]
        for _ in range(min(len(present) + 1, 8)):
            size = len(layer[0]) + 1
            layer = sorted(
                (s for s in scores if len(s) == size and scores[s] < np.inf), key=scores.__getitem__
            )[:3]
            if not layer:
                break
            for subset in set(layer) - expanded:
                expand(subset)
        for _ in range(_EXPANSIONS):
            leaders = sorted(scores, key=scores.__getitem__)[: _WIDTH * 2]
            if not (fresh := [s for s in leaders if s not in expanded and scores[s] < np.inf]):
                break
            expand(fresh[0])
        return sorted(
            ((score - scores[present], subset) for subset, score in scores.items()),
            key=lambda pair: pair[0],
        )

    def proposal(self, subset: frozenset[int]) -> Proposal:
        own, trial = sorted(subset), self.trial
        gram = self.gram[np.ix_(own, own)] + 1e-12 * np.eye(len(own))
        values = np.linalg.solve(gram, self.moments[own]) * self.units[own]
        equations: list[list[Term]] = [[] for _ in trial.written.equations]
        before = trial.proposal
        flaws = {s: before.flaws[s.parameter] for s in trial.written.sensors if s.kind == "filter"}
        for i, value in zip(own, values.tolist(), strict=True):
            equation, part = self.items[i][:2]
            if isinstance(part, Sensor):
                flaws[part] = value
            else:
                equations[equation].append(Term(value, part.factors))
        change = trial.written.change
        if change and not any(change.covers(e, t) for e, own in enumerate(equations) for t in own):
            change = None
        sums = tuple(map(tuple, equations))
        structure = Structure(trial.written.order, sums, tuple(sorted(flaws)), change)
        return Proposal(
            structure, {**before.flaws, **{s.parameter: v for s, v in flaws.items()}}, before.starts
        )


def _offered(
    trial: Trial, extra: list[tuple[int, Term]], sensors: bool
) -> tuple[list[_Item], list[Probe]]:
    """The trial's own items, and then those that need a probe."""
    scene, structure, space = trial.scene, trial.structure, trial.fit.problem.space
    terms, items, slot = scene.at(structure.order), [], 0
    for e, own in enumerate(structure.equations):
        for term in own:
            unit = Term(1.0, term.factors)
            count = n_constants(unit)
            items.append(_Item(e, unit, slot, term.coefficient.real, terms.price(e, unit), count))
            slot += count
    for k, sensor in enumerate(structure.sensors, slot + 2 * bool(structure.change)):
        if sensor.kind != "filter":
            items.append(_Item(-1, sensor, k, trial.fit.values[k], _price(sensor, structure)))

    probes, d, first = list[Probe](), len(scene.names), len(space.parameters)
    known = set(structure.parts)
    required = [(e, term) for e in range(d) for term in terms.required(e)]
    for e, term in [*required, *((e, term) for e in range(d) for term in terms.pool), *extra]:
        unit = Term(1.0, term.factors)
        if (e, form_of(unit)) not in known and terms.admits(e, unit):
            known.add((e, form_of(unit)))
            expression = as_expression(
                unit, terms.columns, lambda r, v, _: ONE if r == "c" else number(v)
            )
            items.append(
                _Item(e, unit, first + len(probes), 0.0, terms.price(e, unit), n_constants(unit))
            )
            probes.append(Probe(True, len(terms.states) - d + e, expression))
    filtered = [sensor.channel for sensor in structure.sensors if sensor.kind == "filter"]
    # By itself, a channel's offset is a constant term, and its lag a later start.
    kinds = ("drift", "offset", "lag")[: (3 if d > 1 else 1) * sensors]
    kinds += ("lag",) * (sensors and d == 1 and bool(scene.inputs))
    offered = [Sensor(kind, key) for kind in kinds for key in scene.names]  # type: ignore[arg-type]
    offered += [s._replace(kind="offset") for s in structure.sensors if s.kind == "drift"]
    for sensor in dict.fromkeys(offered):
        if sensor not in known and sensor.channel not in filtered:
            items.append(_Item(-1, sensor, first + len(probes), 0.0, _price(sensor, structure)))
            probes.append(space.sensor_probe(sensor))
    return items, probes


def _price(sensor: Sensor, structure: Structure) -> float:
    others = tuple(other for other in structure.sensors if other != sensor)
    with_it, without = (replace(structure, sensors=own) for own in ((*others, sensor), others))
    return with_it.flaw_price - without.flaw_price
