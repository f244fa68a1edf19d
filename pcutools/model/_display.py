"""A model with its status and doubts, for terminals and notebooks."""

from __future__ import annotations

import re
import textwrap
from typing import TYPE_CHECKING

from pcutools.model._export_latex import to_latex
from pcutools.model._latex_names import latex_text
from pcutools.model._printer import Printer, is_long, printable, text_symbol
from pcutools.model._report import Noise
from pcutools.terms import LogCosine, Shape

if TYPE_CHECKING:
    from pcutools.model._model import Model

HEADLINES = {
    "found": "",
    "ambiguous": "Ambiguous: another law fits these data as well.",
    "no_law": "No law found. The closest fit below does not explain the data.",
}
# A free estimate is worth a remark when it is this far from the exponent that replaced it.
_MATERIAL_SHIFT = 0.02


def left_sides(model: Model) -> list[str]:
    """Return the left-hand side of each equation as text."""
    primes = "'" * model.order if model.outputs is None else ""
    return [text_symbol(name) + ("[n]" if model.lags else primes) for name in model.equation_names]


def equation_lines(model: Model) -> list[str]:
    """Return each equation as one line of text."""
    printer = Printer(model)
    sides = enumerate(left_sides(model))
    return [f"{left} = {' '.join(printer.right_side(row, brief=True))}" for row, left in sides]


def as_text(model: Model) -> str:
    """Return the headline, the equations and the remarks as plain text."""
    remarks = [printable(remark) for remark in remarks_on(model)]
    blocks = [HEADLINES[model.status], "\n".join(equation_lines(model)), "\n".join(remarks)]
    return "\n\n".join(filter(None, blocks))


def as_markdown(model: Model) -> str:
    """Return the same with typeset equations."""
    headline = HEADLINES[model.status]
    remarks = "\n".join(f"- {escape_markup(remark)}" for remark in remarks_on(model))
    equations = f"$$\n{to_latex(model, notebook=True)}\n$$"
    return "\n\n".join(filter(None, [headline and f"**{headline}**", equations, remarks]))


def as_latex(model: Model) -> str:
    """Return the same as one formula, for frontends and converters that take no Markdown."""

    def prose(text: str) -> list[str]:
        return [latex_text(line) for line in textwrap.wrap(text, 70)]

    rows = [*prose(HEADLINES[model.status]), to_latex(model, notebook=True)]
    rows += [line for remark in remarks_on(model) for line in prose(remark)]
    body = " \\\\\n".join(rows)
    return f"$$\\begin{{array}}{{l}}\n{body}\n\\end{{array}}$$"


def escape_markup(text: str) -> str:
    """Make text inert in Markdown and HTML, and to the MathJax that runs over both."""

    def escape(match: re.Match[str]) -> str:
        entity = f"&#{ord(match[0])};"
        # MathJax sees decoded entities, but does not pair delimiters across elements.
        return f"<span>{entity}</span>" if match[0] in "$\\" else entity

    return re.sub(r"[$\\`*_\[\]<>&~|#@]|:(?=/)|(?<=www)\.|^[-+]", escape, printable(text))


def remarks_on(model: Model) -> list[str]:
    report = model.report
    remarks = [*report.notes]
    if any(map(is_long, model.equations)):
        remarks.append(
            f"Long equations are cut short here. The exports have all {model.n_terms} terms."
        )
    if report.errors and (model.n_terms or model.status != "no_law"):
        pairs = zip(left_sides(model), report.errors, strict=False)
        errors = [f"{left} {_percent(error)}" for left, error in pairs]
        if len(errors) > 6:
            errors = [f"at most {_percent(max(report.errors))}"]
        samples = f" on {report.n_samples} samples" if report.n_samples else ""
        lead = "Found. Residual" if model.status == "found" else "Residual"
        beyond = ", beyond their noise" if report.noise else ""
        remarks.append(f"{lead}{samples}{beyond}: {', '.join(errors)}.")
    if 0 < len(report.noise) <= 6 and model.status != "no_law":
        remarks.append(f"Noise: {', '.join(map(_noise, report.noise))}.")
    if units := [f"{name} in {unit}" for name, unit in model.units.items() if unit]:
        remarks.append(f"Units: {', '.join(units)}.")
    return [*remarks, *_snapped_exponents(model)]


def _noise(noise: Noise) -> str:
    size = f"{float(f'{noise.additive:.2g}'):g}"
    if noise.relative:
        size = f"({size} + {_percent(noise.relative)} of the value)"
    return f"{text_symbol(noise.variable)} ± {size}"


def _percent(share: float) -> str:
    return "<0.001%" if share < 1e-5 else f"{float(f'{100 * share:.2g}'):g}%"


def _snapped_exponents(model: Model) -> list[str]:
    """The snapped exponent that the data likes least, and others that it plainly dislikes."""
    if model.status == "no_law":
        return []
    printer = Printer(model, digits=3, uncertainty=True)
    doubts = []
    for left, terms in zip(left_sides(model), model.equations, strict=True):
        for term in terms:
            for factor in term.factors:
                if isinstance(factor, LogCosine | Shape) or factor.estimate is None:
                    continue
                if (shift := abs(factor.estimate - factor.exponent)) >= _MATERIAL_SHIFT:
                    remark = (
                        f"In {left}, term {Printer(model).product(term)}: the exponent of "
                        f"{printer.symbols[factor.variable]} is set to "
                        f"{printer.number(factor.exponent, exponent=True)}; left free it is "
                        f"{printer.number(factor.estimate, factor.stderr, exponent=True)}."
                    )
                    doubts.append((shift / (factor.stderr or 1e-300), remark))
    doubts.sort(reverse=True)
    remarks = [remark for i, (errors, remark) in enumerate(doubts[:3]) if not i or errors > 2]
    if more := len(doubts) - len(remarks):
        remarks.append(f"The table of terms has the free estimates of {more} more.")
    return remarks
