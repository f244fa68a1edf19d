"""How well maps run on their own output."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcutools.maps._delays import Delay, Series, local_share
from pcutools.model import DelayMap
from pcutools.search._rows import well_spread
from pcutools.terms import AbsPower, Power, evaluate

_MOST_STEPS = 100
_MOST_DRIVEN_STEPS = 400
_FEWEST_STEPS = 4
_LEAD_LOST = 0.65  # of the way from a map's first error to the mean's
WORST = 9.0  # squared standard deviations, which a blow-up counts as
_MEAN_ERROR = 0.8  # the mean's average miss, in standard deviations
_LONG_RUN = 3000
_LOOSE_EXPONENT = 1.0  # standard error
_FEW_ROWS_SHARE = 0.75  # of the squared error, in the worst tenth of rows; normal noise gives 0.44


class FreeRuns:
    """Forecasts from many starts, scored on the samples that are `held` out, are not, or on all.

    Inputs keep a forecast on course long after it has forgotten its start, and only then does a
    map show what it knows of them. So with inputs the runs are longer, may start well before the
    samples that they are scored on, and pass over missing samples.

    Attributes
    ----------
    known : (starts, steps), the samples that count.
    truth, inputs : (starts, steps, states or inputs).
    """

    def __init__(
        self, series: Series, memory: int, *, held: bool | None = True, starts: int = 48
    ) -> None:
        self.series, d, n = series, series.n_states, len(series.values)
        counted = series.complete & (True if held is None else series.held == held)
        if series.driven:
            steps = min(n // 2, _MOST_DRIVEN_STEPS)
            before = np.r_[0, counted.cumsum()]
            reaching = before[np.minimum(np.arange(n) + steps, n)] > before[:-1]
            inside = series.rows(memory, held=held, most=starts)
            early = well_spread(reaching & ~counted & (series.age >= memory), starts)
            self.starts = np.concatenate([inside, early])
        else:
            steps = int(np.clip(series.held.sum() // 2, 1, _MOST_STEPS))
            self.starts = series.rows(memory, held=held, most=starts)
        future = series.around(self.starts, 0, steps)
        known = counted[np.minimum(self.starts[:, None] + np.arange(steps), n - 1)]
        needed = np.isfinite(future[:, :, d:] if series.driven else future).all(axis=2)
        known &= np.logical_and.accumulate(needed if series.driven else needed & known, axis=1)
        self.steps = int(np.flatnonzero(known.any(axis=0)).max(initial=0)) + 1
        self.known = known[:, : self.steps]
        self.truth, self.inputs = np.split(future[:, : self.steps], [d], axis=2)
        self._errors: dict[DelayMap, np.ndarray] = {}

    def errors(self, model: DelayMap) -> np.ndarray:
        """(starts, steps): mean squared errors in units of the data's variance."""
        if model not in self._errors:
            forecast = model.run(self.series.around(self.starts, -3 * model.memory, 0), self.inputs)
            self._errors[model] = self._squares(forecast)
        return self._errors[model]

    def _squares(self, forecast: np.ndarray) -> np.ndarray:
        d = self.series.n_states
        with np.errstate(all="ignore"):
            squares = np.abs((forecast - self.truth) / self.series.spread[:d]) ** 2
            mean = np.fmin(squares, WORST).sum(axis=2) / max(self.series.varies[:d].sum(), 1)
        return mean * self.known

    def horizon(self, models: Sequence[DelayMap]) -> int:
        """The step by which even the best map has lost most of its lead over the mean.

        Beyond it, a chaotic signal would make the right map look worse than the mean. A lead that
        the inputs keep up through the later half of the runs is never lost.
        """
        misses = np.array([np.sqrt(self.errors(m)).sum(axis=0) for m in models])
        if self.series.driven:
            mean = np.sqrt(self._squares(self.series.mean[: self.series.n_states])).sum(axis=0)
            late = slice(self.steps // 2, None)
            if misses[:, late].sum(axis=1).min() < _LEAD_LOST * mean[late].sum():
                return self.steps
        best = misses.min(axis=0) / np.maximum(self.known.sum(axis=0), 1)
        lost = np.flatnonzero(best > (1 - _LEAD_LOST) * best[0] + _LEAD_LOST * _MEAN_ERROR)
        return min(self.steps, max(_FEWEST_STEPS, lost[0] if len(lost) else self.steps))

    def error(self, model: DelayMap, horizon: int | None = None) -> float:
        """The mean over the starts of the RMS error up to `horizon`, in standard deviations."""
        counts = self.known[:, :horizon].sum(axis=1)
        each = np.sqrt(self.errors(model)[:, :horizon].sum(axis=1) / np.maximum(counts, 1))
        return max(float(np.average(each, weights=counts)), 1e-15)


def used_delays(model: DelayMap) -> dict[int, Delay]:
    """The delayed samples that a map's terms hold, by their column."""
    variables, sources = [*model.names, *model.inputs], model.sources
    columns = sorted({j for terms in model.equations for term in terms for j in term.variables})
    return {j: Delay(variables.index(sources[j][0]), sources[j][1]) for j in columns}


def one_step_errors(series: Series, model: DelayMap) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the delayed samples that a sparse map uses, and by how much it misses the next."""
    used = used_delays(model)
    x, y = series.table([*used.values()], series.rows(model.memory))
    place = {j: k for k, j in enumerate(used)}
    return x, y - evaluate([[t.renumbered(place) for t in terms] for terms in model.equations], x)


def flaw(series: Series, model: DelayMap) -> str:
    """Why more than noise stands between a sparse map and its data, or nothing."""
    x, errors = one_step_errors(series, model)
    inexact = np.abs(errors).max(axis=0) > 1e-6 * series.spread[: series.n_states]
    factors = (f for terms in model.equations for term in terms for f in term.factors)
    powers = [f for f in factors if isinstance(f, Power | AbsPower)]
    if any((f.stderr or 0) > _LOOSE_EXPONENT for f in powers):
        return "Other powers fit as well: the data's range is too narrow for this much noise."
    for own in errors.T[inexact & series.varies[: series.n_states]]:
        if local_share(x, own) < 0.5:
            return "Its residuals exceed the noise, so it is an approximation and not a law."
        squares = np.sort(np.abs(own) ** 2)
        if squares[len(own) - len(own) // 10 :].sum() > _FEW_ROWS_SHARE * squares.sum():
            return "A few samples make most of its error. If they are spikes, set them to NaN."
    return ""


def escapes(series: Series, model: DelayMap, *, bounded: bool = False) -> tuple[float, int]:
    """Run far beyond the data, from its end and from a few other places.

    A `bounded` map cannot creep away, so it gets as many steps in more and shorter runs.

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
    pieces = 6 if bounded else 1
    starts = rows[np.linspace(0, len(rows) - 1, 6 * pieces).astype(int)]
    steps = min(10 * len(known), _LONG_RUN) // pieces
    inputs = known[np.arange(steps) % len(known), d:]
    values = model.run(series.around(starts, 1 - model.memory, 1), inputs[None])
    with np.errstate(all="ignore"):
        values = values if np.isrealobj(values) else np.abs(values)
        inside = np.abs(values - (low + high) / 2) <= high - low + 1e-9 * np.abs(high)
    stayed = np.logical_and.accumulate(inside.all(axis=2), axis=1)
    return float(1 - stayed.mean()), int(stayed.sum(axis=1).min()) + 1
