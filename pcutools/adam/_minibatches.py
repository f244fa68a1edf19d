"""The rows that Adam trains on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcutools.adam._network import Logarithms, principal_log
from pcutools.search._problem import Problem

_MOST_ROWS = 4096


class Minibatch(NamedTuple):
    """B rows from each of T problems with E equations and m inputs, in single precision."""

    inputs: Logarithms
    slopes: Tensor  # (T, 1, B, 1 + m), complex: 1 and the logarithms
    targets: Tensor  # (T, E, B), complex
    weights: Tensor  # (T, E, B), with squares that sum to about 1

    def of(self, problems: Tensor) -> Minibatch:
        """The rows of some of the problems."""
        inputs = Logarithms(*(part[problems] for part in self.inputs))
        return Minibatch(inputs, *(part[problems] for part in self[1:]))


def network_inputs(problem: Problem) -> np.ndarray:
    """The scaled variables, with their magnitudes beside them if they are complex."""
    features = problem.features
    x = problem.x / np.where(features.negative, -features.scales, features.scales)
    return (np.hstack([x, np.abs(x)]) if features.is_complex else x) + 0j


def target_scales(problem: Problem) -> np.ndarray:
    """The RMS of each equation's target."""
    weights = _row_weights(problem)
    return np.sqrt((np.abs(problem.targets * weights) ** 2).mean(axis=1)) + 1e-300


def _row_weights(problem: Problem) -> np.ndarray:
    """Poor rows count less. Precise ones do not count more, or they would swamp a minibatch."""
    typical = np.median(problem.weights, axis=1, keepdims=True)
    weights = np.minimum(problem.weights, np.where(typical > 0, typical, np.inf))
    return weights / np.sqrt((weights**2).mean(axis=1, keepdims=True))


def minibatches(
    problems: Sequence[Problem],
    generators: Sequence[np.random.Generator],
    size: int,
    device: torch.device,
) -> list[Minibatch]:
    """Deal each problem's shuffled rows into minibatches, repeating them if they are few."""
    count = max(1, _MOST_ROWS // size)
    parts = []
    for problem, rng in zip(problems, generators, strict=True):
        n = len(problem.x)
        shuffles = [rng.permutation(n) for _ in range(-(-count * size // n))]
        rows = np.concatenate(shuffles)[: count * size].reshape(count, size)
        targets = problem.targets / target_scales(problem)[:, None]
        weights = _row_weights(problem) / np.sqrt(size)
        parts.append(
            (
                network_inputs(problem).astype(np.complex64)[rows],
                targets.astype(np.complex64)[:, rows].swapaxes(0, 1),
                weights.astype(np.float32)[:, rows].swapaxes(0, 1),
            )
        )
    x, aims, shares = (
        torch.from_numpy(np.stack(part, axis=1)).to(device).contiguous()
        for part in zip(*parts, strict=True)
    )
    logs = principal_log(x)
    inputs = map(Logarithms, *Logarithms.of(logs))
    slopes = torch.cat([torch.ones_like(logs[..., :1]), logs], dim=3)[:, :, None]
    return [*map(Minibatch, inputs, slopes, aims, shares)]
