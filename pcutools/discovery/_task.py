"""What a discovery is asked for, and what it comes back with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from pcutools.problems import Features, Problem, Rules
from pcutools.training import Candidate, Search, Workspace, choose_device


@dataclass(frozen=True)
class Task:
    """The settings that every route to a solution shares."""

    rules: Callable[[Features], list[Rules]]
    device: str | torch.device
    seed: int
    tick: Callable[[], object]

    def workspace(self, problem: Problem, rules: Sequence[Rules]) -> Workspace:
        return Workspace(problem, rules, choose_device(self.device, problem))

    def search(self, problem: Problem, rules: Sequence[Rules]) -> Search:
        return Search(self.workspace(problem, rules), seed=self.seed, tick=self.tick)


@dataclass(frozen=True)
class Solution:
    """The chosen candidate of each equation, fitted in `space`, and what it was compared with.

    Attributes
    ----------
    searches : for each equation, the search that had the last word on it.
    errors : for each equation, the RMS of the rate that it leaves unexplained over that of the rate.
    noise : (states, 2), additive and relative standard deviations, where they were estimated.
    """

    space: Workspace
    chosen: list[Candidate]
    searches: list[Search]
    errors: np.ndarray
    noise: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
