"""Dense product units, for signals whose map has no short formula.

Their exponents are imaginary, so a unit and its conjugate are cos(Σ b ln x + φ). Real exponents
fit as closely one step ahead, but blow up at the first event that the data did not show. A sum of
cosines is bounded wherever the forecast goes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pcutools.discovery._map_proposals import Embedding, Proposal
from pcutools.discovery._task import Task
from pcutools.model import DelayMap
from pcutools.problems import Problem
from pcutools.problems._cycle import mismatch
from pcutools.problems._delays import Series
from pcutools.terms import Term, evaluate
from pcutools.training import Candidate, fit

_WIDTHS = (12, 16, 20, 20, 16, 24)  # delayed samples per unit, for each random start
_UNITS = 15
_ROWS = 1000
_PULL = 0.5
# Between zero and a variable's lowest shifted value, as shares of its range.
_MARGINS = np.array([0.06, 0.2, 0.6, 2.0])


def networks(
    series: Series, lags: Sequence[int], task: Task, layout: dict[str, Any], n_units: int
) -> list[Proposal]:
    """Fit units that each use a whole window of the past, from several random starts."""
    known = series.values[series.complete]
    shifts = dict(enumerate(map(_shift, known.T)))
    # Samples of a finely sampled signal say little that their neighbours do not.
    stride = max(1, int(np.argmax(np.r_[mismatch(series.standardised()), 1] >= 0.5)) // 2)
    spaced = sorted({*lags[:2], *lags[::stride]})
    rng = np.random.default_rng(task.seed)
    proposals: list[Proposal] = []
    for width in _WIDTHS[:: min(series.n_states, 3)]:
        delays = series.delays(spaced[: max(2, width // known.shape[1])])
        embedding = Embedding(series, delays, task, layout, shifts)
        size = min(_UNITS, n_units - 1, embedding.training.rows // (2 * len(delays) + 4))
        if size < 2 or len(delays) > 2 * width:
            continue
        fits = _trained(embedding, embedding.training, _start(embedding, size, rng), rng)
        finish = partial(_finish, embedding, fits, task.seed + len(proposals))
        proposals.append(Proposal("network", embedding.plain(fits), finish))
        task.tick()
    return proposals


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
    scatter = np.mean([model.scatter for model in models], axis=0)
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
    for equation in range(embedding.series.n_states):
        frequencies = rng.standard_normal((size, m)) * features.usable
        weights = np.zeros((size + 1, features.width))
        weights[1:, 2 * m : -1] = 0.6 * frequencies / (logs @ frequencies.T).std(axis=0)[:, None]
        weights[1:, -1] = rng.uniform(0, 2 * np.pi, size)
        weights = weights if embedding.series.varies[equation] else weights[:1]
        starts.append(Candidate(equation, weights, weights != 0))
    return starts


def _trained(
    embedding: Embedding, problem: Problem, fits: Sequence[Candidate], rng: np.random.Generator
) -> list[Candidate]:
    problem = problem.thinned(_ROWS)
    d = embedding.series.n_states
    # Units see logarithms, so an error in a small sample does more harm than one in a large sample.
    levels = problem.targets + np.array([embedding.shifts[j] for j in range(d)])[:, None]
    weights = np.sqrt(levels.mean(axis=1, keepdims=True) / levels)
    fits = fit(embedding.workspace(replace(problem, weights=weights)), fits, steps=21)
    for _ in range(2):
        space = embedding.workspace(_widened(embedding, problem, weights, fits, rng))
        fits = fit(space, fits, steps=15)
    return list(fits)


def _widened(
    embedding: Embedding,
    problem: Problem,
    weights: np.ndarray,
    fits: Sequence[Candidate],
    rng: np.random.Generator,
) -> Problem:
    """Add rows for the states that a free run reaches and the data does not.

    A copy disturbed by the size of the residuals teaches the map to lead back to the data. Random
    states, with the mean as a faint target, keep large units from cancelling on the data alone.
    """
    noise = np.nan_to_num([(c.rss / problem.rows) ** 0.5 for c in fits], posinf=0)
    sizes = np.array([noise[j] if j < len(fits) else 0.0 for j, _ in embedding.delays])
    sizes = 0.5 * sizes * np.sqrt(problem.x / problem.x.mean(axis=0))
    disturbed = problem.x + sizes * rng.standard_normal(problem.x.shape)
    low, high = problem.x.min(axis=0), problem.x.max(axis=0)
    anywhere = rng.uniform(low / 2, high + (high - low) / 2, (problem.rows // 4, len(low)))
    mean, spread = problem.targets.mean(axis=1), problem.targets.std(axis=1)
    spread[spread <= 1e-13 * np.abs(mean)] = np.inf
    ones = np.ones(len(anywhere))
    rows = Problem.pointwise(
        problem.features,
        np.concatenate([problem.x, np.maximum(disturbed, low / 2), anywhere]),
        np.hstack([problem.targets, problem.targets, np.outer(mean, ones)]),
    )
    faint = np.outer(_PULL * noise / spread, ones)
    return replace(rows, weights=np.hstack([weights, weights, faint]))


def _finish(embedding: Embedding, fits: Sequence[Candidate], seed: int) -> DelayMap:
    final = _trained(embedding, embedding.everything, fits, np.random.default_rng(seed))
    term = embedding.everything.features.term
    equations = [list(map(term, c.weights, c.coefficients)) for c in final]
    residuals = embedding.everything.targets.T - evaluate(equations, embedding.everything.x)
    return embedding.map(equations, scatter=np.sqrt((residuals**2).mean(axis=0)))
