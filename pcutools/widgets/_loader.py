"""The workbench's first step: a file or a table, and how to read it."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from pcutools.data import Trajectories, read
from pcutools.data._arrays import is_dated
from pcutools.data._blocks import choose_blocks
from pcutools.data._frames import RUN_COLUMN
from pcutools.data._inspect import as_list, open_file, read_opened
from pcutools.data._labels import is_clock
from pcutools.data._sources import source_name
from pcutools.widgets._code import Script, call, data_script, literal
from pcutools.widgets._epoch import from_start
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import Message, fitted, flag, row, styled
from pcutools.widgets._reading import ReadingOptions, unquoted
from pcutools.widgets._upload import Upload
from pcutools.widgets._worker import Job, Worker

_Read = tuple[Trajectories, Script, list[str]]
_MOST_OFFERS = 2


class Loader(widgets.VBox):
    """Calls `on_data` with None when the data is gone, and with the data and its code when read."""

    def __init__(
        self,
        lock: threading.RLock,
        guide: Guide,
        on_data: Callable[[Trajectories | None, Script], object],
    ) -> None:
        self._lock, self._guide, self._on_data = lock, guide, on_data
        self._source: Any = None
        self._given: dict[str, Any] = {}
        self._offers: list[dict[str, Any]] = []
        self._quiet = False
        self.message = Message(guide)
        self.worker = Worker(lock, self._fail)

        self.upload = Upload(self._uploading, self._uploaded, self._upload_failed)
        self.path = widgets.Text(
            placeholder="or type a path, then Enter", continuous_update=False, **fitted(260)
        )
        self.options = ReadingOptions(guide, self._read)
        self.offers = [styled(widgets.Button(), "offer", "gone") for _ in range(_MOST_OFFERS)]
        top = row(self.upload, self.path, self.options.time)
        super().__init__([top, self.options, self.message, row(*self.offers)])
        styled(self, "card")

        self.path.observe(self._typed, "value")
        self.path.on_msg(self._entered)
        for button in self.offers:
            button.on_click(self._accept)
        self.message.say("Text tables, workbooks, phyphox zips, Parquet, NumPy or MATLAB files.")

    def load(self, source: Any, options: dict[str, Any]) -> None:
        """Take a new source, and forget the choices that were made for the last."""
        inspect.signature(read).bind(source, **options)
        with self._lock:
            self.upload.abandon()
            self._take(source, options)
            self._read()

    def _take(self, source: Any, options: dict[str, Any]) -> None:
        self._source, self._given, self._quiet = source, options, True
        self.path.value = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        self._quiet = False
        self.options.reset(is_file=source is None or _is_file(source))

    def _uploading(self, name: str, share: float) -> None:
        with self._lock:
            if not share:
                self._take(None, {})
                self._withdraw()
            self.message.say(about=f"Uploading {name}: {share:.0%}")

    def _uploaded(self, name: str, content: bytes) -> None:
        self.load({"name": name, "content": content}, {})

    def _upload_failed(self, name: str, error: Exception) -> None:
        self.message.fail(error, about=f"{name}: ")

    def _typed(self, _: object) -> None:
        with self._lock:
            if not self._quiet and (path := unquoted(self.path.value)):
                self.load(path, {})

    def _entered(self, _: object, message: dict[str, Any], buffers: object) -> None:
        """Enter reads the same path again, since the file may have been corrected."""
        if message.get("event") == "submit" and self.path.value:
            self._read()

    def _accept(self, button: widgets.Button) -> None:
        with self._lock:
            for offer in self._offers[self.offers.index(button) :][:1]:
                self.options.choose(offer)

    def _withdraw(self) -> None:
        self.worker.stop()
        self._offer([])
        self._on_data(None, Script())

    def _read(self) -> None:
        with self._lock:
            if self._source is not None:
                self._withdraw()
                self.message.say("Reading…")
                self.worker.submit(partial(self._open, self._source))

    def _fail(self, error: Exception) -> None:
        self.message.fail(error, about=_name(self._source))
        self._offer(self._guide.offers(str(error))[:_MOST_OFFERS])

    def _offer(self, offers: list[dict[str, Any]]) -> None:
        """Give each setting that a message proposes a button."""
        self._offers = offers
        for button, offer in zip(self.offers, [*offers, *[{}] * _MOST_OFFERS], strict=False):
            settings = " and ".join(f"{name}={value!r}" for name, value in offer.items())
            button.description = self._guide.words(f"Set {settings}")
            flag(button, "gone", not offer)

    def _open(self, source: Any, job: Job) -> None:
        reader = self._from_file if _is_file(source) else self._from_table
        data, script, notes = reader(source, self._given | self.options.values, job)
        data, script, epoch = from_start(data, script)
        text = " ".join(filter(None, [epoch, *(f"Note: {note}" for note in notes)]))
        with job.showing():
            self.message.say(text, about=f"{_name(source)}{data._summary()}. ")
            self._on_data(data, script)

    def _from_file(self, source: Any, options: dict[str, Any], job: Job) -> _Read:
        runs: list[Trajectories] = []
        notes: list[str] = []
        for sheet in as_list(options.get("sheet")) or [None]:
            table = open_file(source, options | {"sheet": sheet})
            if not runs:
                columns = [(column.position, column.label) for column in table.columns]
                blocks = choose_blocks(table.columns, "all", [])
                with job.showing():
                    self.options.offer(columns, side_by_side=bool(blocks))
            data, own = read_opened(table, options)
            runs, notes = [*runs, data], [*notes, *own]
        if isinstance(source, Mapping):
            line = call("pcu.read", literal(source["name"]), **options)
            line += "  # your upload: put it beside the notebook"
        else:
            line = call("pcu.read", literal(Path(source)), **options)
        data = Trajectories(runs) if len(runs) > 1 else data
        return data, Script().then(f"data = {line}"), [*dict.fromkeys(notes)]

    def _from_table(self, source: Any, options: dict[str, Any], job: Job) -> _Read:
        if unused := sorted(set(options) - {"time", "dt", "group", "columns"}):
            raise ValueError(f"{unused[0]} applies to files only. Leave it out.")
        time, group, columns = (as_list(options.get(key)) for key in ("time", "group", "columns"))
        if isinstance(source, pd.DataFrame):
            with job.showing():
                self.options.offer([*enumerate(map(str, source.columns))])
            if columns:
                source = _with_columns(source, [*time, *group, *columns])
        data = Trajectories(source, options.get("dt", options.get("time")), group=group or None)
        if columns := [key for key in columns if key not in (*time, *group) and key in data.names]:
            data = data.select(columns)
        return data, data_script(data), []


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | Mapping)


def _name(source: Any) -> str:
    """What leads a message about a source."""
    if not _is_file(source):
        return ""
    return f"{source['name'] if isinstance(source, Mapping) else source_name(source)}: "


def _with_columns(table: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """The named columns, and those that are recognised as time or as the runs' labels."""
    kept = [
        str(key) in (*names, RUN_COLUMN) or is_clock(str(key)) or is_dated(cells)
        for key, cells in table.items()
    ]
    return table.loc[:, kept]
