"""Known inputs as functions of time."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pcutools.data._arrays import as_numbers


class Signal(NamedTuple):
    """One or more inputs of a simulation.

    Attributes
    ----------
    at : callable
        Maps a time to the list of the inputs' values.
    samples : array of shape (n, k)
        The values at the output times.
    """

    at: Callable[[float], list[Any]]
    samples: np.ndarray


def sample_function(function: Callable[[float], Any], t: np.ndarray) -> Signal:
    """Make an input of a function of time.

    Parameters
    ----------
    function : callable
        Maps one time to a number or a sequence of numbers.
    t : array of shape (n,)
        The times of the integration.
    """
    samples = as_numbers([function(time) for time in t.tolist()], "inputs")
    if samples.ndim == 1:
        number = complex if np.iscomplexobj(samples) else float
        return Signal(lambda time: [number(function(time))], samples[:, None])
    return Signal(lambda time: as_numbers(function(time), "inputs").tolist(), samples)


def spline_through(knots: np.ndarray, values: np.ndarray) -> Any:
    """Return a cubic spline that keeps plateaus flat, and non-negative values so."""
    from scipy.interpolate import CubicHermiteSpline, CubicSpline

    slopes = CubicSpline(knots, values)(knots, 1)
    # A plain spline rings around steps and pulses.
    level = np.flatnonzero((values[:-2] == values[1:-1]) & (values[1:-1] == values[2:]))
    slopes[np.r_[level, level + 1, level + 2]] = 0
    if np.isrealobj(values) and values.min() >= 0:
        # These bounds keep each cubic non-negative, so fractional powers of it stay defined.
        steps = np.diff(knots)
        slopes[:-1] = np.maximum(slopes[:-1], -3 * values[:-1] / steps)
        slopes[1:] = np.minimum(slopes[1:], 3 * values[1:] / steps)
    return CubicHermiteSpline(knots, values, slopes)


def rates_of(samples: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The rate of an input at each time, by central differences, which keep the area of a step."""
    knots, first = np.unique(t[np.isfinite(samples)], return_index=True)
    if len(knots) < 3:
        return np.zeros(len(t))
    return np.interp(
        t, knots, np.gradient(samples[np.isfinite(samples)][first], knots, edge_order=2)
    )


def interpolate(samples: np.ndarray, t: np.ndarray, *, held: bool = False) -> Signal:
    """Join the samples of one input by a cubic spline.

    Parameters
    ----------
    samples : array of shape (n,)
        NaN marks a missing value.
    t : array of shape (n,)
        Increasing times.
    held : bool
        Hold each value until the next, in place of the spline.
    """
    known = np.isfinite(samples)
    knots, values = t[known], samples[known]
    if held or (values == values[0]).all():
        starts, levels = knots.tolist(), values.tolist()
        on_t = values[(knots.searchsorted(t, "right") - 1).clip(0), None]
        return Signal(lambda time: [levels[max(bisect_right(starts, time) - 1, 0)]], on_t)

    spline = spline_through(knots, values)
    # Calling the spline costs more than a whole right-hand side, so Horner's rule does it here.
    starts = knots.tolist()
    pieces = [*spline.c.T.tolist(), [0.0, 0.0, 0.0, values[-1].item()]]

    def at(time: float) -> list[Any]:
        index = bisect_right(starts, time) - 1
        if index < 0:
            return [pieces[0][3]]
        a, b, c, d = pieces[index]
        s = time - starts[index]
        return [((a * s + b) * s + c) * s + d]

    return Signal(at, spline(np.clip(t, knots[0], knots[-1]))[:, None])


def rate_of(signal: Signal, t: np.ndarray, *, held: bool = False) -> Signal:
    """The rate of one input. That of a `held` one spreads each step over its samples."""
    if held:
        return interpolate(rates_of(signal.samples[:, 0], t), t, held=True)
    reach = 1e-3 * np.diff(t).min()

    def at(time: float) -> float:
        before, after = max(time - reach, t[0]), min(time + reach, t[-1])
        return (signal.at(after)[0] - signal.at(before)[0]) / max(after - before, reach)

    return sample_function(at, t)


def landmarks(signals: Sequence[Signal]) -> np.ndarray:
    """Return the indices of the samples that a solver must not step across.

    They are dense where an input bends sharply and sparse where it is smooth. Without them a
    system at rest takes long steps and never sees a short pulse.
    """
    if not signals:
        return np.empty(0, int)
    samples = np.hstack([signal.samples for signal in signals])
    span = np.abs(samples - samples[0]).max(axis=0)
    bend = np.abs(np.diff(samples, 2, axis=0)) / np.where(span > 0, span, 1)
    # On a sinusoid, the root of the bend is about the phase that passes in one sample.
    phase = np.cumsum(np.sqrt(bend.max(axis=1)))
    return 1 + np.flatnonzero(np.diff(np.floor(4 * phase), prepend=0))
