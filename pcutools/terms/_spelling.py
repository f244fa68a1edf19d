"""Writing expressions down. The brackets are decided here once; subclasses change the marks."""

from collections.abc import Mapping
from typing import NamedTuple

from pcutools.terms._expression import Expression, folder
from pcutools.terms._parser import is_plain_name

SUM, PRODUCT, POWER, ATOM = range(4)


class Spelt(NamedTuple):
    """Text, how tightly it binds, and whether a minus sign is still to go before it."""

    text: str
    binding: int = ATOM
    negative: bool = False


class Spelling:
    """Writes an expression as text that the parser reads back, with its own spelling of `names`."""

    parentheses = "({})"

    def __init__(self, names: Mapping[str, Spelt] | None = None) -> None:
        self.names = names or {}

    def __call__(self, expression: Expression) -> str:
        return " ".join(self.summands(expression))

    def summands(self, expression: Expression) -> list[str]:
        """Return the parts of a sum with their signs, ready to be joined by spaces."""
        parts = expression.arguments if expression.kind == "+" else (expression,)
        return self._signed(list(map(folder(self._visit), parts)))

    def factor(self, expression: Expression) -> str:
        """Return text that is safe in a product."""
        return self.bound(folder(self._visit)(expression), POWER)

    def name(self, text: str) -> Spelt:
        if text in self.names:
            return self.names[text]
        stem = text.rstrip("'")
        return Spelt(text if is_plain_name(stem) else f"[{stem}]{text[len(stem) :]}")

    def number(self, value: float) -> Spelt:
        return Spelt(repr(abs(value)).removesuffix(".0"), ATOM, value < 0)

    def product(self, left: Spelt, right: Spelt) -> Spelt:
        return Spelt(f"{self.bound(left, PRODUCT)}*{self.bound(right, PRODUCT)}", PRODUCT)

    def quotient(self, left: Spelt, right: Spelt) -> Spelt:
        return Spelt(f"{self.bound(left, PRODUCT)}/{self.bound(right, POWER)}", PRODUCT)

    def power(self, base: Spelt, exponent: Spelt) -> Spelt:
        return Spelt(f"{self.bound(base, ATOM)}^{self.bound(exponent, ATOM)}", POWER)

    def function(self, kind: str, arguments: list[Spelt]) -> Spelt:
        return Spelt(f"{kind}({', '.join(self.bound(a, SUM) for a in arguments)})")

    def bound(self, part: Spelt, binding: int) -> str:
        """The text of `part`, in parentheses unless it binds at least this tightly."""
        if part.negative:
            part = Spelt("-" + self.bound(part._replace(negative=False), PRODUCT), SUM)
        return part.text if part.binding >= binding else self.parentheses.format(part.text)

    def _signed(self, parts: list[Spelt]) -> list[str]:
        later = [
            f"- {self.bound(part._replace(negative=False), PRODUCT)}"
            if part.negative
            else f"+ {self.bound(part, PRODUCT)}"
            for part in parts[1:]
        ]
        return [self.bound(parts[0], SUM), *later]

    def _visit(self, node: Expression, arguments: list[Spelt]) -> Spelt:
        if not arguments:
            return self.name(node.value) if node.names else self.number(node.value)
        if node.kind == "+":
            return Spelt(" ".join(self._signed(arguments)), SUM)
        if node.kind == "neg":
            return arguments[0]._replace(negative=not arguments[0].negative)
        if node.kind in ("*", "/"):
            left, right = (part._replace(negative=False) for part in arguments)
            joined = (self.product if node.kind == "*" else self.quotient)(left, right)
            return joined._replace(negative=arguments[0].negative != arguments[1].negative)
        if node.kind == "^":
            return self.power(*arguments)
        return self.function(node.kind, arguments)
