"""The file that a sweep resumes from: a header, then one line of JSON for each finished job."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pcutools.experiments._system import System
from pcutools.experiments._trials import Cell, Trial
from pcutools.model._document import encode

_FORMAT = {"format": "pcutools-sweep", "version": 1}


class Journal:
    """Appends trials to a file. A line that a kill cut short is dropped on the next start."""

    def __init__(self, path: str | os.PathLike[str], system: System) -> None:
        self.path = Path(path).expanduser()
        self._header = _line({**_FORMAT, "system": _description(system)})

    def read(self) -> list[Trial]:
        """Return the saved trials, and leave the file ready for more."""
        where = f"path {str(self.path)!r}"
        if self.path.is_dir():
            raise IsADirectoryError(f"{where} is a folder. Give the name of a file in it.")
        content = self.path.read_bytes() if self.path.exists() else b""
        if len(content) < len(self._header) and self._header.startswith(content):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(self._header)
            return []
        if not content.startswith(self._header):
            ours = content.startswith(_line(_FORMAT)[:-2])
            holds = "a sweep of another system" if ours else "something other than a sweep"
            raise ValueError(f"{where} holds {holds}. Choose another path.")
        *lines, torn = content.split(b"\n")
        trials = []
        for number, line in enumerate(lines[1:], 2):
            try:
                trials += [_trial(**entry) for entry in json.loads(line)]
            except (ValueError, TypeError, RecursionError) as error:
                raise ValueError(
                    f"{where} is damaged in line {number} ({error}). Delete that line to run its "
                    "trials again."
                ) from None
        if torn:
            os.truncate(self.path, len(content) - len(torn))
        return trials

    def append(self, trials: Sequence[Trial]) -> None:
        """Write one job's trials through to the disk."""
        entries = [
            {
                "cell": trial.cell._asdict(),
                "seed": trial.seed,
                "seconds": trial.seconds,
                "error": trial.error,
                "model": trial.document,
            }
            for trial in trials
        ]
        with self.path.open("ab") as file:
            file.write(_line(entries))
            file.flush()
            os.fsync(file.fileno())


def _line(value: Any) -> bytes:
    return json.dumps(value, allow_nan=False).encode("ascii") + b"\n"


def _trial(cell: dict[str, Any], seed: int, seconds: float, error: str, model: Any) -> Trial:
    trial = Trial(Cell(**cell), int(seed), float(seconds), str(error), model)
    hash((trial.cell, trial.model))  # decodes the model now, while the line is known
    return trial


def _description(system: System) -> dict[str, Any]:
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
