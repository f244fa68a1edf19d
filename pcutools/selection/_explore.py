"""The search for laws on the coarse readings: propose, fit, and propose again.

Laws are first found from short predictions, which need no good start, and then judged by their
free simulation. What even the best law leaves of a real recording is systematic, so its residuals
count for no more than the independent readings that they are worth.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pcutools.estimation._search import is_chaotic, unexplained
from pcutools.selection._scene import Scene, TermSpace
from pcutools.selection._structure import Structure
from pcutools.selection._subsets import Linearised
from pcutools.selection._trial import Proposal, Trial
from pcutools.selection._variants import (
    with_a_change,
    with_filters,
    with_free_exponents,
    with_lags,
    with_positive_starts,
)
from pcutools.terms import Term

SHORT, LONG = 1.0, 8.0  # memories, in time scales of the data
FEWEST_INDEPENDENT = 20
INSTRUMENT = 0.02  # of a channel's spread: the distortion that a sensor may add by itself
_MOST_BY_RUN = 200  # unknowns
_MARGIN = 8.0  # laws that promise to come this close to the best are fitted


class Table:
    """The laws that have been fitted with one memory, ranked by a tempered score."""

    def __init__(self, scene: Scene, memory: float) -> None:
        self.scene, self.memory = scene, memory
        self.trials: dict[frozenset[object], Trial] = {}
        self.n = int(scene.coarse.counts.sum())
        self.worth = np.ones(len(scene.names))  # of a reading of each channel
        self._least = math.inf
        self._expanded: set[Trial] = set()

    @property
    def independent(self) -> float:
        return float(self.worth @ self.scene.coarse.counts)

    @property
    def is_tempered(self) -> bool:
        return bool(self.worth.min() < 1)

    def digits(self, trial: Trial) -> float:
        return trial.digits * (self.memory > SHORT)

    def score(self, trial: Trial) -> float:
        n = self.independent
        prices = trial.prior(self.digits(trial), n) + len(trial.fit.values) * math.log(n)
        return float(self.worth @ trial.deviances + prices)

    def ranking(self, order: int | None = None) -> list[Trial]:
        trials = [t for t in self.trials.values() if order in (None, t.written.order)]
        return sorted((t for t in trials if self.score(t) < math.inf), key=self.score)

    def contenders(self, order: int | None = None) -> list[Trial]:
        """The ranking, without laws that add to a shorter one only what a sensor might.

        A slight nonlinear term is believed if it is the only one and leaves nothing but noise.
        """
        ranking = self.ranking(order)
        if not ranking or self.memory == SHORT:
            return ranking
        leader = ranking[0]
        slight, believed = min(INSTRUMENT, 4 * leader.misses.max()), leader.inflation.max() < 1.2

        def adds_to(longer: Trial, shorter: Trial, allowed: int) -> bool:
            more = longer.written.n_nonlinear - shorter.written.n_nonlinear
            sizes = [t.written.n_terms + len(t.written.flaws) for t in (longer, shorter)]
            return more > allowed and sizes[0] > sizes[1]

        close = [t for t in ranking if (t.misses**2 - leader.misses**2 < slight**2).all()]
        if not (shorter := [trial for trial in close if adds_to(leader, trial, believed)]):
            return ranking
        lean = min(shorter, key=lambda trial: trial.written.n_nonlinear)
        return [trial for trial in ranking if not adds_to(trial, lean, 0)]

    def add(self, trial: Trial) -> None:
        known = self.trials.get(trial.written.parts)
        if known is None or trial.deviance < known.deviance:
            self.trials[trial.written.parts] = trial
        if trial.deviance < self._least and trial.price < math.inf:
            counts, self._least = self.scene.coarse.counts, trial.deviance
            independent = np.maximum(
                counts / trial.inflation**2, np.minimum(counts, FEWEST_INDEPENDENT)
            )
            self.worth = independent / counts

    def fit(self, proposal: Proposal, *, like: Trial | None = None) -> Trial:
        """Fit a law. If it is far worse than one `like` it, approach from shorter memories."""
        trial = Trial.of(self.scene, proposal, self.scene.coarse, self.memory)
        direct = trial.solved() if like and unexplained(trial.fit) < 0.5 else None
        if direct is None or (
            like and unexplained(direct.fit) > max(3 * unexplained(like.fit), 0.1)
        ):
            trial = self._approached(trial)
        if direct is not None and not trial.deviance < direct.deviance:
            trial = direct
        if (lifted := with_positive_starts(trial, proposal)) is not None:
            other = Trial.of(self.scene, lifted, self.scene.coarse, self.memory).solved()
            trial = other if other.deviance < trial.deviance else trial
        self.add(trial)
        self.scene.tick()
        return trial

    def _approached(self, trial: Trial) -> Trial:
        readings, memory = self.scene.coarse, SHORT
        while memory < min(self.memory, readings.duration / readings.time_scale / 2):
            trial, memory = trial.at(memory).solved(8), memory * LONG
        return trial.at(self.memory).solved()

    def grow(self, order: int, *, rounds: int, width: int, extra: list[tuple[int, Term]]) -> None:
        """Fit the most promising neighbours of the best laws, until they stay the best."""
        for _ in range(rounds):
            ranking = self.contenders(order)
            if not ranking:  # none keeps to the constraints yet
                ranking = [
                    t for t in self.trials.values() if t.written.order == order and t.fit.complete
                ]
            # The closest fit may have terms to spare, and a lean law may be a good start.
            closest = min(ranking, key=lambda trial: trial.deviance, default=None)
            parents = [
                *ranking[:1],
                *([closest] if closest and unexplained(ranking[0].fit) > 0.1 else []),
            ]
            if not (parents := [p for p in parents if p not in self._expanded]):
                return
            self._expand(parents[0], width, extra)

    def _expand(self, parent: Trial, width: int, extra: list[tuple[int, Term]]) -> None:
        self._expanded.add(parent)
        line = Linearised.of(parent, self.worth, extra, sensors=self.memory > SHORT)
        if line is None:
            return
        n, digits = self.independent, self.digits(parent)
        promises = line.best(n, math.log(n), digits)
        limit = min(max(promises[0][0] / 2, promises[0][0] + _MARGIN), _MARGIN)
        subsets = [subset for promise, subset in promises[: 5 * width] if promise <= limit]
        # The residuals may be correlated only because a slight term is still missing, and the
        # parent's slight terms may be an instrument's distortion.
        weights = [self.n] * (n < self.n / 2) + [FEWEST_INDEPENDENT / 2] * (
            parent.written.n_nonlinear > 1
        )
        # A law that was fitted before may have stopped in a local optimum.
        hoped = line.proposal(promises[0][1])
        if (known := self.trials.get(hoped.structure.parts)) and known is not parent:
            gap = self.score(known) - _MARGIN - self.score(parent)
            if promises[0][0] < gap < 10 * _MARGIN:
                self.fit(hoped, like=parent)
        bold = [line.best(weight, math.log(n), digits)[0][1] for weight in weights]
        fresh = (
            p for p in map(line.proposal, [*bold, *subsets]) if p.structure.parts not in self.trials
        )
        for proposal in itertools.islice(fresh, width + 1):
            self.fit(proposal, like=parent)

    def by_run(self, trial: Trial) -> float:
        """The score of a law if each run has constants of its own, near those of the others."""
        problem, runs = trial.fit.problem, len(self.scene.coarse.runs)
        added = len(problem.space.parameters) * (runs - 1)
        if len(problem.owners) + added > min(0.6 * self.n, _MOST_BY_RUN) or trial.written.sensors:
            return math.inf
        loose = trial.by_run()
        gain = self.worth @ (trial.deviances - loose.deviances) * (1 - added / self.n)
        return self.score(trial) - gain + added * math.log(max(self.independent / runs, 4))

    def vary(self, order: int) -> None:
        """Try what a linearisation cannot propose."""
        ranking = self.contenders(order)
        single = [t for t in ranking if t.written.n_terms == 1 and not t.written.flaws]
        parents = dict.fromkeys([*ranking[:2], *single[:1]])
        proposals = [(t, p) for t in parents for p in with_free_exponents(t)]
        proposals += [(t, p) for t in ranking[:1] for p in with_lags(t)]
        # A flaw may be all that a short law lacks, where others have made up for it with terms.
        leader, flawed = ranking[0] if ranking else None, list[Trial]()
        for size in range(leader.written.n_terms, 0, -1) if leader else ():
            assert leader is not None
            reach = min(max(4 * leader.misses.max(), 0.1) * (1 + 4 * self.scene.turns), 0.8)
            own = [t for t in ranking if t.written.n_terms == size and not t.written.flaws][:4]
            own = [t for t in own if t.inflation.max() > 1.2 and t.misses.max() < reach]
            flawed += dict.fromkeys([*own[:1], *sorted(own, key=lambda t: t.price)[:1]])
        for trial in sorted(flawed, key=lambda t: self.score(t) + 10 * t.price)[:3]:
            proposals += [(trial, p) for p in (*with_filters(trial), *with_a_change(trial))]
        for parent, proposal in proposals:
            if proposal.structure.parts not in self.trials:
                self.fit(proposal, like=parent)
        with_flaws = [t for t in self.contenders(order)[:10] if t.written.flaws]
        if with_flaws and with_flaws[0] not in self._expanded:
            self._expand(with_flaws[0], 3, [])


def _wholes(space: TermSpace) -> Iterator[Structure]:
    """The linear law and, for amounts, the law whose rates per head are linear."""
    d = len(space.scene.names)
    linear = [term for term in space.pool if term.is_linear]
    families = [[linear] * d]
    if d * space.order == 1:  # the start of any single power
        families.append([[term for term in linear if term.variables == {0}]])
    if d * space.order == 1 and space.scene.coarse.counts.sum() < 30:  # too few to linearise well
        families += [[[term]] for term in space.pool[:8] if not term.is_linear]
    if space.scene.amounts.all() and d * space.order <= 4:
        per_head = [
            [
                t
                for t in space.pool
                if not t.shapes
                and e in t.powers
                and all(p.degree.real % 1 == 0 for p in t.powers.values())
                and sum(p.degree.real for p in t.powers.values()) <= 2
            ]
            for e in range(d)
        ]
        families.append(per_head)
    for family in families:
        terms = [
            [Term(0.0, t.factors) for t in own if space.admits(e, t)]
            for e, own in enumerate(family)
        ]
        yield Structure(space.order, tuple(map(tuple, terms)))


class Explorer:
    """Holds the laws of all orders. `free` ranks them by their simulation, where there is one."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.short, self.free = Table(scene, SHORT), Table(scene, math.inf)
        self.chaotic = Table(scene, LONG)
        self._extra: dict[int, list[tuple[int, Term]]] = {}

    def explore(self, order: int) -> None:
        """Search from nothing."""
        space, d, short = self.scene.at(order), len(self.scene.names), self.short
        short.fit(Proposal(Structure(order, ((),) * d)))
        wholes = [short.fit(Proposal(whole)) for whole in _wholes(space)]
        short.grow(order, rounds=4, width=3, extra=[])
        self._carry([*short.ranking(order)[:3], *wholes], order)

    def consider(self, structures: Iterable[Structure], extra: list[tuple[int, Term]]) -> None:
        """Go on from laws of one order that were found elsewhere."""
        structures = list(structures)
        order = structures[0].order
        self._extra.setdefault(order, []).extend(extra)
        known = self.free.trials | self.chaotic.trials
        self._carry(
            [self.short.fit(Proposal(s)) for s in structures if s.parts not in known], order
        )

    def _carry(self, trials: list[Trial], order: int) -> None:
        trials = [trial for trial in dict.fromkeys(trials) if trial.fit.complete]
        table = (
            self.chaotic if trials and is_chaotic(trials[0].fit, self.scene.readings) else self.free
        )
        for trial in trials:
            table.fit(trial.proposal)
        extra = self._extra.get(order, [])
        table.grow(order, rounds=6, width=4, extra=extra)
        table.vary(order)
        table.grow(order, rounds=3, width=4, extra=extra)
        for leader in table.contenders(order)[:1]:  # its flaws may not survive the full fit
            flawless = replace(leader.structure, sensors=(), change=None)
            if flawless.parts not in table.trials:
                table.fit(Proposal(flawless), like=leader)
