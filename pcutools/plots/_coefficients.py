"""How well each coefficient is known."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from pcutools.data._labels import split_unit
from pcutools.model._display import left_sides
from pcutools.model._numbers import measured
from pcutools.model._printer import text_symbol
from pcutools.plots._figure import label, panels

if TYPE_CHECKING:
    from pcutools.model import Model

_MOST_TERMS = 16
_LINE = 38  # characters of a label


def plot_coefficients(model: Model) -> Figure:
    """Draw two standard errors about each coefficient, as a share of it.

    The axis ends at 100%. A bar that goes beyond it ends in arrows, and its term could be zero.
    """
    terms = model.terms.head(_MOST_TERMS)
    errors = terms["stderr"].to_numpy(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = 2 * errors / terms["coefficient"].abs().to_numpy(float)
    reach = _rounded_up(min(max(shares[shares > 0], default=0.01), 1.0))
    names = [textwrap.wrap(name, _LINE, max_lines=3) for name in _names(model)[: len(terms)]]
    rows = np.cumsum([len(lines) + 1.0 for lines in names])
    figure, ((axes,),) = panels(1, 1, (4.8, 0.17 * max(rows, default=1)))
    write = partial(axes.text, size=9, va="bottom", transform=axes.get_yaxis_transform())
    entries = zip(rows, names, terms["coefficient"], errors, shares, strict=True)
    for row, lines, value, error, share in entries:
        colour, end = "C3" if share >= 1 else "C1", min(np.nan_to_num(share), reach)
        axes.plot([-end, end], [row, row], color=colour)
        for place, marker in ((0, "o"), (-end, "|<"[int(share > 1)]), (end, "|>"[int(share > 1)])):
            axes.plot(place, row, marker, color=colour, markersize=4 if marker == "o" else 6)
        write(0, row - 0.3, label("\n".join(lines)))
        write(1, row - 0.3, _value(value, error), ha="right", color="0.35")
    ticks = ["−" + _share(reach) + ": zero" * (reach == 1), "as fitted", "+" + _share(reach)]
    axes.set_xticks([-reach, 0, reach], ticks, size=9)
    axes.set(xlim=(-1.06 * reach, 1.06 * reach), ylim=(max(rows, default=1) + 0.7, 0), yticks=[])
    axes.spines[["top", "right", "left"]].set_visible(False)
    cut = f", first {len(terms)} of {model.n_terms}" if len(terms) < model.n_terms else ""
    figure.suptitle(f"Coefficients, with bars of 2 standard errors{cut}", size=10)
    return figure


def _names(model: Model) -> list[str]:
    """Each term with its equation. Units are left out of the names that differ without them."""
    lefts = dict(zip(model.equation_names, left_sides(model), strict=True))
    terms = model.terms.replace({"term": {"1": "constant"}})
    names = [f"{lefts[e]}: {term}" for e, term in zip(terms.equation, terms.term, strict=True)]
    bare = {key: split_unit(key)[0] for key in (*model.names, *model.inputs)}
    counts = Counter(bare.values())
    for key, short in bare.items():
        if counts[short] == 1:
            names = [name.replace(text_symbol(key), text_symbol(short)) for name in names]
    return names


def _value(value: complex, error: float) -> str:
    if value.imag:
        return f"{value:.3g}"
    remark = ", undetermined" if math.isinf(error) else ", no error known" * math.isnan(error)
    return measured(value.real, error).text(bare=True).replace("-", "−") + remark


def _rounded_up(share: float) -> float:
    power = 10.0 ** math.floor(math.log10(share))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= share)


def _share(share: float) -> str:
    for unit, size in (("%", 1e-2), (" ppm", 1e-6), (" ppb", 1e-9)):
        if share > size / 11:
            return f"{share / size:.3g}{unit}"
    return f"{share:.0e} of it"
