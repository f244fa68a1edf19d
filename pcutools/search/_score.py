"""The score that decides between equations: misfit plus description length. Lower is better."""

from __future__ import annotations

import numpy as np

from pcutools.search._features import Features
from pcutools.search._problem import Problem

_PER_DEGREE = 1.5  # and as much again for leaving the first power, by far the commonest
_NEGATIVE = 4.0
_HALF = 6.0
_ABSOLUTE = 6.0  # |x|, x|x|, sign(x)
_NARROW = 12.0  # a variable that hardly changes can stand in for any slow drift
_FREE = 10.0
_WAVE = 10.0
_SHAPE = 10.0
_ORDINARY = 1.0


class Scorer:
    """Scores fits to one problem, in units of −2 ln probability."""

    def __init__(self, problem: Problem) -> None:
        self.features = problem.features
        self.offset = problem.offset
        squares = (np.abs(problem.targets * problem.weights) ** 2).sum(axis=1)
        self.total = np.maximum(squares + problem.offset, problem.floor + 1e-250)
        self.floor = np.maximum(problem.floor, 1e-28 * self.total + 1e-250)
        # A complex number is two real ones.
        self.reals = 2 if problem.features.is_complex else 1
        self.count = problem.count
        self.log_count = np.log(np.maximum(problem.count, 2.0))
        self.most_parameters = max(1, int(0.6 * problem.rows))

    def slope(self, equation: np.ndarray, parameters: np.ndarray | int) -> np.ndarray:
        """The score's change per e-fold of residual.

        Each parameter takes one observation away, which charges it for the digits that it
        must be given to.
        """
        count = self.count[equation]
        return self.reals * np.maximum(count - parameters, 0.4 * count)

    def misfit(
        self, equation: np.ndarray, rss: np.ndarray, parameters: np.ndarray | int
    ) -> np.ndarray:
        left = np.maximum(rss + self.offset[equation], self.floor[equation])
        return self.slope(equation, parameters) * np.log(left / self.total[equation])

    def per_unit(self, equation: np.ndarray) -> np.ndarray:
        return self.reals * self.log_count[equation] + 2.0

    def per_free(self, equation: np.ndarray) -> np.ndarray:
        return self.reals * self.log_count[equation] + _FREE


def exponent_length(
    features: Features, exponents: np.ndarray, odd: np.ndarray, signed: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The description length of each factor, less the price of being free."""
    value = exponents.real
    beyond = np.maximum(np.abs(value) - 1, 0)
    length = (
        2 * np.log(features.n_variables + 1)
        + _PER_DEGREE * (beyond + np.minimum(beyond, 1))
        + _NEGATIVE * (value < 0)
        + _HALF * (~free & (value % 1 != 0))
        + _ABSOLUTE * (signed & (free | (value % 2 != odd)))
    )
    return length * (free | (exponents != 0) | (odd != 0))


def unit_length(features: Features, weights: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The description length of each unit's factors."""
    m = features.n_exponents
    exponents = weights[..., :m]
    narrow = _NARROW * ((exponents != 0) & features.narrow[features.variable])
    if features.is_complex:
        never = np.zeros(m, bool)
        return (exponent_length(features, exponents, never, never, free) + narrow).sum(axis=-1)
    odd = weights[..., m : 2 * m]
    length = exponent_length(features, exponents, odd, features.signed, free[..., :m])
    at = features.layout
    length = (length + narrow + _WAVE * (weights[..., at.twist] != 0)).sum(axis=-1)
    length += _PER_DEGREE * np.maximum(np.count_nonzero(exponents, axis=-1) - 1, 0)
    if not features.rich:
        return length
    slots = np.arange(at.phase.start, at.width)
    length += constant_length(features, slots, weights[..., slots], free[..., slots]).sum(axis=-1)
    for block, price in (
        (at.frequency, _SHAPE),
        (at.rate, _SHAPE + 2),
        (at.log, _SHAPE + 2),
        (at.gate, _SHAPE),
    ):
        length += price * weights[..., block].any(axis=-1)
    return length


def constant_length(
    features: Features, slot: np.ndarray, value: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The description length of a shape's constants, less the price of being free."""
    at, variable = features.layout, features.layout.variable[slot]
    hill = (slot >= at.hill.start) & (slot < at.hill.stop)
    never = np.array(False)
    as_exponent = exponent_length(features, np.abs(value), never, never, free)
    # A learned constant is as ordinary as a coefficient, unlike a learned exponent.
    usual = np.isclose(np.abs(value), features.scales[variable]) | (value == 1) | (variable < 0)
    length = np.where(free, _ORDINARY - _FREE, 2 * _PER_DEGREE * ~usual)
    length = length + (variable >= 0) * 2 * np.log(features.n_variables + 1)
    length = (
        np.where(hill, as_exponent, length) + _NARROW * (variable >= 0) * features.narrow[variable]
    )
    return length * (free | (value != 0))
