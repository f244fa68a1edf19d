"""Factors beyond powers, for real variables: waves, exponentials, logarithms and saturations.

In each, `stderr` and `estimates` follow the factor's constants in the order of its fields.
They are the standard errors, and the values before snapping. Comparisons ignore both.
`value` and `slope` take the data by column, as (columns, rows).
"""

from dataclasses import dataclass, field

import numpy as np


def _combination(
    x: np.ndarray, variables: tuple[int, ...], weights: tuple[float, ...]
) -> np.ndarray:
    return np.asarray(weights) @ x[list(variables)]


@dataclass(frozen=True)
class Cosine:
    """The factor cos(Σ k_j x_j + phase). A phase of −π/2 makes it a sine."""

    variables: tuple[int, ...]
    frequencies: tuple[float, ...]
    phase: float
    stderr: tuple[float, ...] | None = field(default=None, compare=False)
    estimates: tuple[float, ...] | None = field(default=None, compare=False)

    def value(self, x: np.ndarray) -> np.ndarray:
        return np.cos(_combination(x, self.variables, self.frequencies) + self.phase)

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        frequency = self.frequencies[self.variables.index(variable)]
        return -frequency * np.sin(_combination(x, self.variables, self.frequencies) + self.phase)


@dataclass(frozen=True)
class Exponential:
    """The factor exp(Σ a_j x_j)."""

    variables: tuple[int, ...]
    rates: tuple[float, ...]
    stderr: tuple[float, ...] | None = field(default=None, compare=False)
    estimates: tuple[float, ...] | None = field(default=None, compare=False)

    def value(self, x: np.ndarray) -> np.ndarray:
        return np.exp(_combination(x, self.variables, self.rates))

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        return self.rates[self.variables.index(variable)] * self.value(x)


@dataclass(frozen=True)
class Logarithm:
    """The factor ln|x|."""

    variable: int

    @property
    def variables(self) -> tuple[int, ...]:
        return (self.variable,)

    def value(self, x: np.ndarray) -> np.ndarray:
        return np.log(np.abs(x[self.variable]))

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        return 1 / x[variable]


@dataclass(frozen=True)
class Saturation:
    """The factor 1 / (constant + Π |x_j|^n_j · exp(Σ a_j x_j)), with a positive constant.

    Times x^n it is a Hill term, and with a rate in place of the exponent a logistic one.
    """

    variables: tuple[int, ...]
    exponents: tuple[float, ...]
    rates: tuple[float, ...]
    constant: float
    stderr: tuple[float, ...] | None = field(default=None, compare=False)
    estimates: tuple[float, ...] | None = field(default=None, compare=False)

    def value(self, x: np.ndarray) -> np.ndarray:
        return 1 / (self.constant + self._unit(x, np.array(self.exponents)))

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        k, exponents = self.variables.index(variable), np.array(self.exponents)
        change = self.rates[k] * self._unit(x, exponents)
        if exponents[k]:
            lowered = exponents - (np.arange(len(exponents)) == k)
            change = change + exponents[k] * np.where(x[variable] < 0, -1, 1) * self._unit(
                x, lowered
            )
        value = self.value(x)
        return -np.where(value == 0, 0, change * value * value)

    def _unit(self, x: np.ndarray, exponents: np.ndarray) -> np.ndarray:
        powers = (np.abs(x[list(self.variables)]) ** exponents[:, None]).prod(axis=0)
        return powers * np.exp(_combination(x, self.variables, self.rates))


Shape = Cosine | Exponential | Logarithm | Saturation
