"""Every candidate that a search has fitted, pruned and snapped."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter

import numpy as np

from pcutools.search._candidate import Candidate
from pcutools.search._projection import BROKEN_RULE, fit
from pcutools.search._shapes import mirrored, tidied
from pcutools.search._simplify import drop_costs, simplify, without_negative_terms
from pcutools.search._workspace import Workspace

# A series that only approximates a law reaches the floor by small steps. A law gets there in one.
DECISIVE = 1e5


class Archive:
    """Fits what is proposed for each equation of a problem, and keeps the results ranked."""

    def __init__(self, space: Workspace, *, tick: Callable[[], object] = lambda: None) -> None:
        self.space, self.tick = space, tick
        self.archive: list[dict[frozenset[bytes], Candidate]] = [{} for _ in space.rules]
        self.best: dict[int, Candidate] = {}
        self._tried: set[tuple[int, frozenset[bytes]]] = set()

    def unsettled(self, equations: Iterable[int]) -> list[int]:
        return [e for e in equations if not settled(self.space, self.best[e])]

    def entry(self, chosen: Candidate) -> Candidate:
        """The fit made here of a candidate that was refitted elsewhere, or else the leader."""
        return self.archive[chosen.equation].get(chosen.key, self.best[chosen.equation])

    def ranking(self, equation: int) -> list[Candidate]:
        return sorted(self.archive[equation].values(), key=lambda candidate: candidate.score)

    def shortlist(self, equation: int) -> list[Candidate]:
        """The best few candidates, and the best of each size."""
        ranking = self.ranking(equation)
        by_size = {c.size: c for c in reversed(ranking) if c.size <= ranking[0].size + 1}
        return [*ranking[:4], *by_size.values()]

    def rivals(self, equation: int) -> dict[int, Candidate]:
        """For each of the leader's variables, the best candidate without it."""
        ranking, variables = self.ranking(equation), self.space.features.variables
        return {
            j: next(c for c in ranking if j not in variables(c.weights))
            for j in variables(ranking[0].weights)
        }

    def front(self, contested: bool) -> dict[Candidate, int]:
        """The leaders, with −1, and perhaps their rivals, with the variable that each lacks."""
        rivals = (pair for e in self.best if contested for pair in self.rivals(e).items())
        return dict.fromkeys(self.best.values(), -1) | {c: j for j, c in rivals}

    def sketch(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Fit candidates roughly. Where terms must be positive, drop those that are not."""
        fitted = []
        while fresh := fit(self.space, list(candidates), steps=9):
            fitted += [c for c in fresh if self.record(c)]
            candidates = without_negative_terms(self.space, fresh)
        return fitted

    def consider(self, candidates: Iterable[Candidate], *, steps: int = 30) -> None:
        """Fit candidates, then simplify and refit them for as long as that changes them."""
        features = self.space.features
        for _ in range(5 if features.rich else 4):
            fresh = []
            for proposed in candidates:
                candidate = (tidied(proposed, features) if features.rich else proposed).distinct()
                if (candidate.equation, candidate.key) not in self._tried:
                    self._tried.add((candidate.equation, candidate.key))
                    fresh.append(candidate)
            fitted = [c for c in fit(self.space, fresh, steps=steps) if self.record(c)]
            leaders = [self.best[e] for e in {c.equation for c in fitted}]
            done = {c.equation for c in leaders if not c.n_free and settled(self.space, c)}
            fitted = [c for c in fitted if c.equation not in done]
            if not fitted:
                break
            if features.rich:
                fitted = self._promising(fitted)
            candidates, steps = simplify(self.space, fitted), 30
            leaders = [c for c in fitted if c is self.best[c.equation]]
            candidates += [turned for c in leaders for turned in mirrored(c, features)]
        self.tick()

    def _promising(self, fitted: list[Candidate]) -> list[Candidate]:
        """The three closest fits and the three best scores, of each size of each equation."""
        groups: dict[tuple[int, int], list[Candidate]] = {}
        for candidate in fitted:
            groups.setdefault((candidate.equation, candidate.size), []).append(candidate)
        keys = attrgetter("rss"), attrgetter("score")
        best = {c for group in groups.values() for key in keys for c in sorted(group, key=key)[:3]}
        return [candidate for candidate in fitted if candidate in best]

    def record(self, candidate: Candidate) -> bool:
        """Keep a fitted candidate, unless it is known already."""
        archive = self.archive[candidate.equation]
        known = archive.get(candidate.key)
        if known is not None and not candidate.score < known.score - 0.5:
            return False
        archive[candidate.key] = candidate
        best = self.best.get(candidate.equation)
        if best is None or candidate.score < best.score:
            self.best[candidate.equation] = candidate
        return bool(np.isfinite(candidate.score))


def settled(space: Workspace, candidate: Candidate) -> bool:
    """Does it fit to the data's precision, with every unit plainly needed?"""
    scorer, equation = space.scorer, candidate.equation
    left = candidate.rss + scorer.offset[equation]
    if left > scorer.floor[equation] or candidate.score > BROKEN_RULE / 2:
        return False
    optional = drop_costs(candidate)[len(space.rules[equation].required) :]
    level = max(left, scorer.floor[equation] / 100)
    return bool((optional > DECISIVE * level).all())
