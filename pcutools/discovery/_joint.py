"""A model and the hidden states behind noisy samples, refined together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pcutools.problems import HiddenStates, Problem, Rules, Whitening, stacked
from pcutools.terms import Power, Term, differentiate, evaluate
from pcutools.training import Candidate, Workspace, unit_columns

_PROBES = 8
# Process noise falls no lower than this share of the measurement variance.
_LEAST_PROCESS = 4e-6
# An unmeasured state is held to its last value with this multiple of a measurement's variance.
_UNMEASURED = 1e4


@dataclass(frozen=True)
class JointFit:
    """One linearisation of states and equations. Its methods return the next."""

    hidden: HiddenStates
    equations: tuple[Candidate, ...]
    rules: Sequence[Rules]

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
        return np.nan_to_num(evaluate(self.terms, self.hidden.x), nan=0, posinf=0, neginf=0)

    @cached_property
    def defects(self) -> np.ndarray:
        """(intervals, states): the change in the states that the equations do not account for."""
        grid = self.hidden.grid
        return grid.difference @ self.hidden.states - grid.integral @ self.rates

    @cached_property
    def _noise(self) -> _Noise:
        hidden, grid = self.hidden, self.hidden.grid
        variance = hidden.variance()
        misfit, weights = hidden.misfit(variance)
        measured = weights > 0
        loose = variance * np.maximum(_UNMEASURED, 100 * hidden.process)
        measurement = np.where(measured, 1 / np.where(measured, weights, 1), loose)
        process = abs(grid.difference) @ variance / 2 * hidden.process
        quadrature = np.abs(grid.integral_error @ self.rates) ** 2
        return _Noise(misfit, measured, measurement, process, quadrature)

    @cached_property
    def whitening(self) -> Whitening:
        hidden, noise = self.hidden, self._noise
        d = hidden.states.shape[1]
        jacobian = differentiate(self.terms, hidden.x)[:, :, :d]
        jacobian = np.nan_to_num(jacobian, nan=0, posinf=0, neginf=0)
        return Whitening(hidden.grid, jacobian, noise.measurement, noise.process + noise.quadrature)

    @cached_property
    def residual(self) -> np.ndarray:
        """The whitened residual of the samples themselves, as one column."""
        moved = self.whitening.sensitivity @ self._noise.misfit.ravel()
        return self.whitening.whiten((self.defects.ravel() + moved)[:, None])

    @cached_property
    def space(self) -> Workspace:
        """Evaluates units at the nodes."""
        x = self.hidden.x
        problem = Problem.pointwise(
            self.hidden.features, x, np.zeros((len(self.equations), len(x)))
        )
        return Workspace(problem, self.rules, torch.device("cpu"))

    def whitened(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Integrate and whiten each equation's (k, nodes) columns, side by side."""
        integral = self.hidden.grid.integral
        parts = [(self.first + e, integral @ part.T) for e, part in enumerate(columns)]
        return self.whitening.whiten(stacked(parts, self.hidden.states.shape[1]))

    @cached_property
    def design(self) -> np.ndarray:
        """The whitened columns of every coefficient and free weight."""
        return self.whitened([unit_columns(self.space, c) for c in self.equations])

    @cached_property
    def _step(self) -> np.ndarray:
        norms = np.linalg.norm(self.design, axis=0) + 1e-300
        design = self.design / norms
        gram = design.conj().T @ design + 1e-12 * np.eye(len(norms))
        return np.linalg.solve(gram, design.conj().T @ self.residual)[:, 0] / norms

    @cached_property
    def chi_squared(self) -> float:
        """The misfit with the best states, at the present coefficients."""
        value = float(np.linalg.norm(self.residual) ** 2)
        return value if np.isfinite(value) else np.inf

    @property
    def promised(self) -> float:
        """How far a step in the coefficients would lower `chi_squared`."""
        return float(np.linalg.norm(self.design @ self._step) ** 2)

    def stepped(self, *, learn_noise: bool, length: float = 1.0) -> JointFit:
        """Take a Gauss-Newton step in the coefficients, the free weights and the states."""
        equations, start = [], 0
        steps = []
        for c in self.equations:
            step = self._step[start : start + c.size + c.n_free]
            start += len(step)
            steps.append((step[: c.size], step[c.size :] / c.coefficients[np.nonzero(c.free)[0]]))
        length /= max(1.0, *(2 * np.abs(turn).max(initial=0) for _, turn in steps))
        for c, rules, (change, turn) in zip(self.equations, self.rules, steps, strict=True):
            weights = c.weights.copy()
            weights[c.free] += length * turn
            exponents = weights[:, : len(rules.lower)].real
            np.clip(
                exponents, rules.lower, rules.upper, exponents, where=c.free[:, : len(rules.lower)]
            )
            equations.append(
                Candidate(c.equation, weights, c.free, c.coefficients + length * change)
            )
        white = self.residual - length * (self.design @ self._step)[:, None]
        in_states, _ = self._pulls(white)
        change = self._noise.misfit - self._noise.measurement * in_states[:, :, 0]
        hidden = self.hidden.moved(length * change)
        if learn_noise:
            hidden = self._with_learnt_noise(hidden, white)
        return JointFit(hidden, tuple(equations), self.rules)

    def _pulls(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The force of whitened residuals on each state and on each interval."""
        d = self.hidden.states.shape[1]
        weighed = self.whitening.weigh(white)
        in_states = (weighed.conj().T @ self.whitening.sensitivity).conj().T
        return in_states.reshape(-1, d, white.shape[1]), weighed.reshape(-1, d, white.shape[1])

    def _energies(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parts of χ² put down to each state's measurement noise and to its process noise."""
        noise = self._noise
        in_states, in_intervals = (np.abs(pull) ** 2 for pull in self._pulls(white))
        return (
            np.einsum("nd,ndk->dk", noise.measurement * noise.measured, in_states),
            np.einsum("nd,ndk->dk", noise.process, in_intervals),
        )

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Each equation's part of `chi_squared`, and the number of nodes measured for it."""
        d = len(self.equations)
        share = np.add(*self._energies(self.residual)).reshape(-1, d).sum(axis=0)
        return share, self._noise.measured.sum(axis=0)[:d]

    def _with_learnt_noise(self, hidden: HiddenStates, white: np.ndarray) -> HiddenStates:
        """Move both kinds of noise toward their highest likelihood.

        There each explains as much of χ² as it does for residuals that are truly white.
        """
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (len(white), _PROBES))
        measurement, process = self._energies(np.concatenate([white, probes], axis=1))
        # Half an observation on each side keeps a part that explains nothing where it is.
        louder = (measurement[:, 0] + 2) / (measurement[:, 1:].mean(axis=1) + 2)
        louder = np.clip(louder, 0.3, 3.0)
        ratio = process[:, 0] / (process[:, 1:].mean(axis=1) + 1e-300)
        factor = np.clip(np.where(ratio < 1, ratio**2.5, ratio), 0.03, 30.0) / louder
        least = 1e-3 if hidden.features.is_complex else _LEAST_PROCESS
        process = np.clip(hidden.process * factor, least, 1e12)
        process[: self.first] = _LEAST_PROCESS  # a position's rate is its velocity, exactly
        floor = 1e-13 * hidden.features.scales[: len(louder)] ** 2
        additive = np.maximum(hidden.additive * louder, floor)
        return replace(
            hidden, additive=additive, relative=hidden.relative * louder, process=process
        )

    def refined(self, *, steps: int, learn_noise: bool) -> JointFit:
        """Step until little changes."""
        current = self
        for _ in range(steps):
            following = current.stepped(learn_noise=learn_noise)
            rows = following.shares[1].sum() if learn_noise else 0
            if not following.chi_squared < 3 * max(current.chi_squared, rows):
                following = current.stepped(learn_noise=False, length=0.3)
                if not following.chi_squared < current.chi_squared:
                    break
            change = np.log(following.hidden.process / current.hidden.process)
            calm = np.abs(change).max() < 0.5
            if not learn_noise:
                calm = abs(following.chi_squared - current.chi_squared) < 0.5
            current = following
            if calm and current.promised < 0.5:
                break
        return current


@dataclass(frozen=True)
class _Noise:
    misfit: np.ndarray  # (nodes, states), sample minus state
    measured: np.ndarray
    measurement: np.ndarray  # its variance
    process: np.ndarray  # (intervals, states), variances
    quadrature: np.ndarray
