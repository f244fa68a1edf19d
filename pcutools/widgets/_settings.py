"""The explorer's controls: which system, what data, and how to fit it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import ipywidgets as widgets

from pcutools.adam import Adam
from pcutools.discovery._settings import adam_settings
from pcutools.experiments import Cell, System, systems
from pcutools.experiments.recorded import Recorded
from pcutools.widgets._code import IMPORT
from pcutools.widgets._parts import styled

_BUILT_IN = {
    "lorenz63": "Lorenz63",
    "lorenz84": "Lorenz84",
    "four_wing": "Four-Wing",
    "lorenz_fract": "Fractional Lorenz",
}
_POINTS = (10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)
_PAPERS_POINTS = 3000
_TRAJECTORIES = (1, 2, 3, 5, 10, 20, 30, 50)
_NOISE = (0.0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


class Source(NamedTuple):
    """A system, what to call it, and the code that leaves it in the variable ``system``."""

    system: System
    label: str
    code: str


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
        return Cell("", self.n_points, 1, 0, self.noise, self.derivatives).protocol

    @property
    def sampling(self) -> dict[str, Any]:
        """The arguments of `System.sample` that follow the number of points."""
        names = ("n_trajectories", "noise", "derivatives", "seed")
        return {name: getattr(self, name) for name in names}


@cache
def _built_in(name: str) -> Source:
    # Orbits and Lyapunov exponents are cached by system, so all explorers share one of each.
    code = f"{IMPORT}\nsystem = pcu.systems.{name}()"
    return Source(getattr(systems, name)(), _BUILT_IN[name], code)


def _source(system: Any) -> Source:
    if isinstance(system, str) and system in _BUILT_IN:
        return _built_in(system)
    if isinstance(system, System):
        return Source(system, "Your system", f"{IMPORT}\n# system is the System that you passed.")
    if isinstance(system, str) and system.isidentifier():
        raise ValueError(
            f"system must be one of {list(_BUILT_IN)}, a System or data, got {system!r}."
        )
    code = (
        f"{IMPORT}from pcutools.experiments.recorded import Recorded\n\n"
        "system = Recorded(recording)  # the data that you passed"
    )
    return Source(Recorded(system), "Your data", code)


def _slider(
    name: str, steps: Iterable[Any], value: Any, text: Callable[[Any], str] = str
) -> widgets.SelectionSlider:
    options = [(text(step), step) for step in sorted({*steps, value})]
    return widgets.SelectionSlider(options=options, value=value, description=name)


class Settings(widgets.GridBox):
    """The controls, each an attribute named like the argument that it sets."""

    def __init__(
        self,
        system: Any,
        *,
        n_points: int | None,
        n_trajectories: int,
        n_units: int,
        noise: float,
        derivatives: bool | None,
        method: str | Adam | None,
        seed: int,
    ) -> None:
        first = _source(system)
        self._sources = {s.label: s for s in (first, *map(_built_in, _BUILT_IN))}
        self.most_points = _POINTS[-1]
        if isinstance(first.system, Recorded):
            if derivatives:
                raise ValueError("derivatives=True needs a System: data has no exact derivatives.")
            self.most_points = max(map(len, first.system.data.values))
        if n_points is None:
            n_points = min(_PAPERS_POINTS, self.most_points)
        if method is None:
            papers = first.label in _BUILT_IN.values() and n_points >= _PAPERS_POINTS and not noise
            method = Adam(polish=False) if papers else "search"
        adam = adam_settings(method)
        self.adam = adam or Adam()

        self.system = widgets.Dropdown(options=list(self._sources), description="System")
        self.method = widgets.Dropdown(
            options={"Adam": "unpolished", "Adam and polish": "adam", "Search": "search"},
            value="search" if adam is None else "adam" if adam.polish else "unpolished",
            description="Method",
        )
        self.seed = widgets.BoundedIntText(seed, min=0, max=2**31, description="Seed")
        self.n_points = _slider("Points", (*_POINTS, self.most_points), n_points)
        self.n_units = _slider("Units", range(1, 25), n_units)
        self.n_trajectories = _slider("Trajectories", _TRAJECTORIES, n_trajectories)
        self.noise = _slider("Noise", _NOISE, noise, lambda share: f"{100 * share:g}%")
        given = adam is not None and not noise if derivatives is None else bool(derivatives)
        self.derivatives = widgets.Checkbox(given, description="Given derivatives", indent=False)
        self.system.observe(self._offer_derivatives, "value")
        self._offer_derivatives()
        sliders = [self.n_points, self.n_units, self.n_trajectories, self.noise]
        self.controls = [self.system, self.method, self.seed, self.derivatives, *sliders]
        self.seed.style.description_width = "36px"
        pair = styled(widgets.Box([self.system, self.seed]), "pair")
        super().__init__([pair, *sliders[:2], self.method, *sliders[2:], self.derivatives])
        styled(self, "grid", "card")

    def _offer_derivatives(self, _: object = None) -> None:
        self.derivatives.disabled = isinstance(self._sources[self.system.value].system, Recorded)
        if self.derivatives.disabled:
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
