"""Prune and snap: drop units and pin exponents, in the order of their Wald statistics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcutools.search._candidate import Batch, Candidate
from pcutools.search._features import Features
from pcutools.search._score import constant_length, exponent_length, unit_length
from pcutools.search._shapes import LARGEST_SNAPPED, tidied
from pcutools.search._workspace import Workspace

_ENTRIES = 1_000_000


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
        widest = max(c.size + c.n_free for c in candidates) + 1
        together = max(1, _ENTRIES // (widest * max(widest, space.features.width)))
        starts = range(0, len(candidates), together)
        simpler = [c for i in starts for c in _simplify(space, candidates[i : i + together])]
        simpler += _without_slow_waves(space, candidates)
        simpler += _with_ordinary_signs(space, candidates)
        simpler += without_negative_terms(space, candidates)
        if space.features.rich:
            simpler += [
                c for candidate in candidates for c in _without_idle_shape(space, candidate)
            ]
        return simpler


def without_negative_terms(space: Workspace, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each candidate less its most negative term, if it has one that the rules forbid."""
    return [
        c.without(int(c.coefficients.argmin()))
        for c in candidates
        if space.rules[c.equation].positive and c.size > 1 and c.coefficients.min() < 0
    ]


def without_a_variable(candidate: Candidate, features: Features) -> Iterator[Candidate]:
    """The candidate with each of its variables struck out, if it has several."""
    variables = features.variables(candidate.weights)
    for j in variables if len(variables) > 1 else ():
        keep = features.layout.variable != j
        less = Candidate(candidate.equation, candidate.weights * keep, candidate.free & keep)
        yield tidied(less, features).distinct()


def _with_ordinary_signs(space: Workspace, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """|x| and sign(x) pass for x and 1 on a variable that is hardly ever negative.

    So does |x| |y| for x y, on variables that change their signs together.
    """
    features, at = space.features, space.features.layout
    if features.is_complex or not features.signed.any():
        return
    for candidate in candidates:
        exponents, parities = candidate.weights[:, at.exponent], candidate.weights[:, at.parity]
        if not (strange := features.signed & (exponents % 2 == 1 - parities)).any():
            continue
        negative = (space.problem.x < 0) @ strange.T.astype(float) % 2
        strange &= (space.balance < 0.2) | (np.ptp(negative, axis=0) == 0)[:, None]
        if strange.any():
            weights = candidate.weights.copy()
            weights[:, at.parity] = np.where(strange, 1 - parities, parities)
            yield Candidate(candidate.equation, weights, candidate.free)


def _without_idle_shape(space: Workspace, candidate: Candidate) -> Iterator[Candidate]:
    """Constants such as a threshold are never pinned, so their unit must be dropped whole."""
    scorer, e, k = space.scorer, np.array(candidate.equation), candidate.size
    owner = np.concatenate([np.arange(k), np.nonzero(candidate.free)[0]])
    shaped = candidate.free[:, space.features.n_exponents :].any(axis=1)
    for unit in np.flatnonzero(shaped).tolist():
        own = np.flatnonzero(owner == unit)
        precision = np.linalg.pinv(np.nan_to_num(candidate.covariance[np.ix_(own, own)]))[0, 0]
        rise = abs(candidate.coefficients[unit] ** 2 * precision)
        change = scorer.misfit(e, candidate.rss + rise, len(owner) - len(own))
        if change - scorer.misfit(e, np.array(candidate.rss), len(owner)) < 15 * len(own):
            yield candidate.without(unit)


def _without_slow_waves(space: Workspace, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """A wave that hardly turns over the data is a plain power in disguise."""
    at = space.features.layout
    wave = slice(at.twist.start, at.frequency.stop)
    for candidate in candidates:
        if (slow := space.slow_waves(candidate.weights, turn=2)).any():
            weights, free = candidate.weights.copy(), candidate.free.copy()
            weights[slow, wave], free[slow, wave] = 0, False
            yield Candidate(candidate.equation, weights, free)
        elif (faint := space.faint_frequencies(candidate.weights)).any():
            weights, free = candidate.weights.copy(), candidate.free.copy()
            weights[:, at.frequency][faint], free[:, at.frequency][faint] = 0, False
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
    savings = np.where(possible, savings, -np.inf)
    if features.rich and (shape := batch.slot >= m).any():
        targets[shape], savings[shape] = _shape_pins(space, batch, start, shape)
    return targets, savings


def _shape_pins(
    space: Workspace, batch: Batch, start: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and rates are snapped in the data's own units, and phases to quarter turns."""
    features, at = space.features, space.features.layout
    row, slot, value = np.nonzero(shape)[0], batch.slot[shape, None], start[shape, None]

    def within(*blocks: slice) -> np.ndarray:
        return np.any([(slot >= block.start) & (slot < block.stop) for block in blocks], axis=0)

    step = np.where(within(at.hill), 1.0, features.scales[at.variable[slot]])
    step = np.where(within(at.phase), np.pi / 2, step)
    below = np.floor(value / step)
    multiples = np.hstack([0 * below, below, np.copysign(0.5, value), below + 1])
    waving = batch.weights[row, batch.unit[shape], at.frequency].any(axis=1, keepdims=True)
    possible = (
        within(at.hill)
        | (within(at.frequency, at.rate) & (np.abs(multiples) <= LARGEST_SNAPPED))
        | (within(at.slope) & (multiples == 0))
        | (within(at.phase) & waving & [False, True, False, True])
    )
    targets = multiples * step
    savings = constant_length(features, slot, value, np.array(True))
    savings = savings - constant_length(features, slot, targets, np.array(False))
    savings += space.scorer.per_free(batch.equations[row, None])
    return targets, np.where(possible, savings, -np.inf)
