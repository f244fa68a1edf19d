"""The right-hand side for one state at a time.

A solver asks for single states, where NumPy's overhead would be most of the cost. This works on
Python numbers instead.
"""

import cmath
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcutools.dynamics._signals import Signal
from pcutools.terms import (
    SINE,
    Cosine,
    Equations,
    Exponential,
    Logarithm,
    LogCosine,
    Polar,
    Shape,
    is_integer,
)

VectorField = Callable[[float, np.ndarray], Any]
_Feature = Callable[[list[Any]], Any]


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
    n_states = len(equations)
    n_columns = n_states + sum(signal.samples.shape[1] for signal in signals)
    slots: dict[Any, int] = {}
    features: list[_Feature] = []

    def slot(key: Any, feature: _Feature) -> int:
        if key not in slots:
            slots[key] = n_columns + len(features)
            features.append(feature)
        return slots[key]

    products = []
    for row, terms in enumerate(equations):
        for term in terms:
            indices = [slot(cosine, _cosine(cosine)) for cosine in term.cosines]
            indices += [slot(shape, _shape(shape, complex_state)) for shape in term.shapes]
            for j, polar in term.powers.items():
                if polar.degree == polar.winding and polar.degree in (1, 2, 3, 4):
                    indices += [j] * int(polar.degree.real)
                elif complex_state:
                    indices.append(slot((j, polar), _complex_power(j, polar)))
                else:
                    indices.append(slot((j, polar), _real_power(j, polar, widths)))
            products.append((row, np.asarray(term.coefficient).item(), indices))
    inputs = [signal.at for signal in signals]

    def rates(time: float, state: np.ndarray) -> list[Any]:
        values = state.tolist()
        for at in inputs:
            values += at(start + float(time))
        try:
            for feature in features:
                values.append(feature(values))
        except (ArithmeticError, ValueError):
            return [math.nan] * n_states
        result = [0.0] * n_states
        for row, product, indices in products:
            for index in indices:
                product *= values[index]
            result[row] += product
        return result

    def paired_rates(time: float, state: np.ndarray) -> np.ndarray:
        return np.array(rates(time, np.ascontiguousarray(state).view(complex)), complex).view(float)

    return paired_rates if complex_state else rates


def _real_power(j: int, polar: Polar, widths: Sequence[float]) -> _Feature:
    w = float(polar.degree.real)
    if not is_integer(polar.winding):
        return lambda x: x[j] ** w if x[j] >= 0 else math.nan
    if polar.winding.real % 2 == 0:
        return lambda x: abs(x[j]) ** w
    if 0 <= w < 1 and j < len(widths):
        return lambda x: x[j] / math.hypot(x[j], widths[j]) ** (1 - w)
    if w == 0:
        return lambda x: x[j] and math.copysign(1, x[j])
    return lambda x: math.copysign(abs(x[j]) ** w, x[j])


def _complex_power(j: int, polar: Polar) -> _Feature:
    degree, winding = complex(polar.degree), complex(polar.winding)
    at_zero = 0.0 if degree.real > 0 or degree == 0 else math.nan

    def power(z: list[Any]) -> complex:
        if z[j] == 0:
            return at_zero
        log = cmath.log(z[j])
        return cmath.exp(degree * log.real + 1j * winding * log.imag)

    return power


def _cosine(cosine: LogCosine) -> _Feature:
    pairs = list(zip(cosine.variables, cosine.frequencies, strict=True))
    # Any bounded value serves at zero: the term is either zero there or has no limit.
    return lambda x: math.cos(cosine.phase + sum(b * math.log(abs(x[j]) or 1) for j, b in pairs))


def _shape(shape: Shape, complex_state: bool) -> _Feature:
    library: Any = cmath if complex_state else math

    def combination(weights: Sequence[float]) -> _Feature:
        pairs = [(j, float(k)) for j, k in zip(shape.variables, weights, strict=True) if k]
        return lambda x: sum([k * x[j] for j, k in pairs])

    if isinstance(shape, Cosine):
        angle = combination(shape.frequencies)
        if shape.phase == SINE:  # exact near zero, where a pendulum comes to rest
            return lambda x: library.sin(angle(x))
        return lambda x: library.cos(angle(x) + shape.phase)
    size: Any = abs if getattr(shape, "absolute", False) else lambda value: value
    if isinstance(shape, Logarithm):
        return lambda x: library.log(size(x[shape.variables[0]]))
    growth = combination(shape.rates)
    if isinstance(shape, Exponential):
        return lambda x: library.exp(growth(x))
    powers = [(j, float(n)) for j, n in zip(shape.variables, shape.exponents, strict=True) if n]
    raised: Any = pow if complex_state else math.pow

    def saturation(x: list[Any]) -> Any:
        try:
            unit = math.prod([raised(size(x[j]), n) for j, n in powers]) * library.exp(growth(x))
        except OverflowError:
            return 0.0
        return 1 / (shape.constant + unit)

    return saturation
