"""Dense product units, for signals whose map has no short formula.

Their exponents are imaginary, so a unit and its conjugate are cos(Σ b ln x + φ). Real exponents
fit as closely one step ahead, but blow up at the first event that the data did not show. A sum of
cosines is bounded wherever the forecast goes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pcutools.discovery._task import Task
from pcutools.maps._delays import Delay, Series
from pcutools.maps._proposals import Embedding, Proposal
from pcutools.model import DelayMap
from pcutools.search._candidate import Candidate
from pcutools.search._cycle import mismatch
from pcutools.search._problem import Problem
from pcutools.search._projection import fit
from pcutools.terms import Term, evaluate

_WIDTHS = (12, 16, 20, 16)  # delayed samples per unit, for each random start
_UNITS = 15
_ROWS = 1000
_STEPS = 12  # on one draw of the rows
_FINAL_DRAWS = 3
_RECENCY = 0.7  # the factor by which the starting frequencies fall from lag to lag
_DISTURBANCE = 0.25  # of the residuals' size
_PULL = 0.5
# Between zero and a variable's lowest shifted value, as shares of its range.
_MARGINS = np.array([0.06, 0.2, 0.6, 2.0])


class Networks:
    """Fits dense units to a real series. `lags` are those that they may use."""

    def __init__(
        self, series: Series, lags: Sequence[int], task: Task, layout: dict[str, Any], n_units: int
    ) -> None:
        self.series, self.lags, self.task, self.layout = series, lags, task, layout
        self.most_units = min(_UNITS, n_units - 1)
        self._networks: dict[int, _Network | None] = {}

    def proposals(self) -> list[Proposal]:
        """Units that each use a whole window of the past, from several random starts."""
        proposals = []
        for network in self._on_windows():
            network.train(network.embedding.training, draws=1)
            trial = network.embedding.plain(network.fits)
            proposals.append(Proposal("network", trial, network.finished))
            self.task.tick()
        return proposals

    def reach(self, share: float) -> bool:
        """Do the units on some window leave less than this share of the variance, a step ahead?"""
        return any(network.left < share for network in self._on_windows())

    def left(self, delays: Sequence[Delay]) -> float:
        """The share of the variance that units on these delays leave, a step ahead."""
        network = self._started(delays, 0)
        return 0.0 if network is None else network.left

    def _on_windows(self) -> Iterator[_Network]:
        """Each is started when it is first needed."""
        for number in range(0, len(_WIDTHS), min(self.series.n_states, 3)):
            if number not in self._networks:
                self._networks[number] = self._on_window(number)
            if network := self._networks[number]:
                yield network

    @cached_property
    def _shifts(self) -> dict[int, float]:
        return dict(enumerate(map(_shift, self.series.values[self.series.complete].T)))

    @cached_property
    def _spaced(self) -> list[int]:
        """Samples of a finely sampled signal say little that their neighbours do not."""
        changes = np.r_[mismatch(self.series.standardised()), 1]
        return sorted({*self.lags[:2], *self.lags[:: max(1, int(np.argmax(changes >= 0.5)) // 2)]})

    def _on_window(self, number: int) -> _Network | None:
        width = _WIDTHS[number]
        delays = self.series.delays(self._spaced[: max(2, width // self.series.values.shape[1])])
        return None if len(delays) > 2 * width else self._started(delays, number)

    def _started(self, delays: Sequence[Delay], number: int) -> _Network | None:
        embedding = Embedding(self.series, delays, self.task, self.layout, self._shifts)
        size = min(self.most_units, embedding.training.rows // (2 * len(delays) + 4))
        rng = np.random.default_rng([self.task.seed, number])
        return None if size < 2 else _Network(embedding, size, rng)


class _Network:
    """The units of every equation, at first fitted to the plain training rows."""

    def __init__(self, embedding: Embedding, size: int, rng: np.random.Generator) -> None:
        self.embedding, self.rng = embedding, rng
        rows = self._drawn(embedding.training)
        self.fits = fit(
            embedding.workspace(rows), _start(embedding, size, rng), steps=_STEPS, thorough=True
        )
        self.noise = self._noise(rows.rows)
        series = embedding.series
        # Generalised cross-validation, so that a wider window does not gain by its size alone.
        spare = np.array([1 - (c.size + c.n_free) / rows.rows for c in self.fits])
        self.left = float(np.sum((self.noise / spare / series.spread[: series.n_states]) ** 2))

    def train(self, problem: Problem, *, draws: int) -> None:
        """Go on with disturbed rows, drawn afresh so that the units do not learn the draw."""
        for _ in range(draws):
            rows = self._drawn(problem)
            space = self.embedding.workspace(_widened(self.embedding, rows, self.noise, self.rng))
            self.fits = fit(space, self.fits, steps=_STEPS, thorough=True)
            self.noise = self._noise(rows.rows)

    def finished(self) -> DelayMap:
        """Train on all the data, and return the map."""
        problem = self.embedding.everything
        self.train(problem, draws=_FINAL_DRAWS)
        equations = [list(map(problem.features.term, c.weights, c.coefficients)) for c in self.fits]
        residuals = problem.targets.T - evaluate(equations, problem.x)
        return self.embedding.map(equations, scatter=np.sqrt((residuals**2).mean(axis=0)))

    def _noise(self, rows: int) -> np.ndarray:
        return np.nan_to_num([(c.rss / rows) ** 0.5 for c in self.fits], posinf=0)

    def _drawn(self, problem: Problem) -> Problem:
        keep = self.rng.permutation(problem.rows)[:_ROWS]
        rows = Problem.pointwise(problem.features, problem.x[keep], problem.targets[:, keep])
        # Units see logarithms, so an error in a small sample does more harm than in a large one.
        shifts = [self.embedding.shifts[j] for j in range(problem.n_equations)]
        levels = rows.targets + np.array(shifts)[:, None]
        return replace(rows, weights=np.sqrt(levels.mean(axis=1, keepdims=True) / levels))


def averaged(models: Sequence[DelayMap], layout: dict[str, Any]) -> DelayMap:
    """The mean of maps with the same shifts, which is again a sum of units."""
    widest = max(models, key=lambda model: len(model.lags))
    equations: list[list[Term]] = [[Term(0.0)] for _ in widest.names]
    for model in models:
        place = [widest.sources.index(source) for source in model.sources]
        for terms, own in zip(equations, model.equations, strict=True):
            for term in own:
                share = Term(term.coefficient / len(models), term.factors).renumbered(place)
                if share.factors:
                    terms.append(share)
                else:
                    terms[0] = Term(terms[0].coefficient + share.coefficient)
    scatter = np.mean([model.scatter for model in models], axis=0).tolist()
    return DelayMap(equations, lags=widest.lags, shifts=widest.shifts, scatter=scatter, **layout)


def _shift(x: np.ndarray) -> float:
    """A round number that lifts `x` clear of zero, so far that its logarithm is least skewed."""
    margins = _MARGINS * (np.ptp(x) or 1)
    logs = np.log(x - x.min() + margins[:, None])
    logs -= logs.mean(axis=1, keepdims=True)
    skews = np.abs((logs**3).mean(axis=1)) / np.maximum(logs.std(axis=1) ** 3, 1e-300)
    margin = margins[skews.argmin()]
    return round(float(margin - x.min()), 1 - int(np.floor(np.log10(margin))))


def _start(embedding: Embedding, size: int, rng: np.random.Generator) -> list[Candidate]:
    """A constant, and random waves that are nearly linear over the data."""
    features, logs = embedding.training.features, np.log(embedding.training.x)
    m, starts = logs.shape[1], []
    ages = np.searchsorted(embedding.lags, [delay.lag for delay in embedding.delays])
    for equation in range(embedding.series.n_states):
        frequencies = rng.standard_normal((size, m)) * features.usable * _RECENCY**ages
        weights = np.zeros((size + 1, features.width))
        turns = (logs @ frequencies.T).std(axis=0)[:, None]  # 0 if only held-out samples vary
        weights[1:, 2 * m : -1] = 0.6 * frequencies / np.where(turns > 1e-12, turns, 1.0)
        weights[1:, -1] = rng.uniform(0, 2 * np.pi, size)
        weights = weights if embedding.series.varies[equation] else weights[:1]
        starts.append(Candidate(equation, weights, weights != 0))
    return starts


def _widened(
    embedding: Embedding, problem: Problem, noise: np.ndarray, rng: np.random.Generator
) -> Problem:
    """Bring in the states that a free run reaches and the data does not.

    Every other row is disturbed in proportion to the `noise` of each state, which teaches the map
    to lead back to the data. Random states, with the mean as a faint target, keep large units from
    cancelling on the data alone.
    """
    sizes = np.array([noise[j] if j < len(noise) else 0.0 for j, _ in embedding.delays])
    sizes = _DISTURBANCE * sizes * np.sqrt(problem.x / problem.x.mean(axis=0))
    sizes[::2] = 0
    disturbed = problem.x + sizes * rng.standard_normal(problem.x.shape)
    low, high = problem.x.min(axis=0), problem.x.max(axis=0)
    anywhere = rng.uniform(low / 2, high + (high - low) / 2, (problem.rows // 4, len(low)))
    mean, spread = problem.targets.mean(axis=1), problem.targets.std(axis=1)
    spread[spread <= 1e-13 * np.abs(mean)] = np.inf
    ones = np.ones(len(anywhere))
    rows = Problem.pointwise(
        problem.features,
        np.concatenate([np.maximum(disturbed, low / 2), anywhere]),
        np.hstack([problem.targets, np.outer(mean, ones)]),
    )
    faint = np.outer(_PULL * noise / spread, ones)
    return replace(rows, weights=np.hstack([problem.weights, faint]))
