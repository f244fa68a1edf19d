"""Typeset equations with their marks and doubts, and the ways to copy them."""

from __future__ import annotations

import threading
from html import escape
from itertools import chain, repeat
from typing import Any

import ipywidgets as widgets

from pcutools.experiments._marks import Marks
from pcutools.model import Model
from pcutools.model._display import headline_of, remarks_on
from pcutools.model._export_latex import latex_pieces
from pcutools.widgets._buttons import CopyButton
from pcutools.widgets._code import call
from pcutools.widgets._parts import fitted, flag, paragraphs, row


def equations_html(model: Model, marks: Marks | None = None, **options: Any) -> str:
    """Lay out the equations with an element per term, so that they wrap and can be marked."""
    true_pieces = latex_pieces(marks.truth, **options) if marks else []
    rows = []
    for e, (left, summands) in enumerate(latex_pieces(model, **options)):
        kinds = ["correct" if good else "wrong" for good in marks.correct[e]] if marks else []
        terms = list(zip(summands, chain(kinds, repeat("plain")), strict=False))
        if marks:
            true_terms = zip(true_pieces[e][1], marks.found[e], strict=False)
            terms += [(summand, "missing") for summand, found in true_terms if not found]
        spans = "".join(
            f'<span class="pcu-term pcu-{kind}">{_math("{}" * bool(k) + summand)}</span>'
            for k, (summand, kind) in enumerate(terms)
        )
        rows.append(f'<div class="pcu-left">{_math(left + " =")}</div>')
        rows.append(f'<div class="pcu-terms">{spans}</div>')
    return f'<div class="pcu-equations">{"".join(rows)}</div>'


def _math(latex: str) -> str:
    return rf"\(\displaystyle {escape(latex)}\)"


def verdict(model: Model, marks: Marks | None) -> list[tuple[str, str]]:
    """The lines that stand above the equations."""
    lines = [("doubt", headline_of(model))]
    if marks:
        result = marks.score
        counts = f"{result.correct_terms} of {marks.truth.n_terms} terms correct"
        if not result.same_terms:
            counts += f", {result.wrong_terms} wrong, {result.missing_terms} missing"
        lines.insert(0, ("good", f"Exact: {counts}") if result.exact else ("title", counts))
    return lines


def _remarks_html(model: Model) -> str:
    """The fit's doubts in the open, and its other remarks folded away."""
    doubts = model.report.notes
    details = paragraphs(("note", text) for text in remarks_on(model) if text not in doubts)
    summary = '<summary class="pcu-note">Details of the fit</summary>'
    folded = details and f"<details>{summary}{details}</details>"
    return paragraphs(("note", text) for text in doubts) + folded


class EquationPanel(widgets.VBox):
    """One model on screen, with Copy LaTeX and Copy code."""

    def __init__(self, lock: threading.RLock, *, uncertainty: bool) -> None:
        self._lock = lock
        self._shown: tuple[Model, str, Marks | None] | None = None
        self.math = widgets.HTMLMath()
        # Any change to `math`, even of a class, has the browser typeset it again.
        self._frame = widgets.VBox([self.math])
        self.digits = widgets.BoundedIntText(4, min=1, max=17, description="Digits", **fitted(96))
        notations = {"automatic": "auto", "dots": "dot", "d/dt": "fraction"}
        self.notation = widgets.Dropdown(options=notations, description="Notation", **fitted(170))
        self.uncertainty = widgets.Checkbox(
            uncertainty, description="± errors", indent=False, **fitted(84)
        )
        self.copy_latex = CopyButton(label="Copy LaTeX")
        self.copy_code = CopyButton(label="Copy code")
        for control in (self.digits, self.notation, self.uncertainty):
            control.observe(lambda _: self._draw(), "value")
        self.buttons = row(self.copy_latex, self.copy_code)
        super().__init__(
            [self._frame, row(self.digits, self.notation, self.uncertainty), self.buttons]
        )

    def show(self, model: Model, code: str, marks: Marks | None = None) -> None:
        """Show a model, which `code` leaves in the variable ``model``."""
        self._shown = (model, code, marks)
        self._draw()

    def fade(self) -> None:
        """Withdraw the model, and keep its place for the next."""
        self._shown = None
        flag(self._frame, "stale", True)
        self.copy_latex.text = self.copy_code.text = ""

    def _draw(self) -> None:
        with self._lock:
            if self._shown is None:
                return
            model, code, marks = self._shown
            options = {n: getattr(self, n).value for n in ("digits", "notation", "uncertainty")}
            self.math.value = (
                paragraphs(verdict(model, marks))
                + equations_html(model, marks, **options)
                + _remarks_html(model)
            )
            flag(self._frame, "stale", False)
            self.copy_latex.text = model.to_latex(**options)
            self.copy_code.text = f"{code}\nprint({call('model.to_latex', **options)})\n"
