"""One equation under consideration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcutools.search._features import Features


@dataclass(eq=False)
class Candidate:
    """A sum of units for one equation and, once fitted, how well it does.

    Attributes
    ----------
    weights, free : (units, width), each unit's weights and which of them the fit may move.
    covariance : of the coefficients, then of coefficient × step for each free weight in row-major
        order, per unit of residual variance.
    """

    equation: int
    weights: np.ndarray
    free: np.ndarray
    coefficients: np.ndarray = field(default_factory=lambda: np.zeros(0))
    covariance: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    rss: float = np.inf
    score: float = np.inf

    @classmethod
    def pinned(cls, equation: int, weights: np.ndarray) -> Candidate:
        return cls(equation, weights, np.zeros(weights.shape, bool))

    @property
    def size(self) -> int:
        return len(self.weights)

    @cached_property
    def n_free(self) -> int:
        return int(np.count_nonzero(self.free))

    @cached_property
    def units(self) -> list[bytes]:
        """A label for each unit, equal for units that are the same to two decimals."""
        labels = np.round(self.weights * 50) + 1e6 * self.free + 0.0
        return [row.tobytes() for row in labels]

    @cached_property
    def key(self) -> frozenset[bytes]:
        return frozenset(self.units)

    def widened(self, features: Features) -> Candidate:
        """The same fit, in a layout that may be wider."""
        return replace(
            self, weights=features.widened(self.weights), free=features.widened(self.free)
        )

    def without(self, unit: int) -> Candidate:
        keep = np.arange(self.size) != unit
        return Candidate(self.equation, self.weights[keep], self.free[keep])

    def distinct(self) -> Candidate:
        """Merge units that have become the same."""
        if len(self.key) == self.size:
            return self
        keep = sorted({self.units.index(label) for label in self.units})
        return Candidate(self.equation, self.weights[keep], self.free[keep])


@dataclass
class Batch:
    """Candidates padded to common sizes: B candidates, K units, P free weights."""

    equations: np.ndarray  # (B,)
    weights: np.ndarray  # (B, K, width)
    free: np.ndarray  # (B, K, width)
    unit: np.ndarray  # (B, P), the unit of each free weight
    slot: np.ndarray  # (B, P), its place in that unit
    live: np.ndarray  # (B, K + P), False for padding

    @classmethod
    def of(cls, candidates: Sequence[Candidate]) -> Batch:
        first = candidates[0].weights
        size = max(1, *(c.size for c in candidates))
        weights = np.zeros((len(candidates), size, first.shape[1]), first.dtype)
        free = np.zeros(weights.shape, bool)
        for i, candidate in enumerate(candidates):
            weights[i, : candidate.size] = candidate.weights
            free[i, : candidate.size] = candidate.free
        counts = free.sum(axis=(1, 2))
        moving = np.arange(counts.max()) < counts[:, None]
        unit, slot = np.zeros((2, *moving.shape), int)
        unit[moving], slot[moving] = np.argwhere(free)[:, 1:].T
        present = np.arange(size) < np.array([c.size for c in candidates])[:, None]
        equations = np.array([c.equation for c in candidates])
        return cls(equations, weights, free, unit, slot, np.concatenate([present, moving], axis=1))
