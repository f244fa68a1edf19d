"""Several models over the same data, with their bands and residuals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcutools.data._frames import require
from pcutools.model import Model
from pcutools.model._arguments import check_level, labelled
from pcutools.plots._figure import NotebookFigure, given_axes, label
from pcutools.plots._model import TITLES, dots, keep_in_view
from pcutools.plots._thinning import outline

_STYLES: tuple[Any, ...] = ("-", "--", "-.", ":")


def plot_models(
    models: Model | Sequence[Model] | Mapping[Any, Model],
    data: Any = None,
    *,
    variables: str | Sequence[str] | None = None,
    level: float | None = 0.9,
    residuals: bool = True,
    max_runs: int = 6,
    ax: Any = None,
) -> Figure:
    """Draw the data with each model's free simulation, and their residuals in the data's units.

    Parameters
    ----------
    models : Model, list of Model, or mapping from label to Model
    data : Trajectories, DataFrame or path, optional
        By default each model's own. To other data only the starts are fitted.
    variables : sequence of str, optional
        The columns to draw, each in a panel. By default all that the first model measures.
    level : float or None
        The probability of the band around each simulation, or None for no band.
    residuals : bool
        Add a panel of residuals below each variable.
    max_runs : int
        The number of runs to draw.
    ax : Axes or sequence of Axes, optional
        Your own: one for each variable, or two if its residuals are to be drawn too.

    Returns
    -------
    Figure

    Examples
    --------
    >>> t = np.linspace(0, 5, 50)
    >>> x = 3 * np.exp(-t) + 0.02 * np.random.default_rng(0).standard_normal(50)
    >>> decay = pcu.fit(x, "x' = -k*x", t, names=["x"])
    >>> pcu.plot_models({"decay": decay}).savefig("decay.pdf")
    """
    if max_runs < 1:
        raise ValueError(f"max_runs must be at least 1, got {max_runs!r}.")
    alone = isinstance(models, Model)
    by_label: dict[Any, Model] = labelled({"model": models} if alone else models)
    replays = {key: model._replayed(data) for key, model in by_label.items()}
    model, first = next(iter(by_label.values())), next(iter(replays.values()))
    columns = require(variables, first.columns, "variables") or first.columns
    figure, rows = _panels(len(columns), residuals, ax)
    units = {**model.units, **getattr(model.data if data is None else data, "units", {})}
    by_run = len(by_label) == 1 and len(first.readings.runs) > 1

    handles = [Line2D([], [], color="0.25", marker=".", linestyle="", label="data")]
    for index, (key, replay) in enumerate(replays.items()):
        readings, (curves, errors, _) = replay.simulated(600)
        reach = errors * (by_label[key]._estimate.quantile(check_level(level)) if level else np.nan)
        style = _STYLES[index % len(_STYLES)]
        colour = "0.25" if by_run else f"C{(index + 1) % 10}" if alone else f"C{index}"
        text = label(key if isinstance(key, str) else f"model {key}")
        handles.append(Line2D([], [], color=colour, linestyle=style, label=text))
        for column, (top, *below) in zip(columns, rows, strict=True):
            j = replay.columns.index(require(column, replay.columns, f"Model {key!r}")[0])
            for number, run in enumerate(readings.runs[:max_runs]):
                t, y, curve = readings.t[run], readings.y[run, j], curves[run, j]
                own, known, shown = (
                    f"C{number}" if by_run else colour,
                    np.isfinite(y),
                    outline(curve),
                )
                low, high = (curve + sign * reach[run, j] for sign in (-1, 1))
                top.fill_between(
                    t[shown], low[shown], high[shown], color=own, alpha=0.2, linewidth=0
                )
                top.plot(t[shown], curve[shown], style, color=own, linewidth=1.2, zorder=1.5)
                if not index:
                    dots(top, t[known], y[known], own if by_run else "0.25")
                for axes in below:
                    dots(axes, t[known], (y - curve)[known], own)

    for column, (top, *below) in zip(columns, rows, strict=True):
        top.set_ylabel(label(column, units))
        observed = first.readings.y[:, first.columns.index(column)]
        keep_in_view(top.set_ylim, top.get_ylim(), [observed])
        for axes in below:
            axes.axhline(0, color="black", linewidth=0.6, zorder=1)
            axes.set_ylabel("residual")
    rows[-1][-1].set_xlabel(label("t", units))
    if ax is not None:
        rows[0][0].legend(handles=handles, frameon=False)
        return figure
    if alone and model.status in TITLES:
        figure.suptitle(TITLES[model.status], fontsize="medium")
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(len(handles), 4), frameon=False
    )
    figure.align_ylabels()
    return figure


def _panels(count: int, residuals: bool, ax: Any) -> tuple[Figure, list[list[Axes]]]:
    """For each variable its panel, and then that of its residuals if there is one."""
    if ax is not None:
        figure, axes = given_axes(ax, (count, 2 * count) if residuals else (count,))
    else:
        heights = [2.6 if count == 1 else 1.7, 1.0][: 1 + residuals] * count
        figure = NotebookFigure(figsize=(7, sum(heights) + 0.8), layout="constrained")
        grid = figure.subplots(len(heights), squeeze=False, sharex=True, height_ratios=heights)
        axes = grid.ravel().tolist()
        axes[0].locator_params(axis="x", steps=[1, 2, 5, 10])
    each = len(axes) // count
    return figure, [axes[i : i + each] for i in range(0, len(axes), each)]
