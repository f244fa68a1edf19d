"""A signal as one waveform, repeated at a pace that wanders.

The model is x(n) = mean + Re Σ c_k exp(i k θ(n)), where the phase θ gains a fixed rate per sample
plus a random walk.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

_TURN = 2 * np.pi
_TRACKED = 10  # harmonics that the phase is read from
_MOST_HARMONICS = 32
_MOST_CYCLES = 60
_MOST_SAMPLES = 15_000  # twice as many are thinned, which leaves at least 250 in a cycle
_DRIFTS = np.geomspace(1e-9, 0.25, 40) ** 2  # candidate variances of the phase's walk per cycle
_USUAL_DRIFT = 0.05**2


@dataclass(frozen=True)
class Cycle:
    """A fitted rhythm.

    Attributes
    ----------
    mean, scatter : (variables,), the waveform's mean and the RMS of what it leaves unexplained.
    harmonics : (harmonics, variables), the c_k from k = 1, and 0 where lost in the noise.
    stderr : (1 + harmonics, variables), of the mean and of each c_k.
    rate : radians per sample.
    diffusion, rate_variance : h samples on, the phase's variance is their sum times h and h².
    """

    mean: np.ndarray
    harmonics: np.ndarray
    scatter: np.ndarray
    stderr: np.ndarray
    rate: float
    diffusion: float
    rate_variance: float


def mismatch(runs: Sequence[np.ndarray]) -> np.ndarray:
    """Half the mean square change over each lag from 0 up to half the longest run."""
    reach = max(map(len, runs)) // 2 + 2
    change, pairs = np.zeros((2, reach))
    # Long runs go a variable at a time, which bounds the memory of the transforms.
    for z in (z for run in runs for z in np.hsplit(run, run.shape[1] if run.size > 1e5 else 1)):
        known = np.isfinite(z)
        z = np.where(known, z, 0)
        size = 1 << (len(z) + reach).bit_length()
        values, squares, ones = np.fft.rfft([z, z * z, known], size, axis=1)
        spectra = [(squares * ones.conj()).real - np.abs(values) ** 2, np.abs(ones) ** 2]
        sums = np.fft.irfft(np.sum(spectra, axis=2), size)[:, :reach]
        change, pairs = change + sums[0], pairs + sums[1]
    return np.where(pairs > 0.5, np.abs(change) / np.maximum(pairs, 0.5), 1.0)


def find_period(runs: Sequence[np.ndarray]) -> float | None:
    """The shortest lag at which standardised runs clearly repeat, or None if there is none."""
    change = mismatch(runs)
    before, at, after = change[:-2], change[1:-1], change[2:]
    lags = np.flatnonzero((at < before) & (at <= after))
    lags = lags[lags >= 3]
    if not len(lags):
        return None
    slope, bend = (after - before)[lags] / 2, (after + before - 2 * at)[lags]
    # A dip counts against the mismatch before it, so that ripples on a trend are no rhythm.
    depth = np.abs(at[lags] - slope**2 / bend / 2) / (at.cumsum()[lags] / (lags + 1))
    chance = 5 / np.sqrt(sum(np.isfinite(z).sum() for z in runs))
    if depth.min() > min(0.75, 1 - chance):
        return None
    first = np.flatnonzero(depth <= 1.25 * depth.min() + 0.02)[0]
    return float(lags[first] + 1 - slope[first] / bend[first])


def waves(phase: np.ndarray, count: int) -> np.ndarray:
    """exp(i k phase) for k = 1 to `count`, along a new last axis."""
    return np.exp(1j * phase)[..., None].repeat(count, axis=-1).cumprod(axis=-1)


def latest_phase(windows: np.ndarray, harmonics: np.ndarray, rate: float) -> np.ndarray:
    """The phase at the end of (starts, samples, variables), from which the mean was taken.

    Least squares against the waveform, with weights that fade over about one cycle.
    """
    back = np.arange(1 - windows.shape[1], 1)
    weights = np.exp(back * rate / _TURN)[:, None] * np.isfinite(windows)
    windows = np.nan_to_num(windows)
    count = len(harmonics)
    shifted = waves(rate * back, count)[:, :, None] * harmonics
    # The misfit is a trigonometric polynomial in the phase: sample it, then use its spectrum.
    grid = np.arange(4 * count + 4) * _TURN / (4 * count + 4)
    shapes = (waves(grid, count) @ shifted).real.transpose(0, 2, 1).reshape(-1, len(grid))
    misfit = weights.reshape(len(windows), -1) @ shapes**2
    misfit -= 2 * (weights * windows).reshape(len(windows), -1) @ shapes
    spectrum = np.fft.rfft(misfit)[:, : 2 * count + 1]
    step = _TURN / (8 * len(grid))
    phase = step * np.fft.irfft(spectrum, 8 * len(grid)).argmin(axis=1)
    k = np.arange(1, 2 * count + 1)
    for _ in range(3):
        terms = spectrum[:, 1:] * waves(phase, 2 * count)
        slope, bend = -terms.imag @ k, -terms.real @ k**2
        phase -= np.clip(slope / np.maximum(bend, 1e-300), -step, step)
    return phase


def fit_cycle(runs: Sequence[np.ndarray], period: float) -> Cycle | None:
    """Fit the waveform and its phase to the latest cycles of standardised runs, with gaps."""
    kept, room = [], int(_MOST_CYCLES * period)
    for z in reversed(runs):
        rows = np.flatnonzero(np.isfinite(z).all(axis=1))
        if len(rows) >= period and room >= period:
            kept.append(z[max(rows[0], rows[-1] + 1 - room) : rows[-1] + 1])
            room -= len(kept[-1])
    if not kept:
        return None
    if (stride := sum(map(len, kept)) // _MOST_SAMPLES) > 1:
        coarse = fit_cycle([z[::stride] for z in kept], period / stride)
        return coarse and replace(
            coarse,
            rate=coarse.rate / stride,
            diffusion=coarse.diffusion / stride,
            rate_variance=coarse.rate_variance / stride**2,
        )
    track = _Track(kept, period)
    phase = track.first_phase()
    drift = _USUAL_DRIFT
    for step in range(7):
        curvature, gradient = track.linearised(phase)
        if step >= 3:
            drift = track.likeliest_drift(curvature, gradient, phase)
        phase, covariance = track.solved(curvature, gradient, phase, drift)

    rate = float(track.pace @ phase)
    if not 0.7 < rate * period / _TURN < 1.4:
        return None
    count = max(1, int(min(_MOST_HARMONICS, _TURN / rate / 2.1, len(track.z) / 5)))
    mean, harmonics, residual = _regress(track.basis @ phase, track.z, count)
    # Wiener's filter: each harmonic keeps the share of its power that chance does not explain.
    stderr = _standard_errors(residual, rate, count)
    chance = np.log(len(residual)) / 2 * stderr[1:] ** 2 + 1e-14
    harmonics *= np.maximum(0, 1 - chance / (np.abs(harmonics) ** 2 + 1e-100))
    residual = track.z - mean - (waves(track.basis @ phase, count) @ harmonics).real
    # Each cycle went into the waveform that it is compared with, and a new one will not have.
    cycles = len(track.z) / period
    scatter = np.sqrt((residual**2).mean(axis=0) * (cycles + 1) / max(cycles - 1, 0.5))
    diffusion = drift / period
    unsure = float(track.pace @ covariance @ track.pace) + diffusion / sum(map(len, kept))
    return Cycle(mean, harmonics, scatter, stderr, rate, diffusion, unsure)


def _design(phase: np.ndarray, count: int) -> np.ndarray:
    turning = waves(phase, count)
    return np.column_stack([np.ones(len(phase)), turning.real, -turning.imag])


def _project(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = design.T @ design
    return np.linalg.solve(gram + 1e-9 * len(design) * np.eye(len(gram)), design.T @ targets)


def _regress(phase: np.ndarray, z: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    design = _design(phase, count)
    c = _project(design, z)
    return c[0], c[1 : count + 1] + 1j * c[count + 1 :], z - design @ c


def _standard_errors(residual: np.ndarray, rate: float, count: int) -> np.ndarray:
    """Those of the mean and of each c_k, from the residual's spectrum around their frequencies."""
    n = len(residual)
    power = np.abs(np.fft.rfft(residual, 4 * n, axis=0)) ** 2
    band = np.rint(np.arange(len(power)) * _TURN / (4 * n) / rate)
    k = np.arange(count + 1)[:, None]
    bands = band == k
    mean = bands @ power / np.maximum(bands.sum(axis=1, keepdims=True), 1)
    return np.where(k, 2, 1) * np.sqrt(mean) / n


class _Track:
    """The phase as a broken line, with a knot every half cycle of each run."""

    def __init__(self, runs: Sequence[np.ndarray], period: float) -> None:
        from scipy.linalg import block_diag

        self.period = period
        self.count = max(1, min(_TRACKED, int(period / 2.5)))
        gap = max(period / 2, 6)
        self.knots = [np.linspace(0, len(z) - 1, int(np.ceil(len(z) / gap)) + 1) for z in runs]
        times = [np.flatnonzero(np.isfinite(z).all(axis=1)) for z in runs]
        self.z = np.concatenate([z[t] for z, t in zip(runs, times, strict=True)])
        self.times = np.concatenate(times)
        self.longest = int(np.argmax([len(t) for t in times]))
        self.run = np.repeat(np.arange(len(runs)), [len(t) for t in times])
        pairs = zip(times, self.knots, strict=True)
        self.basis = block_diag(*(np.maximum(0, 1 - abs(t[:, None] - k) / k[1]) for t, k in pairs))
        steps = block_diag(*(np.diff(np.eye(len(k)), axis=0) for k in self.knots))
        lengths = np.concatenate([np.diff(k) for k in self.knots])
        # ends @ phase is the mean rate, and wander @ phase each step's departure from it.
        ends = steps.sum(axis=0) / lengths.sum()
        wander = (steps - np.outer(lengths, ends)) / np.sqrt(lengths / period)[:, None]
        # pace @ phase is the slope of a fitted line.
        centred = np.concatenate([k - k.mean() for k in self.knots])
        self.pace = centred / (centred @ centred)
        stiffness, self.modes = np.linalg.eigh(wander.T @ wander)
        self.stiffness = np.where(stiffness > 1e-9, stiffness, 0)

    def first_phase(self) -> np.ndarray:
        """Match a waveform from a few cycles along each run, by dynamic programming."""
        steady = _TURN * self.times / self.period
        few = np.flatnonzero(self.run == self.longest)[-max(int(3 * self.period), 24) :]
        mean, harmonics, _ = _regress(steady[few], self.z[few], self.count)
        offsets = np.arange(64) * _TURN / 64
        turning = waves(steady, self.count)
        misfit = np.zeros((len(self.z), len(offsets)))
        for x, c in zip((self.z - mean).T, harmonics.T, strict=True):
            misfit += (x[:, None] - ((turning * c) @ waves(offsets, self.count).T).real) ** 2
        costs = self.basis.T @ misfit / self.basis.sum(axis=0).max() / self.z.shape[1]
        jumps = np.angle(np.exp(1j * (offsets[:, None] - offsets))) ** 2
        phases = []
        for knots in self.knots:
            own, costs = costs[: len(knots)], costs[len(knots) :]
            total, parents = own[0], []
            for cost in own[1:]:
                options = total + 4 * jumps
                parents.append(options.argmin(axis=1))
                total = options.min(axis=1) + cost
            path = [total.argmin()]
            for parent in reversed(parents):
                path.append(parent[path[-1]])
            phases.append(np.unwrap(offsets[path[::-1]]) + _TURN * knots / self.period)
        return np.concatenate(phases)

    def linearised(self, phase: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Gauss-Newton curvature and gradient by the knots, with the waveform free to adapt."""
        design = _design(self.basis @ phase, self.count)
        c = _project(design, self.z)
        residual = self.z - design @ c
        k = np.arange(1, self.count + 1)[:, None]
        cosines, sines = np.split(c[1:], 2)
        slopes = design[:, 1:] @ np.concatenate([-k * sines, k * cosines])
        variance = (residual**2).mean(axis=0) + 1e-20
        # Residuals that last for several samples are worth fewer observations.
        kept = np.clip((residual[1:] * residual[:-1]).mean(axis=0) / variance, 0, 0.7)
        weights = (1 - kept) / (1 + kept) / np.maximum(variance, 1e-3 * variance.max())
        curvature = np.zeros((len(phase), len(phase)))
        for slope, weight in zip(slopes.T, weights, strict=True):
            tangents = self.basis * slope[:, None]
            tangents -= design @ _project(design, tangents)
            curvature += weight * tangents.T @ tangents
        return curvature, self.basis.T @ ((slopes * residual) @ weights)

    def _precision(self, curvature: np.ndarray, drift: np.ndarray) -> np.ndarray:
        matrix = self.modes.T @ curvature @ self.modes
        prior = self.stiffness / drift[..., None] + 1e-9 * matrix.diagonal().max() + 1e-9
        return matrix + prior[..., None] * np.eye(len(matrix))

    def solved(
        self, curvature: np.ndarray, gradient: np.ndarray, phase: np.ndarray, drift: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next phase and its covariance, for a walk with this variance per cycle."""
        inverse = np.linalg.inv(self._precision(curvature, np.array(drift)))
        pull = gradient @ self.modes - self.stiffness / drift * (phase @ self.modes)
        return phase + self.modes @ (inverse @ pull), self.modes @ inverse @ self.modes.T

    def likeliest_drift(
        self, curvature: np.ndarray, gradient: np.ndarray, phase: np.ndarray
    ) -> float:
        """The posterior mean of the walk's variance, so that short data cannot claim it is 0."""
        bent = self.stiffness > 0
        if not bent.any():
            return _USUAL_DRIFT
        # Scaled to unit stiffness, with the straight lines eliminated, the modes decouple.
        walks, lines = self.modes[:, bent] / np.sqrt(self.stiffness[bent]), self.modes[:, ~bent]
        coupling = walks.T @ curvature @ lines
        walks = walks - lines @ (coupling @ np.linalg.pinv(lines.T @ curvature @ lines, 1e-9)).T
        information, axes = np.linalg.eigh(walks.T @ curvature @ walks)
        information = np.maximum(information, 1e-12 * information.max() + 1e-300)
        now = (phase @ self.modes[:, bent] * np.sqrt(self.stiffness[bent])) @ axes
        seen = now + (gradient @ walks @ axes) / information
        variance = _DRIFTS[:, None] + 1 / information
        evidence = np.log(_DRIFTS) / 2 - (np.log(variance) + seen**2 / variance).sum(axis=1) / 2
        return float(np.average(_DRIFTS, weights=np.exp(evidence - evidence.max())))
