"""Terms as sympy expressions. sympy is slow to import, so that waits until it is used."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pcutools.terms._calculus import FUNCTIONS, computed
from pcutools.terms._expression import ONE, Expression, call, name, number, total
from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power
from pcutools.terms._shapes import SINE, Cosine, Exponential, Formula, Logarithm, Shape
from pcutools.terms._term import Term, is_integer


def to_sympy(terms: Sequence[Term], symbols: Sequence[Any]) -> Any:
    """Return a sum of terms as a sympy expression at full precision.

    Parameters
    ----------
    terms : sequence of Term
    symbols : sequence of sympy.Symbol
        One for each column.
    """
    import sympy

    def number(value: complex) -> Any:
        real = sympy.Float(value.real)
        return real + sympy.I * sympy.Float(value.imag) if value.imag else real

    def simple(value: float) -> Any:
        return sympy.Integer(int(value)) if is_integer(value) else number(value)

    def shaped(shape: Shape) -> Any:
        own = [symbols[j] for j in shape.variables]
        if isinstance(shape, Formula):
            return expression_to_sympy(shape.expression, {str(k): x for k, x in enumerate(own)})

        def combination(weights: Sequence[float]) -> Any:
            return sympy.Add(*(simple(k) * x for k, x in zip(weights, own, strict=True)))

        if isinstance(shape, Cosine):
            angle = combination(shape.frequencies)
            return (
                sympy.sin(angle) if shape.phase == SINE else sympy.cos(angle + simple(shape.phase))
            )
        if isinstance(shape, Exponential):
            return sympy.exp(combination(shape.rates))
        bases = [abs(x) if shape.absolute else x for x in own]
        if isinstance(shape, Logarithm):
            return sympy.log(*bases)
        powers = [x ** simple(n) for x, n in zip(bases, shape.exponents, strict=True)]
        return 1 / (
            number(shape.constant) + sympy.Mul(*powers, sympy.exp(combination(shape.rates)))
        )

    def convert(factor: Factor, term: Term) -> Any:
        if isinstance(factor, Shape):
            return shaped(factor)
        if isinstance(factor, LogCosine):
            logs = [
                number(b) * sympy.log(symbols[j] if term.needs_nonnegative(j) else abs(symbols[j]))
                for j, b in zip(factor.variables, factor.frequencies, strict=True)
            ]
            return sympy.cos(sympy.Add(*logs, number(factor.phase)))
        x, w = symbols[factor.variable], factor.exponent
        exponent = sympy.Integer(int(w.real)) if is_integer(w) else number(w)
        if isinstance(factor, Power):
            return x**exponent
        if isinstance(factor, AbsPower):
            return abs(x) ** exponent
        if is_integer(w) and w.real >= 1:
            return x * abs(x) ** (exponent - 1)
        return sympy.sign(x) * abs(x) ** exponent

    products = [
        sympy.Mul(number(term.coefficient), *(convert(factor, term) for factor in term.factors))
        for term in terms
    ]
    return sympy.Add(*products)


def expression_to_sympy(expression: Expression, symbols: Mapping[str, Any]) -> Any:
    """Convert a `lowered` expression. A name that is not in `symbols` becomes a plain Symbol."""
    import sympy

    def leaf(node: Expression) -> Any:
        if node.names:
            return symbols.get(node.value, sympy.Symbol(node.value))
        whole = is_integer(node.value) and abs(node.value) < 1e6
        return sympy.Integer(int(node.value)) if whole else sympy.Float(node.value)

    return computed(expression, leaf, lambda function: getattr(sympy, function.sympy))


def expression_from_sympy(given: Any) -> Expression:
    """Convert a sympy expression. ``x(t)`` is the name x, and its derivative is ``x'``."""
    import sympy
    from sympy.core.function import AppliedUndef

    given = sympy.sympify(given, strict=True)
    if given.is_Symbol or isinstance(given, AppliedUndef):
        return name(given.name)
    if isinstance(given, sympy.Derivative) and isinstance(given.expr, AppliedUndef):
        return name(given.expr.name + "'" * given.derivative_count)
    if given.is_Atom and given.is_real:
        return number(given)
    if given.is_Add:
        return total([expression_from_sympy(part) for part in given.as_ordered_terms()])
    if given.is_Mul or given.is_Pow:
        above, below = sympy.fraction(given, exact=True)
        if below != 1:
            return expression_from_sympy(above) / expression_from_sympy(below)
    parts = [expression_from_sympy(part) for part in given.args]
    if given.is_Mul:
        return math.prod(parts, start=ONE)
    if given.is_Pow:
        return parts[0] ** parts[1]
    if isinstance(given, sympy.Heaviside):
        return call("step", parts[0])
    for kind, function in FUNCTIONS.items():
        if type(given).__name__ == function.sympy and len(parts) == function.arity:
            return call(kind, *parts)
    raise ValueError(f"{given} is not supported. The functions are {', '.join(FUNCTIONS)}, step.")
