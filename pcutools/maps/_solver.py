"""Which maps to try, in the order of their cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from pcutools.discovery._adam import solve_adam
from pcutools.discovery._pointwise import solve_pointwise
from pcutools.discovery._task import Task
from pcutools.maps._choice import Choice, check_free_runs
from pcutools.maps._delays import Delay, Series, screen
from pcutools.maps._networks import Networks
from pcutools.maps._proposals import Embedding, Proposal
from pcutools.maps._rhythm import cycle_map
from pcutools.maps._simulation import simulated
from pcutools.maps._validation import FreeRuns, used_delays
from pcutools.model import DelayMap
from pcutools.search._archive import settled
from pcutools.search._cycle import find_period, fit_cycle
from pcutools.search._search import Search

_DEFAULT_REACH = 100
_DEFAULT_COLUMNS = 600
_SEARCHED_COLUMNS = 12
_FULLY_SEARCHED = 8  # delays
_SHARP_CUTS = np.array([9, 3])  # in the two parts of `Embedding.left`, for more delays to count
_DEFAULT_UNITS = 16
_NEARLY_EXACT = 2e-3
_PLAIN_MISFIT = 1e-4  # of the variance; dense units do not reliably get below it
_MANY_CYCLES = 25  # fewer cannot teach a map how one cycle leads to the next


class MapSolver:
    """Finds the map of one series. `lags` are those that it may use, or None for its own choice."""

    def __init__(
        self,
        series: Series,
        task: Task,
        layout: dict[str, Any],
        *,
        lags: Sequence[int] | None,
        n_units: int | None,
    ) -> None:
        self.series, self.task, self.layout, self.n_units = series, task, layout, n_units
        self.given = lags is not None
        plain = np.isrealobj(series.values) and not layout["inputs"]
        self.period = find_period(series.standardised()) if plain else None
        if lags is None:
            usual = int(np.median(series.age[series.age > 0])) // 2
            reach = max(_DEFAULT_REACH, int(1.25 * (self.period or 0)))
            reach = min(reach, max(usual, 2), _DEFAULT_COLUMNS // series.values.shape[1])
            while reach > 1 and min(len(series.rows(reach, held=h)) for h in (False, True)) < 2:
                reach -= 1
            lags = range(1, max(reach, 1) + 1)
        elif self.period and len(lags) < max(self.period, lags[-1]):
            self.period = None  # a cycle reads every sample of its last period
        self.lags = list(lags)
        self.runs = FreeRuns(series, self.lags[-1])
        self.networks = Networks(series, self.lags, task, layout, n_units or _DEFAULT_UNITS)

    def embedding(self, delays: Sequence[Delay]) -> Embedding:
        ordered = sorted(set(delays), key=lambda delay: (delay.lag, delay.variable))
        return Embedding(self.series, ordered, self.task, self.layout)

    def solve(self, data: Any) -> DelayMap:
        """Return an exact law as soon as there is one, and otherwise the best forecaster."""
        series, adam = self.series, self.task.adam is not None
        delays = series.delays(self.lags)
        rows = series.rows(self.lags[-1], held=False, most=600)
        columns, left = screen(*series.table(delays, rows))
        picks = [[delays[j] for j in own] for own in columns]
        latest = series.delays(self.lags[:1])
        proposals = self.embedding(latest).linear(0)
        cycle = [] if adam else self._cycle()

        thorough = left < _NEARLY_EXACT or not cycle or self._leaves_room(cycle[0])
        for embedding, search in self._searches(picks) if thorough else ():
            if all(settled(own.space, own.best[e]) for e, own in enumerate(search)):
                solution = solve_pointwise(embedding.everything, self.task)
                if all(settled(solution.space, c) for c in solution.chosen):
                    if adam:
                        return self._by_adam(embedding, proposals[0], data)
                    return embedding.law(solution, data)
            proposals += embedding.by_size([own.ranking(e) for e, own in enumerate(search)])
        shortlist = self.embedding([*latest, *chain(*picks)])
        proposals += shortlist.linear() if thorough else shortlist.linear(count=2)
        if series.driven and np.isrealobj(series.values) and not adam:
            proposals += simulated(proposals, self.runs, self.layout)

        choice = Choice(series, self.runs, [*proposals, *cycle])
        if adam:
            used = [*used_delays(choice.ranking[0].trial).values()]
            return self._by_adam(self.embedding(used or latest), proposals[0], data)
        if thorough and np.isrealobj(series.values) and choice.has_skill(choice.ranking[0]):
            proposals += self.networks.proposals()
            choice = Choice(series, self.runs, [*proposals, *cycle])
        return choice.reported(*choice.winner(self.layout, may_average=not self.n_units), data)

    def _searches(
        self, picks: Sequence[Sequence[Delay]]
    ) -> Iterator[tuple[Embedding, Sequence[Search]]]:
        """Yield sets of delays with each equation's search: low powers first, then in full."""
        ladder = self._ladder(picks)
        for embedding in ladder:
            yield embedding, [embedding.probe] * self.series.n_states
        for embedding in _promising(ladder):
            if not self._lacks_delays(embedding):
                yield embedding, solve_pointwise(embedding.training, self.task).searches

    def _lacks_delays(self, embedding: Embedding) -> bool:
        """Does a longer window explain much of what no formula in these delays could?

        Neighbouring rows and dense units each tell what such a formula must leave.
        """
        floor = embedding.left[1]
        if np.iscomplexobj(self.series.values) or self.task.adam or floor < _PLAIN_MISFIT:
            return False
        floor = min(floor, self.networks.left(embedding.delays))
        return bool(floor >= _PLAIN_MISFIT and self.networks.reach(floor / _SHARP_CUTS[1]))

    def _cycle(self) -> list[Proposal]:
        if self.period is None:
            return []
        whole = fit_cycle(self.series.standardised(), self.period)
        part = fit_cycle(self.series.standardised(hide_held=True), self.period)
        if whole is None or part is None:
            return []
        size = self.n_units or _DEFAULT_UNITS
        final, trial = (cycle_map(c, self.series, size, self.layout) for c in (whole, part))
        return [Proposal("cycle", trial, lambda: final)]

    def _leaves_room(self, cycle: Proposal) -> bool:
        """Could a nonlinear map be learned that beats this cycle?"""
        many = self.series.complete.sum() >= _MANY_CYCLES * cycle.trial.memory
        return bool(many and self.runs.error(cycle.trial) > 0.3)

    def _ladder(self, picks: Sequence[Sequence[Delay]]) -> list[Embedding]:
        """The latest one, two, three... lags, and then the delays that screening liked best."""
        series, width = self.series, self.series.values.shape[1]
        counts = [k for k in (1, 2, 3, 4, 6) if k == 1 or k * width <= _SEARCHED_COLUMNS]
        sets = [series.delays(self.lags[:k]) for k in counts]
        for most in (2, 4, _SEARCHED_COLUMNS):
            sets.append([delay for own in picks for delay in own[:most]])
        if self.given and len(self.lags) * width <= 3 * _SEARCHED_COLUMNS:
            sets.append(series.delays(self.lags))
        return [self.embedding(list(s)) for s in dict.fromkeys(map(frozenset, sets)) if s]

    def _by_adam(self, embedding: Embedding, mean: Proposal, data: Any) -> DelayMap:
        solution = solve_adam(embedding.everything, self.task)
        model = embedding.law(solution, data)
        if not all(settled(solution.space, c) for c in solution.chosen):
            check_free_runs(self.series, self.runs, model, mean.trial)
        return model


def _promising(ladder: Sequence[Embedding]) -> list[Embedding]:
    """The few small sets of delays in which a formula could beat those of all the other sets."""
    small = [e for e in ladder if e is ladder[0] or len(e.delays) <= _FULLY_SEARCHED]
    chosen, lowest = [], np.full(2, np.inf)
    for embedding in sorted(small, key=lambda embedding: len(embedding.delays)):
        if embedding is ladder[0] or (embedding.left < lowest / _SHARP_CUTS).any():
            chosen.append(embedding)
        lowest = np.minimum(lowest, embedding.left)
    best = min(embedding.left[0] for embedding in chosen)
    # A set that leaves mostly noise, and far more of it than another leaves at all, lacks a delay.
    return [e for e in chosen if e.left[1] <= max(9 * best, e.left[0] / 2)][:3]
