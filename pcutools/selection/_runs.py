"""Whether the constants of a law differ between the runs, and which of them do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._solver import levels
from pcutools.selection._structure import Orders
from pcutools.selection._table import Table
from pcutools.selection._trial import Trial

_MOST_UNKNOWNS = 600
_LEAST_RATIO = 2.0  # Fisher's F, below which constants of their own cannot pay for themselves


def loosen(table: Table, orders: Orders, wholes: Sequence[Trial] = ()) -> None:
    """Give each run its own constants in the leading laws, the simplest ones and the `wholes`.

    Where the runs differ, shared constants misfit, and the leader has terms to make up for that.
    """
    scene = table.scene
    if scene.per_run is not None or len(scene.coarse.runs) < 2:
        return
    ranking = table.contenders(orders)
    plain = [t for t in ranking if not (t.written.flaws or t.written.per_run)]
    linear = [t for t in plain if not t.written.n_nonlinear]
    others = sorted((t for t in plain[:10] if t.written.n_nonlinear), key=lambda t: t.price)
    for trial in dict.fromkeys([*plain[:1], *linear[:2], *others[:2], *wholes]):
        loose = trial.loosened()
        if loose.written.parts not in table.trials and _gains(loose):
            table.add(loose.solved())
    table.grow(orders, rounds=3, width=3, extra=[])


def tighten(table: Table) -> None:
    """Share each constant of the leading law that need not differ."""
    if table.scene.per_run or not (ranking := table.contenders()):
        return
    best = ranking[0]
    for key in sorted(best.written.per_run, key=repr):
        proposal = best.proposal.changed(per_run=best.written.per_run - {key})
        trial = table.once(proposal, like=best)
        best = min(best, trial, key=table.score)


def _gains(loose: Trial) -> bool:
    """Would a step of each run's own constants remove far more misfit than chance lets it?"""
    fit, n = loose.fit, loose.fit.problem.readings.counts.sum()
    added = len(fit.values) - loose.n_unknowns
    if not added or len(fit.values) > min(0.6 * n, _MOST_UNKNOWNS):
        return False
    information, gradient = fit.normal_equations(1 / levels(fit))
    if not np.isfinite(information).all():
        return False
    gain = gradient @ inverted(information, fit.spans)[0] @ gradient
    return bool(gain * (n - len(fit.values)) > _LEAST_RATIO * added * (n - gain))
