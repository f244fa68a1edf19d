"""The trade between a model's size and its error."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pcutools.plots._figure import panels

if TYPE_CHECKING:
    from pcutools.model import Alternatives


def plot_alternatives(alternatives: Alternatives) -> Figure:
    """Draw each model's error against its number of terms."""
    figure, ((axes,),) = panels(1, 1, (5.5, 3.2))
    chosen = alternatives.chosen
    errors = [model.report.error for model in alternatives]
    sizes = [model.n_terms for model in alternatives]
    axes.plot(sizes, errors, "o", color="0.35", label="alternatives")
    axes.plot(chosen.n_terms, chosen.report.error, "*", color="C1", markersize=15, label="chosen")
    # A log axis would silently drop a perfect fit.
    positive = [error for error in (*errors, chosen.report.error) if error > 0]
    if len(positive) > len(errors):
        axes.set_yscale("log")
    elif positive:
        axes.set_yscale("symlog", linthresh=min(positive) / 10)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="terms", ylabel="relative residual")
    axes.legend(frameon=False)
    return figure
