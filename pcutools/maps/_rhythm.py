"""From a fitted rhythm to the map that forecasts it."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcutools.maps._delays import Series
from pcutools.model import CycleMap
from pcutools.search._cycle import Cycle
from pcutools.terms import AbsPower, Power, Term


def cycle_map(cycle: Cycle, series: Series, n_units: int, layout: dict[str, Any]) -> CycleMap:
    """Write the expected value of the rhythm as product units of z.

    When the phase θ is uncertain by a variance v, the expected value of exp(ikθ) is smaller by
    exp(−k²v/2): sharp features are the first whose timing is lost. So |z| follows exp(−v/2), and
    harmonic k has the magnitude |z|^(k²).
    """
    equations = []
    for j, harmonics in enumerate(cycle.harmonics.T):
        strongest = np.argsort(-np.abs(harmonics))[: n_units - 1]
        k = np.sort(strongest[harmonics[strongest] != 0]) + 1
        # x[n] is written in z[n-1], which is a step behind.
        values = harmonics[k - 1] * np.exp(1j * k * cycle.rate) * series.spread[j]
        stderr = (cycle.stderr[:, j] * series.spread[j]).tolist()
        terms = [Term(float(series.mean[j] + series.spread[j] * cycle.mean[j]), (), stderr[0])]
        for order, value in zip(k.tolist(), values.tolist(), strict=True):
            fading = [AbsPower(0, order**2 - order)] if order > 1 else []
            terms.append(Term(value, (Power(0, order), *fading), stderr[order]))
        equations.append(terms)
    turn = complex(np.exp(1j * cycle.rate - _diffusion(cycle) / 2))
    return CycleMap(
        [*equations, [Term(turn, (Power(0, 1),))]],
        timing=(cycle.diffusion, cycle.rate_variance),
        scatter=cycle.scatter * series.spread[: series.n_states],
        **layout,
    )


def _diffusion(cycle: Cycle) -> float:
    """The steady gain of variance per step that stands in for both the walk and the rate's error.

    The two agree at the step where k²v = ½ for the typical harmonic. Later the true v would grow
    faster, but its own estimate is uncertain, and an average over that fades more slowly too.
    """
    power = (np.abs(cycle.harmonics) ** 2).sum(axis=1) + 1e-300
    variance = 0.5 / np.average(np.arange(1, len(power) + 1) ** 2, weights=power)
    root = np.sqrt(cycle.diffusion**2 + 4 * cycle.rate_variance * variance)
    return float(cycle.diffusion + root) / 2
