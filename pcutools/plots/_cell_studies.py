"""The figures of the single-cell benchmark."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcutools.plots._cells import title
from pcutools.plots._figure import panels

_MOST_CURVES = 10


def _groups(table: pd.DataFrame, by: str) -> dict[str, pd.DataFrame]:
    """The trials that did not fail, by the text of one column."""
    return {str(name): rows for name, rows in table[table["error"] == ""].groupby(by, sort=False)}


def _colours(table: pd.DataFrame, by: str) -> dict[str, object]:
    names = list(_groups(table, by))
    if pd.api.types.is_numeric_dtype(table[by]):
        return dict(zip(names, colormaps["viridis"](np.linspace(0, 0.9, len(names))), strict=True))
    return {name: f"C{i}" for i, name in enumerate(names)}


def _legend(figure: Figure, colours: dict, heading: str | None = None) -> None:
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    names = [title(name) for name in colours]
    figure.legend(lines, names, title=heading, loc="outside upper center", ncols=7, frameon=False)


def plot_bifurcation(curve: pd.DataFrame, folds: pd.DataFrame, species: str) -> Figure:
    figure, [[axes]] = panels(1, 1, (5, 2.8))
    axes.plot(curve["tgf"], curve[species].where(curve["stable"]), label="stable")
    axes.plot(curve["tgf"], curve[species].mask(curve["stable"]), "--", label="unstable")
    axes.plot(folds["tgf"], folds[species], "o", color="black", markersize=4, label="fold")
    axes.set(xlabel="TGF0", ylabel=f"spliced {species}", xlim=(0, 4))
    axes.legend(frameon=False)
    return figure


def plot_ordering(table: pd.DataFrame) -> Figure:
    forms = _groups(table, "source")
    figure, [row] = panels(1, len(forms), (3.2, 2.2))
    for axes, (form, trials) in zip(row, forms.items(), strict=True):
        for trial in trials.head(3).itertuples():
            axes.plot(trial.tgf, trial.pseudotime, ".", markersize=2)
        heading = f"{form}: ρ = {trials['spearman'].mean():.2f}"
        axes.set(title=heading, xlabel="TGF0", ylabel="pseudotime")
    return figure


def plot_profiles(table: pd.DataFrame, by: str, measures: Sequence[str], x: str) -> Figure:
    """A column for each method, a row for each measure, and a line for each trial."""
    methods, colours = _groups(table, "method"), _colours(table, by)
    figure, grid = panels(len(measures), len(methods), (2.4, 2.0))
    for row, measure in zip(grid, measures, strict=True):
        for axes, trials in zip(row, methods.values(), strict=True):
            for name, group in _groups(trials, by).items():
                for _, trial in group.head(_MOST_CURVES).iterrows():
                    axes.plot(
                        trial[x], trial[measure], color=colours[name], linewidth=0.8, alpha=0.8
                    )
        row[0].set_ylabel(title(measure), fontsize=8)
    for top, bottom, method in zip(grid[0], grid[-1], methods, strict=True):
        top.set_title(title(method))
        bottom.set_xlabel("rank in pseudotime" if x == "position" else title(x))
    _legend(figure, colours, None if by == "source" else by)
    return figure


def plot_quantiles(table: pd.DataFrame, measures: Sequence[str]) -> Figure:
    """Each data set's cumulative distributions, with a row for each method."""
    methods, colours = _groups(table, "method"), _colours(table, "source")
    figure, grid = panels(len(methods), len(measures), (2.3, 1.6))
    for row, (method, trials) in zip(grid, methods.items(), strict=True):
        for axes, measure in zip(row, measures, strict=True):
            for name, group in _groups(trials, "source").items():
                for values in group[measure].head(_MOST_CURVES):
                    levels = np.linspace(0, 1, len(values))
                    axes.plot(values, levels, color=colours[name], linewidth=0.8)
        row[0].set_ylabel(f"{title(method)}\ncumulative share")
    for axes, measure in zip(grid[-1], measures, strict=True):
        axes.set_xlabel(title(measure))
    _legend(figure, colours)
    return figure


def plot_recovery(table: pd.DataFrame, measures: Sequence[str]) -> Figure:
    """Each score's mean as a bar and its replicates as dots, with a row for each kind of data."""
    sources, colours = _groups(table, "source"), _colours(table, "method")
    figure, grid = panels(len(sources), len(measures), (3.0, 1.3))
    for row, (source, trials) in zip(grid, sources.items(), strict=True):
        for axes, measure in zip(row, measures, strict=True):
            for i, (method, group) in enumerate(_groups(trials, "method").items()):
                axes.barh(-i, group[measure].mean(), color=colours[method])
                axes.plot(group[measure], [-i] * len(group), ".", color="black", markersize=3)
            axes.set_yticks([])
        row[0].set_ylabel(source)
    for axes, measure in zip(grid[-1], measures, strict=True):
        axes.set_xlabel(title(measure))
    _legend(figure, colours)
    return figure
