"""The checked arguments of `discover`, and the problems that its data poses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.data._labels import find_column
from pcutools.discovery._adam import finished_model
from pcutools.discovery._inputs import with_inputs
from pcutools.discovery._noisy import solve_noisy
from pcutools.discovery._outliers import solve_samples
from pcutools.discovery._pointwise import sample_problem, solve_pointwise
from pcutools.discovery._task import Solution, Task
from pcutools.model import Model
from pcutools.search._differences import clean_problem
from pcutools.search._faults import without_repeats
from pcutools.search._problem import Problem
from pcutools.search._recording import Recording
from pcutools.terms import Term

Order = int | str | Mapping[str, int | str]
_ORDERS = (1, 2, 3)
_FEWEST_SAMPLES = 5
_MOST_NOISY_STATES = 40  # time grows with their cube, and memory is about 2 GB here


@dataclass(frozen=True)
class Posed:
    """Checked data, with `Model`'s naming arguments and the columns that factors refer to."""

    data: Trajectories
    layout: dict[str, Any]
    columns: tuple[str, ...]
    choices: Mapping[str, tuple[int, ...]]  # the orders that may be tried; `layout` has the first

    @property
    def order(self) -> int:
        """The order of all variables if it is 1 or 2, as the search over product units needs."""
        orders = set(self.layout["order"].values())
        return orders.pop() if orders in ({1}, {2}) else 0

    def at(self, orders: int | Sequence[int]) -> Posed:
        """The same data, for laws of these orders."""
        own = np.broadcast_to(orders, len(self.choices)).tolist()
        return self.choosing({name: (n,) for name, n in zip(self.choices, own, strict=True)})

    def between(self, lowest: int, highest: int) -> Posed:
        """The same data, with the orders that are open kept within these."""
        return self.choosing(
            {
                name: tuple(n for n in own if lowest <= n <= highest) or own[:1]
                for name, own in self.choices.items()
            }
        )

    def choosing(self, choices: Mapping[str, tuple[int, ...]]) -> Posed:
        posed = _posed(self.data, self.layout, choices)
        if posed.layout["order"] == self.layout["order"]:  # what has been computed still holds
            vars(posed).update(vars(self) | {"choices": choices})
        return posed

    @cached_property
    def _values(self) -> Sequence[np.ndarray]:
        return _columns(self.data, [*self.layout["names"], *self.layout["inputs"]])

    @cached_property
    def _given(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The samples and their rates, if the rates are given."""
        data = self.data
        if data.derivatives is None or self.order != 1:
            return None
        states = [data.names.index(name) for name in self.layout["names"]]
        return np.concatenate(self._values), np.concatenate(data.derivatives)[:, states]

    @cached_property
    def _recordings(self) -> tuple[Recording, Recording]:
        """As read, and without the repeats of faulty sensors."""
        states, inputs = self.layout["names"], self.layout["inputs"]
        order = max(self.layout["order"].values())
        read = _recording(self.data, self._values, [*states, *inputs], len(states), order)
        return read, without_repeats(read)

    @cached_property
    def pointwise(self) -> Problem | None:
        """A problem whose rows are samples, where the rates are given or can be trusted."""
        if self._given:
            return sample_problem(*self._given)
        recording = self._recordings[1]
        return clean_problem(recording, self.order) if self.order else None

    def source(self) -> Problem | Recording:
        """The pointwise problem if there is one, and else the samples."""
        if self.pointwise:
            return self.pointwise
        if not self.order:
            raise ValueError(
                "Mixed and third orders need the default method, and a real-valued recording of "
                f"a few variables; got {self.layout['order']}. Give order=1 or order=2."
            )
        recording = self._recordings[1]
        if (states := recording.n_states * self.order) > _MOST_NOISY_STATES:
            raise ValueError(
                f"data is noisy or coarsely sampled and has {states} states, and the limit for "
                f"such data is {_MOST_NOISY_STATES}. Name some columns as inputs, or give "
                "derivatives=. Rows must be samples and columns variables."
            )
        return recording

    def searched(self, task: Task) -> Solution:
        """Solve by the search over product units."""
        task = task.on(self.columns)
        if self._given:
            return solve_samples(*self._given, task)
        if isinstance(source := self.source(), Problem):
            solution = solve_pointwise(source, task)
        else:
            solution = solve_noisy(source, self.order, task)
        read, mended = self._recordings
        if mended is read or not (count := mended.n_missing - read.n_missing):
            return solution
        note = f"Left out: {count} reading(s) that repeat, as from a stuck or saturated sensor."
        return replace(solution, notes=(*solution.notes, note))

    def model(self, solution: Solution) -> Model:
        """The model of a solution for this data."""
        return finished_model(solution, self.layout, n_samples=len(self.data), data=self.data)

    def with_terms(self, equations: Sequence[Sequence[Term]], **arguments: Any) -> Model:
        """A model of this data. The arguments are `Model`'s, and replace those of `layout`."""
        return Model(equations, data=self.data, **self.layout | arguments)


def pose(
    data: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    order: Order = 1,
) -> Posed:
    """Check and arrange the data arguments of `discover`."""
    data = as_trajectories(data, t, names=names, derivatives=derivatives)
    if data.times is None and data.derivatives is None:
        raise ValueError(
            "data has no time information. Give the step or the times, as in "
            "discover(data, t=0.01), or give derivatives=."
        )
    data, input_names = with_inputs(data, inputs)
    states = [name for name in data.names if name not in input_names]
    is_recording = data.derivatives is None and not np.iscomplexobj(data.values[0])
    choices = _choices(order, states, _ORDERS if is_recording else (1,))
    if (highest := max(own[0] for own in choices.values())) > 1 and data.times is None:
        raise ValueError(
            f"order={highest} differentiates the data in time, so give the times as t."
        )
    return _posed(data, {"names": states, "inputs": input_names, "units": data.units}, choices)


def _choices(order: Order, names: list[str], auto: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    given = order if isinstance(order, Mapping) else dict.fromkeys(names, order)
    choices = dict.fromkeys(names, auto)
    for key, own in given.items():
        if (name := find_column(str(key), names, "order")) is None:
            raise ValueError(f"order names {key!r}, which has no equation. Choose from {names}.")
        if not (np.ndim(own) == 0 and own in ("auto", *_ORDERS)):
            raise ValueError(
                f"order must be 'auto', 1, 2, 3 or a mapping from variable to these, got {order!r}."
            )
        choices[name] = auto if own == "auto" else (int(own),)
    return choices


def _posed(
    data: Trajectories, layout: dict[str, Any], choices: Mapping[str, tuple[int, ...]]
) -> Posed:
    layout = layout | {"order": {name: own[0] for name, own in choices.items()}}
    return Posed(data, layout, Model([()] * len(choices), **layout).columns, choices)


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
