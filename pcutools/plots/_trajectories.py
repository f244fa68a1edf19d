"""Runs drawn against time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcutools.data import Trajectories
from pcutools.plots._figure import label, panels
from pcutools.plots._thinning import cloud, outline

_MAX_PANELS = 24
_PANELS_PER_COLUMN = 8
_MAX_LEGEND = 10
_MAX_MARKERS = 100


def plot_trajectories(data: Trajectories) -> Figure:
    """Draw each variable in a panel of its own, with a colour per run."""
    names = data.names[:_MAX_PANELS]
    n_columns = -(-len(names) // _PANELS_PER_COLUMN)
    n_rows = -(-len(names) // n_columns)
    figure, grid = panels(n_rows, n_columns, (8 if n_columns == 1 else 5, 1.5))
    slots = [row[column] for column in range(n_columns) for row in grid]
    times = data.times or [np.arange(len(run)) for run in data.values]

    for index, (axes, name) in enumerate(zip(slots, names, strict=False)):
        for number, (t, run) in enumerate(zip(times, data.values, strict=True)):
            present = ~np.isnan(run[:, index])
            t, values = t[present], run[present, index]
            # Rows that come with derivatives need no order, and lines would scribble over them.
            scattered = data.derivatives is not None and (
                data.times is None or bool((np.diff(t) < 0).any())
            )
            _draw(axes, t, values, number, scattered=scattered)
        axes.set_title(label(name, data.units), loc="left", fontsize="medium")
        axes.sharex(slots[0])
        if (index + 1) % n_rows and index + 1 < len(names):
            axes.tick_params(labelbottom=False)
        else:
            axes.set_xlabel("sample" if data.times is None else label("t", data.units))
    for axes in slots[len(names) :]:
        axes.remove()

    if 1 < data.n_runs <= _MAX_LEGEND:
        figure.legend(*slots[0].get_legend_handles_labels(), loc="outside right upper")
    remarks = []
    if len(names) < len(data.names):
        remarks.append(f"The first {len(names)} of {len(data.names)} variables; see select().")
    if np.iscomplexobj(data.values[0]):
        remarks.append("Imaginary parts are dashed or crosses.")
    if remarks:
        figure.suptitle(" ".join(remarks), fontsize="medium")
    return figure


def _draw(axes: Axes, t: np.ndarray, values: np.ndarray, run: int, *, scattered: bool) -> None:
    def points(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shown = cloud(t, y) if scattered else outline(y)
        return t[shown], y[shown]

    style = "." if scattered else ".-" if len(t) <= _MAX_MARKERS else "-"
    (line,) = axes.plot(*points(values.real), style, linewidth=1, label=f"run {run}")
    if np.iscomplexobj(values):
        style = "x" if scattered else "--"
        axes.plot(*points(values.imag), style, color=line.get_color(), linewidth=1)
