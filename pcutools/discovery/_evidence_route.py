"""Discovery in a real-valued noisy recording: the search proposes, and the evidence decides."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcutools.discovery._masks import without_suspects
from pcutools.discovery._posed import Posed
from pcutools.discovery._report import misfit_notes, report_of
from pcutools.discovery._task import Task
from pcutools.estimation._adequacy import Adequacy
from pcutools.estimation._estimator import FOLLOWS
from pcutools.estimation._summary import summarised
from pcutools.estimation._unseen import unseen_flaws
from pcutools.model import Model
from pcutools.model._display import ALTERNATIVE, equation_lines
from pcutools.model._report import Status
from pcutools.selection._exponents import with_free_estimates
from pcutools.selection._finalists import Finalist
from pcutools.selection._questions import Doubt, failing, level
from pcutools.selection._scene import Scene
from pcutools.selection._select import POOR, Selection, select
from pcutools.selection._shortlist import LEVEL
from pcutools.selection._stretch import holding
from pcutools.selection._structure import CHANGE_TIME, Orders, Structure
from pcutools.statespace import TIME, Readings
from pcutools.terms import Term

_MOST_SAMPLES = 30_000  # of a long recording, to which the finalists are fitted
_MOST_ALTERNATIVES = 6
_FEWEST_TO_SPLIT = 100


def by_evidence(posed: Posed, task: Task, *, stretches: bool = True) -> Model | None:
    """Return the model, or None if no law can be fitted."""
    if (selection := _selected(posed, task)) is None:
        return None
    if stretches and (model := _on_a_stretch(selection, posed, task)):
        return model
    return _Models(selection, posed).chosen()


def _rates(posed: Posed) -> list[str]:
    """The rates of the inputs, which may enter a law too."""
    inputs = [key for key in posed.layout["inputs"] if key != TIME]
    return [f"{key}'" for key in inputs if f"{key}'" not in posed.data.names]


def _readings(posed: Posed) -> Readings:
    inputs = [key for key in (*posed.layout["inputs"], *_rates(posed)) if key != TIME]
    return Readings.of(posed.data, posed.layout["names"], inputs)


def _selected(posed: Posed, task: Task, *, wide: bool = True) -> Selection | None:
    """With `wide`, the search over product units proposes laws too."""

    def proposer(orders: Orders) -> tuple[list[Structure], list[tuple[int, Term]]]:
        if not (own := posed.at(orders)).order:
            return [], []
        solution = own.searched(replace(task, proposing=True))
        extra = [
            (e, search.space.features.term(unit, 1.0))
            for e, search in enumerate(solution.searches)
            for candidate in search.ranking(e)[:3]
            for unit in candidate.weights
        ]
        return [Structure(orders, solution.equations)], extra

    readings = _readings(posed).thinned(_MOST_SAMPLES, per_scale=20)
    has_inputs = np.add.reduceat(np.isfinite(readings.u), readings.bounds[:-1]).all()
    if not (readings.duration and has_inputs and readings.counts.min() > 2):
        return None
    names, inputs = tuple(posed.layout["names"]), (*posed.layout["inputs"], *_rates(posed))
    choices = tuple(posed.choices[name] for name in names)
    per_run = task.per_run if posed.data.n_runs > 1 else False
    readings = without_suspects(readings)
    scene = Scene(names, inputs, readings, task.rules, choices, per_run, task.shapes, task.tick)
    return select(scene, proposer if wide else None)


def _on_a_stretch(whole: Selection, posed: Posed, task: Task) -> Model | None:
    """If a law holds for a part of a run, and none for all of it, find where it holds."""
    chosen, readings = whole.chosen, whole.contest.readings
    systematic = whole.contest.table.is_tempered or chosen.fit.best.noise.kind != "white"
    poor = chosen.trial.written.change or (systematic and chosen.rough.misses.max() > POOR)
    # Process noise can cover up a lead-in, and then leaves no doubt.
    doubted = whole.doubts or chosen.rough.misses.max() > FOLLOWS
    if not (poor and doubted) or len(readings.runs) > 1 or len(readings.t) < _FEWEST_TO_SPLIT:
        return None
    middle = chosen.trial.proposal.flaws.get(CHANGE_TIME, float(np.median(readings.t)))
    for span in ((middle, None), (None, middle)):
        part = replace(posed.between(1, 2), data=posed.data.crop(*span))
        half = _selected(part, task, wide=False)
        if half is None or half.doubts or not half.contest.explorer.scene.turns:
            continue
        misses = half.chosen.rough.misses * half.contest.readings.spreads
        if (misses > chosen.rough.misses * readings.spreads / 3).all():
            continue
        start, stop = holding(half.chosen.rough, readings)
        part = replace(posed, data=posed.data.crop(start, stop))
        if len(part.data) < len(posed.data) and (own := _selected(part, task)) and not own.doubts:
            model, t = _Models(own, part).chosen(), own.contest.readings.t
            note = f"The law holds from t = {t[0]:.5g} to {t[-1]:.5g}, and was fitted there only."
            model.report = replace(model.report, notes=(note, *model.report.notes))
            return model
    return None


@dataclass(frozen=True)
class _Models:
    """Builds the chosen model and, when they are first asked for, the others."""

    selection: Selection
    posed: Posed

    def chosen(self) -> Model:
        selection = self.selection
        notes = [doubt.note for doubt in selection.doubts]
        if any("same evidence" in note for note in notes):
            weights = Counter[str]()  # laws that differ only in their sensors read the same
            for behind, finalist in level(selection.ranked, selection.contest):
                lines = equation_lines(self._with_terms(finalist.trial.structure))
                weights["; ".join(lines)] += self._weight(behind)  # type: ignore[assignment]
            notes += [f"Weight {weight:.2f}: {law}" for law, weight in weights.most_common(4)]
        contest = selection.contest
        if (
            contest.corrections
            and not selection.doubts
            and contest.table.ranking()[0] in contest.corrections
        ):
            notes.append(
                "A longer law fits more closely, but a slightly nonlinear sensor could explain "
                "the difference. It is among the alternatives."
            )
        if (fitted := len(contest.readings.t)) < len(self.posed.data):
            end = contest.readings.t[contest.readings.bounds[1:] - 1].max()
            notes.append(
                f"It was fitted to {fitted:,} of the {len(self.posed.data):,} samples, up to "
                f"t = {end:.5g}."
            )
        model = self._model(selection.chosen, 0.0, selection.doubts, notes)
        model._alternatives = self._others
        return model

    def _others(self) -> list[Model]:
        selection, contest = self.selection, self.selection.contest
        ranking, size = contest.table.ranking(), selection.chosen.trial.written.n_terms
        by_size = {trial.written.n_terms: trial for trial in reversed(ranking)}
        more = [*ranking[:2], *(by_size[k] for k in (size - 1, size + 1, size - 2) if k in by_size)]
        found = {f.trial.written.parts: (behind, f) for behind, f in selection.ranked}
        for trial in more:
            if trial.written.parts not in found and (finalist := contest.finalist(trial)):
                compared = contest.finalist(selection.chosen.rough) or selection.chosen
                behind = max(contest.behind(finalist, compared), LEVEL)
                found[trial.written.parts] = behind, finalist
        models = []
        for behind, finalist in sorted(list(found.values())[1:], key=lambda pair: pair[0])[
            :_MOST_ALTERNATIVES
        ]:
            finalist = contest.in_full(finalist)
            if not (doubts := failing(finalist)):
                worse = (finalist.rough.misses > 2 * selection.chosen.rough.misses).any()
                everywhere = frozenset(range(len(self.posed.layout["names"])))
                note = f"{ALTERNATIVE} {behind:.1f} worse than the chosen law."
                doubts = [Doubt("no_law" if worse else "ambiguous", everywhere, note)]
            models.append(self._model(finalist, behind, doubts, [d.note for d in doubts]))
        return models

    def _weight(self, behind: float) -> float:
        return math.exp(-behind / 2) / sum(math.exp(-b / 2) for b, _ in self.selection.ranked)

    def _with_terms(self, structure: Structure, **arguments: Any) -> Model:
        """Of the inputs' rates, the model has those that it uses."""
        posed, columns = self.posed, self.selection.chosen.trial.scene.at(structure.orders).columns
        used = {columns[j] for term in structure.terms.values() for j in term.variables}
        rates = [key for key in _rates(posed) if key in used]
        kept = [key for key in columns if key in rates or key not in _rates(posed)]
        places = {columns.index(key): j for j, key in enumerate(kept)}
        equations = [[term.renumbered(places) for term in terms] for terms in structure.equations]
        inputs = (*posed.layout["inputs"], *rates)
        return posed.at(structure.orders).with_terms(equations, inputs=inputs, **arguments)

    def _model(
        self, finalist: Finalist, behind: float, doubts: Sequence[Doubt], notes: list[str]
    ) -> Model:
        judged: Adequacy = finalist.adequacy
        trial, untied = finalist.trial, None
        if trial.written.reactions:
            trial, matrix = trial.untied
            untied = trial.fit, matrix
        own, _ = summarised(finalist.fit, judged, untied, unseen_flaws(finalist.fit.best))
        structure, own = with_free_estimates(trial, own)
        verdicts: list[Any] = [
            max(("found", *(d.status for d in doubts if e in d.equations)), key=_GRAVITY.index)
            for e in range(len(structure.equations))
        ]
        status: Status = max(verdicts, key=_GRAVITY.index)
        if status == "found":
            notes = [*notes, *misfit_notes(self.posed.layout["names"], judged)]
        report = replace(
            report_of(finalist.fit, own, judged, status, notes, method="search"),
            n_samples=len(self.selection.contest.readings.t),
            score=self.selection.chosen.score + behind,
            verdicts=tuple(verdicts),
            weight=self._weight(behind),
        )
        terms = trial.space
        one_signed = ~(terms.features.signed | terms.features.negative)
        model = self._with_terms(structure, report=report)
        model.nonnegative = tuple(
            key for key in model.columns if one_signed[terms.columns.index(key)]
        )
        if not structure.change and (len(self.posed.data) <= _MOST_SAMPLES or structure.per_run):
            parameters = trial.fit.problem.space.parameters
            model._given = own.renamed(
                dict(zip(parameters, model._symbols[0].parameters, strict=False))
            )
            del model._symbols
        return model


_GRAVITY = ("found", "ambiguous", "no_law")
