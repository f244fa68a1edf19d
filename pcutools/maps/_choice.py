"""Choosing among maps by their free-running error, and saying what the choice is worth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcutools.maps._delays import Series
from pcutools.maps._networks import averaged
from pcutools.maps._proposals import Proposal, length, structure
from pcutools.maps._validation import FreeRuns, escapes, flaw
from pcutools.model import CycleMap, DelayMap, FitReport, Model
from pcutools.model._report import Status
from pcutools.terms import Term, is_integer

# Costs are logarithms of an error. Doubling a map's parameters must lower the error by 8%.
_PER_DOUBLING = 0.08
_DENSE = 60  # parameters, beyond which no map is any easier to read than another
_WITHIN_REACH = 0.6
_LAW = 0.25  # dense units also filter the noise, and must gain more than that to replace a law
_AVERAGED = 4
_TIE = 0.03
_NO_SKILL = 0.9  # of the mean's error
_MOST_CHECKED = 8
_MOST_ALTERNATIVES = 12
_LONGEST_LAW = 14  # by `length`
_NO_FORMULA = "No short formula was found. These terms forecast, but they are not a law."
_BLOWS_UP = "Long runs are not safe: one left twice the data's range at step {}."


class Choice:
    """Ranks proposals on the held-out blocks. The first of them must be the mean."""

    def __init__(self, series: Series, runs: FreeRuns, proposals: Sequence[Proposal]) -> None:
        self.series, self.runs, self.mean = series, runs, proposals[0]
        self.horizon = runs.horizon([proposal.trial for proposal in proposals])
        # Over less than a cycle, any smooth extrapolation would look better than the rhythm.
        periods = [p.trial.memory for p in proposals if p.kind == "cycle"]
        self.horizon = min(runs.steps, max([self.horizon, *periods]))
        self.costs = {proposal: self._cost(proposal) for proposal in proposals}
        self.ranking = sorted(proposals, key=self.costs.__getitem__)
        self.escapes: dict[DelayMap, tuple[float, int]] = {}

    def error(self, proposal: Proposal) -> float:
        """The held-out error, as a share of the mean's."""
        errors = (self.runs.error(p.trial, self.horizon) for p in (proposal, self.mean))
        return next(errors) / next(errors)

    def has_skill(self, proposal: Proposal) -> bool:
        """Is it clearly better than the mean?"""
        chance = 1.2 / np.sqrt(self.series.held.sum())
        better = self.error(proposal) < min(_NO_SKILL, 1 - chance)
        return bool(better) and not _is_constant(proposal.trial)

    def _cost(self, proposal: Proposal) -> float:
        cost = np.log(self.error(proposal))
        if isinstance(proposal.trial, CycleMap):
            # A cycle keeps going by construction. Others can show that they do only over blocks
            # that hold several cycles, and must otherwise be far better.
            long = self.runs.steps >= 2 * proposal.trial.period
            size = len(proposal.trial.names) * 8
            return float(cost + _PER_DOUBLING * np.log2(size) + np.log(0.9 if long else 0.4))
        # A fit to the free run has no standard errors, and must gain as much as twice the size.
        doublings = np.log2(min(proposal.parameters, _DENSE) + 3) + proposal.simulated
        return float(cost + _PER_DOUBLING * doublings)

    def winner(self, layout: dict[str, Any], *, may_average: bool) -> tuple[Proposal, DelayMap]:
        """The cheapest proposal once long runs are counted, and its map for all the data."""
        best, cost = self._most_stable([p for p in self.ranking if p.kind != "network"])
        dense = [p for p in self.ranking if p.kind == "network"]
        if dense and best.kind == "sparse" and not self._against_law(best.final):
            cost -= _LAW
        if not dense or self.costs[dense[0]] > cost + _WITHIN_REACH:
            return best, best.final
        # A rare event may lie only in a held-out block, where no map can foresee it. So the
        # refitted maps' runs over all the data get half of the say.
        models = [proposal.final for proposal in dense]
        memory = max(model.memory for model in [best.final, *models])
        runs = FreeRuns(self.series, memory, held=None, starts=120)
        horizon = runs.horizon([best.final, *models])
        models.sort(key=lambda model: runs.error(model, horizon))
        if may_average:
            models.append(averaged(models[:_AVERAGED], layout))
        network = min(models, key=lambda model: runs.error(model, horizon))
        refitted = np.log(runs.error(network, horizon) / runs.error(best.final, horizon))
        held = np.log(self.error(dense[0]) / self.error(best))
        rival = self.costs[dense[0]] + (refitted - held) / 2
        if rival < cost and rival + np.log1p(self._escapes(network, bounded=True) / 2) < cost:
            return dense[0], network
        return best, best.final

    def _most_stable(self, ranking: Sequence[Proposal]) -> tuple[Proposal, float]:
        safe = [p for p in ranking if p.kind == "cycle" or p is self.mean]
        best, lowest = safe[0], self.costs[safe[0]]
        for proposal in ranking[:_MOST_CHECKED]:
            if self.costs[proposal] >= lowest:
                break
            cost = self.costs[proposal] + np.log1p(10 * self._escapes(proposal.final))
            if cost < lowest:
                best, lowest = proposal, cost
        return best, lowest

    def _escapes(self, model: DelayMap, *, bounded: bool = False) -> float:
        self.escapes[model] = escapes(self.series, model, bounded=bounded)
        return self.escapes[model][0]

    def reported(self, proposal: Proposal, model: DelayMap, data: Any) -> DelayMap:
        """Attach the verdict, the data and the alternatives."""
        status, notes = self._verdict(proposal, model)
        model.report = replace(self._report(proposal, model), status=status, notes=notes)
        model.data = data

        def alternatives() -> list[Model]:
            # The search proposes the winner's terms once for each set of delays that holds them.
            own = structure(proposal.trial) if proposal.kind == "sparse" else None
            losers = [p for p in self.ranking if p is not proposal and structure(p.trial) != own]
            sizes = {other.trial.n_terms: other for other in reversed(losers)}
            kept = sorted(sizes.values(), key=self.costs.__getitem__)[:_MOST_ALTERNATIVES]
            models: list[Model] = []
            for other in kept:
                if other.final is not model:
                    note = f"This is an alternative. {self._skill(other)}"
                    report = self._report(other, other.final)
                    other.final.report = replace(report, status="ambiguous", notes=(note,))
                    models.append(other.final)
            return models

        model._alternatives = alternatives
        return model

    def _report(self, proposal: Proposal, model: DelayMap) -> FitReport:
        spread = self.series.spread[: self.series.n_states]
        return FitReport(
            n_samples=len(self.series.values),
            errors=tuple((np.array(model.scatter) / spread).tolist()),
            score=100 * self.costs[proposal],
        )

    def _skill(self, proposal: Proposal) -> str:
        return (
            f"Forecasting up to {self.horizon} steps of held-out data, its error is "
            f"{float(f'{100 * self.error(proposal):.2g}'):g}% of that of predicting the mean."
        )

    def _verdict(self, proposal: Proposal, model: DelayMap) -> tuple[Status, tuple[str, ...]]:
        status: Status = "found"
        notes = [self._skill(proposal)]
        if _is_constant(model):
            notes = ["No stable map forecasts the held-out blocks clearly better than the mean."]
        elif isinstance(model, CycleMap):
            notes = [*_about_cycle(model), *notes]
        elif doubt := _NO_FORMULA if proposal.kind == "network" else self._against_law(model):
            status = "ambiguous"
            notes.insert(0, doubt)
        elif any(self._ties(proposal, other) for other in self.ranking):
            status = "ambiguous"
            notes.append("A map with other terms forecasts as well: see alternatives.")
        if proposal.simulated:
            notes.append("Fitted by simulation error, so its coefficients have no standard errors.")
        share, first = self.escapes.get(model, (0.0, 0))
        if share:
            notes.append(_BLOWS_UP.format(first))
        return (status if self.has_skill(proposal) else "no_law"), tuple(notes)

    def _against_law(self, model: DelayMap) -> str:
        """Why a sparse map is only an approximation, or nothing."""
        if _is_constant(model) or any(map(_is_expansion, model.equations)):
            return _NO_FORMULA
        return flaw(self.series, model)

    def _ties(self, chosen: Proposal, other: Proposal) -> bool:
        """Is `other` as good, while neither is the other with terms added?"""
        ours, theirs = structure(chosen.trial), structure(other.trial)
        nested = ours <= theirs or theirs <= ours
        close = self.costs[other] < self.costs[chosen] + _TIE
        return close and not nested and other.kind != "network"


def check_free_runs(series: Series, runs: FreeRuns, model: DelayMap, mean: DelayMap) -> None:
    """Amend the report of a map that was fitted one step ahead, and compared with no other."""
    horizon = runs.horizon([model, mean])
    share, first = escapes(series, model)
    doubts = [_BLOWS_UP.format(first)] if share else []
    if runs.error(model, horizon) > _NO_SKILL * runs.error(mean, horizon):
        doubts.append("It forecasts even its training data no better than the mean does.")
    if doubts:
        notes = (*model.report.notes, *doubts, "method='search' chooses by free-running error.")
        model.report = replace(model.report, status="no_law", notes=notes)


def _is_constant(model: DelayMap) -> bool:
    return not any(term.variables for terms in model.equations for term in terms)


def _is_expansion(terms: Sequence[Term]) -> bool:
    """Is an equation so long or so flexible that, under noise, it would fit any smooth law?"""
    shaped = [term for term in terms if term.shapes]
    fractional = any(not is_integer(p.degree) for term in shaped for p in term.powers.values())
    spirals = [any(power.degree.imag for power in term.powers.values()) for term in terms]
    curves = sum(bool(t.shapes or t.cosines or own) for t, own in zip(terms, spirals, strict=True))
    return length(terms) > _LONGEST_LAW or curves > 1 or fractional


def _about_cycle(model: CycleMap) -> list[str]:
    unit = f" {model.units['t']}" if model.units.get("t") else ""
    lasting = f" ({model.period * model.dt:.4g}{unit})" if model.dt else ""
    z = model.coordinate
    notes = [
        f"A rhythm of {model.period:.4g} samples{lasting}. {z} starts on the unit circle, at the "
        "phase that matches the end of the history."
    ]
    if abs(model.equations[-1][0].coefficient) < 1 - 1e-12:
        notes.append(
            f"A forecast is the expected value. It fades with |{z}| as the phase grows uncertain, "
            "the highest harmonics first. forecast.members keep the full amplitude."
        )
    return notes
