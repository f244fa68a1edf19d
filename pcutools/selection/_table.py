"""The laws that have been fitted to the coarse readings, and their neighbours.

What even the best law leaves of a real recording is systematic, so its residuals count for no more
than the independent readings that they are worth.
"""

from __future__ import annotations

import itertools
import math
from functools import partial

import numpy as np

from pcutools.estimation._search import unexplained
from pcutools.selection._networks import Network
from pcutools.selection._scene import Scene
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import Orders
from pcutools.selection._subsets import Linearised
from pcutools.selection._trial import Trial
from pcutools.selection._variants import with_positive_starts
from pcutools.terms import Term

SHORT, LONG = 1.0, 8.0  # memories, in time scales of the data
FEWEST_INDEPENDENT = 20
INSTRUMENT = 0.02  # of a channel's spread: the distortion that a sensor may add by itself
EFFORT = 2e7  # of `Problem.work`, about a second: what one round of the search may spend
MARGIN = 8.0  # laws that promise to come this close to the best are fitted


def _may_be_systematic(trial: Trial) -> bool:
    """Is its miss so? That of a network may well be, in a minor species with few readings."""
    few = trial.scene.coarse.counts.min() < FEWEST_INDEPENDENT
    return not trial.is_white or bool(few and trial.written.is_network)


def _is_close(trial: Trial, leader: Trial) -> bool:
    """Does the leader gain no more than a sensor's distortion could hide?"""
    spreads = leader.scene.coarse.spreads
    slight = min(INSTRUMENT, 4 * leader.misses.max())
    if leader.written.is_network:  # its species are measured on one scale
        slight = slight * spreads.max() / spreads
    return bool((trial.misses**2 - leader.misses**2 < slight**2).all())


class Table:
    """The laws that have been fitted with one memory, ranked by a tempered score."""

    def __init__(self, scene: Scene, memory: float) -> None:
        self.scene, self.memory = scene, memory
        self.trials: dict[frozenset[object], Trial] = {}
        self.n = int(scene.coarse.counts.sum())
        self.worth = np.ones(len(scene.names))  # of a reading of each channel
        self._least, self._work = math.inf, 0.0
        self._expanded: set[Trial] = set()
        self._reacted: set[Trial] = set()
        self._scores: dict[Trial, float] = {}

    @property
    def independent(self) -> float:
        return float(self.worth @ self.scene.coarse.counts)

    @property
    def is_tempered(self) -> bool:
        return bool(self.worth.min() < 1)

    @property
    def is_spent(self) -> bool:
        """Have the fits since `begin` cost so much that no more neighbours are tried?"""
        return self._work > EFFORT

    def begin(self) -> None:
        self._work = 0.0

    def digits(self, trial: Trial) -> float:
        return trial.digits * (self.memory > SHORT)

    def score(self, trial: Trial) -> float:
        if trial not in self._scores:
            n = self.independent
            prices = trial.prior(self.digits(trial), n) + trial.n_unknowns * math.log(n)
            runs = len(self.scene.coarse.runs)  # a velocity's start bears on one of them only
            prices -= trial.written.n_hidden * runs * math.log(runs)
            self._scores[trial] = float(self.worth @ trial.deviances + prices)
        return self._scores[trial]

    def ranking(self, orders: Orders | None = None) -> list[Trial]:
        trials = [t for t in self.trials.values() if orders in (None, t.written.orders)]
        return sorted((t for t in trials if self.score(t) < math.inf), key=self.score)

    def contenders(self, orders: Orders | None = None) -> list[Trial]:
        """The ranking, without laws that add to a shorter one only what a sensor might.

        A slight nonlinear term, or a third order, is believed if it is the only one and leaves
        nothing but noise, in enough readings to tell. If the leader's own miss is systematic,
        no slight term is.
        """
        ranking = self.ranking(orders)
        if not ranking or self.memory == SHORT:
            return ranking
        leader, counts = ranking[0], self.scene.coarse.counts
        believed = leader.inflation.max() < 1.2 and counts.min() >= FEWEST_INDEPENDENT

        def adds_to(longer: Trial, shorter: Trial, allowed: int) -> bool:
            systematic = _may_be_systematic(leader) or _may_be_systematic(longer)
            if systematic and longer.written.extends(shorter.written):
                return True
            # More states or constants, or constants for each run, are no saving.
            deeper = shorter.written.n_hidden > longer.written.n_hidden
            dearer = believed and (deeper or shorter.n_unknowns > longer.n_unknowns)
            if dearer or (shorter.written.per_run and not longer.written.per_run):
                return False
            more = longer.written.n_refinements - shorter.written.n_refinements
            laws = longer.written, shorter.written
            sizes = [law.size for law in laws]
            larger = sizes[0] > sizes[1] or all(law.is_network for law in laws)
            return more > allowed and larger and longer.price > shorter.price

        shorter = [t for t in ranking if adds_to(leader, t, believed) and _is_close(t, leader)]
        if not shorter:
            return ranking
        lean = min(shorter, key=lambda t: (t.written.n_refinements, len(t.written.per_run)))
        lean = min((t for t in shorter if t is lean or adds_to(lean, t, 0)), key=lambda t: t.cost)
        # It takes the leader's place, ahead of the laws that the leader had outdone.
        outdone = [t for t in ranking[: ranking.index(lean)] if not _is_close(t, leader)]
        return [t for t in ranking if not adds_to(t, lean, 0) and t not in outdone]

    def prune(self, orders: Orders) -> None:
        """If the leader's miss is systematic, fit the shorter laws that it may only correct."""
        if not (ranking := self.ranking(orders)) or not _may_be_systematic(leader := ranking[0]):
            return
        for trial in dict.fromkeys([leader, self.contenders(orders)[0]]):
            linearised = (
                Network.of if trial.written.is_network else partial(Linearised.of, pool=False)
            )
            while line := linearised(trial, self.worth):
                proposals = itertools.islice(line.shortened(), 2)
                fits = (self.once(proposal, like=trial) for proposal in proposals)
                if not (shorter := next((t for t in fits if _is_close(t, leader)), None)):
                    break
                trial = shorter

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
            self._scores.clear()

    def fit(self, proposal: Proposal, *, like: Trial | None = None) -> Trial:
        """Fit a law. If it is far worse than one `like` it, approach from shorter memories."""
        trial = Trial.of(self.scene, proposal, self.scene.coarse, self.memory)
        direct = self._solved(trial) if like and unexplained(trial.fit) < 0.5 else None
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
        self._work += trial.fit.problem.work
        self.scene.tick()
        return trial

    def once(self, proposal: Proposal, *, like: Trial | None = None) -> Trial:
        """The law's trial, which is fitted only if the table lacks it."""
        return self.trials.get(proposal.structure.parts) or self.fit(proposal, like=like)

    def _approached(self, trial: Trial) -> Trial:
        readings, memory = self.scene.coarse, SHORT
        while memory < min(self.memory, readings.duration / readings.time_scale / 2):
            trial, memory = trial.at(memory).solved(8), memory * LONG
        return self._solved(trial.at(self.memory))

    def _solved(self, trial: Trial) -> Trial:
        return trial.solved(worth=self.worth.max(), least=self._least)

    def grow(
        self, orders: Orders, *, rounds: int, width: int, extra: list[tuple[int, Term]]
    ) -> None:
        """Fit the most promising neighbours of the best laws, until they stay the best."""
        for _ in range(rounds):
            ranking = self.contenders(orders)
            if not ranking:  # none keeps to the constraints yet
                ranking = [
                    t for t in self.trials.values() if t.written.orders == orders and t.fit.complete
                ]
            # The closest fit may have terms to spare, and a lean law may be a good start.
            closest = min(ranking, key=lambda trial: trial.deviance, default=None)
            parents = [
                *ranking[:1],
                *([closest] if closest and unexplained(ranking[0].fit) > 0.1 else []),
            ]
            if not (parents := [p for p in parents if p not in self._expanded]):
                return
            self.expand(parents[0], width, extra)

    def networks(self) -> list[Trial]:
        """The laws that consist of reactions alone, best first. Some may have a negative rate."""
        trials = [t for t in self.trials.values() if t.written.is_network and t.fit.complete]
        return sorted(trials, key=lambda trial: (self.score(trial), trial.deviance))

    def react(self, parent: Trial) -> None:
        """Grow a network of reactions from any law that follows the data."""
        for _ in range(2 * len(self.scene.names)):
            if parent in self._reacted:
                return
            self._reacted.add(parent)
            self._fit_promising(Network.of(parent, self.worth), parent, 3)
            networks = self.networks()
            closest = min(networks, key=lambda trial: trial.deviance, default=parent)
            parent = next((t for t in (*networks[:1], closest) if t not in self._reacted), parent)

    def expand(self, parent: Trial, width: int, extra: list[tuple[int, Term]]) -> None:
        """Fit the most promising neighbours of a law, unless that has been done."""
        if parent not in self._expanded and not self.is_spent:
            self._expanded.add(parent)
            line = Linearised.of(parent, self.worth, extra, sensors=self.memory > SHORT)
            self._fit_promising(line, parent, width)

    def _fit_promising(self, line: Linearised | Network | None, parent: Trial, width: int) -> None:
        if line is None:
            return
        n, digits = self.independent, self.digits(parent)
        promises = line.best(n, math.log(n), digits)
        limit = min(max(promises[0][0] / 2, promises[0][0] + MARGIN), MARGIN)
        subsets = [subset for promise, subset in promises[: 5 * width] if promise <= limit]
        # The residuals may be correlated only because a slight term is still missing, and the
        # parent's slight terms may be an instrument's distortion.
        weights = [self.n] * (n < self.n / 2) + [FEWEST_INDEPENDENT / 2] * (
            parent.written.n_nonlinear > 1
        )
        # A law that was fitted before may have stopped in a local optimum.
        hoped = line.proposal(promises[0][1])
        if (known := self.trials.get(hoped.structure.parts)) and known is not parent:
            gap = self.score(known) - MARGIN - self.score(parent)
            if promises[0][0] < gap < 10 * MARGIN:
                self.fit(hoped, like=parent)
        bold = [line.best(weight, math.log(n), digits)[0][1] for weight in weights]
        if isinstance(line, Network) and parent.written.n_nonlinear:  # and of first order alone
            bold.append(line.best(n, math.log(n), 10 * n)[0][1])
        fresh = (
            p for p in map(line.proposal, [*bold, *subsets]) if p.structure.parts not in self.trials
        )
        for proposal in itertools.islice(fresh, width + 1):
            self.fit(proposal, like=parent)
