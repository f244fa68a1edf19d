"""The product-unit paper's way to a solution: train a network, then read off its units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from pcutools.adam import Adam, Trained, train
from pcutools.discovery._polish import Trainee, polish_noisy, polish_pointwise, real_units
from pcutools.discovery._result import build_model
from pcutools.discovery._task import Solution, Task, Training
from pcutools.model import Model
from pcutools.search._archive import settled
from pcutools.search._candidate import Candidate
from pcutools.search._devices import choose_device, or_on_cpu
from pcutools.search._features import Features
from pcutools.search._hidden import HiddenStates
from pcutools.search._problem import Problem
from pcutools.search._recording import Recording
from pcutools.search._resolution import choose_resolution
from pcutools.search._rules import Rules
from pcutools.terms import Term, evaluate

# Below this many units in a batch, a GPU spends its time launching kernels.
_WORTH_A_GPU = 2000
_MOST_NODES = 4000
_CLEARLY_BETTER = 2.0  # in score
_CONVERGED = 0.02  # in exponents, and in relative coefficients


@dataclass(frozen=True)
class Lesson:
    """The rates that Adam is to learn, and the noisy samples behind them if there are any."""

    problem: Problem
    hidden: HiddenStates | None = None

    @classmethod
    def of(cls, source: Problem | Recording, order: int = 1) -> Lesson:
        """Take a pointwise problem as it is, and differentiate a recording after smoothing it."""
        if isinstance(source, Problem):
            return cls(source)
        resolution = choose_resolution(source, most_nodes=_MOST_NODES)
        hidden = HiddenStates.resolved(resolution, order, most_nodes=_MOST_NODES)
        rates = hidden.grid.slopes(hidden.states)[:, -source.n_states :]
        return cls(Problem.pointwise(hidden.features, hidden.x, rates.T), hidden)


def solve_adam(problem: Problem, task: Task) -> Solution:
    """Find each equation of a pointwise `problem` with Adam. See also `finished_model`."""
    lesson = Lesson(problem)
    return read_off(lesson, train_lessons([lesson], [task.seed], task)[0], task)


def train_lessons(lessons: Sequence[Lesson], seeds: Sequence[int], task: Task) -> list[Trained]:
    """Train all lessons, which share their columns, as one batch."""
    problems = [lesson.problem for lesson in lessons]
    rules = [task.rules(problem.features) for problem in problems]
    if any(len(r.required) or r.required_variables or r.forbidden or r.signs for r in rules[0]):
        raise ValueError(
            "method='adam' starts its units at random, so of the constraints it takes only "
            "forbid_variables and exponents. Remove the others, or use method='search'."
        )
    gains = len(rules) * sum(own.max_units for own in rules[0]) >= _WORTH_A_GPU

    def train_on(device: str | torch.device) -> list[Trained]:
        chosen, settings = choose_device(device, gains=gains), task.adam or Adam()
        return train(problems, rules, seeds, settings=settings, device=chosen, tick=task.tick)

    return or_on_cpu(train_on, task.device)


def read_off(lesson: Lesson, trained: Trained, task: Task) -> Solution:
    """Polish a trained network, and judge it.

    The polish runs even when it is turned off: where it leads tells whether Adam has converged.
    """
    problem, task = lesson.problem, replace(task, device="cpu")  # too little work for a GPU
    units = [
        real_units(problem.features, e, *own)
        for e, own in enumerate(zip(trained.coefficients, trained.exponents, strict=True))
    ]
    trainee = Trainee(units, task.rules(problem.features), task)
    if lesson.hidden is None:
        solution = polish_pointwise(problem, trainee)
    else:
        solution = polish_noisy(lesson.hidden, trainee)
    training = Training(trained.loss, stalled=_stalled(solution, task))
    if task.adam is not None and not task.adam.polish:
        terms = [_terms(problem.features, own) for own in units]
        misfit = (evaluate(terms, problem.x).T - problem.targets) * problem.weights
        size = np.linalg.norm(problem.targets * problem.weights, axis=1) + 1e-300
        pairs = zip(units, solution.chosen, strict=True)
        training = replace(
            training,
            terms=terms,
            errors=tuple((np.linalg.norm(misfit, axis=1) / size).tolist()),
            unfinished=tuple(a.equation for a, b in pairs if not _alike(a, b)),
        )
    return replace(solution, training=training)


def _stalled(solution: Solution, task: Task) -> tuple[int, ...]:
    """The equations that a sum of low whole powers beats. That sum is a yardstick only."""
    # A network that is too narrow is no excuse.
    rules = [replace(r, max_units=max(r.max_units, Rules.max_units)) for r in solution.space.rules]
    stalled = []
    for own in solution.chosen:
        if not settled(solution.space, own):
            e, polish = own.equation, solution.searches[own.equation]
            yardstick = task.search(polish.space.problem, rules)
            yardstick.polynomials([e])
            if yardstick.best[e].score < polish.best[e].score - _CLEARLY_BETTER:
                stalled.append(e)
    return tuple(stalled)


def _terms(features: Features, units: Candidate) -> list[Term]:
    """Write units as terms. A power close to 1 of a variable that is never positive stays odd."""
    weights, coefficients = units.weights.copy(), units.coefficients
    if not features.is_complex:
        m = features.n_variables
        odd = (np.round(weights[:, :m]) % 2 == 1) & features.negative
        weights[:, m : 2 * m] += odd
        coefficients = coefficients * (-1.0) ** odd.sum(axis=1)
        signed = features.signed | features.negative
        features = replace(features, signed=signed, negative=np.zeros_like(signed))
    return list(map(features.term, weights, coefficients))


def _alike(trained: Candidate, polished: Candidate) -> bool:
    if trained.size != polished.size or not trained.size:
        return trained.size == polished.size
    distances = np.abs(trained.weights[:, None] - polished.weights).max(axis=2)
    ratios = trained.coefficients[:, None] / polished.coefficients
    return bool(((distances < _CONVERGED) & (np.abs(ratios - 1) < _CONVERGED)).any(axis=1).all())


def finished_model(
    solution: Solution, layout: dict[str, Any], *, n_samples: int, data: Any = None
) -> Model:
    """`build_model`, with what Adam adds to the report if Adam found the solution."""
    model = build_model(solution, layout, n_samples=n_samples, data=data)
    if (training := solution.training) is None:
        return model
    names = model.equation_names
    failures = [
        f"Adam stalled on the equation for {names[e]}: a sum of low powers describes the data "
        "better. Try another seed, more units, or method='search'."
        for e in training.stalled
    ] + [
        f"Adam has not converged on the equation for {names[e]}: the polish would change it. "
        "Turn the polish on, or train for more steps."
        for e in training.unfinished
        if e not in training.stalled
    ]
    report = replace(model.report, method="adam", loss=training.loss)
    if failures:
        report = replace(report, status="no_law", notes=(*failures, *solution.notes))
    if training.terms is None:
        model.report = report
        return model
    report = replace(report, errors=training.errors, score=None)
    return Model(training.terms, **layout, nonnegative=model.nonnegative, report=report, data=data)
