"""Values and derivatives of sums of terms, on many rows at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcutools.terms._factors import LogCosine
from pcutools.terms._term import Equations, Polar, Term, is_complex, is_integer


def evaluate(equations: Equations, x: ArrayLike) -> np.ndarray:
    """Evaluate sums of terms.

    Parameters
    ----------
    equations : sequence of sequences of Term
    x : array of shape (n, m)

    Returns
    -------
    array of shape (n, len(equations))
        Complex if `x` or the equations are. NaN outside a term's domain, without a warning.
    """
    columns = _Columns(equations, x)
    result = np.zeros((len(equations), columns.n_rows), columns.x.dtype)
    with np.errstate(all="ignore"):
        for row, terms in zip(result, equations, strict=True):
            for term in terms:
                value = columns.product(term.coefficient, term.powers)
                for cosine in term.cosines:
                    value = _times(value, np.cos(columns.angle(cosine)))
                row += value
    return result.T


def differentiate(equations: Equations, x: ArrayLike, *, conjugate: bool = False) -> np.ndarray:
    """Differentiate sums of terms by every column.

    Parameters
    ----------
    equations : sequence of sequences of Term
    x : array of shape (n, m)
    conjugate : bool
        On complex data the result is the Wirtinger derivative ∂/∂z, or ∂/∂z̄ if this is set.
        On real data it has no effect.

    Returns
    -------
    array of shape (n, len(equations), m)
        The kink of |x| and the jump of sign(x) get the derivative 0.
    """
    columns = _Columns(equations, x)
    result = np.zeros((len(equations), len(columns.x), columns.n_rows), columns.x.dtype)
    with np.errstate(all="ignore"):
        for rows, terms in zip(result, equations, strict=True):
            for term in terms:
                for variable in term.variables:
                    rows[variable] += _partial(term, variable, columns, conjugate)
    return result.transpose(2, 0, 1)


class _Columns:
    """The data by column, with each power computed once."""

    def __init__(self, equations: Equations, x: ArrayLike) -> None:
        x = np.asarray(x)
        self.complex = np.iscomplexobj(x) or is_complex(equations)
        self.x = np.ascontiguousarray(x.T, dtype=complex if self.complex else float)
        self.n_rows = len(x)
        self._powers: dict[tuple[int, Polar], np.ndarray] = {}

    def power(self, variable: int, polar: Polar) -> np.ndarray:
        if (variable, polar) not in self._powers:
            compute = _complex_power if self.complex else _real_power
            self._powers[variable, polar] = compute(self.x[variable], *polar)
        return self._powers[variable, polar]

    def product(self, coefficient: complex, powers: dict[int, Polar]) -> Any:
        value: Any = coefficient
        for variable, polar in powers.items():
            value = value * self.power(variable, polar)
        return value

    def angle(self, cosine: LogCosine) -> np.ndarray:
        logs = np.log(np.abs(self.x[list(cosine.variables)]))
        return np.asarray(cosine.frequencies) @ logs + cosine.phase


def _real_power(x: np.ndarray, degree: complex, winding: complex) -> np.ndarray:
    if not is_integer(winding):
        return np.where(x < 0, np.nan, np.abs(x) ** degree)
    odd = winding.real % 2
    if degree == 1 and odd:
        return x
    if degree == 0 and odd:
        return np.sign(x)
    # pow() is many times slower on negative bases, so the sign is put back afterwards.
    magnitude = np.abs(x) ** degree
    return np.copysign(magnitude, x) if odd else magnitude


def _complex_power(z: np.ndarray, degree: complex, winding: complex) -> np.ndarray:
    if degree == winding and is_integer(degree):
        return z ** int(degree.real)
    value = np.exp(degree * np.log(np.abs(z)) + 1j * winding * np.angle(z))
    value[z == 0] = 0 if degree.real > 0 or degree == 0 else np.nan
    return value


def _times(factor: Any, other: Any) -> Any:
    """Multiply, letting an exact zero in `factor` win over an undefined `other`."""
    product = factor * other
    return product if np.isfinite(product).all() else np.where(factor == 0, 0, product)


def _partial(term: Term, variable: int, columns: _Columns, conjugate: bool) -> Any:
    others = dict(term.powers)
    degree, winding = others.pop(variable, (0, 0))
    # Differentiating lowers a polar power to another polar power, times a constant.
    if not columns.complex:
        slope, log_slope, lowered = degree, 1.0, Polar(degree - 1, winding - 1)
    elif conjugate:
        slope, log_slope, lowered = (degree - winding) / 2, 0.5, Polar(degree - 1, winding + 1)
    else:
        slope, log_slope, lowered = (degree + winding) / 2, 0.5, Polar(degree - 1, winding - 1)

    inner: Any = slope
    outer: Any = log_slope
    for cosine in term.cosines:
        angle = columns.angle(cosine)
        pairs = zip(cosine.variables, cosine.frequencies, strict=True)
        frequency = sum(b for column, b in pairs if column == variable)
        inner = inner * np.cos(angle) - outer * frequency * np.sin(angle)
        outer = outer * np.cos(angle)
    if not term.cosines and slope == 0:
        return 0
    own = columns.power(variable, lowered)
    own = _times(own, inner) if term.cosines else own * slope
    return _times(columns.product(term.coefficient, others), own)
