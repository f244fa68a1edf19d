"""A model's LaTeX in pieces, for a display that lays out and marks each term itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pcutools.model._export_latex import to_latex

if TYPE_CHECKING:
    from pcutools.model._model import Model


def latex_pieces(model: Model, **options: Any) -> list[tuple[str, list[str]]]:
    """Return each equation's left side and signed summands. `options` are `to_latex`'s."""
    # At no width, every summand gets a line of its own.
    lines = to_latex(model, width=0, notebook=True, **options).splitlines()[1:-1]
    equations: list[tuple[str, list[str]]] = []
    for line in (line.removesuffix(r" \\") for line in lines):
        if line.startswith(r"  &\quad "):
            equations[-1][1].append(line.removeprefix(r"  &\quad "))
        else:
            left, first = line.split(" &= ", 1)
            equations.append((left, [first]))
    return equations
