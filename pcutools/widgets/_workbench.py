"""From a file to equations in a paper."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from pcutools.data import Trajectories
from pcutools.discovery._discover_map import discover_map
from pcutools.discovery._watched import discover_watched
from pcutools.model import Model
from pcutools.plots._coefficients import plot_coefficients
from pcutools.plots._compact import compact
from pcutools.widgets._base import ModelWidget
from pcutools.widgets._buttons import SaveButton
from pcutools.widgets._code import IMPORT, call, literal
from pcutools.widgets._loader import Loader
from pcutools.widgets._parts import Picture, count, flag, row, styled
from pcutools.widgets._selection import Request, Selection
from pcutools.widgets._worker import Job, Worker

_SETTLE = 0.15  # seconds without a change before a figure is drawn


class Workbench(ModelWidget):
    """Read a file, choose what to explain, and take the equations away as LaTeX or code.

    Parameters
    ----------
    source : path, DataFrame or Trajectories, optional
        Without one, the widget waits for an upload or a path.
    **options
        For a file, those of `read`. For a table, its ``time``, ``dt`` and ``group``.

    Attributes
    ----------
    model : Model or None
        What is on screen, which may be an alternative; None during a fit and after an error. It
        can be observed.
    data : Trajectories or None
        All that was read.
    selection
        The controls ``variables``, ``inputs``, ``span``, ``law`` and ``lags``.

    Examples
    --------
    >>> from pcutools import datasets
    >>> Workbench(datasets.lynx_hare()).wait().model.n_terms
    4
    """

    def __init__(self, source: Any = None, **options: Any) -> None:
        super().__init__(uncertainty=True)
        self.data: Trajectories | None = None
        self._reading = ""
        self._candidates: list[tuple[Model, str]] = []
        self._fitted: Trajectories | None = None

        self.loader = Loader(self._lock, self._take)
        self.selection = Selection(self.discover)
        self.start = widgets.Button(description="Discover", button_style="primary")
        self.stop = widgets.Button(description="Cancel")
        self.signals, self.fit, self.errors = Picture(), Picture(), Picture()
        self.step = widgets.SelectionSlider(
            options=[""], description="Alternatives", layout={"width": "auto"}
        )
        self._save = SaveButton(
            "Save model", "model.json", make=self._saved, on_error=self.message.fail
        )
        self.equations.buttons.children += (self._save,)

        controls = widgets.VBox([self.selection, row(self.start, self.stop), self.message])
        self._choices = styled(widgets.Box([controls, self.signals]), "columns", "card", "gone")
        figures = styled(widgets.Box([self.fit, self.errors]), "figures")
        self._result = widgets.VBox([styled(self.step, "wide"), self.equations, figures])
        self.children = [self.loader, self._choices, styled(self._result, "card", "gone")]

        self._worker = Worker(self._lock, self._fail)
        self._workers = [self.loader.worker, self._worker]
        self.start.on_click(lambda _: self.discover())
        self.stop.on_click(lambda _: self.cancel())
        self.step.observe(self._stepped, "index")
        if source is not None:
            self.load(source, **options)

    def load(self, source: Any, **options: Any) -> None:
        """Open other data. The arguments are the constructor's."""
        self.loader.load(source, options)

    def discover(self) -> None:
        """Find the law for the present choices. Any change to them does this too."""
        with self._lock:
            self._withdraw()
            if self.data is not None:
                self._working(True)
                self.message.say("Searching…")
                self._worker.submit(partial(self._discover, self.data, self.selection.request))

    def cancel(self) -> None:
        """Stop the search."""
        with self._lock:
            self._worker.stop()
            self._working(False)
            self.message.say("Cancelled.")

    def _take(self, data: Trajectories | None, code: str) -> None:
        self.data, self._reading = data, code
        self.signals.clear()
        flag(self._choices, "gone", data is None)
        if data is not None:
            self.selection.offer(data)
        self.discover()

    def _withdraw(self) -> None:
        self._worker.stop()
        self.model, self._candidates, self._save.enabled = None, [], False
        self.equations.fade()
        self.signals.fade()
        self.fit.clear()
        self.errors.clear()
        flag(self._result, "gone", True)

    def _working(self, working: bool) -> None:
        self.start.disabled, self.stop.disabled = working, not working

    def _fail(self, error: Exception) -> None:
        self._working(False)
        self.message.fail(error)

    def _discover(self, data: Trajectories, request: Request, job: Job) -> None:
        job.pause(_SETTLE)
        if not request.variables:
            raise ValueError("Choose at least one variable that is not an input.")
        code = [IMPORT, self._reading]
        names = [n for n in data.names if n in request.variables or n in request.inputs]
        if tuple(names) != data.names:
            data = data.select(names)
            code.append(f"data = {call('data.select', literal(names))}")
        if (request.start, request.stop) != (None, None):
            data = data.crop(request.start, request.stop)
            code.append(f"data = {call('data.crop', start=request.start, stop=request.stop)}")
        with job.interruptible():
            self.signals.draw(compact(data.plot(), width=5.2, panel_height=0.85), job)

        options: dict[str, Any] = {"inputs": request.inputs or None}
        if request.law == "map":
            with job.interruptible():
                model: Model = discover_map(data, lags=request.lags, **options)
            found = call("pcu.discover_map", "data", lags=request.lags, **options)
        elif data.times is None:
            raise ValueError(
                "An ODE needs times. Choose the Time column, give the step as dt under Reading "
                "options, or ask for a delay map."
            )
        else:
            options["order"] = {"first": 1, "second": 2}.get(request.law)
            options = {key: value for key, value in options.items() if value is not None}
            model = discover_watched(data, job.check, **options)
            found = call("pcu.discover", "data", **options)
        source = "\n".join([*code, f"model = {found}"])
        with job.showing():
            self._fitted = data
            self.step.disabled = True
            self.step.options = [_size(model, chosen=True)]
            self._show(model, source)
            self.message.say("Looking for alternatives…")
        self._offer_alternatives(model, source, job)
        self._draw_model(model, job)

    def _offer_alternatives(self, chosen: Model, source: str, job: Job) -> None:
        others = enumerate(chosen.alternatives)
        candidates = [(other, f"{source}\nmodel = model.alternatives[{i}]") for i, other in others]
        candidates = sorted([(chosen, source), *candidates], key=lambda pair: pair[0].n_terms)
        with job.showing():
            labels = [_size(model, chosen=model is chosen) for model, _ in candidates]
            self.step.options = [(label, i) for i, label in enumerate(labels)]
            self.step.index = candidates.index((chosen, source))
            self._candidates, self.step.disabled = candidates, len(candidates) == 1
            self._working(False)
            self.message.say()

    def _stepped(self, _: object) -> None:
        with self._lock:
            if self._candidates:
                model, source = self._candidates[self.step.index]
                self._worker.submit(partial(self._draw_model, model))
                self.message.say()
                self._show(model, source)

    def _show(self, model: Model, source: str) -> None:
        self.fit.fade()
        self.errors.fade()
        self.equations.show(model, source)
        flag(self._result, "gone", False)
        self.model, self._save.enabled = model, True

    def _draw_model(self, model: Model, job: Job) -> None:
        job.pause(_SETTLE)
        with job.interruptible():
            self.fit.draw(compact(model.plot(self._fitted), width=5.8, panel_height=1.0), job)
            terms = model.terms
            if terms["stderr"].notna().any():
                self.errors.draw(plot_coefficients(terms), job)

    def _saved(self) -> bytes:
        if (model := self.model) is None:
            raise ValueError("There is no model to save yet.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            model.save(path)
            return path.read_bytes()


def _size(model: Model, *, chosen: bool) -> str:
    return count(model.n_terms, "term") + ", chosen" * chosen
