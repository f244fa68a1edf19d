"""Beam search over starting units, by orthogonal least squares."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pcutools.search._candidate import Candidate
from pcutools.search._pool import Pool
from pcutools.search._workspace import squares, to_host

_ENTRIES = 3_000_000
_PATIENCE = 3  # correlated units often pay only together


def beam_search(
    pool: Pool, equations: Sequence[int], *, width: int, keep: int, largest: int = 1000
) -> list[Candidate]:
    """The `keep` best sums of starting units of each size, for each equation."""
    together = max(1, _ENTRIES // (width * max(len(pool.units), 8 * pool.space.targets.shape[1])))
    found = []
    for start in range(0, len(equations), together):
        found += _search(pool, np.array(equations[start : start + together]), width, keep, largest)
    return found


def _search(
    pool: Pool, equations: np.ndarray, width: int, keep: int, largest: int
) -> list[Candidate]:
    """The loop reads only which equations go on from the device, and the sets at the end."""
    space, scorer = pool.space, pool.space.scorer
    n_pool = len(pool.units)
    demands = {e: space.rules[e].demands(pool.units) for e in equations.tolist()}
    # A sum of random labels identifies a set of units, in whatever order they were added.
    labels = space.tensor(np.random.default_rng(0).integers(0, 2**56, n_pool))
    index = space.tensor(equations)
    residual = space.targets[index, None]
    norms = pool.norms[index, None]
    basis = residual.new_zeros(len(equations), 1, 0, residual.shape[-1])
    chosen = index.new_zeros(len(equations), 1, 0)
    length = norms.new_zeros(len(equations), 1)
    rss = squares(residual).sum(dim=2)
    best, waited = torch.full_like(rss, torch.inf), torch.zeros_like(rss)
    limits = np.array([rules.max_units for rules in space.rules])
    owners, kept = [], []
    for size in range(1, min(n_pool, scorer.most_parameters, limits.max(), largest) + 1):
        prices = pool.lengths[equations]
        forced = np.array([size <= len(demands[equation]) for equation in equations])
        for i in np.flatnonzero(forced):
            demand = demands[equations[i]][size - 1]
            prices[i] = np.where(demand, np.minimum(prices[i], 50), np.inf)
        slopes = scorer.slope(equations, size)
        constants = [
            slopes,
            scorer.offset[equations],
            scorer.floor[equations],
            size * scorer.per_unit(equations) - slopes * np.log(scorer.total[equations]),
        ]
        table = space.tensor(np.array(constants))[:, :, None]
        slope, offset, floor = table[:3, :, None]
        left = rss[:, :, None] - squares(pool.overlaps(residual, equations)) / norms
        left = torch.maximum(left, 1e-13 * rss[:, :, None]).add_(offset)
        lengths = length[:, :, None] + space.tensor(prices)[:, None]
        scores = torch.addcmul(lengths, slope, torch.maximum(left, floor).log_())
        scores.masked_fill_(~(norms > 1e-13 * pool.norms[index, None]), torch.inf)
        scores, picks = _best_sets(scores, labels[chosen].sum(dim=2), labels, width)

        rows = torch.arange(len(equations), device=space.device)[:, None]
        parent, unit = picks // n_pool, picks % n_pool
        basis, residual = basis[rows, parent], residual[rows, parent]
        column = pool.columns(unit, index)[:, :, None]
        for _ in range(2 if size > 1 else 0):
            column = column - (column @ basis.mH) @ basis
        column = (column * squares(column).sum(dim=3, keepdim=True).rsqrt()).nan_to_num(0, 0, 0)
        basis = torch.cat([basis, column], dim=2)
        column = column[:, :, 0]
        residual = residual - column * (column.conj() * residual).sum(dim=2, keepdim=True)
        norms = norms[rows, parent] - squares(pool.overlaps(column, equations))
        chosen = torch.cat([chosen[rows, parent], unit[:, :, None]], dim=2)
        length = lengths.flatten(1).gather(1, picks).masked_fill(~scores.isfinite(), torch.inf)
        rss = squares(residual).sum(dim=2)
        owners.append(equations)
        kept += [chosen[:, :keep], length[:, :keep]]

        slope, offset, floor, charge = table
        left = rss[:, :1] + offset
        score = torch.addcmul(length[:, :1] + charge, slope, torch.maximum(left, floor).log_())
        free = space.tensor(~forced[:, None])
        waited = (waited + 1) * (free & (score >= best))
        best = torch.where(free, torch.minimum(best, score), score)
        hopeful = ((left > floor) | ~free) & (waited < _PATIENCE) & (score < torch.inf)
        going = hopeful.cpu().numpy()[:, 0] & (size < limits[equations])
        if not going.any():
            break
        if not going.all():
            equations, alive = equations[going], space.tensor(np.flatnonzero(going))
            index, residual, norms, basis, chosen, length, rss, best, waited = (
                t[alive] for t in (index, residual, norms, basis, chosen, length, rss, best, waited)
            )
    arrays = to_host(*kept) if kept else []
    return [
        Candidate.pinned(int(own[i]), pool.units[sets[i, j]])
        for own, sets, spent in zip(owners, arrays[::2], arrays[1::2], strict=True)
        for i, j in zip(*np.nonzero(np.isfinite(spent)), strict=True)
    ]


def _best_sets(scores: Tensor, sets: Tensor, labels: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The lowest of (equations, parents, units) scores, counting each set of units once."""
    flat = scores.flatten(1)
    scores, picks = flat.topk(min(3 * width, flat.shape[1]), dim=1, largest=False)
    label = sets.gather(1, picks // len(labels)) + labels[picks % len(labels)]
    repeated = (label[:, :, None] == label[:, None, :]).tril(-1).any(dim=2)
    scores = scores.masked_fill(repeated, torch.inf)
    scores, order = scores.topk(min(width, scores.shape[1]), dim=1, largest=False)
    return scores, picks.gather(1, order)
