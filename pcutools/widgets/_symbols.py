"""Fields that rename columns to the symbols of a paper."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

import ipywidgets as widgets

from pcutools.widgets._parts import paragraphs, styled
from pcutools.widgets._reading import unquoted

_MOST_FIELDS = 30


class Symbols(widgets.Accordion):
    """A field for each column in use. `fields` keeps them by name, from one file to the next."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self.fields: dict[str, widgets.Text] = {}
        self._rows: dict[str, widgets.HBox] = {}
        self._on_change, self._list = on_change, styled(widgets.VBox(), "symbols")
        super().__init__([self._list], titles=["Rename to symbols"])

    def offer(self, names: Sequence[str]) -> None:
        """Show the fields of these columns."""
        names = names[:_MOST_FIELDS]
        for name in set(names) - set(self.fields):
            field = widgets.Text(placeholder="such as theta or x_1", continuous_update=False)
            field.observe(lambda _: self._on_change(), "value")
            # A control's own label would be typeset, and a name has to stay text.
            label = widgets.HTML(paragraphs([("plain", name)]))
            self.fields[name], self._rows[name] = field, widgets.HBox([label, field])
        self._list.children = [self._rows[name] for name in names]

    @property
    def typed(self) -> dict[str, str]:
        """What the fields hold, by column."""
        return {name: field.value for name, field in self.fields.items() if field.value.strip()}


def renamed(names: Sequence[str], typed: Mapping[str, str]) -> list[str]:
    r"""Each column's symbol, or else its name. ``\theta_{0}`` is taken for ``theta_0``."""
    symbols = [re.sub(r"[\\{}$]", "", unquoted(typed[n])) if n in typed else n for n in names]
    for name, symbol in zip(names, symbols, strict=True):
        if name not in typed:
            continue
        if not symbol.isidentifier():
            problem = "is no symbol. Type one word, such as theta or x_1"
        elif symbol == "t" or symbols.count(symbol) > 1:
            problem = f"already stands for {'time' if symbol == 't' else 'another column'}"
        else:
            continue
        raise ValueError(f"Under names=, {typed[name]!r} for {name!r} {problem}.")
    return symbols
