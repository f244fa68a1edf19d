"""Standard errors, and the free estimate of each exponent that was snapped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcutools.search._candidate import Batch, Candidate
from pcutools.search._design import Design
from pcutools.search._moves import relaxed
from pcutools.search._projection import batches
from pcutools.search._unit_terms import log_constant_slopes, log_gain_slopes
from pcutools.search._workspace import Workspace, to_host
from pcutools.terms import Term


@dataclass(frozen=True)
class Estimate:
    """A fitted equation as terms, with their errors.

    `loosest` is (variable, standard error) of the exponent that the data pins down least,
    with all other exponents held where they are. `jointly` is the largest error with all free.
    """

    terms: tuple[Term, ...]
    loosest: tuple[int, float]
    jointly: float


def estimates(space: Workspace, candidates: Sequence[Candidate]) -> list[Estimate]:
    """Linearise each fit about its solution, with all its exponents set free."""
    loose = [relaxed(c, space.rules[c.equation]) for c in candidates]
    results = {}
    for group in batches(space, loose):
        batch = Batch.of([loose[i] for i in group])
        design = Design(space, batch)
        columns = design.columns(space.tensor(batch.weights))
        gram, scale = design.gram(columns)
        coefficients = np.zeros(batch.weights.shape[:2], batch.weights.dtype)
        for row, i in zip(coefficients, group, strict=True):
            row[: candidates[i].size] = candidates[i].coefficients
        fitted = space.tensor(coefficients)[:, None] @ columns[:, : design.size]
        overlap = ((design.targets[:, None] - fitted) @ columns.mH)[:, 0] * scale
        arrays = to_host(gram, scale, overlap)
        for i, live, g, s, o in zip(group, batch.live, *arrays, strict=True):
            with np.errstate(all="ignore"):
                results[i] = _estimate(
                    space, candidates[i], loose[i].free, g[live][:, live], s[live], o[live]
                )
    return [results[i] for i in range(len(candidates))]


def _estimate(
    space: Workspace,
    fit: Candidate,
    loose: np.ndarray,
    gram: np.ndarray,
    scale: np.ndarray,
    overlap: np.ndarray,
) -> Estimate:
    features, scorer, k = space.features, space.scorer, fit.size
    if not k:
        return Estimate((), (0, 0.0), 0.0)
    spare = max(scorer.count[fit.equation] - k - fit.n_free, 1)
    variance = (fit.rss + scorer.offset[fit.equation]) / spare
    unit, slot = np.nonzero(loose)
    reach = scale[k:] / fit.coefficients[unit]
    inverse = np.linalg.inv(gram)
    values, errors = fit.weights.copy(), np.full(loose.shape, np.nan)
    snapped = ~fit.free[unit, slot]
    values[unit, slot] += snapped * (inverse @ overlap)[k:] * reach
    errors[unit, slot] = np.sqrt(variance * np.abs(inverse.diagonal()[k:])) * np.abs(reach)

    explained = (gram[:k, k:].conj() * np.linalg.solve(gram[:k, :k], gram[:k, k:])).sum(axis=0)
    alone = np.sqrt(variance / np.abs(gram.diagonal()[k:] - explained)) * np.abs(reach)
    alone = np.where(slot < features.n_exponents, np.fmin(alone, np.inf), 0)  # NaN is infinite
    loosest = (0, 0.0)
    if alone.size and alone.max() > 0:
        loosest = int(features.variable[slot[alone.argmax()]]), float(alone.max())

    # A coefficient in the data's own units also moves with its unit's free weights.
    unit, slot = np.nonzero(fit.free)
    own, at = unit == np.arange(k)[:, None], features.layout

    def spread(of_coefficient: int, slopes: np.ndarray) -> np.ndarray:
        mixing = np.hstack([of_coefficient * np.eye(k), own * slopes[..., slot]])
        return np.sqrt(variance * np.abs(((mixing @ fit.covariance) * mixing).sum(axis=1)))

    stderr = np.sqrt(variance * np.abs(fit.covariance.diagonal()[:k]))
    if fit.n_free:
        stderr = spread(1, np.array([log_gain_slopes(features, row) for row in fit.weights]))
    if features.rich:
        errors[:, at.threshold.start] = spread(0, log_constant_slopes(features)) / abs(
            fit.coefficients
        )
    terms = tuple(
        features.term(fit.weights[i], fit.coefficients[i], stderr.item(i), values[i], errors[i])
        for i in range(k)
    )
    return Estimate(terms, loosest, float(np.fmax(errors[:, at.exponent], 0).max()))
