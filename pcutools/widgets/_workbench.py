"""From a file to equations in a paper."""

from __future__ import annotations

from functools import partial
from typing import Any

import ipywidgets as widgets

from pcutools.data import Trajectories
from pcutools.discovery._watched import discover_watched
from pcutools.maps._discover_map import discover_map
from pcutools.model import Model
from pcutools.plots._compact import compact
from pcutools.widgets._base import ModelWidget
from pcutools.widgets._code import Script, call
from pcutools.widgets._guide import Guide
from pcutools.widgets._loader import Loader
from pcutools.widgets._own_models import OwnModels
from pcutools.widgets._parts import Picture, flag, row, styled
from pcutools.widgets._prepared import Prepared, prepare
from pcutools.widgets._result import SETTLE, Result
from pcutools.widgets._selection import Request, Selection
from pcutools.widgets._worker import Job, Worker

_NO_TIMES = "An ODE needs times. Choose time=, give dt=, or set law= to a delay map."
_WORDING = {
    r",? or load it yourself and pass the array( or DataFrame)?": "",
    r", several with a list, or": ", or all with",
    r"several runs with a list": "several runs with commas between them",
    r", or pass a position, counting from 0|pass the runs as a list or ": "",
    r"Pass one of these positions": "Choose one of these under time= or columns=",
    r"Convert it to numbers or leave it out;": "Leave it out with columns=;",
    r"\bt(?==)|^t(?=:)": "time",
    r"^data has too few points": "There are too few points",
    r"data has no time information.*": "An ODE needs times. Choose time=, or give dt=.",
    r"Name some columns as inputs, or give derivatives=.*": "Choose fewer under variables=.",
    r"with samples as rows and variables as columns, or leave that column out": (
        "by widening span=, or leave that column out under variables="
    ),
    r"^start=.* leave none.*": "span= holds no samples. Widen it.",
    r"Give fewer lags, or more data": "Lower lags=, or widen span=",
    r"Give samples as rows": "Widen span=",
    r"Resample to a lower rate, or list every few lags": "Lower lags=, or choose fewer variables=",
    r"fit\(data, model, per_run=…\) gives": "In My model, per_run= gives",
    r"report\.left_out has them all": "The model's report has them all",
}


class Workbench(ModelWidget):
    """Read a file, choose what to explain, and take the equations away as LaTeX or code.

    Parameters
    ----------
    source : path, DataFrame or Trajectories, optional
        Without one, the widget waits for an upload or a path.
    **options
        For a file, those of `read`. For a table, its ``time``, ``dt``, ``group`` and ``columns``.

    Attributes
    ----------
    model : Model or None
        What is on screen, which may be an alternative; None during a fit and after an error. It
        can be observed.
    data : Trajectories or None
        All that was read.
    selection
        The controls ``variables``, ``inputs``, ``span``, ``law``, ``lags``, ``step`` and
        ``symbols``.
    mine
        My model, as in ``workbench.mine.fit("x' = -k*x")``. It has ``model`` and ``ranking.table``.

    Examples
    --------
    >>> from pcutools import datasets
    >>> Workbench(datasets.lynx_hare()).wait().model.n_terms
    4
    """

    def __init__(self, source: Any = None, **options: Any) -> None:
        guide = Guide(_WORDING)
        super().__init__(guide, uncertainty=True, saves_model=True)
        self.data: Trajectories | None = None
        self._reading = Script()

        self.loader = Loader(self._lock, guide, self._take)
        self.selection = Selection(guide, self.discover)
        self.start = widgets.Button(description="Discover", button_style="primary")
        self.stop = widgets.Button(description="Cancel")
        self.signals = Picture()
        self.result = Result(self._lock, self.equations, partial(setattr, self, "model"))
        self.mine = OwnModels(self._lock, guide)

        controls = widgets.VBox([self.selection, row(self.start, self.stop), self.message])
        self._choices = styled(widgets.Box([controls, self.signals]), "columns", "card", "gone")
        self.children = [self.loader, self._choices, self.result, self.mine]

        self._worker = Worker(self._lock, self._fail)
        self._workers = [self.loader.worker, self._worker, self.result.worker, *self.mine.workers]
        self.start.on_click(lambda _: self.discover())
        self.stop.on_click(lambda _: self.cancel())
        if source is not None:
            self.load(source, **options)

    def load(self, source: Any, **options: Any) -> None:
        """Open other data, and search for its law.

        Parameters
        ----------
        source : path, DataFrame or Trajectories
        **options
            For a file, those of `read`. For a table, ``time``, ``dt``, ``group`` and ``columns``.
        """
        self.loader.load(source, options)

    def discover(self) -> None:
        """Find the law for the present choices. Any change to them does this too."""
        with self._lock:
            self._worker.stop()
            self.result.withdraw()
            self.mine.offer(None)
            self.signals.fade()
            self.message.say()
            if self.data is not None:
                self._working(True)
                self.message.say("Searching…")
                request = self.selection.request
                self._worker.submit(partial(self._discover, self.data, self._reading, request))

    def cancel(self) -> None:
        """Stop the search."""
        with self._lock:
            self._worker.stop()
            if self.start.disabled:
                self._working(False)
                self.message.say("Cancelled.")

    def _halt(self) -> None:
        self.loader.worker.stop()
        self.cancel()
        self.mine.cancel()

    def _take(self, data: Trajectories | None, script: Script) -> None:
        self.data, self._reading = data, script
        self.signals.clear()
        flag(self._choices, "gone", data is None)
        flag(self.mine, "gone", data is None)
        if data is not None:
            self.selection.offer(data)
        self.discover()

    def _working(self, working: bool) -> None:
        self.start.disabled, self.stop.disabled = working, not working

    def _fail(self, error: Exception) -> None:
        self._working(False)
        self.message.fail(error)

    def _discover(self, data: Trajectories, script: Script, request: Request, job: Job) -> None:
        prepared = prepare(data, script, request)
        job.pause(SETTLE)
        with job.showing():
            self.mine.offer(prepared)
        with job.interruptible():
            self.signals.draw(compact(prepared.data.plot(), width=5.2, panel_height=0.85), job)
        model, code = _searched(prepared, request, job)
        script = prepared.script.then(f"model = {code}")
        with job.showing():
            self.result.show(model, script, prepared.data)
            self.message.say("Looking for alternatives…")
        self.result.worker.wait()  # the figures come first
        with job.interruptible():
            len(model.alternatives)
        with job.showing():
            self.result.offer_alternatives(model, script, prepared.data)
            self.mine.ranking.take_found(model, code)
            self._working(False)
            self.message.say(prepared.note)


def _searched(prepared: Prepared, request: Request, job: Job) -> tuple[Model, str]:
    """The law, and the call that finds it."""
    options: dict[str, Any] = {"inputs": prepared.inputs or None}
    if request.law == "map":
        with job.interruptible():
            model = discover_map(prepared.data, lags=request.lags, **options)
        return model, call("pcu.discover_map", "data", lags=request.lags, **options)
    if prepared.data.times is None:
        raise ValueError(_NO_TIMES)
    if request.law != "auto":
        options["order"] = {"first": 1, "second": 2}[request.law]
    with job.ticking() as tick:
        law = discover_watched(prepared.data, tick, **options)
    return law, call("pcu.discover", "data", **options)
