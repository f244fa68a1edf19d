"""Whether a fit is a discovery, one of several that fit alike, or no law at all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

import numpy as np

from pcutools.discovery._lean import has_shapes, leaves_structure, weakest
from pcutools.discovery._task import Solution
from pcutools.model._report import Status
from pcutools.search._archive import DECISIVE, settled
from pcutools.search._candidate import Candidate
from pcutools.search._features import Features
from pcutools.search._projection import BROKEN_RULE
from pcutools.search._relations import relations
from pcutools.search._uncertainty import Estimate
from pcutools.search._workspace import Workspace

_SOUND: tuple[Status, str] = ("found", "")
_MOST_UNEXPLAINED = 0.6
_MOST_UNEXPLAINED_CLEAN = 0.2  # where the data has hardly any noise to blame
_ROUGH = 0.02
_TIE = 1.0  # in score: odds of 1.6 to 1
_CLOSE = 3.0  # odds of 4.5 to 1
_LOOSE_EXPONENT = 0.6  # the next whole power is then well within two standard errors
_SLIGHT_TERM = 1e-4  # of the rate
_SPARE = 5  # observations beyond the parameters
_MANY_PARAMETERS = 5
_PARTLY = 3.0  # in the sum of squares


def verdict(
    solution: Solution,
    found: Sequence[Estimate],
    equations: Sequence[str],
    columns: Sequence[str],
    conserved: np.ndarray | None,
) -> tuple[Status, tuple[str, ...]]:
    """The status, and the reasons for it. `conserved` weighs the sums that reactions keep."""
    if not any(candidate.size for candidate in solution.chosen):
        return "no_law", ("No term explains more than chance would.",)
    remarks = [
        _remark(solution, candidate, estimate, name, columns)
        for candidate, estimate, name in zip(solution.chosen, found, equations, strict=True)
        if candidate.equation not in solution.rational
    ]
    remarks += [("ambiguous", note) for note in _relations(solution, columns, conserved)]
    remarks += [("ambiguous", note) for note in _few_states(solution)]
    status = max((s for s, _ in [*remarks, _SOUND]), key=get_args(Status).index)
    return status, tuple(note for own, note in remarks if own == status and note)


def _remark(
    solution: Solution, fit: Candidate, estimate: Estimate, name: str, columns: Sequence[str]
) -> tuple[Status, str]:
    """The gravest thing that can be said against one equation."""
    space, error = solution.space, solution.errors[fit.equation]
    if fit.score > BROKEN_RULE / 2:
        if fit.size >= space.rules[fit.equation].max_units:
            return "no_law", f"There are too few units for the equation for {name}. Raise n_units."
        return "no_law", f"No equation for {name} meets the constraints with so few points."
    structure = leaves_structure(space, fit)
    clean_miss = structure and space.operator is None
    many = fit.size + fit.n_free >= _MANY_PARAMETERS
    if error > (_MOST_UNEXPLAINED_CLEAN if clean_miss else _MOST_UNEXPLAINED):
        return "no_law", (
            f"The equation for {name} leaves {min(error, 1):.0%} unexplained. A variable or an "
            "input may be missing, or the changes may be random."
        )
    if _is_series(space, fit, slight=clean_miss and many):
        return "no_law", (
            f"The equation for {name} only approximates the data: each further term helps a "
            "little, as in a Taylor series. The law is probably of a kind that was not tried."
        )
    rough = error > (_ROUGH if clean_miss else _MOST_UNEXPLAINED_CLEAN)
    if structure and (rough or (many and not _is_sharp(space, fit))):
        return "ambiguous", (
            f"The residuals of the equation for {name} exceed the noise. It is an approximation, "
            "and others come as close."
        )
    if _is_too_flexible(space, fit, estimate, error) and not _is_sharp(space, fit):
        return "ambiguous", (
            f"The equation for {name} has so many free constants that it could imitate many laws "
            "at this level of noise."
        )
    if not space.problem.errors_known and _is_padded(solution, fit):
        return "ambiguous", (
            f"A much shorter equation for {name} fits nearly as well; see the alternatives. Noise "
            "in the variables themselves gives such extra terms."
        )
    # Where the noise is estimated from the same samples, it takes as many again.
    spare = _SPARE * (2 if space.operator is not None and not _is_sharp(space, fit) else 1)
    if fit.size and space.problem.rows - fit.size - fit.n_free < spare and not settled(space, fit):
        return "ambiguous", f"There are too few points to tell the equation for {name} from others."
    if estimate.loosest[1] > _LOOSE_EXPONENT:
        return "ambiguous", (
            f"In the equation for {name}, other powers of {columns[estimate.loosest[0]]} fit as "
            "well: its range is too narrow for this much noise."
        )
    if (lead := _lead(solution, fit)) < _TIE:
        return "ambiguous", f"Another equation for {name} fits as well; see the alternatives."
    if structure and not _is_sharp(space, fit):
        return "found", (
            f"For {name} the residual has structure beyond the noise: an error of the instrument "
            "or solver, or a small effect that the equation leaves out."
        )
    if lead < _CLOSE:
        return "found", f"Another equation for {name} comes close; see the alternatives."
    return "found", ""


def _is_too_flexible(space: Workspace, fit: Candidate, estimate: Estimate, error: float) -> bool:
    """Is it a patchwork, has it many constants to bend, or a few beside random changes?"""
    shaped, chance = has_shapes(space, fit), error * (space.operator is not None)
    unusual = ~np.isin(fit.weights[:, space.features.layout.exponent], (0, 1, 2, 3)).all(axis=1)
    patched = weakest(space, fit) < _SLIGHT_TERM * space.scorer.total[fit.equation]
    return bool(
        (patched and fit.size + (unusual.sum() >= 3) >= 6 and not settled(space, fit))
        or (shaped and fit.size + fit.n_free >= 2 * _MANY_PARAMETERS)
        or (shaped and fit.n_free and chance > 5 * _ROUGH)
        or (fit.size >= 4 and chance > _ROUGH and estimate.jointly > _LOOSE_EXPONENT / 2)
    )


def _is_padded(solution: Solution, fit: Candidate) -> bool:
    """Do two or more terms of a long equation together remove only part of what is left?"""
    search = solution.searches[fit.equation]
    own = search.entry(fit)
    if fit.size + fit.n_free < _MANY_PARAMETERS or settled(solution.space, fit):
        return False
    shorter = [c for c in search.ranking(fit.equation) if c.size <= own.size - 2]
    return any(c.rss < _PARTLY * own.rss for c in shorter)


def _is_sharp(space: Workspace, fit: Candidate) -> bool:
    """Does even the weakest term stand far above all that is left?"""
    return bool(weakest(space, fit) > DECISIVE * (fit.rss + space.scorer.offset[fit.equation]))


def _is_series(space: Workspace, fit: Candidate, *, slight: bool) -> bool:
    """Many terms, the last of which is a slight correction that does not complete the fit."""
    if fit.size + fit.n_free < 3 or settled(space, fit) or _is_sharp(space, fit):
        return False
    return slight or weakest(space, fit) < _SLIGHT_TERM**2 * space.scorer.total[fit.equation]


def _lead(solution: Solution, chosen: Candidate) -> float:
    """How much better it scores than any different equation that is no larger."""
    search = solution.searches[chosen.equation]
    own = search.entry(chosen)
    gate, scorer = search.space.features.layout.gate, search.space.scorer
    level = max(own.rss + scorer.offset[own.equation], 1e-3 * scorer.floor[own.equation])

    def rewrites(other: Candidate) -> bool:
        """A saturation can be written in several ways, which fit identically."""
        gated = own.weights[:, gate].any() and other.weights[:, gate].any()
        return bool(gated and abs(other.rss - own.rss) < 2e-3 * level)

    for other in search.ranking(chosen.equation):
        if other.size <= own.size and not (
            _alike(other, own, search.space.features) or rewrites(other)
        ):
            return other.score - own.score
    return np.inf


def _alike(one: Candidate, other: Candidate, features: Features) -> bool:
    """The same units, whether their weights are snapped or free."""
    if one.size != other.size:
        return False
    first, second, at = one.weights.copy(), other.weights.copy(), features.layout
    for weights in (first, second):  # a cosine is even, and half a turn only changes its sign
        weights[:, at.twist] = np.abs(weights[:, at.twist])
        weights[:, at.phase] = np.abs(np.sin(weights[:, at.phase]))
    close = (np.abs(first[:, None] - second) < 0.25 + 0.05 * np.abs(second)).all(axis=2)
    return bool(close.any(axis=1).all())


def _few_states(solution: Solution) -> list[str]:
    """A law with about as many parameters as the data has distinct rows is one of many."""
    problem = solution.space.problem
    enough = max(c.size + c.n_free for c in solution.chosen) + 2
    x = np.round(problem.x / problem.features.scales, 7)
    if len(np.unique(x[:, 0])) > enough or (distinct := len(np.unique(x, axis=0))) > enough:
        return []
    return [f"The data visits only {distinct} state(s), which many other laws fit too."]


def _relations(
    solution: Solution, columns: Sequence[str], conserved: np.ndarray | None
) -> list[str]:
    features, x = solution.space.features, solution.space.problem.x
    weights = np.ones(len(x))
    if solution.space.operator is None:  # a row whose rate is unknown breaks no relation
        weights = solution.space.problem.weights
        weights = (weights / np.median(weights, axis=1, keepdims=True)).max(axis=0).clip(max=1)
    used = {j for c in solution.chosen for j in features.layout.variable[c.weights.any(axis=0)]}
    additive, relative = solution.noise.T
    variances = additive**2 + relative**2 * (np.abs(x[:, : len(additive)]) ** 2).mean(axis=0)
    return relations(
        x, features, columns, used=used, variances=variances, weights=weights, conserved=conserved
    )
