"""A forecast after its history, beside what happened."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from pcutools.plots._figure import cells, label

if TYPE_CHECKING:
    from pcutools.model._forecast import Forecast

_MAX_PANELS = 8


def plot_forecast(
    forecast: Forecast,
    times: tuple[np.ndarray, np.ndarray],
    band: tuple[np.ndarray, np.ndarray] | None,
    level: float | None,
    *,
    member: np.ndarray | None,
    truth: tuple[np.ndarray, np.ndarray] | None,
    ax: Any = None,
) -> Figure:
    """Draw a panel per variable. `times` are the history's and the forecast's."""
    names = forecast.names[:_MAX_PANELS]
    figure, drawn = cells(len(names), 1, (10, 1.7 if len(names) > 1 else 2.6), ax)
    past, t = times
    shown = slice(-max(len(t), 20), None)  # a long history would squeeze the forecast
    past, history = past[shown], forecast.history.values[0][shown].real
    for j, (axes, name) in enumerate(zip(drawn, names, strict=True)):
        axes.axvspan(past[0], past[-1], color="0.93", linewidth=0)
        axes.plot(past, history[:, j], color="0.25", linewidth=1, label="history")
        if truth is not None:
            axes.plot(truth[0], truth[1][:, j].real, color="0.5", linewidth=1, label="measured")
        axes.plot(t, forecast[:, j].real, color="C3", linewidth=1.4, label="forecast", zorder=3)
        if member is not None:
            axes.plot(t, member[:, j].real, color="C0", linewidth=0.6, label="one member")
        if band is not None:
            lower, upper = (limit[:, j].real for limit in band)
            text = f"{100 * (level or 0):g}% band"
            axes.fill_between(t, lower, upper, color="C3", alpha=0.15, linewidth=0, label=text)
        part = "Re " if np.iscomplexobj(forecast.values[0]) else ""
        axes.set_title(part + label(name, forecast.units), loc="left", fontsize="medium")
        axes.set_xlim(past[0], t[-1])
        axes.tick_params(labelbottom=j + 1 == len(names))
    axes.set_xlabel("sample" if forecast.times is None else label("t", forecast.units))
    if ax is not None:
        drawn[0].legend(frameon=False)
        return figure
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False
    )
    if len(names) < len(forecast.names):
        figure.supxlabel(
            f"The first {len(names)} of {len(forecast.names)} variables.", size="medium"
        )
    return figure
