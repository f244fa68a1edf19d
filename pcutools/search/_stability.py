"""Stability selection: the forward search for one product unit, repeated on resamples.

A single unit is linear in the logarithms, so every equation of a resample shares one Gram matrix.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

_OFFERED = 0.4  # the share of variables that an equation may choose from in one resample
_FACTORS = 5
_FOLDS = 16
_ENTRIES = 1_000_000


def stable_gains(
    features: Tensor, targets: Tensor, allowed: Tensor, *, resamples: int, seed: int
) -> Tensor:
    """How much of each equation's variance each variable explains, on average over resamples.

    A resample takes half of the rows, and offers each equation a part of the variables, so that
    a variable with a close substitute is still chosen now and then.

    Parameters
    ----------
    features : (rows, variables)
    targets : (rows, equations)
    allowed : (equations, variables)

    Returns
    -------
    (equations, variables)
    """
    rng, device = np.random.default_rng(seed), features.device
    # Rows are read once: a resample adds up the moments of half of these folds.
    folds = np.array_split(rng.permutation(len(features)), _FOLDS)
    moments = [_moments(features, targets, torch.from_numpy(f).to(device)) for f in folds]
    stacks = [torch.stack(part) for part in zip(*moments, strict=True)]
    total = torch.zeros_like(allowed, dtype=features.dtype)
    together = max(1, _ENTRIES // max(allowed.numel(), allowed.shape[1] ** 2))
    for start in range(0, resamples, together):
        count = min(together, resamples - start)
        halves = rng.permuted(np.tile(np.arange(_FOLDS) % 2.0, (count, 1)), axis=1)
        chosen = torch.from_numpy(halves).to(device)
        offered = torch.from_numpy(rng.random((count, *allowed.shape)) < _OFFERED).to(device)
        gram, overlaps = _correlations(*(torch.tensordot(chosen, s, 1) for s in stacks))
        total += _forward(gram, overlaps, offered & allowed).sum(dim=0)
    return total / resamples


def _moments(features: Tensor, targets: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    x, y = features[rows], targets[rows]
    x = torch.cat([x.new_ones(len(x), 1), x], dim=1)
    return x.mT @ x, y.mT @ x, y.square().sum(dim=0)


def _correlations(xx: Tensor, yx: Tensor, yy: Tensor) -> tuple[Tensor, Tensor]:
    count = xx[:, :1, :1].clamp(min=1)
    x_mean, y_mean = xx[:, :1, 1:] / count, yx[:, :, :1] / count
    xx = xx[:, 1:, 1:] / count - x_mean.mT * x_mean
    yx = yx[:, :, 1:] / count - y_mean * x_mean
    variances = xx.diagonal(dim1=1, dim2=2)[:, None], yy[:, :, None] / count - y_mean.square()
    x_scale, y_scale = (torch.where(v > 1e-10, v.rsqrt(), 0.0) for v in variances)
    return xx * x_scale * x_scale.mT, yx * x_scale * y_scale


def _forward(gram: Tensor, overlaps: Tensor, offered: Tensor) -> Tensor:
    """Orthogonal least squares on (resamples, equations, variables) at once."""
    gains, norms = torch.zeros_like(overlaps), torch.ones_like(overlaps)
    resample = torch.arange(len(gram), device=gram.device)[:, None]
    basis: list[Tensor] = []
    for _ in range(_FACTORS):
        scores = torch.where(offered & (norms > 1e-6), overlaps.square() / norms, 0.0)
        gain, pick = scores.max(dim=2, keepdim=True)
        gains.scatter_add_(2, pick, gain)
        column = gram[resample, pick[:, :, 0]]
        for earlier in basis:
            column.addcmul_(earlier, earlier.gather(2, pick), value=-1)
        scale = torch.where(gain > 0, norms.gather(2, pick).rsqrt(), 0.0)
        basis.append(column.mul_(scale))
        overlaps = overlaps.addcmul(column, overlaps.gather(2, pick) * scale, value=-1)
        norms.addcmul_(column, column, value=-1)
    return gains
