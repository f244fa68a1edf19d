"""Maps to choose from, each fitted without the held-out blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pcutools.discovery._adam import finished_model
from pcutools.discovery._task import Solution, Task
from pcutools.maps._delays import Delay, Series, local_share
from pcutools.model import DelayMap, Model
from pcutools.search._beam import beam_search
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._pool import Pool, polynomial_units
from pcutools.search._problem import Problem
from pcutools.search._projection import BROKEN_RULE, fit, residual
from pcutools.search._search import Search
from pcutools.search._uncertainty import estimates
from pcutools.search._unit_terms import ordered
from pcutools.search._workspace import Workspace
from pcutools.terms import Equations, Term

_SIZES = (1, 2, 3, 5, 8, 12, 1000)
_PROBE_ROWS = 600
_PER_SHAPE = 3


@dataclass(eq=False)
class Proposal:
    """`trial` has not seen the held-out blocks. `finish` refits it to all the data."""

    kind: Literal["sparse", "network", "cycle"]
    trial: DelayMap
    finish: Callable[[], DelayMap]
    simulated: bool = False  # fitted to its free run, and not one step ahead

    @cached_property
    def final(self) -> DelayMap:
        return self.finish()

    @cached_property
    def parameters(self) -> int:
        return sum(length(terms) for terms in self.trial.equations)


def length(terms: Sequence[Term]) -> int:
    """An equation's coefficients and variables, and the constants that come with its shapes."""
    return sum(1 + len(term.variables) + _PER_SHAPE * len(term.shapes) for term in terms)


def structure(model: DelayMap) -> frozenset[Any]:
    """The powers in a map's terms, whatever its coefficients and its list of lags."""
    sources = model.sources
    return frozenset(
        (row, frozenset((sources[j], round(p.degree.real, 1)) for j, p in term.powers.items()))
        for row, terms in enumerate(model.equations)
        for term in terms
    )


@dataclass(frozen=True)
class Embedding:
    """The problem of predicting each state from some delayed samples."""

    series: Series
    delays: Sequence[Delay]
    task: Task
    layout: dict[str, Any]
    shifts: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def lags(self) -> list[int]:
        return sorted({delay.lag for delay in self.delays})

    @cached_property
    def everything(self) -> Problem:
        x, y = self._table(None)
        return Problem.pointwise(Features.of(x, is_complex=np.iscomplexobj(y)), x, y.T)

    @cached_property
    def training(self) -> Problem:
        x, y = self._table(False)
        return Problem.pointwise(self.everything.features, x, y.T)

    @cached_property
    def probe(self) -> Search:
        """The search on the training rows, after its quick first step."""
        problem = self.training.thinned(_PROBE_ROWS)
        search = self.task.search(problem, self.task.rules(problem.features))
        search.polynomials(range(problem.n_equations))
        return search

    @cached_property
    def left(self) -> np.ndarray:
        """What the probe leaves of the targets, and how much of that no formula could explain."""
        space = self.probe.space
        shares = [
            (c.rss / space.scorer.total[e], local_share(space.problem.x, residual(space, c)))
            for e, c in self.probe.best.items()
        ]
        return np.sum([(left, left * min(local, 1)) for left, local in shares], axis=0)

    def workspace(self, problem: Problem) -> Workspace:
        return self.task.workspace(problem, self.task.rules(problem.features))

    def _table(self, held: bool | None) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.series.table(self.delays, self.series.rows(self.lags[-1], held=held))
        return x + [self.shifts.get(delay.variable, 0.0) for delay in self.delays], y

    def map(self, equations: Equations, **details: Any) -> DelayMap:
        """Write equations in these delays as a map in the lags that they use."""
        names, inputs = self.layout["names"], self.layout["inputs"]
        variables = [*names, *inputs]
        used = {j for terms in equations for term in terms for j in term.variables}
        lags = sorted({self.delays[j].lag for j in used}) or [1]
        sources = DelayMap([()] * len(names), names, inputs=inputs, lags=lags).sources
        place = {j: sources.index((variables[self.delays[j][0]], self.delays[j][1])) for j in used}
        return DelayMap(
            [ordered([term.renumbered(place) for term in terms]) for terms in equations],
            lags=lags,
            shifts={variables[j]: shift for j, shift in self.shifts.items()},
            **self.layout,
            **details,
        )

    def _features(self, fits: Sequence[Candidate]) -> Features:
        """The features of all rows, in the rich layout if the search went on to that."""
        features = self.everything.features
        return replace(features, rich=any(c.weights.shape[1] > features.width for c in fits))

    def plain(self, fits: Sequence[Candidate]) -> DelayMap:
        term = self._features(fits).term
        return self.map([list(map(term, c.weights, c.coefficients)) for c in fits])

    def scatter(self, fits: Sequence[Candidate]) -> list[float]:
        rows = self.everything.rows
        return [(c.rss / max(rows - c.size - c.n_free, 1)) ** 0.5 for c in fits]

    def proposal(self, fits: Sequence[Candidate]) -> Proposal:
        def finish() -> DelayMap:
            space = self.workspace(replace(self.everything, features=self._features(fits)))
            final = fit(space, [c.widened(space.features) for c in fits])
            terms = [estimate.terms for estimate in estimates(space, final)]
            return self.map(terms, scatter=self.scatter(final))

        return Proposal("sparse", self.plain(fits), finish)

    def by_size(
        self, fits: Sequence[Sequence[Candidate]], count: int = len(_SIZES)
    ) -> list[Proposal]:
        """From each equation's fits, the best within each of the `count` widest limits on size."""
        rankings = [sorted(own, key=lambda c: c.score) for own in fits]
        choices = {
            tuple(
                next(
                    (c for c in ranking if c.size <= size and c.score < BROKEN_RULE / 2), ranking[0]
                )
                for ranking in rankings
            ): None
            for size in _SIZES
        }
        return [self.proposal(choice) for choice in list(choices)[-count:]]

    def linear(self, degree: int = 1, count: int = len(_SIZES)) -> list[Proposal]:
        """Sums of plain delayed samples or, with degree 0, the mean."""
        space = self.workspace(self.training)
        units = polynomial_units(space.features, degree=degree, most=1)
        equations = range(self.series.n_states)
        found = [Candidate.pinned(e, units[:1]) for e in equations]
        if degree:
            found += beam_search(Pool(space, units), equations, width=2, keep=1)
        found = fit(space, found)
        return self.by_size([[c for c in found if c.equation == e] for e in equations], count)

    def law(self, solution: Solution, data: Any) -> DelayMap:
        """The map that `solution` found on all rows, with the search's verdict and alternatives."""
        layout = {
            "names": [f"{self._name(delay)}[n-{delay.lag}]" for delay in self.delays],
            "outputs": self.layout["names"],
        }
        function = finished_model(solution, layout, n_samples=len(self.series.values))

        def alternatives() -> list[Model]:
            return [self.map(m.equations, report=m.report) for m in function.alternatives]

        return self.map(
            function.equations,
            scatter=self.scatter(solution.chosen),
            report=function.report,
            alternatives=alternatives,
            data=data,
        )

    def _name(self, delay: Delay) -> str:
        return [*self.layout["names"], *self.layout["inputs"]][delay.variable]
