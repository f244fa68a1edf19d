"""Grow and relax: the neighbours of a candidate that are worth fitting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from pcutools.search._candidate import Batch, Candidate
from pcutools.search._design import Design
from pcutools.search._features import Features
from pcutools.search._pool import Pool, distinct, polynomial_units
from pcutools.search._projection import batches, residual
from pcutools.search._rules import Rules
from pcutools.search._score import unit_length
from pcutools.search._shapes import spectral_units
from pcutools.search._simplify import drop_costs
from pcutools.search._values import Values
from pcutools.search._workspace import Workspace, squares

MOST_DENSE = 64  # free exponents in one fit
_MOST_VARIANTS = 240
_MOST_PRODUCTS = 24


def relaxed(candidate: Candidate, rules: Rules, *, dense: bool = False) -> Candidate:
    """Free the weights that are in use or, if `dense`, those of every variable."""
    features, at = rules.features, rules.features.layout
    free = candidate.weights != 0
    if not features.is_complex:
        free[:, at.exponent] |= free[:, at.parity]
        free[:, at.parity] = free[:, at.log] = False
        free[:, at.exponent] |= free[:, at.twist] & (rules.lower <= 0) & (rules.upper > 0)
        free[:, at.phase] = (free[:, at.twist].any(1) | free[:, at.frequency].any(1))[:, None]
        free[:, at.threshold] = free[:, at.gate].any(axis=1, keepdims=True)
    # x^w jumps at w = 0 where x has zeros, so such a variable cannot enter by degrees.
    smooth = rules.allowed & ~features.has_zero[features.variable]
    if dense and free[:, at.shapes].any():
        free[:, at.exponent] = candidate.free[:, at.exponent]
        for block in (at.frequency, at.rate, at.slope, at.hill):
            entering = smooth if block == at.hill else rules.allowed
            free[:, block] |= free[:, block].any(axis=1, keepdims=True) & entering
    elif dense:
        free[:, at.exponent] |= smooth & (rules.lower <= 0) & (rules.upper >= 0)
    free[: len(rules.required)] = False
    return Candidate(candidate.equation, candidate.weights, free)


def neighbours(
    pool: Pool, parents: Sequence[Candidate], rng: np.random.Generator, *, breadth: int
) -> list[Candidate]:
    """Candidates with a unit more, a unit fewer or a unit changed, pinned and relaxed."""
    space = pool.space
    loose = [relaxed(parent, space.rules[parent.equation]) for parent in parents]
    children = []
    for group in batches(space, loose, extra=3 * space.features.n_exponents):
        variants = [_variants(parents[i], space.rules[parents[i].equation], rng) for i in group]
        scores = addition_scores(pool, [loose[i] for i in group], [v for v, _ in variants])
        for i, (units, origins), score in zip(group, variants, scores, strict=True):
            parent, rules = parents[i], space.rules[parents[i].equation]
            grown = []
            for j in _unlike(space.features, pool.units, score[: len(pool.units)], breadth, rng):
                grown.append(with_unit(parent, pool.units[j]))
            if space.features.rich:
                peaks = spectral_units(space.features, space.problem.x, _at_samples(space, parent))
                grown += [with_unit(parent, unit) for unit in peaks[rules.admits(peaks)]]
            changed = []
            near = score[len(pool.units) :][: len(units)]
            for j in _unlike(space.features, units, near, breadth, rng):
                grown.append(with_unit(parent, units[j]))
                changed.append(with_unit(parent.without(origins[j]), units[j]))
            weakest = np.argsort(drop_costs(parent))
            shrunk = [parent.without(k) for k in weakest if k >= len(rules.required)][:breadth]
            if parent.size >= rules.max_units:
                grown = []
            plain = [*grown, *changed, *shrunk]
            children += [c for c in plain if not c.weights[:, space.features.layout.twist].any()]
            for child in [parent, *plain]:
                children.append(relaxed(child, rules))
            for child in [parent, *grown[:breadth], *changed[:1], *shrunk[:1]]:
                child = relaxed(child, rules, dense=True)
                if child.n_free <= MOST_DENSE:
                    children.append(child)
    return [c for c in children if c.size + c.n_free < space.problem.rows]


def additions(
    pool: Pool,
    parents: Sequence[Candidate],
    rng: np.random.Generator,
    *,
    breadth: int,
    barred: Sequence[int] = (),
) -> list[Candidate]:
    """Each parent as it stands, with one of the starting units that suit it best.

    `barred` may name, for each parent, a variable that it must do without, or −1.
    """
    space, children = pool.space, []
    for group in batches(space, parents):
        members = [parents[i] for i in group]
        scores = addition_scores(pool, members, [space.features.no_units] * len(members))
        for i, score in zip(group, scores[:, : len(pool.units)], strict=True):
            if barred and barred[i] >= 0:
                score[pool.units[:, space.features.layout.variable == barred[i]].any(1)] = np.inf
            picks = _unlike(space.features, pool.units, score, breadth, rng)
            children += [with_unit(parents[i], pool.units[j]) for j in picks]
    return children


def likely_products(space: Workspace, leaders: Sequence[Candidate]) -> np.ndarray:
    """The leaders' units, the linear ones, and the products that best match each residual."""
    features, m = space.features, space.features.n_exponents
    linear = polynomial_units(features, degree=1, most=0)
    (values,) = Values(space, linear, np.zeros(1, int))(space.tensor(linear[1:]))
    values = values - values.mean(dim=1, keepdim=True)
    values = values * squares(values).sum(dim=1, keepdim=True).rsqrt()
    units = [linear, *(leader.weights for leader in leaders)]
    for leader in leaders:
        left = space.tensor(_at_samples(space, leader))
        match = squares((values * (left - left.mean()).conj()) @ values.mT).triu().flatten()
        best = match.nan_to_num().topk(min(_MOST_PRODUCTS, len(match))).indices.cpu().numpy()
        first, second = np.divmod(best, len(values))
        units.append(features.units(linear[1 + first, :m] + linear[1 + second, :m]))
    return distinct(np.concatenate(units))


def _at_samples(space: Workspace, candidate: Candidate) -> np.ndarray:
    """The residual, carried back from the rows to the samples."""
    problem, e = space.problem, candidate.equation
    rows = residual(space, candidate)
    if problem.operator is None:
        return rows * np.minimum(problem.weights[e], np.median(problem.weights[e]))
    return problem.operator[e % len(problem.operator)] @ rows


def with_unit(parent: Candidate, unit: np.ndarray) -> Candidate:
    weights = np.concatenate([parent.weights, unit[None]])
    free = np.concatenate([parent.free, np.zeros((1, len(unit)), bool)])
    return Candidate(parent.equation, weights, free).distinct()


def _unlike(
    features: Features, units: np.ndarray, scores: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[int]:
    """The best units that differ in their variables; like ones would relax to the same place."""
    variable = features.layout.variable
    seen: set[bytes] = set()
    for j in np.argsort(scores)[: 20 * count].tolist():
        pattern = (np.sign(units[j].real) * (variable >= 0)).tobytes()
        if not np.isfinite(scores[j]) or pattern in seen or (seen and rng.random() < 0.25):
            continue
        seen.add(pattern)
        yield j
        if len(seen) == count:
            return


def _most_variants(features: Features) -> int:
    return max(_MOST_VARIANTS, 12 * features.n_exponents)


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
    if len(keep) > _most_variants(features):
        keep = rng.choice(keep, _most_variants(features), replace=False)
    return units[keep], np.repeat(own, len(change))[keep]


def addition_scores(
    pool: Pool, parents: Sequence[Candidate], variants: Sequence[np.ndarray]
) -> np.ndarray:
    """Score adding each starting unit, then each variant, with the parent free to adapt.

    Where terms must be positive, a unit that would enter with a negative coefficient gains nothing.
    """
    space: Workspace = pool.space
    batch = Batch.of(parents)
    design = Design(space, batch)
    columns = design.columns(space.tensor(batch.weights))
    gram, scale = design.gram(columns)
    gram.diagonal(dim1=1, dim2=2).add_(1e-12)
    factor = torch.linalg.cholesky_ex(gram).L.conj()
    basis = torch.linalg.solve_triangular(factor, columns * scale[:, :, None], upper=False)
    rest = design.targets[:, None]
    for _ in range(2):
        rest = rest - (rest @ basis.mH) @ basis
    vectors = torch.cat([rest, basis], dim=1)

    near = Batch.of(
        [Candidate.pinned(p.equation, v) for p, v in zip(parents, variants, strict=True)]
    )
    extra = Design(space, near).columns(space.tensor(near.weights))
    index = space.tensor(batch.equations)
    overlaps = torch.cat([pool.overlaps(vectors, batch.equations), vectors @ extra.mH], dim=2)
    if all(space.rules[parent.equation].positive for parent in parents):
        overlaps[:, 0].clamp_(min=0)
    overlaps = squares(overlaps)
    norms = torch.cat([pool.norms[index], squares(extra).sum(dim=2)], dim=1)
    new = norms - overlaps[:, 1:].sum(dim=1)
    gain = torch.where(new > 1e-11 * norms, overlaps[:, 0] / new, 0.0)
    rss = squares(rest).sum(dim=2)
    left = torch.maximum(rss - gain, 1e-12 * rss).nan_to_num(torch.inf).cpu().numpy()

    lengths = np.where(near.live, unit_length(space.features, near.weights, near.free), np.inf)
    lengths = np.concatenate([pool.lengths[batch.equations], lengths], axis=1)
    parameters = batch.live.sum(axis=1, keepdims=True)
    return space.scorer.misfit(batch.equations[:, None], left, parameters) + lengths
