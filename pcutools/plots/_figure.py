"""Figures that need no pyplot, and labels that stay literal."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook.

    pyplot keeps a global list of figures and is not safe in widget callbacks, so it is not used.
    """

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def panels(
    n_rows: int, n_columns: int, size: tuple[float, float]
) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure and its grid of axes, each about `size` inches wide and high."""
    figure = NotebookFigure(
        figsize=(size[0] * n_columns, size[1] * n_rows + 0.7), layout="constrained"
    )
    grid = figure.subplots(n_rows, n_columns, squeeze=False)
    for axes in grid.flat:
        axes.locator_params(axis="x", nbins=int(1.3 * size[0]) + 1, steps=[1, 2, 5, 10])
    return figure, grid.tolist()


def given_axes(ax: Any, counts: Sequence[int]) -> tuple[Figure, list[Axes]]:
    """Return the user's Axes as a list, with their figure, if their number is one of `counts`."""
    axes = np.ravel(ax).tolist()
    if len(axes) not in counts or not all(isinstance(each, Axes) for each in axes):
        raise ValueError(
            f"ax must hold {' or '.join(map(str, counts))} matplotlib Axes for this plot, got "
            f"{len(axes)} item(s). Make them with plt.subplots({counts[0]})."
        )
    return axes[0].figure.figure, axes


def cells(
    count: int, n_columns: int, size: tuple[float, float], ax: Any
) -> tuple[Figure, list[Axes]]:
    """The user's Axes if there are any, and else new panels."""
    if ax is not None:
        return given_axes(ax, [count])
    figure, grid = panels(-(-count // n_columns), n_columns, size)
    return figure, [axes for row in grid for axes in row]


def label(name: str, units: Mapping[str, str] | None = None) -> str:
    """Return a name with its unit, escaped so that matplotlib does not read it as mathematics."""
    unit = (units or {}).get(name)
    # A name from a file often states its unit already.
    stated = any(f"{mark}{unit}" in name for mark in ("(", "[", "/ "))
    return (f"{name} ({unit})" if unit and not stated else name).replace("$", r"\$")
