"""Fitting a driven map's coefficients to its free run: the output-error method.

A fit one step ahead takes noisy samples for the state. On a finely sampled signal that biases the
slow response to the inputs, which is all that a long run consists of.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pcutools.dynamics._iterate import iterate
from pcutools.maps._delays import Series
from pcutools.maps._proposals import Proposal, structure
from pcutools.maps._validation import WORST, FreeRuns, one_step_errors, used_delays
from pcutools.model import DelayMap
from pcutools.terms import Evaluator

_REFITTED = 3  # of the proposals
_STARTS = 8
_MOST_RUNS = 15
_NUDGE = 1e-7  # of a coefficient, for its finite difference


def simulated(
    proposals: Sequence[Proposal], runs: FreeRuns, layout: dict[str, Any]
) -> list[Proposal]:
    """Refit those of the sparse maps with an input that do best over the whole of `runs`."""
    series = runs.series
    forms: dict[frozenset[Any], DelayMap] = {}
    for model in sorted((p.trial for p in proposals if p.kind == "sparse"), key=runs.error):
        if any(delay.variable >= series.n_states for delay in used_delays(model).values()):
            forms.setdefault(structure(model), model)
    trials = [_refitted(m, series, layout, held=False) for m in [*forms.values()][:_REFITTED]]
    finish = partial(_refitted, series=series, layout=layout, held=None)
    return [Proposal("sparse", trial, partial(finish, trial), simulated=True) for trial in trials]


def _refitted(
    model: DelayMap, series: Series, layout: dict[str, Any], *, held: bool | None
) -> DelayMap:
    from scipy.optimize import least_squares

    runs = FreeRuns(series, model.memory, held=held, starts=_STARTS)
    terms = [term for equation in model.equations for term in equation]
    values = Evaluator([[term] for term in terms])
    owners = np.repeat(np.eye(series.n_states), [*map(len, model.equations)], axis=0)
    # One batch holds the run itself, and a run for the nudge of each coefficient.
    nudges = _NUDGE * np.eye(len(terms) + 1, len(terms), -1)
    windows = np.tile(series.around(runs.starts, -model.memory, 0), (len(nudges), 1, 1))
    inputs = np.tile(runs.inputs, (len(nudges), 1, 1))

    @lru_cache(maxsize=1)
    def misses(*factors: float) -> np.ndarray:
        each = np.repeat(factors + nudges, len(runs.starts), axis=0)
        with np.errstate(all="ignore"):
            steps = iterate(lambda x: (values(x) * each) @ owners, windows, model.lags, inputs)
            forecasts = np.stack(list(steps), axis=1).reshape(len(nudges), *runs.truth.shape)
            errors = (forecasts - runs.truth)[:, runs.known] / series.spread[: series.n_states]
        worst = WORST**0.5
        return np.nan_to_num(errors, nan=worst).clip(-worst, worst).reshape(len(nudges), -1)

    factors = least_squares(
        lambda f: misses(*f)[0],
        np.ones(len(terms)),
        lambda f: (misses(*f)[1:] - misses(*f)[0]).T / _NUDGE,
        x_scale="jac",
        ftol=1e-3,
        max_nfev=_MOST_RUNS,
    ).x.tolist()
    # The standard errors were those of the other fit.
    scaled = (
        replace(term, coefficient=factor * term.coefficient, stderr=None)
        for term, factor in zip(terms, factors, strict=True)
    )
    equations = [[next(scaled) for _ in equation] for equation in model.equations]
    fitted = DelayMap(equations, lags=model.lags, **layout)
    scatter = np.sqrt((one_step_errors(series, fitted)[1] ** 2).mean(axis=0))
    return DelayMap(equations, lags=model.lags, scatter=scatter, **layout)
