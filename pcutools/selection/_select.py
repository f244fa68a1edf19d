"""From the readings to a ranking of laws: which searches to run, and in what order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pcutools.selection._explore import INSTRUMENT, Explorer
from pcutools.selection._finalists import Contest, Finalist
from pcutools.selection._questions import Doubt, doubts
from pcutools.selection._scene import Scene
from pcutools.selection._structure import Structure
from pcutools.selection._trial import Trial
from pcutools.terms import Term

# Given an order: the laws of the search over product units, and more terms by equation.
Proposer = Callable[[int], tuple[list[Structure], list[tuple[int, Term]]]]

_MOST_STATES = 6  # of a law of higher order
_FEW_CHANNELS = 2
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
    explorer, d, lowest = Explorer(scene), len(scene.names), scene.orders[0]
    proposed: list[Structure] = []

    def propose(order: int) -> None:
        if proposer and all(structure.order != order for structure in proposed):
            structures, extra = proposer(order)
            proposed.extend(structures)
            explorer.consider(structures, extra)

    def leader() -> Trial | None:
        return next(iter(Contest(explorer).contenders), None)

    if d > _FEW_CHANNELS:
        propose(lowest)
    if not _explains(leader()):
        explorer.explore(lowest)
    for order in scene.orders[1:]:
        if d == 1 or (d * order <= _MOST_STATES and not _explains(leader())):
            explorer.explore(order)
    if (best := leader()) is None or not _explains(best):
        propose(lowest if best is None or d > 1 or not scene.turns else best.written.order)
    elif _may_imitate(best):
        if d > 1:  # a law of higher order may be the derivative of one that the pool lacks
            propose(lowest)
        propose(best.written.order if scene.turns else lowest)

    contest = Contest(explorer)
    contest.settle_readings()
    trials = [contest.table.trials.get(structure.parts) for structure in proposed]
    ranked = contest.ranked([trial for trial in trials if trial])
    return Selection(contest, ranked, doubts(ranked, contest)) if ranked else None


def _is_white(trial: Trial) -> bool:
    return bool(trial.inflation.max() < 1.5)


def _explains(trial: Trial | None) -> bool:
    return trial is not None and trial.misses.max() < (0.7 if _is_white(trial) else POOR)


def _may_imitate(trial: Trial) -> bool:
    """Could the pool's terms be standing in for one that only the wider search finds?"""
    law = trial.written
    if not _is_white(trial) and trial.misses.max() < 2.5 * INSTRUMENT:
        return law.n_nonlinear > 2
    return bool(law.n_nonlinear or law.flaws) or (law.order > 1 and not trial.scene.turns)
