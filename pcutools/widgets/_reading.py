"""Controls for the options of `read`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import ipywidgets as widgets

from pcutools.data._inspect import as_list
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import SEVERAL, fitted, flag, styled

_AUTOMATIC = [("automatic", None)]
_TYPED = {
    "dt": ("Time step", float),
    "sheet": ("Sheet", str),
    "header": ("Header line", int),
    "sep": ("Separator", str),
    "decimal": ("Decimal mark", str),
    "date_format": ("Date format", str),
    "encoding": ("Encoding", str),
}
_FOR_TABLES = ("time", "group", "columns", "dt")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def unquoted(text: str) -> str:
    """Text as it was pasted, without the spaces and the quotes around it."""
    match = re.fullmatch(r"""(['"])(.*)\1|[‘“](.*)[’”]""", text.strip())
    return text.strip() if match is None else match[3] or match[2] or ""


class ReadingOptions(widgets.Accordion):
    """The folded options, and `time`, which stands outside. A change calls `on_change`."""

    def __init__(self, guide: Guide, on_change: Callable[[], object]) -> None:
        self._quiet, self._on_change = False, on_change
        self._keys: dict[Any, Any] = {}
        self.time = widgets.Dropdown(options=_AUTOMATIC, description="Time", **fitted(220))
        self.group = widgets.SelectMultiple(description="Group", rows=4, tooltip=SEVERAL)
        self.columns = widgets.SelectMultiple(description="Columns", rows=4, tooltip=SEVERAL)
        self.variable = widgets.Dropdown(
            options=[("none", None)],
            description="Quantity",
            tooltip="In a table with one value per row, the column that says what it is",
        )
        self.fields = {
            name: widgets.Text(description=label, placeholder="automatic", continuous_update=False)
            for name, (label, _) in _TYPED.items()
        }
        self._folded = {"group": self.group, "columns": self.columns, "variable": self.variable}
        self._folded |= self.fields
        grid = styled(widgets.GridBox([*self._folded.values()]), "grid")
        super().__init__([grid], titles=["Reading options"])
        guide.add(time=self.time)
        guide.add(self, **self._folded)
        for control in (self.time, *self._folded.values()):
            control.observe(lambda _: self._quiet or on_change(), "value")

    @property
    def values(self) -> dict[str, Any]:
        """The options that are set."""
        chosen = {"time": self.time.value, "variable": self.variable.value}
        chosen |= {name: [*getattr(self, name).value] or None for name in ("group", "columns")}
        chosen |= {name: _parsed(name, field.value) for name, field in self.fields.items()}
        return {name: value for name, value in chosen.items() if value is not None}

    def reset(self, *, is_file: bool) -> None:
        """Forget all choices, and show those that apply."""
        with self._quietly():
            self.selected_index = None
            self.offer([])
            for field in self.fields.values():
                field.value = ""
        for name, control in self._folded.items():
            flag(control, "gone", not is_file and name not in _FOR_TABLES)

    def offer(self, columns: Sequence[tuple[int, str]], *, side_by_side: bool = False) -> None:
        """Offer these columns, by position and label. Choices stay while the columns do."""
        labels = [label for _, label in columns]
        options = [
            (label, label)
            if label and labels.count(label) == 1
            else (f"{label} (column {position})" if label else f"column {position}", position)
            for position, label in columns
        ]
        self._keys = {
            position: key for (position, _), (_, key) in zip(columns, options, strict=True)
        }
        every = [("all runs, side by side", "all")] * side_by_side
        with self._quietly():
            for control, first in (
                (self.time, _AUTOMATIC + every),
                (self.variable, [("none", None)]),
            ):
                if [*control.options] != first + options:
                    control.options = first + options
                    control.index = 0
            for control in (self.group, self.columns):
                if [*control.options] != options:
                    control.options, control.value = options, ()

    def choose(self, values: dict[str, Any]) -> None:
        """Set several options at once, as a message proposes them."""
        with self._quietly():
            for name, value in values.items():
                keys = [self._keys.get(key, key) for key in as_list(value)]
                if name in self.fields:
                    self.fields[name].value = repr(value)
                else:
                    getattr(self, name).value = keys if name in ("group", "columns") else keys[0]
        self._on_change()

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before


def _parsed(name: str, typed: str) -> Any:
    """A field's value. It may be typed as a message or a script has it: in quotes, or named."""
    if name == "sep" and typed.isspace():
        return typed[0]
    if not (typed := re.sub(rf"^\s*{name}\s*=", "", typed).strip()):
        return None
    text, kind = unquoted(typed), _TYPED[name][1]
    if name == "sheet" and typed[0] in "'\"[":
        with suppress(ValueError, SyntaxError):
            sheets = as_list(ast.literal_eval(typed))
            return sheets[0] if len(sheets) == 1 else sheets
    if kind is str:
        return _SEPARATORS.get(text.lower(), text) if name == "sep" else text
    try:
        return kind(text.replace(",", "."))
    except ValueError:
        example = 0.01 if kind is float else 2
        raise ValueError(f"{name} must be a number such as {example}, got {text!r}.") from None
