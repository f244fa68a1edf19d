"""The rows that Adam trains on, and the gradient of a network's error there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcutools.adam._network import principal_log
from pcutools.problems import Problem

_MOST_ROWS = 4096


class Minibatch(NamedTuple):
    """B rows from each of T problems with E equations and m inputs, in single precision.

    With exponents laid out as (real, imaginary) pairs, one real product with `sizes` gives
    ln|unit| and one with `angles` gives arg(unit). Real exp, cos and sin are vectorised, and
    their complex counterparts are not.
    """

    sizes: Tensor  # (T, 2m, B)
    angles: Tensor  # (T, 2m, B)
    slopes: Tensor  # (T, 1, B, 1 + m), complex: 1 and the logarithms
    targets: Tensor  # (T, E, B), complex
    weights: Tensor  # (T, E, B), with squares that sum to about 1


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
        logs = principal_log(torch.from_numpy(network_inputs(problem)[rows]))
        targets = problem.targets / target_scales(problem)[:, None]
        weights = _row_weights(problem) / np.sqrt(size)
        parts.append(
            (
                logs.to(torch.complex64),
                torch.from_numpy(targets.T[rows].astype(np.complex64)).mT,
                torch.from_numpy(weights.T[rows].astype(np.float32)).mT,
            )
        )
    logs, aims, shares = (torch.stack(part, dim=1).to(device) for part in zip(*parts, strict=True))
    conjugates = logs.conj().resolve_conj()
    sizes, angles = (
        torch.view_as_real(z).flatten(3).mT.contiguous() for z in (conjugates, 1j * conjugates)
    )
    slopes = torch.cat([torch.ones_like(logs[..., :1]), logs], dim=3)[:, :, None]
    tensors = zip(sizes, angles, slopes, aims.contiguous(), shares.contiguous(), strict=True)
    return [Minibatch(*group) for group in tensors]


def error_and_gradient(parameters: Tensor, batch: Minibatch) -> tuple[Tensor, Tensor]:
    """Each equation's RMS error, and its gradient by the parameters.

    `parameters` is (T, E, K, 1 + m, 2): for each of K units the coefficient and then the
    exponents, as pairs of real numbers. The gradient has that shape, and the error is (T, E, 1).
    """
    trials, equations, width = parameters.shape[:3]
    exponents = parameters[..., 1:, :].reshape(trials, equations * width, -1)
    size = torch.bmm(exponents, batch.sizes).clamp_(-20.0, 10.0).exp_()
    angle = torch.bmm(exponents, batch.angles)
    units = torch.complex(angle.cos().mul_(size), angle.sin_().mul_(size))
    units = units.view(trials * equations, width, -1)
    coefficients = torch.view_as_complex(parameters)[..., :1]
    outputs = torch.bmm(coefficients.reshape(-1, 1, width), units).view_as(batch.targets)
    residual = torch.view_as_real(outputs.sub_(batch.targets))
    weights = batch.weights[..., None]
    error = torch.linalg.vector_norm(residual.mul_(weights), dim=(2, 3), keepdim=True)
    residual.mul_(weights / (error + 1e-12))
    # This is the conjugate of the gradient, which spares conjugating the large tensor of units.
    pulls = outputs.conj_physical_()[..., None] * batch.slopes
    gradient = torch.bmm(units, pulls.flatten(0, 1)).view(trials, equations, width, -1)
    gradient[..., 1:] *= coefficients
    return error[..., 0], torch.view_as_real(gradient.conj_physical_())
