"""Laws of well-sampled readings, by linear regression on their integral form.

If x' = Σ c f(x), then x − Σ c ∫f dt is constant but for noise. Its means over blocks of one time
scale are therefore equal, which takes no derivative and no simulation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.integrate import cumulative_trapezoid

from pcutools.selection._regression import Regression, Subset
from pcutools.selection._scene import Scene
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import Structure
from pcutools.selection._term_space import TermSpace
from pcutools.selection._trial import Trial
from pcutools.statespace import Readings
from pcutools.terms import Power, Term, evaluate

_MOST_SAMPLES = 4000
_FEWEST_BLOCKS = 15
_MOST_POINTS = 100  # of a fitted orbit
_CLOSE = 0.1  # of a rate's spread
_BIAS = 0.01  # of a rate: what the quadrature, and noise in the terms, may add


def regressed(space: TermSpace) -> tuple[Structure, list[tuple[int, Term]]] | None:
    """Return the best law, and by equation the terms of the next best, or None if data is short."""
    readings, pool = space.scene.readings.coarsened(_MOST_SAMPLES, per_scale=12), _pool(space)
    rows = np.concatenate([_changes(space, readings, run, pool) for run in readings.runs])
    return _sparse_law(space, pool, rows) if len(rows) >= _FEWEST_BLOCKS else None


def without_velocities(trial: Trial) -> Structure | None:
    """The law of first order that a higher one rewrites, if the channels determine their rates.

    The states that the higher law has fitted are free of noise, and so are their rates.
    """
    scene, d = trial.scene, len(trial.scene.names)
    space, x = scene.at((1,) * d), trial.space.samples.copy()
    x[:, : len(trial.space.states)] = trial.fit.out.states[:, : len(trial.space.states)]
    x = x[:: 1 + len(x) // _MOST_POINTS]
    rates, pool = evaluate(trial.structure.equations, x), _pool(space)
    for e, j in trial.space.velocities.items():
        rates[:, e] = x[:, j]
    if not np.isfinite(rates).all():
        return None
    x = np.delete(x, range(d, len(trial.space.states)), axis=1)
    law, _ = _sparse_law(space, pool, np.c_[rates, evaluate([[term] for term in pool], x)])
    misses = np.std(evaluate(law.equations, x) - rates, axis=0)
    return law if (misses < _CLOSE * rates.std(axis=0)).all() else None


def _pool(space: TermSpace) -> list[Term]:
    pool = [*space.pool, *space.products(2), *space.products(3) * (len(space.states) <= 4)]
    return list({term.factors: term for term in pool}.values())


def _sparse_law(
    space: TermSpace, pool: list[Term], rows: np.ndarray
) -> tuple[Structure, list[tuple[int, Term]]]:
    """Each of the `rows` has a target for each equation, and then the terms of the `pool`."""
    d = len(space.orders)
    usable = np.isfinite(rows[:, d:]).all(axis=0)
    targets, design = rows[:, :d], np.where(usable, rows[:, d:], 0)
    gram, equations, extra = design.T @ design, [], list[tuple[int, Term]]()
    cubic = {term.factors for degree in range(4) for term in space.products(degree)}
    determined = len(cubic) < len(rows) / 2
    powers = [k for k, term in enumerate(pool) if term.factors in cubic] if determined else []
    for e, target in enumerate(targets.T):
        idle = np.array([0 if space.admits(e, term) else np.inf for term in pool])
        total = (1 + _BIAS**2) * (target @ target)
        regression = Regression.of(gram, target @ design, total, idle)
        prices = np.array([space.price(e, term) for term in pool]) + math.log(len(rows))
        starts = _eliminations(regression, [k for k in powers if regression.units[k]])
        found = regression.best(len(rows), prices, frozenset(), starts=starts)
        best, *others = (own for _, own in found[:4])
        values = regression.solution(own := sorted(best)).tolist()
        equations.append(tuple(Term(c, pool[k].factors) for c, k in zip(values, own, strict=True)))
        extra += [(e, pool[k]) for k in sorted(best.union(*others))]
    return Structure(space.orders, tuple(equations)), extra


def _eliminations(regression: Regression, own: list[int]) -> Iterator[Subset]:
    """Drop the weakest column again and again. That keeps terms which only pay together."""
    while own:
        yield frozenset(own)
        del own[int(np.argmin(regression.strengths(own)))]


def _changes(space: TermSpace, readings: Readings, run: slice, pool: list[Term]) -> np.ndarray:
    """From block to block, the change in the means of the states and of the terms' integrals."""
    t, x, d = readings.t[run], space.rough(readings, run, 8), len(space.orders)
    width = max(round(readings.time_scale / readings.step), 1)
    if len(t) < 2 * width:
        return np.zeros((0, d + len(pool)))
    with np.errstate(all="ignore"):
        values = evaluate([[term] for term in pool], x)
        # Euler and Maclaurin's correction makes the trapezoidal rule one of fourth order.
        correction = np.gradient(t)[:, None] * np.gradient(values, axis=0) / 12
        table = np.c_[
            x[:, space.rows], cumulative_trapezoid(values, t, axis=0, initial=0) - correction
        ]
        means = table[: len(t) // width * width].reshape(-1, width, table.shape[1]).mean(axis=1)
        return np.diff(means, axis=0)


def per_head(scene: Scene) -> Proposal | None:
    """The law (ln x)'' = a + b x + c x' of one amount, by regression on its double integral.

    No filter can start it where the amount is lost in noise, since it divides by the amount.
    """
    readings, blocks = scene.coarse, []
    if readings.counts[0] < 2 * _FEWEST_BLOCKS:
        return None
    for r, run in enumerate(readings.runs):
        t, x = readings.t[run] - readings.t[run][0], scene.filled(readings, run)[:, 0]
        once = cumulative_trapezoid(x, t, initial=0)
        starts = np.kron(np.arange(len(readings.runs)) == r, np.c_[t**0, t])
        rows = np.c_[
            np.log(x.clip(1e-300)), t**2 / 2, cumulative_trapezoid(once, t, initial=0), once
        ]
        blocks.append(np.c_[rows, starts] * x.clip(0)[:, None])
    table = np.concatenate(blocks)
    sizes = np.abs(table[:, 1:]).max(axis=0) + 1e-300
    a, b, c, *own = np.linalg.lstsq(table[:, 1:] / sizes, table[:, 0])[0] / sizes
    if max(own[::2]) > 300:
        return None
    terms = [Term(a, (Power(0, 1),)), Term(b, (Power(0, 2),)), Term(c, (Power(0, 1), Power(1, 1)))]
    terms.append(Term(1.0, scene.at((2,)).quotients(0)[0], 0.0))
    first = np.exp(own[::2])
    return Proposal(Structure((2,), (tuple(terms),)), starts=np.c_[first, first * own[1::2]])
