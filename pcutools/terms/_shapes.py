"""Factors beyond powers, for real variables: sines, exponentials, logarithms and saturations."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from pcutools.terms._calculus import differentiator, value_of
from pcutools.terms._expression import Expression

SINE = -math.pi / 2


@dataclass(frozen=True)
class _Shape(ABC):
    variables: tuple[int, ...]
    stderr: tuple[float, ...] | None = field(default=None, compare=False, kw_only=True)
    estimates: tuple[float, ...] | None = field(default=None, compare=False, kw_only=True)

    @property
    @abstractmethod
    def constants(self) -> tuple[float, ...]:
        """The factor's numbers, in the order of its fields."""

    @abstractmethod
    def value(self, x: np.ndarray) -> np.ndarray:
        """Evaluate the factor.

        Parameters
        ----------
        x : array of shape (columns, rows)
            All the model's columns.
        """

    def _combination(self, x: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
        return sum(weight * x[j] for j, weight in zip(self.variables, weights, strict=True))  # type: ignore[return-value]


@dataclass(frozen=True)
class Cosine(_Shape):
    """The factor cos(Σ k_j x_j + phase). A phase of −π/2 makes it a sine.

    Parameters
    ----------
    variables : tuple of int
        The columns of the x_j.
    frequencies : tuple of float
        The k_j.
    phase : float
        In radians.
    stderr, estimates : tuple of float, optional
        The standard errors of `constants`, and their values before rounding. Comparisons
        ignore both.
    """

    frequencies: tuple[float, ...]
    phase: float

    @property
    def constants(self) -> tuple[float, ...]:
        return (*self.frequencies, self.phase)

    def value(self, x: np.ndarray) -> np.ndarray:
        angle = self._combination(x, self.frequencies)
        return np.sin(angle) if self.phase == SINE else np.cos(angle + self.phase)


@dataclass(frozen=True)
class Exponential(_Shape):
    """The factor exp(Σ a_j x_j).

    Parameters
    ----------
    variables : tuple of int
        The columns of the x_j.
    rates : tuple of float
        The a_j.
    stderr, estimates : tuple of float, optional
        The standard errors of `constants`, and their values before rounding. Comparisons
        ignore both.
    """

    rates: tuple[float, ...]

    @property
    def constants(self) -> tuple[float, ...]:
        return self.rates

    def value(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._combination(x, self.rates))


@dataclass(frozen=True)
class Logarithm(_Shape):
    """The factor ln x of one variable.

    Parameters
    ----------
    variables : tuple of one int
        The column of x.
    absolute : bool
        Take the logarithm of the magnitude.
    stderr, estimates : optional
        Unused, since it has no constants.
    """

    absolute: bool = False

    @property
    def constants(self) -> tuple[float, ...]:
        return ()

    def value(self, x: np.ndarray) -> np.ndarray:
        (column,) = x[list(self.variables)]
        return np.log(np.abs(column) if self.absolute else column)


@dataclass(frozen=True)
class Saturation(_Shape):
    """The factor 1 / (constant + Π x_j^n_j · exp(Σ a_j x_j)).

    Times x^n it is a Hill term, and with a rate in place of the exponent a logistic one.

    Parameters
    ----------
    variables : tuple of int
        The columns of the x_j.
    exponents, rates : tuple of float
        The n_j and the a_j.
    constant : float
    absolute : bool
        Raise the magnitudes of the x_j to their powers.
    stderr, estimates : tuple of float, optional
        The standard errors of `constants`, and their values before rounding. Comparisons
        ignore both.
    """

    exponents: tuple[float, ...]
    rates: tuple[float, ...]
    constant: float
    absolute: bool = False

    @property
    def constants(self) -> tuple[float, ...]:
        return (*self.exponents, *self.rates, self.constant)

    def value(self, x: np.ndarray) -> np.ndarray:
        bases, exponents = x[list(self.variables)], np.array(self.exponents, float)[:, None]
        powers = ((np.abs(bases) if self.absolute else bases) ** exponents).prod(axis=0)
        return 1 / (self.constant + powers * np.exp(self._combination(x, self.rates)))


@dataclass(frozen=True)
class Formula(_Shape):
    """Any other factor of a written law.

    Parameters
    ----------
    variables : tuple of int
        The columns that it uses.
    expression : Expression
        In it, the name ``"k"`` stands for ``variables[k]``.
    stderr, estimates : optional
        Unused, since it has no constants.
    """

    expression: Expression

    @property
    def constants(self) -> tuple[float, ...]:
        return ()

    def value(self, x: np.ndarray) -> np.ndarray:
        columns = {str(k): x[j] for k, j in enumerate(self.variables)}
        return np.broadcast_to(value_of(self.expression, columns), x.shape[1:])

    def slope(self, k: int) -> "Formula":
        """Return the derivative by ``variables[k]``.

        Parameters
        ----------
        k : int
            A position in `variables`.
        """
        return Formula(self.variables, differentiator(str(k))(self.expression))


Shape = Cosine | Exponential | Logarithm | Saturation | Formula
