"""A model and the hidden states behind noisy samples, refined together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pcutools.search._candidate import Candidate
from pcutools.search._hidden import HiddenStates
from pcutools.search._problem import Problem
from pcutools.search._projection import unit_columns
from pcutools.search._rules import Rules
from pcutools.search._whitening import Whitening
from pcutools.search._workspace import Workspace
from pcutools.terms import Power, Term, differentiate, evaluate

_PROBES = 6
# Process noise falls no lower than this share of the measurement variance.
_LEAST_PROCESS = 4e-6
# An unmeasured state is held to its last value with this multiple of a measurement's variance.
_UNMEASURED = 1e4


@dataclass(frozen=True)
class _Noise:
    misfit: np.ndarray  # (nodes, states), sample minus state
    measured: np.ndarray
    measurement: np.ndarray  # its variance
    process: np.ndarray  # (intervals, states), variances
    quadrature: np.ndarray


@dataclass(frozen=True)
class JointFit:
    """One linearisation of states and equations. Its methods return the next.

    Whitened columns have a row per interval and state.
    """

    hidden: HiddenStates
    equations: tuple[Candidate, ...]
    rules: Sequence[Rules]
    calm: bool = False  # the step that led here hardly changed the noise

    @property
    def first(self) -> int:
        """The state that equation 0 belongs to. Those before it are positions."""
        return self.hidden.states.shape[1] - len(self.equations)

    @cached_property
    def terms(self) -> list[list[Term]]:
        term = self.hidden.features.term
        known = [[Term(1.0, (Power(self.first + j, 1),))] for j in range(self.first)]
        return known + [list(map(term, c.weights, c.coefficients)) for c in self.equations]

    @cached_property
    def rates(self) -> np.ndarray:
        return _finite(evaluate(self.terms, self.hidden.x))

    @cached_property
    def defects(self) -> np.ndarray:
        """(intervals, states): the change in the states that the equations do not account for."""
        grid = self.hidden.grid
        return grid.difference @ self.hidden.states - grid.integral @ self.rates

    @cached_property
    def _noise(self) -> _Noise:
        hidden, grid = self.hidden, self.hidden.grid
        misfit, weights = hidden.misfit()
        measured = weights > 0
        loose = hidden.variance * np.maximum(_UNMEASURED, 100 * hidden.process)
        measurement = np.where(measured, 1 / np.where(measured, weights, 1), loose)
        process = grid.to_intervals @ hidden.variance * hidden.process
        quadrature = np.abs(grid.integral_error @ self.rates) ** 2
        return _Noise(misfit, measured, measurement, process, quadrature)

    @property
    def too_coarse(self) -> bool:
        """Is the error of integrating between nodes a real part of the noise?"""
        noise, hidden = self._noise, self.hidden
        allowed = noise.process + 0.02 * (hidden.grid.to_intervals @ hidden.variance)
        return bool((noise.quadrature > allowed).mean(axis=0).max() > 0.1)

    @cached_property
    def whitening(self) -> Whitening:
        hidden, noise = self.hidden, self._noise
        jacobian = _finite(differentiate(self.terms, hidden.x)[:, :, : hidden.states.shape[1]])
        return Whitening(hidden.grid, jacobian, noise.measurement, noise.process + noise.quadrature)

    def weigh(self, white: np.ndarray) -> np.ndarray:
        """The adjoint of whitening, as (intervals, states, columns)."""
        weighed = self.whitening.weigh(white)
        return weighed.reshape(*self.defects.shape, white.shape[1])

    @cached_property
    def residual(self) -> np.ndarray:
        """The whitened residual of the samples themselves, as one column."""
        rows = self.defects.ravel() + self.whitening.sensitivity @ self._noise.misfit.ravel()
        return self.whitening.whiten(rows[:, None])

    @cached_property
    def space(self) -> Workspace:
        """Evaluates units at the nodes."""
        x, d = self.hidden.x, len(self.equations)
        problem = Problem.pointwise(self.hidden.features, x, np.zeros((d, len(x))))
        return Workspace(problem, self.rules, torch.device("cpu"))

    def whitened(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Integrate and whiten each equation's (k, nodes) columns, side by side."""
        ends = np.cumsum([len(part) for part in parts])
        columns = np.zeros((ends[-1], *self.defects.shape), self.defects.dtype)
        for state, (part, end) in enumerate(zip(parts, ends, strict=True), self.first):
            columns[end - len(part) : end, :, state] = (self.hidden.grid.integral @ part.T).T
        return self.whitening.whiten(columns.reshape(ends[-1], self.defects.size).T)

    @cached_property
    def design(self) -> np.ndarray:
        """The whitened columns of each equation's coefficients and free weights."""
        return self.whitened([unit_columns(self.space, c) for c in self.equations])

    @cached_property
    def owners(self) -> np.ndarray:
        """The equation of each column of `design`."""
        counts = [c.size + c.n_free for c in self.equations]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def _step(self) -> np.ndarray:
        gram = self.design.conj().T @ self.design
        norms = np.sqrt(gram.diagonal().real) + 1e-150
        gram = gram / norms / norms[:, None] + 1e-12 * np.eye(len(norms))
        return np.linalg.solve(gram, (self.design.conj().T @ self.residual)[:, 0] / norms) / norms

    @cached_property
    def chi_squared(self) -> float:
        """The misfit at these coefficients and the best states; infinite if they run wild."""
        try:
            value = float(np.linalg.norm(self.residual) ** 2)
        except np.linalg.LinAlgError:
            return np.inf
        return value if np.isfinite(value) else np.inf

    @cached_property
    def promised(self) -> float:
        """How far a step in the coefficients would lower `chi_squared`."""
        return float(np.linalg.norm(self.design @ self._step) ** 2)

    def stepped(self, *, learn_noise: bool, length: float = 1.0) -> JointFit:
        """Take a Gauss-Newton step in the coefficients, the free weights and the states."""
        steps = [self._step[self.owners == c.equation] for c in self.equations]
        turns = [
            _finite(step[c.size :] / c.coefficients[np.nonzero(c.free)[0]])
            for c, step in zip(self.equations, steps, strict=True)
        ]
        length /= max(1.0, *(2 * np.abs(turn).max(initial=0) for turn in turns))
        equations = []
        for c, rules, step, turn in zip(self.equations, self.rules, steps, turns, strict=True):
            weights, m = c.weights.copy(), len(rules.lower)
            weights[c.free] += length * turn
            exponents = weights[:, :m].real
            np.clip(exponents, rules.lower, rules.upper, out=exponents, where=c.free[:, :m])
            coefficients = c.coefficients + length * step[: c.size]
            equations.append(Candidate(c.equation, weights, c.free, coefficients))
        white = self.residual - length * (self.design @ self._step)[:, None]
        if learn_noise:
            probes = np.random.default_rng(0).integers(0, 2, (len(white), _PROBES)) * 2.0 - 1
            white = np.concatenate([white, probes], axis=1)
        pulls = self._pulls(white)
        change = self._noise.misfit - self._noise.measurement * pulls[0][:, :, 0]
        hidden = self.hidden.moved(length * change)
        if learn_noise:
            hidden = self._with_learnt_noise(hidden, *self._energies(*pulls, slow=True), length)
        before, after = (np.r_[h.process + 1e-4, h.additive] for h in (self.hidden, hidden))
        calm = learn_noise and bool(np.abs(np.log(after / before)).max() < 0.5)
        return JointFit(hidden, tuple(equations), self.rules, calm)

    def _pulls(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The force of whitened residuals on each state and on each interval."""
        weighed, k = self.weigh(white), white.shape[1]
        in_states = (self.whitening.sensitivity.T @ weighed.reshape(-1, k).conj()).conj()
        return in_states.reshape(*self.hidden.states.shape, k), weighed

    def _energies(
        self, in_states: np.ndarray, in_intervals: np.ndarray, *, slow: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The parts of χ² put down to each state's measurement noise and to its process noise.

        With `slow`, only the slow part of the latter counts: quick errors that cancel out do not
        move the state, whatever their size.
        """
        noise = self._noise
        pushes = np.sqrt(noise.process)[:, :, None] * in_intervals
        if slow and (width := min(len(pushes) // 100, 12)) > 1:
            pushes = np.add.reduceat(pushes, np.arange(0, len(pushes), width))
        return (
            np.einsum("nd,ndk->dk", noise.measurement * noise.measured, np.abs(in_states) ** 2),
            (np.abs(pushes) ** 2).sum(axis=0),
        )

    @property
    def shares(self) -> np.ndarray:
        """Each equation's part of `chi_squared`."""
        energies = np.add(*self._energies(*self._pulls(self.residual)))
        return energies.reshape(-1, len(self.equations)).sum(axis=0)

    @property
    def observations(self) -> np.ndarray:
        """For each equation, the nodes measured, less those that the runs' starts use up."""
        starts = (self.hidden.grid.run[-1] + 1) * (2 if self.first else 1)
        return np.maximum(self._noise.measured.sum(axis=0)[: len(self.equations)] - starts, 1)

    def _with_learnt_noise(
        self, hidden: HiddenStates, measurement: np.ndarray, process: np.ndarray, length: float
    ) -> HiddenStates:
        """Move both kinds of noise toward their highest likelihood.

        There each explains as much of the residual's χ² (column 0) as of the white probes'.
        """
        # Two observations on each side keep a part that explains nothing where it is.
        louder = (measurement[:, 0] + 2) / (measurement[:, 1:].mean(axis=1) + 2)
        louder = np.clip(louder, 0.1, 3.0) ** length
        louder = np.maximum(louder, hidden.quietest / hidden.additive)
        louder[len(self.equations) :] = louder[: self.first]  # velocities follow their positions
        ratio = process[:, 0] / (process[:, 1:].mean(axis=1) + 1e-300)
        factor = np.clip(np.where(ratio < 1, ratio**2.5, ratio), 0.01, 30.0) ** length / louder
        least = 1e-3 if hidden.features.is_complex else _LEAST_PROCESS
        process = np.clip(hidden.process * factor, least, 1e12)
        process[: self.first] = _LEAST_PROCESS  # a position's rate is its velocity, exactly
        floor = 1e-12 * hidden.features.scales[: len(louder)] ** 2
        additive = np.maximum(hidden.additive * louder, floor)
        return replace(
            hidden, additive=additive, relative=hidden.relative * louder, process=process
        )

    def refined(self, *, steps: int, learn_noise: bool) -> JointFit:
        """Step until little changes."""
        current = self
        for _ in range(steps if self.chi_squared < np.inf else 0):
            following = current.stepped(learn_noise=learn_noise)
            usual = current.observations.sum() if learn_noise else 0
            if not following.chi_squared < 3 * max(current.chi_squared, usual):
                following = current.stepped(learn_noise=learn_noise, length=0.3)
                if not following.chi_squared < max(current.chi_squared, 3 * usual):
                    break
            change = following.chi_squared - current.chi_squared + current.promised
            calm = following.calm if learn_noise else abs(change) < 1
            current = following
            if calm and current.promised < 1:
                break
        return current


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0)
