"""The step at which to look at a recording, and its noise at that step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pcutools.search._clock import in_log_time
from pcutools.search._faults import without_spikes
from pcutools.search._grid import Grid, split_at_gaps, typical_step
from pcutools.search._noise import NoiseLevel, estimate_noise
from pcutools.search._recording import Recording

_ENOUGH_NODES = 1000  # with white noise, fewer would save nothing worth having
_FEWEST_NODES = 32
_MOST_NODES_PER_SAMPLE = 20
# Doubling the bin leaves white noise's density as it is and multiplies a random walk's by 4.
# A smooth signal's grows a thousandfold.
_WHITE = 2.0
_MEMORY = 1.7
_SIGNAL = 15.0
_LARGEST_NOISE = 0.05  # of the signal's spread: correlated errors above this are not noise


@dataclass(frozen=True)
class Resolution:
    """`step` between nodes, and each column's noise per sample, as if samples were independent."""

    recording: Recording  # split at its gaps, and without spikes
    step: float
    sampling: float
    noise: list[NoiseLevel]
    white: np.ndarray  # per column: does its estimate hold at twice the step, too?
    logarithmic: bool  # times and steps are logarithms of time


def choose_resolution(recording: Recording, *, most_nodes: int) -> Resolution:
    """Average over ever longer bins, for as long as that loses noise and no signal.

    Real sensors drift, stick and are filtered, so neighbouring errors are alike. Bins that are
    longer than that memory have independent errors again.
    """
    warped = in_log_time(recording)
    recording, logarithmic = split_at_gaps(warped or recording), warped is not None
    # Spikes inflate the estimate of the noise, which then hides the smaller ones.
    for attempt in range(3):
        columns = [recording.measured(j) for j in range(recording.values.shape[1])]
        noise = [estimate_noise(column) for column in columns]
        mended = without_spikes(recording, noise) if attempt < 2 else recording
        if mended.n_missing == recording.n_missing:
            break
        recording = mended
    sampling = typical_step(recording)
    span, runs = recording.steps().sum(), len(recording.bounds) - 1
    step = max(sampling, span / (_MOST_NODES_PER_SAMPLE * len(recording.t)))
    spreads = np.array([np.var(column.values) for column in columns]) + 1e-280
    squares = np.array([np.mean(np.abs(column.values) ** 2) for column in columns])
    # An input without noise sets no limit until bins begin to blur it.
    least = np.where(np.arange(len(columns)) < recording.n_states, 0.0, 1e-8) * spreads

    def variances(levels: list[NoiseLevel]) -> np.ndarray:
        return np.array([n.additive + n.relative * s for n, s in zip(levels, squares, strict=True)])

    scales, densities = [(step, noise)], [variances(noise) + least]
    hit_signal, white = False, np.zeros(len(columns), bool)
    while span / (2 * step) >= max(_FEWEST_NODES, 12 * runs) and not hit_signal:
        step *= 2
        binned = [_binned_noise(column, step) for column in columns]
        levels = [NoiseLevel(n.additive * count, n.relative * count) for n, count in binned]
        density = variances(levels) + least
        share = variances([n for n, _ in binned]) / spreads
        rising = density > _WHITE * densities[0]
        white = ~rising if len(scales) == 1 else white
        hit_signal = bool(
            (density > _SIGNAL * np.max(densities, axis=0)).any()
            or (rising & (share > _LARGEST_NOISE**2)).any()
        )
        if not hit_signal:
            scales.append((step, levels))
            densities.append(density)
    last = max(len(scales) - 1 - hit_signal, 0)  # the signal shows a little, one scale early
    # Memory shows as steady growth from the finest scales on. Growth that starts later is signal.
    logs = np.log(densities[: min(last, 3) + 1])[:, : recording.n_states]
    growing = np.diff(logs, axis=0) > np.log(_MEMORY)
    if (growing[1:] & growing[:-1]).any():
        return Resolution(
            recording, scales[last][0], sampling, scales[last][1], np.zeros_like(white), logarithmic
        )
    enough = min(_ENOUGH_NODES, 0.9 * most_nodes)
    wide = [step for step, _ in scales[1 : last + 1] if span / step >= enough]
    return Resolution(
        recording, max(wide, default=scales[0][0]), sampling, noise, white, logarithmic
    )


def _binned_noise(column: Recording, step: float) -> tuple[NoiseLevel, float]:
    """The noise of a bin's mean, and the number of samples in a bin."""
    # The small shift keeps evenly spaced samples off the edges of the bins.
    nearest = np.floor(Grid.covering(column, step).position + 1e-6 + 2 * column.run).astype(int)
    first = np.flatnonzero(np.diff(nearest, prepend=-1))
    counts = np.diff(first, append=len(nearest))
    means = np.add.reduceat(np.column_stack([column.t, column.values]), first) / counts[:, None]
    bounds = np.searchsorted(first, column.bounds)
    bins = Recording(means[:, 0].real, means[:, 1:], bounds, 1)
    return estimate_noise(bins), float(1 / np.mean(1 / counts[counts >= np.median(counts) / 2]))
