"""The models that lost."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from pcutools.model._display import equation_lines, escape_markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pcutools.model._model import Model


class Alternatives(Sequence["Model"]):
    """The models that lost to `chosen`, from the fewest terms to the most.

    Each entry is a full `Model`. The display also lists the chosen one, for comparison.

    Parameters
    ----------
    models : iterable of Model
    chosen : Model
        The one that won.
    """

    def __init__(self, models: Iterable[Model], *, chosen: Model) -> None:
        self._models = tuple(sorted(models, key=lambda model: model.n_terms))
        self.chosen = chosen

    def __len__(self) -> int:
        return len(self._models)

    def __getitem__(self, index: Any) -> Any:
        return self._models[index]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per alternative: ``terms``, ``error``, ``score`` and ``equations``.

        The error is the RMS, over the equations, of their relative residuals.
        """
        return _table(self._models, "; ")

    def plot(self) -> Figure:
        """Draw the error against the number of terms, with the chosen model marked."""
        from pcutools.plots._alternatives import plot_alternatives

        return plot_alternatives(self)

    def _with_chosen(self, separator: str) -> pd.DataFrame:
        table = _table([self.chosen, *self._models], separator)
        table.index = pd.Index(["chosen", *range(len(self))])
        return table.sort_values("terms", kind="stable")

    def __repr__(self) -> str:
        lines = [f"{'':6} {'terms':>5} {'error':>9} {'score':>10}  equations"]
        for label, terms, error, score, equations in self._with_chosen(
            "\n" + " " * 35
        ).itertuples():
            lines.append(f"{label!s:6} {terms:5} {error:9.3g} {score:10.1f}  {equations}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(tag: str, label: object, *cells: object) -> str:
            # Frontends disagree on the default alignment, so every cell states its own.
            sides = zip(cells, ("right", "right", "right", "left"), strict=True)
            own = (f'<{tag} style="text-align: {side}">{cell}</{tag}>' for cell, side in sides)
            return f"<tr><th>{label}</th>{''.join(own)}</tr>"

        table = self._with_chosen("\n")
        rows = [
            row(
                "td",
                label,
                terms,
                "" if math.isnan(error) else f"{error:.3g}",
                "" if math.isnan(score) else f"{score:.1f}",
                "<br>".join(map(escape_markup, equations.split("\n"))),
            )
            for label, terms, error, score, equations in table.itertuples()
        ]
        head = row("th", "", *table.columns)
        body = "\n".join(rows)
        return f'<table class="dataframe"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _table(models: Sequence[Model], separator: str) -> pd.DataFrame:
    rows = [
        (
            model.n_terms,
            model.report.error,
            math.nan if model.report.score is None else model.report.score,
            separator.join(equation_lines(model)),
        )
        for model in models
    ]
    return pd.DataFrame(rows, columns=["terms", "error", "score", "equations"])
