"""Derivatives of clean, well-resolved samples, each with its own error."""

from __future__ import annotations

import numpy as np

from pcutools.search._features import Features
from pcutools.search._problem import Problem
from pcutools.search._recording import Recording

_ORDER = 10
_SAFETY = 5.0  # the last terms of the series understate noise by about this much
# Solvers leave smooth errors that differences cannot see. Few are asked for better than this.
_PRECISION = 1e-7
# The errors that remain are systematic, so more rows are not more evidence.
_COUNT = 64
_RESOLVED = 1e3
_MOST_ENTRIES = 1_000_000
_GLANCE = 4000  # samples, which show whether a long recording is noisy


def differences(recording: Recording, order: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Derivatives up to `order` of each state, and the error of the highest.

    Each sample gets the Newton polynomial through its nearest neighbours in its run, so steps
    may be uneven. All arrays are (states, samples).
    """
    step = recording.steps().mean()
    t = recording.t / step
    table = np.ascontiguousarray(recording.values[:, : recording.n_states].T)
    first, last = recording.bounds[recording.run], recording.bounds[recording.run + 1] - 1
    here = np.arange(len(t))
    longest = int(np.diff(recording.bounds).max()) - 1
    ragged = (last - first).min() < min(_ORDER, longest)
    start = here
    product, slope = np.ones(len(t)), np.zeros(len(t))
    sums = [np.zeros_like(table) for _ in range(order)]
    recent = [np.zeros_like(table)] * 2
    with np.errstate(all="ignore"):  # differences across two runs are computed but never used
        for k in range(1, min(_ORDER, longest) + 1):
            table = (table[:, 1:] - table[:, :-1]) / (t[k:] - t[:-k])
            previous, start = start, np.maximum(np.minimum(here - k // 2, last - k), first)
            difference = table.take(start, axis=1, mode="clip")
            if ragged:
                difference[:, last - first < k] = 0
            terms = [difference * product, *([difference * (2 * slope)] if order > 1 else [])]
            for total, term in zip(sums, terms, strict=True):
                total += term
            latest = [recent[1], terms[-1]]
            recent = list(np.where(last - first < k, recent, latest)) if ragged else latest
            distance = t - t.take(np.where(start < previous, start, start + k), mode="clip")
            slope = slope * distance + product if order > 1 else slope
            product = product * distance
    error = np.abs(recent[0]) + np.abs(recent[1])
    error[:, last - first < order + 2] = np.inf
    # A term of the series can vanish by chance, but not at three samples in a row.
    beside = [error.take(np.clip(here + shift, first, last), axis=1) for shift in (-1, 1)]
    error = np.maximum(error, np.maximum(*beside))
    return [total / step ** (i + 1) for i, total in enumerate(sums)], _SAFETY * error / step**order


def clean_problem(recording: Recording, order: int) -> Problem | None:
    """Fit finite differences, or None if noise or coarse steps make them too poor for that."""
    recording = recording.thinned(_MOST_ENTRIES // recording.values.shape[1])
    if len(recording.t) > 10 * _GLANCE and not clean_problem(recording.thinned(_GLANCE), order):
        return None
    complete = ~np.isnan(recording.values).any(axis=1)
    if complete.sum() < max(12, 0.2 * len(complete)):
        return None
    recording = recording.where(complete)
    if np.diff(recording.bounds).max() < order + 3:
        return None
    derivatives, error = differences(recording, order)
    targets, size = derivatives[-1], np.abs(derivatives[-1])
    d, x = recording.n_states, recording.values
    # Rows at rest say nothing: a coarse sensor rests between its jumps, too.
    if ((size > _RESOLVED * error).sum(axis=1) < 0.25 * (error > 0).sum(axis=1)).any():
        return None
    if order == 2:
        x = np.concatenate([x[:, :d], derivatives[0].T, x[:, d:]], axis=1)
    known = size > 10 * error
    spread = np.sqrt(((size * known) ** 2).sum(axis=1) / known.sum(axis=1).clip(1))[:, None]
    spread[spread == 0] = 1.0
    # A spike in one variable spoils the row for every equation that uses it.
    usable = (known | (error < spread)).all(axis=0)
    if usable.sum() < 0.2 * len(usable):
        return None
    # Unlike a mask, compress keeps each variable's samples together in memory.
    x, targets, error = x[usable], targets.compress(usable, 1), error.compress(usable, 1)
    spoilt = 0.03 * (error / spread).max(axis=0)
    error = np.sqrt(error**2 + (_PRECISION**2 + spoilt**2) * spread**2)
    features = Features.of(x, run=recording.run[usable])
    return Problem.pointwise(features, x, targets, errors=error, count=_COUNT)
