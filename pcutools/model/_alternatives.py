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
        formatters = {
            "error": "{:.3g}".format,
            "score": "{:.1f}".format,
            "equations": lambda text: '<div style="text-align: left">{}</div>'.format(
                "<br>".join(map(escape_markup, text.split("\n")))
            ),
        }
        return self._with_chosen("\n").to_html(escape=False, formatters=formatters, na_rep="")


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
