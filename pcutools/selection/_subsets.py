"""New laws from a fitted one, by least squares on its linearisation.

One pass of the filter gives the effect on the predictions of each term of a pool and of each flaw
of a sensor. Any subset of them is then a small linear regression, and a beam search over additions,
removals and exchanges finds those that promise the best score.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from pcutools.estimation._covariance import inverted
from pcutools.estimation._problem import Pass
from pcutools.estimation._solver import levels
from pcutools.selection._regression import COLLINEAR, Regression, Subset
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import Structure, form_of, is_fixed, n_constants
from pcutools.selection._trial import Trial
from pcutools.statespace import Sensor
from pcutools.statespace._space import Probe
from pcutools.terms import Term
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import ONE, number

_MOST_SENSORS = 3


class _Item(NamedTuple):
    """A term of one equation, or a flaw, with its place among the parameters and its value."""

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
    regression: Regression

    @classmethod
    def of(
        cls,
        trial: Trial,
        worth: np.ndarray,
        extra: Sequence[tuple[int, Term]] = (),
        *,
        pool: bool = True,
        sensors: bool = False,
    ) -> Linearised | None:
        """`extra` holds terms, by equation, that are offered beside the `pool`."""
        if trial.written.reactions:
            trial = trial.untied[0]
        if pool:
            space = trial.space
            extra = [*((e, t) for e in range(len(space.orders)) for t in space.offered(e)), *extra]
        items, probes = _offered(trial, extra, sensors)
        wide = trial.fit.probed(probes)
        if not wide.complete:
            return None
        level = levels(wide) / worth
        information, gradient = _about_means(wide, *wide.normal_equations(1 / level))
        if not np.isfinite(information).all():
            return None
        slots = wide.problem.slots[0, [item.slot for item in items]]
        others = np.setdiff1d(np.arange(len(gradient)), slots)
        cross = information[np.ix_(slots, others)]
        inverse = inverted(information[np.ix_(others, others)], wide.spans[others])[0]
        gram = information[np.ix_(slots, slots)] - cross @ inverse @ cross.T
        pull = gradient[slots] - cross @ inverse @ gradient[others]
        total = wide.problem.readings.counts @ (wide.mean_squares() / level)
        total -= gradient[others] @ inverse @ gradient[others]
        values = np.array([item.value for item in items])
        total += values @ (2 * pull + gram @ values)
        least = COLLINEAR * information.diagonal()[slots]
        return cls(trial, items, Regression.of(gram, pull + gram @ values, total, least))

    def best(self, weight: float, per_constant: float, digits: float) -> list[tuple[float, Subset]]:
        """Search from the present law, its parts, nothing, and all the linear terms."""
        items, space = self.items, self.trial.space
        prices = [i.price + (per_constant + digits * i.is_nonlinear) * i.constants for i in items]
        terms = {k: (i.equation, i.part) for k, i in enumerate(items) if isinstance(i.part, Term)}
        required = {(e, form_of(t)) for e in range(len(space.orders)) for t in space.required(e)}
        locked = frozenset(k for k, (e, term) in terms.items() if (e, form_of(term)) in required)
        linear = (k for k, (_, t) in terms.items() if t.is_linear and self.regression.units[k])
        return self.regression.best(
            weight,
            np.array(prices),
            frozenset(k for k, item in enumerate(items) if item.value),
            starts=[locked.union(linear)],
            locked=locked,
            limited=(np.array([k not in terms for k in range(len(items))]), _MOST_SENSORS),
        )

    def shortened(self) -> Iterator[Proposal]:
        """The law without each of its items in turn, the weakest first. Constants stay."""
        own = [k for k, item in enumerate(self.items) if item.value]
        parts = [self.items[k].part for k in own]
        for i in np.argsort(self.regression.strengths(own)).tolist():
            if isinstance(part := parts[i], Sensor) or part.factors:
                yield self.proposal(frozenset(own) - {own[i]})
        if self.trial.written.flaws:
            yield self.trial.proposal.changed(sensors=(), change=None)

    def proposal(self, subset: Subset) -> Proposal:
        own, trial = sorted(subset), self.trial
        values = self.regression.solution(own)
        equations = [[*filter(is_fixed, terms)] for terms in trial.written.equations]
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
        structure = Structure(trial.written.orders, sums, tuple(sorted(flaws)), change)
        structure = structure.by_run() if trial.written.per_run else structure
        return Proposal(
            structure, {**before.flaws, **{s.parameter: v for s, v in flaws.items()}}, before.starts
        )


def _about_means(
    fit: Pass, information: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Let the first run's place of a constant that differs stand for its mean over the runs."""
    space, slots = fit.problem.space, fit.problem.slots
    if not space.per_run:
        return information, gradient
    basis = np.eye(len(gradient))
    for key in space.per_run:
        own = slots[:, space.parameters.index(key)]
        basis[np.ix_(own, own)] = np.vstack([np.ones(len(own)), helmert(len(own))])
    return basis @ information @ basis.T, basis @ gradient


def _offered(
    trial: Trial, extra: Sequence[tuple[int, Term]], sensors: bool
) -> tuple[list[_Item], list[Probe]]:
    """The trial's own items, and then those that need a probe."""
    scene, structure, space = trial.scene, trial.structure, trial.fit.problem.space
    terms, items, slot = trial.space, [], 0
    first_users = {form: e for e, form in reversed(structure.terms)}

    def price(e: int, unit: Term) -> float:
        return terms.price(e, unit, again=first_users.get(form_of(unit), e) != e)

    for (e, _), term in structure.terms.items():
        if count := n_constants(term):
            unit = Term(1.0, term.factors)
            items.append(_Item(e, unit, slot, term.coefficient.real, price(e, unit), count))
            slot += count
    for k, sensor in enumerate(structure.sensors, slot + 2 * bool(structure.change)):
        if sensor.kind != "filter":
            items.append(_Item(-1, sensor, k, trial.fit.unknowns[0, k], _price(sensor, structure)))

    probes, d, first = list[Probe](), len(scene.names), len(space.parameters)
    known = {*structure.terms, *structure.sensors}
    required = [(e, term) for e in range(d) for term in terms.required(e)]
    for e, term in [*required, *extra]:
        unit = Term(1.0, term.factors)
        if (e, form_of(unit)) not in known and terms.admits(e, unit):
            known.add((e, form_of(unit)))
            expression = as_expression(
                unit, terms.columns, lambda r, v, _: ONE if r == "c" else number(v)
            )
            items.append(
                _Item(e, unit, first + len(probes), 0.0, price(e, unit), n_constants(unit))
            )
            probes.append(Probe(True, terms.rows[e], expression))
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
