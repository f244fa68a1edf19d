"""A model with its status and doubts, for terminals and notebooks."""

from __future__ import annotations

import re
import textwrap
from typing import TYPE_CHECKING, Any

from pcutools.model._export_latex import to_latex
from pcutools.model._latex_names import latex_text
from pcutools.model._modes import remarks_on_modes
from pcutools.model._printer import Printer, is_long, printable, text_symbol
from pcutools.model._report import Noise
from pcutools.terms import LogCosine, Shape

if TYPE_CHECKING:
    from pcutools.model._model import Model

HEADLINES = {
    "found": "",
    "ambiguous": "Ambiguous: these data do not settle the law.",
    "no_law": "No law found. The closest fit below does not explain the data.",
}
ALTERNATIVE = "This alternative scores"  # how the first note of a model that lost begins
_WRITTEN_HEADLINES = {
    "found": "",
    "ambiguous": "Ambiguous: these data do not determine every parameter.",
    "no_law": "This model does not follow the data. Its closest fit is below.",
}
_NOISE_KINDS = {
    "white": "white",
    "relative": "growing with the value",
    "coloured": "correlated in time",
    "process": "beside random forces on the system itself",
}
# A free estimate is worth a remark when it is this far from the exponent that replaced it.
_MATERIAL_SHIFT = 0.02


def left_sides(model: Model) -> list[str]:
    """Return the left-hand side of each equation as text."""
    orders = model.orders if model.outputs is None else {}
    return [
        text_symbol(name) + ("[n]" if model.lags else "'" * orders.get(name, 0))
        for name in model.equation_names
    ]


def equation_lines(model: Model) -> list[str]:
    """Return each equation as one line of text."""
    if model.written:
        return model.to_text().split("\n")
    printer = Printer(model)
    sides = enumerate(left_sides(model))
    return [f"{left} = {' '.join(printer.right_side(row, brief=True))}" for row, left in sides]


def equations_as_latex(model: Model, *, numbers: bool, **options: Any) -> str:
    """Return the ``aligned`` block, of the terms or of the law as it was written."""
    if numbers and not model.written:
        return to_latex(model, **options)
    from pcutools.model._written_exports import written_latex

    law, own = model._symbols
    own = model._estimate if options.get("uncertainty") else own
    return written_latex(law, own, numbers=numbers, status=model.status, **options)


def as_text(model: Model) -> str:
    """Return the headline, the equations, the parameters and the remarks as plain text."""
    rows = _parameter_rows(model, latex=False)
    width = max((len(key) for key, _ in rows), default=0)
    blocks = [
        [headline_of(model)],
        equation_lines(model),
        [f"{key:{width}} = {value}" for key, value in rows],
        map(printable, remarks_on(model)),
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def as_markdown(model: Model) -> str:
    """Return the same with typeset equations."""
    headline = headline_of(model)
    remarks = "\n".join(f"- {escape_markup(remark)}" for remark in remarks_on(model))
    formulas = [f"$$\n{block}\n$$" for block in _formulas(model)]
    return "\n\n".join(filter(None, [headline and f"**{headline}**", *formulas, remarks]))


def as_latex(model: Model) -> str:
    """Return the same as one formula, for frontends and converters that take no Markdown."""

    def prose(text: str) -> list[str]:
        return [latex_text(line) for line in textwrap.wrap(text, 70)]

    rows = [*prose(headline_of(model)), *_formulas(model)]
    rows += [line for remark in remarks_on(model) for line in prose(remark)]
    body = " \\\\\n".join(rows)
    return f"$$\\begin{{array}}{{l}}\n{body}\n\\end{{array}}$$"


def headline_of(model: Model) -> str:
    """Return the sentence that stands above the equations, or "" if they were found."""
    if model.report.notes[:1] and model.report.notes[0].startswith(ALTERNATIVE):
        poor = " It does not explain the data." * (model.status == "no_law")
        return f"An alternative to the chosen law.{poor}"
    if {"found", "no_law"} <= set(model.report.verdicts):
        return "A law was found for some of the variables only."
    return (_WRITTEN_HEADLINES if model.written else HEADLINES)[model.status]


def _formulas(model: Model) -> list[str]:
    blocks = [equations_as_latex(model, numbers=not model.written, notebook=True)]
    if rows := " \\\\\n".join(map(" & ".join, _parameter_rows(model, latex=True))):
        head = r"\text{parameter} & \text{value} \pm \text{standard error} \\ \hline"
        blocks.append(f"\\begin{{array}}{{ll}}\n{head}\n{rows}\n\\end{{array}}")
    return blocks


def _parameter_rows(model: Model, *, latex: bool) -> list[tuple[str, str]]:
    if not model.written:
        return []
    from pcutools.model._written_exports import parameter_rows

    return parameter_rows(*model._symbols, latex=latex)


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
    if not model.written and any(map(is_long, model.equations)):
        remarks.append(
            f"Long equations are cut short here. The exports have all {model.n_terms} terms."
        )
    if len(set(report.verdicts)) > 1:
        verdicts = zip(left_sides(model), report.verdicts, strict=False)
        each = (f"{left} {verdict.replace('_', ' ')}" for left, verdict in verdicts)
        remarks.append(f"By equation: {', '.join(each)}.")
    if report.n_samples and model.status != "no_law":
        remarks += [*_by_run(model), *_reactions(model), *remarks_on_modes(model)]
    if report.rms:
        remarks += _misses(model)
    elif report.errors and (model.n_terms or model.status != "no_law"):
        pairs = zip(left_sides(model), report.errors, strict=False)
        errors = [f"{left} {_percent(error)}" for left, error in pairs]
        if len(errors) > 6:
            errors = [f"at most {_percent(max(report.errors))}"]
        samples = f" on {report.n_samples} samples" if report.n_samples else ""
        lead = "Found. Residual" if model.status == "found" else "Residual"
        beyond = ", beyond their noise" if report.noise else ""
        remarks.append(f"{lead}{samples}{beyond}: {', '.join(errors)}.")
    if 0 < len(report.noise) <= 6 and model.status != "no_law":
        kind = f" ({_NOISE_KINDS[report.noise_kind]})" if report.noise_kind in _NOISE_KINDS else ""
        remarks.append(f"Noise{kind}: {', '.join(map(_noise, report.noise))}.")
    if units := [f"{name} in {unit}" for name, unit in model.units.items() if unit]:
        remarks.append(f"Units: {', '.join(units)}.")
    return [*remarks, *_snapped_exponents(model)]


def _by_run(model: Model) -> list[str]:
    if model.written or model._given is None or not model._symbols[0].per_run:
        return []
    law, own = model._symbols
    spreads = (
        f"{key} = {mean[0]:.3g} with an SD of {_two_digits(spread[0])}"
        for key, (mean, spread) in zip(law.per_run, map(own.among_runs, law.per_run), strict=True)
    )
    return [
        f"Constants differ between the {len(own.starts)} runs, and their means are shown: "
        f"{', '.join(spreads)}. model.parameters lists them by run."
    ]


def _reactions(model: Model) -> list[str]:
    reactions = () if model.written or len(model.names) > 12 else model.reactions
    return [f"Shared rates: {', '.join(map(str, reactions))}."] * bool(reactions)


def _misses(model: Model) -> list[str]:
    report = model.report
    rows = list(zip(report.noise, report.rms, report.errors, strict=False))
    shown = rows if len(rows) <= 6 else [max(rows, key=lambda row: row[2])]
    misses = ", ".join(
        f"{text_symbol(noise.variable)} {_two_digits(rms)} ({_percent(share)} of its SD)"
        for noise, rms, share in shown
    )
    lead = "Found. " if model.status == "found" and not model.written else ""
    of = f"forecasts up to {_two_digits(report.ahead)} ahead" if report.ahead else "the simulation"
    worst = "" if shown is rows else "at worst "
    return [f"{lead}RMS error of {of}, on {report.n_samples} samples: {worst}{misses}."]


def _noise(noise: Noise) -> str:
    parts = [_two_digits(noise.additive)]
    if noise.relative:
        parts.append(f"{_percent(noise.relative)} of the value")
    if noise.coloured:
        size, memory = _two_digits(noise.coloured), _two_digits(noise.memory)
        parts.append(f"{size} with a correlation time of {memory}")
    size = f"({' + '.join(parts)})" if parts[1:] else parts[0]
    return f"{text_symbol(noise.variable)} ± {size}"


def _two_digits(value: float) -> str:
    return f"{float(f'{value:.2g}'):g}"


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
        remarks.append(f"model.terms has the free estimates of {more} more exponent(s).")
    return remarks
