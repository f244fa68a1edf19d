"""Terms from a sympy expression. sympy is slow to import, so that waits until it is used."""

from collections.abc import Sequence
from typing import Any

from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power, SignedPower
from pcutools.terms._shapes import SINE, Cosine, Exponential, Logarithm, Saturation
from pcutools.terms._term import Term


def from_sympy(expression: Any, symbols: Sequence[Any]) -> tuple[Term, ...]:
    """Expand a sympy expression into terms. Products of sines and cosines become sums.

    Parameters
    ----------
    expression : sympy expression
    symbols : sequence of sympy.Symbol
        One for each column.

    Raises
    ------
    ValueError
        If the expression is not a sum of product units.
    """
    import sympy
    from sympy.simplify.fu import TR8

    columns = {symbol: index for index, symbol in enumerate(symbols)}
    expanded = sympy.expand(expression, power_exp=False, log=False)
    while expanded.has(sympy.sin, sympy.cos):
        before, expanded = expanded, sympy.expand(TR8(expanded), power_exp=False, log=False)
        if expanded == before:
            break
    expanded = expanded.replace(
        lambda e: isinstance(e, sympy.log) and e.args[0].is_Mul and not e.args[0].is_number,
        lambda e: sympy.expand_log(e, force=True),
    )
    sums: dict[tuple[Factor, ...], complex] = {}
    for product in sympy.Add.make_args(sympy.expand_mul(expanded, deep=False)):
        coefficient, factors = _product(product, columns)
        sums[factors] = sums.get(factors, 0) + coefficient
    terms = [Term(c if c.imag else c.real, factors) for factors, c in sums.items() if c]
    return tuple(sorted(terms, key=lambda term: (len(term.factors), sorted(term.variables))))


def _number(expression: Any) -> Any:
    if not (expression.is_number and expression.is_finite):
        raise ValueError(f"{expression} is not a finite number")
    value = complex(expression)
    return value if value.imag else value.real


def _product(product: Any, columns: dict[Any, int]) -> tuple[complex, tuple[Factor, ...]]:
    import sympy

    coefficient, product = product.as_independent(*columns, as_Add=False)
    # Each function of a variable, as the degree and winding of its polar form.
    polar_forms = {sympy.Abs: (1, 0), sympy.sign: (0, 1), sympy.conjugate: (1, -1)}
    powers: dict[int, tuple[complex, complex]] = {}
    others: list[Factor] = []
    parts, growth = list(sympy.Mul.make_args(product)), sympy.Integer(0)
    for part in parts:
        base, exponent = part.as_base_exp()
        if not part.has(*columns):
            coefficient *= part
        elif isinstance(part, sympy.cos | sympy.sin):
            others.append(_wave(part, columns))
        elif isinstance(part, sympy.exp):
            growth += exponent
        elif isinstance(part, sympy.log) and (inside := _bare(part.args[0])) in columns:
            others.append(Logarithm((columns[inside],), inside != part.args[0]))
        elif base.is_Add and len(base.args) == 2 and exponent == -1:
            saturation, divisor = _saturation(base, columns)
            others.append(saturation)
            parts += sympy.Mul.make_args(1 / divisor)
        elif base in columns or (base.func in polar_forms and base.args[0] in columns):
            column = columns[base if base in columns else base.args[0]]
            form, w = polar_forms.get(base.func, (1, 1)), _number(exponent)
            degree, winding = powers.get(column, (0, 0))
            powers[column] = (degree + w * form[0], winding + w * form[1])
        else:
            raise ValueError(f"{part} is not a power of one variable")
    if growth != 0:
        offset, rates = _linear(growth, columns)
        coefficient *= sympy.exp(offset)
        others.append(Exponential(tuple(rates), tuple(rates.values())))

    factors: list[Factor] = []
    for column, (degree, winding) in sorted(powers.items()):
        if winding == degree:
            factors += [Power(column, degree)] if degree else []
        elif winding == 0:
            factors.append(AbsPower(column, degree))
        elif winding == 1 and not degree.imag and product.has(sympy.sign):
            factors.append(SignedPower(column, degree))
        else:
            factors += [Power(column, winding), AbsPower(column, degree - winding)]
    return _number(coefficient), (*factors, *others)


def _bare(expression: Any) -> Any:
    import sympy

    return expression.args[0] if isinstance(expression, sympy.Abs) else expression


def _linear(
    expression: Any, columns: dict[Any, int], *, in_logs: bool = False
) -> tuple[float, dict[int, float]]:
    """The offset and the slopes of a real sum of the variables, or of their logarithms."""
    import sympy

    offset, rest = expression.as_independent(*columns, as_Add=True)
    slopes: dict[int, float] = {}
    for part in sympy.Add.make_args(rest):
        slope, inside = part.as_independent(*columns, as_Add=False)
        if in_logs:
            inside = _bare(inside.args[0]) if isinstance(inside, sympy.log) else None
        if inside not in columns or not (slope.is_real and offset.is_real):
            raise ValueError(f"{expression} is not a sum of the variables or of their logarithms")
        slopes[columns[inside]] = slopes.get(columns[inside], 0) + _number(slope)
    return _number(offset), dict(sorted(slopes.items()))


def _wave(wave: Any, columns: dict[Any, int]) -> Cosine | LogCosine:
    import sympy

    in_logs = wave.has(sympy.log)
    phase, frequencies = _linear(wave.args[0], columns, in_logs=in_logs)
    phase += SINE if isinstance(wave, sympy.sin) else 0
    kind = LogCosine if in_logs else Cosine
    return kind(tuple(frequencies), tuple(frequencies.values()), phase)


def _saturation(denominator: Any, columns: dict[Any, int]) -> tuple[Saturation, Any]:
    """Write a + b as divisor · (constant + unit), where the unit has no coefficient."""
    first, second = sorted(denominator.args, key=lambda part: len(part.free_symbols))
    weight, factors = _product((second / first).powsimp(), columns)
    unit = Term(1.0, factors)
    plain = not unit.cosines and all(isinstance(shape, Exponential) for shape in unit.shapes)
    if weight.imag or weight.real <= 0 or not plain:
        raise ValueError(f"1/({denominator}) is not a saturation, 1/(K + unit) with K > 0")
    rates = {j: a for e in unit.shapes for j, a in zip(e.variables, e.constants, strict=True)}
    variables = tuple(sorted(unit.variables))
    exponents = tuple(float(unit.powers.get(j, (0, 0))[0].real) for j in variables)
    absolute = any(isinstance(factor, AbsPower) for factor in factors)
    saturation = Saturation(
        variables, exponents, tuple(rates.get(j, 0.0) for j in variables), 1 / weight.real, absolute
    )
    return saturation, first * weight.real
