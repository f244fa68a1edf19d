"""Equations that follow sliders for the amount of data and the number of units."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import traitlets

from pcutools.adam import Adam
from pcutools.data import Trajectories
from pcutools.discovery._settings import adam_settings
from pcutools.discovery._watched import discover_watched
from pcutools.experiments import Sweep, System, prediction_time
from pcutools.experiments._marks import mark_terms
from pcutools.experiments._orbits import orbits
from pcutools.experiments._prediction import longest_prediction, prediction_unit
from pcutools.experiments._scoring import same_orders
from pcutools.experiments.recorded import Recorded
from pcutools.model import Model
from pcutools.plots._attractors import plot_attractors
from pcutools.plots._loss import plot_loss
from pcutools.widgets._amount import POINTS
from pcutools.widgets._base import ModelWidget
from pcutools.widgets._code import call
from pcutools.widgets._parts import Message, Picture, styled
from pcutools.widgets._settings import Choice, Settings
from pcutools.widgets._sweep_panel import SweepPanel
from pcutools.widgets._worker import Job, Worker

_DRAWN_AHEAD = [n for n in reversed(POINTS) if 500 <= n <= 3000]
_SETTLE = 0.2  # seconds without a change before anything but the equations is worked on
_LOSS_PERIOD = 0.6  # seconds between drawings of the loss


class SweepExplorer(ModelWidget):
    """See how the equations found depend on the data and on the number of product units.

    Parameters
    ----------
    system : str, System or data
        ``"lorenz63"``, ``"lorenz84"``, ``"four_wing"``, ``"lorenz_fract"``, your own `System`, or
        data with times. Data has no truth, so terms are marked against the model that all of it
        gives.
    n_points, n_trajectories, n_units, noise, seed
        Where the controls start. By default 3000 points of one trajectory, or all of the data.
    method : {"search", "adam"} or Adam, optional
        By default the paper's method, ``Adam(polish=False)``, on the paper's data: a built-in
        system with at least 3000 points and no noise. On other data, the search.
    derivatives : bool, optional
        Give the fit the exact derivatives. By default Adam starts with them, if there is no noise.
    sweep_points, sweep_units : sequence of int, optional
        The axes of the heat map.
    trials : int
        For each of its cells.

    Attributes
    ----------
    model : Model or None
        What is on screen; None during a fit and after an error. It can be observed.
    prediction_time : float or None
        That model's, once it is known. There is none without a law.
    settings
        The controls, as in ``explorer.settings.n_points.value = 100``.

    Examples
    --------
    >>> explorer = SweepExplorer(n_points=300)
    >>> explorer.wait().model.n_terms
    7
    """

    prediction_time = traitlets.Float(None, allow_none=True)

    def __init__(
        self,
        system: Any = "lorenz63",
        *,
        n_points: int | None = None,
        n_trajectories: int | None = None,
        n_units: int = 16,
        noise: float = 0.0,
        derivatives: bool | None = None,
        method: str | Adam | None = None,
        seed: int = 0,
        sweep_points: Sequence[int] | None = None,
        sweep_units: Sequence[int] = (2, 4, 16),
        trials: int = 3,
    ) -> None:
        settings = Settings(
            system,
            n_points=n_points,
            n_trajectories=n_trajectories,
            n_units=n_units,
            noise=noise,
            derivatives=derivatives,
            method=method,
            seed=seed,
        )
        super().__init__(settings.guide, uncertainty=False)
        self.settings = settings
        self.horizon, self.reference = Message(), Message()
        self.attractors, self.loss = Picture(), Picture()
        if sweep_points is None:
            sweep_points = settings.amount.sweep_points
        self.sweeps = SweepPanel(self.settings, sweep_points, sweep_units, trials=trials)
        self._sample = lru_cache(maxsize=64)(_sample)
        self._worker = Worker(self._lock, self._fail)
        self._workers = [self._worker, *self.sweeps.workers]

        columns = [
            widgets.VBox([self.message, self.equations, self.reference]),
            widgets.VBox([self.attractors, self.horizon, self.loss]),
        ]
        result = styled(widgets.Box(columns), "columns", "card")
        self.children = [self.settings, result, self.sweeps]
        for control in self.settings.controls:
            control.observe(self._refit, "value")
        self._refit()

    @property
    def sweep(self) -> Sweep | None:
        """The sweep in the heat map, as far as it has run."""
        return self.sweeps.sweep

    def _refit(self, _: object = None) -> None:
        with self._lock:
            self._worker.submit(partial(self._fit, self.settings.choice))
            self.model = self.prediction_time = None
            self.equations.fade()
            self.attractors.fade()
            self.loss.clear()
            self.horizon.say("Fitting…")
            self.reference.say(_on_reference(self.settings.choice.source.system))

    def _halt(self) -> None:
        with self._lock:
            self._worker.stop()
            if self.prediction_time is None:
                self.horizon.say()
        self.sweeps.cancel()

    def _fail(self, error: Exception) -> None:
        self.message.fail(error)
        if self.model is None:
            self.attractors.clear()
            self.equations.math.value = ""
        self.horizon.say()

    def _fit(self, choice: Choice, job: Job) -> None:
        system, seed = choice.source.system, choice.seed
        with job.showing():
            self.message.say()
        data = self._sample(system, choice.n_points, **choice.sampling)
        job.check()
        inputs = list(system.truth.inputs) or None
        options: dict[str, Any] = {"inputs": inputs, "order": system._order}
        options |= {"n_units": choice.n_units, "seed": seed}
        with job.ticking() as tick:
            model = discover_watched(data, tick, method=self._watched(choice, job), **options)
        marks = mark_terms(model, system, choice.protocol)
        code = [
            f"data = {call('system.sample', str(choice.n_points), **choice.sampling)}",
            f"model = {call('pcu.discover', 'data', method=choice.method, **options)}",
            f"print({call('pcu.score', 'model', 'system', protocol=choice.protocol)})",
        ]
        if _predicts(model, system):
            code.append(f"print({call('pcu.prediction_time', 'model', 'system', seed=seed)})")
        with job.showing():
            self.equations.show(model, choice.source.script.then(*code), marks)
            self.message.say(_lack_of_units(system, choice.n_units), "doubt")
            self.model = model
        job.pause(_SETTLE)
        with job.interruptible():
            # Simulating takes longer than fitting, so the slider's slower stops are drawn ahead.
            for n in () if system.measured else _DRAWN_AHEAD:
                self._sample(system, n, **choice.sampling)
            self._describe(model, data, choice, job)

    def _watched(self, choice: Choice, job: Job) -> str | Adam:
        """The method, with Adam drawing its loss as it goes."""
        if (adam := adam_settings(choice.method)) is None:
            return choice.method
        history: dict[int, float] = {}
        due = 0.0

        def on_loss(step: int, losses: np.ndarray) -> None:
            nonlocal due
            history[step] = float(losses[0])
            if len(history) > 1 and time.monotonic() > due:
                self._draw_loss(pd.Series(history), job)
                with job.showing():
                    self.attractors.clear()
                    self.horizon.say(f"Training: step {step} of at most {adam.steps}")
                due = time.monotonic() + _LOSS_PERIOD

        return replace(adam, on_loss=on_loss)

    def _draw_loss(self, history: pd.Series, job: Job) -> None:
        figure = plot_loss(history)
        figure.set_size_inches(5, 1.9)
        self.loss.draw(figure, job)

    def _describe(self, model: Model, data: Trajectories, choice: Choice, job: Job) -> None:
        system = choice.source.system
        predicts = _predicts(model, system)
        with job.showing():
            self.horizon.say("Measuring the prediction time…" * predicts)
        if model.report.loss:
            self._draw_loss(model.loss_history, job)
        if same_orders(model, system.truth):
            title = "Reference" if system.measured else "True"
            t, true, learned = orbits(model, system)
            if isinstance(system, Recorded):
                t = t + system._times[0][0]
            self.attractors.draw(plot_attractors(data, (t, true, learned), title), job)
        if predicts:
            horizon = prediction_time(model, system, seed=choice.seed)
            bound = "at least " * (horizon >= longest_prediction(system))
            text = f"Prediction time: {bound}{float(f'{horizon:.3g}'):g} {prediction_unit(system)}"
            with job.showing():
                self.prediction_time = horizon
                self.horizon.say(text, "title")


def _sample(system: System, n_points: int, **sampling: Any) -> Trajectories:
    return system.sample(n_points, **sampling)


def _predicts(model: Model, system: System) -> bool:
    """Are there two laws of the same states, to measure one against the other?"""
    return "no_law" not in (model.status, system.truth.status) and same_orders(model, system.truth)


def _lack_of_units(system: System, n_units: int) -> str:
    sizes = dict(zip(system.truth.names, map(len, system.truth.equations), strict=True))
    name = max(sizes, key=sizes.__getitem__)
    if sizes[name] <= n_units:
        return ""
    return f"Too few units: the equation for {name!r} has {sizes[name]} terms. Raise n_units."


def _on_reference(system: System) -> str:
    if not system.measured:
        return ""
    doubt = {
        "ambiguous": ", which is itself ambiguous",
        "no_law": ". That is only a closest fit, since all of it gives no law either",
    }.get(system.truth.status, "")
    return f"Terms and prediction time are judged against the model from all of your data{doubt}."
