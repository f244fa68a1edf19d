"""A raw export: columns that are computed from others, and channels that do not belong together."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from pcutools.data._derived import differenced, magnitudes
from pcutools.data._labels import listing
from pcutools.discovery._evidence_route import by_evidence
from pcutools.discovery._posed import Posed, pose
from pcutools.discovery._task import Task
from pcutools.estimation._evidence import DECISIVE
from pcutools.model import Model
from pcutools.terms import Power, Term

_MOST_ALONE = 6  # channels that are also tried one by one
_LAGS = 20


def from_recording(posed: Posed, task: Task) -> Model | None:
    """Discover from the columns that were measured. Returns None if no law can be fitted."""
    names = posed.layout["names"]
    sums = {} if task.constrained else magnitudes(posed.data, names)
    rates = {} if task.constrained else differenced(posed.data, [n for n in names if n not in sums])
    measured = [name for name in names if name not in sums and name not in rates]
    if sorted(rates.values()) != sorted(measured) or posed.order != 1:
        rates, measured = {}, [name for name in names if name not in sums]
    if not (sums or rates):
        return _together_or_alone(posed, task)
    own = _only(posed, measured)
    if (model := _together_or_alone(own.at(2) if rates else own, task.of(measured))) is None:
        return None
    notes = [
        f"{k!r} is the magnitude of {listing(v)}, and gets no equation." for k, v in sums.items()
    ]
    notes += [
        f"{k!r} was computed by differencing {v!r}, so it is no independent measurement."
        for k, v in rates.items()
    ]
    model.report = replace(model.report, notes=(*model.report.notes, *notes))
    return _with_velocities(model, rates, posed) if rates else model


def _only(posed: Posed, names: Sequence[str]) -> Posed:
    inputs = posed.layout["inputs"]
    data = posed.data.select([*names, *(key for key in inputs if key in posed.data.names)])
    return pose(data, inputs=list(inputs)).choosing({name: posed.choices[name] for name in names})


def _together_or_alone(posed: Posed, task: Task) -> Model | None:
    """One law for all channels or, if the evidence is for that, a law for each by itself."""
    names = posed.layout["names"]
    if all(_wanders(posed, name) for name in names):
        return by_evidence(posed.between(1, 1), task, stretches=False)
    joint = by_evidence(posed, task)
    if not 1 < len(names) <= _MOST_ALONE or task.constrained:
        return joint
    if joint and joint.status != "no_law" and (apart := _without_crosstalk(joint, posed, task)):
        return apart
    if joint and joint.status == "found":
        return joint
    # Coupled channels that have a law together need none alone.
    if joint and joint.status == "ambiguous":
        many, close = joint.report.n_samples > 5 * _LAGS, max(joint.report.errors) < 0.3
        if (many and joint.report.noise_kind == "white") or (close and (many or len(names) > 2)):
            return joint
    if (alone := _alone(posed, task, {})) is None:
        return joint
    if joint is None or joint.status == "no_law":
        return alone if "found" in alone.report.verdicts or joint is None else joint
    follows = "no_law" not in alone.report.verdicts
    better = (alone.report.score or 0) < (joint.report.score or 0) - DECISIVE
    return alone if follows and better else joint


def _wanders(posed: Posed, name: str) -> bool:
    """Are a channel's steps independent, as those of a random walk? Then it has no velocity."""
    steps = np.concatenate(
        [np.diff(run[:, posed.data.names.index(name)]) for run in posed.data.values]
    )
    steps = steps[np.isfinite(steps)]
    if len(steps) < 5 * _LAGS or not steps.std():
        return False
    z = (steps - steps.mean()) / steps.std()
    correlations = np.array([z[lag:] @ z[:-lag] for lag in range(1, _LAGS + 1)]) / len(z)
    return bool(len(z) * correlations @ correlations < chdtri(_LAGS, 1e-3))


def _without_crosstalk(joint: Model, posed: Posed, task: Task) -> Model | None:
    """If one channel is far clearer than the rest, and does as well alone, they only echo it."""
    errors = joint.report.errors
    j = int(np.argmin(errors))
    used = {joint.columns[k].rstrip("'") for term in joint.equations[j] for k in term.variables}
    coupled = used.intersection(joint.names) - {joint.names[j]}
    if joint.order == 1 or not coupled or errors[j] > sorted(errors)[1] / 3:
        return None
    name = joint.names[j]
    clear = by_evidence(_only(posed, [name]), task.of([name]))
    if clear is None or clear.status != "found" or clear.report.errors[0] > 2 * errors[j]:
        return None
    return _alone(posed, task, {name: clear})


def _alone(posed: Posed, task: Task, known: Mapping[str, Model]) -> Model | None:
    parts = [
        known.get(name) or by_evidence(_only(posed, [name]), task.of([name]), stretches=not known)
        for name in posed.layout["names"]
    ]
    return None if None in parts else _side_by_side([part for part in parts if part], posed)


def _side_by_side(parts: Sequence[Model], posed: Posed) -> Model:
    """Join laws of one channel each."""
    orders = {part.names[0]: part.order for part in parts}
    inputs = tuple(dict.fromkeys(key for part in parts for key in part.inputs))
    layout: dict[str, Any] = {"order": orders, "inputs": inputs}
    columns = posed.with_terms([()] * len(parts), **layout).columns
    reports = [part.report for part in parts]
    verdicts = tuple(report.status for report in reports)
    notes = ["Each channel has a law of its own."]
    for part, report in zip(parts, reports, strict=True):
        notes += [f"For {part.names[0]}: {note}" for note in report.notes]
    kinds = {report.noise_kind for report in reports}
    by_channel: dict[str, Any] = {
        field: tuple(entry for report in reports for entry in getattr(report, field))
        for field in ("errors", "noise", "rms", "left_out")
    }
    report = replace(
        reports[0],
        status=verdicts[0] if len(set(verdicts)) == 1 else "ambiguous",
        notes=tuple(notes),
        score=sum(report.score or 0 for report in reports),
        noise_kind=kinds.pop() if len(kinds) == 1 else "",
        ahead=max(report.ahead for report in reports),
        verdicts=verdicts,
        weight=math.prod(report.weight or 0 for report in reports),
        **by_channel,
    )
    equations = [_moved(part, columns)[0] for part in parts]
    nonnegative = dict.fromkeys(name for part in parts for name in part.nonnegative)

    def alternatives() -> list[Model]:
        swapped = [
            _side_by_side([*parts[:j], other, *parts[j + 1 :]], posed)
            for j, part in enumerate(parts)
            for other in sorted(part.alternatives, key=lambda m: m.report.score or 0)[:2]
        ]
        for model in swapped:
            model._alternatives = ()
        return swapped

    return posed.with_terms(
        equations, **layout, nonnegative=nonnegative, report=report, alternatives=alternatives
    )


def _moved(
    model: Model, columns: Sequence[str], renamed: Mapping[str, str] | None = None
) -> list[list[Term]]:
    places = [columns.index((renamed or {}).get(name, name)) for name in model.columns]
    return [[term.renumbered(places) for term in terms] for terms in model.equations]


def _with_velocities(model: Model, rates: Mapping[str, str], posed: Posed) -> Model:
    """Write a law of second order in the user's columns, where `rates` names each velocity."""
    names = [name for name in posed.layout["names"] if name in (*rates, *model.names)]
    columns = [*names, *model.inputs]
    laws = _moved(model, columns, {f"{position}'": rate for rate, position in rates.items()})
    equations = {rate: laws[model.names.index(position)] for rate, position in rates.items()}
    for rate, position in rates.items():
        equations[position] = [Term(1.0, (Power(names.index(rate), 1),), 0.0)]
    verdicts = dict(zip(model.names, model.report.verdicts, strict=True))
    return posed.with_terms(
        [equations[name] for name in names],
        names=names,
        inputs=model.inputs,
        order=1,
        nonnegative=[name for name in model.nonnegative if name in columns],
        report=replace(model.report, verdicts=tuple(verdicts[rates.get(n, n)] for n in names)),
        alternatives=lambda: [
            _with_velocities(other, rates, posed) for other in model.alternatives
        ],
    )
