"""Gene networks, Jacobians and their eigenvalues."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pcutools.plots._figure import label, panels

TITLES = {
    "mean_leading": "mean leading eigenvalue",
    "max_leading": "largest leading eigenvalue",
    "positive_share": "share of positive eigenvalues",
    "negative_share": "share of negative real parts",
    "phase": "|phase|",
    "real": "real part",
    "imaginary": "|imaginary part|",
    "tgf": "TGF0",
}
_MOST_LABELS = 60
_MOST_POINTS = 20_000


def title(name: str) -> str:
    return label(TITLES.get(name, name))


def plot_matrix(matrix: pd.DataFrame, quantity: str) -> Figure:
    side = float(np.clip(2.5 + 0.13 * len(matrix), 4, 9))
    figure, [[axes]] = panels(1, 1, (side + 1, side - 0.7))
    limit = np.abs(matrix.to_numpy()).max() or 1.0
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    ticks = range(0, len(matrix), -(-len(matrix) // _MOST_LABELS))
    axes.set_xticks(ticks, [label(matrix.columns[i]) for i in ticks], rotation=90, fontsize=8)
    axes.set_yticks(ticks, [label(matrix.index[i]) for i in ticks], fontsize=8)
    axes.set(xlabel="regulator", ylabel="target")
    figure.colorbar(image, label=quantity, shrink=0.7)
    return figure


def plot_edges(edges: pd.DataFrame) -> Figure:
    figure, [[axes]] = panels(1, 1, (5.5, 0.6 + 0.2 * len(edges)))
    names = [label(f"{a} → {b}") for a, b in zip(edges["regulator"], edges["target"], strict=True)]
    colours = np.where(edges["sign"] > 0, "tab:red", "tab:blue")
    axes.barh(range(len(edges)), edges["weight"], color=colours.tolist())
    axes.set_yticks(range(len(edges)), names, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(xlabel="edge weight (negative: represses)", ylim=(len(edges), -1))
    return figure


def plot_trend(table: pd.DataFrame, peaks: Mapping[str, pd.DataFrame], x: str) -> Figure:
    figure, [row] = panels(1, len(peaks), (3.4, 2.3))
    for axes, (measure, found) in zip(row, peaks.items(), strict=True):
        axes.plot(table[x], table[measure], ".-", markersize=4)
        axes.plot(found[x], found[measure], "v", color="tab:red", label="peak")
        axes.set(xlabel=title(x), ylabel=title(measure))
    mean, margin = table["mean_leading"], 2 * table["stderr"]
    row[0].fill_between(table[x], mean - margin, mean + margin, alpha=0.2, label="± 2 s.e.")
    row[0].legend(frameon=False)
    return figure


def plot_spectrum(eigenvalues: np.ndarray, distributions: Mapping[str, np.ndarray]) -> Figure:
    figure, grid = panels(2, 3, (3.2, 2.1))
    plane, *others = (axes for row in grid for axes in row)
    shown = eigenvalues[:: 1 + eigenvalues.size // _MOST_POINTS].ravel()
    plane.plot(shown.real, shown.imag, ".", markersize=3, alpha=0.5, rasterized=True)
    plane.axvline(0, color="grey", linewidth=0.6)
    plane.set(xlabel="real part", ylabel="imaginary part")
    for axes, (name, values) in zip(others, distributions.items(), strict=True):
        share = name == "negative_share"
        axes.hist(values.round(9), bins=30, range=(0, 1) if share else None, log=not share)
        axes.set(xlabel=title(name), ylabel="Jacobians" if share else "eigenvalues")
    return figure


def plot_curves(curves: Mapping[str, tuple[Any, Any, np.ndarray]]) -> Figure:
    figure, [[precision, roc, weights]] = panels(1, 3, (3.4, 2.5))
    lines = []
    for (recall, precise), (false, true), sizes in curves.values():
        # The curve's last point, at no recall, is a convention and not a measurement.
        lines += precision.plot(recall[:-1], precise[:-1], drawstyle="steps-post")
        roc.plot(false, true)
        weights.hist(np.log10(sizes), bins=40, histtype="step")
    roc.plot([0, 1], [0, 1], ":", color="grey")
    precision.set(xlabel="recall", ylabel="precision")
    roc.set(xlabel="false positive rate", ylabel="true positive rate")
    weights.set(xlabel="log₁₀ |weight|", ylabel="edges")
    names = [label(str(name)) for name in curves]
    figure.legend(lines, names, loc="outside upper center", ncols=5, frameon=False)
    return figure
