"""Readings that say more about the sensor than about the state."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.ndimage import convolve1d, median_filter

from pcutools.search._noise import NoiseLevel
from pcutools.search._recording import Recording

_SIXTH_DIFFERENCE = np.array([1, -6, 15, -20, 15, -6, 1]) / np.sqrt(924)  # of unit noise: 1
_SHORTEST_HOLD = 3  # readings
_JUMP = 0.02  # of a column's range
_DWELL = 8  # times the usual number of readings on one level


def spikes(x: np.ndarray, noise: NoiseLevel) -> np.ndarray:
    """Samples farther from their neighbours' median than noise and the local slope can explain."""
    if np.iscomplexobj(x):
        return spikes(x.real, noise) | spikes(x.imag, noise)
    middle = median_filter(x, 5, mode="nearest")
    slope = median_filter(np.abs(np.gradient(middle)), 5, mode="nearest")
    deviation = np.sqrt(noise.additive + noise.relative * middle**2)
    # The crest of a coarsely sampled wave stands out as well, but it is smooth.
    rough = np.abs(convolve1d(x, _SIXTH_DIFFERENCE, mode="nearest")) > 4 * deviation
    return rough & (np.abs(x - middle) > 6 * deviation + 3 * slope)


def saturated(column: np.ndarray, *, runs: int = 1) -> np.ndarray:
    """Marks a highest or lowest reading that repeats far more than any other.

    Zero is exempt: populations and concentrations really do rest there.
    """
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(levels) <= 20 or np.iscomplexobj(levels):
        return np.zeros(len(column), bool)
    usual = max(int(counts[1:-1].max()), runs + 1)  # runs may share their start
    ends = [levels[end] for end in (0, -1) if counts[end] > 4 * usual and levels[end] != 0]
    return np.isin(column, ends)


def without_repeats(recording: Recording) -> Recording:
    """Treat as missing the readings of a sensor that is saturated, stuck, or below its step."""
    states = recording.values[:, : recording.n_states]
    repeating = np.flatnonzero((states[1:] == states[:-1]).any(axis=0))
    if not repeating.size or np.iscomplexobj(states):
        return recording
    values = recording.values.copy()
    for j in repeating:
        seen = np.flatnonzero(~np.isnan(values[:, j]))
        x, run = values[seen, j], recording.run[seen]
        # A run that never moves is at rest.
        moving = np.bincount(run[1:], (x[1:] != x[:-1]) & (run[1:] == run[:-1]), run[-1] + 1) > 0
        faulty = (saturated(x, runs=len(moving)) | _held(x, run)) & moving[run]
        if len(x) - faulty.sum() >= max(12, len(x) / 20):
            values[seen[faulty], j] = np.nan
    return replace(recording, values=values)


def _held(x: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Marks the repeats of a reading that are no news."""
    first = np.flatnonzero(np.r_[True, (x[1:] != x[:-1]) | (run[1:] != run[:-1])])
    lengths = np.diff(first, append=len(x))
    jumps = np.abs(np.diff(x[first])) * (np.diff(run[first]) == 0)
    if not jumps.any():
        return np.zeros(len(x), bool)
    step, span = jumps[jumps > 0].min(), np.ptp(np.quantile(x, [0.05, 0.95]))
    # A state comes to rest, and leaves it, gradually. Where repeats are common, so are small jumps.
    least = max(5 * step, _JUMP * span * ((lengths > 1).mean() > 0.02))
    # A jump into a hold or out of it is far larger than the steps of the motion beside it.
    padded = np.r_[0, 0, jumps, 0, 0]
    into, out = padded[1:-2], padded[2:-1]
    abrupt = (into > np.maximum(least, 2 * padded[:-3])) | (out > np.maximum(least, 2 * padded[3:]))
    stuck = abrupt & (lengths >= _SHORTEST_HOLD)
    # Through a long stay on one level, a coarse sensor makes the same rounding error.
    coarse = step > 1e-4 * span and (jumps < 1.5 * step).mean() > 0.2
    stride = np.where(coarse & (lengths > _DWELL * np.median(lengths) + 4), lengths // 4, 1)
    age = np.arange(len(x)) - first.repeat(lengths)
    return age % np.where(stuck, lengths, stride).repeat(lengths) > 0


def without_spikes(recording: Recording, noise: list[NoiseLevel]) -> Recording:
    """Treat spikes as missing, and bursts of readings that lie far beyond all the others."""
    values = recording.values.copy()
    for column, level in zip(values.T[: recording.n_states], noise, strict=False):
        seen = np.flatnonzero(~np.isnan(column))
        x, edges = column[seen], np.searchsorted(seen, recording.bounds)
        faulty = spikes(x, level)
        # Where two runs meet, the median says nothing.
        faulty[np.clip(edges[:, None] + np.arange(-2, 2), 0, len(x) - 1)] = False
        column[seen[faulty | _beyond(x)]] = np.nan
    return replace(recording, values=values)


def _beyond(x: np.ndarray) -> np.ndarray:
    """Marks the few readings that a tenfold gap parts from the rest."""
    distance = np.abs(x - np.median(x.real))
    top = np.sort(distance)[-max(1, len(x) // 20) :]
    gaps = np.flatnonzero((top[1:] > 10 * top[:-1]) & (top[:-1] > 0))
    return distance > (top[gaps[0]] if gaps.size else np.inf)
