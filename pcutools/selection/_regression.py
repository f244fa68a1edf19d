"""The best subsets of the columns of a linear regression, by a beam search."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgesv

COLLINEAR = 1e-9
_WIDTH, _EXPANSIONS = 5, 40
_MANY, _MOST_AT_ONCE = 5, 40  # columns
Subset = frozenset[int]


@dataclass(frozen=True)
class Regression:
    """The normal equations of columns that `units` has scaled to length 1, or to 0 if idle."""

    gram: np.ndarray
    moments: np.ndarray
    total: float
    units: np.ndarray

    @classmethod
    def of(
        cls, gram: np.ndarray, moments: np.ndarray, total: float, least: np.ndarray
    ) -> Regression:
        """A column is idle if its sum of squares is below `least`."""
        alive = gram.diagonal() > least
        units = np.where(alive, 1 / np.sqrt(np.where(alive, gram.diagonal(), 1)), 0)
        return cls(gram * units * units[:, None], moments * units, total, units)

    def combined(self, weights: np.ndarray) -> Regression:
        """The regression on the sums that the columns of `weights` give."""
        weights = (
            weights * np.divide(1, self.units, where=self.units > 0, out=0 * self.units)[:, None]
        )
        least = COLLINEAR * (weights**2).sum(axis=0)
        return self.of(weights.T @ self.gram @ weights, self.moments @ weights, self.total, least)

    def solution(self, own: list[int]) -> np.ndarray:
        return self._inverse(self.gram[own][:, own]) @ self.moments[own] * self.units[own]

    def strengths(self, own: list[int]) -> np.ndarray:
        """By how much the sum of squares would grow without each of these columns."""
        inverse = self._inverse(self.gram[own][:, own])
        return (inverse @ self.moments[own]) ** 2 / inverse.diagonal()

    @staticmethod
    def _inverse(gram: np.ndarray) -> np.ndarray:
        identity = np.eye(len(gram))
        return dgesv(gram + 1e-12 * identity, identity)[2] if len(gram) else gram

    def best(
        self,
        weight: float,
        prices: np.ndarray,
        present: Subset,
        *,
        starts: Iterable[Subset] = (),
        locked: Subset = frozenset(),
        limited: tuple[np.ndarray, int] | None = None,
        positive: bool = False,
        in_pairs: bool = False,
    ) -> list[tuple[float, Subset]]:
        """Subsets with the change of score from `present` that they promise, best first.

        The score is `weight` × ln of the sum of squares, plus the prices. Of the columns that
        `limited` flags, a subset has at most so many. With `positive`, no constant may be negative.
        With `in_pairs`, any two of the present columns are exchanged at once, too.
        """
        floor, idle = 1e-13 * abs(self.total) + 1e-300, self.units == 0
        scores, expanded, barred = dict[Subset, float](), set[Subset](), set[Subset]()

        def expand(subset: Subset) -> list[Subset]:
            """Score it, its removals and its best additions, and return those."""
            expanded.add(subset)
            own = list(subset)
            cross, moments, costs = self.gram[own], self.moments[own], prices[own]
            inverse = self._inverse(cross[:, own])
            solution = inverse @ moments
            left, price = self.total - solution @ moments, costs.sum()
            scores[subset] = weight * math.log(max(left, floor)) + price
            rest, pull = (
                1 - (cross * (inverse @ cross)).sum(axis=0),
                self.moments - solution @ cross,
            )
            gains = pull**2 / np.maximum(rest, COLLINEAR)
            added = weight * np.log(np.maximum(left - gains, floor)) + (price + prices)
            closed = (rest < COLLINEAR) | idle
            if limited and limited[0][own].sum() >= limited[1]:
                closed |= limited[0]
            if positive:
                closed |= pull < 0
                barred.update([subset] * bool((solution < 0).any()))
            added[closed] = np.inf
            larger = {
                subset | {i}: added[i] for i in added.argsort()[:_WIDTH].tolist() if not closed[i]
            }
            for other, score in larger.items():
                scores.setdefault(other, score)
            removed = weight * np.log(np.maximum(left + solution**2 / inverse.diagonal(), floor))
            for i, score in zip(own, (removed + price - costs).tolist(), strict=True):
                if i not in locked:
                    scores.setdefault(subset - {i}, score)
            return list(larger)

        present |= locked
        for start in {present, locked, *starts, *(present - {i} for i in present - locked)}:
            expand(start)
        # Growing from nothing reaches laws that no small change of the present one does.
        for size in range(len(locked) + 1, len(locked) + min(len(present) + 1, 8) + 1):
            sized = (subset for subset in scores if len(subset) == size)
            for subset in set(heapq.nsmallest(3, sized, scores.__getitem__)) - expanded:
                expand(subset)
        for pair in itertools.combinations(present, 2) if in_pairs else ():
            layer = [present.difference(pair)]
            for width in (_WIDTH, 2, 0):
                larger = {subset for own in layer for subset in expand(own)}
                layer = heapq.nsmallest(width, larger, scores.__getitem__)
        # The dearest term of all may stand for several others, which are reached from above.
        if not positive and 0 < len(prices) <= _MOST_AT_ONCE and int(prices.argmax()) in present:
            subset = locked.union(np.flatnonzero(~idle & (prices < prices.max())).tolist())
            while len(subset - locked) >= _MANY:
                expand(subset)
                subset = min((subset - {i} for i in subset - locked), key=scores.__getitem__)
        for _ in range(_EXPANSIONS):
            leaders = sorted(scores.keys() - barred, key=scores.__getitem__)[: _WIDTH * 2]
            if not (fresh := [subset for subset in leaders if subset not in expanded]):
                break
            expand(fresh[0])
        ranked = sorted(scores.keys() - barred, key=scores.__getitem__)
        return [(scores[subset] - scores[present], subset) for subset in ranked]
