"""One candidate law, fitted to the readings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcutools.estimation._problem import Pass, Problem
from pcutools.estimation._residuals import inflation
from pcutools.estimation._search import ROUGH, following
from pcutools.estimation._solver import levels, solve
from pcutools.problems import ordered
from pcutools.selection._scene import Scene
from pcutools.selection._structure import CHANGE_SIZE, CHANGE_TIME, RATE, Structure, n_constants
from pcutools.statespace import TIME, Readings, StateSpace, WrittenLaw
from pcutools.terms import Saturation
from pcutools.terms._conversion import as_expression, with_constants
from pcutools.terms._expression import Expression, call, name, total

_LONGEST_FILTER = 10  # samples; a slower stage is a part of the law


@dataclass(frozen=True)
class Proposal:
    """A law with rough constants, and its sensors' constants and starts if they are known."""

    structure: Structure
    flaws: Mapping[str, float] = field(default_factory=dict)
    starts: np.ndarray | None = None  # (runs, states)


@dataclass(frozen=True, eq=False)
class Trial:
    """A pass of the filter over a law. `written` is the law as it was proposed."""

    scene: Scene
    written: Structure
    fit: Pass

    @classmethod
    def of(cls, scene: Scene, proposal: Proposal, readings: Readings, memory: float) -> Trial:
        """Run the filter at the proposed values, with so much `memory`."""
        structure = proposal.structure
        structure = replace(structure, equations=tuple(map(ordered, structure.equations)))
        terms = scene.at(structure.order)
        values, sizes, limits = list[float](), list[float](), dict[str, tuple[float, float]]()

        def constant(role: str, value: float, _: float | None) -> Expression:
            values.append(value)
            sizes.append(terms.size(e, term) if role == "c" else abs(value) if role == "k" else 1)
            return name(f"constant {len(values)}")

        rates, change = {}, structure.change
        jump = name(CHANGE_SIZE) * call("step", name(TIME) - name(CHANGE_TIME)) + 1
        for e, key in enumerate(scene.names):
            parts = []
            for term in structure.equations[e]:
                part = as_expression(term, terms.columns, constant)
                parts.append(part * jump if change and change.covers(e, term) else part)
                if any(isinstance(shape, Saturation) for shape in term.shapes):
                    limits[f"constant {len(values)}"] = (1e-300, math.inf)
            rates[key] = total(parts)
        parameters = [f"constant {k + 1}" for k in range(len(values))]
        if change:
            parameters += [CHANGE_SIZE, CHANGE_TIME]
            values += [proposal.flaws[CHANGE_SIZE], proposal.flaws[CHANGE_TIME]]
            sizes += [1.0, readings.duration]
            limits[CHANGE_TIME] = tuple(np.quantile(readings.t, [0.05, 0.95]))
        law = WrittenLaw(
            dict.fromkeys(scene.names, structure.order),
            rates,
            measured=scene.names,
            inputs=tuple(key for key in scene.inputs if key != TIME),
            parameters=tuple(parameters),
        )
        scales = terms.scales
        for sensor in structure.sensors:
            size, limits[sensor.parameter] = sensor.scope(
                scene.readings, scene.names.index(sensor.channel)
            )
            if sensor.kind == "offset":  # a larger one is the law's own
                limits[sensor.parameter] = (-size / 3, size / 3)
            if sensor.kind == "filter":
                low, high = limits[sensor.parameter]
                limits[sensor.parameter] = low, max(min(high, _LONGEST_FILTER * size), 2 * low)
                scales = np.append(scales, scales[scene.names.index(sensor.channel)])
            values.append(
                np.clip(proposal.flaws.get(sensor.parameter, 0), *limits[sensor.parameter])
            )
            sizes.append(size)
        space = StateSpace.of(law, structure.sensors)
        problem = Problem.of(space, readings, scales, np.concatenate([sizes, terms.scales]))
        problem = replace(problem, limits=limits, tolerance=ROUGH / 10, patience=25)
        starts = proposal.starts
        if starts is None:
            starts = terms.samples[scene.coarse.bounds[:-1], : len(terms.states)]
        unknowns = np.hstack([np.tile(values, (len(starts), 1)), starts])
        return cls(
            scene, structure, problem.run(problem.gathered(unknowns), following(problem, memory))
        )

    def at(self, memory: float) -> Trial:
        problem = self.fit.problem
        return replace(self, fit=problem.run(self.fit.values, following(problem, memory)))

    def solved(self, iterations: int = 20) -> Trial:
        precision = 0.05 + 2e-4 * self.fit.problem.readings.counts.sum()
        return replace(self, fit=solve(self.fit, precision=precision, iterations=iterations)[0])

    def by_run(self) -> Trial:
        """The fit in which each run has constants of its own."""
        problem = self.fit.problem
        own = replace(problem, space=replace(problem.space, per_run=problem.space.parameters))
        return replace(self, fit=own.run(own.gathered(self.fit.unknowns), self.fit.noise)).solved()

    @cached_property
    def structure(self) -> Structure:
        """The law with its fitted constants."""
        return self.with_errors([None] * len(self.fit.values))

    def with_errors(self, errors: list) -> Structure:
        fitted = zip(self.fit.values.tolist(), errors, strict=False)
        equations = [[with_constants(t, fitted) for t in terms] for terms in self.written.equations]
        return replace(self.written, equations=tuple(map(tuple, equations)))

    @property
    def proposal(self) -> Proposal:
        space, unknowns = self.fit.problem.space, self.fit.unknowns
        flaws = dict(zip(space.parameters, unknowns[0].tolist(), strict=False))
        return Proposal(self.structure, flaws, unknowns[:, len(space.parameters) :])

    @cached_property
    def deviances(self) -> np.ndarray:
        """For each channel, −2 ln likelihood up to a constant, with its noise at its best level."""
        fit, readings = self.fit, self.fit.problem.readings
        if not fit.complete:
            return np.full(len(readings.counts), np.inf)
        logs = np.log(np.where(readings.used, fit.out.variances, 1)).sum(axis=0)
        return readings.counts * np.log(levels(fit)) + logs

    @property
    def deviance(self) -> float:
        return float(self.deviances.sum())

    @cached_property
    def misses(self) -> np.ndarray:
        """For each channel, the RMS innovation as a share of its spread."""
        squares = self.fit.mean_squares(np.ones_like(self.fit.out.variances))
        return np.sqrt(squares) / self.fit.problem.readings.spreads

    @cached_property
    def price(self) -> float:
        """The description length. It is infinite for a law that breaks a constraint or a limit."""
        problem, values = self.fit.problem, self.fit.values
        if (values == problem.bounds).any() or len(values) > 0.7 * problem.readings.counts.sum():
            return math.inf
        # One channel's lead is another's lag, and sensors only lag.
        leads = sum(
            key.startswith("lag[") and value < 0 for key, value in self.proposal.flaws.items()
        )
        return self.scene.price(self.structure) + leads - RATE * self.n_rates

    def prior(self, digits: float, n: float) -> float:
        """All that the law pays beside ln n for each unknown, if it is worth `n` readings."""
        law, readings = self.written, self.fit.problem.readings
        nonlinear = [t for terms in law.equations for t in terms if not t.is_linear]
        precise = sum(n_constants(term, exponents=False) for term in nonlinear)
        precise += (law.order - 1) * len(law.equations) * len(readings.runs)
        k, count = len(self.fit.values), readings.counts.sum()
        small_sample = 2 * k * (k + 1) / max(count - k - 1, 1)  # Hurvich and Tsai's correction
        return self.price + precise * digits + small_sample - self.n_rates * math.log(n)

    @cached_property
    def n_rates(self) -> int:
        """The equations that only make one channel the rate of another, and need no constant."""
        alone = [terms[0] for terms in self.structure.equations if len(terms) == 1]
        return sum(bool(t.is_linear and t.factors and abs(t.coefficient - 1) < 0.01) for t in alone)

    @cached_property
    def digits(self) -> float:
        """The price of a nonlinear term's constant, or a velocity's start, for its precision.

        The more precise the data, the more slight distortions it shows that such a term can mimic.
        """
        return float(-np.log(self.misses.clip(1e-4, 1)).mean())

    @cached_property
    def inflation(self) -> np.ndarray:
        return inflation(self.fit)
