"""Typeset equations with their marks and doubts, and the ways to copy them."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from pcutools.experiments._marks import Marks
from pcutools.model import Model
from pcutools.model._display import equations_as_latex, headline_of, remarks_on
from pcutools.model._export_latex import latex_pieces
from pcutools.widgets._buttons import CopyButton, SaveButton
from pcutools.widgets._code import DATA_FILE, Script, call, data_file
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import Message, fitted, flag, paragraphs, row, styled

_OPTIONS = ("digits", "notation", "uncertainty")


def equations_html(model: Model, marks: Marks | None = None, **options: Any) -> str:
    """Lay out the equations with an element per term, so that they wrap and can be marked."""
    if model.written:
        numbers = not options.get("uncertainty")
        return block_html(equations_as_latex(model, numbers=numbers, notebook=True, **options))
    true_pieces = latex_pieces(marks.truth, **options) if marks else []
    verdicts = model.report.verdicts if "found" in model.report.verdicts else ()
    rows = []
    for e, (left, summands) in enumerate(latex_pieces(model, **options)):
        terms = [(summand, "plain") for summand in summands]
        if marks:
            kinds = map(_kind, marks.correct[e], marks.alike[e])
            terms[: len(marks.correct[e])] = zip(summands, kinds, strict=False)
            true_terms = zip(true_pieces[e][1], marks.found[e], strict=False)
            terms += [(_signed(summand), "missing") for summand, found in true_terms if not found]
        spans = "".join(
            f'<span class="pcu-term pcu-{kind}">{_math("{}" * bool(k) + summand)}</span>'
            for k, (summand, kind) in enumerate(terms)
        )
        if verdicts and verdicts[e] != "found":
            spans += f'<span class="pcu-tag">{verdicts[e].replace("_", " ")}</span>'
        rows.append(f'<div class="pcu-left">{_math(left + " =")}</div>')
        rows.append(f'<div class="pcu-terms">{spans}</div>')
    return f'<div class="pcu-equations">{"".join(rows)}</div>'


def block_html(latex: str) -> str:
    """Typeset an ``aligned`` block."""
    return f'<div class="pcu-block">{_math(latex)}</div>'


def _kind(correct: bool, alike: bool) -> str:
    return "correct" if correct else "imprecise" if alike else "wrong"


def _signed(summand: str) -> str:
    """The first term of an equation has no plus, and needs one behind others."""
    return summand if summand.startswith(("+", "-")) else f"+ {summand}"


def _math(latex: str) -> str:
    return rf"\(\displaystyle {escape(latex)}\)"


def verdict(model: Model, marks: Marks | None) -> list[tuple[str, str]]:
    """The lines that stand above the equations."""
    lines = [("doubt", headline_of(model))]
    if marks:
        result = marks.score
        counts = f"{result.correct_terms} of {marks.truth.n_terms} terms correct"
        if not result.same_terms:
            near = sum(map(sum, marks.alike)) - sum(map(sum, marks.correct))
            others = {
                "imprecise": near,
                "wrong": result.wrong_terms - near,
                "missing": result.missing_terms - near,
            }
            counts += "".join(f", {n} {kind}" for kind, n in others.items() if n > 0)
        lines.insert(0, ("good", f"Exact: {counts}") if result.exact else ("title", counts))
    return lines


def _remarks_html(model: Model, words: Callable[[str], str]) -> str:
    """The fit's doubts in the open, and its other remarks folded away."""
    doubts = model.report.notes
    details = paragraphs(("note", text) for text in remarks_on(model) if text not in doubts)
    summary = '<summary class="pcu-note">Details of the fit</summary>'
    folded = details and f"<details>{summary}{details}</details>"
    return paragraphs(("note", words(text)) for text in doubts) + folded


class EquationPanel(widgets.VBox):
    """One model on screen, with Copy LaTeX and Copy code."""

    def __init__(
        self, lock: threading.RLock, guide: Guide, *, uncertainty: bool, saves_model: bool = False
    ) -> None:
        self._lock, self._guide = lock, guide
        self._shown: tuple[Model, Script, Marks | None] | None = None
        self.math, self.message = widgets.HTMLMath(), Message()
        # Any change to `math`, even of a class, has the browser typeset it again.
        self._frame = widgets.VBox([self.math])
        self.digits = widgets.BoundedIntText(4, min=1, max=17, description="Digits", **fitted(96))
        notations = {"automatic": "auto", "dots": "dot", "d/dt": "fraction"}
        self.notation = widgets.Dropdown(options=notations, description="Notation", **fitted(170))
        self.uncertainty = widgets.Checkbox(
            uncertainty, description="± errors", indent=False, **fitted(84)
        )
        forms = {"for math mode": "math", "as an equation": "equation"}
        hint = r"The first goes between \[ and \], and the second into text. Both need amsmath."
        self.form = widgets.Dropdown(options=forms, tooltip=hint, **fitted(136))
        self.copy_latex = CopyButton(label="Copy LaTeX")
        self.copy_code = CopyButton(label="Copy code")
        self.save_data = SaveButton(
            "Save data", DATA_FILE, make=self.data_file, on_error=self.message.fail
        )
        self.save_model = SaveButton(
            "Save model", "model.json", make=self.model_file, on_error=self.message.fail
        )
        flag(self.save_model, "gone", not saves_model)
        for control in (self.digits, self.notation, self.uncertainty, self.form):
            control.observe(lambda _: self._draw(), "value")
        saves = (styled(self.save_data, "gone"), self.save_model)
        buttons = row(self.copy_latex, styled(self.form, "form"), self.copy_code, *saves)
        options = row(self.digits, self.notation, self.uncertainty)
        super().__init__([self._frame, options, buttons, self.message])

    def show(self, model: Model, script: Script, marks: Marks | None = None) -> None:
        """Show a model, which `script` leaves in the variable ``model``."""
        self._shown = (model, script, marks)
        self.message.say()
        self.save_data.enabled, self.save_model.enabled = script.saved is not None, True
        flag(self.save_data, "gone", script.saved is None)
        self._draw()

    def fade(self) -> None:
        """Withdraw the model, and keep its place for the next."""
        self._shown = None
        flag(self._frame, "stale", True)
        self.copy_latex.text = self.copy_code.text = ""

    def model_file(self) -> bytes:
        """The model on screen, as Save model gives it."""
        if self._shown is None:
            raise ValueError("There is no model to save yet.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self._shown[0].save(path)
            return path.read_bytes()

    def data_file(self) -> bytes:
        """The data that is too large to stand in the copied code, as Save data gives it."""
        if self._shown is None or (data := self._shown[1].saved) is None:
            raise ValueError("There is no data to save until the equations are shown.")
        return data_file(data)

    def _draw(self) -> None:
        with self._lock:
            if self._shown is None:
                return
            model, script, marks = self._shown
            options = {name: getattr(self, name).value for name in _OPTIONS}
            self.math.value = (
                paragraphs(verdict(model, marks))
                + equations_html(model, marks, **options)
                + _remarks_html(model, self._guide.words)
            )
            flag(self._frame, "stale", False)
            if model.written:
                options["numbers"] = not options["uncertainty"]
            latex = model.to_latex(**options)
            if self.form.value == "equation":
                latex = f"\\begin{{equation}}\n{latex}\n\\end{{equation}}"
            self.copy_latex.text = latex
            self.copy_code.text = script.then(f"print({call('model.to_latex', **options)})\n").text
