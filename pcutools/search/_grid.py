"""Even nodes in time on which the true states are estimated, and the samples' place on them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from pcutools.search._recording import Recording

STENCIL = 6
_LONG_GAP = 12  # steps; a longer gap starts a new run


@cache
def _integration_weights(points: int) -> np.ndarray:
    """Row i integrates the polynomial through `points` nodes from node i to node i + 1."""
    powers = np.arange(1, points + 1)
    nodes = np.arange(points, dtype=float)
    moments = np.diff(nodes[:, None] ** powers / powers, axis=0)
    return moments @ np.linalg.inv(np.vander(nodes, increasing=True))


@dataclass(frozen=True)
class Grid:
    """Nodes, `step` apart within each run. An interval joins two neighbouring nodes of a run."""

    step: float
    t: np.ndarray
    run: np.ndarray
    position: np.ndarray  # of each sample, in nodes
    logarithmic: bool = False  # `t` and `step` are in the logarithm of time

    @classmethod
    def covering(cls, recording: Recording, step: float, *, logarithmic: bool = False) -> Grid:
        """Lay nodes over every run that has more than one sample."""
        first, last = recording.t[recording.bounds[:-1]], recording.t[recording.bounds[1:] - 1]
        counts = np.maximum(np.round((last - first) / step).astype(int), 1) + 1
        offsets = np.cumsum(counts) - counts
        run = np.repeat(np.arange(len(counts)), counts)
        t = first[run] + step * (np.arange(len(run)) - offsets[run])
        position = offsets[recording.run] + (recording.t - first[recording.run]) / step
        return cls(step, t, run, position, logarithmic)

    def halved(self) -> tuple[Grid, sparse.csr_array]:
        """A grid with a new node in each interval, and the matrix that interpolates onto it."""
        places = np.sort(np.concatenate([np.arange(len(self.t)), self.left + 0.5]))
        onto = replace(self, position=places).interpolation
        run, owner = self.run[places.astype(int)], self.run[self.nearest]
        # A sample past its run's last node must stay nearest to that node.
        last = np.searchsorted(run, owner, side="right") - 1
        position = np.minimum(2 * self.position - owner, last + 0.49)
        return Grid(self.step / 2, onto @ self.t, run, position, self.logarithmic), onto

    @cached_property
    def pace(self) -> np.ndarray:
        """The time that a step takes at each node."""
        return self.step * (np.exp(self.t) if self.logarithmic else np.ones(len(self.t)))

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """Central differences at the nodes, one-sided at the ends of runs."""
        return self.to_nodes @ (self.difference @ values) / self.pace[:, None]

    @cached_property
    def to_intervals(self) -> sparse.csr_array:
        """(intervals, nodes): the mean of each interval's ends."""
        return abs(self.difference) / 2

    @cached_property
    def to_nodes(self) -> sparse.csr_array:
        """(nodes, intervals): the mean of the intervals that touch each node."""
        return (self.to_intervals / self.to_intervals.sum(axis=0)).T.tocsr()

    @cached_property
    def nearest(self) -> np.ndarray:
        return np.round(self.position).astype(int)

    @cached_property
    def left(self) -> np.ndarray:
        """The first node of each interval."""
        return np.flatnonzero(self.run[1:] == self.run[:-1])

    @cached_property
    def difference(self) -> sparse.csr_array:
        """(intervals, nodes): the change over each interval."""
        nodes = self.left[:, None] + np.arange(2)
        return self._matrix(nodes, np.broadcast_to([-1.0, 1.0], nodes.shape))

    @cached_property
    def integral(self) -> sparse.csr_array:
        """(intervals, nodes): the integral over each interval, to sixth order."""
        return self._matrix(*self.stencil())

    @cached_property
    def integral_error(self) -> sparse.csr_array:
        """(intervals, nodes): an estimate of the error of `integral`."""
        return 0.3 * (self.integral - self._matrix(*self.stencil(STENCIL - 2)))

    def stencil(self, most: int = STENCIL) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that each interval's integral uses, and their weights."""
        begin, points = self._windows(self.left, most)
        weights = np.zeros((len(begin), most))
        for count in np.unique(points).tolist():
            rows = points == count
            weights[rows, :count] = _integration_weights(count)[(self.left - begin)[rows]]
        nodes = begin[:, None] + np.minimum(np.arange(most), points[:, None] - 1)
        return nodes, self.pace[nodes] * weights

    @cached_property
    def interpolation(self) -> sparse.csr_array:
        """(samples, nodes): values at the samples' own times."""
        offset = self.position - self.nearest
        if np.abs(offset).max() < 1e-6:
            return self._matrix(self.nearest[:, None], np.ones((len(offset), 1)))
        begin, points = self._windows(self.nearest, STENCIL - 1)
        local = np.arange(STENCIL - 1)
        present = local < points[:, None]
        weights = present * 1.0
        for k in local:
            ratio = (self.position - begin - k)[:, None] / np.where(local == k, 1, local - k)
            weights *= np.where(present[:, k, None] & (local != k), ratio, 1.0)
        return self._matrix(begin[:, None] + np.minimum(local, points[:, None] - 1), weights)

    def gathered(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean of the samples nearest to each node, and their total weight."""
        total = self._nearest_sum @ weights
        summed = self._nearest_sum @ np.where(weights > 0, weights * values, 0)
        return summed / np.where(total > 0, total, 1), total

    @cached_property
    def _nearest_sum(self) -> sparse.csr_array:
        return self._matrix(self.nearest[:, None], np.ones((len(self.nearest), 1))).T.tocsr()

    def _windows(self, centres: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        counts = np.bincount(self.run)
        ends = np.cumsum(counts)[self.run[centres]]
        length = counts[self.run[centres]]
        points = np.minimum(length, most)
        return np.clip(centres - (most - 1) // 2, ends - length, ends - points), points

    def _matrix(self, nodes: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
        starts = np.arange(len(nodes) + 1) * nodes.shape[1]
        entries = (np.ravel(weights).copy(), nodes.ravel().copy(), starts)
        return sparse.csr_array(entries, shape=(len(nodes), len(self.t)))


def split_at_gaps(recording: Recording) -> Recording:
    """Start a new run after each long gap, and leave out samples that are then alone."""
    steps = np.diff(recording.t)
    within = recording.run[1:] == recording.run[:-1]
    before = np.concatenate([[0.0], np.where(within, steps, 0.0)[:-1]])
    # Steps that grow steadily, as in logarithmic sampling, are not gaps.
    gap = (steps > _LONG_GAP * typical_step(recording)) & (steps > 4 * before) & within
    bounds = np.union1d(recording.bounds, np.flatnonzero(gap) + 1)
    return replace(recording, bounds=bounds).without_lone_samples()


def typical_step(recording: Recording) -> float:
    """The median step of the most often measured state, made exact if sampling is even."""
    counts = (~np.isnan(recording.values[:, : recording.n_states])).sum(axis=0)
    step = float(np.median(recording.measured(int(counts.argmax())).steps()))
    steps = recording.steps()
    multiples = np.round(steps / step)
    near = (multiples > 0) & (multiples < 4)
    return float(steps[near].sum() / multiples[near].sum()) if near.any() else step
