"""The file that trials resume from: a header, then one line of JSON for each finished job."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol


class Outcome(Protocol):
    """A finished trial. `cell` is a named tuple of its settings, and `document` is plain JSON."""

    @property
    def cell(self) -> Any: ...
    @property
    def seed(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def error(self) -> str: ...
    @property
    def document(self) -> Any: ...


class Journal:
    """Appends trials to a file. A line that a kill cut short is dropped on the next start.

    Parameters
    ----------
    path : str or path
    kind : str
        Names the format in the header, and the contents in errors.
    **subject
        Further fields of the header. A file that has others is refused.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str, **subject: Any) -> None:
        self.path, self._kind, self._subject = Path(path).expanduser(), kind, " or ".join(subject)
        form = {"format": f"pcutools-{kind.replace(' ', '-')}", "version": 1}
        self._opening, self._header = _line(form)[:-2], _line({**form, **subject})

    def read[OutcomeT: Outcome](self, restore: Callable[..., OutcomeT]) -> list[OutcomeT]:
        """Return the saved trials, and leave the file ready for more.

        ``restore(cell, seed, seconds, error, model)`` makes a trial from its entry.
        """
        where = f"path {str(self.path)!r}"
        if self.path.is_dir():
            raise IsADirectoryError(f"{where} is a folder. Give the name of a file in it.")
        content = self.path.read_bytes() if self.path.exists() else b""
        if len(content) < len(self._header) and self._header.startswith(content):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(self._header)
            return []
        if not content.startswith(self._header):
            holds = f"something other than a {self._kind}"
            if self._subject and content.startswith(self._opening):
                holds = f"a {self._kind} of another {self._subject}"
            raise ValueError(f"{where} holds {holds}. Choose another path.")
        *lines, torn = content.split(b"\n")
        trials = []
        for number, line in enumerate(lines[1:], 2):
            try:
                trials += [restore(**entry) for entry in json.loads(line)]
            except (ValueError, TypeError, RecursionError) as error:
                raise ValueError(
                    f"{where} is damaged in line {number} ({error}). Delete that line to run its "
                    "trials again."
                ) from None
        if torn:
            os.truncate(self.path, len(content) - len(torn))
        return trials

    def append(self, trials: Sequence[Outcome]) -> None:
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
