"""Simulating a measured run, whose start is known only as well as it was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools.dynamics import Solution, integrate, interpolate

if TYPE_CHECKING:
    from pcutools.model._model import Model

_RTOL = 1e-8


def merge_repeats(times: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average the rows that share a time."""
    if (np.diff(times) > 0).all():
        return times, rows
    means = pd.DataFrame(rows).groupby(times).mean()
    return means.index.to_numpy(), means.to_numpy()


def curve(times: np.ndarray, column: np.ndarray) -> Any:
    """Return a spline through the finite samples, which is NaN beyond them."""
    from scipy.interpolate import CubicSpline

    known = np.isfinite(column)
    if known.sum() < 2:
        return lambda t, order=0: np.full(len(t), np.nan)
    return CubicSpline(times[known], column[known], extrapolate=False)


def smooth_curve(times: np.ndarray, column: np.ndarray) -> Any:
    """Return a least-squares spline, with as many knots as generalised cross-validation allows."""
    from scipy.interpolate import LSQUnivariateSpline

    known = np.isfinite(column)
    t, x = times[known], column[known]
    if np.iscomplexobj(x):
        real, imaginary = smooth_curve(t, x.real), smooth_curve(t, x.imag)
        return lambda at, order=0: real(at, order) + 1j * imaginary(at, order)
    if len(t) < 16:
        return curve(times, column)
    fits = []
    for stride in 2 ** np.arange(1, int(np.log2(len(t)))):
        knots = t[stride + 1 : -stride : stride]
        spline = LSQUnivariateSpline(t, x, knots)
        fits.append((spline.get_residual() / (len(t) - len(knots) - 4) ** 2, spline))
    return min(fits, key=lambda fit: fit[0])[1]


def simulate_run(model: Model, times: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Solution]:
    """Simulate from the start that best matches the run's opening, on times fine enough to draw.

    `rows` holds the measured variables and then the inputs.
    """
    from scipy.optimize import least_squares

    d = len(model.names)
    if len(times) < 2 or not np.isfinite(rows).any(axis=0).all():
        return times[:0], Solution(np.empty((0, len(model.state_names))))
    first = min(int(np.isfinite(rows[:, :d]).any(axis=1).argmax()), len(times) - 2)
    signals = [interpolate(column, times) for column in rows[:, d:].T]
    times, measured = times[first:], rows[first:, :d]

    def run(start: np.ndarray, t: np.ndarray, max_steps: int | None = None) -> Solution:
        inputs = [
            s._replace(samples=np.array([s.at(time) for time in t.tolist()])) for s in signals
        ]
        equations = model.first_order_equations
        return integrate(equations, start, t, signals=inputs, rtol=_RTOL, max_steps=max_steps)

    # Long enough to average the noise, and short enough that chaos leaves one minimum.
    guess, scale = _guess(times, measured, model.order)
    moved = (np.abs(measured - guess[:d]) > 2 * scale[:d]).any(axis=1).argmax()
    n = max(min(len(times) // 10, 80), 8, int(moved))

    def start(shift: np.ndarray) -> np.ndarray:
        return guess + scale * np.ascontiguousarray(shift).view(guess.dtype)

    def misfit(shift: np.ndarray) -> np.ndarray:
        errors = (run(start(shift), times[:n], 5 * n + 100).values[:, :d] - measured[:n]) / scale[
            :d
        ]
        return np.nan_to_num(errors[np.isfinite(measured[:n])].view(float), nan=10).clip(-10, 10)

    # The shift is offset by one because least_squares takes steps relative to its size.
    ones = np.ones(guess.view(float).size)
    fit = least_squares(lambda p: misfit(p - 1), ones, diff_step=1e-5, max_nfev=6, gtol=1e-9)
    parts = -(-400 // len(times))
    grid = np.interp(np.arange((len(times) - 1) * parts + 1) / parts, range(len(times)), times)
    return grid, run(start(fit.x - 1), grid)


def _guess(times: np.ndarray, measured: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a first state and a typical size for each of its variables."""
    positions, velocities, sizes, speeds = [], [], [], []
    for column in measured.T:
        known = np.isfinite(column)
        t, x = times[known], column[known]
        slopes = np.nan_to_num(smooth_curve(t, x)(t, 1)) if order == 2 else np.zeros(1)
        positions.append(x[0])
        velocities.append(slopes[0])
        sizes.append(x.std() or abs(x[0]) or 1.0)
        speeds.append(slopes.std() or sizes[-1] / (times[-1] - times[0]))
    size = order * len(positions)
    return np.array(positions + velocities)[:size], np.array(sizes + speeds)[:size]
