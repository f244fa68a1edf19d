"""Waves, exponentials, logarithms and saturations: where they start, and their normal form."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._pool import polynomial_units
from pcutools.terms import SINE

LARGEST_SNAPPED = 4  # frequencies and rates up to this are snapped to whole numbers, or to 1/2
_SIMPLE = np.array([0, 0.5, *range(1, LARGEST_SNAPPED + 1)])
_BINS = 2048


def shaped_units(features: Features, x: np.ndarray, *, most: int) -> np.ndarray:
    """Low powers, alone and times each of the starting shapes."""
    usable = np.flatnonzero(features.usable).tolist()
    scaled = x / features.scales
    shapes = [shape for j in usable for shape in _shapes_of(features, j, scaled[:, j])]
    at = features.layout
    for i, j in itertools.combinations(usable if len(usable) <= 6 else [], 2):
        for sign, phase in itertools.product((1, -1), (0, SINE)):
            unit = _unit(features, at.frequency, i, features.scales[i], at.phase, phase)
            unit[at.frequency][j] = sign * features.scales[j]
            shapes.append(unit)
        for sign, side in itertools.product((1, -1), (1, -1)):
            unit = np.zeros(at.width)
            unit[at.slope][[i, j]] = side * np.array([1, sign]) / scaled[:, [i, j]].std(axis=0)
            unit[at.threshold] = -unit[at.slope] @ scaled.mean(axis=0)
            shapes.append(unit)
    multipliers = polynomial_units(features, degree=2, most=most // max(1, len(shapes)))
    if len(multipliers) * len(shapes) > 1.5 * most:
        multipliers = multipliers[:1]
    products = (multipliers[:, None] + np.reshape(shapes, (-1, at.width))).reshape(-1, at.width)
    return np.concatenate([polynomial_units(features, degree=3, most=250), products])


def angle_units(features: Features, units: np.ndarray, *, degree: int) -> np.ndarray:
    """The linear units, and the waves of angles in radians times powers up to `degree`."""
    at = features.layout
    frequencies = np.abs(units[:, at.frequency]) / features.scales
    natural = np.isclose(frequencies, np.round(frequencies), rtol=1e-12, atol=0).all(axis=1)
    low = units[:, at.exponent].sum(axis=1) <= np.where(frequencies.any(axis=1), degree, 1)
    return units[natural & low & ~units[:, at.rate.start :].any(axis=1)]


def spanning_units(features: Features, x: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """A few shapes whose span, with the low powers, holds most of any that may be needed."""
    at, units = features.layout, []
    for wave in spectral_units(features, x, residual):
        span = np.ptp(x / features.scales @ wave[at.frequency])
        for detuning, phase in itertools.product((-1.5, 0, 1.5), (0, SINE)):
            units.append(wave * (1 + detuning / span))
            units[-1][at.phase] = phase
    for j in np.flatnonzero(features.usable).tolist():
        scaled = x[:, j] / features.scales[j]
        units += [
            _unit(features, at.frequency, j, features.scales[j], at.phase, p) for p in (0, SINE)
        ]
        for middle in np.log(np.quantile(np.abs(scaled[scaled != 0]), [0.1, 0.6])):
            units.append(_unit(features, at.hill, j, 2, at.threshold, -2 * middle))
    return np.reshape(units, (-1, at.width))


def _unit(
    features: Features, block: slice, j: int, value: float, offset: slice = slice(0), by: float = 0
) -> np.ndarray:
    unit = np.zeros(features.width)
    unit[block][j], unit[offset] = value, by
    return unit


def _shapes_of(features: Features, j: int, x: np.ndarray) -> Iterator[np.ndarray]:
    at, span, scale = features.layout, np.ptp(x), features.scales[j]
    frequencies = [2 * np.pi * turns / span for turns in (0.3, 0.55, 0.8, 1.1, 1.5, 2.0, 2.5)]
    for frequency in [k for k in (scale, 2 * scale) if 0.3 < k * span < 2000] + frequencies:
        for phase in (0, SINE):
            yield _unit(features, at.frequency, j, frequency, at.phase, phase)
    for rate in (-8 / span, -3 / span, -1 / span, 1 / span, 3 / span):
        if np.abs(rate * x).max() < 100:
            yield _unit(features, at.rate, j, rate)
    middles = np.quantile(x, [0.15, 0.5, 0.85])
    slopes = 3 / span, 10 / span, 3 / max(middles[2] - middles[0], span / 50)
    for slope, middle in itertools.product((*slopes, *np.negative(slopes)), middles):
        yield _unit(features, at.slope, j, slope, at.threshold, -slope * middle)
    low, high = np.log(np.quantile(np.abs(x[x != 0]), [0.05, 0.98]))
    for middle in np.linspace(max(low, high - 7) - 0.7, high + 0.7, 5):
        for hill in (2, -2, 4) if features.signed[j] else (1, -1, 2, -2, 4):
            yield _unit(features, at.hill, j, hill, at.threshold, -hill * middle)
    if not features.signed[j] and not features.has_zero[j]:
        yield _unit(features, at.log, j, 1)


def spectral_units(features: Features, x: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Waves at the two highest peaks in the spectra of a residual over each variable."""
    at, peaks = features.layout, []
    for j in np.flatnonzero(features.usable).tolist():
        scaled = x[:, j] / features.scales[j]
        low, width = scaled.min(), np.ptp(scaled) / (_BINS - 1)
        binned = np.bincount(
            np.round((scaled - low) / width).astype(int), residual - residual.mean()
        )
        spectrum = np.fft.rfft(binned, 8 * _BINS)[: 8 * min(_BINS // 4, len(x) // 2 + 2)]
        line = 8 + int(np.abs(spectrum[8:]).argmax())  # one turn or more
        frequency = 2 * np.pi * line / (8 * _BINS * width)
        phase = np.angle(spectrum[line]) - frequency * low
        peaks.append(
            (-abs(spectrum[line]), _unit(features, at.frequency, j, frequency, at.phase, phase))
        )
    peaks.sort(key=lambda peak: peak[0])
    return np.reshape([unit for _, unit in peaks[:2]], (-1, at.width))


def tidied(candidate: Candidate, features: Features) -> Candidate:
    """Put shapes in one normal form, and free each constant that is not a simple number."""
    at = features.layout
    if not candidate.weights[:, at.phase.start :].any():
        return candidate
    weights, free = candidate.weights.copy(), candidate.free.copy()
    frequencies, phase, loose_phase = (
        weights[:, at.frequency],
        weights[:, at.phase],
        free[:, at.phase],
    )
    waving = frequencies.any(axis=1, keepdims=True)
    first = np.take_along_axis(frequencies, (frequencies != 0).argmax(axis=1)[:, None], axis=1)
    for part in (frequencies, phase):
        part *= np.where(first < 0, -1, 1)
    phase -= waving * np.pi * np.floor(phase / np.pi + 0.5 + 1e-12)
    still = ~waving & ~weights[:, at.twist].any(axis=1, keepdims=True)
    loose_phase |= waving & (np.abs(np.sin(2 * phase)) > 1e-9)
    phase[still], loose_phase[still], free[np.ravel(still), at.frequency] = 0, False, False
    for block in (at.frequency, at.rate):
        value = np.abs(weights[:, block, None]) / features.scales[:, None]
        free[:, block] |= (np.abs(value - _SIMPLE) > 1e-12 * _SIMPLE).all(axis=2)
    if not candidate.n_free:  # a start from the grid has a rough phase, too
        loose_phase |= free[:, at.frequency].any(axis=1, keepdims=True)
    free[:, at.slope] |= weights[:, at.slope] != 0
    gated = weights[:, at.hill.start : at.slope.stop].any(axis=1)
    free[:, at.threshold.start] = gated
    weights[~gated, at.gate], free[~gated, at.gate] = 0, False
    return Candidate(candidate.equation, weights, free)


def mirrored(candidate: Candidate, features: Features) -> Iterator[Candidate]:
    """The same function with one gate turned round: a falling gate is 2 less a rising one."""
    gate = features.layout.gate
    for k in np.flatnonzero(candidate.weights[:, gate].any(axis=1)):
        weights = np.concatenate([candidate.weights, candidate.weights[k, None]])
        free = np.concatenate([candidate.free, np.zeros_like(candidate.free[:1])])
        weights[k, gate], weights[-1, gate] = -weights[k, gate], 0
        yield Candidate(candidate.equation, weights, free)
