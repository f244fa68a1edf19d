"""The workbench's second step: which part of the data, and what kind of law."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import ipywidgets as widgets
import numpy as np

from pcutools.data import Trajectories
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import SEVERAL, flag, styled
from pcutools.widgets._symbols import Symbols

_LAWS = {
    "ODE": "auto",
    "ODE, first order": "first",
    "ODE, second order": "second",
    "Delay map": "map",
}
_CONTROLS = ("variables", "inputs", "span", "law", "lags", "step")
_SPAN_STEPS = 1000


class Request(NamedTuple):
    """The controls' values at one moment. None is an end of the data, or an automatic choice."""

    variables: list[str]
    inputs: list[str]
    start: float | None
    stop: float | None
    law: str
    lags: int | None
    step: str
    symbols: dict[str, str]


class Selection(widgets.VBox):
    """The controls, which call `on_change` when the user moves one."""

    def __init__(self, guide: Guide, on_change: Callable[[], object]) -> None:
        self.quiet = False
        wide = {"layout": {"width": "auto"}}
        self.variables = widgets.SelectMultiple(description="Variables", tooltip=SEVERAL, **wide)
        self.inputs = widgets.SelectMultiple(description="Inputs", tooltip=SEVERAL, **wide)
        # A slider that reports while it is dragged also reports a change of its ends, and late.
        self.span = widgets.FloatRangeSlider(description="Span", continuous_update=False, **wide)
        self.law = widgets.Dropdown(options=_LAWS, description="Law", **wide)
        lags = [("automatic", None), *((str(n), n) for n in (1, 2, 3, 5, 10, 20, 50, 100))]
        self.lags = widgets.Dropdown(options=lags, description="Lags", **wide)
        self.step = widgets.Text(
            description="Resample", placeholder="a new time step", continuous_update=False, **wide
        )
        self.symbols = Symbols(on_change)
        controls = {name: getattr(self, name) for name in _CONTROLS}
        guide.add(**controls)
        guide.add(self.symbols, names=self.symbols)
        super().__init__([*controls.values(), self.symbols])
        styled(self.span, "wide")
        styled(self.lags, "gone")
        self.law.observe(lambda _: flag(self.lags, "gone", self.law.value != "map"), "value")
        for control in (self.variables, self.inputs):
            control.observe(self._offer_symbols, "value")
        for control in controls.values():
            control.observe(lambda _: self.quiet or on_change(), "value")

    def offer(self, data: Trajectories) -> None:
        """Offer the columns and the span of new data, with all of it chosen."""
        self.quiet = True
        self.variables.options, self.variables.value = data.names, data.names
        self.inputs.options = (*data.names, *(["t"] if data.times else []))
        self.inputs.value, self.step.value = (), ""
        for control in (self.variables, self.inputs):
            control.rows = min(max(len(control.options), 2), 5)
        times = data.times or [np.arange(len(run)) for run in data.values]
        low, high = float(min(map(np.min, times))), float(max(map(np.max, times)))
        power = round(math.log10((high - low or 1) / _SPAN_STEPS))
        step, self.span.readout_format = 10.0**power, f".{max(-power, 0)}f"
        low, high = round(low, -power), round(high, -power)
        with self.span.hold_trait_notifications():
            self.span.min, self.span.max, self.span.step = low, max(high, low + step), step
        self.span.value = (self.span.min, self.span.max)
        self.quiet = False

    def _offer_symbols(self, _: object) -> None:
        used = {*self.variables.value, *self.inputs.value}
        self.symbols.offer([name for name in self.variables.options if name in used])

    @property
    def request(self) -> Request:
        """The values now. A column that is chosen as both is an input."""
        start, stop = self.span.value
        margin = self.span.step / 2
        return Request(
            [name for name in self.variables.value if name not in self.inputs.value],
            list(self.inputs.value),
            start if start > self.span.min + margin else None,
            stop if stop < self.span.max - margin else None,
            self.law.value,
            self.lags.value,
            self.step.value.strip(),
            self.symbols.typed,
        )
