"""A model drawn beside its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcutools.plots._figure import cells, label, panels
from pcutools.plots._thinning import cloud, outline

if TYPE_CHECKING:
    from pcutools.model import Model
    from pcutools.model._comparison import Comparison

TITLES = {"no_law": "No law found: this is only the closest fit", "ambiguous": "Ambiguous fit"}
_Channel = tuple[str, Callable[[np.ndarray], np.ndarray]]


def plot_fit(model: Model, runs: Sequence[Comparison], ax: Any = None) -> Figure:
    """Draw each measured variable over time, with its simulation."""
    channels = _channels(model, runs, model.names)
    figure, drawn = cells(len(channels), 1, (8, 1.7), ax)
    for axes, (name, take) in zip(drawn, channels, strict=True):
        for index, run in enumerate(runs):
            assert run.times is not None and run.modelled_times is not None
            marks, line = _colours(index, len(runs))
            dots(axes, run.times, take(run.observed), marks)
            shown = outline(modelled := take(run.modelled))
            axes.plot(
                run.modelled_times[shown], modelled[shown], color=line, linewidth=1.2, zorder=1.5
            )
            if run.stopped_at is not None:
                axes.axvline(run.stopped_at, color=line, linestyle=":")
        axes.set_ylabel(name)
        keep_in_view(axes.set_ylim, axes.get_ylim(), [take(run.observed) for run in runs])
        if ax is None:
            axes.sharex(drawn[0])
            axes.label_outer()
    drawn[-1].set_xlabel(label("t", model.units))
    return _finish(figure, model, runs) if ax is None else figure


def plot_phase(model: Model, planes: Sequence[Sequence[Comparison]]) -> Figure:
    """Draw a panel for each plane of the state space."""
    figure, (row,) = panels(1, len(planes), (5, 4) if len(planes) == 1 else (3.6, 3.1))
    for axes, runs in zip(row, planes, strict=True):
        for index, run in enumerate(runs):
            marks, line = _colours(index, len(runs))
            dots(axes, run.observed[:, 0], run.observed[:, 1], marks)
            axes.plot(*run.modelled.T, color=line, linewidth=0.8, zorder=1.5)
        axes.set_xlabel(label(runs[0].labels[0], model.units))
        axes.set_ylabel(label(runs[0].labels[1], model.units))
        keep_in_view(axes.set_xlim, axes.get_xlim(), [run.observed[:, 0] for run in runs])
        keep_in_view(axes.set_ylim, axes.get_ylim(), [run.observed[:, 1] for run in runs])
    return _finish(figure, model, planes[0])


def plot_rates(model: Model, runs: Sequence[Comparison], ax: Any = None) -> Figure:
    """Draw the observed left-hand sides against the modelled ones."""
    channels = _channels(model, runs, runs[0].labels)
    figure, drawn = cells(len(channels), min(len(channels), 3), (3.6, 3.1), ax)
    for axes, (name, take) in zip(drawn, channels, strict=False):
        modelled = np.concatenate([take(run.modelled) for run in runs])
        dots(axes, modelled, np.concatenate([take(run.observed) for run in runs]), "0.35")
        ends = np.sort(modelled[np.isfinite(modelled)])
        ends = ends[[0, -1]] if len(ends) else ends
        axes.plot(ends, ends, color="C1", linewidth=1)
        axes.set(xlabel=f"modelled {name}", ylabel=f"observed {name}")
    for axes in drawn[len(channels) :]:
        axes.remove()
    return _finish(figure, model) if ax is None else figure


def plot_residuals(model: Model, runs: Sequence[Comparison]) -> Figure:
    """Draw each equation's residuals over time, and against the modelled value."""
    channels = _channels(model, runs, runs[0].labels)
    figure, grid = panels(len(channels), 2, (4.5, 1.9))
    for (left, right), (name, take) in zip(grid, channels, strict=True):
        for index, run in enumerate(runs):
            residual = take(run.observed - run.modelled)
            times = np.arange(len(residual)) if run.times is None else run.times
            dots(left, times, residual, _colours(index, len(runs))[0])
            dots(right, take(run.modelled), residual, _colours(index, len(runs))[0])
        for axes in (left, right):
            axes.axhline(0, color="black", linewidth=0.6)
        left.set_ylabel(f"residual of {name}")
        left.set_xlabel("row" if runs[0].times is None else label("t", model.units))
        right.set_xlabel(f"modelled {name}")
    return _finish(figure, model)


def _channels(model: Model, runs: Sequence[Comparison], names: Sequence[str]) -> list[_Channel]:
    """Return a label and a column getter per panel. A complex column gets two."""
    parts: dict[str, Callable[[np.ndarray], np.ndarray]] = {"": np.real}
    if any(np.iscomplexobj(run.observed) or np.iscomplexobj(run.modelled) for run in runs):
        parts = {"Re ": np.real, "Im ": np.imag}

    def getter(j: int, prefix: str) -> Callable[[np.ndarray], np.ndarray]:
        return lambda table: parts[prefix](table[:, j])

    return [
        (prefix + label(name, model.units), getter(j, prefix))
        for j, name in enumerate(names)
        for prefix in parts
    ]


def _colours(index: int, n_runs: int) -> tuple[str, str]:
    return ("0.35", "C1") if n_runs == 1 else (f"C{index}", f"C{index}")


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    """Draw readings. They lie above the lines of a model, which must not hide them."""
    size, alpha = (7, 0.9) if len(x) < 100 else (3, 0.6)
    shown, many = cloud(x, y), len(x) > 5000
    axes.plot(x[shown], y[shown], ".", color=colour, markersize=size, alpha=alpha, rasterized=many)


def keep_in_view(
    set_limits: Callable[[float, float], object],
    limits: tuple[float, float],
    observed: Sequence[np.ndarray],
) -> None:
    """Keep the data in view when a simulation runs away."""
    values = np.concatenate(observed)
    values = values[np.isfinite(values)]
    span = np.ptp(values) if len(values) else 0
    if span:
        set_limits(max(limits[0], values.min() - span / 2), min(limits[1], values.max() + span / 2))


def _finish(figure: Figure, model: Model, simulated: Sequence[Comparison] = ()) -> Figure:
    if model.status in TITLES:
        figure.suptitle(TITLES[model.status], fontsize="medium")
    if any(len(run.modelled) for run in simulated):
        marks, line = _colours(0, 1) if len(simulated) == 1 else ("black", "black")
        handles = [
            Line2D([], [], color=marks, marker=".", linestyle="", label="data"),
            Line2D([], [], color=line, label="model"),
        ]
        stops = [run.stopped_at for run in simulated if run.stopped_at is not None]
        if stops:
            text = f"simulation stopped at t = {min(stops):.4g}"
            handles.append(Line2D([], [], color=line, linestyle=":", label=text))
        figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    figure.align_ylabels()
    return figure
