"""How large the noise is, and whether it grows with the signal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcutools.search._recording import Recording

_MOST_WINDOWS = 4000
_DEGREES_OF_FREEDOM = 6  # of the Student distribution that makes spikes and transients harmless
_STUDENT_TO_NORMAL = 1.26  # its squared scale, fitted to normal data, falls short by this factor


@dataclass(frozen=True)
class NoiseLevel:
    """The variance of a measurement of x is ``additive + relative · |x|²``."""

    additive: float
    relative: float


def surprise(squares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """−2 ln likelihood of squared errors, under each row of `variances`."""
    nu = _DEGREES_OF_FREEDOM
    return (np.log(variances) + (nu + 1) * np.log1p(squares / (nu * variances))).sum(axis=1)


def fit_variance(
    squares: np.ndarray, levels: np.ndarray, *, base: np.ndarray | float = 0.0
) -> NoiseLevel:
    """Explain squared errors, less `base`, as a constant plus a multiple of `levels`.

    The answer is a constant alone unless a part that grows with the level is clearly better.
    """
    typical = levels.mean()
    shares = np.array([0.0, 0.5, 0.9, 0.99, 0.999, 0.99999] if typical > 0 else [0.0])[:, None]
    shapes = 1 - shares + shares * levels / (typical or 1.0)
    tiny = 1e-30 * squares.mean() + 1e-300
    scales = np.quantile(squares / shapes, 0.7, axis=1, keepdims=True) + tiny
    nu = _DEGREES_OF_FREEDOM
    for _ in range(8):
        variances = base + scales * shapes
        pull = scales * shapes / variances
        seen = (nu + 1) * squares / (nu * variances + squares)
        scales = scales * (pull * seen).sum(1, keepdims=True) / pull.sum(1, keepdims=True) + tiny
    cost = surprise(squares, base + scales * shapes)
    # Overlapping differences repeat themselves, so the margin grows with their number.
    best = int(np.argmin(cost + (shares[:, 0] > 0) * (2 + 0.005 * len(squares))))
    scale, share = _STUDENT_TO_NORMAL * float(scales[best, 0]), float(shares[best, 0])
    return NoiseLevel(scale * (1 - share), scale * share / (typical or 1.0))


def estimate_noise(column: Recording) -> NoiseLevel:
    """Estimate one variable's noise from divided differences, which cancel a smooth signal."""
    x, t = column.values[:, 0], column.t
    lengths = np.diff(column.bounds)
    order = int(np.clip(np.median(lengths[column.run]) // 5, 1, 6))
    starts = np.flatnonzero(column.run[order:] == column.run[:-order])
    if not starts.size:
        return NoiseLevel(float(np.var(x)), 0.0)
    starts = starts[:: -(-len(starts) // _MOST_WINDOWS)]
    times, values = (sliding_window_view(a, order + 1)[starts] for a in (t, x))
    gaps = (times[:, :, None] - times[:, None, :]) / (times[:, -1:, None] - times[:, :1, None])
    weights = 1 / (gaps + np.eye(order + 1)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    squares = np.abs((weights * values).sum(axis=1)) ** 2
    # The level is that of a plain mean, which is nearly independent of the difference.
    levels = (np.abs(values) ** 2).mean(axis=1)
    level = fit_variance(squares, levels)
    # A sensor with few levels repeats its reading, and its differences then vanish.
    jumps = np.abs(np.diff(x))
    rounding = 0.0
    if (jumps == 0).mean() > 0.2 and np.count_nonzero(jumps) >= 10:
        rounding = float(np.quantile(jumps[jumps > 0], 0.1)) ** 2 / 12
    least = max(rounding, 1e-12 * float(levels.mean()), 1e-280)
    return NoiseLevel(max(level.additive, least), level.relative)
