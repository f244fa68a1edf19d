"""Derivatives of sums of terms, which are sums of terms themselves."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pcutools.terms._evaluate import Evaluator
from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power
from pcutools.terms._shapes import SINE, Cosine, Exponential, Formula, Logarithm, Saturation, Shape
from pcutools.terms._term import Equations, Term, is_complex

_Product = tuple[complex, tuple[Factor, ...]]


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
        The kink of ``|x|`` and the jump of sign(x) get the derivative 0.
    """
    return Differentiator(equations, np.shape(x)[1])(x, conjugate=conjugate)


class Differentiator:
    """`differentiate`, laid out once for repeated use.

    Parameters
    ----------
    equations : sequence of sequences of Term
    n_columns : int
        Differentiate by the first so many columns.
    """

    def __init__(self, equations: Equations, n_columns: int) -> None:
        self._equations, self._n_columns = equations, n_columns
        self._layouts: dict[int, tuple[np.ndarray, Evaluator]] = {}

    def __call__(self, x: ArrayLike, *, conjugate: bool = False) -> np.ndarray:
        """Map rows of shape (n, m) to (n, equations, n_columns)."""
        x = np.asarray(x)
        turn = (-1 if conjugate else 1) if self._complex or x.dtype.kind == "c" else 0
        if turn not in self._layouts:
            self._layouts[turn] = self._layout(turn)
        places, evaluator = self._layouts[turn]
        shape = len(self._equations), self._n_columns
        result = np.zeros((len(x), math.prod(shape)), complex if turn else float)
        for part, values in evaluator.chunks(x, result.dtype):
            result[part, places] = values.T
        return result.reshape(len(x), *shape)

    @cached_property
    def _complex(self) -> bool:
        return is_complex(self._equations)

    def _layout(self, turn: int) -> tuple[np.ndarray, Evaluator]:
        entries: dict[int, list[Term]] = defaultdict(list)
        for row, terms in enumerate(self._equations):
            for term in terms:
                for j in term.variables:
                    for slope, factors in _partial(term, j, turn) if j < self._n_columns else ():
                        if slope:
                            entry = entries[row * self._n_columns + j]
                            entry.append(Term(term.coefficient * slope, factors))
        return np.array([*entries], int), Evaluator([*entries.values()], zero_wins=True)


def _partial(term: Term, j: int, turn: int) -> Iterator[_Product]:
    """Apply the product rule. `turn` is 0 for d/dx, 1 for ∂/∂z and −1 for ∂/∂z̄."""
    # Each power, and each logarithm, leaves a constant over x, z or z̄. That merges with the
    # term's own power, so the result is finite at zero wherever the true one is.
    over = (Power(j, 1), AbsPower(j, -2)) if turn < 0 else (Power(j, -1),)
    linear = 0 if turn < 0 else 1

    def constant(degree: complex, winding: complex) -> complex:
        return (degree + turn * winding) / 2 if turn else degree

    if j in term.powers:
        yield constant(*term.powers[j]), (*term.factors, *over)
    for i, factor in enumerate(term.factors):
        if not isinstance(factor, LogCosine | Shape):
            continue
        others = term.factors[:i] + term.factors[i + 1 :]
        for k in (k for k, variable in enumerate(factor.variables) if variable == j):
            if isinstance(factor, Cosine | LogCosine):
                sign, phase = (1, 0.0) if factor.phase == SINE else (-1, factor.phase + SINE)
                slope, wave = sign * factor.frequencies[k], replace(factor, phase=phase)
                if isinstance(factor, Cosine):
                    yield linear * slope, (*others, wave)
                else:
                    yield constant(slope, 0), (*others, wave, *over)
            elif isinstance(factor, Formula):
                yield linear, (*others, factor.slope(k))
            elif isinstance(factor, Exponential):
                yield linear * factor.rates[k], term.factors
            elif isinstance(factor, Logarithm):
                yield constant(1, not factor.absolute), (*others, *over)
            else:
                n, squared = factor.exponents[k], (*term.factors, factor, *_unit(factor))
                yield -linear * factor.rates[k], squared
                yield -constant(n, 0 if factor.absolute else n), (*squared, *over)


def _unit(saturation: Saturation) -> Iterator[Factor]:
    """Yield the factors of what a saturation adds to its constant."""
    kind = AbsPower if saturation.absolute else Power
    yield from map(kind, saturation.variables, saturation.exponents)
    if any(saturation.rates):
        yield Exponential(saturation.variables, saturation.rates)
