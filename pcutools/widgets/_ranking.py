"""Written and discovered models in one table and one plot."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import ipywidgets as widgets
import pandas as pd

from pcutools.data._frames import require
from pcutools.data._labels import listing
from pcutools.discovery._watched import discover_watched
from pcutools.experiments._rivals import comparable, ranking, rivals
from pcutools.model import Model
from pcutools.model._display import equations_as_latex
from pcutools.plots._compact import compact_models
from pcutools.plots._models import plot_models
from pcutools.widgets._buttons import CopyButton
from pcutools.widgets._code import call, literal
from pcutools.widgets._equations import block_html, equations_html
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import Message, Picture, behind, flag, paragraphs, row, styled
from pcutools.widgets._prepared import Prepared
from pcutools.widgets._worker import Job, Worker

_CHOSEN = "Discovered"
_HEADS = ("model", "evidence", "weight", "constants", "RMS error", "equations")


class Entry(NamedTuple):
    """A row: the law to show, the model that is ranked for it, and the call that makes that."""

    label: str
    law: Model
    model: Model
    code: str
    behind: float | None = None  # of an alternative


class Ranking(widgets.VBox):
    """Ranks the written models with the laws discovered from the columns that the last measures.

    Attributes
    ----------
    table : DataFrame or None
        The rows on screen, with the columns of `compare`.
    """

    def __init__(self, lock: threading.RLock, guide: Guide) -> None:
        self._prepared: Prepared | None = None
        self._mine: Sequence[Entry] = []
        self._found: dict[frozenset[str], tuple[Model, str] | None] = {}
        self._rivals: dict[frozenset[str], list[Entry]] = {}
        self.table: pd.DataFrame | None = None
        self.rows, self.figure, self.message = widgets.HTMLMath(), Picture(), Message(guide)
        self.copy_code = CopyButton(label="Copy comparison code")
        self.worker = Worker(lock, self.message.fail)
        super().__init__([self.rows, self.message, self.figure, row(self.copy_code)])
        styled(self, "gone")

    def offer(self, prepared: Prepared | None) -> None:
        """Take other data, whose own search is under way."""
        self._prepared, self._found, self._rivals = prepared, {}, {}
        if prepared is not None:
            self._found[frozenset(prepared.data.names) - {*prepared.inputs}] = None

    def take_found(self, model: Model, code: str) -> None:
        """Take the law that this search found, with its call."""
        if self._prepared is not None and not model.lags:
            self._found[next(iter(self._found))] = model, code
            self.rank(self._mine)

    def rank(self, mine: Sequence[Entry]) -> None:
        """Show these written models, or nothing."""
        self.worker.stop()
        self._mine, self.table = mine, None
        self.rows.value = self.copy_code.text = ""
        self.figure.clear()
        flag(self, "gone", not mine)
        if mine and self._prepared is not None:
            self.message.say("Ranking…")
            self.worker.submit(partial(self._rank, mine, self._prepared))

    def cancel(self) -> None:
        """Stop, and leave what is shown."""
        self.worker.stop()
        if self.table is None:
            self.message.say()

    def _rank(self, mine: Sequence[Entry], prepared: Prepared, job: Job) -> None:
        latest = mine[-1].model
        with job.interruptible():
            columns = latest.fitted.names
            own = [entry for entry in mine if comparable(entry.model, latest)]
        found = self._discovered(latest, columns, prepared, job)
        entries = {entry.label: entry for entry in (*own, *found)}
        models = {label: entry.model for label, entry in entries.items()}
        with job.interruptible():
            gaps = {entry.label: entry.behind for entry in found if entry.behind is not None}
            table = ranking(models, _CHOSEN, gaps)
        notes = [f"Ranked on {listing(columns)}. A weight is the chance of being the right one."]
        if apart := [entry.label for entry in mine if entry.label not in entries]:
            notes.append(f"Left out, as other columns are measured: {', '.join(apart)}.")
        if not found:
            notes.append("Discovered laws join once an ODE is found for the same readings.")
        elif gaps:
            notes.append("Alternatives stand where the search put them, and have none.")
        search = self._found.get(frozenset(columns))
        script = prepared.script.then(
            *([f"found = {search[1]}"] if search and found else []),
            "models = {",
            *(f"    {label!r}: {entry.code}," for label, entry in entries.items()),
            "}",
            "print(pcu.compare({key: m for key, m in models.items() if 'Alternative' not in key}))",
            "pcu.plot_models(models, level=None)\n",
        )
        with job.showing():
            self.table, self.rows.value = table, _table_html(table, entries)
            self.copy_code.text = script.text
            self.message.say(" ".join(notes))
        with job.interruptible():
            self.figure.draw(compact_models(plot_models(models, level=None)), job)

    def _discovered(
        self, mine: Model, columns: Sequence[str], prepared: Prepared, job: Job
    ) -> list[Entry]:
        data, key = prepared.data, frozenset(columns)
        signals = require([name for name in mine.inputs if name != "t"], data.names, "inputs")
        inputs = [*dict.fromkeys([*prepared.inputs, *signals])]
        kept = [name for name in data.names if name in (*columns, *inputs)]
        part = "data" if len(kept) == len(data.names) else call("data.select", literal(kept))
        if key not in self._found:
            with job.showing():
                self.message.say(f"Searching for the laws of {listing(columns)}, to compare with…")
            with job.ticking() as tick:
                model = discover_watched(data.select(kept), tick, inputs=inputs or None)
            with job.showing():
                self._found[key] = model, call("pcu.discover", part, inputs=inputs or None)
        if (search := self._found[key]) is None or key in self._rivals:
            return self._rivals.get(key, [])
        with job.interruptible():
            laws = rivals(search[0], mine, data)
        entries: list[Entry] = []
        for law, model, place, gap in laws:
            number = sum(entry.label != _CHOSEN for entry in entries) + 1
            label = _CHOSEN if place is None else f"Alternative {number}"
            code = "found" if place is None else f"found.alternatives[{place}]"
            code = code if model is law else f"pcu.fit(data, {code})"
            entries.append(Entry(label, law, model, code, None if place is None else gap))
        with job.showing():
            self._rivals[key] = entries
        return entries


def _table_html(table: pd.DataFrame, entries: dict[str, Entry]) -> str:
    rows = ["".join(f"<th>{head}</th>" for head in _HEADS)]
    for place, (label, line) in enumerate(table.iterrows()):
        law: Any = entries[str(label)].law
        gap = line.score - table.score.min()
        poor = law.status == "no_law" and entries[str(label)].behind is None
        if law.written:
            equations = block_html(equations_as_latex(law, numbers=False, notebook=True))
        else:
            equations = equations_html(law, digits=3)
        cells = [
            paragraphs(
                [
                    ("title" if law.written else "plain", str(label)),
                    ("note", "misses the data" * poor),
                ]
            ),
            paragraphs([("plain", behind(gap)), ("note", f"by {gap:.1f}")]) if place else "best",
            f"{line.weight:.0%}" if line.weight >= 0.01 else "&lt;1%" * bool(line.weight >= 0),
            f"{line.parameters:.0f}",
            f"{line.rms:.3g}",
            equations,
        ]
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    body = "".join(f"<tr>{cells}</tr>" for cells in rows)
    return f'<div class="pcu-ranking"><table>{body}</table></div>'
