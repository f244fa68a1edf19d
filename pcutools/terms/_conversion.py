"""Between written expressions and sums of terms."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pcutools.terms._calculus import differentiator, has_jump, lowered, value_of
from pcutools.terms._expression import (
    ONE,
    ZERO,
    Expression,
    call,
    folder,
    name,
    number,
    substitute,
    total,
)
from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power, SignedPower
from pcutools.terms._shapes import SINE, Cosine, Exponential, Formula, Logarithm, Shape
from pcutools.terms._term import Term

_MOST_TERMS = 64  # a product of sums that would give more is left as it is
_Products = list[tuple[Expression, tuple[Factor, ...]]]


def expanded(
    expression: Expression, columns: Sequence[str], values: Mapping[str, float]
) -> list[tuple[Expression, tuple[Factor, ...]]]:
    """Write an expression as a sum of coefficients times factors.

    The coefficients are expressions in the other names. Inside factors those have their `values`.
    """
    index = {column: j for j, column in enumerate(columns)}

    def factor(node: Expression) -> Factor:
        used = sorted(node.names & index.keys(), key=index.__getitem__)
        inside = node.arguments[0]
        if node.kind in ("abs", "sign", "log", "sqrt") and inside.kind == "name":
            j = index[inside.value]
            kinds = AbsPower(j, 1), SignedPower(j, 0), Logarithm((j,)), Power(j, 0.5)
            return kinds[("abs", "sign", "log", "sqrt").index(node.kind)]
        variables = tuple(index[column] for column in used)
        if node.kind in ("sin", "cos", "exp"):
            slopes = [differentiator(column)(inside) for column in used]
            if all(slope.names.isdisjoint(index) for slope in slopes) and not has_jump(inside):
                weights = tuple(float(value_of(slope, values)) for slope in slopes)
                offset = float(value_of(inside, {**values, **dict.fromkeys(used, 0.0)}))
                if node.kind != "exp":
                    return Cosine(variables, weights, offset + SINE * (node.kind == "sin"))
                if offset == 0:
                    return Exponential(variables, weights)
        renamed = {key: number(value) for key, value in values.items()}
        renamed |= {column: name(str(k)) for k, column in enumerate(used)}
        return Formula(variables, lowered(substitute(node, renamed)))

    def raised(base: _Products, node: Expression, exponent: Expression) -> _Products:
        """`node` is the `base` to that power."""
        if exponent.names.isdisjoint(index) and len(base) == 1:
            (coefficient, factors), w = base[0], float(value_of(exponent, values))
            simple = w % 1 == 0 or (coefficient is ONE and len(factors) == 1)
            powers: list[Any] = [f for f in factors if isinstance(f, Power | AbsPower)]
            if simple and len(powers) == len(factors):
                # (x^2)^0.5 is |x|.
                kinds = [AbsPower if f.exponent % 2 == 0 and w % 1 else type(f) for f in powers]
                pairs = zip(kinds, powers, strict=True)
                return [(coefficient**w, tuple(k(f.variable, f.exponent * w) for k, f in pairs))]
        return [(ONE, (factor(node),))]

    def visit(node: Expression, parts: list[_Products]) -> _Products:
        if node.names.isdisjoint(index):
            return [(node, ())]
        if node.kind == "name":
            return [(ONE, (Power(index[node.value], 1),))]
        if node.kind in ("+", "neg"):
            return [(c if node.kind == "+" else -c, f) for part in parts for c, f in part]
        if node.kind == "^":
            return raised(parts[0], node, node.arguments[1])
        if node.kind == "/":
            parts[1] = raised(parts[1], ONE / node.arguments[1], -ONE)
        if node.kind in ("*", "/") and len(parts[0]) * len(parts[1]) <= _MOST_TERMS:
            return [(a * b, (*f, *g)) for (a, f), (b, g) in itertools.product(*parts)]
        return [(ONE, (factor(node),))]

    sums: dict[tuple[Factor, ...], list[Expression]] = {}
    for coefficient, factors in folder(visit)(expression):
        sums.setdefault(_merged(Term(1.0, factors)), []).append(coefficient)
    return [(c, factors) for factors, parts in sums.items() if (c := total(parts)) is not ZERO]


def _merged(term: Term) -> tuple[Factor, ...]:
    """The factors, with one power for each real variable."""
    powers: list[Factor] = []
    for j, (degree, winding) in sorted(term.powers.items()):
        if winding.real % 1 or (degree.real - winding.real) % 2 == 0:
            powers.append(Power(j, degree))
        else:
            powers.append((SignedPower if winding.real % 2 else AbsPower)(j, degree))
    return (*powers, *term.shapes)


def as_expression(
    term: Term, columns: Sequence[str], constant: Callable[[str, float, float | None], Expression]
) -> Expression:
    """Write a real term. `constant(role, value, stderr)` stands in for each fitted number.

    The roles are c for the coefficient, p for an exponent and k for any other constant.
    Exponents and constants that were snapped to a simple value stay numbers.
    """

    def own(role: str, value: Any, stderr: float | None) -> Expression:
        return number(value) if _is_snapped(value) else constant(role, value, stderr)

    def combination(weights: Sequence[Expression], parts: Sequence[Expression]) -> Expression:
        return total([k * x for k, x in zip(weights, parts, strict=False)])

    def written(factor: Factor) -> Expression:
        if not isinstance(factor, LogCosine | Shape):
            x, w = name(columns[factor.variable]), own("p", factor.exponent, factor.stderr)
            if isinstance(factor, Power):
                return x**w
            if isinstance(factor, SignedPower) and w.kind == "number" and w.value >= 1:
                return x * call("abs", x) ** (w - 1)
            return (ONE if isinstance(factor, AbsPower) else call("sign", x)) * call("abs", x) ** w
        xs = [name(columns[j]) for j in factor.variables]
        if isinstance(factor, Formula):
            inside = with_numbers(factor.expression, lambda value: own("k", value, None))
            return substitute(inside, {str(k): x for k, x in enumerate(xs)})
        logarithmic, values = isinstance(factor, LogCosine), factor.constants
        errors = factor.stderr or [None] * len(values)
        ks = [own("k", value, stderr) for value, stderr in zip(values, errors, strict=True)]
        if isinstance(factor, Cosine | LogCosine):
            logs = [call("log", call("abs", x)) for x in xs]
            angle = combination(ks, logs if logarithmic else xs)
            return call("sin", angle) if factor.phase == SINE else call("cos", angle + ks[-1])
        if isinstance(factor, Exponential):
            return call("exp", combination(ks, xs))
        bases = [call("abs", x) if factor.absolute else x for x in xs]
        if isinstance(factor, Logarithm):
            return call("log", bases[0])
        growth = combination(ks[len(xs) :], xs)
        unit = math.prod((x**n for x, n in zip(bases, ks, strict=False)), start=ONE)
        return ONE / (ks[-1] + unit * (ONE if growth is ZERO else call("exp", growth)))

    result = constant("c", term.coefficient.real, term.stderr)
    for part in map(written, term.factors):
        divides = part.kind == "/" and part.arguments[0] is ONE
        result = result / part.arguments[1] if divides else result * part
    return result


def with_constants(term: Term, fitted: Iterator[tuple[float, float | None]]) -> Term:
    """Replace the numbers that `as_expression` names, in its order, by values with their errors."""

    def own(value: Any) -> tuple[float, float | None]:
        return (value, None) if _is_snapped(value) else next(fitted)

    def refitted(factor: Factor) -> Factor:
        if isinstance(factor, Logarithm):
            return factor
        if isinstance(factor, Formula):
            inside = with_numbers(factor.expression, lambda value: number(own(value)[0]))
            return Formula(factor.variables, inside)
        if not isinstance(factor, LogCosine | Shape):
            exponent, stderr = own(factor.exponent)
            return type(factor)(factor.variable, exponent, stderr and exponent, stderr)
        k = len(factor.variables)
        values, errors = zip(*map(own, factor.constants), strict=True)
        spread: dict[str, Any] = {"stderr": tuple(error or 0.0 for error in errors)}
        if isinstance(factor, LogCosine | Cosine):
            return type(factor)(factor.variables, values[:k], values[k], **spread)
        if isinstance(factor, Exponential):
            return Exponential(factor.variables, values, **spread)
        return replace(
            factor,
            exponents=values[:k],
            rates=values[k:-1],
            constant=values[-1],
            estimates=None,
            **spread,
        )

    coefficient, stderr = next(fitted)
    return Term(coefficient, tuple(map(refitted, term.factors)), stderr)


def with_numbers(expression: Expression, change: Callable[[float], Expression]) -> Expression:
    """Replace each number."""

    def visit(node: Expression, arguments: list[Expression]) -> Expression:
        if node.kind == "number":
            return change(node.value)
        return Expression(node.kind, tuple(arguments), node.value)

    return folder(visit)(expression)


def _is_snapped(value: Any) -> bool:
    return (2 * value) % 1 == 0 or abs(value) == math.pi / 2
