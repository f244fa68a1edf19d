"""True states behind noisy samples: x' = f(x) holds between nodes, up to process noise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from pcutools.problems._features import Features
from pcutools.problems._grid import Grid, split_at_gaps, typical_step
from pcutools.problems._noise import NoiseLevel, estimate_noise
from pcutools.problems._recording import Recording
from pcutools.problems._smoothing import smooth

_FEW_NODES = 1200  # below this, wider steps save nothing worth having
_MOST_NODES = 200_000
_SPIKE = 4.0  # standard deviations


@dataclass(frozen=True)
class HiddenStates:
    """Samples, and the current estimate of the states and of the noise behind them.

    At second order the states are the positions and then the velocities, which have no samples.

    Attributes
    ----------
    samples : (samples, states), NaN where not measured.
    states : (nodes, states).
    inputs : (nodes, inputs).
    additive, relative : (states,), the parts of each measurement's variance.
    process : (states,), the process noise over one interval, as a multiple of that variance.
    """

    grid: Grid
    features: Features
    samples: np.ndarray
    states: np.ndarray
    inputs: np.ndarray
    additive: np.ndarray
    relative: np.ndarray
    process: np.ndarray

    @classmethod
    def start(cls, recording: Recording, order: int) -> HiddenStates:
        """Estimate the noise, choose nodes that resolve the signal, and smooth onto them."""
        d = recording.n_states
        recording = split_at_gaps(recording)
        columns = range(recording.values.shape[1])
        noise = [estimate_noise(recording.measured(j)) for j in columns]
        span = recording.steps().sum()
        step = max(typical_step(recording), span / _MOST_NODES)
        while True:
            grid = Grid.covering(recording, step)
            curves = [_curve(grid, recording.values[:, j], noise[j]) for j in columns]
            widen = int(min(min(width for _, width in curves) / 1.2, len(grid.t) / _FEW_NODES, 8))
            if widen < 2:
                break
            step *= widen
        states = np.stack([curve for curve, _ in curves[:d]], axis=1)
        inputs = _resampled(recording, grid)
        samples = recording.values[:, :d]
        additive = np.array([level.additive for level in noise[:d]])
        relative = np.array([level.relative for level in noise[:d]])
        if not np.iscomplexobj(samples):
            for j in range(d):
                # Smoothing must not carry a variable across a zero that it never reaches.
                for sign in (1, -1):
                    if not (sign * samples[:, j] < 0).any():
                        least = 0.5 * np.nanmin(sign * samples[:, j])
                        states[:, j] = sign * np.maximum(sign * states[:, j], least)
        if order == 2:
            slopes = grid.difference @ states / step
            touching = abs(grid.difference).T
            velocities = touching @ slopes / touching.sum(axis=1)[:, None]
            states = np.concatenate([states, velocities], axis=1)
            samples = np.concatenate([samples, np.full_like(samples, np.nan)], axis=1)
            typical = additive + relative * (np.abs(states[:, :d]) ** 2).mean(axis=0)
            additive = np.concatenate([additive, typical / step**2])
            relative = np.concatenate([relative, np.zeros(d)])
        features = Features.of(np.concatenate([states, inputs], axis=1))
        hidden = cls(grid, features, samples, states, inputs, additive, relative, additive)
        changes = np.abs(grid.difference @ states) ** 2
        process = changes.mean(axis=0) / hidden.variance().mean(axis=0)
        return replace(hidden, process=np.maximum(process, 1e-4))

    @property
    def x(self) -> np.ndarray:
        """States and inputs at the nodes."""
        return np.concatenate([self.states, self.inputs], axis=1)

    def variance(self) -> np.ndarray:
        """(nodes, states): the variance of one measurement at each node."""
        squares = np.abs(self.states) ** 2
        # Near a zero crossing the state is not known well enough to trust its own small value.
        ends = abs(self.grid.difference)
        nearby = ends.T @ (ends @ squares) / (2 * ends.sum(axis=0)[:, None])
        signed = self.features.signed[: squares.shape[1]]
        return self.additive + self.relative * np.where(signed, nearby, squares)

    def misfit(self, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean of sample minus state, and its weight: 0 if it has no sample."""
        errors = self.samples - self.grid.interpolation @ self.states
        weights = 1 / variance[self.grid.nearest]
        weights /= np.maximum(np.abs(errors) ** 2 * weights / _SPIKE**2, 1.0)
        return self.grid.gathered(errors, np.nan_to_num(weights))

    def moved(self, change: np.ndarray) -> HiddenStates:
        """Add `change` to the states, keeping each one-signed variable on its side of zero."""
        states = self.states + change
        if not self.features.is_complex:
            d = states.shape[1]
            side = np.where(self.features.negative[:d], -1.0, 1.0)
            kept = side * np.maximum(side * states, 0.1 * side * self.states)
            states = np.where(self.features.signed[:d], states, kept)
        return replace(self, states=states)


def _curve(grid: Grid, samples: np.ndarray, noise: NoiseLevel) -> tuple[np.ndarray, float]:
    seen = ~np.isnan(samples)
    level = np.zeros(len(samples))
    level[seen] = np.abs(samples[seen]) ** 2
    shift = np.zeros_like(samples)
    for _ in range(2):
        weights = seen / (noise.additive + noise.relative * (level + 1e-3 * level.mean()))
        curve, width = smooth(*grid.gathered(samples - shift, weights), grid.run)
        fitted = grid.interpolation @ curve
        shift, level = fitted - curve[grid.nearest], np.abs(fitted) ** 2
        if not noise.relative and not shift.any():
            break
    return curve, width


def _resampled(recording: Recording, grid: Grid) -> np.ndarray:
    """The inputs at the nodes. They are taken as exact."""
    given = recording.values[:, recording.n_states :]
    inputs = np.zeros((len(grid.t), given.shape[1]), given.dtype)
    for j, column in enumerate(given.T):
        seen = ~np.isnan(column)
        for run in range(len(recording.bounds) - 1):
            rows = slice(*recording.bounds[run : run + 2])
            t, u = recording.t[rows][seen[rows]], column[rows][seen[rows]]
            nodes = slice(*np.searchsorted(grid.run, [run, run + 1]))
            if len(t) > 1 and (u != u[0]).any():
                inputs[nodes, j] = CubicSpline(t, u)(np.clip(grid.t[nodes], t[0], t[-1]))
            else:
                inputs[nodes, j] = u[0] if len(t) else column[seen][0]
    return inputs


def stacked(parts: Sequence[tuple[int, np.ndarray]], n_states: int) -> np.ndarray:
    """Columns over all residual rows, from (state, (intervals, k)) parts that touch one state."""
    intervals = len(parts[0][1])
    total = sum(part.shape[1] for _, part in parts)
    columns = np.zeros((total, intervals, n_states), parts[0][1].dtype)
    start = 0
    for state, part in parts:
        columns[start : start + part.shape[1], :, state] = part.T
        start += part.shape[1]
    return columns.reshape(total, intervals * n_states).T
