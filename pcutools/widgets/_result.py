"""The workbench's discovered law: its equations, its figures and its alternatives."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from pcutools.data import Trajectories
from pcutools.model import Model
from pcutools.plots._coefficients import plot_coefficients
from pcutools.plots._compact import compact
from pcutools.widgets._code import Script
from pcutools.widgets._equations import EquationPanel
from pcutools.widgets._parts import Message, Picture, behind, count, flag, styled
from pcutools.widgets._worker import Job, Worker

SETTLE = 0.15  # seconds without a change before a figure is drawn


class Result(widgets.VBox):
    """Shows one law at a time, and tells `on_model` which, or None."""

    def __init__(
        self,
        lock: threading.RLock,
        equations: EquationPanel,
        on_model: Callable[[Model | None], object],
    ) -> None:
        self._lock, self._equations, self._on_model = lock, equations, on_model
        self.fit, self.errors, self.message = Picture(), Picture(), Message()
        self.worker = Worker(lock, partial(self.message.fail, about="There is no figure: "))
        self.step: widgets.SelectionSlider | None = None
        self._place = widgets.VBox()
        figures = styled(widgets.Box([self.fit, self.errors]), "figures")
        super().__init__([self._place, equations, self.message, figures])
        styled(self, "card", "gone")

    def withdraw(self) -> None:
        """Show nothing."""
        self.worker.stop()
        self._on_model(None)
        self._equations.fade()
        self.fit.clear()
        self.errors.clear()
        self._place.children = []
        if self.step is not None:
            self.step.close()
            self.step = None
        flag(self, "gone", True)

    def show(self, model: Model, script: Script, data: Trajectories) -> None:
        """Show a law at once, and its figures when they are drawn."""
        self.worker.submit(partial(self._draw, model, data))
        self.message.say()
        self.fit.fade()
        self.errors.fade()
        self._equations.show(model, script)
        flag(self, "gone", False)
        self._on_model(model)

    def offer_alternatives(self, chosen: Model, script: Script, data: Trajectories) -> None:
        """Add a slider from the simplest law to the richest, set to the chosen one."""
        others = enumerate(chosen.alternatives)
        laws = [(law, script.then(f"model = model.alternatives[{i}]")) for i, law in others]
        laws = sorted([(chosen, script), *laws], key=lambda pair: pair[0].n_terms)
        # Each search gets a slider of its own: a browser answers a change of a slider's stops as
        # if it were a move, and that answer can arrive at any later time.
        step = self.step = widgets.SelectionSlider(
            options=[(_label(law, chosen), i) for i, (law, _) in enumerate(laws)],
            index=[law is chosen for law, _ in laws].index(True),
            description="Alternatives",
            disabled=len(laws) == 1,
            layout={"width": "auto"},
        )

        def stepped(change: Any) -> None:
            with self._lock:
                if step is self.step:
                    law, own = laws[change.new]
                    self.show(law, own, data)

        step.observe(stepped, "index")
        self._place.children = [styled(step, "wide", "steps")]

    def _draw(self, model: Model, data: Trajectories, job: Job) -> None:
        job.pause(SETTLE)
        with job.interruptible():
            if model.terms["stderr"].notna().any():
                self.errors.draw(plot_coefficients(model), job)
            own = data if model.data is None else None
            self.fit.draw(compact(model.plot(own), width=5.8, panel_height=1.0), job)


def _label(model: Model, chosen: Model) -> str:
    size, own, best = count(model.n_terms, "term"), model.report.score, chosen.report.score
    if model is chosen:
        return f"{size}, chosen"
    return size if own is None or best is None else f"{size}, {behind(own - best)}"
