"""Which laws of the search are fitted in full, and their order by the evidence."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from pcutools.selection._finalists import MOST_FINALISTS, TREND, Contest, Finalist
from pcutools.selection._statement import Proposal
from pcutools.selection._subsets import Linearised
from pcutools.selection._trial import Trial

LEVEL = 3.0  # in score: odds of 4.5 to 1
_REACH = 10.0  # of the tempered score, within which a law is a finalist
_MOST_REVISIONS = 2
_LINEAR = 200  # readings of a channel, from which a fit is as good as its linearisation


def ranked(contest: Contest, proposed: list[Trial]) -> list[tuple[float, Finalist]]:
    """The finalists with their distance behind the best, which comes first."""
    if not contest.contenders:
        return []
    trials = _shortlist(contest, proposed)
    best, before = _best(contest, trials), None
    for _ in range(_MOST_REVISIONS):
        if best and best is not before and best.fit.best.noise.kind != "white":
            trials += _revised(contest, best)
            best, before = _best(contest, trials), best
    if best is None:
        return []
    others = [f for f in _fitted(contest, trials) if f is not best]
    gaps = [(max(contest.behind(f, best), 0.0), f) for f in others]
    return [(0.0, best), *sorted(gaps, key=lambda pair: pair[0])]


def _fitted(contest: Contest, trials: list[Trial]) -> list[Finalist]:
    unique = {trial.written.parts: trial for trial in reversed(trials)}.values()
    return sorted(filter(None, map(contest.finalist, unique)), key=lambda f: f.trial.cost)


def _best(contest: Contest, trials: list[Trial]) -> Finalist | None:
    best = None
    for other in _fitted(contest, trials):
        best = other if best is None or contest.behind(other, best) < 0 else best
    return best


def _shortlist(contest: Contest, proposed: list[Trial]) -> list[Trial]:
    table, short, contenders = contest.table, contest.explorer.short, contest.contenders
    leader = contenders[0]

    def near(trials: list[Trial], reach: float) -> list[Trial]:
        return [t for t in trials if table.score(t) < table.score(leader) + reach]

    trials = near(contenders[:MOST_FINALISTS], _REACH) + [t for t in proposed if t in contenders]
    # Under other noise, the search overrates what each run gains from constants of its own.
    trials += [t for t in contenders if not t.written.per_run][:1]
    first = contest.finalist(leader)
    white = first is not None and first.fit.best.noise.kind == "white"
    random = leader.misses.max() > TREND and (table.is_tempered or table.n < 100)
    if not white:
        # Other noise may change the order, and may explain what the leader's terms do.
        trials += near([t for t in contenders if t.price < leader.price - 1][:2], 5 * _REACH)
        trials += [t for t in contenders if not t.written.flaws][:1]
        linear = {
            (t.written.orders, bool(t.written.per_run)): t
            for t in reversed(contenders)
            if not t.written.n_refinements
        }
        trials += [t for t in linear.values() if t.misses.max() < 2 * leader.misses.max()]
    if random or not white:  # what short predictions favour is the likely law under process noise
        explored = {trial.written.orders for trial in table.trials.values()}
        for trial in [t for t in short.ranking() if t.written.orders in explored][:1]:
            own = table.trials.get(trial.written.parts) or table.fit(trial.proposal)
            if own.fit.complete and own not in table.contenders():
                contest.corrections.append(own)
            if own.fit.complete or trial.written.n_hidden <= leader.written.n_hidden:
                trials.append(own if own.fit.complete else trial)
    if random:  # there may be no law
        trials += [t for t in short.trials.values() if not t.written.n_terms]
    trials = [
        trial
        for trial in trials
        if trial not in contest.corrections and not _is_beaten(contest, trial)
    ]
    return _without_idle_additions(trials, first) if first and white else trials


def _is_beaten(contest: Contest, trial: Trial) -> bool:
    """Is it plain from the search that no full fit can bring it near the leader?"""
    table, leader = contest.table, contest.contenders[0]
    far = table.score(trial) > table.score(leader) + _REACH
    gross = (trial.misses > 2 * leader.misses).any() and leader.misses.max() < TREND
    gross = gross and leader.scene.turns and not leader.written.flaws
    lost = gross or trial.cost > leader.cost
    return bool(far and lost and contest.is_overstated(leader if gross else trial, leader))


def _without_idle_additions(trials: list[Trial], first: Finalist) -> list[Trial]:
    """Drop the laws that only add to this one what a score test on all its readings rejects."""
    law = first.trial.written
    longer = [t for t in trials if t.written.parts > law.parts and not t.written.change]
    longer = [t for t in longer if all(sensor.kind != "filter" for sensor in t.written.sensors)]
    if not longer or first.fit.best.problem.readings.counts.min() < _LINEAR:
        return trials
    near = {proposal.structure.parts for proposal in _promising(first, longer, 2 * LEVEL)}
    return [t for t in trials if t not in longer or t.written.parts in near]


def _revised(contest: Contest, best: Finalist) -> list[Trial]:
    """The law's neighbours under its own noise, which the search took as white.

    Correlated noise frees the terms that stood in for it. Noise that grows with the value makes
    small readings precise, and those may show more terms.
    """
    table, law, wider = contest.table, best.trial.written, best.fit.best.noise.kind == "relative"
    if law.is_network or law.per_run:
        return []
    near = [
        p.changed(reactions=law.reactions) if law.tied <= p.structure.terms.keys() else p
        # The linearisation holds the noise fixed, which would grow to take over from a term.
        for p in _promising(best, (), 2 * LEVEL if wider else 4 * _REACH, pool=wider)
    ]
    near = [p for p in near if p.structure.parts != law.parts]
    near = [p for p in near if wider or p.structure.parts < law.parts][: 1 + wider]
    trials = [table.once(proposal, like=best.rough) for proposal in near]
    return [trial for trial in trials if trial.fit.complete]


def _promising(
    finalist: Finalist, others: Iterable[Trial], reach: float, *, pool: bool = False
) -> Iterator[Proposal]:
    """The laws of its parts, the others' and the pool's that its linearisation puts near it."""
    trial, laws = finalist.trial, [other.structure for other in others]
    counts = trial.fit.problem.readings.counts
    extra = [(e, term) for law in laws for (e, _), term in law.terms.items()]
    sensors = any(law.sensors for law in laws)
    if line := Linearised.of(trial, np.ones(len(counts)), extra, pool=pool, sensors=sensors):
        promises = line.best(n := counts.sum(), math.log(n), trial.digits)[:MOST_FINALISTS]
        yield from (line.proposal(subset) for promise, subset in promises if promise < reach)
