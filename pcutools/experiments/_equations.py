"""A user's sympy equations and inputs, as a model and as functions."""

from collections.abc import Callable, Mapping
from typing import Any

from pcutools.model import Model
from pcutools.model._arguments import TIME
from pcutools.terms import from_sympy


def function_of_time(source: Any, name: str) -> Callable[[float], Any]:
    """The input `name`, from a function, a number or an expression in t."""
    import sympy

    if isinstance(source, sympy.Expr | int | float | complex):
        expression = sympy.sympify(source, strict=True)
        if {symbol.name for symbol in expression.free_symbols} <= {TIME}:
            return sympy.lambdify([*expression.free_symbols] or [sympy.Symbol(TIME)], expression)
    elif callable(source):
        return source
    raise ValueError(
        f"inputs[{name!r}] must be a function of time or a sympy expression in t, got {source!r}."
    )


def parse(equations: Mapping[Any, Any], inputs: list[str]) -> Model:
    """The model with these right-hand sides. Time joins its inputs if they use it."""
    import sympy

    if not isinstance(equations, Mapping):
        raise TypeError(f"equations must be a dict from symbol to expression, got {equations!r}.")
    names = [str(key) for key in equations]
    for name, value in zip(names, equations.values(), strict=True):
        if not isinstance(value, sympy.Expr | int | float | complex):
            raise TypeError(
                f"equations[{name}] must be a sympy expression or a number, got {value!r}. "
                "Build it from sympy.symbols."
            )
    expressions = [sympy.sympify(value, strict=True) for value in equations.values()]
    used = {symbol.name: symbol for e in expressions for symbol in e.free_symbols}
    if TIME in used and TIME not in names:
        inputs = [*inputs, TIME]
    if unknown := sorted(set(used) - {*names, *inputs}):
        raise ValueError(
            f"equations uses {unknown} without defining them. Substitute a number for each, "
            "give it an equation, or list it in inputs."
        )
    symbols = [used.get(name, sympy.Symbol(name)) for name in (*names, *inputs)]
    parsed = []
    for name, expression in zip(names, expressions, strict=True):
        try:
            parsed.append(from_sympy(expression, symbols))
        except ValueError as error:
            raise ValueError(
                f"equations[{name}] is not a sum of product units: {error}. Rewrite it in powers "
                "of single variables; a known function of time can go in inputs."
            ) from None
    nonnegative = [symbol.name for symbol in symbols if symbol.is_nonnegative]
    return Model(parsed, names, inputs=inputs, nonnegative=nonnegative)
