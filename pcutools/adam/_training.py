"""Training a network for each of many problems, and again where an equation does not fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from pcutools.adam._descent import FROM_RANDOM, GENTLY, REFINEMENT, Stage, descend
from pcutools.adam._minibatches import Minibatch, minibatches, target_scales
from pcutools.adam._network import ProductUnitNetwork
from pcutools.adam._settings import PERIOD, Adam
from pcutools.adam._stack import Stack
from pcutools.search._problem import Problem
from pcutools.search._rules import Rules

_FIRST_STEPS = 4500  # from a random start
_ATTEMPT = 6750  # steps, with the refinement
_EXACT = 2e-5  # the relative error that single precision and the last steps leave
_SAME = 0.02  # two attempts whose errors are this close have both reached the noise
_JUDGED_ROWS = 512
_PER_UNIT = 1.1  # the factor by which one unit more has to lower the error


class Trained(NamedTuple):
    """One problem's network. Pruned units have the coefficient 0.

    Attributes
    ----------
    coefficients : (equations, units), for the scaled variables and the unscaled targets.
    exponents : (equations, units, exponents).
    loss : pairs of step and relative RMS error.
    """

    coefficients: np.ndarray
    exponents: np.ndarray
    loss: tuple[tuple[int, float], ...]


def train(
    problems: Sequence[Problem],
    rules: Sequence[Sequence[Rules]],
    seeds: Sequence[int],
    *,
    settings: Adam,
    device: torch.device,
    tick: Callable[[], object] = lambda: None,
) -> list[Trained]:
    """Train a network for each pointwise problem. All must have the same numbers of columns.

    Gradient descent can end in a local minimum. So the steps are spent on attempts from fresh
    random starts, each with a refinement, and each equation keeps its best. A problem needs no
    more once each of its equations fits exactly, or has reached the same error from two starts.
    """
    generators = [np.random.default_rng(seed) for seed in seeds]
    n_equations, m = len(rules[0]), rules[0][0].features.n_exponents
    width = max(own.max_units for own in rules[0])
    batches = minibatches(problems, generators, settings.batch_size, device)
    record = _Record((len(problems), n_equations, width, 1 + m), settings.on_loss)
    for stages, steps in _schedule(settings.steps):
        if fresh := stages is not REFINEMENT:
            rngs = [generators[trial] for trial in record.active]
            starts = [ProductUnitNetwork(m, n_equations, width, seed=rng) for rng in rngs]
            networks = Stack(starts, [rules[trial] for trial in record.active.tolist()], device)
        rate = settings.learning_rate
        for errors in descend(networks, batches, stages, steps=steps, learning_rate=rate):
            record.note(errors.flatten(1).cpu().numpy())
            tick()
        values = torch.view_as_complex(networks.values).cpu().numpy()
        going = record.judge(values, _errors(networks, batches), fresh=fresh)
        if not len(going):
            break
        networks.keep(kept := torch.from_numpy(going).to(device))
        batches = [batch.of(kept) for batch in batches]
    return [
        Trained(own[..., 0] * target_scales(problem)[:, None], own[..., 1:], tuple(loss))
        for problem, own, loss in zip(problems, record.best, record.losses, strict=True)
    ]


def _schedule(steps: int) -> Iterator[tuple[Sequence[Stage], int]]:
    """Split the steps into attempts, of which up to a third is left for the refinement."""
    attempts = max(1, steps // _ATTEMPT)
    length = steps // attempts
    refining = max(0, min(length // 3, length - _FIRST_STEPS)) // PERIOD * PERIOD
    for number in range(attempts):
        yield GENTLY if number % 2 else FROM_RANDOM, length - refining
        if refining:
            yield REFINEMENT, refining


def _errors(networks: Stack, batches: Sequence[Minibatch]) -> np.ndarray:
    """Each equation's error on several minibatches."""
    judged = batches[: max(1, _JUDGED_ROWS // batches[0].targets.shape[2])]
    errors = torch.stack([networks.error_and_gradient(batch)[0] for batch in judged])
    return errors.square().mean(dim=0).sqrt().nan_to_num(1e30).flatten(1).cpu().numpy()


class _Record:
    """The best parameters so far, of shape (problems, equations, units, 1 + m), and the losses."""

    def __init__(
        self, shape: tuple[int, ...], on_loss: Callable[[int, np.ndarray], object] | None
    ) -> None:
        self.best, self.on_loss = np.zeros(shape, complex), on_loss
        self.errors, self.costs = np.full((2, *shape[:2]), np.inf)
        self.settled = np.zeros(shape[:2], bool)
        self.losses: list[list[tuple[int, float]]] = [[] for _ in range(shape[0])]
        self.active, self.step = np.arange(shape[0]), 0

    def note(self, errors: np.ndarray) -> None:
        """Enter the errors of the active problems at the start of a period."""
        self._enter(
            self.step, np.where(self.settled[self.active], self.errors[self.active], errors)
        )
        self.step += PERIOD

    def judge(self, values: np.ndarray, errors: np.ndarray, *, fresh: bool) -> np.ndarray:
        """Keep the equations that improved, and return which of the active problems go on."""
        active, errors = self.active, errors.astype(float)
        again = fresh & np.isclose(errors, self.errors[active], rtol=_SAME, atol=0)
        self.settled[active] |= again | (errors < _EXACT)
        costs = (errors + _EXACT) * _PER_UNIT ** np.count_nonzero(values[..., 0], axis=2)
        rows, equations = better = np.nonzero(costs < self.costs[active])
        where = active[rows], equations
        self.best[where] = 0
        self.best[*where, : values.shape[2]] = values[better]
        self.errors[where], self.costs[where] = errors[better], costs[better]
        self._enter(self.step - 1, self.errors[active])
        going = np.flatnonzero(~self.settled[active].all(axis=1))
        self.active = active[going]
        return going

    def _enter(self, step: int, errors: np.ndarray) -> None:
        for trial, loss in zip(
            self.active, np.sqrt((errors**2).mean(axis=1)).tolist(), strict=True
        ):
            self.losses[trial].append((step, loss))
        if self.on_loss is not None:
            self.on_loss(step, np.array([own[-1][1] for own in self.losses]))
