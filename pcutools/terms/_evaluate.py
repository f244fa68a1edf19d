"""Values of sums of terms, on many rows at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pcutools.terms._term import Equations, Polar, Term, is_complex, is_integer

_ENTRIES = 50_000  # terms times rows at a time, so that they stay in the cache
_FEW = 8000  # below so many, the number of NumPy calls matters more than their efficiency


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

    Parameters
    ----------
    equations : sequence of sequences of Term
    zero_wins : bool
        A term with a factor of exactly zero is zero even if another factor is infinite, as the
        product rule needs.
    """

    def __init__(self, equations: Equations, *, zero_wins: bool = False) -> None:
        terms = [term for equation in equations for term in equation]
        self._complex = is_complex(equations)
        self._n_equations, self._zero_wins = len(equations), zero_wins
        self._coefficients = np.array([term.coefficient for term in terms])[:, None]
        self._cosines = _Cosines(terms) if any(term.cosines for term in terms) else None
        self._shapes = [(i, shape) for i, term in enumerate(terms) for shape in term.shapes]
        # An empty equation gets no row of sums.
        sizes = np.array([len(equation) for equation in equations], int)
        self._filled = slice(None) if sizes.all() else np.flatnonzero(sizes)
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
        dtype = complex if self._complex or x.dtype.kind == "c" else float
        result = np.zeros((self._n_equations, len(x)), dtype)
        for part, sums in self.chunks(x, dtype):
            result[self._filled, part] = sums
        return result.T

    def chunks(self, x: np.ndarray, dtype: DTypeLike) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the rows, each with the (equations, rows) of those that have terms.

        Parameters
        ----------
        x : array of shape (rows, columns)
        dtype : dtype
            In which to compute.
        """
        if n_terms := len(self._coefficients):
            rows = max(1, _ENTRIES // max(n_terms, self._n_slots))
            for start in range(0, len(x), rows):
                part = slice(start, start + rows)
                with np.errstate(all="ignore"):
                    sums = self._sums(self._terms(np.asarray(x[part].T, dtype)))
                yield part, sums

    def _sums(self, values: np.ndarray) -> np.ndarray:
        if values.size < _FEW or values.shape[1] == 1:
            return np.add.reduceat(values, self._starts)
        return self._adder @ values

    @cached_property
    def _adder(self) -> Any:
        from scipy.sparse import csr_array

        n = len(self._coefficients)
        return csr_array((np.ones(n), np.arange(n), np.append(self._starts, n)))

    def _terms(self, x: np.ndarray) -> np.ndarray:
        table = np.empty((self._n_slots, x.shape[1]), x.dtype)
        table[0] = 1
        for place, variables, (degree, windings), winding in self._groups:
            if x.dtype.kind == "c":
                table[place] = _complex_power(x[variables], degree, windings)
            else:
                table[place] = _real_power(x[variables], degree, winding)
        if x.shape[1] * len(self._coefficients) < _FEW:
            values = np.multiply.reduce(table.take(self._slots, axis=0))
        else:
            values = table.take(self._slots[0], axis=0)
            for slots in self._slots[1:]:
                values *= table.take(slots, axis=0)
        values *= self._coefficients
        if self._zero_wins and not np.isfinite(values).all():
            values[(table == 0)[self._slots].any(axis=0)] = 0
        for i, shape in self._shapes:
            own = shape.value(x)
            values[i] = _times(values[i], own)
            if self._zero_wins:
                values[i, own == 0] = 0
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
