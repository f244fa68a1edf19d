"""From the readings to a ranking of laws: which searches to run, and in what order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pcutools.selection._explore import Explorer
from pcutools.selection._finalists import INSTRUMENT, Contest, Finalist
from pcutools.selection._questions import Doubt, doubts
from pcutools.selection._scene import Scene
from pcutools.selection._structure import Structure
from pcutools.terms import Term

# Given an order: the laws of the search over product units, and more terms by equation.
Proposer = Callable[[int], tuple[list[Structure], list[tuple[int, Term]]]]

MOST_STATES = 8
_FEW_CHANNELS = 2
_POOR = 0.1  # of a channel's spread


@dataclass(frozen=True)
class Selection:
    """The finalists with their distance behind the chosen one, which is first, and its doubts."""

    contest: Contest
    ranked: list[tuple[float, Finalist]]
    doubts: list[Doubt]

    @property
    def chosen(self) -> Finalist:
        return self.ranked[0][1]


def select(scene: Scene, proposer: Proposer) -> Selection | None:
    """Return None if no law could be integrated."""
    explorer, d = Explorer(scene), len(scene.names)
    proposed, orders = list[Structure](), scene.orders

    def propose(order: int) -> None:
        structures, extra = proposer(order)
        proposed.extend(structures)
        explorer.consider(structures, extra)

    for order in orders:
        leaders = Contest(explorer).contenders
        if leaders and d > 1 and (leaders[0].misses.max() < _POOR or _is_white(leaders[0])):
            break
        if leaders and d * order > MOST_STATES:
            break
        if d <= _FEW_CHANNELS or leaders:
            explorer.explore(order)
        else:
            propose(order)
            if (
                not (leaders := Contest(explorer).contenders)
                or leaders[0].misses.max() > _POOR
                and not _is_white(leaders[0])
            ):
                explorer.explore(order)
    leaders = Contest(explorer).contenders
    if not proposed and (not leaders or _may_imitate(leaders[0])):
        propose(
            leaders[0].written.order
            if leaders and leaders[0].misses.max() < 3 * _POOR
            else orders[0]
        )

    contest = Contest(explorer)
    contest.settle_readings()
    trials = [contest.table.trials.get(structure.parts) for structure in proposed]
    ranked = contest.ranked([trial for trial in trials if trial])
    return (
        Selection(
            contest,
            ranked,
            doubts(ranked, varying=bool(contest.varying and ranked[0][1].rough is contest.varying)),
        )
        if ranked
        else None
    )


def _is_white(trial) -> bool:
    return bool((trial.inflation < 1.5).all() and trial.misses.max() < 0.7)


def _may_imitate(trial) -> bool:
    """Could the pool's terms be standing in for one that only the wider search finds?"""
    if trial.misses.max() > _POOR:
        return True
    if trial.misses.max() < 2.5 * INSTRUMENT and not _is_white(trial):
        return trial.written.n_extras > 2
    return bool(trial.written.n_extras) or (
        trial.written.order > 1 and trial.written.n_terms > 2 and False
    )
