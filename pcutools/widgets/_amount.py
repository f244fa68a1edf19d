"""The explorer's sliders for how much data there is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as widgets

from pcutools.experiments import System
from pcutools.experiments.recorded import Recorded

POINTS = (10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)
_TRAJECTORIES = (1, 2, 3, 5, 10, 20, 30, 50)
_USUAL_POINTS = 3000
_SHORTEST_RUN = 5


def slider(
    name: str, steps: Iterable[Any], value: Any, text: Callable[[Any], str] = str
) -> widgets.SelectionSlider:
    """A slider over `steps` and `value`. With nothing to choose, it is disabled."""
    options = [(text(step), step) for step in sorted({*steps, value})]
    return widgets.SelectionSlider(
        options=options, value=value, description=name, disabled=len(options) == 1
    )


class Amount:
    """Points and Trajectories. On a recording they move each other, so as to stay within it."""

    def __init__(
        self, system: System | None, n_points: int | None, n_trajectories: int | None
    ) -> None:
        if not isinstance(system, Recorded):
            self.n_points = slider("Points", POINTS, _given(n_points, _USUAL_POINTS))
            self.n_trajectories = slider("Trajectories", _TRAJECTORIES, _given(n_trajectories, 1))
            self.sweep_points = [10, 30, 100, 500, _USUAL_POINTS]
            return
        self._most, n_runs = system.most_points, system.data.n_runs
        chosen = min(_given(n_trajectories, n_runs), n_runs)
        runs = sorted({*(k for k in _TRAJECTORIES if k < n_runs), n_runs, chosen})
        points = {*(n for n in POINTS if n < self._most(n_runs)), *map(self._most, runs)}
        most = self._most(chosen)
        self.n_points = slider("Points", points, min(_given(n_points, most), most))
        self.n_trajectories = slider("Trajectories", runs, chosen)
        self._runs, self._points = runs, sorted({*points, self.n_points.value})
        if n_trajectories is None:
            self._follow_points()
        self.n_points.observe(self._follow_points, "value")
        self.n_trajectories.observe(self._follow_runs, "value")
        usable = [n for n in self._points if self._fits(n, self.n_trajectories.value)] or [most]
        self.sweep_points = sorted({usable[round(i * (len(usable) - 1) / 4)] for i in range(5)})

    def _fits(self, points: int, runs: int) -> bool:
        most = self._most(runs)
        return min(_SHORTEST_RUN * runs, most) <= points <= most

    def _follow_points(self, _: object = None) -> None:
        _move(self.n_trajectories, [k for k in self._runs if self._fits(self.n_points.value, k)])

    def _follow_runs(self, _: object) -> None:
        _move(self.n_points, [n for n in self._points if self._fits(n, self.n_trajectories.value)])


def _given(value: int | None, default: int) -> int:
    return default if value is None else value


def _move(control: widgets.SelectionSlider, allowed: list[int]) -> None:
    control.value = min(allowed, key=lambda stop: abs(stop - control.value), default=control.value)
