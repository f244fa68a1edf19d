"""Prune and snap: drop units and pin exponents, in the order of their Wald statistics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcutools.training._candidate import Batch, Candidate
from pcutools.training._score import exponent_length, unit_length
from pcutools.training._workspace import Workspace


def drop_costs(candidate: Candidate) -> np.ndarray:
    """The rise in the sum of squares from dropping each unit, to first order."""
    variances = np.abs(candidate.covariance.diagonal()[: candidate.size])
    return np.abs(candidate.coefficients) ** 2 / np.maximum(variances, 1e-300)


def simplify(space: Workspace, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Take every drop and pin that improves the score of the linearised fit.

    Returns the candidates that changed, not yet refitted.
    """
    if not candidates:
        return []
    with np.errstate(all="ignore"):
        return [*_simplify(space, candidates), *_without_slow_waves(space, candidates)]


def _without_slow_waves(space: Workspace, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """A wave that hardly turns over the data is a plain power in disguise."""
    first = 2 * space.features.n_exponents
    for candidate in candidates:
        if (slow := space.slow_waves(candidate.weights, turn=2)).any():
            weights, free = candidate.weights.copy(), candidate.free.copy()
            weights[slow, first:], free[slow, first:] = 0, False
            yield Candidate(candidate.equation, weights, free)


def _simplify(space: Workspace, candidates: Sequence[Candidate]) -> list[Candidate]:
    batch, scorer = Batch.of(candidates), space.scorer
    n, k, _ = batch.weights.shape
    rows, equations = np.arange(n), batch.equations[:, None]
    live = batch.live.copy()
    values = np.zeros(live.shape, batch.weights.dtype)
    covariance = np.zeros((*live.shape, live.shape[1]), values.dtype)
    for row, candidate in enumerate(candidates):
        values[row, : candidate.size] = candidate.coefficients
        covariance[row][live[row][:, None] & live[row]] = candidate.covariance.ravel()
    rss = np.array([candidate.rss for candidate in candidates])

    # Every move sets values[first] − shift · values[second] to zero: drops, then pins.
    start = batch.weights[rows[:, None], batch.unit, batch.slot]
    targets, pin_savings = _pins(space, batch, start)
    options = targets.shape[2]
    first = np.concatenate([np.arange(k), k + np.repeat(np.arange(start.shape[1]), options)])
    second = np.concatenate([np.tile(np.arange(k), (n, 1)), batch.unit.repeat(options, 1)], axis=1)
    shift = np.concatenate([np.zeros((n, k)), (targets - start[:, :, None]).reshape(n, -1)], axis=1)
    drop_savings = unit_length(space.features, batch.weights, batch.free)
    drop_savings += scorer.per_unit(equations)
    locked = np.array([len(space.rules[e].required) for e in batch.equations])
    drop_savings[np.arange(k) < locked[:, None]] = -np.inf
    savings = np.concatenate([drop_savings, pin_savings.reshape(n, -1)], axis=1)
    loose = batch.free.sum(axis=2)
    weights, free = batch.weights, batch.free
    column = rows[:, None]
    for _ in range(live.shape[1]):
        gap = values[:, first] - shift * values[column, second]
        variance = (
            covariance[:, first, first]
            - 2 * shift * covariance[column, second, first]
            + np.abs(shift) ** 2 * covariance[column, second, second]
        ).real
        rise = np.abs(gap) ** 2 / variance
        parameters = live.sum(axis=1, keepdims=True)
        change = scorer.misfit(equations, rss[:, None] + rise, parameters - 1) - savings
        change -= scorer.misfit(equations, rss[:, None], parameters)
        possible = live[:, first] & (variance > 0) & np.isfinite(change)
        possible[:, :k] &= loose == 0  # a unit goes once its exponents are pinned
        change[~possible] = np.inf
        move = change.argmin(axis=1)
        crowded = parameters[:, 0] > scorer.most_parameters
        i = np.flatnonzero(change[rows, move] < np.where(crowded, np.inf, 0))
        if not i.size:
            break
        move = move[i]
        direction = covariance[i, :, first[move]]
        direction -= shift[i, move, None].conj() * covariance[i, :, second[i, move]]
        scaled = direction / variance[i, move, None]
        values[i] -= scaled * gap[i, move, None]
        covariance[i] -= scaled[:, :, None] * direction[:, None, :].conj()
        rss[i] += rise[i, move]
        live[i, first[move]] = False
        i, move = i[move >= k], move[move >= k]
        pin, option = np.divmod(move - k, options)
        unit, slot = batch.unit[i, pin], batch.slot[i, pin]
        weights[i, unit, slot], free[i, unit, slot] = targets[i, pin, option], False
        loose[i, unit] -= 1
        savings[i, unit] -= savings[i, move] - scorer.per_free(batch.equations[i])

    # The weights that stay free start their refit from where the linear model has moved them.
    step = np.nan_to_num(values[:, k:] / values[column, batch.unit])
    i, pin = np.nonzero(live[:, k:] & (np.abs(step) < 0.5))
    weights[i, batch.unit[i, pin], batch.slot[i, pin]] += step[i, pin]
    return [
        Candidate(c.equation, weights[i, live[i, :k]], free[i, live[i, :k]]).distinct()
        for i, c in enumerate(candidates)
        if (live[i] != batch.live[i]).any()
    ]


def _pins(space: Workspace, batch: Batch, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each free exponent could be pinned, and the description length that would save."""
    features, m = space.features, space.features.n_exponents
    value = start.real
    below = np.floor(value)
    targets = np.stack([np.zeros_like(value), below, below + 0.5, below + 1], axis=2)
    slot = np.minimum(batch.slot, m - 1)
    odd, signed = np.zeros((2, *start.shape, 1), bool)
    if not features.is_complex:
        odd = batch.weights[np.arange(len(start))[:, None], batch.unit, m + slot, None]
        signed = features.signed[slot, None]
    savings = exponent_length(features, start[:, :, None], odd, signed, np.array(True))
    savings = savings - exponent_length(features, targets, odd, signed, np.array(False))
    savings += space.scorer.per_free(batch.equations)[:, None, None]
    lower = np.array([rules.lower for rules in space.rules])[batch.equations[:, None], slot, None]
    upper = np.array([rules.upper for rules in space.rules])[batch.equations[:, None], slot, None]
    possible = (((targets >= lower) & (targets <= upper)) | (targets == 0)) & (batch.slot < m)[
        :, :, None
    ]
    return targets, np.where(possible, savings, -np.inf)
