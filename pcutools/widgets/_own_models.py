"""The workbench's My model: written equations, fitted and set beside the discovered laws."""

from __future__ import annotations

import threading
from functools import partial
from itertools import count
from typing import Any

import ipywidgets as widgets

from pcutools.discovery._fit import fit
from pcutools.model import Model
from pcutools.widgets._code import call, literal
from pcutools.widgets._equations import EquationPanel
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import Message, flag, paragraphs, row, styled
from pcutools.widgets._prepared import Prepared
from pcutools.widgets._ranking import Entry, Ranking
from pcutools.widgets._worker import Job, Worker
from pcutools.widgets._writing import Writing

_MOST_KEPT = 4


class OwnModels(widgets.VBox):
    """Each Fit adds a model to the ranking. All are fitted again when the data changes.

    Attributes
    ----------
    text : Textarea
    model : Model or None
        The latest, once it is fitted.
    """

    def __init__(self, lock: threading.RLock, guide: Guide) -> None:
        self._lock, self._numbers = lock, count(1)
        self._prepared: Prepared | None = None
        self._written: dict[str, dict[str, Any]] = {}  # the arguments of `fit`, by label
        self._entries: dict[str, Entry] = {}
        self.model: Model | None = None

        self.writing, self.message = Writing(guide), Message(guide)
        self.text = self.writing.text
        self.start = widgets.Button(description="Fit", button_style="primary")
        self.stop = widgets.Button(description="Stop", disabled=True)
        self.forget = widgets.Button(description="Clear my models", disabled=True)
        self.equations = EquationPanel(lock, guide, uncertainty=True, saves_model=True)
        self.ranking = Ranking(lock, guide)
        self._worker = Worker(lock, self._fail)
        self.workers = [self._worker, self.ranking.worker]
        super().__init__(
            [
                widgets.HTML(paragraphs([("title", "My model")])),
                *(self.writing, self.writing.fold, row(self.start, self.stop, self.forget)),
                *(self.message, styled(self.equations, "gone"), self.ranking),
            ]
        )
        styled(self, "card", "gone")
        self.start.on_click(lambda _: self.fit())
        self.stop.on_click(lambda _: self.cancel())
        self.forget.on_click(lambda _: self.clear())

    def fit(self, equations: str | None = None) -> None:
        """Press Fit, after typing `equations` if they are given."""
        with self._lock:
            if equations is not None:
                self.text.value = equations
            try:
                arguments = self.writing.arguments
                if "equations" not in arguments:
                    raise ValueError("Write a law under equations= first.")
            except ValueError as error:
                self.message.fail(error)
                return
            same = (label for label, own in self._written.items() if own == arguments)
            label = next(same, None) or f"My model {next(self._numbers)}"
            # One that was never fitted is a draft of this one.
            kept = [p for p in self._written.items() if p[0] != label and p[0] in self._entries]
            self._written = dict([*kept[1 - _MOST_KEPT :], (label, arguments)])
            self._refit()

    def cancel(self) -> None:
        """Stop fitting and ranking."""
        with self._lock:
            self._worker.stop()
            self.ranking.cancel()
            if not self.stop.disabled:
                self._working(False)
                self.message.say("Stopped.")

    def clear(self) -> None:
        """Take the written models out of the ranking. The text stays."""
        with self._lock:
            self._written, self._numbers, self._entries = {}, count(1), {}
            self._refit()

    def offer(self, prepared: Prepared | None) -> None:
        """Take other data, or None while there is none."""
        self._prepared, self._entries = prepared, {}
        self.ranking.offer(prepared)
        if prepared is not None:
            self.writing.offer(prepared)
            flag(self, "gone", False)
        self._refit()

    def _refit(self) -> None:
        self._worker.stop()
        self.model = None
        self.equations.fade()
        flag(self.equations, "gone", True)
        self.ranking.rank([])
        self.forget.disabled = not self._written
        self.message.say()
        self._working(False)
        if self._written and self._prepared is not None:
            self._working(True)
            self.message.say("Fitting…")
            self._worker.submit(partial(self._fit, self._prepared, self._written))

    def _working(self, working: bool) -> None:
        self.stop.disabled = not working

    def _fail(self, error: Exception) -> None:
        self._working(False)
        self.message.fail(error)
        self.ranking.rank(self._fitted())

    def _fitted(self) -> list[Entry]:
        return [self._entries[label] for label in self._written if label in self._entries]

    def _fit(self, prepared: Prepared, written: dict[str, dict[str, Any]], job: Job) -> None:
        *earlier, latest = written
        entry = self._entry(latest, written[latest], prepared, job)
        with job.showing():
            self.model = entry.model
            self.equations.show(entry.model, prepared.script.then(f"model = {entry.code}"))
            flag(self.equations, "gone", False)
        lost = []
        for label in earlier:
            try:
                self._entry(label, written[label], prepared, job)
            except ValueError:
                lost.append(label)
        with job.showing():
            self._working(False)
            self.message.say(f"Not fitted to this data: {', '.join(lost)}." if lost else "")
            self.ranking.rank(self._fitted())

    def _entry(self, label: str, arguments: dict[str, Any], prepared: Prepared, job: Job) -> Entry:
        if (entry := self._entries.get(label)) is None:
            options = {"inputs": [n for n in prepared.inputs if n != "t"] or None, **arguments}
            text = options.pop("equations")
            with job.interruptible():
                model = fit(prepared.data, text, **options)
            entry = Entry(label, model, model, call("pcu.fit", "data", literal(text), **options))
            with job.showing():
                self._entries[label] = entry
        return entry
