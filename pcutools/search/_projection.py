"""Variable projection: coefficients in closed form, exponents by Levenberg-Marquardt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from pcutools.search._candidate import Batch, Candidate
from pcutools.search._design import Design, design_for
from pcutools.search._score import unit_length
from pcutools.search._workspace import Workspace, squares, to_host

BROKEN_RULE = 1e7
_FAINT = 30.0
_BATCH_ENTRIES = 1_500_000
_CHECK_EVERY = 3  # steps between looks at convergence, each of which waits for the device


def fit(
    space: Workspace, candidates: Sequence[Candidate], *, steps: int = 30, thorough: bool = False
) -> list[Candidate]:
    """Fit and score candidates, in batches. Results come back in the same order.

    Unless the fit is `thorough`, a candidate that is well under way at the first look comes back
    as it is. The search refits those that it keeps, and takes twice as long on shapes otherwise.
    """
    results: dict[int, Candidate] = {}
    for group in batches(space, candidates):
        fitted = _fit_batch(space, Batch.of([candidates[i] for i in group]), steps, thorough)
        results.update(zip(group, fitted, strict=True))
    return [results[i] for i in range(len(candidates))]


def batches(
    space: Workspace, candidates: Sequence[Candidate], *, extra: int = 0
) -> Iterator[list[int]]:
    """Group candidates of like size, so that little work goes into padding.

    Each group leaves room for `extra` more columns per candidate.
    """
    samples = max(len(space.problem.x), space.features.width)
    widths = [max(1, c.size + c.n_free) for c in candidates]
    order = sorted(range(len(candidates)), key=lambda i: (candidates[i].n_free > 0, widths[i]))
    group: list[int] = []
    used = 0
    for i in order:
        padded = (len(group) + 1) * widths[i]
        if group and (
            (padded + len(group) * extra) * samples > _BATCH_ENTRIES
            or (padded - used - widths[i]) * samples > _BATCH_ENTRIES / 20
            or (candidates[i].n_free > 0) != (candidates[group[0]].n_free > 0)
        ):
            yield sorted(group, key=lambda i: candidates[i].equation)
            group, used = [], 0
        group.append(i)
        used += widths[i]
    if group:
        yield sorted(group, key=lambda i: candidates[i].equation)


@dataclass
class _State:
    weights: Tensor
    coefficients: Tensor
    rss: Tensor
    gram: Tensor
    scale: Tensor
    curvature: Tensor  # of the tangents, once the units are projected out
    gradient: Tensor

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]


def _solve(design: Design, weights: Tensor) -> _State:
    k = design.size
    units, gram, scale, overlaps = design.linearised(weights)
    scale_units = scale[:, :k, None]
    factor = torch.linalg.cholesky_ex(gram[:, :k, :k]).L
    overlap = (design.targets[:, None] @ units.mH).mT * scale_units
    solved = torch.cholesky_solve(torch.cat([overlap, gram[:, :k, k:]], dim=2), factor)
    coefficients = solved[:, :, :1] * scale_units
    residual = design.targets[:, None] - coefficients.mT @ units
    # The normal equations lose digits that a second pass on the true residual wins back.
    overlap = overlaps(residual).mT * scale[:, :, None]
    correction = torch.cholesky_solve(overlap[:, :k], factor)
    rss = squares(residual).sum(dim=(1, 2)) - (overlap[:, :k].mH @ correction).real[:, 0, 0]
    reduced = gram[:, k:, :k] @ torch.cat([correction, solved[:, :, 1:]], dim=2)
    return _State(
        weights,
        (coefficients + correction * scale_units)[:, :, 0],
        rss.abs().nan_to_num(torch.inf, torch.inf),
        gram,
        scale,
        gram[:, k:, k:] - reduced[:, :, 1:],
        overlap[:, k:] - reduced[:, :, :1],
    )


def _step(design: Design, state: _State, damping: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
    """The next weights to try, and the fall in the sum of squares that they promise."""
    reach = state.scale[:, design.size :] / state.coefficients.gather(1, design.unit)
    reach = reach.nan_to_num(0.0, 0.0, 0.0)
    matrix = state.curvature.clone()
    diagonal = matrix.diagonal(dim1=1, dim2=2)
    # The second part holds back the exponents of a unit too small to determine them.
    diagonal += damping[:, None] * (diagonal.real.abs() + state.rss[:, None] * squares(reach))
    diagonal += 1e-13
    change = torch.cholesky_solve(state.gradient, torch.linalg.cholesky_ex(matrix).L)
    promised = (state.gradient.mH @ change).real[:, 0, 0]
    step = (change[:, :, 0] * reach).nan_to_num(0.0, 0.0, 0.0)
    if design.values.plain:
        step = step / step.abs().clamp(min=1.0)
    else:
        # A phase or a threshold must keep pace with its unit's other weights, however far that is.
        sizes = step.abs().masked_fill(design.offsets, 0.0)
        longest = torch.ones_like(state.coefficients).scatter_reduce(1, design.unit, sizes, "amax")
        step = step / longest.gather(1, design.unit)
    flat = state.weights.flatten(1)
    now = flat.gather(1, design.place).real
    step = step + ((now + step.real).clamp(limits[:, 0], limits[:, 1]) - now - step.real)
    step = step * design.live[:, design.size :]
    return flat.scatter_add(1, design.place, step).view_as(state.weights), promised


def _limits(space: Workspace, batch: Batch) -> np.ndarray:
    """(B, 2, P): the lower and upper bound of each free weight, on the side where it starts."""
    present, own = np.unique(batch.equations, return_inverse=True)
    bounds = np.array([space.rules[e].bounds for e in present.tolist()])
    lower, upper, least = bounds[own[:, None], :, batch.slot].transpose(2, 0, 1)
    start = batch.weights[np.arange(len(own))[:, None], batch.unit, batch.slot].real
    lower = np.where((least > 0) & (start > 0), least, lower)
    return np.stack([lower, np.where((least > 0) & (start < 0), -least, upper)], axis=1)


def _descend(
    space: Workspace, batch: Batch, design: Design, state: _State, steps: int, thorough: bool
) -> None:
    """Move the free weights of `state` downhill, dropping candidates as they converge."""
    limits = space.tensor(_limits(space, batch))
    scorer = space.scorer
    # Stop when less than a twentieth of a point of score is to be had.
    tolerance = space.tensor(0.05 / scorer.count[batch.equations])
    offset = space.tensor(scorer.offset[batch.equations])
    rounding = space.tensor(1e-28 * scorer.total[batch.equations])
    damping = torch.full_like(state.rss, 1e-3)
    down, up = design.damping_factors
    active, current = np.arange(len(damping)), state
    for done in range(0, steps, _CHECK_EVERY):
        before = current.rss.clone()
        for _ in range(min(_CHECK_EVERY, steps - done)):
            weights, promised = _step(design, current, damping, limits)
            trial = _solve(design, weights)
            better = trial.rss < current.rss
            damping = torch.where(better, damping * down, damping.clamp(min=1e-4) * up)
            current = _State(
                *(
                    torch.where(better.view(-1, *[1] * (new.ndim - 1)), new, old)
                    for new, old in zip(trial.tensors(), current.tensors(), strict=True)
                )
            )
        where = space.tensor(active)
        for whole, part in zip(state.tensors(), current.tensors(), strict=True):
            whole[where] = part
        small = tolerance * (current.rss + offset) + rounding
        stalled = better | (damping > 10)
        if thorough or done:
            stalled &= before - current.rss < 4 * small
        going = ((promised > small) & ~stalled).cpu().numpy()
        if not going.any():
            return
        if not going.all():
            active, keep = active[going], space.tensor(np.flatnonzero(going))
            design = design_for(space, batch, active)
            current = _State(*(tensor[keep] for tensor in current.tensors()))
            damping, limits = damping[keep], limits[keep]
            tolerance, offset, rounding = tolerance[keep], offset[keep], rounding[keep]


def _fit_batch(space: Workspace, batch: Batch, steps: int, thorough: bool) -> list[Candidate]:
    design = design_for(space, batch)
    state = _solve(design, space.tensor(batch.weights))
    if batch.unit.size:
        _descend(space, batch, design, state, steps, thorough)
    inverse = torch.linalg.inv_ex(state.gram).inverse
    inverse = inverse * (state.scale[:, :, None] * state.scale[:, None, :])
    weights, coefficients, rss, covariance = to_host(
        state.weights, state.coefficients, state.rss, inverse
    )
    scores = _scores(space, batch, weights, coefficients, rss).tolist()
    sizes = batch.live[:, : design.size].sum(axis=1).tolist()
    return [
        Candidate(
            equation,
            weights[i, :size],
            batch.free[i, :size],
            coefficients[i, :size],
            covariance[i][live][:, live],
            float(rss[i]),
            scores[i],
        )
        for i, (equation, size, live) in enumerate(
            zip(batch.equations.tolist(), sizes, batch.live, strict=True)
        )
    ]


def _scores(
    space: Workspace, batch: Batch, weights: np.ndarray, coefficients: np.ndarray, rss: np.ndarray
) -> np.ndarray:
    scorer, equations = space.scorer, batch.equations
    present = batch.live[:, : weights.shape[1]]
    sizes, parameters = present.sum(axis=1), batch.live.sum(axis=1)
    broken = (parameters > scorer.most_parameters) * 1
    broken += space.slow_waves(weights, turn=1).any(axis=1)
    owners = np.array([id(space.rules[e]) for e in equations.tolist()])
    for first in np.unique(owners, return_index=True)[1]:
        rules, own = space.rules[equations[first]], np.flatnonzero(owners == owners[first])
        broken[own] += rules.broken(weights[own], coefficients[own], present[own])
        if rules.signs or rules.forbidden:  # which a gate could evade
            broken[own] += [space.unsaturated(weights[i, : sizes[i]]) for i in own]
    scores = (
        scorer.misfit(equations, rss, parameters)
        + unit_length(space.features, weights, batch.free).sum(axis=1)
        + sizes * scorer.per_unit(equations)
        + (parameters - sizes) * scorer.per_free(equations)
        + BROKEN_RULE * broken
    )
    if space.features.rich:
        # Of two equal ways to write a saturation, prefer the one with a positive coefficient.
        gated = weights[..., space.features.layout.gate].any(axis=2)
        scores += _FAINT * space.faint_frequencies(weights).sum(axis=(1, 2))
        scores += 0.6 * (gated & (coefficients < 0)).sum(axis=1)
    return np.where(np.isfinite(scores), scores, np.inf)


def unit_columns(space: Workspace, candidate: Candidate) -> np.ndarray:
    """One candidate's units and then its tangents, as (columns, rows) on the host."""
    batch = Batch.of([candidate])
    columns = Design(space, batch).columns(space.tensor(batch.weights))
    return columns[0].cpu().numpy()[batch.live[0]]


def residual(space: Workspace, candidate: Candidate) -> np.ndarray:
    """The weighted rows that a fitted candidate leaves."""
    fitted = candidate.coefficients @ unit_columns(space, candidate)[: candidate.size]
    return space.targets[candidate.equation].cpu().numpy() - fitted
