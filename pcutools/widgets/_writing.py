"""Controls in which to write a model, which is typeset as it is typed."""

from __future__ import annotations

import math
import re
from typing import Any

import ipywidgets as widgets
import numpy as np

from pcutools.data._labels import listing, split_unit
from pcutools.estimation import Estimate, Uncertainty
from pcutools.model._printer import text_symbol
from pcutools.model._written_exports import written_latex
from pcutools.statespace._text import read_law
from pcutools.widgets._equations import block_html
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import paragraphs, styled
from pcutools.widgets._prepared import Prepared

_NOISES = {"automatic": "auto", **{k: k for k in ("white", "relative", "coloured", "process")}}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NAME = r"[^\W\d][\w']*(?:\(0\))?"


class Writing(widgets.Box):
    """The text, beside its typeset form, and the options of `fit`."""

    def __init__(self, guide: Guide) -> None:
        self._guide = guide
        self._prepared: Prepared | None = None
        self.text = widgets.Textarea(description="Equations", rows=4, layout={"width": "auto"})
        self.preview = widgets.HTMLMath()
        self.per_run = widgets.Text(description="Per run", placeholder="such as K, r")
        self.guess = widgets.Text(description="Guess", placeholder="such as k = 3, S(0) = 7")
        self.bounds = widgets.Text(description="Bounds", placeholder="such as k > 0, 0 < b < 1")
        self.noise = widgets.Dropdown(options=_NOISES, description="Noise")
        options = {name: getattr(self, name) for name in ("per_run", "guess", "bounds", "noise")}
        grid = styled(widgets.GridBox([*options.values()]), "grid")
        self.fold = widgets.Accordion([grid], titles=["Fitting options"])
        guide.add(equations=self.text)
        guide.add(self.fold, **options)
        super().__init__([styled(self.text, "source"), self.preview])
        styled(self, "columns")
        self.text.observe(self._typeset, "value")

    def offer(self, prepared: Prepared) -> None:
        """Read the text beside the columns of other data."""
        self._prepared = prepared
        first = next(name for name in prepared.data.names if name not in prepared.inputs)
        self.text.placeholder = "{0}' = -rate*({0} - rest)".format(self._spelt(first))
        self._typeset()

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `fit` that the controls set."""
        guesses = _items("guess", self.guess, rf"({_NAME})\s*=\s*({_NUMBER})")
        arguments = {
            "equations": self.text.value.strip(),
            "per_run": re.findall(r"[^\s,;'\"]+", self.per_run.value),
            "guess": {name: float(value) for name, value in guesses},
            "bounds": _bounds(self.bounds),
            "noise": self.noise.value != "auto" and self.noise.value,
        }
        return {name: value for name, value in arguments.items() if value}

    def _spelt(self, column: str) -> str:
        """A column as the text names it: without its unit, if that tells it from the others."""
        assert self._prepared is not None
        bare = [split_unit(name)[0] for name in self._prepared.data.names]
        own = split_unit(column)[0]
        return text_symbol(own if bare.count(own) == 1 else column)

    def _typeset(self, _: object = None) -> None:
        if (prepared := self._prepared) is None:
            return
        if not (text := self.text.value).strip():
            names = ", ".join(map(self._spelt, prepared.data.names[:12]))
            hint = f"Write an equation to a line, in {names}. Any other name is a parameter."
            self.preview.value = paragraphs([("note", hint)])
            return
        try:
            law, _, notes = read_law(text, prepared.data.names, inputs=prepared.inputs)
        except ValueError as error:
            self.preview.value = paragraphs([("note", self._guide.words(str(error)))])
            return
        unknown = np.full((len(law.parameters),) * 2, np.nan)
        values = Estimate(law.parameters, unknown.diagonal(), Uncertainty(unknown, unknown[:0]))
        hidden = [name for name in law.orders if name not in law.measured]
        roles = {"Measured": law.measured, "Unmeasured": hidden, "Parameters": law.parameters}
        summary = " ".join(f"{role}: {listing(names)}." for role, names in roles.items() if names)
        remarks = paragraphs(("note", line) for line in (summary, *notes))
        self.preview.value = block_html(written_latex(law, values, notebook=True)) + remarks


def _items(name: str, field: widgets.Text, pattern: str) -> list[tuple[str, ...]]:
    """The groups of `pattern` in each item of a list."""
    items = [item.strip() for item in re.split("[,;]", field.value) if item.strip()]
    matches = [re.fullmatch(pattern, item) for item in items]
    if None in matches:
        wrong = items[matches.index(None)]
        raise ValueError(f"{name} must be a list {field.placeholder}, but has {wrong!r}.")
    return [match.groups() for match in matches if match]


def _bounds(field: widgets.Text) -> dict[str, tuple[float, float]]:
    bounds: dict[str, tuple[float, float]] = {}
    pattern = rf"(?=.*[<>])(?:({_NUMBER})\s*<=?\s*)?({_NAME})(?:\s*([<>])=?\s*({_NUMBER}))?"
    for first, name, relation, last in _items("bounds", field, pattern):
        low, high = bounds.get(name, (-math.inf, math.inf))
        low = float(last) if relation == ">" else float(first) if first else low
        bounds[name] = low, float(last) if relation == "<" else high
    return bounds
