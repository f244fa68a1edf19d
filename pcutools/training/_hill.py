"""Sums of product units whose factors may saturate, fitted in batches by Levenberg-Marquardt.

With z = (x/K)^n, a factor is z/(1 + z), which represses when n < 0, or the plain power z.
Coefficients are never negative, so such a sum can be a rate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

# From 1 up, a factor has a finite slope at x = 0.
EXPONENTS = (1.0, 8.0)
_REACH = 2.0  # how far ln K may lie outside the data
_ZERO = 1e-9
_BATCH_ENTRIES = 600_000


def log_levels(x: np.ndarray) -> np.ndarray:
    """ln x for levels whose mean is about 1, with zeros raised to a negligible level."""
    return np.log(np.maximum(x, _ZERO))


@dataclass(frozen=True, eq=False)
class HillSum:
    """c[0] + Σ c[1 + t] · (the product of the factors whose `unit` is t), for one equation.

    Attributes
    ----------
    variable, unit, saturates, exponent, log_threshold : (factors,)
    coefficients : (1 + factors,), with zeros for the units that do not exist.
    """

    equation: int
    variable: np.ndarray
    unit: np.ndarray
    saturates: np.ndarray
    exponent: np.ndarray
    log_threshold: np.ndarray
    coefficients: np.ndarray
    rss: float = np.inf

    @classmethod
    def constant(cls, equation: int) -> HillSum:
        whole, real = np.zeros(0, int), np.zeros(0)
        return cls(equation, whole, whole, np.zeros(0, bool), real, real, np.ones(1))

    @property
    def size(self) -> int:
        return len(self.variable)

    @cached_property
    def variables(self) -> frozenset[int]:
        return frozenset(self.variable.tolist())

    @cached_property
    def key(self) -> tuple[tuple[tuple[int, bool, bool], ...], ...]:
        """The structure, whatever the order of its units and factors."""
        units: dict[int, list[tuple[int, bool, bool]]] = {}
        columns = self.unit, self.variable, self.saturates, self.exponent > 0
        for unit, variable, saturates, rises in zip(*(c.tolist() for c in columns), strict=True):
            units.setdefault(unit, []).append((variable, saturates, rises))
        return tuple(sorted(tuple(sorted(factors)) for factors in units.values()))

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sum and its derivative through each factor, given their levels (factors, rows)."""
        logs, exponent = log_levels(x), self.exponent[:, None]
        power = exponent * (logs - self.log_threshold[:, None])
        crowding = self.saturates[:, None] * np.logaddexp(0, power)
        member = self.unit == np.arange(-1, self.size)[:, None]
        units = self.coefficients[:, None] * np.exp(member @ (power - crowding))
        return units.sum(axis=0), units[1 + self.unit] * exponent * np.exp(-crowding - logs)

    def grown(
        self, variable: int, unit: int, saturates: bool, exponent: float, log_threshold: float
    ) -> HillSum:
        """Add a factor to a unit. A negative `unit` starts a new one."""
        if unit < 0:
            unit = int(self.unit.max(initial=-1)) + 1
        return HillSum(
            self.equation,
            np.append(self.variable, variable),
            np.append(self.unit, unit),
            np.append(self.saturates, saturates),
            np.append(self.exponent, exponent),
            np.append(self.log_threshold, log_threshold),
            np.append(self.coefficients, 0.0),
        )

    def only(self, keep: np.ndarray) -> HillSum:
        """Drop the other factors."""
        units, unit = np.unique(self.unit[keep], return_inverse=True)
        coefficients = np.zeros(1 + len(unit))
        coefficients[: 1 + len(units)] = self.coefficients[np.append(0, 1 + units)]
        factors = self.saturates[keep], self.exponent[keep], self.log_threshold[keep]
        return HillSum(self.equation, self.variable[keep], unit, *factors, coefficients)


@dataclass(frozen=True)
class HillProblem:
    """Minimise ``‖weights · (targets − sum)‖²``. All three are (variables or equations, rows)."""

    logs: Tensor  # ln x, finite
    targets: Tensor
    weights: Tensor

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.logs.device)


class HillBatch:
    """Sums with equally many factors. Parameters are the coefficients, then n, then ln K."""

    def __init__(self, problem: HillProblem, sums: Sequence[HillSum]) -> None:
        def stacked(name: str) -> Tensor:
            return problem.tensor(np.array([getattr(one, name) for one in sums]))

        self.size = size = sums[0].size
        self.logs = problem.logs[stacked("variable")]
        self.weights = problem.weights[stacked("equation")]
        self.targets = problem.targets[stacked("equation")] * self.weights
        self.saturates = stacked("saturates").double()[:, :, None]
        units = torch.arange(-1, size, device=self.logs.device)
        self.member = (stacked("unit")[:, None] == units[:, None]).double()
        self.exists = self.member.any(dim=2) | (units < 0)
        exponent = stacked("exponent")
        self.start = torch.cat([stacked("coefficients"), exponent, stacked("log_threshold")], 1)
        self.rises = exponent > 0
        self.free = torch.cat([self.exists, exponent != 0, stacked("saturates")], dim=1)

    def bounds(self) -> tuple[Tensor, Tensor]:
        low, high = EXPONENTS
        zero = torch.zeros_like(self.start[:, : self.size + 1])
        shift = ~self.rises * (low + high) + zero[:, 1:]
        top = self.logs.amax(dim=2)
        absent = self.logs < np.log(2 * _ZERO)
        bottom = self.logs.masked_fill(absent, torch.inf).amin(dim=2).clamp(top - 7, top)
        # Between a count of 0 and one of 1 there are no data, and a threshold could make any slope.
        lower = torch.cat([zero, low - shift, bottom - _REACH * ~absent.any(dim=2)], dim=1)
        return lower, torch.cat([zero + torch.inf, high - shift, top + _REACH], dim=1)

    def columns(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted derivatives by each parameter, units first, and the residual."""
        k = self.size
        coefficients, exponent, threshold = parameters[:, :, None].split([k + 1, k, k], dim=1)
        columns = self.logs.new_empty(len(parameters), 3 * k + 1, self.targets.shape[1])
        distance = self.logs - threshold
        power = (exponent * distance).clamp_(-100, 100)
        crowding = power.exp().mul_(self.saturates).add_(1)
        units = (self.member @ power.sub_(crowding.log())).exp_()
        units = torch.mul(units, self.weights[:, None], out=columns[:, : k + 1])
        shares = ((self.member * coefficients).mT @ units).div_(crowding)
        torch.mul(shares, distance, out=columns[:, k + 1 : 2 * k + 1])
        torch.mul(shares, -exponent, out=columns[:, 2 * k + 1 :])
        return columns, self.targets - (coefficients.mT @ units)[:, 0]

    def linearised(self, parameters: Tensor) -> list[Tensor]:
        """The parameters with their sum of squares, Gram matrix and downhill gradient."""
        columns, residual = self.columns(parameters)
        rss = residual.square().sum(dim=1).nan_to_num(torch.inf, torch.inf)
        return [parameters, rss, columns @ columns.mT, (residual[:, None] @ columns.mT)[:, 0]]


def hill_batches(
    problem: HillProblem, sums: Sequence[HillSum], *, extra: int = 0
) -> Iterator[tuple[list[int], HillBatch]]:
    """Batch sums by size, leaving room for `extra` more columns each."""
    for size in sorted({one.size for one in sums}):
        alike = [i for i, one in enumerate(sums) if one.size == size]
        length = max(1, _BATCH_ENTRIES // ((3 * size + 1 + extra) * problem.logs.shape[1]))
        for start in range(0, len(alike), length):
            group = alike[start : start + length]
            yield group, HillBatch(problem, [sums[i] for i in group])


def scaled_factor(gram: Tensor, free: Tensor, damping: Tensor | float) -> tuple[Tensor, Tensor]:
    """The Cholesky factor of the free part of `gram` on a unit diagonal, and the scales."""
    norms = gram.diagonal(dim1=1, dim2=2)
    scale = torch.where(free & (norms > 1e-200), norms.rsqrt(), 0.0)
    matrix = gram * scale[:, :, None] * scale[:, None, :]
    matrix.diagonal(dim1=1, dim2=2).fill_(1).add_(damping)
    return torch.linalg.cholesky_ex(matrix).L, scale


def _change(gram: Tensor, gradient: Tensor, free: Tensor, damping: Tensor | float) -> Tensor:
    factor, scale = scaled_factor(gram, free, damping)
    change = torch.cholesky_solve((gradient * scale)[:, :, None], factor)[:, :, 0] * scale
    return change.nan_to_num(0.0, 0.0, 0.0)


def _descend(batch: HillBatch, steps: int) -> tuple[Tensor, Tensor]:
    lower, upper = batch.bounds()
    linear = torch.arange(lower.shape[1], device=lower.device) <= batch.size
    start = batch.start.clamp(lower, upper) * ~linear
    _, _, gram, gradient = batch.linearised(start)
    coefficients = _change(gram, gradient, batch.free & linear, 1e-9)
    coefficients = _change(gram, gradient, batch.free & linear & (coefficients > 0), 1e-9)
    # A unit at exactly zero has no tangents, and could never come back.
    state = batch.linearised(start + coefficients.clamp(min=1e-3) * (batch.free & linear))
    damping = torch.full_like(state[1], 1e-3)[:, None]
    for _ in range(steps if batch.size else 1):
        parameters, rss, gram, gradient = state
        free = batch.free & torch.where(gradient > 0, parameters < upper, parameters > lower)
        change = _change(gram, gradient, free, damping)
        change = change / (change * ~linear).abs().amax(dim=1, keepdim=True).clamp(min=1.0)
        trial = batch.linearised((parameters + change).clamp(lower, upper))
        better = trial[1] < rss
        damping = torch.where(better[:, None], damping * 0.2, damping.clamp(min=1e-4) * 10) + 1e-10
        state = [
            torch.where(better.view(-1, *[1] * (new.ndim - 1)), new, old)
            for new, old in zip(trial, state, strict=True)
        ]
    return state[0], state[1]


def fit_hill(problem: HillProblem, sums: Sequence[HillSum], *, steps: int) -> list[HillSum]:
    """Fit coefficients, exponents and thresholds. Results come back in the same order."""
    fitted = list(sums)
    for group, batch in hill_batches(problem, sums):
        parameters, rss = (tensor.cpu().numpy() for tensor in _descend(batch, steps))
        k = batch.size
        for i, row, left in zip(group, parameters, rss.tolist(), strict=True):
            parts = {"exponent": row[k + 1 : 2 * k + 1], "log_threshold": row[2 * k + 1 :]}
            fitted[i] = replace(sums[i], coefficients=row[: k + 1], rss=left, **parts)
    return fitted
