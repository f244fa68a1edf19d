"""A problem on a torch device."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pcutools.search._features import LOG_ZERO
from pcutools.search._problem import Problem
from pcutools.search._rules import Rules
from pcutools.search._score import Scorer


class Workspace:
    """The tensors of one problem, shared by all the candidates that are fitted to it."""

    def __init__(self, problem: Problem, rules: Sequence[Rules], device: torch.device) -> None:
        self.problem, self.rules, self.device = problem, rules, device
        self.features = features = problem.features
        self.scorer = Scorer(problem)
        # (1 or equations, width, samples)
        sets = problem.x.swapaxes(0, 1) if problem.x.ndim == 3 else [problem.x]
        table = (
            features.table(sets[0])[None]
            if len(sets) == 1
            else np.stack([*map(features.table, sets)])
        )
        self.table = self.tensor(table)
        # A unit that is 0 there has no tangent, and one that is not must get a finite one.
        self.slopes = self.table
        if features.has_zero.any():
            self.slopes = self.tensor(np.where(table.real == LOG_ZERO, -10.0, table))
        self.weights = self.tensor(problem.weights)
        self.targets = self.tensor((problem.targets * problem.weights).astype(features.dtype))
        self.operator = None
        if problem.operator is not None:
            self.operator = self.tensor(problem.operator.astype(features.dtype, copy=False))

    @cached_property
    def ranges(self) -> np.ndarray:
        """The range of each feature: enormous for the logarithm of a variable with zeros."""
        return (self.table.real.amax(dim=(0, 2)) - self.table.real.amin(dim=(0, 2))).cpu().numpy()

    @cached_property
    def balance(self) -> np.ndarray:
        """For each real variable, the share of samples that have its rarer sign."""
        negative = (self.problem.x < 0).mean(axis=0)
        return np.minimum(negative, 1 - negative)

    def slow_waves(self, weights: np.ndarray, *, turn: float) -> np.ndarray:
        """Which units have a wave that turns by less than this angle over the data.

        A wave in x itself may turn a third as far: small swings of a pendulum are still a sine.
        """
        at = self.features.layout
        if not weights[..., at.twist.start : at.frequency.stop].any():
            return np.zeros(weights.shape[:-1], bool)
        turns = np.abs(weights[..., at.twist]) @ self.ranges[at.twist]
        turns += 3 * np.abs(weights[..., at.frequency]) @ self.ranges[at.frequency]
        return (turns > 0) & (turns < turn)

    def unsaturated(self, weights: np.ndarray) -> bool:
        """Does a gate stay so far from its threshold that it is a plain power in disguise?"""
        gate = self.features.layout.gate
        if not weights[:, gate].any():
            return False
        arguments = self.tensor(weights[:, gate]) @ self.table[0, gate]
        return bool(((arguments.amax(dim=1) < -3) | (arguments.amin(dim=1) > 3)).any())

    def faint_frequencies(self, weights: np.ndarray) -> np.ndarray:
        """Which frequencies hardly turn their wave. They are another term's first-order trace."""
        block = self.features.layout.frequency
        turns = np.abs(weights[..., block]) * self.ranges[block]
        return (turns > 0) & (turns < 0.2)

    def tensor(self, array: np.ndarray) -> Tensor:
        # CUDA has read an unpinned array by the time this returns, so there is no need to wait.
        host = torch.from_numpy(array if array.flags.carray else array.copy())
        return host.to(self.device, non_blocking=True)

    def transformed(self, values: Tensor, equations: np.ndarray) -> Tensor:
        """Turn (B, columns, samples), sorted by equation, into weighted (B, columns, rows)."""
        if self.operator is None:
            rows = values
        elif len(self.operator) == 1:
            rows = values @ self.operator[0]
        else:
            present, counts = np.unique(equations, return_counts=True)
            parts = values.split(counts.tolist())
            rows = torch.cat([p @ self.operator[e] for e, p in zip(present, parts, strict=True)])
        return rows.mul_(self.weights[self.tensor(equations), None])


def to_host(*tensors: Tensor) -> list[np.ndarray]:
    """The tensors as arrays. A GPU is waited for once, and not after each copy."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream(tensors[0].device).synchronize()
    return [copy.numpy() for copy in copies]


def squares(vectors: Tensor) -> Tensor:
    """Elementwise squared magnitude, real for real and complex input."""
    return vectors.real.square() + vectors.imag.square() if vectors.is_complex() else vectors**2
