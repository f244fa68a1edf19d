"""Readings that say more about the sensor than about the state."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from pcutools.problems._noise import NoiseLevel
from pcutools.problems._recording import Recording


def spikes(x: np.ndarray, noise: NoiseLevel) -> np.ndarray:
    """Samples farther from their neighbours' median than noise and the local slope can explain."""
    if np.iscomplexobj(x):
        return spikes(x.real, noise) | spikes(x.imag, noise)
    middle = median_filter(x, 5, mode="nearest")
    slope = median_filter(np.abs(np.gradient(middle)), 5, mode="nearest")
    return np.abs(x - middle) > 6 * np.sqrt(noise.additive + noise.relative * middle**2) + 3 * slope


def without_saturation(recording: Recording) -> Recording:
    """Treat as missing a highest or lowest reading that repeats far more than any other.

    Zero is exempt: populations and concentrations really do rest there.
    """
    values = recording.values.copy()
    for column in values.T[: recording.n_states]:
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(levels) > 20 and not np.iscomplexobj(levels):
            usual = max(counts[1:-1].max(), len(recording.bounds))  # runs may share their start
            for end in (0, -1):
                if counts[end] > 4 * usual and levels[end] != 0:
                    column[column == levels[end]] = np.nan
    return replace(recording, values=values)
