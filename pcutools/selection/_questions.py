"""The verdict on a law: does it follow the data, has it rivals, and does it hold throughout?"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcutools.data._labels import listing
from pcutools.estimation._covariance import inverted
from pcutools.estimation._estimator import EXACT
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass
from pcutools.estimation._residuals import inflation
from pcutools.estimation._solver import levels
from pcutools.search._relations import relations
from pcutools.selection._curve import curve_score
from pcutools.selection._finalists import TREND, Contest, Finalist
from pcutools.selection._shortlist import LEVEL
from pcutools.selection._structure import CHANGE_SIZE, CHANGE_TIME, Orders, form_of
from pcutools.selection._term_space import swings
from pcutools.statespace import TIME
from pcutools.statespace._space import ELAPSED, Probe
from pcutools.terms import AbsPower, Factor, Power, SignedPower, Term, evaluate
from pcutools.terms._calculus import differentiator
from pcutools.terms._expression import Expression, call, name
from pcutools.terms._reactions import conserved

_SPARE = 4  # readings of a channel, beyond its unknowns


class Doubt(NamedTuple):
    """Why some equations are not found."""

    status: str
    equations: frozenset[int]
    note: str


def doubts(ranked: list[tuple[float, Finalist]], contest: Contest) -> list[Doubt]:
    """Ask the three questions of the first of the finalists."""
    chosen = ranked[0][1]
    if failure := failing(chosen):
        return failure
    return [
        *_rivals(ranked, contest),
        *_curve_fit(chosen, contest),
        *_series(chosen),
        *_bent_line(chosen),
        *_distorted(chosen),
        *_too_few(chosen),
        *_stand_ins(chosen),
        *_inconstant(chosen),
    ]


def failing(finalist: Finalist) -> list[Doubt]:
    """Does the law follow the data?"""
    names, structure = finalist.trial.scene.names, finalist.trial.written
    if not structure.n_terms:
        note = "No term explains more than chance would."
        return [Doubt("no_law", frozenset(range(len(names))), note)]
    # An empty equation is a law only for a channel that stays where it is, but for white noise.
    wanders = (finalist.rough.inflation > 1.5) & [not terms for terms in structure.equations]
    if missed := np.flatnonzero(wanders | ~finalist.adequacy.follows).tolist():
        note = (
            f"The law does not follow {listing(names[j] for j in missed)}. A variable or an input "
            "may be missing, or the changes may be random."
        )
        return [Doubt("no_law", frozenset(missed), note)]
    return []


def _margin(chosen: Finalist, other: Finalist) -> float:
    """The lead that settles it. A pliable law, or one with a simpler rival, needs more."""
    pliable = chosen.trial.written.order > 1 or other.trial.price < chosen.trial.price
    if _leaves_a_trend(chosen, other) or (pliable and not chosen.trial.scene.turns):
        return DECISIVE
    return LEVEL * (2 if other.trial.price < chosen.trial.price else 1)


def _leaves_a_trend(chosen: Finalist, other: Finalist) -> bool:
    """Does it put down to slow noise a trend that its rival explains?"""
    slow = chosen.fit.best.noise.kind in ("coloured", "process")
    return slow and not chosen.trial.scene.turns and _is_closer(other, chosen)


def _is_closer(one: Finalist, other: Finalist) -> bool:
    return bool((one.rough.misses <= 0.8 * other.rough.misses).any())


def _curve_fit(finalist: Finalist, contest: Contest) -> list[Doubt]:
    """Does the law say more about the readings than a flexible curve does?"""
    table, scene = contest.table, finalist.trial.scene
    law = finalist.trial.written
    if scene.turns or not law.n_nonlinear or table.memory < math.inf:
        return []
    rough = table.trials.get(law.parts) or table.fit(finalist.rough.proposal)
    # While a variable does not turn, its velocity is some function of it: a law of lower order.
    raised = [j for e, j in rough.space.velocities.items() if law.orders[e] > scene.lowest[e]]
    turn = all(swings(rough.fit.out.states[:, j]) for j in raised)
    if turn and curve_score(scene.coarse, table.worth) > table.score(rough):
        return []
    note = "A polynomial in time explains the data equally well, so the law may be of another kind."
    return [Doubt("ambiguous", frozenset(range(len(scene.names))), note)]


def _series(finalist: Finalist) -> list[Doubt]:
    """Is an equation a series, which can draw almost any function?

    So it is with three unrelated curves in one variable, with most powers up to some degree, or
    with three curves that still leave a systematic miss.
    """
    doubted = []
    for e, terms in enumerate(finalist.trial.written.equations):
        tied = finalist.trial.written.tied  # a reaction is borne out by another equation
        curves = [t for t in terms if not (t.is_linear or (e, form_of(t)) in tied)]
        columns = range(len(finalist.trial.space.columns))
        alone = ([term for term in curves if term.variables == {j}] for j in columns)
        unrelated = any(len(own) > 2 and not all(map(_is_whole_power, own)) for own in alone)
        powers = [term for term in curves if _is_whole_power(term)]
        n = len({j for term in powers for j in term.variables})
        degree = max((sum(p.degree.real for p in t.powers.values()) for t in powers), default=0)
        falls_short = len(curves) > 2 and not finalist.rough.is_white
        if (
            unrelated
            or falls_short
            or len(powers) > max(3, (math.comb(n + round(degree), n) - n - 1) / 2)
        ):
            variable = finalist.trial.scene.names[e]
            note = f"The many terms for {variable!r} may only imitate a function of another kind."
            doubted.append(Doubt("ambiguous", frozenset([e]), note))
    return doubted


def _bent_line(finalist: Finalist) -> list[Doubt]:
    """Do its constants rest on one run that only speeds up or only slows down?

    There a variable stands in for time, so a further term, a sensor's flaw and a second time
    constant all bend the curve alike.
    """
    trial, readings = finalist.trial, finalist.fit.best.problem.readings
    law, single = trial.structure, len(readings.runs) == 1
    flawed = any(sensor.kind in ("drift", "filter") for sensor in law.sensors)
    if len(trial.space.columns) > 1 or not (flawed or (law.n_terms > 1 and law.n_nonlinear)):
        return []
    x = np.sort(trial.fit.out.states[:, :1], axis=0)
    slopes = np.diff(evaluate(law.equations, x)[:, 0])
    if not (single or law.per_run) or (slopes.min() < 0 < slopes.max()):
        return []
    note = (
        "A run that only speeds up or only slows down cannot tell this law from another cause, "
        "such as a second time constant. Record from other starts."
    )
    return [Doubt("ambiguous", frozenset([0]), note)]


def _distorted(finalist: Finalist) -> list[Doubt]:
    """Is most of a large miss a function of the fitted value, each time that it is passed?"""
    fit, doubted = finalist.fit.plain, []
    readings = fit.problem.readings
    for j, used in enumerate(readings.used.T if readings.turns or readings.runs[1:] else ()):
        misses = fit.out.errors[used, j] / readings.spreads[j]
        fitted = readings.y[used, j] / readings.spreads[j] - misses
        if len(misses) < 30 or np.mean(misses**2) < TREND**2:
            continue
        powers = np.vander(fitted - fitted.mean(), 4)
        if misses @ powers @ np.linalg.lstsq(powers, misses)[0] > misses @ misses / 2:
            variable = finalist.trial.scene.names[j]
            note = (
                f"The law describes some function of {variable!r} better than {variable!r} itself."
            )
            doubted.append(Doubt("ambiguous", frozenset(range(len(readings.spreads))), note))
    return doubted


def _is_whole_power(term: Term) -> bool:
    return all(isinstance(f, Power) and f.exponent in range(1, 13) for f in term.factors)


def _too_few(finalist: Finalist) -> list[Doubt]:
    """Are there too few readings to tell a law, or a channel's changes, from noise?"""
    fit, names = finalist.fit.plain, finalist.trial.scene.names
    readings = fit.problem.readings
    shares = finalist.adequacy.rms / readings.spreads
    unsure = (shares > 0.5) & (readings.counts < 30)
    unsure |= readings.counts.sum() - len(fit.values) < _SPARE * len(names) and shares.max() > EXACT
    unsure |= readings.counts.sum() < 3 * finalist.trial.n_unknowns
    channels = np.flatnonzero(unsure).tolist()
    note = (
        f"There are too few readings to determine the law of {listing(names[j] for j in channels)}."
    )
    return [Doubt("ambiguous", frozenset(channels), note)] * bool(channels)


def level(ranked: list[tuple[float, Finalist]], contest: Contest) -> list[tuple[float, Finalist]]:
    """The finalists whose evidence is near that of the first.

    Under white noise the search's score is a second estimate of the same, and either may say so.
    """
    chosen, score, near = ranked[0][1], contest.table.score, []
    for behind, other in ranked:
        white = {f.fit.best.noise.kind for f in (chosen, other)} == {"white"}
        searched = white and other.rough in contest.contenders
        gap = score(other.rough) - score(chosen.rough) if searched else math.inf
        if min(behind, gap) < _margin(chosen, other):
            near.append((behind, other))
    return near


def _rivals(ranked: list[tuple[float, Finalist]], contest: Contest) -> list[Doubt]:
    """Has a different law nearly its evidence? One that needs more constants only imitates it."""
    chosen, differing = ranked[0][1], set[int]()
    own = chosen.trial.written
    for _, other in level(ranked, contest)[1:]:
        sizes = [(f.trial.n_unknowns, f.trial.written.n_terms) for f in (other, chosen)]
        imitates = sizes[0] > sizes[1] and not _is_closer(other, chosen)
        if other.trial.written.orders != own.orders or _leaves_a_trend(chosen, other):
            differing |= {*range(len(own.equations))}
        elif not (imitates or _same_rates(chosen, other)):
            differing |= {e for e, *_ in _terms(chosen) - _terms(other)}
    note = "Another law has nearly the same evidence."
    return [Doubt("ambiguous", frozenset(differing), note)] * bool(differing)


def _same_rates(one: Finalist, other: Finalist) -> bool:
    """Are two laws one function written in two ways, off the data's path too?"""
    samples = one.trial.space.samples
    shuffled = np.random.default_rng(0).permuted(samples, axis=0)
    first, second = (evaluate(f.trial.structure.equations, shuffled) for f in (one, other))
    return bool((np.abs(first - second).max(axis=0) < 1e-3 * first.std(axis=0)).all())


def _terms(finalist: Finalist) -> set[tuple[int, Orders, Expression]]:
    """The forms of a law's terms, where x and |x| are the same for an amount."""
    law, amounts = finalist.trial.written, np.flatnonzero(finalist.trial.scene.amounts).tolist()

    def plain(factor: Factor) -> Factor:
        is_signed = isinstance(factor, AbsPower | SignedPower) and factor.variable in amounts
        return Power(factor.variable, factor.exponent) if is_signed else factor  # type: ignore[union-attr]

    return {
        (e, law.orders, form_of(Term(1.0, tuple(map(plain, term.factors)))))
        for e, terms in enumerate(law.equations)
        for term in terms
    }


def _stand_ins(finalist: Finalist) -> list[Doubt]:
    """Can one variable be written with the others?"""
    fit, structure = finalist.fit.best, finalist.trial.written
    terms = finalist.trial.space
    readings, inputs = fit.problem.readings, iter(fit.problem.readings.u.T)
    signals = [readings.t if key == TIME else next(inputs) for key in terms.scene.inputs]
    x = np.column_stack([fit.out.states[:, : len(terms.states)], *signals])
    x = x[np.isfinite(x).all(axis=1)]
    used = {j for own in structure.equations for term in own for j in term.variables}
    d, variances = len(terms.scene.names), finalist.adequacy.noise**2
    # A velocity is no measurement, and follows its position in any simple decay.
    features = replace(
        terms.features,
        varies=terms.features.varies & ~np.isin(range(x.shape[1]), range(d, len(terms.states))),
    )
    kept = conserved(finalist.trial.structure.equations) if structure.reactions else None
    notes = relations(x, features, terms.columns, used=used, variances=variances, conserved=kept)
    return [Doubt("ambiguous", frozenset(range(d)), note) for note in notes]


def _inconstant(finalist: Finalist) -> list[Doubt]:
    """Are the constants the same early and late?"""
    fit, everywhere = finalist.fit.plain, frozenset(range(len(finalist.trial.scene.names)))
    if change := finalist.trial.written.change:
        flaws, names = finalist.trial.proposal.flaws, finalist.trial.scene.names
        what = "the rate" if change.form is None else "one term in the rate"
        note = (
            f"The law holds until t = {flaws[CHANGE_TIME]:.4g}. From then on {what} of "
            f"{names[change.equation]!r} is {1 + flaws[CHANGE_SIZE]:.3g} times as large."
        )
        return [Doubt("ambiguous", frozenset([change.equation]), note)]
    if fit.noise.disturbs or finalist.fit.best.noise.kind == "process":
        fit = finalist.fit.best
    space, readings = fit.problem.space, fit.problem.readings
    late = call("sign", name(ELAPSED) - float(np.median(readings.elapsed))) + 1
    probes = [
        Probe(True, row, differentiator(key)(rate) * late)
        for row, rate in enumerate(space.rates)
        for key in space.parameters
        if key in rate.names
    ]
    note = "The constants differ between the first half of the record and the second."
    return [Doubt("ambiguous", everywhere, note)] * _gains(fit.probed(probes), len(probes))


def _gains(fit: Pass, added: int) -> bool:
    """Would so many more unknowns remove most of the misfit, and pay for themselves?"""
    counts = fit.problem.readings.counts
    if not fit.complete or counts.sum() - len(fit.values) < 5:
        return False
    information, gradient = fit.normal_equations(1 / levels(fit))
    share = min(gradient @ inverted(information, fit.spans)[0] @ gradient / counts.sum(), 1 - 1e-9)
    independent = max((counts / inflation(fit)).sum(), 12)
    pays = -independent * math.log1p(-share) > added * math.log(independent) + DECISIVE
    return bool(pays and share > 0.5)
