"""A sweep's summary as heat maps and as lines."""

from __future__ import annotations

import textwrap
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from pcutools.plots._figure import label, panels

if TYPE_CHECKING:
    from pcutools.experiments._summary import View

_PANELS_PER_ROW = 3
_UNFINISHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.8", "hatch": "///"}


def plot_heatmap(view: View, x: str | None, y: str | None) -> Figure:
    """Draw the measure over `x` and `y`. Unfinished cells are hatched, or blank if not begun."""
    x, y, *others = view.axes(x, y)
    groups = view.groups(others)
    across, up = (np.sort(view.frame[axis].unique()) for axis in (x, y))
    n_columns = min(len(groups), _PANELS_PER_ROW)
    size = (0.62 * len(across) + 0.9 + 1.2 / n_columns, max(0.5 * len(up) + 0.4, 2.3))
    figure, grid = panels(-(-len(groups) // n_columns), n_columns, size)
    places = [axes for row in grid for axes in row]
    scale: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": view.top}
    for axes, (name, rows) in zip(places, groups, strict=False):
        values, trials = (
            rows.pivot(index=y, columns=x, values=key).loc[up, across].to_numpy(float)
            for key in (view.measure, "trials")
        )
        image = axes.imshow(values, origin="lower", aspect="auto", **scale)
        for (i, j), value in np.ndenumerate(values):
            colour, text = view.ink(value), view.number(value)
            if so_far := view.unfinished(int(trials[i, j])):
                colour, text = "black", f"{text}\n{so_far}"
                axes.add_patch(Rectangle((j - 0.5, i - 0.5), 1, 1, **_UNFINISHED))
            axes.text(j, i, text, color=colour, ha="center", va="center", size=9)
        axes.set_xticks(range(len(across)), [view.tick(x, value) for value in across])
        axes.set_yticks(range(len(up)), [view.tick(y, value) for value in up])
        axes.set(xlabel=view.axis_label(x), ylabel=view.axis_label(y))
        axes.set_title(name, size="medium")
    for axes in places[len(groups) :]:
        axes.remove()
    ticks = PercentFormatter(1) if view.measure == "exact" else None
    figure.colorbar(image, ax=places[: len(groups)], format=ticks)
    figure.suptitle(label(view.title[0].upper() + view.title[1:]), size="medium")
    _state_conditions(figure, view)
    return figure


def plot_lines(view: View, x: str | None) -> Figure:
    """Draw the measure over `x`, with its 95% interval as a band."""
    x, *others = view.axes(x)
    figure, ((axes,),) = panels(1, 1, (6.0, 3.1))
    values = np.sort(view.frame[x].unique())
    numeric = x not in ("method", "derivatives")
    places = values if numeric else np.arange(len(values))
    styles = zip(cycle("os^Dv"), cycle(["-", "--", "-.", ":"]), view.groups(others))
    for marker, dashes, (name, rows) in styles:
        middle, low, high = rows.set_index(x).loc[values, [view.measure, "low", "high"]].T.values
        (line,) = axes.plot(places, middle, dashes, marker=marker, fillstyle="none", label=name)
        axes.fill_between(places, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    if numeric and values[-1] >= 10 * values[0] > 0:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(places, [view.tick(x, value) for value in values])
    top = view.ceiling or axes.get_ylim()[1]
    axes.set(xlabel=view.axis_label(x), ylabel=label(view.title), ylim=(-0.04 * top, 1.04 * top))
    if view.measure == "exact":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if others:
        axes.legend(frameon=False)
    _state_conditions(figure, view)
    return figure


def _state_conditions(figure: Figure, view: View) -> None:
    text = textwrap.fill(view.conditions, int(14 * figure.get_figwidth()))
    figure.supxlabel(label(text), size="small", color="0.3")
