"""The trials of a sweep: draw data, find a model, and return it as plain values."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from pcutools.adam import Adam
from pcutools.discovery._adam import Lesson, read_off, train_lessons
from pcutools.discovery._posed import Posed, pose
from pcutools.discovery._routes import discovered
from pcutools.discovery._settings import searching
from pcutools.discovery._task import Task
from pcutools.experiments._runner import Cancelled
from pcutools.experiments._system import System, protocol_for
from pcutools.model import Model
from pcutools.model._document import decode, encode
from pcutools.search._threads import one_thread


class Cell(NamedTuple):
    """One combination of a sweep's settings.

    Attributes
    ----------
    method : str
        The label of the method.
    n_points, n_trajectories, n_units, noise, derivatives
        One value of each of these settings of `sweep`.
    """

    method: str
    n_points: int
    n_trajectories: int
    n_units: int
    noise: float
    derivatives: bool

    @property
    def protocol(self) -> str:
        """The tolerances that `score` applies to this kind of simulated data."""
        return protocol_for(self.noise, self.derivatives)


@dataclass(frozen=True)
class Trial:
    """The outcome of one fit.

    Attributes
    ----------
    cell : Cell
    seed : int
        Of the data and of the fit.
    seconds : float
        Spent on the fit. Trials that trained together share that time equally.
    error : str
        Why there is no model, or empty.
    document : dict, optional
        `model`, in the form in which it is saved.
    """

    cell: Cell
    seed: int
    seconds: float
    error: str = ""
    document: dict[str, Any] | None = field(default=None, repr=False)

    @cached_property
    def model(self) -> Model | None:
        """The model, without its data or alternatives; None if the trial failed."""
        return None if self.document is None else decode({**self.document, "alternatives": []})


def restored(cell: dict[str, Any], seed: int, seconds: float, error: str, model: Any) -> Trial:
    """The trial that a journal's entry stands for."""
    trial = Trial(Cell(**cell), int(seed), float(seconds), str(error), model)
    hash((trial.cell, trial.model))  # decodes the model now, while the line is known
    return trial


def data_source(system: System) -> dict[str, Any]:
    """What decides a system's data. An input is known by its values, since it is a function."""
    t = system.dt * np.array([0.0, 1, 7, 50, 333, 2000])
    numbers = [*system.starts, *(signal.samples for signal in system.signals(t))]
    return {
        "columns": system.truth.columns,
        "equations": encode(system.truth)["equations"],
        "dt": float(system.dt),
        "transient": float(system.transient),
        "starts_and_inputs": [[f"{v:.9g}" for v in np.ravel(part)] for part in numbers],
    }


@dataclass(frozen=True)
class Job:
    """Trials of one cell that a worker runs together."""

    system: System
    cell: Cell
    seeds: Sequence[int]
    method: str | Adam
    device: str | torch.device

    @contextmanager
    def task(self, cancel: threading.Event | None = None) -> Iterator[Task]:
        """Check the settings, and yield them as a task."""

        def tick() -> None:
            if cancel is not None and cancel.is_set():
                raise Cancelled

        truth = self.system.truth
        with searching(
            truth.names,
            truth.columns,
            constraints=None,
            n_units=self.cell.n_units,
            factors="auto",
            method=self.method,
            device=self.device,
            seed=self.seeds[0],
            progress=False,
        ) as task:
            yield replace(task, tick=tick)

    def run(self, cancel: threading.Event | None = None) -> list[Trial]:
        """Run the trials. One that raises is returned with its error, and the others go on."""
        seconds = dict.fromkeys(self.seeds, 0.0)
        errors: dict[int, str] = {}

        def each(work: Callable[[int], Any], seeds: Any, *, timed: bool = True) -> dict[int, Any]:
            results = {}
            for seed in seeds:
                started = time.perf_counter()
                try:
                    results[seed] = work(seed)
                except Exception as error:
                    errors[seed] = f"{type(error).__name__}: {error}"
                seconds[seed] += timed * (time.perf_counter() - started)
            return results

        with one_thread(), self.task(cancel) as task:
            posed = each(self._posed, self.seeds, timed=False)
            if task.adam is None:
                found = each(lambda s: discovered(posed[s], replace(task, seed=s)), posed)
            else:
                lessons = each(lambda s: Lesson.of(posed[s].source(), posed[s].order), posed)
                started, seeds = time.perf_counter(), list(lessons)
                networks = train_lessons(list(lessons.values()), seeds, task) if seeds else []
                trained = dict(zip(seeds, networks, strict=True))
                elapsed = time.perf_counter() - started
                for seed in seeds:
                    seconds[seed] += elapsed / len(seeds)
                found = each(
                    lambda s: posed[s].model(read_off(lessons[s], trained[s], task)), trained
                )
            documents = each(lambda s: encode(found[s]), found)
        return [
            Trial(self.cell, seed, seconds[seed], errors.get(seed, ""), documents.get(seed))
            for seed in self.seeds
        ]

    def _posed(self, seed: int) -> Posed:
        cell = self.cell
        data = self.system.sample(
            cell.n_points,
            n_trajectories=cell.n_trajectories,
            noise=cell.noise,
            derivatives=cell.derivatives,
            seed=seed,
        )
        return pose(data, inputs=list(self.system.truth.inputs) or None, order=self.system._order)
