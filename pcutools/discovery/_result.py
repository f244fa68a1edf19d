"""From a solution to the `Model` that users hold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from pcutools.discovery._task import Solution
from pcutools.discovery._verdict import verdict
from pcutools.model import FitReport, Model, Noise
from pcutools.model._display import ALTERNATIVE
from pcutools.search._candidate import Candidate
from pcutools.search._projection import BROKEN_RULE
from pcutools.search._uncertainty import estimates
from pcutools.search._unit_terms import ordered
from pcutools.search._workspace import Workspace
from pcutools.terms import Equations
from pcutools.terms._reactions import conserved, shared_rates, with_exact_ratios

_MOST_ALTERNATIVES = 24


def build_model(
    solution: Solution, layout: dict[str, Any], *, n_samples: int, data: Any = None
) -> Model:
    """Attach errors, a verdict and the alternatives. `layout` holds `Model`'s naming arguments."""
    blank = Model([()] * len(solution.chosen), **layout)
    features = solution.space.features
    found = estimates(solution.space, solution.chosen)
    equations: Equations = [
        solution.rational.get(e) or ordered(estimate.terms) for e, estimate in enumerate(found)
    ]
    kept, d = None, len(equations)
    is_flow = blank.order == 1 and blank.outputs is None and not features.is_complex
    if is_flow and d > 1 and not (features.signed | features.negative)[:d].any():
        equations = with_exact_ratios(equations)
        kept = conserved(equations) if shared_rates(equations) else None
    status, notes = verdict(solution, found, blank.equation_names, blank.columns, kept)
    report = FitReport(
        status=status,
        notes=(*notes, *solution.notes),
        n_samples=n_samples,
        errors=tuple(solution.errors.tolist()),
        score=sum(candidate.score for candidate in solution.chosen),
        noise=tuple(
            Noise(name, *levels)
            for name, levels in zip(blank.names, solution.noise.tolist(), strict=False)
        ),
    )
    one_signed = ~(features.signed | features.negative)
    layout = {
        **layout,
        "nonnegative": [n for n, p in zip(blank.columns, one_signed, strict=True) if p],
    }
    rivals = [
        rival for e in range(d) if e not in solution.rational for rival in _rivals(solution, e)
    ]
    rivals.sort(key=lambda rival: rival.behind)
    report = replace(report, weight=1 / (1 + sum(map(_odds, rivals))))
    others = _Alternatives(equations, layout, report, rivals[:_MOST_ALTERNATIVES])
    return Model(equations, **layout, report=report, alternatives=others, data=data)


@dataclass(frozen=True)
class _Rival:
    candidate: Candidate
    behind: float  # in score
    error: float
    space: Workspace


def _odds(rival: _Rival) -> float:
    return float(np.exp(-max(rival.behind, 0) / 2))


def _rivals(solution: Solution, equation: int) -> list[_Rival]:
    """The best loser of each size, up to two terms more than the winner has."""
    search, chosen = solution.searches[equation], solution.chosen[equation]
    own = search.entry(chosen)
    offset = search.space.scorer.offset[equation]
    by_size = {
        c.size: c
        for c in reversed(search.ranking(equation))
        if c is not own and 0 < c.size <= own.size + 2 and c.score < BROKEN_RULE / 2
    }
    total, error = search.space.scorer.total[equation], solution.errors[equation]
    return [
        _Rival(
            c,
            c.score - own.score,
            float(np.sqrt(max(error**2 + (c.rss - own.rss) / (total - offset + 1e-300), 0))),
            search.space,
        )
        for c in by_size.values()
    ]


@dataclass(frozen=True)
class _Alternatives:
    """Builds the losing models when they are first asked for. Each differs in one equation."""

    equations: Equations
    layout: dict[str, Any]
    report: FitReport
    rivals: list[_Rival]

    def __call__(self) -> list[Model]:
        models = []
        for rival in self.rivals:
            candidate = rival.candidate
            equations, errors = list(self.equations), list(self.report.errors)
            with torch.inference_mode():
                terms = estimates(rival.space, [candidate])[0].terms
            poor = (
                self.report.status == "no_law"
                or rival.error > 2 * errors[candidate.equation] + 0.02
            )
            equations[candidate.equation], errors[candidate.equation] = ordered(terms), rival.error
            report = FitReport(
                status="no_law" if poor else "ambiguous",
                notes=(f"{ALTERNATIVE} {rival.behind:.1f} worse than the chosen law.",),
                n_samples=self.report.n_samples,
                errors=tuple(errors),
                score=(self.report.score or 0.0) + rival.behind,
                noise=self.report.noise,
                weight=(self.report.weight or 0) * _odds(rival),
            )
            models.append(Model(equations, **self.layout, report=report))
        return models
