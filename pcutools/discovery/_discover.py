"""Differential equations from data, in one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from pcutools.adam import Adam
from pcutools.data import Trajectories, as_trajectories
from pcutools.discovery._adam import Lesson, finished_model, read_off, train_lessons
from pcutools.discovery._inputs import with_inputs
from pcutools.discovery._noisy import solve_noisy
from pcutools.discovery._outliers import solve_samples
from pcutools.discovery._pointwise import sample_problem, solve_pointwise
from pcutools.discovery._settings import searching
from pcutools.discovery._task import Solution, Task
from pcutools.model import Model
from pcutools.problems import Problem, Recording, clean_problem, without_repeats

_FEWEST_SAMPLES = 5
_MOST_NOISY_STATES = 40  # time grows with their cube, and memory is about 2 GB here


def discover(
    data: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    order: int = 1,
    constraints: Any = None,
    n_units: int | None = None,
    factors: str = "auto",
    method: str | Adam = "search",
    device: str | torch.device = "auto",
    seed: int = 0,
) -> Model:
    """Find the simplest differential equations that the data supports.

    Each right-hand side is a sum of products of powers. The exponents are learned, and the
    noise is estimated, so there is no library, threshold or noise level to choose.

    Parameters
    ----------
    data : array, DataFrame, Trajectories, path, or a list of these
        (samples, variables) for each run, real or complex. NaN marks a missing value.
    t : float, sequence, list of sequences or str, optional
        A step, the times, the times of each run, or the name of a column. It is needed unless
        `data` carries its times or there are `derivatives`.
    derivatives : like `data`, optional
        The rate of each variable at each sample. Rows then need no order.
    inputs : names, arrays or a mapping, optional
        Known signals that get no equation: names of columns (``"t"`` is time), values shaped
        like `data`, or a mapping from name to values, to one number per run, or to a function
        of time. They are taken as exact.
    names : sequence of str, optional
        A name per column of `data`.
    order : {1, 2}
        With 2, find x'' in terms of x and x' from positions alone.
    constraints : Constraints, or a mapping from variable to Constraints, optional
        Prior knowledge, for all equations or for those named.
    n_units : int, optional
        The most terms that an equation may have, which for Adam is the network's width. The
        default is 16.
    factors : {"auto", "power"}
        ``"auto"`` also tries sines, exponentials, logarithms and saturations, on real data where
        powers leave structure or need unusual terms. ``"power"`` keeps to powers.
    method : {"search", "adam"} or Adam
        ``"adam"`` is the product-unit paper's way: it trains a network from a random start. It
        is slower than the search and finds less. An `Adam` instance changes its settings.
    device : {"auto", "cpu", "cuda"}
        ``"auto"`` takes a GPU when there is one and the problem is large enough to gain.
    seed : int
        The same seed and data give the same model.

    Returns
    -------
    Model
        Check its ``status``: a law of another kind, or one that needs a variable which
        was not measured, can only be approximated.

    Examples
    --------
    >>> t = np.linspace(0, 5, 200)
    >>> print(discover(3 * np.exp(-0.5 * t), t, names=["x"]))
    x' = -0.5 x
    """
    posed = pose(data, t, derivatives=derivatives, inputs=inputs, names=names, order=order)
    with searching(
        posed.layout["names"],
        posed.columns,
        constraints=constraints,
        n_units=n_units,
        factors=factors,
        method=method,
        device=device,
        seed=seed,
    ) as task:
        return posed.discovered(task)


@dataclass(frozen=True)
class Posed:
    """Checked data, with `Model`'s naming arguments and the columns that factors refer to."""

    data: Trajectories
    layout: dict[str, Any]
    columns: tuple[str, ...]

    @cached_property
    def _values(self) -> Sequence[np.ndarray]:
        return _columns(self.data, [*self.layout["names"], *self.layout["inputs"]])

    @cached_property
    def _given(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The samples and their rates, if the rates are given."""
        data = self.data
        if data.derivatives is None or self.layout["order"] == 2:
            return None
        states = [data.names.index(name) for name in self.layout["names"]]
        return np.concatenate(self._values), np.concatenate(data.derivatives)[:, states]

    @cached_property
    def _recordings(self) -> tuple[Recording, Recording]:
        """As read, and without the repeats of faulty sensors."""
        states, inputs, order = (self.layout[key] for key in ("names", "inputs", "order"))
        read = _recording(self.data, self._values, [*states, *inputs], len(states), order)
        return read, without_repeats(read)

    def source(self) -> Problem | Recording:
        """A pointwise problem where the rates are given or can be trusted, and else the samples."""
        if self._given:
            return sample_problem(*self._given)
        recording, order = self._recordings[1], self.layout["order"]
        if problem := clean_problem(recording, order):
            return problem
        if (states := recording.n_states * order) > _MOST_NOISY_STATES:
            raise ValueError(
                f"data is noisy or coarsely sampled and has {states} states, and the limit for "
                f"such data is {_MOST_NOISY_STATES}. Name some columns as inputs, or give "
                "derivatives=. Rows must be samples and columns variables."
            )
        return recording

    def searched(self, task: Task) -> Solution:
        """Solve by the search."""
        if self._given:
            return solve_samples(*self._given, task)
        if isinstance(source := self.source(), Problem):
            solution = solve_pointwise(source, task)
        else:
            solution = solve_noisy(source, self.layout["order"], task)
        read, mended = self._recordings
        if mended is read or not (count := mended.n_missing - read.n_missing):
            return solution
        note = f"Left out: {count} reading(s) that repeat, as from a stuck or saturated sensor."
        return replace(solution, notes=(*solution.notes, note))

    def discovered(self, task: Task) -> Model:
        """The model that the task's method finds."""
        if task.adam is None:
            return self.model(self.searched(task))
        lesson = Lesson.of(self.source(), self.layout["order"])
        return self.model(read_off(lesson, train_lessons([lesson], [task.seed], task)[0], task))

    def model(self, solution: Solution) -> Model:
        """The model of a solution for this data."""
        return finished_model(solution, self.layout, n_samples=len(self.data), data=self.data)


def pose(
    data: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    order: int = 1,
) -> Posed:
    """Check and arrange the data arguments of `discover`."""
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, got {order!r}.")
    data = as_trajectories(data, t, names=names, derivatives=derivatives)
    if data.times is None and data.derivatives is None:
        raise ValueError(
            "data has no time information. Give the step or the times, as in "
            "discover(data, t=0.01), or give derivatives=."
        )
    if order == 2 and data.times is None:
        raise ValueError("order=2 differentiates the data in time, so give the times as t.")
    data, input_names = with_inputs(data, inputs)
    states = [name for name in data.names if name not in input_names]
    layout: dict[str, Any] = {
        "names": states,
        "inputs": input_names,
        "order": order,
        "units": data.units,
    }
    return Posed(data, layout, Model([()] * len(states), **layout).columns)


def _columns(data: Trajectories, names: list[str]) -> Sequence[np.ndarray]:
    if tuple(names) == data.names:
        return data.values
    runs: Sequence[np.ndarray] = data.values
    if data.times is not None:
        runs = [np.column_stack(pair) for pair in zip(runs, data.times, strict=True)]
    return [run[:, [(*data.names, "t").index(name) for name in names]] for run in runs]


def _recording(
    data: Trajectories, values: Sequence[np.ndarray], names: list[str], n_states: int, order: int
) -> Recording:
    times = data.times or ()
    if any((np.diff(t) < 0).any() for t in times):
        raise ValueError("t decreases, and order=2 needs samples in order of time. Sort them.")
    recording = Recording.of(times, values, n_states)
    for j, name in enumerate(names):
        column = recording.measured(j)
        needed = _FEWEST_SAMPLES + order - 2 if j < n_states else 0
        if len(column.t) == 0 or len(column.t) - len(column.bounds) + 1 < needed:
            raise ValueError(
                f"data has too few points: column {name!r} has {len(column.t)} at distinct times "
                f"in {data.n_runs} run(s). Give at least {needed + data.n_runs}, with samples as "
                "rows and variables as columns, or leave that column out."
            )
    return recording
