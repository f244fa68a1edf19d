"""Cropping, filtering and resampling of single runs."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from ._runs import Run

_ORDER = 4
_ANTIALIAS = 0.4  # of the new rate
_GAP = 5.5  # steps without a sample, beyond which nothing is interpolated
_MOST_SAMPLES = 50_000_000
# Times that differ by less than this share of a step are the same time.
_SAME_TIME = 1e-6

Curve = Callable[[np.ndarray], np.ndarray]


def positive(value: object, argument: str) -> float:
    """Return a finite number above zero, or say that `value` is none."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{argument} must be a number above 0, got {value!r}.")
    return float(value)


def crop(run: Run, start: float, stop: float) -> Run:
    """Keep start <= t < stop. Without times, t counts samples."""
    t = np.arange(len(run.values)) if run.times is None else run.times
    slack = _SAME_TIME * np.ptp(t) / len(t)
    keep = (t >= start - slack) & (t < stop - slack)
    return replace(
        run,
        values=run.values[keep],
        times=None if run.times is None else run.times[keep],
        derivatives=None if run.derivatives is None else run.derivatives[keep],
    )


def low_pass(run: Run, cutoff: float, *, causal: bool) -> Run:
    """Filter each unbroken stretch of each column, at the run's own times."""
    t, step = _clock(run, "low_pass")
    if cutoff >= 0.5 / step:
        raise ValueError(
            f"cutoff={cutoff:g} is not below half the sampling rate of {1 / step:.4g}. Give a "
            "lower one, in cycles per unit of t."
        )
    smooth = _applied(run, t, t, lambda own, x, step: _filtered(own, x, cutoff, step, causal))
    smooth.values[np.isnan(run.values)] = np.nan
    return smooth


def resample(run: Run, dt: float) -> Run:
    """Interpolate onto even steps from the run's first time, without aliasing."""
    from scipy.interpolate import make_interp_spline

    t, _ = _clock(run, "resample")
    count = int((t[-1] - t[0]) / dt + _SAME_TIME) + 1
    if not 2 <= count <= _MOST_SAMPLES:
        raise ValueError(
            f"dt={dt:g} (rate={1 / dt:g}) gives {count} sample(s) of a run that lasts "
            f"{t[-1] - t[0]:g}. dt is the step and rate its inverse, both in the unit of t."
        )

    def curve(own: np.ndarray, x: np.ndarray, step: float) -> Curve:
        if dt > 1.05 * step:
            return _filtered(own, x, _ANTIALIAS / dt, step, False)
        return make_interp_spline(own, x, k=min(3, len(own) - 1))

    return _applied(run, t, t[0] + dt * np.arange(count), curve)


def _clock(run: Run, method: str) -> tuple[np.ndarray, float]:
    if run.times is None:
        raise ValueError(f"{method} needs times. Give them, as in Trajectories(data, t=0.01).")
    steps = np.diff(run.times)
    if (steps < 0).any() or not steps.any():
        raise ValueError(f"{method} needs t to increase within each run. Sort the rows by time.")
    return run.times, float(np.median(steps[steps > 0]))


def _filtered(t: np.ndarray, x: np.ndarray, cutoff: float, step: float, causal: bool) -> Curve:
    """Filter on an even grid, since a sensor's own clock jitters."""
    from scipy import signal
    from scipy.interpolate import make_interp_spline

    if len(t) < 4:
        return make_interp_spline(t, x, k=len(t) - 1)
    if causal:
        # A spline looks ahead. Here each value depends on samples up to its own time only.
        grid = t[0] + step * np.arange(int((t[-1] - t[0]) / step + _SAME_TIME) + 1)
        held = x[np.searchsorted(t, grid + _SAME_TIME * step, "right") - 1]
        sections = signal.butter(_ORDER, min(2 * cutoff * step, 0.999), output="sos")
        smooth = signal.sosfilt(sections, held - x[0]) + x[0]
        return lambda at: smooth[np.searchsorted(grid, at + _SAME_TIME * step, "right") - 1]
    grid, even = np.linspace(t[0], t[-1], max(4, round((t[-1] - t[0]) / step) + 1), retstep=True)
    sections = signal.butter(_ORDER, min(2 * cutoff * even, 0.999), output="sos")
    padding = min(len(grid) - 1, int(3 / (cutoff * even)))
    smooth = signal.sosfiltfilt(sections, np.interp(grid, t, x), padlen=padding)
    return make_interp_spline(grid, smooth)


def _applied(
    run: Run,
    t: np.ndarray,
    wanted: np.ndarray,
    curve: Callable[[np.ndarray, np.ndarray, float], Curve],
) -> Run:
    """Read ``curve(times, values, step)`` of each unbroken stretch at the `wanted` times."""

    def column(x: np.ndarray) -> np.ndarray:
        result = np.full(len(wanted), np.nan, x.dtype)
        known = ~np.isnan(x)
        own, which, counts = np.unique(t[known], return_inverse=True, return_counts=True)
        if not len(own):
            return result
        means = np.zeros(len(own), x.dtype)
        np.add.at(means, which, x[known] / counts[which])
        steps = np.diff(own)
        step = float(np.median(steps) if len(steps) else np.ptp(t))
        breaks = np.flatnonzero(steps > _GAP * step) + 1
        for times, values in zip(np.split(own, breaks), np.split(means, breaks), strict=True):
            slack = _SAME_TIME * step
            inside = slice(*np.searchsorted(wanted, [times[0] - slack, times[-1] + slack]))
            result[inside] = (
                curve(times, values, step)(wanted[inside]) if len(times) > 1 else values
            )
        return result

    def table(array: np.ndarray) -> np.ndarray:
        return np.column_stack([column(x) for x in array.T])

    rates = None if run.derivatives is None else table(run.derivatives)
    return replace(run, values=table(run.values), times=wanted, derivatives=rates)
