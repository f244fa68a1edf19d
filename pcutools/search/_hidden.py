"""True states behind noisy samples: x' = f(x) holds between nodes, up to process noise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline, make_interp_spline

from pcutools.search._features import Features
from pcutools.search._grid import Grid
from pcutools.search._noise import NoiseLevel
from pcutools.search._recording import Recording
from pcutools.search._resolution import Resolution
from pcutools.search._smoothing import smooth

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
    sampling : the step between samples.
    quietest : (states,), the least that `additive` may become. While the law is still wrong,
        process noise would otherwise take over the measurement noise as well.
    """

    grid: Grid
    features: Features
    samples: np.ndarray
    states: np.ndarray
    inputs: np.ndarray
    additive: np.ndarray
    relative: np.ndarray
    process: np.ndarray
    sampling: float
    quietest: np.ndarray

    @classmethod
    def resolved(cls, resolution: Resolution, order: int, *, most_nodes: int) -> HiddenStates:
        """Smooth the samples onto nodes. Of a long recording, take stretches."""
        recording = resolution.recording.excerpt(most_nodes * resolution.step)
        d = recording.n_states
        if np.isnan(recording.values).all(axis=0).any():
            recording = resolution.recording
        grid, noise = (
            Grid.covering(recording, resolution.step, logarithmic=resolution.logarithmic),
            resolution.noise[:d],
        )
        samples = recording.values[:, :d]
        states = np.stack([_curve(grid, samples[:, j], noise[j]) for j in range(d)], axis=1)
        inputs = _resampled(recording, grid)
        additive = np.array([level.additive for level in noise])
        relative = np.array([level.relative for level in noise])
        if order == 2:
            typical = additive + relative * (np.abs(states) ** 2).mean(axis=0)
            additive = np.concatenate([additive, typical / np.median(grid.pace) ** 2])
            relative = np.concatenate([relative, np.zeros(d)])
            states = np.concatenate([states, grid.slopes(states)], axis=1)
            samples = np.concatenate([samples, np.full_like(samples, np.nan)], axis=1)
        features = Features.of(np.concatenate([states, inputs], axis=1), run=grid.run)
        typical = additive + relative * (np.abs(states) ** 2).mean(axis=0)
        # Until there is a law, every change of state counts as process noise.
        process = np.maximum((np.abs(grid.difference @ states) ** 2).mean(axis=0) / typical, 1e-4)
        process[: d * (order - 1)] = 1e-3
        trusted = np.tile(resolution.white[:d], order)
        quietest = 0.5 * additive * trusted
        return cls(
            grid,
            features,
            samples,
            states,
            inputs,
            additive,
            relative,
            process,
            resolution.sampling,
            quietest,
        )

    @cached_property
    def x(self) -> np.ndarray:
        """States and inputs at the nodes."""
        return np.concatenate([self.states, self.inputs], axis=1)

    @cached_property
    def variance(self) -> np.ndarray:
        """(nodes, states): the variance of one measurement at each node."""
        squares = np.abs(self.states) ** 2
        # Near a zero crossing the state is not known well enough to trust its own small value.
        nearby = self.grid.to_nodes @ (self.grid.to_intervals @ squares)
        signed = self.features.signed[: squares.shape[1]]
        return self.additive + self.relative * np.where(signed, nearby, squares)

    @cached_property
    def errors(self) -> np.ndarray:
        """(samples, states): each sample minus the state behind it."""
        return self.samples - self.grid.interpolation @ self.states

    def misfit(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean error and its weight, which is 0 if it has no sample."""
        weights = 1 / self.variance[self.grid.nearest]
        weights /= np.maximum(np.abs(self.errors) ** 2 * weights / _SPIKE**2, 1.0)
        return self.grid.gathered(self.errors, np.nan_to_num(weights))

    def noise(self, measured: int) -> np.ndarray:
        """(measured, 2): the additive and relative standard deviations of single samples."""
        parts = np.stack([self.additive, self.relative], axis=1)[:measured]
        if self.grid.step > 1.5 * self.sampling:
            # The variances may have been raised to make up for correlation between samples.
            squares = np.abs(self.errors[:, :measured]) ** 2
            shares = squares / self.variance[self.grid.nearest, :measured]
            parts = parts * np.nanmean(np.minimum(shares, _SPIKE**2), axis=0)[:, None]
        return np.sqrt(parts)

    def moved(self, change: np.ndarray) -> HiddenStates:
        """Add `change` to the states."""
        return replace(self, states=self._on_their_side(self.states + change, self.states))

    def halved(self) -> HiddenStates:
        """The same states on nodes twice as close."""
        grid, onto = self.grid.halved()
        nearest = self.states[np.asarray(onto.argmax(axis=1)).ravel()]
        states = self._on_their_side(onto @ self.states, nearest)
        # Nothing corrects the inputs later, so they get a better interpolation than the states.
        inputs = np.zeros((len(grid.t), self.inputs.shape[1]), self.inputs.dtype)
        for run in range(grid.run[-1] + 1) if inputs.size else ():
            known = self.inputs[self.grid.run == run]
            spline = make_interp_spline(np.arange(len(known)), known, k=min(7, len(known) - 1))
            inputs[grid.run == run] = spline(np.arange(2 * len(known) - 1) / 2)
        if not self.features.is_complex:
            one_sign = ~self.features.signed[states.shape[1] :]
            clipped = np.clip(inputs, self.inputs.min(axis=0), self.inputs.max(axis=0))
            inputs = np.where(one_sign, clipped, inputs)
        return replace(self, grid=grid, states=states, inputs=inputs, process=self.process / 2)

    def _on_their_side(self, states: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Keep each variable that has one sign on its side of zero."""
        if self.features.is_complex:
            return states
        d = states.shape[1]
        side = np.where(self.features.negative[:d], -1.0, 1.0)
        kept = side * np.maximum(side * states, 0.1 * side * before)
        return np.where(self.features.signed[:d], states, kept)


def _curve(grid: Grid, samples: np.ndarray, noise: NoiseLevel) -> np.ndarray:
    seen = ~np.isnan(samples)
    level = np.where(seen, np.abs(samples) ** 2, 0.0)
    shift = np.zeros_like(samples)
    for _ in range(2):
        weights = seen / (noise.additive + noise.relative * (level + 1e-3 * level.mean()))
        curve = smooth(*grid.gathered(samples - shift, weights), grid.run)
        fitted = grid.interpolation @ curve
        shift, level = fitted - curve[grid.nearest], np.abs(fitted) ** 2
        if not noise.relative and not shift.any():
            break
    # Smoothing must not carry a variable across a zero that it never reaches.
    for sign in () if np.iscomplexobj(samples) else (1, -1):
        if (least := (sign * samples[seen]).min()) >= 0:
            curve = sign * np.maximum(sign * curve, 0.5 * least)
    return curve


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
        if len(column) > 1.5 * len(inputs):  # a node stands for all the samples near it
            inputs[:, j] += grid.gathered(column - grid.interpolation @ inputs[:, j], 1.0 * seen)[0]
        if not np.iscomplexobj(column) and column[seen].min() >= 0:
            inputs[:, j] = np.maximum(inputs[:, j], column[seen].min())
    return inputs
