"""Terms to and from sympy expressions. sympy is slow to import, so that waits until it is used."""

import math
from collections.abc import Sequence
from typing import Any

from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power, SignedPower
from pcutools.terms._term import Term, is_integer


def to_sympy(terms: Sequence[Term], symbols: Sequence[Any]) -> Any:
    """Return a sum of terms as a sympy expression at full precision, given a symbol per column."""
    import sympy

    def number(value: complex) -> Any:
        real = sympy.Float(value.real)
        return real + sympy.I * sympy.Float(value.imag) if value.imag else real

    def convert(factor: Factor, term: Term) -> Any:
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


def from_sympy(expression: Any, symbols: Sequence[Any]) -> tuple[Term, ...]:
    """Expand a sympy expression in `symbols` into terms.

    Raises
    ------
    ValueError
        If the expression is not a sum of product units.
    """
    import sympy

    columns = {symbol: index for index, symbol in enumerate(symbols)}
    expanded = sympy.expand(expression, power_exp=False, log=False)
    sums: dict[tuple[Factor, ...], complex] = {}
    for product in sympy.Add.make_args(expanded):
        coefficient, rest = product.as_independent(*symbols, as_Add=False)
        factors = _factors(rest, columns)
        sums[factors] = sums.get(factors, 0) + _number(coefficient)
    terms = [Term(c if c.imag else c.real, factors) for factors, c in sums.items() if c]
    return tuple(sorted(terms, key=lambda term: (len(term.factors), sorted(term.variables))))


def _number(expression: Any) -> complex:
    if not (expression.is_number and expression.is_finite):
        raise ValueError(f"{expression} is not a finite number")
    value = complex(expression)
    return value if value.imag else value.real


def _factors(product: Any, columns: dict[Any, int]) -> tuple[Factor, ...]:
    import sympy

    # Each function of a variable, as the degree and winding of its polar form.
    polar_forms = {sympy.Abs: (1, 0), sympy.sign: (0, 1), sympy.conjugate: (1, -1)}
    powers: dict[int, tuple[complex, complex]] = {}
    cosines = []
    for part in sympy.Mul.make_args(product):
        if part == 1:
            continue
        if isinstance(part, sympy.cos | sympy.sin):
            cosines.append(_cosine(part, columns))
            continue
        base, exponent = part.as_base_exp()
        if base in columns:
            column, form = columns[base], (1, 1)
        elif base.func in polar_forms and base.args[0] in columns:
            column, form = columns[base.args[0]], polar_forms[base.func]
        else:
            raise ValueError(f"{part} is not a power of one variable")
        w = _number(exponent)
        degree, winding = powers.get(column, (0, 0))
        powers[column] = (degree + w * form[0], winding + w * form[1])

    factors: list[Factor] = []
    for column, (degree, winding) in sorted(powers.items()):
        if winding == degree:
            factors.append(Power(column, degree))
        elif winding == 0:
            factors.append(AbsPower(column, degree))
        elif winding == 1 and not degree.imag and product.has(sympy.sign):
            factors.append(SignedPower(column, degree))
        else:
            factors += [Power(column, winding), AbsPower(column, degree - winding)]
    return (*factors, *cosines)


def _cosine(wave: Any, columns: dict[Any, int]) -> LogCosine:
    import sympy

    phase, logs = wave.args[0].as_independent(*columns, as_Add=True)
    frequencies: dict[int, float] = {}
    for part in sympy.Add.make_args(logs):
        frequency, log = part.as_independent(*columns, as_Add=False)
        inside = log.args[0] if isinstance(log, sympy.log) else None
        inside = inside.args[0] if isinstance(inside, sympy.Abs) else inside
        if inside not in columns or not (frequency.is_real and phase.is_real):
            raise ValueError(f"{wave} is not a wave in the logarithms of the variables")
        frequencies[columns[inside]] = frequencies.get(columns[inside], 0) + _number(frequency).real
    shift = math.pi / 2 if isinstance(wave, sympy.sin) else 0
    variables = tuple(sorted(frequencies))
    return LogCosine(
        variables, tuple(frequencies[j] for j in variables), _number(phase).real - shift
    )
