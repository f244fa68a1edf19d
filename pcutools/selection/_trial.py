"""One candidate law, fitted to the readings."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._evidence import small_sample
from pcutools.estimation._problem import Pass
from pcutools.estimation._residuals import inflation
from pcutools.estimation._search import following
from pcutools.estimation._solver import levels, solve
from pcutools.search._unit_terms import ordered
from pcutools.selection._scene import Scene
from pcutools.selection._statement import Proposal, stated
from pcutools.selection._structure import RATE, Structure, is_fixed, n_constants
from pcutools.selection._term_space import TermSpace
from pcutools.statespace import Readings
from pcutools.terms._conversion import with_constants


@dataclass(frozen=True, eq=False)
class Trial:
    """A pass of the filter over a law. `written` is the law as it was proposed.

    `ties` turns the first parameters into the constants of the terms.
    """

    scene: Scene
    written: Structure
    ties: np.ndarray
    fit: Pass

    @classmethod
    def of(cls, scene: Scene, proposal: Proposal, readings: Readings, memory: float) -> Trial:
        """Run the filter at the proposed values, with so much `memory`."""
        proposal = proposal.changed(equations=tuple(map(ordered, proposal.structure.equations)))
        law = proposal.structure
        if scene.per_run or not law.per_run <= law.terms.keys():
            proposal = replace(proposal, structure=law.by_run())
        problem, values, ties = stated(scene, proposal, readings)
        return cls(scene, proposal.structure, ties, problem.run(values, following(problem, memory)))

    @property
    def space(self) -> TermSpace:
        return self.scene.at(self.written.orders)

    def at(self, memory: float) -> Trial:
        problem = self.fit.problem
        return replace(self, fit=problem.run(self.fit.values, following(problem, memory)))

    def solved(self, iterations: int = 20, *, worth: float = 1, least: float = math.inf) -> Trial:
        """The less a reading is `worth`, or the farther off the `least` deviance, the rougher."""
        precision = 0.05 / worth + 2e-4 * self.fit.problem.readings.counts.sum()
        rival = least - self.fit.log_variances if self.fit.complete else math.inf
        fit, _ = solve(self.fit, precision=precision, iterations=iterations, rival=rival)
        return replace(self, fit=fit)

    def loosened(self) -> Trial:
        """The same pass, as one in which each run has the constants of the terms to itself."""
        fit, space = self.fit, self.fit.problem.space
        own = replace(space, per_run=space.parameters[: self.ties.shape[1]])
        problem = replace(fit.problem, space=own)
        fit = replace(fit, problem=problem, values=problem.gathered(fit.unknowns))
        return replace(self, written=self.written.by_run(), fit=fit)

    @cached_property
    def untied(self) -> tuple[Trial, np.ndarray]:
        """The same law without its reactions, and the matrix that gives its values from these."""
        fit, (k, free) = self.fit, self.ties.shape
        proposal = self.proposal.changed(reactions=frozenset())
        problem = stated(self.scene, proposal, fit.problem.readings)[0]
        problem = replace(problem, scales=fit.problem.scales, tolerance=fit.problem.tolerance)
        matrix = np.zeros((len(problem.owners), len(fit.values)))
        for rows, columns in zip(problem.slots, fit.problem.slots, strict=True):
            matrix[np.ix_(rows[:k], columns[:free])], matrix[rows[k:], columns[free:]] = (
                self.ties,
                1,
            )
        wide = problem.run(matrix @ fit.values, fit.noise)
        return Trial(self.scene, proposal.structure, np.eye(k), wide), matrix

    @cached_property
    def structure(self) -> Structure:
        """The law with its fitted constants, or their means over the runs."""
        return self.with_errors([None] * len(self.ties))

    def with_errors(self, errors: Iterable[float | None]) -> Structure:
        values = self.ties @ self.fit.unknowns[:, : self.ties.shape[1]].mean(axis=0)
        fitted = zip(values.tolist(), errors, strict=False)
        equations = [
            tuple(term if is_fixed(term) else with_constants(term, fitted) for term in terms)
            for terms in self.written.equations
        ]
        return replace(self.written, equations=tuple(equations))

    @property
    def proposal(self) -> Proposal:
        space, unknowns = self.fit.problem.space, self.fit.unknowns
        flaws = dict(zip(space.parameters, unknowns[0].tolist(), strict=False))
        return Proposal(self.structure, flaws, unknowns[:, len(space.parameters) :])

    @property
    def n_unknowns(self) -> int:
        """Those that pay ln n: a constant that differs between the runs does so for its mean."""
        problem = self.fit.problem
        return len(self.fit.values) - len(problem.space.per_run) * (len(problem.slots) - 1)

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

    @property
    def typical_misses(self) -> np.ndarray:
        """For each channel, the median size of an innovation."""
        used = self.fit.problem.readings.used
        sizes = np.abs(self.fit.out.errors) if self.fit.complete else np.inf
        return np.nanmedian(np.where(used, sizes, np.nan), axis=0)

    @cached_property
    def price(self) -> float:
        """The description length. It is infinite for a law that breaks a constraint or a limit."""
        problem, values = self.fit.problem, self.fit.values
        if (values == problem.bounds).any() or len(values) > 0.7 * problem.readings.counts.sum():
            return math.inf
        if (self.fit.unknowns[:, : len(self.written.reactions)].mean(axis=0) <= 0).any():
            return math.inf
        # One channel's lead is another's lag, and sensors only lag.
        leads = sum(
            key.startswith("lag[") and value < 0 for key, value in self.proposal.flaws.items()
        )
        return self.scene.price(self.structure) + leads - RATE * self.n_rates

    @property
    def cost(self) -> tuple[int, float]:
        """Orders laws from the simple to the rich."""
        return len(self.written.per_run), self.price

    def prior(self, digits: float, n: float) -> float:
        """All that the law pays beside ln n for each unknown, if it is worth `n` readings."""
        law, readings = self.written, self.fit.problem.readings
        # A shared rate has its constants once.
        nonlinear = {
            key[1] if key in law.tied else key: term
            for key, term in law.terms.items()
            if not term.is_linear
        }
        precise = sum(n_constants(term, exponents=False) for term in nonlinear.values())
        precise += law.n_hidden
        price = self.price + precise * digits + small_sample(self.n_unknowns, readings.counts.sum())
        return price - self.n_rates * math.log(n) + self._spread_price(n / readings.counts.sum())

    def _spread_price(self, worth: float) -> float:
        """What it costs to integrate out each run's constants, if they are normal about their mean.

        With their covariance T over the runs and their information H in one run, that is
        Σ ln det(I + T H), and 1 for each. The noise also grows by what they had absorbed.
        """
        if not (added := len(self.fit.values) - self.n_unknowns) or self.price == math.inf:
            return 0.0
        n = self.fit.problem.readings.counts.sum()
        kept = 1 - added / n
        volume = np.log1p(worth * kept * self._spreads).sum()
        return float(volume + added + worth * (-n * math.log(kept) - added))

    @cached_property
    def _spreads(self) -> np.ndarray:
        """The eigenvalues of T H for each run, whose starts are integrated out."""
        fit, space = self.fit, self.fit.problem.space
        information = fit.normal_equations(1 / levels(fit))[0]
        if not np.isfinite(information).all():
            return np.array([np.inf])
        own = np.flatnonzero(np.isin(space.unknowns, space.per_run))
        covariance, values = np.atleast_2d(np.cov(fit.unknowns[:, own].T)), []
        shrinkage = len(own) / (len(own) + len(fit.unknowns))  # few runs show no correlation
        covariance += shrinkage * (np.diag(covariance.diagonal()) - covariance)
        for slots in fit.problem.slots:
            rows, starts = slots[own], slots[len(space.parameters) :]
            cross = information[np.ix_(rows, starts)]
            inverse = inverted(information[np.ix_(starts, starts)], fit.spans[starts])[0]
            left = information[np.ix_(rows, rows)] - cross @ inverse @ cross.T
            values.append(np.linalg.eigvals(left @ covariance).real)
        return np.clip(values, 0, None)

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

    @property
    def is_white(self) -> bool:
        """Are its residuals about as good as independent?"""
        return bool(self.inflation.max() < 1.5)

    @cached_property
    def inflation(self) -> np.ndarray:
        return inflation(self.fit)
