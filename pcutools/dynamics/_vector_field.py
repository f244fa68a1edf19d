"""The right-hand side for one state at a time.

A solver asks for single states, where NumPy's overhead would be most of the cost. So the equations
are compiled to a function of Python numbers.
"""

import cmath
import math
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from pcutools.dynamics._signals import Signal
from pcutools.terms import Equations, Evaluator, Formula, Polar, Source
from pcutools.terms._calculus import FUNCTIONS, rounded_off
from pcutools.terms._expression import name
from pcutools.terms._source import PythonSpelling
from pcutools.terms._spelling import Spelt

VectorField = Callable[[float, np.ndarray], Any]


class _ScalarSpelling(PythonSpelling):
    def power(self, base: Spelt, exponent: Spelt) -> Spelt:
        return Spelt(f"pow({self.bound(base, 0)}, {self.bound(exponent, 0)})")


class _ScalarSource(Source):
    def __init__(self, variables: Sequence[str], n_rounded: int, *, complex_state: bool) -> None:
        super().__init__(variables, complex_state=complex_state)
        self.n_rounded = n_rounded

    def raised(self, base: str, exponent: complex) -> str:
        if exponent in (1, 2, 3, 4):
            return " * ".join([base] * int(exponent.real))
        # A fractional power of a negative real must fail, where ** would turn complex.
        return f"pow({base}, {self.number(exponent)})"

    def power(self, variable: int, polar: Polar) -> str:
        x, (degree, winding) = self.variables[variable], polar
        if variable < self.n_rounded and winding.real % 2 == 1 and 0 <= degree.real < 1:
            return f"({x} / hypot({x}, widths[{variable}]) ** {self.number(1 - degree)})"
        if variable < self.n_rounded and winding.real % 1 and degree.real > 0:
            # A tank that has run empty rests at zero, which a solver overshoots by its tolerance.
            return self.raised(f"(0.0 if -widths[{variable}] < {x} < 0 else {x})", degree)
        return super().power(variable, polar)

    def formula(self, factor: Formula) -> str:
        own = {str(k): self.variables[j] for k, j in enumerate(factor.variables)}
        widths = {
            str(k): name(f"widths[{j}]")
            for k, j in enumerate(factor.variables)
            if j < self.n_rounded
        }
        spell = _ScalarSpelling(own | {width.value: width.value for width in widths.values()})
        return f"({spell(rounded_off(factor.expression, widths))})"


def vector_field(
    equations: Equations,
    signals: Sequence[Signal],
    *,
    start: float,
    widths: Sequence[float],
    complex_state: bool,
) -> VectorField:
    """Build f(time since `start`, state), which is NaN outside the equations' domain.

    A complex state and its rate are laid out as pairs of real numbers. The jump of sign(x_j), and
    the infinite slope of its powers below 1, are rounded off over `widths[j]`. That turns the
    endless switching of dry friction into a stiff problem, which an implicit solver can cross.
    """
    d = len(equations)
    columns = [f"x{j}" for j in range(d)]
    lines = [f"{', '.join(columns)}, = state.tolist()"]
    for index, signal in enumerate(signals):
        own = [f"u{index}_{k}" for k in range(signal.samples.shape[1])]
        lines.append(f"{', '.join(own)}, = inputs[{index}](start + float(time))")
        columns += own
    source = _ScalarSource(columns, 0 if complex_state else d, complex_state=complex_state)
    values = {"inputs": [signal.at for signal in signals], "start": start, "widths": widths}
    rates = _compiled(equations, source, ["def function(time, state):", *lines], values)

    def paired_rates(time: float, state: np.ndarray) -> np.ndarray:
        return np.array(rates(time, np.ascontiguousarray(state).view(complex)), complex).view(float)

    return paired_rates if complex_state else rates


def scalar_function(
    equations: Equations, n_columns: int, *, complex_state: bool
) -> Callable[..., list[Any]]:
    """Build a function with a number for each column as its arguments."""
    columns = [f"x{j}" for j in range(n_columns)]
    source = _ScalarSource(columns, 0, complex_state=complex_state)
    return _compiled(equations, source, [f"def function({', '.join(columns)}):"], {})


def _compiled(
    equations: Equations, source: Source, opening: list[str], values: dict[str, Any]
) -> Callable[..., list[Any]]:
    """Finish the function whose `opening` lines define the variables of `source`."""
    lines = [*opening, "try:"]
    for row, terms in enumerate(equations):
        lines += [f"    {line}" for line in source.assignments(f"r{row}", terms)]
    lines += [
        # Python raises at zeros, overflows and the edge of the domain, and NumPy does not.
        "except (ArithmeticError, ValueError):",
        f"    return evaluator()([[{', '.join(source.variables)}]])[0].tolist()",
        f"return [{', '.join(f'r{row}' for row in range(len(equations)))}]",
    ]
    namespace = _scalar_functions(source.complex_state) | values
    namespace["evaluator"] = cache(lambda: Evaluator(equations))
    exec("\n    ".join(lines), namespace)
    return namespace["function"]


def _scalar_functions(complex_state: bool) -> dict[str, Any]:
    library = cmath if complex_state else math
    like_numpy = SimpleNamespace(
        **{f.array: getattr(library, key) for key, f in FUNCTIONS.items() if hasattr(library, key)},
        nan=math.nan,
        abs=abs,
        minimum=min,
        maximum=max,
        angle=cmath.phase,
        conj=lambda z: z.conjugate(),
        sign=lambda x: x and x / abs(x),
    )
    return {
        "np": like_numpy,
        "pow": pow if complex_state else math.pow,
        "hypot": math.hypot,
        # Any bounded cosine serves at zero: the term is either zero there or has no limit.
        "log_abs": lambda x: math.log(abs(x) or 1),
    }
