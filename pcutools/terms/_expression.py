"""Written expressions: trees of operations on numbers and names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar
from weakref import WeakValueDictionary

MAX_DEPTH = 100  # every walk over a tree recurses, and derivatives are a few times deeper


class Expression:
    """An operation on its arguments, or a leaf.

    `kind` is ``"number"`` or ``"name"`` with a `value`, one of ``+ neg * / ^``, or a function.
    Equal expressions are one object, so that shared parts are computed once. The constructor
    keeps what was written, and the arithmetic operators simplify.
    """

    __slots__ = ("__weakref__", "arguments", "depth", "kind", "names", "size", "value")
    _known: ClassVar[WeakValueDictionary[Any, Expression]] = WeakValueDictionary()

    kind: str
    arguments: tuple[Expression, ...]
    value: Any
    names: frozenset[str]
    depth: int
    size: int  # the number of nodes, were shared parts written out

    def __new__(cls, kind: str, arguments: tuple[Expression, ...] = (), value: Any = None) -> Any:
        key = (kind, arguments, value)
        if (self := cls._known.get(key)) is None:
            self = super().__new__(cls)
            self.kind, self.arguments, self.value = key
            self.names = frozenset([value] if kind == "name" else [])
            self.depth = self.size = 1
            for argument in arguments:
                self.names |= argument.names
                self.depth = max(self.depth, argument.depth + 1)
                self.size += argument.size
            cls._known[key] = self
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.kind, self.arguments, self.value)

    def __repr__(self) -> str:
        return f"{self.kind}{self.arguments}" if self.arguments else repr(self.value)

    def __neg__(self) -> Expression:
        if self.kind == "number":
            return number(-self.value)
        return self.arguments[0] if self.kind == "neg" else Expression("neg", (self,))

    def __add__(self, other: Expression | float) -> Expression:
        return total([self, _wrapped(other)])

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -_wrapped(other)

    def __mul__(self, other: Expression | float) -> Expression:
        other = _wrapped(other)
        if self.kind == other.kind == "number":
            return number(self.value * other.value)
        for one, rest in ((self, other), (other, self)):
            if one.kind == "number" and one.value in (0, 1, -1):
                return ZERO if one.value == 0 else rest if one.value == 1 else -rest
        return Expression("*", (self, other))

    def __truediv__(self, other: Expression | float) -> Expression:
        other = _wrapped(other)
        return self if self is ZERO or other is ONE else Expression("/", (self, other))

    def __pow__(self, other: Expression | float) -> Expression:
        other = _wrapped(other)
        return ONE if other is ZERO else self if other is ONE else Expression("^", (self, other))


def number(value: float) -> Expression:
    return Expression("number", value=float(value) + 0.0)


def name(text: str) -> Expression:
    return Expression("name", value=text)


def call(function: str, *arguments: Expression) -> Expression:
    return Expression(function, arguments)


ZERO, ONE = number(0), number(1)


def total(parts: list[Expression]) -> Expression:
    """The sum, without its zeros."""
    parts = [part for part in parts if part is not ZERO]
    if all(part.kind == "number" for part in parts):
        return number(sum(part.value for part in parts))
    return parts[0] if len(parts) == 1 else Expression("+", tuple(parts))


def _wrapped(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else number(value)


def folder[T](visit: Callable[[Expression, list[T]], T]) -> Callable[[Expression], T]:
    """Return a function that visits each node once, with the results for its arguments."""
    done: dict[Expression, T] = {}

    def fold(node: Expression) -> T:
        if node not in done:
            done[node] = visit(node, list(map(fold, node.arguments)))
        return done[node]

    return fold


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """Put expressions in the place of names."""

    def visit(node: Expression, arguments: list[Expression]) -> Expression:
        if node.kind == "name":
            return values.get(node.value, node)
        return Expression(node.kind, tuple(arguments), node.value)

    return expression if expression.names.isdisjoint(values) else folder(visit)(expression)
