"""The search for laws on the coarse readings: propose, fit, and propose again.

Laws are first found from short predictions, which need no good start, and then judged by their
free simulation.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pcutools.estimation._estimator import FOLLOWS
from pcutools.estimation._search import is_chaotic
from pcutools.selection._integral_form import per_head, regressed
from pcutools.selection._networks import with_shared_rates
from pcutools.selection._runs import loosen
from pcutools.selection._scene import Scene
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import Orders, Structure
from pcutools.selection._table import LONG, MARGIN, SHORT, Table
from pcutools.selection._term_space import TermSpace
from pcutools.selection._trial import Trial
from pcutools.selection._variants import (
    with_a_change,
    with_a_denominator,
    with_a_rate,
    with_filters,
    with_free_exponents,
    with_whole_quotients,
)
from pcutools.terms import Term


class Explorer:
    """Holds the laws of all orders. `free` ranks them by their simulation, where there is one."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.short, self.free = Table(scene, SHORT), Table(scene, math.inf)
        self.chaotic = Table(scene, LONG)
        self._sketches: dict[Orders, list[Trial]] = {}
        self._extra: dict[Orders, list[tuple[int, Term]]] = {}

    def guess(self) -> None:
        """Try the law of the integral form, and go on from it if it leaves only noise."""
        if found := regressed(self.scene.at(self.scene.lowest)):
            law, extra = found
            trial = self.short.fit(Proposal(law))
            if trial.fit.complete and trial.is_white:
                self._extra.setdefault(law.orders, []).extend(extra)
                self.carry([trial])

    def sketch(self, orders: Orders) -> Trial:
        """Search from nothing, by short predictions, and return the best law."""
        short = self.short
        if orders not in self._sketches:
            short.begin()
            nothing = short.fit(Proposal(Structure(orders, ((),) * len(orders))))
            wholes = [
                short.fit(Proposal(w)) for w in _wholes(self.scene.at(orders)) if not w.n_fixed
            ]
            if crossed := self._crossed(orders):
                short.fit(Proposal(crossed))
            if (
                max(orders) == 2
                and self.scene.turns
                and (found := regressed(self.scene.at(orders)))
            ):
                short.fit(Proposal(found[0]))
            short.grow(orders, rounds=4, width=3, extra=[])
            self._sketches[orders] = [*short.ranking(orders)[:3], *wholes, nothing]
        return self._sketches[orders][0]

    def _crossed(self, orders: Orders) -> Structure | None:
        """Each equation as it was sketched when all variables had its order."""
        sources = [(order,) * len(orders) for order in orders]
        if not all(source in self._sketches for source in sources):
            return None
        columns, equations = self.scene.at(orders).columns, []
        for e, source in enumerate(sources):
            theirs = self.scene.at(source).columns
            places = {j: columns.index(key) for j, key in enumerate(theirs) if key in columns}
            terms = self._sketches[source][0].structure.equations[e]
            equations.append(tuple(t.renumbered(places) for t in terms if t.variables <= {*places}))
        return Structure(orders, tuple(equations))

    def is_outclassed(self, orders: Orders) -> bool:
        """Do other orders predict so much better, even over a short time, that these are out?

        A higher order also predicts better along any smooth curve, and in runs that differ.
        """
        scene = self.scene
        several = min(len(scene.names), len(scene.coarse.runs)) > 1
        if several or not scene.turns or orders not in self._sketches:
            return False
        ratios = np.array([own[0].misses for own in self._sketches.values()])
        ratios /= self._sketches[orders][0].misses
        # The lowest order may yet have a law that only the wider search finds.
        lead = 0.2 if orders == scene.lowest else 0.5
        in_one = (ratios.min(axis=1) < lead) & (ratios.max(axis=1) < 1.1)
        return bool((in_one | (ratios.max(axis=1) < 0.5)).any())

    def explore(self, orders: Orders) -> None:
        """Go on from the sketch, unless it is outclassed."""
        self.sketch(orders)
        if self.is_outclassed(orders):
            return
        self.carry(self._sketches[orders][:-1])
        for whole in _wholes(self.scene.at(orders)):
            if whole.n_fixed:  # no other law leads to one with a fixed coefficient
                self._follow(self.short.fit(Proposal(whole)))
                if orders == (2,) and not self.scene.turns and (start := per_head(self.scene)):
                    self.free.add(Trial.of(self.scene, start, self.scene.coarse, math.inf).solved())
                    self.free.grow(orders, rounds=2, width=3, extra=[])

    def _follow(self, whole: Trial) -> None:
        """Go on from a law that stands apart, if it comes near the leader in short predictions."""
        orders, short = whole.written.orders, self.short
        short.begin()
        if whole.fit.complete:
            short.expand(whole, 3, [])
            own = [t for t in short.ranking(orders) if t.written.n_fixed][:2]
            if own and short.score(own[0]) < short.score(short.ranking(orders)[0]) + MARGIN:
                self.carry([*own, whole])

    def glance(self, orders: Orders) -> None:
        """Fit the linear law, and go on from it only if it comes near the leader."""
        table = self.free
        table.begin()
        whole = self.short.fit(Proposal(next(_wholes(self.scene.at(orders)))))
        if whole.fit.complete and (ranking := table.ranking()):
            trial = table.fit(whole.proposal)
            if table.worth @ (trial.deviances - ranking[0].deviances) < MARGIN:
                table.expand(trial, 3, [])
                loosen(table, orders)

    def react(self) -> None:
        """Search among the networks of reactions, and go on if one can match the linear law."""
        orders, short = self.scene.lowest, self.short
        short.react(linear := short.fit(Proposal(next(_wholes(self.scene.at(orders))))))
        networks = short.networks()[:3]
        if networks and short.score(networks[0]) <= short.score(linear) + MARGIN:
            table = self._table_for(networks[0])
            table.react(min((table.fit(t.proposal) for t in networks), key=table.score))
            table.grow(orders, rounds=1, width=3, extra=[])
            table.prune(orders)
            loosen(table, orders)

    def consider(self, structures: Iterable[Structure], extra: list[tuple[int, Term]]) -> None:
        """Go on from laws of the same orders that were found elsewhere."""
        structures = list(structures)
        self._extra.setdefault(structures[0].orders, []).extend(extra)
        known = self.free.trials | self.chaotic.trials
        trials = [self.short.fit(Proposal(s)) for s in structures if s.parts not in known]
        orders, short = structures[0].orders, self.short
        short.begin()
        # A long simulation is too sensitive for its linearisation to exchange many terms at once.
        if any(t.written.n_nonlinear > 2 * len(orders) for t in short.ranking(orders)[:1]):
            short.grow(orders, rounds=2, width=3, extra=[])
            trials += [t for t in short.ranking(orders)[:1] if t.written.parts not in known]
        self.carry(trials, orders)

    def carry(self, trials: list[Trial], orders: Orders | None = None) -> None:
        """Go on from the laws of short predictions, with a long memory."""
        orders, table = orders or trials[0].written.orders, self.free
        if trials := [trial for trial in dict.fromkeys(trials) if trial.fit.complete]:
            table = self._table_for(trials[0])
        carried = [table.fit(trial.proposal) for trial in trials]
        # An orbit that settles after a chaotic transient cannot be simulated either.
        lost = table is self.free and all(trial.misses.max() > FOLLOWS for trial in carried)
        if lost and len(orders) > 1 and self.scene.turns and any(map(_predicts, trials[:1])):
            table = self.chaotic
            carried = [table.fit(trial.proposal) for trial in trials]
        table.begin()
        for trial in carried:
            if trial.written.n_fixed and trial.fit.complete:
                table.expand(trial, 3, [])
        extra = self._extra.get(orders, [])
        table.grow(orders, rounds=6, width=4, extra=extra)
        wholes = {whole.parts for whole in _wholes(self.scene.at(orders))}
        loosen(table, orders, [t for t in carried if t.written.parts in wholes and t.fit.complete])
        _vary(table, orders)
        table.grow(orders, rounds=3, width=4, extra=extra)
        loosen(table, orders)
        table.prune(orders)
        for leader in table.contenders(orders)[:1]:
            # Its flaws may not survive the full fit.
            flawless = leader.proposal.changed(sensors=(), change=None)
            for proposal in (flawless, *with_a_rate(leader), *with_shared_rates(leader)):
                table.once(proposal, like=leader)
            # A rival must not lose only because its rates were not tied.
            for rival in table.contenders(orders)[1:3] if leader.written.reactions else ():
                near = table.score(rival) < table.score(leader) + MARGIN
                for proposal in itertools.islice(with_shared_rates(rival), int(near)):
                    table.once(proposal, like=rival)
            if self.scene.is_mixture and max(orders) == 1 and not leader.written.is_network:
                table.react(leader)

    def _table_for(self, trial: Trial) -> Table:
        return self.chaotic if is_chaotic(trial.fit, self.scene.readings) else self.free


def _predicts(trial: Trial) -> bool:
    """Do its short predictions leave little, and that about as good as independent?"""
    return bool(trial.misses.max() < FOLLOWS and trial.inflation.max() < 2)


def _vary(table: Table, orders: Orders) -> None:
    """Try what a linearisation cannot propose."""
    ranking = table.contenders(orders)
    single = [t for t in ranking if t.written.n_terms == 1 and not t.written.flaws]
    parents = dict.fromkeys([*ranking[:2], *single[:1]])
    proposals = [(t, p) for t in parents for p in (*with_free_exponents(t), *with_a_denominator(t))]
    proposals += [(t, p) for t in ranking[:1] for p in (*with_a_rate(t), *with_whole_quotients(t))]
    # A flaw may be all that a short law lacks, where others have made up for it with terms.
    leader, flawed = ranking[0] if ranking else None, list[Trial]()
    for size in range(leader.written.n_terms, 0, -1) if leader else ():
        assert leader is not None
        reach = min(max(4 * leader.misses.max(), 0.1) * (1 + 4 * table.scene.turns), 0.8)
        own = [t for t in ranking if t.written.n_terms == size and not t.written.flaws][:4]
        own = [t for t in own if t.inflation.max() > 1.2 and t.misses.max() < reach]
        flawed += dict.fromkeys([*own[:1], *sorted(own, key=lambda t: t.price)[:1]])
    for trial in sorted(flawed, key=lambda t: table.score(t) + 10 * t.price)[:3]:
        changes = with_a_change(trial, table.worth)
        proposals += [(trial, p) for p in (*with_filters(trial), *changes)]
    for parent, proposal in proposals:
        if not table.is_spent:
            table.once(proposal, like=parent)
    ranking = table.contenders(orders)
    for trial in [t for t in ranking[:10] if t.written.flaws][:1]:
        flawless = table.trials.get(replace(trial.written, sensors=(), change=None).parts)
        pays = flawless is None or table.score(trial) < table.score(flawless)
        if pays and (trial.misses < 3 * ranking[0].misses).all():
            table.expand(trial, 3, [])


def _wholes(space: TermSpace) -> Iterator[Structure]:
    """The linear law and, for amounts, the law whose rates per head are linear."""
    d, n_states = len(space.orders), len(space.states)
    linear = [Term(0.0, term.factors) for term in space.pool if term.is_linear]
    families = [[linear] * d]
    if n_states == 1:  # the start of any single power
        families.append([[term for term in linear if term.variables == {0}]])
    if n_states == 1 and space.scene.coarse.counts.sum() < 30:  # too few to linearise well
        families += [[[Term(0.0, t.factors)]] for t in space.pool[:8] if not t.is_linear]
    if space.scene.amounts.all() and n_states <= 4 and max(space.orders) < 3 and not space.one_way:
        low = [Term(0.0, term.factors) for term in (*space.products(1), *space.products(2))]
        per_head = [[term for term in low if e in term.powers] for e in range(d)]
        for e, own in enumerate(per_head):
            # The rate of x'/x is (x'' − x'²/x)/x.
            own += [Term(1.0, factors, 0.0) for factors in space.quotients(e)[:1]]
        families.append(per_head)
    for family in families:
        terms = [[t for t in own if space.admits(e, t)] for e, own in enumerate(family)]
        yield Structure(space.orders, tuple(map(tuple, terms)))
