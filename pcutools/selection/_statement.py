"""A candidate law as the estimator's problem, with a parameter for each free constant."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pcutools.estimation._problem import Problem
from pcutools.estimation._search import ROUGH
from pcutools.selection._scene import Scene
from pcutools.selection._structure import CHANGE_SIZE, CHANGE_TIME, Key, Structure
from pcutools.statespace import TIME, Readings, StateSpace, WrittenLaw
from pcutools.terms import Saturation
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import Expression, call, name, number, total

_LONGEST_FILTER = 10  # samples; a slower stage is a part of the law


@dataclass(frozen=True)
class Proposal:
    """A law with rough constants, and its sensors' constants and starts if they are known."""

    structure: Structure
    flaws: Mapping[str, float] = field(default_factory=dict)
    starts: np.ndarray | None = None  # (runs, states)

    def changed(self, **changes: object) -> Proposal:
        return replace(self, structure=replace(self.structure, **changes))  # type: ignore[arg-type]


class _Constant(NamedTuple):
    term: Key
    place: int  # within the term, whose coefficient is first
    value: float
    size: float
    positive: bool


def stated(
    scene: Scene, proposal: Proposal, readings: Readings
) -> tuple[Problem, np.ndarray, np.ndarray]:
    """Return the problem, its proposed values, and the constants of the terms by parameter.

    The last is the identity, unless reactions tie some of the constants together.
    """
    structure, terms = proposal.structure, scene.at(proposal.structure.orders)
    constants, sides = list[_Constant](), dict[Key, Expression]()

    def constant(role: str, value: float, stderr: float | None) -> Expression:
        if role == "c" and stderr == 0:
            return number(value)
        size = terms.size(key[0], term) if role == "c" else abs(value) if role == "k" else 1
        place = sum(other.term == key for other in constants)
        constants.append(_Constant(key, place, value, size, False))
        return name(f"constant {len(constants)}")

    change = structure.change
    jump = name(CHANGE_SIZE) * call("step", name(TIME) - name(CHANGE_TIME)) + 1
    for key, term in structure.terms.items():
        side = as_expression(term, terms.columns, constant)
        sides[key] = side * jump if change and change.covers(key[0], term) else side
        if term.shapes and isinstance(last := term.shapes[-1], Saturation) and last.constant > 0:
            constants[-1] = constants[-1]._replace(positive=True)
    names = [f"constant {k + 1}" for k in range(len(constants))]
    flaws = [CHANGE_SIZE, CHANGE_TIME] * bool(change)
    law = WrittenLaw(
        dict(zip(scene.names, structure.orders, strict=True)),
        {
            variable: total([side for (e, _), side in sides.items() if e == equation])
            for equation, variable in enumerate(scene.names)
        },
        measured=scene.names,
        inputs=tuple(key for key in scene.inputs if key != TIME),
        parameters=(*names, *flaws),
    )
    space, ties = StateSpace.of(law, structure.sensors), np.eye(len(constants))
    values = [constant.value for constant in constants]
    if structure.reactions:
        ties = _ties(structure, constants)
        free = [f"parameter {k + 1}" for k in range(ties.shape[1])]
        sums = [total([name(k) * n for n, k in zip(row, free, strict=True) if n]) for row in ties]
        space = space.with_values(dict(zip(names, sums, strict=True)))
        space = replace(space, parameters=(*free, *space.parameters))
        values = np.linalg.lstsq(ties, values)[0].tolist()
    firsts = [constants[i] for i in np.argmax(ties != 0, axis=0)] if constants else []
    pairs = list(zip(space.parameters, firsts, strict=False))
    space = replace(space, per_run=tuple(k for k, c in pairs if c.term in structure.per_run))
    limits = {key: (1e-300, math.inf) for key, first in pairs if first.positive}
    sizes, scales = [first.size for first in firsts], terms.scales
    if change:
        values += [proposal.flaws[CHANGE_SIZE], proposal.flaws[CHANGE_TIME]]
        sizes += [1.0, readings.duration]
        limits[CHANGE_TIME] = tuple(np.quantile(readings.t, [0.05, 0.95]))
    for sensor in structure.sensors:
        channel = scene.names.index(sensor.channel)
        size, (low, high) = sensor.scope(scene.readings, channel)
        if sensor.kind == "offset":  # a larger one is the law's own
            low, high = -size / 3, size / 3
        if sensor.kind == "filter":
            high = max(min(high, _LONGEST_FILTER * size), 2 * low)
            scales = np.append(scales, scales[channel])
        limits[sensor.parameter] = low, high
        values.append(min(max(proposal.flaws.get(sensor.parameter, 0), low), high))
        sizes.append(size)
    problem = Problem.of(space, readings, scales, np.concatenate([sizes, terms.scales]))
    patience = 8 + round(20 * readings.step / readings.time_scale)
    problem = replace(
        problem, limits=limits, tolerance=ROUGH / 10, patience=patience, precision=0.01
    )
    starts = proposal.starts
    if starts is None:
        starts = terms.samples[scene.coarse.bounds[:-1], : len(terms.states)]
    return problem, problem.gathered(np.hstack([np.tile(values, (len(starts), 1)), starts])), ties


def _ties(structure: Structure, constants: list[_Constant]) -> np.ndarray:
    """The rate constants come first. The other constants of a shared rate are shared too."""
    reactions = sorted(structure.reactions, key=repr)
    columns: dict[object, np.ndarray] = {r: np.zeros(len(constants)) for r in reactions}
    for i, constant in enumerate(constants):
        e, form = constant.term
        if constant.term in structure.tied and not constant.place:
            for reaction in reactions:
                columns[reaction][i] = reaction.changes[e] * (reaction.form is form)
        else:
            owner = form if constant.term in structure.tied else constant.term
            columns.setdefault((owner, constant.place), np.zeros(len(constants)))[i] = 1
    return np.column_stack(list(columns.values()))
