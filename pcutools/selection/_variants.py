"""Changes to a law that its linearisation cannot propose."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._solver import levels
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import CHANGE_SIZE, CHANGE_TIME, Change, Structure, form_of
from pcutools.selection._trial import Trial
from pcutools.statespace import TIME, Sensor
from pcutools.statespace._space import Probe
from pcutools.terms import Power, Saturation, SignedPower, Term, evaluate
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import call, name, number

_MOST_TERMS = 3  # of a law whose exponents are set free; the search over product units does more
_TIMES = np.linspace(0.15, 0.85, 8)  # shares of the record at which a change is looked for


def with_free_exponents(trial: Trial) -> Iterator[Proposal]:
    """The law with one exponent set free."""
    proposal = trial.proposal
    structure, features = proposal.structure, trial.space.features
    positive = ~(features.signed | features.negative)
    positive[: len(trial.scene.names)] |= trial.scene.amounts
    for e, terms in enumerate(structure.equations if structure.n_terms <= _MOST_TERMS else ()):
        for k, term in enumerate(terms):
            factor = term.factors[0] if len(term.factors) == 1 else None
            if not isinstance(factor, Power | SignedPower) or factor.exponent.real % 0.5:
                continue
            real = isinstance(factor, SignedPower) or positive[factor.variable]
            if real and (len(terms) == 1 or not term.is_linear):
                free = replace(term, factors=(replace(factor, exponent=factor.exponent + 1e-3),))
                own = (*terms[:k], free, *terms[k + 1 :])
                equations = (*structure.equations[:e], own, *structure.equations[e + 1 :])
                yield proposal.changed(equations=equations, reactions=frozenset())


def with_a_denominator(trial: Trial) -> Iterator[Proposal]:
    """A short law of amounts in which one first power saturates, or has a pole beyond the data.

    It takes the place of the higher powers and the constant, which may have been imitating it.
    """
    law, space = trial.structure, trial.space
    if law.order > 1 or len(law.orders) > 2 or law.flaws:
        return
    for e, terms in enumerate(law.equations):
        for j in {j for term in terms for j in term.variables if j < len(law.orders)}:
            own = [t for t in terms if t.variables <= {j} and not t.shapes]
            curved = len(own) > 1 or any(not term.is_linear for term in own)
            if not (trial.scene.amounts[j] and curved):
                continue
            # Fit r = a x / (K + x) to the rates r of these terms, as r x = a x − K r.
            x = trial.fit.out.states[:, j]
            x = x[x > 0]
            rates = evaluate([[term.renumbered({j: 0}) for term in own]], x[:, None])[:, 0]
            if len(x) < 3 or not np.isfinite(rates).all():
                continue
            (a, k), *_ = np.linalg.lstsq(np.c_[x, -rates], rates * x)
            close = np.std(a * x / (k + x) - rates) < 0.3 * np.std(rates)
            if close and (k > 0 or k < -x.max()):
                term = Term(a, (Power(j, 1), Saturation((j,), (1.0,), (0.0,), k)))
                equations = list(law.equations)
                equations[e] = (*(t for t in terms if t not in own), term)
                if trial.scene.shapes and space.admits(e, term):
                    yield trial.proposal.changed(equations=tuple(equations), reactions=frozenset())


def with_whole_quotients(trial: Trial) -> Iterator[Proposal]:
    """The law with the coefficient of x'²/x fixed at 1, which makes it one for ln x."""

    def fixed(e: int, term: Term) -> Term:
        near = term.factors in trial.space.quotients(e)[:1] and abs(term.coefficient - 1) < 0.5
        return Term(1.0, term.factors, 0.0) if near else term

    equations = [tuple(fixed(e, t) for t in own) for e, own in enumerate(trial.structure.equations)]
    yield trial.proposal.changed(equations=tuple(equations))


def with_positive_starts(trial: Trial, proposal: Proposal) -> Proposal | None:
    """Nothing grows from a start that noise has put below zero, and no solver crosses back."""
    scene, starts = trial.scene, trial.proposal.starts
    if trial.written.order > 1 or not trial.written.n_nonlinear or starts is None:
        return None
    grows = [all(e in t.powers for t in terms) for e, terms in enumerate(trial.written.equations)]
    d, least = len(grows), 0.05 * scene.readings.spreads
    if not (scene.amounts & grows & (starts[:, :d] <= 0)).any() and trial.fit.complete:
        return None
    first = trial.space.samples[scene.coarse.bounds[:-1], :d]
    lifted = np.where(scene.amounts & grows, np.maximum(first, least), first)
    return replace(proposal, starts=lifted) if (lifted != first).any() else None


def with_a_rate(trial: Trial) -> Iterator[Proposal]:
    """The law in which a channel is the rate of its partner, whose own terms pass to it.

    x' = a v + g(x), v' = h gives x the same course as x' = a v, v' = h + g'(x) v does, so the
    search may settle on either. With a linear g, the one is the other seen through a lag in v.
    """
    proposal, names = trial.proposal, trial.scene.names
    law = proposal.structure
    for e, terms in enumerate(law.equations if law.order == 1 and not law.flaws else ()):
        own = [t for t in terms if t.variables == {e} and [*map(type, t.factors)] == [Power]]
        other, *more = [t for t in terms if t not in own] or [Term(0.0)]
        if more or not (own and other.is_linear and (j := min(other.variables, default=e)) != e):
            continue
        # A lag cannot stand for a term that acts within the data's time scale.
        slight = abs(own[0].coefficient) * trial.scene.readings.time_scale < 0.5
        lags = bool(len(own) == 1 and own[0].is_linear and slight)
        if j >= len(names) or not (lags or trial.misses[j] > 3 * trial.misses[e]):
            continue
        passed = {form_of(term): term for term in law.equations[j]}
        for term in own:
            n = term.powers[e].degree.real
            factors = sorted([Power(j, 1), *[Power(e, n - 1)] * (n != 1)], key=lambda f: f.variable)
            slope = Term(n * term.coefficient, tuple(factors))
            passed.setdefault(form_of(slope), slope)
        equations = list(law.equations)
        equations[e], equations[j] = (other,), tuple(passed.values())
        structure = Structure(law.orders, tuple(equations), (Sensor("lag", names[j]),) * lags)
        yield replace(proposal, structure=structure) if lags else Proposal(structure)


def with_filters(trial: Trial) -> Iterator[Proposal]:
    """The law with a filter in each channel in turn, and in all, in place of lags."""
    proposal, names = trial.proposal, trial.scene.names
    for channels in dict.fromkeys([*zip(names), names]):
        filters = [Sensor("filter", key) for key in channels]
        kept = [s for s in proposal.structure.sensors if s.kind in ("offset", "drift")]
        flaws = {sensor.parameter: 2 * trial.scene.readings.step for sensor in filters}
        structure = replace(proposal.structure, sensors=tuple(sorted([*kept, *filters])))
        yield replace(proposal, structure=structure, flaws={**flaws, **proposal.flaws})


def with_a_change(trial: Trial, worth: np.ndarray) -> Iterator[Proposal]:
    """The law with the term, or the equation, whose sudden change would gain the most.

    `worth` is that of a reading of each channel.
    """
    proposal, readings = trial.proposal, trial.fit.problem.readings
    structure, columns = proposal.structure, trial.space.columns
    if structure.change or len(readings.runs) > 1 or not structure.n_terms:
        return
    rows, times = trial.space.rows, np.quantile(readings.t, _TIMES)
    terms = [(e, term) for e, own in enumerate(structure.equations) for term in own]
    values = [as_expression(term, columns, lambda _, value, __: number(value)) for _, term in terms]
    probes = [
        Probe(True, rows[e], value * (call("sign", name(TIME) - at) + 1) * 0.5)
        for at in times
        for (e, _), value in zip(terms, values, strict=True)
    ]
    if not (wide := trial.fit.probed(probes)).complete:
        return
    information, gradient = wide.normal_equations(worth / levels(wide))
    new = len(trial.fit.problem.space.parameters) + np.arange(len(probes))
    old = np.setdiff1d(np.arange(len(gradient)), new)
    if not np.isfinite(information).all():
        return
    cross = information[np.ix_(new, old)]
    weights = cross @ inverted(information[np.ix_(old, old)], wide.spans[old])[0]
    gram = information[np.ix_(new, new)] - weights @ cross.T
    pull = gradient[new] - weights @ gradient[old]

    changes = [Change(e, form_of(term)) for e, term in terms]
    changes += [Change(e, None) for e, own in enumerate(structure.equations) if own[1:]]
    options = []
    for change in changes:
        members = np.array([change.covers(e, term) for e, term in terms], float)
        for k, at in enumerate(times):
            direction = np.kron(np.arange(len(times)) == k, members)
            size = direction @ pull / max(direction @ gram @ direction, 1e-300)
            options.append((float(size) * float(direction @ pull), change, size, at))
    for whole in (False, True):
        if own := [option for option in options if (option[1].form is None) == whole]:
            gain, change, size, at = max(own, key=lambda option: option[0])
            size, independent = float(np.clip(size, -0.5, 1)), worth @ readings.counts
            if -independent * math.log1p(-min(gain / independent, 0.999)) > DECISIVE:
                flaws = {**proposal.flaws, CHANGE_SIZE: size, CHANGE_TIME: at}
                yield replace(proposal.changed(change=change), flaws=flaws)
