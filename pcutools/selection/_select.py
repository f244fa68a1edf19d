"""From the readings to a ranking of laws: which searches to run, and in what order."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from pcutools.estimation._covariance import is_correlated
from pcutools.selection._explore import Explorer
from pcutools.selection._finalists import Contest, Finalist
from pcutools.selection._integral_form import without_velocities
from pcutools.selection._questions import Doubt, doubts
from pcutools.selection._runs import tighten
from pcutools.selection._scene import Scene
from pcutools.selection._shortlist import ranked
from pcutools.selection._structure import Orders, Structure
from pcutools.selection._table import INSTRUMENT
from pcutools.selection._trial import Trial
from pcutools.statespace import TIME
from pcutools.terms import Term

# Given the orders: the laws of the search over product units, and more terms by equation.
Proposer = Callable[[Orders], tuple[list[Structure], list[tuple[int, Term]]]]

_MOST_STATES = 6  # of a law of higher order
_FEW_CHANNELS = 2
_FEWEST = 30  # readings of each channel, below which the widest searches can decide nothing
POOR = 0.1  # of a channel's spread


@dataclass(frozen=True)
class Selection:
    """The finalists with their distance behind the chosen one, which is first, and its doubts."""

    contest: Contest
    ranked: list[tuple[float, Finalist]]
    doubts: list[Doubt]

    @property
    def chosen(self) -> Finalist:
        return self.ranked[0][1]


def select(scene: Scene, proposer: Proposer | None) -> Selection | None:
    """Search from the cheapest way on, for as long as the leading law leaves something to explain.

    Returns None if no law could be integrated.
    """
    explorer, d, lowest = Explorer(scene), len(scene.names), scene.lowest
    proposed: list[Structure] = []

    def propose(orders: Orders) -> None:
        if proposer and all(structure.orders != orders for structure in proposed):
            structures, extra = proposer(orders)
            proposed.extend(structures)
            if structures:
                explorer.consider(structures, extra)

    def leader() -> Trial | None:
        contest = Contest(explorer)
        return None if contest.table is explorer.short else next(iter(contest.contenders), None)

    second, third = _higher(scene, 2), _higher(scene, 3)
    readings = scene.coarse.counts.min()
    if d > 1 and scene.turns and max(lowest) == 1:
        explorer.guess()
    if scene.is_mixture and not _explains(leader()):
        explorer.react()
    # A forcing is also what a law of higher order can hide in its starts.
    forced = TIME in scene.inputs
    if (d > _FEW_CHANNELS or forced) and (not _explains(best := leader()) or _is_makeshift(best)):
        propose(lowest)
    wide = d == 1 or readings >= _FEWEST  # may all terms be tried at a higher order?
    if not _explains(best := leader()) or (best and best.written.per_run):
        first = explorer.sketch(lowest)
        if wide and (d == 1 or not (first.is_white or first.misses.max() < POOR / 2)):
            second = _by_promise(explorer, second)[: 1 if d > _FEW_CHANNELS else 2]
        explorer.explore(lowest)
        if d > 1 and wide and not (_explains(leader()) or explorer.is_outclassed(lowest)):
            propose(lowest)
    for orders in second:
        best = leader()
        if wide and (d == 1 or not _explains(best) or _is_contrived(best, orders)):
            explorer.explore(orders)
        elif d <= _FEW_CHANNELS and best and (not _explains(best) or _is_a_curve(best)):
            explorer.glance(orders)
    raised = d > 1 and max(lowest) == 1 and (best := leader()) and best.written.order > 1
    if raised and best and (law := without_velocities(best)):
        explorer.consider([law], [])
    if (forced or (d == 1 and scene.turns)) and second and not _explains(leader()):
        propose(second[0])
    long_runs = readings >= _FEWEST * len(scene.coarse.runs)
    for orders in third if long_runs else ():
        if (best := leader()) is None or not _explains(best):
            explorer.explore(orders)
        elif best.written.order > 1 and (_may_imitate(best) or not best.is_white):
            explorer.glance(orders)
    if (best := leader()) is None or not _explains(best):
        propose(lowest if best is None or d > 1 or not scene.turns else best.written.orders)
    elif _may_imitate(best) and (long_runs or _is_makeshift(best)):
        # A law of higher order may be the derivative of one that the pool lacks.
        if d > 1 and not explorer.is_outclassed(lowest):
            propose(lowest)
        propose(best.written.orders if scene.turns else lowest)
    elif (closest := Contest(explorer).table.ranking()[0]).is_white and _is_makeshift(closest):
        propose(closest.written.orders)  # no sensor's distortion would leave pure noise

    tighten(Contest(explorer).table)
    contest = Contest(explorer)
    contest.settle_readings()
    trials = [contest.table.trials.get(structure.parts) for structure in proposed]
    if not (finalists := ranked(contest, [trial for trial in trials if trial])):
        return None
    finalists[0] = 0.0, contest.in_full(finalists[0][1])
    return Selection(contest, finalists, doubts(finalists, contest))


def _higher(scene: Scene, order: int) -> list[Orders]:
    """The orders to try that go up to this one. Only a single channel gets a third by itself."""
    raised = [(own[0], order) if order in own[1:] else own[:1] for own in scene.choices]
    if order == 3 and sum(len(own) > 1 for own in scene.choices) > 1:
        return []
    options = list(itertools.product(*raised))[1:] if len(raised) <= _MOST_STATES else []
    if len(options) > 3:  # all of them, or one
        options = [o for o in options if o is options[-1] or sum(o) == sum(scene.lowest) + 1]
    options = options[-1:] + options[:-1]
    return [orders for orders in options if sum(orders) <= _MOST_STATES]


def _by_promise(explorer: Explorer, options: list[Orders]) -> list[Orders]:
    """The best sketches first, but fewer states before more if they typically predict as well.

    A state that only absorbs a transient at the start would otherwise lead.
    """
    sketches = {orders: explorer.sketch(orders) for orders in options}
    options = sorted(options, key=lambda orders: explorer.short.score(sketches[orders]))
    if not (options and explorer.scene.turns):
        return options
    reach = 1.25 * sketches[options[0]].typical_misses
    level = [orders for orders in options if (sketches[orders].typical_misses <= reach).all()]
    return list(dict.fromkeys([*sorted(level, key=sum), *options]))


def _is_contrived(best: Trial | None, orders: Orders) -> bool:
    """Could its nonlinear terms be the derivative of a law of these lower orders?"""
    return bool(best and best.written.n_nonlinear and sum(best.written.orders) > sum(orders))


def _is_makeshift(trial: Trial | None) -> bool:
    """Is it long, or refitted to each run, and are there readings enough to find a better?"""
    if trial is None or trial.scene.coarse.counts.min() < _FEWEST:
        return False
    law = trial.written
    is_network = law.is_network and not law.per_run
    is_long = law.n_nonlinear > len(law.orders) or bool(law.per_run)
    return is_long and not is_network and _may_imitate(trial)


def _is_a_curve(trial: Trial) -> bool:
    """Could its nonlinear terms be drawing a curve that a linear law of higher order does too?"""
    return bool(trial.written.n_nonlinear) and not trial.scene.turns


def _explains(trial: Trial | None) -> bool:
    """Is its miss small, or else mere noise?"""
    if trial is None or trial.misses.max() < POOR:
        return trial is not None
    return trial.misses.max() < 0.7 and trial.is_white and not is_correlated(trial.fit)


def _may_imitate(trial: Trial) -> bool:
    """Could the pool's terms be standing in for one that only the wider search finds?"""
    law = trial.written
    if not trial.is_white and trial.misses.max() < 2.5 * INSTRUMENT:
        return law.n_nonlinear > 2
    if (
        trial.scene.turns
        and trial.is_white
        and law.is_multilinear
        and not (law.flaws or law.per_run)
    ):
        return False  # it has no curvature in any variable, and the pool has found none to add
    return bool(law.n_nonlinear or law.flaws or law.per_run) or (
        law.order > 1 and not trial.scene.turns
    )
