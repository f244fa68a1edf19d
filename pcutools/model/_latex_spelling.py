"""Written expressions as LaTeX."""

from collections.abc import Mapping

from pcutools.model._numbers import measured
from pcutools.terms._spelling import ATOM, POWER, PRODUCT, SUM, Spelling, Spelt

_LATEX_FUNCTIONS = {
    **{
        key: rf"\{key}"
        for key in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "min", "max")
    },
    **{f"a{key}": rf"\arc{key}" for key in ("sin", "cos", "tan")},
    "log": r"\ln",
    "log10": r"\log_{10}",
    "log2": r"\log_{2}",
}


class LatexSpelling(Spelling):
    """Writes an expression for math mode, given all its `names` and the mark for `times`."""

    parentheses = r"\left({}\right)"

    def __init__(self, names: Mapping[str, Spelt], times: str) -> None:
        super().__init__(names)
        self.times = times

    def number(self, value: float) -> Spelt:
        return latex_number(value, None, 10)

    def product(self, left: Spelt, right: Spelt) -> Spelt:
        second = self.bound(right, PRODUCT)
        times = r" \cdot " if second[0].isdigit() else self.times
        return Spelt(self.bound(left, PRODUCT) + times + second, PRODUCT)

    def quotient(self, left: Spelt, right: Spelt) -> Spelt:
        return Spelt(rf"\frac{{{left.text}}}{{{right.text}}}", POWER)

    def power(self, base: Spelt, exponent: Spelt) -> Spelt:
        return Spelt(f"{{{self.bound(base, ATOM)}}}^{{{self.bound(exponent, SUM)}}}", POWER)

    def function(self, kind: str, arguments: list[Spelt]) -> Spelt:
        inside = ", ".join(self.bound(argument, SUM) for argument in arguments)
        if kind in ("sqrt", "abs"):
            return Spelt(rf"\sqrt{{{inside}}}" if kind == "sqrt" else rf"\left|{inside}\right|")
        head = _LATEX_FUNCTIONS.get(kind, rf"\operatorname{{{kind}}}")
        return Spelt(head + self.parentheses.format(inside))


def latex_number(value: float, stderr: float | None, digits: int) -> Spelt:
    """Spell a number as a factor."""
    rounded = measured(abs(value), stderr, digits)
    return Spelt(rounded.latex(), PRODUCT if rounded.power else ATOM, value < 0)
