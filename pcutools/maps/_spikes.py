"""Single wrong readings in a series whose map is not known yet.

A jump that the past does not predict may be real. It is the sensor's only if the samples after it
go on as if it had not happened.
"""

from __future__ import annotations

import numpy as np

from pcutools.maps._delays import Series
from pcutools.search._faults import saturated

_SURPRISE = 8.0  # robust standard deviations
_LEAST_ERROR = 1e-6  # of a variable's range
_MOST_PAIRED = 12  # delayed samples
_MOST_SPOILT = 0.1
_MOST_ROUNDS = 6
_CHUNK_ENTRIES = 200_000


def saturated_samples(series: Series) -> np.ndarray:
    """Marks the samples that hold a saturated reading."""
    states = series.values.T[: series.n_states]
    return np.any([saturated(column, runs=int(series.run[-1]) + 1) for column in states], axis=0)


def spiked_samples(series: Series) -> np.ndarray:
    """Flag the samples to leave out. In a signal whose jumps are mostly its own, there are none."""
    none = np.zeros(len(series.values), bool)
    if len(series.rows(3)) < 50:
        return none
    guess = _Guess(series)
    z, memory = guess.z.copy(), guess.memory
    odd = (np.abs(z) > 1.5).any(axis=1)
    for _ in range(_MOST_ROUNDS):
        if not guess.fit(avoiding=odd):
            return none
        errors = guess.errors(z)
        wrong = (np.abs(errors) > guess.limit) | (np.abs(z[:, : series.n_states]) > 1.5)
        odd, before = wrong.any(axis=1), odd
        if (odd == before).all():
            break
    first = odd & ~_follows(odd, memory)
    starts = np.flatnonzero(first)
    if not len(starts):
        return none

    z[first, : series.n_states] -= (errors * wrong)[first]
    raw, mended = (np.abs(e / guess.limit).max(axis=1) for e in (errors, guess.errors(z)))
    later = (starts[:, None] + np.arange(1, memory + 1)).clip(max=len(z) - 1)
    helped = mended[later].max(axis=1) < raw[later].max(axis=1) / 3
    if raw[starts[helped]].sum() <= raw[starts[~helped]].sum() or _regular(starts[helped]):
        return none
    # Where the polynomial fits poorly, it is surprised too, but by far less than at a spike.
    spoilt = np.where(first, raw, mended) > max(1, np.median(raw[starts[helped]]) / 30)
    spoilt[starts[helped]] = True
    return spoilt if spoilt.mean() <= _MOST_SPOILT else none


def _regular(pulses: np.ndarray) -> bool:
    """Do they come too evenly for accidents, whose gaps vary by as much as they are long?"""
    gaps = np.diff(pulses)
    return len(gaps) > 2 and bool(gaps.std() / gaps.mean() < 0.7 - len(gaps) ** -0.5)


def _follows(flags: np.ndarray, memory: int) -> np.ndarray:
    """Which samples have a flagged one among the `memory` before them."""
    return np.convolve(flags, np.r_[0, np.ones(memory)])[: len(flags)] > 0


class _Guess:
    """A low polynomial from the latest samples to the next, in units of the usual range."""

    def __init__(self, series: Series) -> None:
        self.series = series
        usual = series.values[series.rows(1)]
        low, high = np.quantile(usual.real, [0.05, 0.95], axis=0)
        self.z = (series.values - (low + high) / 2) / np.where(
            high > low, high - low, series.spread
        )
        self.memory = int(np.clip(6 // self.z.shape[1], 1, 3))
        m = self.memory * self.z.shape[1]
        self._pairs = np.triu_indices(m) if m <= _MOST_PAIRED else (np.arange(m),) * 2

    def _design(self, z: np.ndarray, rows: np.ndarray) -> np.ndarray:
        x = np.vstack([z[rows - lag].T for lag in range(1, self.memory + 1)])
        return np.vstack(
            [np.ones(len(rows)), x, x[self._pairs[0]] * x[self._pairs[1]], x * x * x]
        ).T

    def fit(self, *, avoiding: np.ndarray) -> bool:
        """Fit the rows that hold none of these samples, and tell whether there were enough."""
        rows = self.series.rows(self.memory)
        rows = rows[~(avoiding | _follows(avoiding, self.memory))[rows]]
        design, targets = self._design(self.z, rows), self.z[rows, : self.series.n_states]
        if len(rows) < 4 * design.shape[1]:
            return False
        # Delays of a deterministic signal are nearly dependent, and must not cancel wildly.
        self._coefficients = np.linalg.lstsq(design, targets, rcond=1e-4)[0]
        typical = 1.48 * np.median(np.abs(targets - design @ self._coefficients), axis=0)
        self.limit = _SURPRISE * np.maximum(typical, _LEAST_ERROR)
        return True

    def errors(self, z: np.ndarray) -> np.ndarray:
        """(samples, states): each sample less its guess, and 0 without a complete past."""
        errors = np.zeros_like(z[:, : self.series.n_states])
        usable = np.flatnonzero(self.series.age >= self.memory)
        for rows in np.array_split(usable, 1 + len(z) * len(self._coefficients) // _CHUNK_ENTRIES):
            errors[rows] = z[rows, : errors.shape[1]] - self._design(z, rows) @ self._coefficients
        return errors
