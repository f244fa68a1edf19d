"""Equations as LaTeX."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pcutools.model._latex_names import Symbol, latex_symbols
from pcutools.model._latex_spelling import LatexSpelling
from pcutools.model._numbers import Rounded
from pcutools.model._printer import Printer
from pcutools.terms import Formula
from pcutools.terms._conversion import with_numbers
from pcutools.terms._expression import number
from pcutools.terms._orders import rates_among
from pcutools.terms._spelling import Spelt

if TYPE_CHECKING:
    from pcutools.model._model import Model

_NOTATIONS = ("auto", "dot", "fraction")
_CAVEATS = {
    "ambiguous": "% Ambiguous: these data cannot decide between this law and others.",
    "no_law": "% No law was found: these equations do not explain the data.",
}


class _LatexPrinter(Printer):
    times = r"\,"
    plus_minus = r" \pm "
    imaginary_unit = r"\mathrm{i}"
    parentheses = r"\left({}\right)"
    magnitude = r"\lvert {}\rvert"
    conjugate = r"\overline{{{}}}"
    sign = r"\operatorname{{sign}}({})"
    cosine = r"\cos\left({}\right)"
    sine = r"\sin\left({}\right)"
    exponential = r"\exp\left({}\right)"
    logarithm = r"\ln"
    more = r"+ \dots"
    real_part = (r"\operatorname{Re}\Bigl[", r"\Bigr]")

    def raised(self, base: str, exponent: str) -> str:
        if base.startswith(r"\frac"):
            base = self.parentheses.format(base)
        elif "^" in base or "'" in base:
            base = f"{{{base}}}"
        return f"{base}^{{{exponent}}}"

    def formula(self, factor: Formula, *, bare: bool = False) -> str:
        own = {str(k): Spelt(self.symbols[j]) for k, j in enumerate(factor.variables)}
        spelling = LatexSpelling(own, self.times)
        rounded = with_numbers(factor.expression, lambda x: number(float(f"{x:.{self.digits}g}")))
        return spelling(rounded) if bare else spelling.factor(rounded)

    def wave(self, sine: bool, angle: str, *, bare: bool) -> str:
        if bare:
            return rf"\{'sin' if sine else 'cos'} {angle}"
        return super().wave(sine, angle, bare=bare)

    def fraction(self, numerator: str, denominator: str) -> str:
        return rf"\frac{{{numerator}}}{{{denominator}}}"

    def _spell(self, number: Rounded, *, bare: bool = False) -> str:
        return number.latex(bare=bare)


def to_latex(
    model: Model,
    *,
    digits: int = 4,
    uncertainty: bool = False,
    width: int = 60,
    notebook: bool = False,
    **options: Any,
) -> str:
    """Write the ``aligned`` block. A `notebook` keeps all scripts and states the status itself."""
    precision: dict[str, Any] = {"digits": digits, "uncertainty": uncertainty}
    pieces = latex_pieces(model, notebook=notebook, **precision, **options)
    # Plain text is about as long as the typeset term, which the LaTeX source is not.
    ruler = Printer(model, **precision)
    rows = [
        (left, summands, ruler.right_side(row, brief=notebook))
        for row, (left, summands) in enumerate(pieces)
    ]
    return aligned(rows, width, model.status, notebook=notebook)


def aligned(
    rows: Sequence[tuple[str, list[str], list[str]]], width: int, status: str, *, notebook: bool
) -> str:
    """Lay out equations, each as its left side, its summands, and those as plain text."""
    lines = []
    for left, summands, texts in rows:
        line, used = f"{left} &=", 0
        for summand, text in zip(summands, texts, strict=True):
            if used and used + len(text) > width:
                lines.append(line)
                line, used = r"  &\quad", 0
            line += f" {summand}"
            used += len(text) + 1
        lines.append(line)
    caveat = [_CAVEATS[status]] if status in _CAVEATS and not notebook else []
    # MathJax leaves hardly any room between rows of fractions.
    gap = "[0.6em]" if notebook and any(r"\frac" in line for line in lines) else ""
    return "\n".join([r"\begin{aligned}", *caveat, f" \\\\{gap}\n".join(lines), r"\end{aligned}"])


def symbol_table(
    names: Sequence[str], symbols: Mapping[str, str] | None, notebook: bool
) -> dict[str, Symbol]:
    """Give each name its symbol, or the user's own."""
    names = list(dict.fromkeys(names))
    table = latex_symbols(names, unicode=notebook)
    for name, latex in (symbols or {}).items():
        if name not in table:
            raise ValueError(f"symbols has the unknown name {name!r}. Choose from {names}.")
        table[name] = Symbol(latex, short=True)
    return table


def uses_dots(notation: str, digits: int, variables: Sequence[Symbol]) -> bool:
    """Check the options of an export, and tell whether derivatives are written with dots."""
    if not isinstance(digits, int) or not 1 <= digits <= 17:
        raise ValueError(f"digits must be an integer from 1 to 17, got {digits!r}.")
    if notation not in _NOTATIONS:
        raise ValueError(f"notation must be one of {_NOTATIONS}, got {notation!r}.")
    return notation == "dot" or (notation == "auto" and all(v.short for v in variables))


def latex_pieces(
    model: Model,
    *,
    digits: int = 4,
    notation: str = "auto",
    uncertainty: bool = False,
    symbols: Mapping[str, str] | None = None,
    notebook: bool = True,
) -> list[tuple[str, list[str]]]:
    """Return each equation's left side and signed summands."""
    table = symbol_table([*model.names, *model.inputs, *model.equation_names], symbols, notebook)
    dots = uses_dots(notation, digits, [table[name] for name in model.names])
    printer = latex_printer(model, table, dots, digits=digits, uncertainty=uncertainty)
    orders = model.orders if model.outputs is None else dict.fromkeys(model.outputs, 0)
    return [
        (
            f"{table[name]}[n]" if model.lags else derivative(table[name], orders[name], dots),
            printer.right_side(row, brief=notebook),
        )
        for row, name in enumerate(model.equation_names)
    ]


def latex_printer(
    model: Model, table: Mapping[str, Symbol], dots: bool, **precision: Any
) -> Printer:
    """The printer of a model's terms, with the symbols in `table`."""
    printer, rates = _LatexPrinter(model, **precision), rates_among(model.inputs)
    printer.symbols = [
        derivative(table[name], order, dots)
        for order in range(model.order)
        for name in model.names
        if order < model.orders[name]
    ] + [derivative(table[rates.get(name, name)], name in rates, dots) for name in model.inputs]
    if model.lags:
        printer.symbols = [printer.sample(str(table[n]), n, lag) for n, lag in model.sources]
    if not all(table[name].short for name in model.names + model.inputs if name not in rates):
        printer.times = r" \cdot "  # A thin space does not part two words.
    if model.order > 1 and not dots:
        printer.magnitude = r"\left\lvert {}\right\rvert"
    return printer


def derivative(symbol: Symbol, order: int, dots: bool) -> str:
    """Spell a derivative in time."""
    if order == 0:
        return str(symbol)
    if dots:
        return symbol.dotted(order)
    power = f"^{{{order}}}" if order > 1 else ""
    space = "" if symbol.short else r"\,"
    return rf"\frac{{d{power}{space}{symbol}}}{{dt{power}}}"
