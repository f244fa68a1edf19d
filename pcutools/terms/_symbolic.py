"""Terms as sympy expressions. sympy is slow to import, so that waits until it is used."""

from collections.abc import Sequence
from typing import Any

from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power
from pcutools.terms._shapes import SINE, Cosine, Exponential, Logarithm, Shape
from pcutools.terms._term import Term, is_integer


def to_sympy(terms: Sequence[Term], symbols: Sequence[Any]) -> Any:
    """Return a sum of terms as a sympy expression at full precision, given a symbol per column."""
    import sympy

    def number(value: complex) -> Any:
        real = sympy.Float(value.real)
        return real + sympy.I * sympy.Float(value.imag) if value.imag else real

    def simple(value: float) -> Any:
        return sympy.Integer(int(value)) if is_integer(value) else number(value)

    def shaped(shape: Shape) -> Any:
        own = [symbols[j] for j in shape.variables]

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
