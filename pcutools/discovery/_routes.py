"""Which way a discovery takes, by its method and its data."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from pcutools.discovery._adam import Lesson, read_off, train_lessons
from pcutools.discovery._constraints import NeedsVelocity
from pcutools.discovery._posed import Posed
from pcutools.discovery._task import Task
from pcutools.model import Model
from pcutools.search._problem import Problem

_EXACT = 1e-4  # of a rate
_MOST_STATES = 8  # of a noisy recording whose laws are ranked by their evidence
_CLOSE, _ROUGH = 1e-3, 1e-2  # likewise
_FEW, _MANY = 300, 2000  # samples that are compared; the few clear most data
_NEAR = 0.05  # of the spread
_SPARE = 3  # samples of a run, beyond one for each order


def discovered(posed: Posed, task: Task) -> Model:
    """The model that the task's method finds."""
    if task.adam is not None:
        lesson = Lesson.of(posed.source(), posed.order)
        return posed.model(read_off(lesson, train_lessons([lesson], [task.seed], task)[0], task))
    try:
        return _searched(posed, task)
    except NeedsVelocity:
        if (higher := posed.between(2, 3)).columns == posed.columns:
            raise
        return _searched(higher, task)


def _searched(posed: Posed, task: Task) -> Model:
    counts = sum(np.isfinite(run).sum(axis=0) for run in posed.data.values)
    posed = posed.between(1, int(np.min(counts)) - _SPARE - posed.data.n_runs)
    states = sum(posed.layout["order"].values())
    by_evidence = not (states > _MOST_STATES or np.iscomplexobj(posed.data.values[0]))
    by_evidence &= posed.data.derivatives is None or posed.order != 1
    if task.per_run and posed.data.n_runs > 1 and not by_evidence:
        raise ValueError(
            f"per_run=True needs a real-valued recording of at most {_MOST_STATES} states, without "
            "derivatives. Discover the law, and give it to fit(data, model, per_run=…)."
        )
    quick = None if task.per_run else _from_rates(posed, task, by_evidence)
    if by_evidence and (quick is None or _is_rough(quick)):
        from pcutools.discovery._channels import from_recording

        if model := from_recording(posed, task):
            return model
    return quick or posed.model(posed.searched(task))


def _is_rough(model: Model) -> bool:
    """Does it miss clean rates so far that a state may be missing, or the data only smoothed?

    A series that comes close is a law of another kind, which the evidence would not find either.
    """
    return max(model.report.errors) > (_ROUGH if model.status == "no_law" else _CLOSE)


def _from_rates(posed: Posed, task: Task, optional: bool) -> Model | None:
    """Clean samples or given rates: take the lowest order that is exact.

    If the search is `optional`, an order is passed over whose states do not determine the rates.
    """
    higher, model = posed.between(2, 2), None
    may_rise = posed.order == 1 and higher.order == 2 and len(higher.columns) <= _MOST_STATES
    if posed.pointwise is None:
        return None
    if not (optional and _is_many_valued(posed.pointwise, _FEW, _MANY)):
        model = posed.model(posed.searched(task))
        if model.status != "no_law" and max(model.report.errors) < _EXACT:
            return model
    if (
        may_rise
        and higher.pointwise
        and not (optional and _is_many_valued(higher.pointwise, _MANY))
    ):
        other = higher.model(higher.searched(task))
        if optional and posed.data.n_runs > 1 and _hides_a_constant(other):
            return model
        error = max(model.report.errors) if model else math.inf
        if not model or (other.status == "found" and max(other.report.errors) < error / 10):
            return other
    return model


def _hides_a_constant(model: Model) -> bool:
    """x'' = x'²/x is the law x' = k x, with a k for each run hidden in its start."""
    d = len(model.names)
    velocities = {*range(d, 2 * d)}
    return any(all(term.variables & velocities for term in terms) for terms in model.equations)


def _is_many_valued(problem: Problem, *sizes: int) -> bool:
    """Do the runs return to a state with other rates? These are Kennel's false neighbours.

    If the state determines the rates, their difference vanishes with the distance.
    """
    for most in sizes:
        rows = slice(None, None, 1 + problem.rows // most)
        x, rates = (
            a[rows] / (a[rows].std(axis=0) + 1e-300) for a in (problem.x, problem.targets.T)
        )
        pairs = KDTree(x).query_pairs(_NEAR, output_type="ndarray")
        first, second = pairs[np.ptp(pairs, axis=1) > len(x) / 100].T
        gaps = np.abs(rates[first] - rates[second]).max(axis=1)
        if not (gaps > 10 * _NEAR).any():
            return False
    distances = np.linalg.norm(x[first] - x[second], axis=1)
    if len(gaps) < 10 or np.median(gaps) > 10 * _NEAR or not distances.std() > 1e-3 * _NEAR:
        return len(gaps) >= 10
    (_, at_zero), covariance = np.polyfit(distances, gaps, 1, cov=True)
    return bool(at_zero > _NEAR + 2 * np.sqrt(covariance[1, 1]))
