"""From a fitted rhythm to the map that forecasts it."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcutools.model import CycleMap
from pcutools.problems._cycle import Cycle
from pcutools.problems._delays import Series
from pcutools.terms import AbsPower, Power, Term

KEPT_SWING = 0.72  # of each variable's standard deviation, however far the forecast runs
_MOST_BLUR = 0.5  # radians² of phase; beyond it only the first harmonic would be left
_LEAST_BLUR = 1e-6
_RADIUS = 0.5  # where |z| settles; any value below 1 gives the same forecasts
_HORIZON = 3  # in training lengths


def cycle_map(cycle: Cycle, series: Series, n_units: int, layout: dict[str, Any]) -> CycleMap:
    """Write the rhythm as product units of z.

    When the phase is uncertain by a variance v, the expected harmonic k is smaller by
    exp(−k²v/2): sharp features are the first whose timing is lost. So |z| sinks from 1 while v
    grows, and each harmonic carries the power of |z| that gives it its final size.
    """
    period = 2 * np.pi / cycle.rate
    horizon = _HORIZON * cycle.count * period
    blur = min(_MOST_BLUR, cycle.diffusion * horizon + cycle.rate_variance * horizon**2)
    radius, pull = 1.0, 1.0
    if blur > _LEAST_BLUR:
        # The number of steps until the variance is half of its final value.
        root = np.sqrt(cycle.diffusion**2 + 2 * cycle.rate_variance * blur)
        radius, pull = _RADIUS, float(min(1, (cycle.diffusion + root) / blur))
    equations = []
    for j, harmonics in enumerate(cycle.harmonics.T):
        strongest = np.argsort(-np.abs(harmonics))[: n_units - 1]
        k = np.sort(strongest[harmonics[strongest] != 0]) + 1
        sizes = _final_sizes(np.abs(harmonics[k - 1]), k, blur)
        fading = sizes / np.log(radius) if radius < 1 else np.zeros(len(k))
        # x[n] is written in z[n-1], which is a step behind.
        values = harmonics[k - 1] * np.exp(1j * k * cycle.rate) * series.spread[j]
        stderr = float(cycle.scatter[j] * series.spread[j] / np.sqrt(cycle.count * period))
        terms = [Term(float(series.mean[j] + series.spread[j] * cycle.mean[j]), (), stderr)]
        for order, value, power in zip(k.tolist(), values.tolist(), fading.tolist(), strict=True):
            terms.append(Term(value, (Power(0, order), AbsPower(0, power - order)), 2 * stderr))
        equations.append(terms)
    turn = complex(radius**pull * np.exp(1j * cycle.rate))
    return CycleMap(
        [*equations, [Term(turn, (Power(0, 1), AbsPower(0, -pull)))]],
        timing=(cycle.diffusion, cycle.rate_variance),
        scatter=cycle.scatter * series.spread[: series.n_states],
        **layout,
    )


def _final_sizes(amplitudes: np.ndarray, k: np.ndarray, blur: float) -> np.ndarray:
    """The log of each harmonic's final share of its amplitude.

    The expected waveform would fade to the mean, which scores well and is of no use. The closest
    one that keeps `KEPT_SWING` is a multiple of it, with no harmonic above its measured size.
    """
    expected = -(k**2) * blur / 2
    gains = np.concatenate([[0], -expected])
    gains = np.interp(np.arange(0, len(k) + 0.01, 1 / 32), np.arange(len(gains)), gains)
    sizes = np.minimum(expected + gains[:, None], 0)
    swings = np.sqrt(np.exp(2 * sizes) @ amplitudes**2 / 2)
    gain = np.interp(KEPT_SWING, swings + 1e-12 * np.arange(len(gains)), gains)
    return np.maximum(np.minimum(expected + gain, 0), -12)
