"""Integrating many systems at once, each with its own step size."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcutools.dynamics._signals import Signal
from pcutools.terms import Equations, Evaluator, is_complex

# A system may take this many steps, and more for each output time that it has reached.
_FIRST_STEPS = 1000
_STEPS_PER_OUTPUT = 50

Halt = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class _Field:
    """The systems side by side, as one large system that the terms layer evaluates."""

    def __init__(self, systems: Sequence[Equations], signals: Sequence[Signal]) -> None:
        self.signals = signals
        width = len(systems[0]) + sum(signal.samples.shape[1] for signal in signals)
        self.evaluate = Evaluator(
            [
                [term.renumbered(range(i * width, (i + 1) * width)) for term in terms]
                for i, equations in enumerate(systems)
                for terms in equations
            ]
        )

    def __call__(self, times: np.ndarray, states: np.ndarray) -> np.ndarray:
        rows = states
        if self.signals:
            inputs = [[u for s in self.signals for u in s.at(time)] for time in times.tolist()]
            rows = np.hstack([states, inputs])
        return self.evaluate(rows.reshape(1, -1)).reshape(states.shape)


def integrate_many(
    systems: Sequence[Equations],
    x0: np.ndarray,
    t: np.ndarray,
    *,
    signals: Sequence[Signal] = (),
    rtol: float = 1e-9,
    atol: Any = 1e-12,
    halt: Halt | None = None,
) -> np.ndarray:
    """Integrate systems of equal size with DOP853. Each result is independent of the others.

    Parameters
    ----------
    systems : sequence of equations
    x0 : array of shape (d,) or (systems, d)
    t : array of shape (n,)
        Increasing output times, from the start.
    signals : sequence of Signal
        Inputs that all systems share.
    rtol : float
    atol : float or array that broadcasts to (systems, d)
    halt : callable, optional
        Given new outputs as (systems, indices into `t`, states), it marks those after which
        their system need not go on.

    Returns
    -------
    array of shape (systems, n, d)
        NaN after a halt, a blow-up or the edge of a power's domain, and from where a system is
        too stiff for an explicit method.
    """
    shape = (len(systems), len(systems[0]))
    arrays = (x0, *(signal.samples for signal in signals))
    complex_state = any(map(is_complex, systems)) or any(map(np.iscomplexobj, arrays))
    x = np.array(np.broadcast_to(x0, shape), complex if complex_state else float)
    values = np.full((shape[0], len(t), shape[1]), np.nan, x.dtype)
    values[:, 0] = x
    if len(t) < 2:
        return values
    atol = np.broadcast_to(atol, shape) + 1e-300
    # With inputs, a long step could pass over a pulse.
    longest = 4 * np.diff(t).max() if signals else np.inf
    index, filled = np.arange(shape[0]), np.ones(shape[0], int)
    now, step = np.full(shape[0], float(t[0])), np.full(shape[0], (t[1] - t[0]) / 100)
    going, field, count = np.ones(shape[0], bool), _Field(systems, signals), 0
    with np.errstate(all="ignore"):
        rates = field(now, x)
        while going.any():
            if going.mean() <= 0.5:
                index, filled, now, step, x, rates, atol, going = (
                    array[going] for array in (index, filled, now, step, x, rates, atol, going)
                )
                field = _Field([systems[i] for i in index.tolist()], signals)
            end = np.minimum(now + np.minimum(step, longest), t[-1])
            attempt = _Step(field, now, end - now, x, rates)
            error = attempt.error(rtol, atol)
            accepted = going & (error < 1)
            counts = np.where(accepted, t.searchsorted(end, "right") - filled, 0)
            if counts.any():
                rows = np.repeat(np.arange(len(counts)), counts)
                outputs = np.arange(len(rows)) + (filled - counts.cumsum() + counts)[rows]
                values[index[rows], outputs] = states = attempt.between(rows, t[outputs])
                filled += counts
                if halt is not None:
                    going[rows[halt(index[rows], outputs, states)]] = False
            step = (end - now) * np.clip(0.9 * error**-0.125, 0.2, 10)
            now = np.where(accepted, end, now)
            x = np.where(accepted[:, None], attempt.x_end, x)
            rates = np.where(accepted[:, None], attempt.rates_end, rates)
            count += 1
            going &= (filled < len(t)) & (now + step / 10 > now)
            going &= count < _FIRST_STEPS + _STEPS_PER_OUTPUT * filled
    return values


class _Step:
    """One attempted step of every system, with scipy's tables of the method."""

    def __init__(
        self, field: _Field, now: np.ndarray, size: np.ndarray, x: np.ndarray, rates: np.ndarray
    ) -> None:
        from scipy.integrate import DOP853

        self.method, self.field, self.now, self.size, self.x = DOP853, field, now, size, x
        self.stages = np.empty((16, *x.shape), x.dtype)
        self.stages[0] = rates
        for s in range(1, 12):
            self._stage(s, DOP853.A[s], DOP853.C[s])
        self.x_end = self._stage(12, DOP853.B, 1.0)
        self.rates_end = self.stages[12]

    def _mix(self, weights: np.ndarray) -> np.ndarray:
        # A matrix product would round differently as the size of the batch changes.
        parts = weights[:, None, None] * self.stages[: len(weights)]
        total = parts.sum(axis=0) if parts[0].size > 1 else parts.cumsum(axis=0)[-1]
        return total * self.size[:, None]

    def _stage(self, s: int, weights: np.ndarray, node: float) -> np.ndarray:
        state = self.x + self._mix(weights[:s])
        self.stages[s] = self.field(self.now + node * self.size, state)
        return state

    def error(self, rtol: float, atol: np.ndarray) -> np.ndarray:
        """The error as a share of what is allowed; infinite if the step left the domain."""
        scale = atol + rtol * np.maximum(np.abs(self.x), np.abs(self.x_end))
        fifth, third = (
            (np.abs(self._mix(weights) / scale) ** 2).mean(axis=1)
            for weights in (self.method.E5, self.method.E3)
        )
        error = fifth / np.sqrt(fifth + 0.01 * third + 1e-300)
        return np.where(np.isfinite(error), error, np.inf)

    def between(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The states of the systems `rows` at `times` within the step."""
        method = self.method
        for s, (weights, node) in enumerate(zip(method.A_EXTRA, method.C_EXTRA, strict=True), 13):
            self._stage(s, weights, node)
        change = self.x_end - self.x
        first, last = (self.size[:, None] * self.stages[s] for s in (0, 12))
        parts = [change, first - change, 2 * change - first - last, *map(self._mix, method.D)]
        share = ((times - self.now[rows]) / self.size[rows])[:, None]
        total = np.zeros((len(rows), 1))
        for power in reversed(range(len(parts))):
            total = (total + parts[power][rows]) * (1 - share if power % 2 else share)
        return self.x[rows] + total
