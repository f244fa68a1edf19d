"""Equations as LaTeX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pcutools.model._latex_names import Symbol, latex_symbols
from pcutools.model._printer import Printer

if TYPE_CHECKING:
    from pcutools.model._model import Model

_NOTATIONS = ("auto", "dot", "fraction")
_CAVEATS = {
    "ambiguous": "% Ambiguous: another law fits these data as well.",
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

    def wave(self, sine: bool, angle: str, *, bare: bool) -> str:
        if bare:
            return rf"\{'sin' if sine else 'cos'} {angle}"
        return super().wave(sine, angle, bare=bare)

    def fraction(self, numerator: str, denominator: str) -> str:
        return rf"\frac{{{numerator}}}{{{denominator}}}"

    def scaled(self, mantissa: str, power: int) -> str:
        return ("" if mantissa == "1" else rf"{mantissa} \times ") + f"10^{{{power}}}"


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
    lines = []
    for row, (left, summands) in enumerate(pieces):
        line, used = f"{left} &=", 0
        for summand, text in zip(summands, ruler.right_side(row, brief=notebook), strict=True):
            if used and used + len(text) > width:
                lines.append(line)
                line, used = r"  &\quad", 0
            line += f" {summand}"
            used += len(text) + 1
        lines.append(line)
    caveat = [_CAVEATS[model.status]] if model.status in _CAVEATS and not notebook else []
    # MathJax leaves hardly any room between rows of fractions.
    gap = "[0.6em]" if notebook and any(r"\frac" in line for line in lines) else ""
    return "\n".join([r"\begin{aligned}", *caveat, f" \\\\{gap}\n".join(lines), r"\end{aligned}"])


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
    if not isinstance(digits, int) or not 1 <= digits <= 17:
        raise ValueError(f"digits must be an integer from 1 to 17, got {digits!r}.")
    if notation not in _NOTATIONS:
        raise ValueError(f"notation must be one of {_NOTATIONS}, got {notation!r}.")
    names = list(dict.fromkeys([*model.names, *model.inputs, *model.equation_names]))
    table = latex_symbols(names, unicode=notebook)
    for name, latex in (symbols or {}).items():
        if name not in table:
            raise ValueError(f"symbols has the unknown name {name!r}. Choose from {names}.")
        table[name] = Symbol(latex, short=True)
    dots = notation == "dot" or (notation == "auto" and all(table[n].short for n in model.names))

    printer = _LatexPrinter(model, digits=digits, uncertainty=uncertainty)
    printer.symbols = [
        _derivative(table[name], order, dots)
        for order in range(model.order)
        for name in model.names
    ] + [str(table[name]) for name in model.inputs]
    if model.lags:
        printer.symbols = [printer.sample(str(table[n]), n, lag) for n, lag in model.sources]
    if not all(table[name].short for name in model.names + model.inputs):
        printer.times = r" \cdot "  # A thin space does not part two words.
    if model.order == 2 and not dots:
        printer.magnitude = r"\left\lvert {}\right\rvert"
    order = model.order if model.outputs is None else 0
    return [
        (
            f"{table[name]}[n]" if model.lags else _derivative(table[name], order, dots),
            printer.right_side(row, brief=notebook),
        )
        for row, name in enumerate(model.equation_names)
    ]


def _derivative(symbol: Symbol, order: int, dots: bool) -> str:
    if order == 0:
        return str(symbol)
    if dots:
        return symbol.dotted(order)
    power = "^{2}" if order == 2 else ""
    space = "" if symbol.short else r"\,"
    return rf"\frac{{d{power}{space}{symbol}}}{{dt{power}}}"
