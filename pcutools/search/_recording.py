"""Runs laid end to end, with states and inputs apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Recording:
    """Samples of all runs in order, with strictly increasing times within each run.

    `values` is (samples, states + inputs), with NaN where nothing was measured, and run i
    takes the rows ``bounds[i]:bounds[i + 1]``.
    """

    t: np.ndarray
    values: np.ndarray
    bounds: np.ndarray
    n_states: int

    @classmethod
    def of(
        cls, times: Sequence[np.ndarray], values: Sequence[np.ndarray], n_states: int
    ) -> Recording:
        """Join runs, averaging the samples that share a time stamp."""
        runs = [_merged(t, x) for t, x in zip(times, values, strict=True)]
        bounds = np.cumsum([0, *(len(t) for t, _ in runs)])
        t, x = (np.concatenate(parts) for parts in zip(*runs, strict=True))
        return cls(t, x, bounds, n_states)

    @cached_property
    def run(self) -> np.ndarray:
        """The run of each sample."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @property
    def n_missing(self) -> int:
        return int(np.isnan(self.values).sum())

    def where(self, keep: np.ndarray, columns: list[int] | slice = slice(None)) -> Recording:
        """The samples marked in `keep`."""
        if keep.all():
            return Recording(self.t, self.values[:, columns], self.bounds, self.n_states)
        bounds = np.unique(np.concatenate([[0], np.cumsum(keep)])[self.bounds])
        return Recording(self.t[keep], self.values[keep][:, columns], bounds, self.n_states)

    def excerpt(self, duration: float, pieces: int = 8) -> Recording:
        """Evenly spread stretches that together last about `duration`, each a run of its own."""
        clock = np.concatenate([[0.0], np.cumsum(np.diff(self.t) * (np.diff(self.run) == 0))])
        if clock[-1] <= 1.2 * duration:
            return self
        return self._stretches(clock / clock[-1], duration / clock[-1], pieces)

    def thinned(self, samples: int, length: int = 200) -> Recording:
        """Evenly spread stretches of `length` that together hold about so many samples."""
        if (n := len(self.t)) <= 1.2 * samples:
            return self
        return self._stretches(np.linspace(0, 1, n), samples / n, -(-samples // length))

    def _stretches(self, progress: np.ndarray, share: float, pieces: int) -> Recording:
        piece, phase = np.divmod(progress * (1 - 1e-12) * pieces, 1)
        bounds = np.union1d(self.bounds, np.flatnonzero(np.diff(piece)) + 1)
        cut = Recording(self.t, self.values, bounds, self.n_states)
        return cut.where(phase < share).without_lone_samples()

    def without_lone_samples(self) -> Recording:
        return self.where(np.diff(self.bounds)[self.run] > 1)

    def measured(self, column: int) -> Recording:
        """One column, at the times when it was measured."""
        return self.where(~np.isnan(self.values[:, column]), [column])

    def steps(self) -> np.ndarray:
        """The steps within runs."""
        return np.delete(np.diff(self.t), self.bounds[1:-1] - 1)


def _merged(t: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new = np.diff(t, prepend=-np.inf) > 0
    if new.all():
        return t, x
    first, seen = np.flatnonzero(new), ~np.isnan(x)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.where(seen, x, 0), first) / np.add.reduceat(seen * 1.0, first)
    return t[first], mean
