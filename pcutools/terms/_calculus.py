"""The functions that an expression may call, and the values and derivatives of expressions."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pcutools.terms._expression import ONE, ZERO, Expression, call, folder, number, total


class Function(NamedTuple):
    """A function's name in NumPy and torch, its name in sympy, and its partial derivatives."""

    array: str
    sympy: str
    slopes: Callable[..., tuple[Expression, ...]]
    arity: int = 1


def _step(x: Expression) -> Expression:
    return (ONE + call("sign", x)) * 0.5


FUNCTIONS = {
    "sin": Function("sin", "sin", lambda x: (call("cos", x),)),
    "cos": Function("cos", "cos", lambda x: (-call("sin", x),)),
    "tan": Function("tan", "tan", lambda x: (ONE + call("tan", x) ** 2,)),
    "asin": Function("arcsin", "asin", lambda x: ((ONE - x * x) ** -0.5,)),
    "acos": Function("arccos", "acos", lambda x: (-((ONE - x * x) ** -0.5),)),
    "atan": Function("arctan", "atan", lambda x: (ONE / (ONE + x * x),)),
    "atan2": Function(
        "arctan2", "atan2", lambda y, x: (x / (x * x + y * y), -y / (x * x + y * y)), 2
    ),
    "sinh": Function("sinh", "sinh", lambda x: (call("cosh", x),)),
    "cosh": Function("cosh", "cosh", lambda x: (call("sinh", x),)),
    "tanh": Function("tanh", "tanh", lambda x: (ONE - call("tanh", x) ** 2,)),
    "exp": Function("exp", "exp", lambda x: (call("exp", x),)),
    "log": Function("log", "log", lambda x: (ONE / x,)),
    "sqrt": Function("sqrt", "sqrt", lambda x: (number(0.5) / call("sqrt", x),)),
    "abs": Function("abs", "Abs", lambda x: (call("sign", x),)),
    "sign": Function("sign", "sign", lambda x: (ZERO,)),
    "min": Function("minimum", "Min", lambda x, y: (_step(y - x), _step(x - y)), 2),
    "max": Function("maximum", "Max", lambda x, y: (_step(x - y), _step(y - x)), 2),
    "conj": Function("conj", "conjugate", lambda x: (ONE,)),
}
# These are written in terms of the others before anything is computed.
DERIVED: dict[str, Callable[[Expression], Expression]] = {
    "step": _step,
    "log10": lambda x: call("log", x) / math.log(10),
    "log2": lambda x: call("log", x) / math.log(2),
}
HELD = "held"  # marks a part of an expression that has no derivative
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": lambda first, *rest: sum(rest, first),
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    HELD: lambda x: x,
}


@lru_cache(2048)  # a search meets most expressions again
def lowered(expression: Expression) -> Expression:
    """Write out the `DERIVED` functions, and compute every part that has no names."""

    def visit(node: Expression, arguments: list[Expression]) -> Expression:
        if node.kind in DERIVED:
            node = DERIVED[node.kind](*arguments)
        elif arguments:
            node = Expression(node.kind, tuple(arguments))
        return node if node.names or not arguments else number(value_of(node, {}))

    return folder(visit)(expression)


def computed(
    expression: Expression,
    leaf: Callable[[Expression], Any],
    function: Callable[[Function], Callable[..., Any]],
) -> Any:
    """Evaluate a `lowered` expression on the values and functions of some library."""

    def visit(node: Expression, arguments: list[Any]) -> Any:
        if not arguments:
            return leaf(node)
        return (_OPERATORS.get(node.kind) or function(FUNCTIONS[node.kind]))(*arguments)

    return folder(visit)(expression)


def value_of(expression: Expression, values: Mapping[str, Any]) -> Any:
    """Evaluate a `lowered` expression with NumPy. It is NaN outside its domain."""

    def leaf(node: Expression) -> Any:
        return np.asarray(values[node.value] if node.names else node.value)

    with np.errstate(all="ignore"):
        return computed(expression, leaf, lambda function: getattr(np, function.array))


def differentiator(by: str) -> Callable[[Expression], Expression]:
    """Return a function that differentiates `lowered` expressions by one name."""
    done: dict[Expression, Expression] = {}

    def slope(node: Expression) -> Expression:
        if by not in node.names or node.kind == HELD:
            return ZERO
        if node not in done:
            done[node] = _chain_rule(node, list(map(slope, node.arguments)))
        return done[node]

    return slope


def _chain_rule(node: Expression, slopes: list[Expression]) -> Expression:
    if node.kind == "name":
        return ONE
    if node.kind in ("+", "neg"):
        return total(slopes) if node.kind == "+" else -slopes[0]
    if node.kind in FUNCTIONS:
        partials = FUNCTIONS[node.kind].slopes(*node.arguments)
        return total([outer * inner for outer, inner in zip(partials, slopes, strict=True)])
    (a, b), (da, db) = node.arguments, slopes
    if node.kind == "*":
        return da * b + a * db
    if node.kind == "/":
        return (da - node * db) / b
    by_base = ZERO if da is ZERO else b * a ** (b - 1) * da
    return by_base if db is ZERO else by_base + node * call("log", a) * db


def has_jump(expression: Expression) -> bool:
    """Tell whether a `lowered` expression calls sign."""
    return folder(lambda node, inside: node.kind == "sign" or any(inside))(expression)


def rounded_off(expression: Expression, widths: Mapping[str, Expression]) -> Expression:
    """Replace each sign(g) by g/√(g² + w²), where w is what the names' `widths` make of g.

    That turns the endless switching of dry friction into a stiff problem, and gives the time of
    a switch a derivative.
    """

    def visit(node: Expression, arguments: list[Expression]) -> Expression:
        if node.kind != "sign":
            return Expression(node.kind, tuple(arguments), node.value)
        (g,) = arguments
        parts = [(differentiator(n)(g) * widths[n]) ** 2 for n in widths if n in g.names]
        return g / call("sqrt", g * g + call(HELD, total([*parts, number(1e-300)])))

    return folder(visit)(expression)
