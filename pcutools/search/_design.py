"""The columns of a batch of candidates, and their inner products."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcutools.search._candidate import Batch
from pcutools.search._layout import ANGLE
from pcutools.search._values import Values
from pcutools.search._workspace import Workspace

_JITTER = 1e-14  # on a unit diagonal: keeps equal units from stopping the Cholesky factorisation
_MANY_FREE = 64  # weights, below which the Gram matrix is a small part of a step


class Linearised(NamedTuple):
    """K units with P tangents, on N rows."""

    units: Tensor  # (B, K, N)
    gram: Tensor  # (B, K + P, K + P), with a unit diagonal
    scale: Tensor  # (B, K + P), of the columns in `gram`
    overlaps: Callable[[Tensor], Tensor]  # from (B, 1, N) to its products with all columns


def design_for(space: Workspace, batch: Batch, keep: np.ndarray | slice = slice(None)) -> Design:
    """The design that is quickest for these candidates of the batch."""
    if batch.slot.shape[1] > _MANY_FREE and space.operator is None and len(space.table) == 1:
        slots = batch.free.any(axis=(0, 1))
        full = batch.weights.shape[1] * slots.sum() < 1.5 * batch.slot.shape[1]
        if full and (space.features.layout.part[slots] == ANGLE).all():
            return WaveDesign(space, batch, keep)
    return Design(space, batch, keep)


class Design:
    """Builds the columns of a batch: its units, then their tangents along the free weights."""

    damping_factors = (0.1, 12.0)  # after a step that succeeds, and one that fails

    def __init__(self, space: Workspace, batch: Batch, keep: np.ndarray | slice = slice(None)):
        self.space = space
        self.equations = batch.equations[keep]
        at = space.features.layout
        unit, slot = batch.unit[keep], batch.slot[keep]
        self.size = batch.weights.shape[1]
        self.values = Values(space, (batch.weights[keep] != 0) | batch.free[keep], self.equations)
        self.live = space.tensor(batch.live[keep])
        self.targets = space.targets[space.tensor(self.equations)]
        self.unit = space.tensor(unit)
        if unit.size:
            self.place = space.tensor(unit * space.features.width + slot)
            first = self.equations[:, None] % len(space.table) * space.features.width
            self.slot = space.tensor(slot + first)
            row = np.arange(len(unit))[:, None] + self.values.place(at.part[slot]) * len(unit)
            self.source = space.tensor((row * self.size + unit).ravel())
            self.offsets = space.tensor(at.variable[slot] < 0)

    @cached_property
    def slopes(self) -> Tensor:
        """(B, P, samples): the feature that each free weight multiplies."""
        return self.space.slopes.flatten(0, 1)[self.slot]

    def columns(self, weights: Tensor) -> Tensor:
        values, *more = self.values(weights, tangents=self.unit.numel() > 0)
        if self.unit.numel():
            both = torch.cat([values, *more]) if more else values
            tangents = both.flatten(0, 1).index_select(0, self.source).view_as(self.slopes)
            values = torch.cat([values, tangents.mul_(self.slopes)], dim=1)
        return self.space.transformed(values, self.equations)

    def gram(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        """The Gram matrix with a unit diagonal, and the column scales that give it one."""
        return self._scaled(columns.conj() @ columns.mT)

    def linearised(self, weights: Tensor) -> Linearised:
        """What a Gauss-Newton step needs of the columns."""
        columns = self.columns(weights)
        return Linearised(columns[:, : self.size], *self.gram(columns), lambda v: v @ columns.mH)

    def _scaled(self, gram: Tensor) -> tuple[Tensor, Tensor]:
        norms = gram.diagonal(dim1=1, dim2=2).real
        scale = torch.where(self.live & (norms > 1e-280), norms.rsqrt(), 0.0)
        gram = gram * (scale[:, :, None] * scale[:, None, :])
        gram.diagonal(dim1=1, dim2=2).fill_(1 + _JITTER * gram.shape[1])
        return gram, scale


class WaveDesign(Design):
    """For cosines whose frequencies are nearly all free. It never builds the tangents.

    The tangent of unit k along feature i is d_k·f_i, where d_k is the unit's derivative by its
    angle. The inner product Σ d_k·d_l·f_i·f_j is symmetric in k, l and in i, j apart, so a quarter
    of the Gram matrix gives all of it.
    """

    # So many weights make slow progress in a narrow range of damping, which bold changes miss.
    damping_factors = (1 / 3, 4.0)

    def __init__(self, space: Workspace, batch: Batch, keep: np.ndarray | slice = slice(None)):
        super().__init__(space, batch, keep)
        slots = np.flatnonzero(batch.free.any(axis=(0, 1)))
        unit, slot = batch.unit[keep], np.searchsorted(slots, batch.slot[keep])
        self.features = space.slopes[0, space.tensor(slots)]
        self.products = _pair_products(self.features).mT
        self.weights = space.weights[space.tensor(self.equations), None]
        self.tangent = space.tensor(unit * len(slots) + slot)
        entry = _pair_places(unit) * self.products.shape[1] + _pair_places(slot)
        self.entry = space.tensor(entry.reshape(len(unit), -1))

    def linearised(self, weights: Tensor) -> Linearised:
        units, turns, *_ = (part.mul_(self.weights) for part in self.values(weights, tangents=True))

        def with_tangents(vectors: Tensor) -> Tensor:
            sums = (vectors[:, :, None] * turns[:, None]) @ self.features.mT
            return sums.flatten(2).take_along_dim(self.tangent[:, None], dim=2)

        def overlaps(vectors: Tensor) -> Tensor:
            return torch.cat([vectors @ units.mT, with_tangents(vectors)], dim=2)

        top, count = overlaps(units), self.tangent.shape[1]
        square = (_pair_products(turns) @ self.products).flatten(1).gather(1, self.entry)
        bottom = torch.cat([top[:, :, self.size :].mT, square.view(-1, count, count)], dim=2)
        return Linearised(units, *self._scaled(torch.cat([top, bottom], dim=1)), overlaps)


def _pair_products(rows: Tensor) -> Tensor:
    """Row i times row j for each j ≤ i, from (..., n, N) to (..., n(n + 1)/2, N)."""
    return torch.cat([row * rows[..., : i + 1, :] for i, row in enumerate(rows.split(1, -2))], -2)


def _pair_places(indices: np.ndarray) -> np.ndarray:
    """Where `_pair_products` has each pair of these (B, P) rows, as (B, P, P)."""
    first, second = indices[:, :, None], indices[:, None, :]
    high = np.maximum(first, second)
    return high * (high + 1) // 2 + np.minimum(first, second)
