"""A problem on a torch device, and the values of units there."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pcutools.problems import LOG_ZERO, Problem, Rules
from pcutools.training._score import Scorer

# Below this many operations in one step of the search, a GPU spends its time launching kernels.
_WORTH_A_GPU = 2e8


def choose_device(device: str | torch.device, problem: Problem) -> torch.device:
    """Resolve ``"auto"``, and refuse devices that cannot compute in float64."""
    if device == "auto":
        work = problem.n_equations * problem.features.n_variables**2 * problem.x.shape[0] * 12
        device = "cuda" if work > _WORTH_A_GPU and torch.cuda.is_available() else "cpu"
    if not isinstance(device, str | torch.device) or str(device).split(":")[0] not in (
        "cpu",
        "cuda",
    ):
        raise ValueError(f"device must be 'auto', 'cpu' or 'cuda', got {device!r}.")
    chosen = torch.device(device)
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device={device!r}, but torch finds no such GPU. Use device='cpu'.")
    return chosen


class Workspace:
    """The tensors of one problem, shared by all the candidates that are fitted to it."""

    def __init__(self, problem: Problem, rules: Sequence[Rules], device: torch.device) -> None:
        self.problem, self.rules, self.device = problem, rules, device
        self.features = features = problem.features
        self.scorer = Scorer(problem)
        table = features.table(problem.x)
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
    def log_ranges(self) -> np.ndarray:
        """The range of ln|x| for each variable: enormous for one with zeros."""
        logs = self.table[: self.features.n_variables].real
        return (logs.amax(dim=1) - logs.amin(dim=1)).cpu().numpy()

    def slow_waves(self, weights: np.ndarray, *, turn: float) -> np.ndarray:
        """Which units have a wave that turns by less than this angle over the data."""
        frequencies = weights[..., 2 * self.features.n_exponents : -1]
        if not frequencies.any():
            return np.zeros(weights.shape[:-1], bool)
        turns = np.abs(frequencies) @ self.log_ranges
        return (turns > 0) & (turns < turn)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)

    def values(self, weights: Tensor, *, waves: bool = True) -> tuple[Tensor, Tensor | None]:
        """Units at the samples and, with `waves`, their derivatives by phase."""
        m = self.features.n_exponents
        power = weights[..., :m] @ self.table[:m]
        (power.real if power.is_complex() else power).clamp_(max=150.0)
        size = power.exp_()
        if self.features.is_complex or not (waves or self.features.signed.any()):
            return size, None
        angle = weights[..., m:] @ self.table[m:]
        turned = -size * angle.sin() if waves else None
        return size.mul_(angle.cos_()), turned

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


def squares(vectors: Tensor) -> Tensor:
    """Elementwise squared magnitude, real for real and complex input."""
    return vectors.real.square() + vectors.imag.square() if vectors.is_complex() else vectors**2
