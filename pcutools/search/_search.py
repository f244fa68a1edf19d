"""The structure search: which candidates are proposed, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from pcutools.search._archive import DECISIVE, Archive
from pcutools.search._beam import beam_search
from pcutools.search._candidate import Candidate
from pcutools.search._moves import additions, likely_products, neighbours, relaxed
from pcutools.search._pool import Pool, distinct, polynomial_units, varied_units, wave_units
from pcutools.search._projection import BROKEN_RULE, fit
from pcutools.search._shapes import angle_units, shaped_units, tidied
from pcutools.search._simplify import simplify, without_a_variable
from pcutools.search._workspace import Workspace

_MOST_ROUNDS = 24
_MANY_VARIABLES, _WELL_EXPLAINED, _MOST_PLAIN_UNITS = 7, 0.1, 6
_MOST_AT_ONCE = 60  # units
_COLLINEAR = 1e10  # the inflation of a variance at which other sums may fit as exactly
_MOST_PAIRED = 48  # variables, beyond which their products are screened
_SCREENINGS, _SCREENED_TOGETHER = 4, 16
_MOST_RICH_ROUNDS = 8
_BREADTH = 4  # children of a parent, on the short schedule
_MOST_RICH_UNITS = 5  # in a parent


class Search(Archive):
    """Searches all equations of a problem together, in stages from cheap to costly."""

    def __init__(
        self, space: Workspace, *, seed: int = 0, tick: Callable[[], object] = lambda: None
    ) -> None:
        super().__init__(space, tick=tick)
        self.seed = seed
        self.gaining: set[int] = set()  # the equations that ran out of rounds, not of patience
        self._expanded: set[tuple[int, frozenset[bytes]]] = set()

    def deepen(
        self, equations: Sequence[int], *, patience: int, rounds: int = _MOST_ROUNDS
    ) -> None:
        """Go on from `polynomials`: to more starting units, and then to free exponents."""
        space, features = self.space, self.space.features
        if equations and features.n_variables >= _MANY_VARIABLES:
            equations = self._improvable(equations)
        if not equations:
            return
        # With few rows a wide beam is cheap, and chance correlations make it necessary.
        width = int(np.clip(4000 // space.problem.rows, 16, 200))
        self.consider(whole for e in equations for whole in self._wholes(e, (2, 3, 5), most=40))
        for units in (
            polynomial_units(features, degree=3, most=13000),
            polynomial_units(features, degree=6, most=500),
            varied_units(features, most=1500),
        ):
            if equations := self.unsettled(equations):
                self.consider(beam_search(Pool(space, units), equations, width=width, keep=3))
        if patience and (equations := self.unsettled(equations)):
            pool = Pool(space, np.concatenate([units, wave_units(space)]))
            self._relax(pool, equations, patience, rounds)

    def _improvable(self, equations: Sequence[int]) -> list[int]:
        """Leave out the equations that are well explained, and that no single move improves.

        With many variables the wider pools are costly, and noise alone would send us through them.
        """
        space, leaders = self.space, [self.best[e] for e in equations]
        limit = _WELL_EXPLAINED * space.scorer.total
        if space.problem.errors_known:
            limit = np.minimum(limit, space.scorer.floor / _WELL_EXPLAINED)
        good = [c for c in leaders if c.rss < limit[c.equation] and c.size <= _MOST_PLAIN_UNITS]
        if good:
            pool = Pool(space, varied_units(space.features, most=1500))
            rng = np.random.default_rng(self.seed)
            self.consider(neighbours(pool, good, rng, breadth=1), steps=9)
        done = {c.equation for c in good if self.best[c.equation].score > c.score - 2}
        return [e for e in self.unsettled(equations) if e not in done]

    def shapes(
        self, equations: Sequence[int], *, starts: Iterable[Candidate], patience: int
    ) -> None:
        """Go on from the results of a search over powers, with the factors of a rich layout."""
        if not equations:
            return
        space = self.space
        self.polynomials(equations, starts=[c.widened(space.features) for c in starts])
        if not (equations := self.sines(self.unsettled(equations))):
            return
        pool = Pool(space, self._shaped_units)
        self._one_shape_more(pool, equations)
        if equations := self.unsettled(equations):
            self.consider(beam_search(pool, equations, width=24, keep=4, largest=5), steps=15)
            self._recombine(self.unsettled(equations))
        if patience and (equations := self.unsettled(equations)):
            self._relax(pool, equations, patience, _MOST_RICH_ROUNDS)

    def grow(self, units: np.ndarray, equations: Sequence[int], *, contested: bool) -> None:
        """The short schedule, for hundreds of equations: add `units` while the score falls.

        The first unit is the constant. If `contested`, each leader's `rivals` grow too, without
        the variable that they lack.
        """
        space, features = self.space, self.space.features
        pool, rng = Pool(space, units), np.random.default_rng(self.seed)

        def grown(parents: dict[Candidate, int], breadth: int) -> list[Candidate]:
            self._expanded.update((c.equation, c.key) for c in parents)
            loose = [relaxed(c, space.rules[c.equation]) for c in parents]
            more = additions(pool, loose, rng, breadth=breadth, barred=list(parents.values()))
            return self.sketch(relaxed(c, space.rules[c.equation]) for c in more)

        constants = self.sketch(Candidate.pinned(e, units[:1]) for e in equations)
        children = grown(dict.fromkeys(constants, -1), features.n_variables)
        # The best single variable is often a stand-in for a pair, so each gets a partner.
        parents = dict.fromkeys(children if contested else [], -1)
        for _ in range(_MOST_RICH_ROUNDS):
            fresh = [c for c in self.front(contested) if c in children]
            self.sketch(less for c in fresh for less in without_a_variable(c, features))
            self.consider(simplify(space, fresh))
            parents = {
                c: j
                for c, j in (parents | self.front(contested)).items()
                if c.equation in equations and (c.equation, c.key) not in self._expanded
            }
            if not parents:
                break
            children = grown(parents, min(_BREADTH, features.n_variables))

    def sines(self, equations: Sequence[int]) -> list[int]:
        """Try the sines of angles, which are as common as low powers. Returns what is left open."""
        for degree in (0, 1):
            units = angle_units(self.space.features, self._shaped_units, degree=degree)
            found = beam_search(Pool(self.space, units), equations, width=48, keep=2, largest=8)
            self.consider(found)
            equations = [e for e in equations if e not in self.best or self.unsettled([e])]
        return list(equations)

    @cached_property
    def _shaped_units(self) -> np.ndarray:
        return shaped_units(self.space.features, self.space.problem.x, most=1200)

    def _recombine(self, equations: Sequence[int]) -> None:
        """Choose afresh among the low powers and the shapes that have done well."""
        features = self.space.features
        if features.rich and equations:
            units = np.concatenate([c.weights for e in equations for c in self.shortlist(e)])
            shaped = units[units[:, features.layout.shapes].any(axis=1)]
            units = np.concatenate([polynomial_units(features, degree=5, most=250), shaped])
            found = beam_search(
                Pool(self.space, distinct(units)), equations, width=24, keep=2, largest=8
            )
            self.consider(found, steps=15)

    def _one_shape_more(self, pool: Pool, equations: Sequence[int]) -> None:
        """Add a shape to all the low powers at once, which then take up whatever else there is."""
        space, rng = self.space, np.random.default_rng(self.seed)
        parents = [whole for e in equations for whole in self._wholes(e, (1, 2, 3), most=12)]
        for _ in range(2):
            children = [tidied(c, space.features) for c in additions(pool, parents, rng, breadth=6)]
            dense = [relaxed(c, space.rules[c.equation], dense=True) for c in children]
            children += [c for c in dense if c.free[:, space.features.layout.shapes].any()]
            children = [c for c in children if c.size + c.n_free < space.targets.shape[1]]
            fitted = sorted(fit(space, children, steps=21), key=attrgetter("rss"))
            self.consider(fitted)
            parents = [
                parent
                for e in self.unsettled(equations)
                for parent in [c for c in fitted if c.equation == e][:1]
            ]

    def _wholes(self, equation: int, degrees: Sequence[int], *, most: int) -> list[Candidate]:
        """Sums of all monomials up to each degree, from which pruning may find the law."""
        rules, wholes = self.space.rules[equation], {}
        for degree in degrees:
            units = polynomial_units(self.space.features, degree=degree, most=most)
            units = distinct(np.concatenate([rules.required, units[rules.admits(units)]]))
            if len(units) < min(most + 2, self.space.targets.shape[1] - 1):
                wholes[len(units)] = Candidate.pinned(equation, units)
        return list(wholes.values())

    def polynomials(
        self, equations: Sequence[int], *, starts: Iterable[Candidate] = ()
    ) -> list[int]:
        """Try the lowest powers, which settle most laws. Returns the equations left open."""
        space = self.space
        empty = [Candidate.pinned(e, space.rules[e].required) for e in equations]
        if space.features.n_exponents > _MOST_PAIRED:
            self.consider([*empty, *starts])
            self._screened_products(self.unsettled(equations))
            return self.unsettled(equations)
        units = polynomial_units(space.features, degree=3, most=300)
        if not units[:, : space.features.n_exponents].sum(axis=1).max() > 1:
            units = polynomial_units(space.features, degree=2, most=6000)
        pool, unsolved, starts = Pool(space, units), list(equations), [*empty, *starts]
        if space.operator is None and 2 * len(units) < min(space.problem.rows, _MOST_AT_ONCE * 2):
            self.consider([*starts, *self._needed(pool, equations)])
            unsolved, starts = self.unsettled(equations), []
        if unsolved:
            self.consider([*starts, *beam_search(pool, unsolved, width=8, keep=1)])
        return self.unsettled(unsolved)

    def _needed(self, pool: Pool, equations: Sequence[int]) -> Iterator[Candidate]:
        """Where all the units together fit exactly: those that they cannot do without.

        Its parts, and it with one unit more, come too, as the alternatives.
        """
        scorer, units = self.space.scorer, pool.units
        unbound = [e for e in equations if not len(self.space.rules[e].required)]
        for e, rss, costs, inflation in zip(unbound, *pool.fit_all(unbound), strict=True):
            if inflation < _COLLINEAR and rss < scorer.total[e] / DECISIVE:
                count = np.count_nonzero(costs > 3 * max(rss, scorer.floor[e]))
                order = np.argsort(-costs)[: min(count + 1, self.space.rules[e].max_units)]
                yield from (Candidate.pinned(e, units[order[: k + 1]]) for k in range(len(order)))

    def _screened_products(self, equations: Sequence[int]) -> None:
        """Offer each equation the products of two variables that its residual points to."""
        space = self.space
        for _ in range(_SCREENINGS):
            before = {e: self.best[e].score for e in equations}
            for start in range(0, len(equations), _SCREENED_TOGETHER):
                leaders = [self.best[e] for e in equations[start : start + _SCREENED_TOGETHER]]
                pool = Pool(space, likely_products(space, leaders))
                self.consider(beam_search(pool, [c.equation for c in leaders], width=8, keep=1))
            equations = [e for e in self.unsettled(equations) if self.best[e].score < before[e] - 2]

    def _relax(self, pool: Pool, equations: list[int], patience: int, rounds: int) -> None:
        rng = np.random.default_rng(self.seed)
        waited = dict.fromkeys(equations, 0)
        for number in range(rounds):
            before = {e: self.best[e].score for e in equations}
            parents = [parent for e in equations for parent in self._parents(e, number + 2)]
            self.consider(neighbours(pool, parents, rng, breadth=2), steps=12)
            self._recombine(self.unsettled(equations))
            for e in equations:
                # The small candidates must first have had time to grow to the leader's size.
                caught_up = number + 3 >= min(
                    self.best[e].size, 5 if self.space.features.rich else 8
                )
                waited[e] = 0 if self.best[e].score < before[e] - 2 else waited[e] + caught_up
            equations = [e for e in self.unsettled(equations) if waited[e] < patience]
            if number + 2 >= _MOST_RICH_UNITS + (0 if self.space.features.rich else 3):
                equations = [e for e in equations if not self.is_series(e)]
            if not equations:
                break
        self.gaining = {e for e in equations if not self.is_series(e)}

    def is_series(self, equation: int) -> bool:
        """Has the leader so many terms for its variables that more would only lengthen it?"""
        leader = self.best[equation]
        variables = self.space.features.variables(leader.weights)
        return leader.size + leader.n_free / (1 + len(variables)) > 5 + 3 * len(variables)

    def _parents(self, equation: int, largest: int) -> list[Candidate]:
        """The best candidate of each size up to `largest` that has not been a parent yet."""
        leader = self.best[equation]
        largest = min(largest, leader.size + 1)
        if self.space.features.rich:
            largest = min(largest, _MOST_RICH_UNITS)
        parents: dict[int, Candidate] = {}
        for candidate in self.ranking(equation):
            wanted = candidate.size <= largest or (
                candidate is leader and leader.size <= largest + 3
            )
            if (
                wanted
                and candidate.size not in parents
                and candidate.score < leader.score + BROKEN_RULE / 2
                and (equation, candidate.key) not in self._expanded
            ):
                parents[candidate.size] = candidate
        self._expanded.update((equation, parent.key) for parent in parents.values())
        return list(parents.values())
