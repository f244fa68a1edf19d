"""Grow and relax: the neighbours of a candidate that are worth fitting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from pcutools.problems import Rules
from pcutools.training._candidate import Batch, Candidate
from pcutools.training._pool import Pool
from pcutools.training._projection import Design, batches
from pcutools.training._score import unit_length
from pcutools.training._simplify import drop_costs
from pcutools.training._workspace import Workspace, squares

_MOST_DENSE = 64  # free exponents in one fit
_MOST_VARIANTS = 240


def relaxed(candidate: Candidate, rules: Rules, *, dense: bool = False) -> Candidate:
    """Free the exponents that are in use or, if `dense`, those of every variable."""
    features = rules.features
    m = features.n_exponents
    free = candidate.weights != 0
    if not features.is_complex:
        free[:, :m] |= free[:, m : 2 * m]
        free[:, m : 2 * m] = False
        waves = free[:, 2 * m : -1]
        free[:, :m] |= waves & (rules.lower <= 0) & (rules.upper > 0)
        free[:, -1] = waves.any(axis=1)
    if dense:
        # x^w jumps at w = 0 where x has zeros, so such a variable cannot enter by degrees.
        smooth = rules.allowed & ~features.has_zero[features.variable]
        free[:, :m] |= smooth & (rules.lower <= 0) & (rules.upper >= 0)
    free[: len(rules.required)] = False
    return Candidate(candidate.equation, candidate.weights, free)


def neighbours(
    pool: Pool, parents: Sequence[Candidate], rng: np.random.Generator, *, breadth: int
) -> list[Candidate]:
    """Candidates with a unit more, a unit fewer or a unit changed, pinned and relaxed."""
    space = pool.space
    loose = [relaxed(parent, space.rules[parent.equation]) for parent in parents]
    children = []
    for group in batches(space, loose):
        variants = [_variants(parents[i], space.rules[parents[i].equation], rng) for i in group]
        scores = _addition_scores(pool, [loose[i] for i in group], [v for v, _ in variants])
        for i, (units, origins), score in zip(group, variants, scores, strict=True):
            parent, rules = parents[i], space.rules[parents[i].equation]
            grown = []
            for j in _unlike(pool.units, score[: len(pool.units)], breadth, rng):
                grown.append(_with_unit(parent, pool.units[j]))
            changed = []
            near = score[len(pool.units) :][: len(units)]
            for j in _unlike(units, near, breadth, rng):
                grown.append(_with_unit(parent, units[j]))
                changed.append(_with_unit(parent.without(origins[j]), units[j]))
            weakest = np.argsort(drop_costs(parent))
            shrunk = [parent.without(k) for k in weakest if k >= len(rules.required)][:breadth]
            if parent.size >= rules.max_units:
                grown = []
            plain = [*grown, *changed, *shrunk]
            children += [c for c in plain if not c.weights[:, 2 * len(rules.allowed) :].any()]
            for child in [parent, *plain]:
                children.append(relaxed(child, rules))
            for child in [parent, *grown[:breadth], *changed[:1], *shrunk[:1]]:
                child = relaxed(child, rules, dense=True)
                if child.n_free <= _MOST_DENSE:
                    children.append(child)
    return [c for c in children if c.size + c.n_free < space.problem.rows]


def _with_unit(parent: Candidate, unit: np.ndarray) -> Candidate:
    weights = np.concatenate([parent.weights, unit[None]])
    free = np.concatenate([parent.free, np.zeros((1, len(unit)), bool)])
    return Candidate(parent.equation, weights, free).distinct()


def _unlike(
    units: np.ndarray, scores: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[int]:
    """The best units that differ in their variables; like ones would relax to the same place."""
    seen: set[bytes] = set()
    for j in np.argsort(scores)[:40].tolist():
        pattern = np.sign(units[j].real).tobytes()
        if not np.isfinite(scores[j]) or pattern in seen or (seen and rng.random() < 0.25):
            continue
        seen.add(pattern)
        yield j
        if len(seen) == count:
            return


def _variants(
    parent: Candidate, rules: Rules, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit times or over one variable, or with one sign flipped; and the unit it came from."""
    features = rules.features
    m = features.n_exponents
    single = features.units(np.eye(m)[rules.allowed])
    changes = [single, -single]
    if not features.is_complex:
        flips = np.zeros_like(single)
        flips[:, m:] = single[:, m:]
        changes.append(flips[flips.any(axis=1)])
    change = np.concatenate(changes)
    own = np.arange(len(rules.required), parent.size)
    units = (parent.weights[own, None] + change).reshape(-1, features.width)
    if not features.is_complex:
        units[:, m : 2 * m] %= 2
    keep = np.flatnonzero(rules.admits(units))
    if len(keep) > max(_MOST_VARIANTS, 12 * m):
        keep = rng.choice(keep, max(_MOST_VARIANTS, 12 * m), replace=False)
    return units[keep], np.repeat(own, len(change))[keep]


def _addition_scores(
    pool: Pool, parents: Sequence[Candidate], variants: Sequence[np.ndarray]
) -> np.ndarray:
    """Score adding each starting unit, then each variant, with the parent free to adapt."""
    space: Workspace = pool.space
    batch = Batch.of(parents)
    design = Design(space, batch)
    columns = design.columns(space.tensor(batch.weights))
    gram, scale = design.gram(columns)
    gram.diagonal(dim1=1, dim2=2).add_(1e-12)
    factor = torch.linalg.cholesky_ex(gram).L.conj()
    basis = torch.linalg.solve_triangular(factor, columns * scale[:, :, None], upper=False)
    residual = design.targets[:, None]
    for _ in range(2):
        residual = residual - (residual @ basis.mH) @ basis
    vectors = torch.cat([residual, basis], dim=1)

    near = Batch.of(
        [Candidate.pinned(p.equation, v) for p, v in zip(parents, variants, strict=True)]
    )
    extra = Design(space, near).columns(space.tensor(near.weights))
    index = space.tensor(batch.equations)
    overlaps = squares(torch.cat([pool.overlaps(vectors, index), vectors @ extra.mH], dim=2))
    norms = torch.cat([pool.norms[index], squares(extra).sum(dim=2)], dim=1)
    new = norms - overlaps[:, 1:].sum(dim=1)
    gain = torch.where(new > 1e-11 * norms, overlaps[:, 0] / new, 0.0)
    rss = squares(residual).sum(dim=2)
    left = torch.maximum(rss - gain, 1e-12 * rss).nan_to_num(torch.inf).cpu().numpy()

    lengths = np.where(near.live, unit_length(space.features, near.weights, near.free), np.inf)
    lengths = np.concatenate([pool.lengths[batch.equations], lengths], axis=1)
    parameters = batch.live.sum(axis=1, keepdims=True)
    return space.scorer.misfit(batch.equations[:, None], left, parameters) + lengths
