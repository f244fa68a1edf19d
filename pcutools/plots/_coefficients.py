"""How well each coefficient is known."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pcutools.plots._figure import label, panels

_MOST_TERMS = 16
_LONGEST_LABEL = 28


def plot_coefficients(terms: pd.DataFrame) -> Figure:
    """Draw two standard errors about each row of `Model.terms`, as a share of its coefficient."""
    shown = terms.head(_MOST_TERMS)
    figure, ((axes,),) = panels(1, 1, (4.4, 0.24 * len(shown) + 0.3))
    rows = np.arange(len(shown))
    shares = 2 * shown["stderr"].astype(float) / shown["coefficient"].abs()
    axes.errorbar(0 * rows, rows, xerr=shares, fmt="o", markersize=4, capsize=3, color="C1")
    names = [f"{a}: {b}" for a, b in zip(shown["equation"], shown["term"], strict=True)]
    if max(map(len, names)) > _LONGEST_LABEL:
        groups = shown.groupby("equation", sort=False)
        places = zip(groups.ngroup() + 1, groups.cumcount() + 1, strict=True)
        names = [f"equation {row}, term {place}" for row, place in places]
    axes.set_yticks(rows, [label(name) for name in names], size=9)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=3)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    cut = f", first {len(shown)} of {len(terms)}" if len(shown) < len(terms) else ""
    figure.suptitle(f"Coefficients ± 2 standard errors{cut}", size=10)
    return figure
