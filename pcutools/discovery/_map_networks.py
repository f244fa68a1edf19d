"""Dense product units, for signals whose map has no short formula."""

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

_WIDTHS = (8, 12, 12, 16, 16, 16, 20, 20)  # delayed samples per unit, for each random start
_UNITS = 11
_ROWS = 1000
_MARGIN = 0.1  # of the range, between zero and a variable's lowest shifted value


def networks(
    series: Series, lags: Sequence[int], task: Task, layout: dict[str, Any], n_units: int
) -> list[Proposal]:
    """Fit units that each use a whole window of the past, from several random starts."""
    known = series.values[series.complete]
    margins = _MARGIN * np.where(series.varies, np.ptp(known, axis=0), 1)
    # Shifted clear of zero, a variable of either sign has smooth powers.
    digits = 1 - np.floor(np.log10(margins)).astype(int)
    shifts = dict(enumerate(map(round, (margins - known.min(axis=0)).tolist(), digits.tolist())))
    # Samples of a finely sampled signal say little that their neighbours do not.
    stride = max(1, int(np.argmax(np.r_[mismatch(series.standardised()), 1] >= 0.5)) // 2)
    spaced = sorted({*lags[:2], *lags[::stride]})
    rng = np.random.default_rng(task.seed)
    proposals = []
    for width in _WIDTHS[:: min(series.n_states, 4)]:
        delays = series.delays(spaced[: max(2, width // known.shape[1])])
        embedding = Embedding(series, delays, task, layout, shifts)
        size = min(_UNITS, n_units - 1, embedding.training.rows // (3 * len(delays) + 3))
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


def _start(embedding: Embedding, size: int, rng: np.random.Generator) -> list[Candidate]:
    """A constant, and random units whose logarithms have a spread of 1."""
    features, logs = embedding.training.features, np.log(embedding.training.x)
    starts = []
    for equation in range(embedding.series.n_states):
        exponents = rng.standard_normal((size, logs.shape[1])) * features.usable
        exponents /= (logs @ exponents.T).std(axis=0)[:, None]
        weights = features.units(np.concatenate([np.zeros_like(exponents[:1]), exponents]))
        starts.append(Candidate(equation, weights, weights != 0))
    return starts


def _trained(
    embedding: Embedding, problem: Problem, fits: Sequence[Candidate], rng: np.random.Generator
) -> list[Candidate]:
    """Fit, then go on with a second copy of the rows, disturbed by the size of the residuals.

    A map that runs on its own output never sees clean samples again, and the disturbed copy
    teaches it to lead back to the data.
    """
    problem = problem.thinned(_ROWS)
    d = embedding.series.n_states
    # Units multiply, so an error in a small sample does more harm than one in a large sample.
    levels = problem.targets + np.array([embedding.shifts[j] for j in range(d)])[:, None]
    weights = np.sqrt(levels.mean(axis=1, keepdims=True) / levels)
    fits = fit(embedding.workspace(replace(problem, weights=weights)), fits, steps=21)
    noise = [(c.rss / problem.rows) ** 0.5 for c in fits]
    sizes = np.array([noise[j] if j < d else 0.0 for j, _ in embedding.delays])
    disturbed = problem.x + 0.5 * np.nan_to_num(sizes, posinf=0) * rng.standard_normal(
        problem.x.shape
    )
    both = Problem.pointwise(
        problem.features,
        np.concatenate([problem.x, np.maximum(disturbed, problem.x.min(axis=0) / 2)]),
        np.tile(problem.targets, 2),
    )
    space = embedding.workspace(replace(both, weights=np.tile(weights, 2)))
    return fit(space, fit(space, fits, steps=15), steps=15)


def _finish(embedding: Embedding, fits: Sequence[Candidate], seed: int) -> DelayMap:
    final = _trained(embedding, embedding.everything, fits, np.random.default_rng(seed))
    term = embedding.everything.features.term
    equations = [list(map(term, c.weights, c.coefficients)) for c in final]
    residuals = embedding.everything.targets.T - evaluate(equations, embedding.everything.x)
    return embedding.map(equations, scatter=np.sqrt((residuals**2).mean(axis=0)))
