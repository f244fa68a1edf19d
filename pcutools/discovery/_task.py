"""What a discovery is asked for, and what it comes back with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch

from pcutools.adam import Adam
from pcutools.search._candidate import Candidate
from pcutools.search._devices import choose_device, search_gains
from pcutools.search._problem import Problem
from pcutools.search._rules import Rules
from pcutools.search._search import Search
from pcutools.search._workspace import Workspace
from pcutools.terms import Equations, Term


@dataclass(frozen=True)
class Task:
    """The settings that every route to a solution shares."""

    rules: Callable[..., list[Rules]]  # given the features
    device: str | torch.device
    seed: int
    tick: Callable[[], object]
    adam: Adam | None = None  # None asks for the search
    shapes: bool = False  # may factors other than powers be tried?
    constrained: bool = False
    per_run: bool | None = None  # None leaves it to the evidence
    proposing: bool = False  # the laws will be fitted again, so rough constants do

    def of(self, equations: Sequence[str]) -> Task:
        """The same task, for fewer equations."""
        return replace(self, rules=partial(self.rules, equations=equations))

    def on(self, columns: Sequence[str]) -> Task:
        """The same task, for laws in other columns."""
        return replace(self, rules=partial(self.rules, columns=columns))

    def workspace(self, problem: Problem, rules: Sequence[Rules]) -> Workspace:
        return Workspace(problem, rules, choose_device(self.device, gains=search_gains(problem)))

    def search(self, problem: Problem, rules: Sequence[Rules]) -> Search:
        return Search(self.workspace(problem, rules), seed=self.seed, tick=self.tick)


@dataclass(frozen=True)
class Training:
    """What Adam adds to a solution.

    Attributes
    ----------
    loss : pairs of step and relative RMS error.
    stalled : the equations that are plainly not the best.
    terms, errors : the equations as Adam left them, if the polish is off.
    unfinished : those of them that the polish would have changed.
    """

    loss: tuple[tuple[int, float], ...]
    stalled: tuple[int, ...]
    terms: Equations | None = None
    errors: tuple[float, ...] = ()
    unfinished: tuple[int, ...] = ()


@dataclass(frozen=True)
class Solution:
    """The chosen candidate of each equation, fitted in `space`, and what it was compared with.

    Attributes
    ----------
    searches : for each equation, the search that had the last word on it.
    errors : for each equation, the unexplained part of its rate, as a ratio of RMS values.
    noise : (states, 2), additive and relative standard deviations, where they were estimated.
    notes : on the data that was left out.
    rational : by equation, the exact terms that take the place of its candidate.
    """

    space: Workspace
    chosen: list[Candidate]
    searches: list[Search]
    errors: np.ndarray
    noise: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    training: Training | None = None
    notes: tuple[str, ...] = ()
    rational: Mapping[int, tuple[Term, ...]] = field(default_factory=dict)

    @property
    def equations(self) -> tuple[tuple[Term, ...], ...]:
        """The chosen terms, without errors."""
        term = self.space.features.term
        return tuple(
            self.rational.get(c.equation) or tuple(map(term, c.weights, c.coefficients))
            for c in self.chosen
        )
