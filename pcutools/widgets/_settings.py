"""The explorer's controls: which system, what data, and how to fit it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import ipywidgets as widgets

from pcutools.adam import Adam
from pcutools.discovery._settings import adam_settings
from pcutools.widgets._amount import Amount, slider
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import styled
from pcutools.widgets._source import BUILT_IN, Source, source_of

_PAPERS_POINTS = 3000
_NOISE = (0.0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
_SHARED = ("system", "method", "seed", "derivatives", "n_units", "noise")
_WORDING = {
    r"data has too few points: ": "Too few points: ",
    r"Give at least (\d+), with samples as rows.*": r"Raise n_points to \1 or more.",
    r"method=<search>": "the Search under method=",
    r"(?:^|(?<=: ))\w+Error: ": "",
}


class Choice(NamedTuple):
    """The controls' values at one moment."""

    source: Source
    n_points: int
    n_trajectories: int
    n_units: int
    noise: float
    derivatives: bool
    method: str | Adam
    seed: int

    @property
    def protocol(self) -> str:
        """The tolerances that a sweep would score this data by."""
        return self.source.system._protocol(self.noise, self.derivatives)

    @property
    def sampling(self) -> dict[str, Any]:
        """The arguments of `System.sample` that follow the number of points."""
        names = ("n_trajectories", "noise", "derivatives", "seed")
        return {name: getattr(self, name) for name in names}


class Settings(widgets.GridBox):
    """The controls, each an attribute named like the argument that it sets."""

    def __init__(
        self,
        system: Any,
        *,
        n_points: int | None,
        n_trajectories: int | None,
        n_units: int,
        noise: float,
        derivatives: bool | None,
        method: str | Adam | None,
        seed: int,
    ) -> None:
        first = source_of(system)
        self._sources = {s.label: s for s in (first, *map(source_of, BUILT_IN))}
        if derivatives and first.system.measured:
            raise ValueError("derivatives=True needs a System: data has no exact derivatives.")
        # Data has sliders of its own: a browser answers a change of stops as if it were a move.
        own = Amount(first.system, n_points, n_trajectories)
        self._amounts = {False: Amount(None, None, None), first.system.measured: own}
        if method is None:
            papers = isinstance(system, str) and system in BUILT_IN and not noise
            enough = own.n_points.value >= _PAPERS_POINTS
            method = Adam(polish=False) if papers and enough else "search"
        adam = adam_settings(method)
        self.adam = adam or Adam()

        self.system = widgets.Dropdown(options=list(self._sources), description="System")
        self.method = widgets.Dropdown(
            options={"Adam": "unpolished", "Adam and polish": "adam", "Search": "search"},
            value="search" if adam is None else "adam" if adam.polish else "unpolished",
            description="Method",
        )
        self.seed = widgets.BoundedIntText(seed, min=0, max=2**31, description="Seed")
        self.n_units = slider("Units", range(1, 25), n_units)
        self.noise = slider("Noise", _NOISE, noise, lambda share: f"{100 * share:g}%")
        given = adam is not None and not noise if derivatives is None else bool(derivatives)
        self.derivatives = widgets.Checkbox(given, description="Given derivatives", indent=False)
        self.seed.style.description_width = "36px"
        self._pair = styled(widgets.Box([self.system, self.seed]), "pair")
        super().__init__()
        styled(self, "grid", "card")

        shared = {name: getattr(self, name) for name in _SHARED}
        sliders = [s for own in self._amounts.values() for s in (own.n_points, own.n_trajectories)]
        self.controls = [*shared.values(), *sliders]
        self.guide = Guide(_WORDING)
        self.system.observe(self._fit_to_system, "value")
        self._fit_to_system()
        self.guide.add(**shared)

    def _fit_to_system(self, _: object = None) -> None:
        measured = self._sources[self.system.value].system.measured
        self.amount = self._amounts[measured]
        self.n_points, self.n_trajectories = self.amount.n_points, self.amount.n_trajectories
        self.guide.add(n_points=self.n_points, n_trajectories=self.n_trajectories)
        self.children = [
            *(self._pair, self.n_points, self.n_units),
            *(self.method, self.n_trajectories, self.noise, self.derivatives),
        ]
        self.derivatives.disabled = measured
        if measured:
            self.derivatives.value = False

    @property
    def methods(self) -> dict[str, str | Adam]:
        """What each value of the Method control stands for."""
        polished = replace(self.adam, polish=True)
        return {
            "unpolished": replace(self.adam, polish=False),
            "adam": "adam" if polished == Adam() else polished,
            "search": "search",
        }

    @property
    def choice(self) -> Choice:
        """The values now."""
        return Choice(
            self._sources[self.system.value],
            self.n_points.value,
            self.n_trajectories.value,
            self.n_units.value,
            self.noise.value,
            self.derivatives.value,
            self.methods[self.method.value],
            self.seed.value,
        )
