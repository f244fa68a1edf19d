"""Factors beyond powers, for real variables: waves, exponentials, logarithms and saturations.

In each, `stderr` and `estimates` follow its `constants`. They are the standard errors and the
values before snapping, and comparisons ignore both. `value` and `slope` take the data by column,
as (columns, rows).
"""

import math
from dataclasses import dataclass, field

import numpy as np

SINE = -math.pi / 2


@dataclass(frozen=True)
class _Shape:
    variables: tuple[int, ...]
    stderr: tuple[float, ...] | None = field(default=None, compare=False, kw_only=True)
    estimates: tuple[float, ...] | None = field(default=None, compare=False, kw_only=True)

    def _combination(self, x: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
        return sum(weight * x[j] for j, weight in zip(self.variables, weights, strict=True))  # type: ignore[return-value]


@dataclass(frozen=True)
class Cosine(_Shape):
    """The factor cos(Σ k_j x_j + phase). A phase of −π/2 makes it a sine."""

    frequencies: tuple[float, ...]
    phase: float

    @property
    def constants(self) -> tuple[float, ...]:
        return (*self.frequencies, self.phase)

    def value(self, x: np.ndarray) -> np.ndarray:
        angle = self._combination(x, self.frequencies)
        return np.sin(angle) if self.phase == SINE else np.cos(angle + self.phase)

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        frequency = self.frequencies[self.variables.index(variable)]
        return -frequency * np.sin(self._combination(x, self.frequencies) + self.phase)


@dataclass(frozen=True)
class Exponential(_Shape):
    """The factor exp(Σ a_j x_j)."""

    rates: tuple[float, ...]

    @property
    def constants(self) -> tuple[float, ...]:
        return self.rates

    def value(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self._combination(x, self.rates))

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        return self.rates[self.variables.index(variable)] * self.value(x)


@dataclass(frozen=True)
class Logarithm(_Shape):
    """The factor ln x of one variable, or ln|x| if `absolute`."""

    absolute: bool = False

    @property
    def constants(self) -> tuple[float, ...]:
        return ()

    def value(self, x: np.ndarray) -> np.ndarray:
        (column,) = x[list(self.variables)]
        return np.log(np.abs(column) if self.absolute else column)

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        return 1 / x[variable]


@dataclass(frozen=True)
class Saturation(_Shape):
    """The factor 1 / (constant + Π x_j^n_j · exp(Σ a_j x_j)), with |x_j| if `absolute`.

    Times x^n it is a Hill term, and with a rate in place of the exponent a logistic one.
    """

    exponents: tuple[float, ...]
    rates: tuple[float, ...]
    constant: float
    absolute: bool = False

    @property
    def constants(self) -> tuple[float, ...]:
        return (*self.exponents, *self.rates, self.constant)

    def value(self, x: np.ndarray) -> np.ndarray:
        return 1 / (self.constant + self._unit(x, np.array(self.exponents, float)))

    def slope(self, x: np.ndarray, variable: int) -> np.ndarray:
        k, exponents = self.variables.index(variable), np.array(self.exponents, float)
        change = self.rates[k] * self._unit(x, exponents)
        if exponents[k]:
            lowered = self._unit(x, exponents - (np.arange(len(exponents)) == k))
            change += exponents[k] * lowered * (np.sign(x[variable]) if self.absolute else 1)
        value = self.value(x)
        return -np.where(value == 0, 0, change * value * value)

    def _unit(self, x: np.ndarray, exponents: np.ndarray) -> np.ndarray:
        bases = x[list(self.variables)]
        powers = ((np.abs(bases) if self.absolute else bases) ** exponents[:, None]).prod(axis=0)
        return powers * np.exp(self._combination(x, self.rates))


Shape = Cosine | Exponential | Logarithm | Saturation
