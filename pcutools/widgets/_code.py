"""Python source for the calls that a widget made. It runs in a fresh kernel."""

from __future__ import annotations

import dataclasses
import io
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcutools.adam import Adam
from pcutools.data import Trajectories

DATA_FILE = "data.npz"
_MOST_WRITTEN = 6000  # numbers


class Script(NamedTuple):
    """Source code. `saved` is what it expects in `DATA_FILE`, if anything."""

    text: str = "import pcutools as pcu\n"
    saved: Trajectories | None = None

    def then(self, *lines: str) -> Script:
        """Add lines."""
        return self._replace(text="\n".join([self.text, *lines]))


def literal(value: Any) -> str:
    """Write a value. Text of any kind comes out as one string literal."""
    if isinstance(value, np.ndarray | np.generic):
        return literal(value.tolist())
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, Adam):
        return f"pcu.{value!r}"
    if dataclasses.is_dataclass(value):
        own = [literal(getattr(value, f.name)) for f in dataclasses.fields(value) if f.compare]
        return call(type(value).__name__, *own)
    if isinstance(value, float | complex) and not math.isfinite(abs(value)):
        return f"{type(value).__name__}({str(value)!r})"
    if isinstance(value, os.PathLike):
        return repr(str(Path(value).expanduser().absolute()))
    return repr(value)


def call(function: str, *sources: str, **options: Any) -> str:
    """Write a call with `sources` as they are, and those `options` that are not None."""
    named = [f"{name}={literal(value)}" for name, value in options.items() if value is not None]
    return f"{function}({', '.join([*sources, *named])})"


def data_script(data: Trajectories) -> Script:
    """Leave `data` in the variable ``data``. A small table is written out, and a large one read."""
    arrays = _arrays(data)
    given = (f"{key}={key}" for key in arrays if key != "values")
    made = call("pcu.Trajectories", "values", *given, names=[*data.names], units=data.units or None)
    if sum(run.size for runs in arrays.values() for run in runs) <= _MOST_WRITTEN:
        lines = [f"{key} = [np.array(run) for run in {literal([*v])}]" for key, v in arrays.items()]
        saved = None
    else:
        lines = [f"saved = np.load({DATA_FILE!r})  # from the Save data button"]
        lines += [f"{key} = np.split(saved[{key!r}], saved['ends'])" for key in arrays]
        saved = data
    return Script(f"import numpy as np\n{Script().text}", saved).then(*lines, f"data = {made}")


def data_file(data: Trajectories) -> bytes:
    """The content of `DATA_FILE`."""
    arrays: dict[str, Any] = {key: np.concatenate(runs) for key, runs in _arrays(data).items()}
    file = io.BytesIO()
    np.savez(file, ends=np.cumsum([len(run) for run in data.values])[:-1], **arrays)
    return file.getvalue()


def _arrays(data: Trajectories) -> dict[str, tuple[np.ndarray, ...]]:
    arrays = {"values": data.values, "t": data.times, "derivatives": data.derivatives}
    return {key: runs for key, runs in arrays.items() if runs is not None}
