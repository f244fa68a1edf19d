"""The leading laws, each fitted to all readings with its own noise."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcutools.estimation._adequacy import Adequacy, adequacy
from pcutools.estimation._estimator import (
    FOLLOWS,
    KINDS,
    Fit,
    best_inputs,
    best_noise,
    without_wild,
)
from pcutools.estimation._evidence import DECISIVE, parameter_price
from pcutools.estimation._problem import Pass
from pcutools.estimation._search import refined
from pcutools.selection._explore import Explorer
from pcutools.selection._table import EFFORT, INSTRUMENT, LONG, Table
from pcutools.selection._trial import Trial
from pcutools.statespace import NoiseKind, Readings

TREND = 0.1  # of the spread
_MOST_RUNS = 20
MOST_FINALISTS = 4
_MOST_COMPARED = 3000  # samples
_MANY = 2000  # readings


@dataclass(frozen=True, eq=False)
class Finalist:
    """A law with its evidence. `trial` holds its best pass, and `rough` its place in the search."""

    rough: Trial
    trial: Trial
    fit: Fit

    @cached_property
    def score(self) -> float:
        """−2 ln of the evidence and of the prior."""
        digits = replace(self.trial, fit=self.fit.plain).digits
        problem = self.fit.best.problem
        n = problem.readings.counts.sum()
        prior = self.trial.prior(digits, n) + len(problem.space.parameters) * math.log(n)
        twice = parameter_price(problem) + DECISIVE * len(self.trial.written.sensors)
        return self.fit.score + prior - twice

    @cached_property
    def adequacy(self) -> Adequacy:
        return adequacy(self.fit.best)

    def hides(self, other: Finalist) -> bool:
        """Does its process noise cover a gross miss of its simulation, which `other` avoids?"""
        gross = (self.rough.misses > 2 * np.maximum(other.rough.misses, INSTRUMENT)).any()
        # Unless it is followed closely, a smooth trend is what a random walk looks like.
        followed = other.trial.scene.turns or other.rough.misses.max() < TREND
        hidden = gross and followed and self.fit.best.noise.kind == "process"
        return bool(hidden and not other.trial.written.flaws)


def _beside(finalist: Finalist, *others: NoiseKind) -> tuple[NoiseKind, ...]:
    """The kinds of noise that are still worth fitting, given the one that this law has."""
    if (own := finalist.fit.best.noise.kind) not in ("coloured", "process"):
        return KINDS
    return tuple(kind for kind in KINDS if kind in ("white", own, *others))


def _is_like(finalist: Finalist, trial: Trial, plain: Pass) -> bool:
    """Has it the same states and readings, and does it miss them by about as much?"""
    same = finalist.fit.plain.problem.readings is plain.problem.readings
    same &= finalist.trial.written.orders == trial.written.orders
    theirs, own = finalist.rough.misses, trial.misses
    return same and bool((np.maximum(theirs, own) < 2 * np.minimum(theirs, own)).all())


class Contest:
    """Fits finalists on demand, and ranks them against the chosen one."""

    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self.readings = explorer, explorer.scene.readings
        tables = [table for table in (explorer.free, explorer.chaotic) if table.ranking()]
        self.table: Table = explorer.short if not tables else tables[0]
        if tables[1:] and tables[0].ranking()[0].misses.max() > FOLLOWS:
            self.table = tables[1]
        self._compared, self._kinds = self.readings, KINDS
        self._fitted: dict[tuple[Trial, bool], Finalist | None] = {}
        self._settled: dict[Trial, Pass] = {}
        self._sort()

    def _sort(self) -> None:
        self.contenders = self.table.contenders()
        self.corrections = [t for t in self.table.ranking() if t not in self.contenders]

    def settle_readings(self) -> None:
        """Let the leading law decide on the inputs and on the wild readings, for all laws."""
        readings, plain = self.readings, None
        if self.contenders and (first := self._plain(self.contenders[0], readings)).complete:
            plain = without_wild(best_inputs(first))
            readings = self.readings = plain.problem.readings
            self._settled[self.contenders[0]] = plain
        if len(readings.t) > _MOST_COMPARED:
            readings = readings.coarsened(_MOST_COMPARED, per_scale=12, fewest=_MOST_COMPARED // 3)
        self._compared = readings
        for _ in range(MOST_FINALISTS):
            if not self.contenders or self.finalist(self.contenders[0]):
                break
            del self.table.trials[self.contenders[0].written.parts]  # it fails in the full fit
            self._sort()

    def finalist(self, trial: Trial) -> Finalist | None:
        """The law as it is compared with others: on means over bins, if the record is long."""
        finalist = self._on(trial, self._compared, self._kinds)
        # In so many readings, the leader's innovations show the kind of noise for all laws.
        if finalist and len(self._fitted) == 1 and self._compared.counts.sum() > _MANY:
            self._kinds = _beside(finalist, "process")
        return finalist

    def in_full(self, finalist: Finalist) -> Finalist:
        """Noise that is correlated from bin to bin is so from sample to sample."""
        return self._on(finalist.rough, self.readings, _beside(finalist)) or finalist

    def _on(
        self, trial: Trial, readings: Readings, kinds: tuple[NoiseKind, ...]
    ) -> Finalist | None:
        if (key := (trial, readings is self.readings)) not in self._fitted:
            known = self._settled.get(trial) if readings is self.readings else None
            self._fitted[key] = self._finished(trial, known or self._plain(trial, readings), kinds)
            self.explorer.scene.tick()
        return self._fitted[key]

    def _plain(self, trial: Trial, readings: Readings) -> Pass:
        coarse = trial.fit.problem
        if coarse.readings.duration < 0.8 * readings.duration:
            trial = trial.at(LONG)
        problem = replace(coarse, readings=readings, patience=5 * coarse.patience, effort=EFFORT)
        return refined(trial.fit, problem)[0]

    def _finished(self, trial: Trial, plain: Pass, kinds: tuple[NoiseKind, ...]) -> Finalist | None:
        if not plain.complete:
            return None
        # Other noise that needs far more steps has only led the law somewhere stiff.
        patience = 10 + 4 * plain.steps // len(plain.out.errors)
        plain = replace(plain, problem=replace(plain.problem, patience=patience, effort=EFFORT))
        short = self.explorer.short.trials.get(trial.written.parts)
        same = (
            short is not None
            and len(short.fit.values) == len(plain.values)
            and trial.misses.max() > FOLLOWS
        )
        like = (f.fit.best.noise for f in self._fitted.values() if f and _is_like(f, trial, plain))
        followed = short.fit.values if short and same else plain.values
        fit = best_noise(plain, kinds, followed, next(like, None))
        finalist = Finalist(trial, replace(trial, fit=fit.best), fit)
        return finalist if finalist.score < math.inf else None

    def is_overstated(self, richer: Trial, other: Trial) -> bool:
        """Where the richer law still misses systematically, its evidence is overstated.

        So it is among many runs, since the error of integrating out a start adds up over them.
        """
        table = self.table
        if any(table.trials.get(t.written.parts) is not t for t in (richer, other)):
            return False
        many_runs = len(self.readings.runs) > _MOST_RUNS
        return many_runs or bool(table.is_tempered and richer.misses.max() < FOLLOWS)

    def behind(self, one: Finalist, other: Finalist) -> float:
        """How much worse the first scores than the second.

        A law whose evidence is overstated must lead by the tempered score of its simulation too.
        """
        if one.trial.cost < other.trial.cost:
            return -self.behind(other, one)
        gap = one.score - other.score
        # Uncorrelated innovations clear it: to the search, uneven noise can look correlated.
        cleared = one.fit.best.noise.kind in ("white", "relative")
        cleared &= one.trial.inflation.max() < 1.2
        cleared &= len(self.readings.runs) <= _MOST_RUNS
        if (self.is_overstated(one.rough, other.rough) and not cleared) or one.hides(other):
            tempered = self.table.score(one.rough) - self.table.score(other.rough)
            gap = tempered if other.hides(one) else max(gap, tempered)
        mine, theirs = (
            self.table.trials.get(f.rough.written.parts) in self.corrections for f in (one, other)
        )
        if mine or (theirs and one.trial.written.per_run):
            return max(gap, DECISIVE) if mine else min(gap, -DECISIVE)
        return gap
