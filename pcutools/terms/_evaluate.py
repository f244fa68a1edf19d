"""Values and derivatives of sums of terms, on many rows at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcutools.terms._factors import LogCosine
from pcutools.terms._term import Equations, Polar, Term, is_complex, is_integer

_ENTRIES = 200_000  # factors times rows at a time, so that they stay in the cache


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
    return Evaluator(equations)(x)


class Evaluator:
    """`evaluate`, laid out once for equations that are evaluated again and again.

    A call takes a few array operations however many terms there are, which is what iterating a
    map on a handful of rows needs.
    """

    def __init__(self, equations: Equations) -> None:
        terms = [term for equation in equations for term in equation]
        self._complex = is_complex(equations)
        self._n_equations = len(equations)
        self._coefficients = np.array([term.coefficient for term in terms])[:, None]
        self._cosines = _Cosines(terms) if any(term.cosines for term in terms) else None
        sizes = np.array([len(equation) for equation in equations], int)
        self._filled = np.flatnonzero(sizes)
        self._starts = (sizes.cumsum() - sizes)[self._filled]

        # Whole powers have fast paths of their own. The others differ only in how they treat signs.
        groups: dict[Any, dict[tuple[int, Polar], None]] = {}
        for term in terms:
            for variable, polar in term.powers.items():
                sign = polar.winding.real % 2 if is_integer(polar.winding) else None
                key = polar if is_integer(polar.degree) else sign
                groups.setdefault(key, {})[variable, polar] = None
        self._groups = []
        slots: dict[tuple[int, Polar], int] = {}
        for key, members in groups.items():
            variables, polars = zip(*members, strict=True)
            stacked = key if isinstance(key, Polar) else np.array(polars).T[:, :, None]
            place = slice(len(slots) + 1, len(slots) + 1 + len(members))
            self._groups.append((place, np.array(variables), stacked, polars[0].winding))
            slots |= {member: place.start + i for i, member in enumerate(members)}
        self._n_slots = len(slots) + 1
        # Slot 0 holds a 1, which pads the short terms.
        self._slots = np.zeros((max([1, *(len(t.powers) for t in terms)]), len(terms)), int)
        for i, term in enumerate(terms):
            self._slots[: len(term.powers), i] = [slots[power] for power in term.powers.items()]

    def __call__(self, x: ArrayLike) -> np.ndarray:
        """Map rows of shape (n, m) to (n, equations)."""
        x = np.asarray(x)
        x = x.astype(complex if self._complex or x.dtype.kind == "c" else float, copy=False)
        result = np.zeros((self._n_equations, len(x)), x.dtype)
        if self._slots.size:
            rows = max(1, _ENTRIES // self._slots.size)
            with np.errstate(all="ignore"):
                for start in range(0, len(x), rows):
                    part = slice(start, start + rows)
                    values = self._terms(x[part].T)
                    result[self._filled, part] = np.add.reduceat(values, self._starts)
        return result.T

    def _terms(self, x: np.ndarray) -> np.ndarray:
        table = np.empty((self._n_slots, x.shape[1]), x.dtype)
        table[0] = 1
        for place, variables, (degree, windings), winding in self._groups:
            if x.dtype.kind == "c":
                table[place] = _complex_power(x[variables], degree, windings)
            else:
                table[place] = _real_power(x[variables], degree, winding)
        values = np.multiply.reduce(table[self._slots]) * self._coefficients
        return values if self._cosines is None else _times(values, self._cosines(x))


class _Cosines:
    """The product of each term's cosines, from columns (m, n) to (terms, n)."""

    def __init__(self, terms: Sequence[Term]) -> None:
        # Terms with fewer cosines than the others are padded with cos(0).
        shape = max(len(term.cosines) for term in terms), len(terms)
        self._variables = sorted({j for t in terms for c in t.cosines for j in c.variables})
        place = {variable: i for i, variable in enumerate(self._variables)}
        self._frequencies = np.zeros((*shape, len(place)))
        self._phases = np.zeros((*shape, 1))
        for i, term in enumerate(terms):
            for k, cosine in enumerate(term.cosines):
                self._phases[k, i] = cosine.phase
                for j, frequency in zip(cosine.variables, cosine.frequencies, strict=True):
                    self._frequencies[k, i, place[j]] += frequency

    def __call__(self, x: np.ndarray) -> np.ndarray:
        logs = np.log(np.abs(x[self._variables]))
        if (finite := np.isfinite(logs)).all():
            angles = self._frequencies @ logs
        else:
            angles = self._frequencies @ np.where(finite, logs, 0)
            angles[(self._frequencies != 0) @ ~finite] = np.nan
        return np.multiply.reduce(np.cos(angles + self._phases))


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


def _angle(x: np.ndarray, cosine: LogCosine) -> np.ndarray:
    logs = np.log(np.abs(x[list(cosine.variables)]))
    return np.asarray(cosine.frequencies) @ logs + cosine.phase


def _real_power(x: np.ndarray, degree: Any, winding: complex) -> np.ndarray:
    """`degree` is a number, or a column with one for each row of `x`."""
    if not is_integer(winding):
        return np.where(x < 0, np.nan, np.abs(x) ** degree)
    odd = winding.real % 2
    if odd and not isinstance(degree, np.ndarray) and degree in (0, 1):
        return x if degree else np.sign(x)
    # pow() is many times slower on negative bases, so the sign is put back afterwards.
    magnitude = np.abs(x) ** degree
    return np.copysign(magnitude, x) if odd else magnitude


def _complex_power(z: np.ndarray, degree: Any, winding: Any) -> np.ndarray:
    if not isinstance(degree, np.ndarray) and degree == winding and is_integer(degree):
        return z ** int(degree.real)
    value = np.exp(degree * np.log(np.abs(z)) + 1j * winding * np.angle(z))
    if z.all():
        return value
    return np.where(z == 0, np.where((degree.real > 0) | (degree == 0), 0, np.nan), value)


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
        angle = _angle(columns.x, cosine)
        pairs = zip(cosine.variables, cosine.frequencies, strict=True)
        frequency = sum(b for column, b in pairs if column == variable)
        inner = inner * np.cos(angle) - outer * frequency * np.sin(angle)
        outer = outer * np.cos(angle)
    if not term.cosines and slope == 0:
        return 0
    own = columns.power(variable, lowered)
    own = _times(own, inner) if term.cosines else own * slope
    return _times(columns.product(term.coefficient, others), own)
