"""How well maps run on their own output."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcutools.model import DelayMap
from pcutools.problems._delays import Delay, Series, local_share
from pcutools.terms import AbsPower, Power, evaluate

_MOST_STEPS = 100
_FEWEST_STEPS = 4
_WORST = 9.0  # squared standard deviations, which a blow-up counts as
_MEAN_ERROR = 0.8  # the mean's average miss, in standard deviations
_LONG_RUN = 3000
_LOOSE_EXPONENT = 1.0  # standard error
_FEW_ROWS_SHARE = 0.75  # of the squared error, in the worst tenth of rows; normal noise gives 0.44


class FreeRuns:
    """Forecasts from many starts in the held-out blocks or, without `held`, anywhere."""

    def __init__(self, series: Series, memory: int, *, held: bool = True, starts: int = 48) -> None:
        self.series = series
        self.starts = series.rows(memory, held=held or None, most=starts)
        self.steps = int(np.clip(series.held.sum() // 2, 1, _MOST_STEPS))
        future = series.around(self.starts, 0, self.steps)
        index = np.minimum(self.starts[:, None] + np.arange(self.steps), len(series.held) - 1)
        known = np.isfinite(future).all(axis=2) & (series.held[index] | (not held))
        self.known = np.logical_and.accumulate(known, axis=1)
        self.steps = int(self.known.sum(axis=1).max(initial=1))
        self.known = self.known[:, : self.steps]
        self.truth, self.inputs = np.split(future[:, : self.steps], [series.n_states], axis=2)
        self._errors: dict[DelayMap, np.ndarray] = {}

    def errors(self, model: DelayMap) -> np.ndarray:
        """(starts, steps): mean squared errors in units of the data's variance."""
        if model not in self._errors:
            d = self.series.n_states
            forecast = model.run(self.series.around(self.starts, -3 * model.memory, 0), self.inputs)
            with np.errstate(all="ignore"):
                squares = np.abs((forecast - self.truth) / self.series.spread[:d]) ** 2
                mean = np.fmin(squares, _WORST).sum(axis=2) / max(self.series.varies[:d].sum(), 1)
            self._errors[model] = mean * self.known
        return self._errors[model]

    def horizon(self, models: Sequence[DelayMap]) -> int:
        """The step by which even the best map has lost most of its lead over the mean.

        Beyond it, a chaotic signal would make the right map look worse than the mean.
        """
        counts = self.known.sum(axis=0)
        best = np.min([np.sqrt(self.errors(m)).sum(axis=0) / counts for m in models], axis=0)
        lost = np.flatnonzero(best > 0.35 * best[0] + 0.65 * _MEAN_ERROR)
        return min(self.steps, max(_FEWEST_STEPS, lost[0] if len(lost) else self.steps))

    def error(self, model: DelayMap, horizon: int | None = None) -> float:
        """The mean over the starts of the RMS error up to `horizon`, in standard deviations."""
        counts = self.known[:, :horizon].sum(axis=1)
        each = np.sqrt(self.errors(model)[:, :horizon].sum(axis=1) / counts)
        return max(float(np.average(each, weights=counts)), 1e-15)


def used_delays(model: DelayMap) -> dict[int, Delay]:
    """The delayed samples that a map's terms hold, by their column."""
    variables, sources = [*model.names, *model.inputs], model.sources
    columns = sorted({j for terms in model.equations for term in terms for j in term.variables})
    return {j: Delay(variables.index(sources[j][0]), sources[j][1]) for j in columns}


def flaw(series: Series, model: DelayMap) -> str:
    """Why more than noise stands between a sparse map and its data, or nothing."""
    used = used_delays(model)
    x, y = series.table([*used.values()], series.rows(model.memory))
    place = {j: k for k, j in enumerate(used)}
    errors = y - evaluate([[t.renumbered(place) for t in terms] for terms in model.equations], x)
    inexact = np.abs(errors).max(axis=0) > 1e-6 * series.spread[: series.n_states]
    factors = (f for terms in model.equations for term in terms for f in term.factors)
    powers = [f for f in factors if isinstance(f, Power | AbsPower)]
    if any((f.stderr or 0) > _LOOSE_EXPONENT for f in powers):
        return "Other powers fit as well: the data's range is too narrow for this much noise."
    for own in errors.T[inexact & series.varies[: y.shape[1]]]:
        if local_share(x, own) < 0.5:
            return "It misses by more than the noise: an approximation, and no law."
        squares = np.sort(np.abs(own) ** 2)
        if squares[len(own) - len(own) // 10 :].sum() > _FEW_ROWS_SHARE * squares.sum():
            return "A few samples make most of its error. If they are spikes, set them to NaN."
    return ""


def escapes(series: Series, model: DelayMap) -> tuple[float, int]:
    """Run far beyond the data, from its end and from a few other places.

    Returns
    -------
    The share of the steps that come after leaving twice the data's range, and the first of them.
    Data that trends has no range to keep to, and gives 0.
    """
    d = series.n_states
    known = series.values[series.complete]
    states = known[:, :d] if np.isrealobj(known) else np.abs(known[:, :d])
    low, high = states.min(axis=0), states.max(axis=0)
    early, late = states[: len(states) // 2], states[-max(1, len(states) // 10) :]
    margin = 0.1 * (high - low)
    if (
        (late.min(axis=0) > early.max(axis=0) + margin)
        | (late.max(axis=0) < early.min(axis=0) - margin)
    ).any():
        return 0.0, 0
    rows = series.rows(model.memory, most=len(series.values))
    starts = rows[np.linspace(0, len(rows) - 1, 6).astype(int)]
    steps = min(10 * len(known), _LONG_RUN)
    inputs = known[np.arange(steps) % len(known), d:]
    values = model.run(series.around(starts, 1 - model.memory, 1), inputs[None])
    with np.errstate(all="ignore"):
        values = values if np.isrealobj(values) else np.abs(values)
        inside = np.abs(values - (low + high) / 2) <= high - low + 1e-9 * np.abs(high)
    stayed = np.logical_and.accumulate(inside.all(axis=2), axis=1)
    return float(1 - stayed.mean()), int(stayed.sum(axis=1).min()) + 1
