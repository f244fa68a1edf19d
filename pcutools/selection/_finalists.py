"""The leading laws, each fitted to all readings with its own noise, and the choice among them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

from pcutools.estimation._adequacy import Adequacy, adequacy
from pcutools.estimation._estimator import (
    FOLLOWS,
    KINDS,
    Fit,
    best_inputs,
    best_noise,
    without_wild,
)
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass
from pcutools.estimation._search import profile_deviance, refined
from pcutools.selection._explore import INSTRUMENT, LONG, Explorer, Table
from pcutools.selection._trial import Trial

_REACH = 10.0  # of the tempered score, within which a law is a finalist
_TREND = 0.1  # of the spread
_MOST_RUNS = 20
_MOST_FINALISTS = 4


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
        prior = self.trial.prior(digits, self.fit.best.problem.readings.counts.sum())
        return self.fit.score + prior - DECISIVE * len(self.trial.written.sensors)  # priced in both

    @cached_property
    def adequacy(self) -> Adequacy:
        return adequacy(self.fit.best)

    def hides(self, other: Finalist) -> bool:
        """Does its process noise cover a gross miss of its simulation, which `other` avoids?"""
        gross = (self.rough.misses > 2 * other.rough.misses).any()
        # Unless it is followed closely, a smooth trend is what a random walk looks like.
        followed = other.trial.scene.turns or other.rough.misses.max() < _TREND
        hidden = gross and followed and self.fit.best.noise.kind == "process"
        return bool(hidden and not other.trial.written.flaws)


def _differs_by_run(finalist: Finalist) -> bool:
    """Under relative noise, the search overrates what each run gains from its own constants."""
    fit = finalist.fit.best
    if fit.noise.kind != "relative":
        return True
    loose = finalist.trial.by_run().fit
    gain = profile_deviance(fit) - profile_deviance(loose)
    return bool(gain > 3 * (len(loose.values) - len(fit.values)) + DECISIVE)


class Contest:
    """Fits finalists on demand, and ranks them against the chosen one."""

    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self.readings = explorer, explorer.scene.readings
        tables = [table for table in (explorer.free, explorer.chaotic) if table.ranking()]
        self.table: Table = explorer.short if not tables else tables[0]
        if tables[1:] and tables[0].ranking()[0].misses.max() > FOLLOWS:
            self.table = tables[1]
        self._fitted: dict[Trial, Finalist | None] = {}
        self.varies = False  # between the runs, in the constants of the chosen law
        self._sort()

    def _sort(self) -> None:
        self.contenders = self.table.contenders()
        self.corrections = [t for t in self.table.ranking() if t not in self.contenders]

    @cached_property
    def varying(self) -> Trial | None:
        """The law that would be the best, if its constants may differ between the runs."""
        table = self.table
        if (
            len(self.readings.runs) < 2
            or not self.contenders
            or self.contenders[0].misses.max() < INSTRUMENT / 2
        ):
            return None
        trials = [self.contenders[0]]
        for order in self.explorer.scene.orders:
            plain = [
                t for t in self.contenders if t.written.order == order and not t.written.sensors
            ]
            trials += [t for t in plain if not t.written.n_nonlinear][:2]
            trials += sorted(
                (t for t in plain[:10] if t.written.n_nonlinear), key=lambda t: t.price
            )[:1]
        best = min(dict.fromkeys(trials), key=table.by_run)
        return best if table.by_run(best) < table.score(self.contenders[0]) - DECISIVE else None

    def settle_readings(self) -> None:
        """Let the leading law decide on the inputs and on the wild readings, for all laws."""
        if self.contenders and (plain := self._plain(self.contenders[0])).complete:
            plain = without_wild(best_inputs(plain))
            self.readings = plain.problem.readings
            self._fitted[self.contenders[0]] = self._finished(self.contenders[0], plain)

    def finalist(self, trial: Trial) -> Finalist | None:
        if trial not in self._fitted:
            self._fitted[trial] = self._finished(trial, self._plain(trial))
            self.explorer.scene.tick()
        return self._fitted[trial]

    def _plain(self, trial: Trial) -> Pass:
        coarse = trial.fit.problem
        if coarse.readings.duration < 0.8 * self.readings.duration:
            trial = trial.at(LONG)
        return refined(trial.fit, replace(coarse, readings=self.readings))[0]

    def _finished(self, trial: Trial, plain: Pass) -> Finalist | None:
        if not plain.complete:
            return None
        short = self.explorer.short.trials.get(trial.written.parts)
        same = (
            short is not None
            and len(short.fit.values) == len(plain.values)
            and trial.misses.max() > FOLLOWS
        )
        fit = best_noise(plain, KINDS, short.fit.values if short and same else plain.values)
        finalist = Finalist(trial, replace(trial, fit=fit.best), fit)
        return finalist if finalist.score < math.inf else None

    def ranked(self, proposed: list[Trial]) -> list[tuple[float, Finalist]]:
        """The finalists with their distance behind the best, which comes first."""
        for _ in range(_MOST_FINALISTS):
            if not self.contenders or self.finalist(self.contenders[0]):
                break
            del self.table.trials[self.contenders[0].written.parts]  # it fails in the full fit
            self._sort()
        table, contenders = self.table, self.contenders
        if not contenders:
            return []
        leader = contenders[0]
        trials = [
            t for t in contenders[:_MOST_FINALISTS] if table.score(t) < table.score(leader) + _REACH
        ]
        trials += [t for t in proposed if t in contenders]
        if (first := self.finalist(leader)) is None or first.fit.best.noise.kind != "white":
            # Other noise may change the order, and may explain what the leader's terms do.
            simpler = [t for t in contenders if t.price < leader.price - 1]
            trials += [t for t in simpler[:2] if table.score(t) < table.score(leader) + 5 * _REACH]
            trials += [t for t in contenders if not t.written.flaws][:1]
            # What short predictions favour is the likely law under process noise.
            trials += [
                table.trials.get(t.written.parts, t) for t in self.explorer.short.ranking()[:1]
            ]
            for order in (1, 2):
                linear = [
                    t for t in contenders if t.written.order == order and not t.written.n_nonlinear
                ]
                trials += [t for t in linear[:1] if t.misses.max() < 2 * leader.misses.max()]
        # Random changes may drive it, with or without a law.
        if leader.misses.max() > _TREND and (table.is_tempered or table.n < 100):
            short = self.explorer.short
            trials += [
                *short.ranking()[:1],
                *(t for t in short.trials.values() if not t.written.n_terms),
            ]
        unique = {trial.written.parts: trial for trial in reversed(trials)}.values()
        finalists = sorted(filter(None, map(self.finalist, unique)), key=lambda f: f.trial.price)
        if not finalists:
            return []
        best = finalists[0]
        for other in finalists[1:]:
            best = other if self.behind(other, best) < 0 else best
        if self.varying and _differs_by_run(best) and (varying := self.finalist(self.varying)):
            self.varies = True
            others = [(DECISIVE, f) for f in finalists if f is not varying]
            return [(0.0, varying), *others]
        others = [(max(self.behind(f, best), 0.0), f) for f in finalists if f is not best]
        return [(0.0, best), *sorted(others, key=lambda pair: pair[0])]

    def behind(self, one: Finalist, other: Finalist) -> float:
        """How much worse the first scores than the second.

        Where the richer law still misses systematically, its evidence is overstated. It must then
        lead by the tempered score of its simulation as well. So it must among many runs, since the
        error of integrating out a start adds up over them.
        """
        if one.trial.price < other.trial.price:
            return -self.behind(other, one)
        gap, table = one.score - other.score, self.table
        many_runs = len(self.readings.runs) > _MOST_RUNS
        ranked = all(table.trials.get(f.rough.written.parts) is f.rough for f in (one, other))
        if ranked and (many_runs or (table.is_tempered and one.rough.misses.max() < FOLLOWS)):
            tempered = table.score(one.rough) - table.score(other.rough)
            gap = tempered if other.hides(one) else max(gap, tempered)
        return max(gap, DECISIVE) if one.rough in self.corrections else gap
