"""Which way a discovery takes, by its method and its data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcutools.discovery._adam import Lesson, read_off, train_lessons
from pcutools.discovery._constraints import NeedsVelocity
from pcutools.discovery._posed import Posed
from pcutools.discovery._task import Task
from pcutools.model import Model

_EXACT = 1e-4  # of a rate
_MOST_STATES = 8  # of a noisy recording whose laws are ranked by their evidence
_MOST_SAMPLES = 20_000  # likewise, if it has enough states for chaos, whose finalists are slow
_FEWEST_FOR_ORDER_2 = 6


def discovered(posed: Posed, task: Task) -> Model:
    """The model that the task's method finds."""
    if task.adam is not None:
        lesson = Lesson.of(posed.source(), posed.layout["order"])
        return posed.model(read_off(lesson, train_lessons([lesson], [task.seed], task)[0], task))
    try:
        return _searched(posed, task)
    except NeedsVelocity:
        if len(posed.orders) == 1:
            raise
        return _searched(posed.at(2), task)


def _searched(posed: Posed, task: Task) -> Model:
    counts = sum(np.isfinite(run).sum(axis=0) for run in posed.data.values)
    if np.min(counts) < _FEWEST_FOR_ORDER_2 + posed.data.n_runs - 1:
        posed = replace(posed, orders=posed.orders[:1])
    if posed.pointwise:
        return _from_rates(posed, task)
    states = len(posed.layout["names"]) * posed.orders[0]
    long = states > 2 and len(posed.data) > _MOST_SAMPLES
    if long or states > _MOST_STATES or np.iscomplexobj(posed.data.values[0]):
        return posed.model(posed.searched(task))
    from pcutools.discovery._channels import from_recording

    return from_recording(posed, task) or posed.model(posed.searched(task))


def _from_rates(posed: Posed, task: Task) -> Model:
    """Clean samples or given rates: take the lowest order that is exact."""
    higher = posed.at(2) if posed.orders[1:] else None
    if higher and _turns_back(posed) and higher.pointwise:
        return higher.model(higher.searched(task))
    model = posed.model(posed.searched(task))
    exact = model.status != "no_law" and max(model.report.errors) < _EXACT
    if higher and not exact and len(higher.columns) <= _MOST_STATES and higher.pointwise:
        other = higher.model(higher.searched(task))
        if other.status == "found" and max(other.report.errors) < max(model.report.errors) / 10:
            return other
    return model


def _turns_back(posed: Posed) -> bool:
    """A single variable that follows a law of first order by itself never does."""
    if len(posed.columns) > 1 or posed.pointwise is None:
        return False
    steps = [np.diff(run[:, 0]) for run in posed.data.values if len(run) > 1]
    return any(
        min(np.nansum(s.clip(0)), -np.nansum(s.clip(max=0))) > 0.05 * np.nansum(abs(s))
        for s in steps
    )
