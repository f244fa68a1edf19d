"""A sweep's trials: running those that are missing, and showing those that are done."""

from __future__ import annotations

import itertools
import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from pcutools.adam import Adam
from pcutools.experiments import _summary
from pcutools.experiments._journal import Journal
from pcutools.experiments._prediction import longest_prediction, prediction_time, prediction_unit
from pcutools.experiments._runner import run_jobs
from pcutools.experiments._scoring import same_orders
from pcutools.experiments._system import System
from pcutools.experiments._trials import Cell, Job, Trial, data_source, restored
from pcutools.model._display import equation_lines
from pcutools.search._devices import checked_device

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep:
    """The trials of a sweep, as far as they have run. `sweep` makes one.

    Parameters
    ----------
    system : System
    cells : list of Cell
        Every combination of the settings.
    seeds : range
        One for each trial of a cell.
    methods : dict
        The method that each cell's label stands for.
    path : str or path, optional
        A file to save to and resume from.
    """

    def __init__(
        self,
        system: System,
        cells: Sequence[Cell],
        seeds: range,
        *,
        methods: dict[str, str | Adam],
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        self.system, self.cells, self.seeds = system, list(cells), seeds
        self._methods = methods
        self._journal = None if path is None else Journal(path, "sweep", system=data_source(system))
        saved = [] if self._journal is None else self._journal.read(restored)
        self._done = {(trial.cell, trial.seed): trial for trial in saved}
        self._times: dict[tuple[Cell, int], float] = {}

    def run(
        self,
        cells: Iterable[Cell] | None = None,
        *,
        device: str | torch.device = "auto",
        n_jobs: int | None = None,
        progress: bool = True,
        on_trial: Callable[[Trial], object] | None = None,
        cancel: threading.Event | None = None,
    ) -> Sweep:
        """Run the trials that are still missing, and return this sweep.

        Parameters
        ----------
        cells : iterable of Cell, optional
            Some of `cells`. By default all.
        device, n_jobs, progress
            As in `sweep`.
        on_trial : callable, optional
            Called with each `Trial` once it is saved.
        cancel : threading.Event, optional
            Once it is set, this returns with what is finished. With one worker it interrupts
            the running fit, and with several it waits for the next job to end.
        """
        from joblib import effective_n_jobs

        # A wrong device is the caller's mistake, and must not be saved as failed trials.
        checked_device(device, here=effective_n_jobs(n_jobs) == 1)
        jobs = [job for cell in self._own(cells) for job in self._jobs(cell, device)]
        run_jobs(
            jobs,
            self._done,
            self._journal,
            n_jobs=n_jobs,
            progress=progress,
            on_trial=on_trial,
            cancel=cancel,
        )
        return self

    def _continue_from(self, earlier: Sweep) -> None:
        """Share the finished trials of another sweep of the same system, whatever its grid."""
        self._done, self._times = earlier._done, earlier._times

    def _own(self, cells: Iterable[Cell] | None) -> list[Cell]:
        chosen = self.cells if cells is None else list(dict.fromkeys(cells))
        if cells is not None and not set(chosen) <= set(self.cells):
            raise ValueError(f"cells must be a list of this sweep's .cells, got {cells!r}.")
        return chosen

    def _jobs(self, cell: Cell, device: str | torch.device) -> list[Job]:
        """A job for each missing trial of the search, and one for all those of Adam."""
        missing = [seed for seed in self.seeds if (cell, seed) not in self._done]
        groups = [[seed] for seed in missing] if cell.method == "search" else [missing]
        method = self._methods[cell.method]
        return [Job(self.system, cell, seeds, method, device) for seeds in groups if seeds]

    def trials(self, cell: Cell | None = None) -> list[Trial]:
        """The finished trials of one cell or of all, in the order of `table`.

        Parameters
        ----------
        cell : Cell, optional
            One of `cells`. By default all.
        """
        keys = itertools.product(self._own(None if cell is None else [cell]), self.seeds)
        return [self._done[key] for key in keys if key in self._done]

    @property
    def table(self) -> pd.DataFrame:
        """A row per finished trial: its settings, its score, `prediction_time` and `seconds`."""
        return self._table("prediction_time")

    def _table(self, measure: str) -> pd.DataFrame:
        """Prediction times cost seconds, so they are computed when first asked for."""
        trials = self.trials()
        for trial in trials:
            if trial.model is not None and not same_orders(trial.model, self.system.truth):
                self._times[trial.cell, trial.seed] = 0.0
        new = [t for t in trials if t.model is not None and (t.cell, t.seed) not in self._times]
        if new and measure == "prediction_time":
            models: list[Any] = [trial.model for trial in new]
            times = prediction_time(models, self.system, seed=[trial.seed for trial in new])
            self._times.update(zip([(t.cell, t.seed) for t in new], times.tolist(), strict=True))
        known = [self._times.get((trial.cell, trial.seed), np.nan) for trial in trials]
        return _summary.trial_table(trials, known, self.system)

    def summary(self, measure: str = "exact") -> pd.DataFrame:
        """A row per cell: its settings, ``trials``, the measure, and its 95% ``low`` and ``high``.

        Parameters
        ----------
        measure : {"exact", "correct_terms", "wrong_terms", "prediction_time", "seconds"}
            A rate with Wilson's interval, a mean for terms, or a median for times. Means and
            medians have bootstrap intervals.
        """
        return _summary.summarise(self._table(measure), self.cells, measure)

    def _view(self, measure: str) -> _summary.View:
        system, summary = self.system, self.summary(measure)
        view = _summary.View(summary, measure, system.truth.n_terms, system.name, len(self.seeds))
        if measure != "prediction_time":
            return view
        return replace(view, unit=prediction_unit(system), longest=longest_prediction(system))

    def to_csv(self) -> str:
        """Return `table` as CSV text, with the system, its equations and the trials planned."""
        about = {
            "system": self.system.name,
            "true_equations": "; ".join(equation_lines(self.system.truth)),
        }
        # A spreadsheet would run a cell that starts like a formula.
        about = {key: re.sub(r"^(?=[-+=@\s])", "'", text) for key, text in about.items()}
        table = self.table.assign(trials_planned=len(self.seeds), **about)
        return table[["system", *table.columns.drop("system")]].to_csv(index=False)

    def plot_heatmap(
        self, measure: str = "exact", *, x: str | None = None, y: str | None = None
    ) -> Figure:
        """Draw a measure over two axes, with a panel for each combination of the others.

        Parameters
        ----------
        measure : str
            As in `summary`.
        x, y : str, optional
            The settings on the two axes, such as ``"n_points"``. By default those that vary.
        """
        from pcutools.plots._sweep import plot_heatmap

        return plot_heatmap(self._view(measure), x, y)

    def plot_lines(self, measure: str = "exact", *, x: str | None = None) -> Figure:
        """Draw a measure and its interval over one axis, with a line for the others' settings.

        Parameters
        ----------
        measure : str
            As in `summary`.
        x : str, optional
            The setting on the horizontal axis, such as ``"n_points"``. By default one that varies.
        """
        from pcutools.plots._sweep import plot_lines

        return plot_lines(self._view(measure), x)

    def to_latex(self, measure: str = "exact", *, x: str | None = None) -> str:
        """Return a ``tabular`` of a measure and its intervals, with a column per value of `x`.

        Parameters
        ----------
        measure : str
            As in `summary`.
        x : str, optional
            The setting that runs across the table. By default one that varies.
        """
        return _summary.to_latex(self._view(measure), x)

    def __repr__(self) -> str:
        return f"{self._state()}\n{self._view('exact').brief().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._state()}</p>{self._view('exact').brief().to_html(index=False)}"

    def _state(self) -> str:
        trials = self.trials()
        failed = sum(bool(trial.error) for trial in trials)
        done = f"{len(trials)} of {len(self.cells) * len(self.seeds)} trials done"
        return f"Sweep: {done}, {failed} failed." if failed else f"Sweep: {done}."
