"""The workbench's first step: a file or a table, and how to read it."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd

from pcutools.data import Trajectories, read
from pcutools.data._inspect import open_file, read_opened
from pcutools.data._sources import source_name
from pcutools.widgets._code import call, literal
from pcutools.widgets._parts import Message, fitted, row, styled
from pcutools.widgets._worker import Job, Worker

_AUTOMATIC = [("automatic", None)]
_TYPED = {"dt": float, "sheet": str, "header": int, "sep": str, "decimal": str, "date_format": str}


class Loader(widgets.VBox):
    """Calls `on_data` with None when the data is gone, and with the data and its code when read."""

    def __init__(
        self, lock: threading.RLock, on_data: Callable[[Trajectories | None, str], object]
    ) -> None:
        self._lock, self._on_data = lock, on_data
        self._source: Any = None
        self._given: dict[str, Any] = {}
        self._quiet = False
        self.message = Message()
        self.worker = Worker(lock, self.message.fail)

        self.upload = widgets.FileUpload(description="Upload", button_style="primary")
        self.path = widgets.Text(
            placeholder="or type a path, then Enter", continuous_update=False, **fitted(230)
        )
        self.time = widgets.Dropdown(options=_AUTOMATIC, description="Time", **fitted(200))
        self.group = widgets.Dropdown(options=_AUTOMATIC, description="Group", **fitted(200))
        # They carry the names of read's options, which its errors refer to.
        self.fields = {
            name: widgets.Text(description=name, placeholder="automatic", continuous_update=False)
            for name in _TYPED
        }
        grid = styled(widgets.GridBox(list(self.fields.values())), "grid")
        options = widgets.Accordion([grid], titles=["Reading options"])
        super().__init__(
            [row(self.upload, self.path, self.time, self.group), options, self.message]
        )
        styled(self, "card")

        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._typed, "value")
        for control in (self.time, self.group, *self.fields.values()):
            control.observe(self._read, "value")
        self.message.say("Text tables, Excel workbooks and phyphox zips. Uploads of up to 10 MB.")

    def load(self, source: Any, options: dict[str, Any]) -> None:
        """Take a new source, and forget the choices that were made for the last."""
        inspect.signature(read).bind(source, **options)
        with self._lock:
            self._quiet = True
            self.path.value = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
            self.time.options = self.group.options = _AUTOMATIC
            self.time.index = self.group.index = 0
            for field in self.fields.values():
                field.value = ""
            self._source, self._given, self._quiet = source, options, False
            self._read()

    def _uploaded(self, _: object) -> None:
        if self.upload.value:
            self.load(self.upload.value[0], {})

    def _typed(self, _: object) -> None:
        with self._lock:
            if not self._quiet and (path := self.path.value.strip().strip('"')):
                self.load(path, {})

    def _read(self, _: object = None) -> None:
        with self._lock:
            if not self._quiet and self._source is not None:
                self._on_data(None, "")
                self.message.say("Reading…")
                self.worker.submit(partial(self._open, self._source))

    def _options(self) -> dict[str, Any]:
        chosen = {"time": self.time.value, "group": self.group.value}
        for name, kind in _TYPED.items():
            if text := self.fields[name].value:
                try:
                    chosen[name] = kind(text)
                except ValueError:
                    example = 0.01 if kind is float else 2
                    message = f"{name} must be a number such as {example}, got {text!r}."
                    raise ValueError(message) from None
        return self._given | {name: value for name, value in chosen.items() if value is not None}

    def _open(self, source: Any, job: Job) -> None:
        options = self._options()
        if isinstance(source, str | os.PathLike | Mapping):
            name = source["name"] if isinstance(source, Mapping) else source_name(source)
            try:
                table = open_file(source, options)
                names = [column.name for column in table.columns]
                keys = [c.position if names.count(c.name) > 1 else c.name for c in table.columns]
                self._offer(list(zip(names, keys, strict=True)), job)
                data, notes = read_opened(table, options)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            path = name if isinstance(source, Mapping) else os.fspath(source)
            code = f"data = {call('pcu.read', literal(path), **options)}"
            summary = " ".join([f"{name}: {data._summary()}.", *(f"Note: {n}" for n in notes)])
        else:
            if unused := sorted(set(options) - {"time", "dt", "group"}):
                raise ValueError(f"{', '.join(unused)} applies to files only. Leave it out.")
            if isinstance(source, pd.DataFrame):
                self._offer([(str(name), str(name)) for name in source.columns], job)
            layout = {"t": options.get("dt", options.get("time")), "group": options.get("group")}
            data = Trajectories(source, **layout)
            code = f"data = {call('pcu.Trajectories', 'table', **layout)}  # what you passed"
            summary = f"{data._summary()}."
        with job.showing():
            self.message.say(summary)
            self._on_data(data, code)

    def _offer(self, columns: list[tuple[str, Any]], job: Job) -> None:
        with job.showing():
            self._quiet = True
            for control in (self.time, self.group):
                if list(control.options) != _AUTOMATIC + columns:
                    control.options = _AUTOMATIC + columns
                    control.index = 0
            self._quiet = False
