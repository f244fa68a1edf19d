"""Fitting a stack of panels into a narrow place."""

from matplotlib.figure import Figure


def compact(figure: Figure, *, width: float, panel_height: float) -> Figure:
    """Resize a figure of time series, in inches, and name each panel above it."""
    grid = figure.axes[0].get_gridspec()
    assert grid is not None
    for axes in figure.axes:
        name = axes.get_ylabel() or axes.get_title(loc="left")
        axes.set_title(name, loc="left", size=10, pad=3)
        axes.set_ylabel("")
        axes.locator_params(axis="x", nbins=6)
        axes.spines[["top", "right"]].set_visible(False)
    height = max(grid.nrows * panel_height, 1.5) + 0.5 + 0.35 * len(figure.legends)
    figure.set_size_inches(width * grid.ncols**0.5, height)
    return figure


def compact_models(figure: Figure) -> Figure:
    """Widen the figure of `plot_models`, and name each variable above its panel."""
    for axes in figure.axes:
        if (name := axes.get_ylabel()) != "residual":
            axes.set_title(name, loc="left", size=10, pad=3)
            axes.set_ylabel("")
        axes.spines[["top", "right"]].set_visible(False)
    figure.set_size_inches(9, figure.get_figheight())
    return figure
