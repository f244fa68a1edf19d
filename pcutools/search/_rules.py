"""Prior knowledge, in the form that the search uses."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcutools.search._features import Features

LARGEST_EXPONENT = 12.0
# Units this close count as the same term, so that x^1.01 cannot stand in for a forbidden x.
_SAME_TERM = 0.2


@dataclass
class Rules:
    """What one equation may contain. Units are rows of weights, as in `Features`."""

    features: Features
    allowed: np.ndarray  # per exponent: may it be other than 0?
    lower: np.ndarray  # per exponent: its range when it is not 0
    upper: np.ndarray
    required: np.ndarray  # (units, width)
    forbidden: list[np.ndarray] = field(default_factory=list)
    signs: list[tuple[np.ndarray, float]] = field(default_factory=list)
    required_variables: list[int] = field(default_factory=list)
    max_units: int = 16
    least_hill: np.ndarray | float = 0.0  # per variable: the flattest gate, rising or falling
    awaits_shapes: bool = False  # is a term required that only a rich layout has?
    positive: bool = False  # must every term be positive, and every exponential decay?

    @classmethod
    def none(cls, features: Features) -> Rules:
        """Only what the data itself rules out."""
        lower = np.where(features.has_zero[features.variable], 0.0, -LARGEST_EXPONENT)
        if features.is_complex:
            lower[:] = -LARGEST_EXPONENT  # z^-1 |z|^2 is finite at 0; `admits` checks the sum
        upper = np.full(features.n_exponents, LARGEST_EXPONENT)
        return cls(features, features.usable.copy(), lower, upper, features.no_units)

    @cached_property
    def is_free(self) -> bool:
        """Does it rule out no more than the data does?"""
        none = Rules.none(self.features)
        same = all(
            (getattr(self, k) == getattr(none, k)).all() for k in ("allowed", "lower", "upper")
        )
        listed = len(self.required) or self.forbidden or self.signs or self.required_variables
        return same and not listed

    @property
    def bounds(self) -> np.ndarray:
        """(3, width): each weight's lower and upper bound, and its least size when it is not 0."""
        at = self.features.layout
        bounds = np.repeat([[-np.inf], [np.inf], [0.0]], at.width, axis=1)
        bounds[:2, at.exponent] = self.lower, self.upper
        bounds[:2, at.hill] = [[-LARGEST_EXPONENT], [LARGEST_EXPONENT]]
        bounds[1, at.rate] = 0 if self.positive else np.inf
        bounds[2, at.hill] = self.least_hill
        return bounds

    def admits(self, units: np.ndarray) -> np.ndarray:
        """Which of these units the equation may use."""
        exponents = units[:, : len(self.allowed)]
        real = exponents.real
        inside = ((real >= self.lower - 1e-9) & (real <= self.upper + 1e-9)) | (exponents == 0)
        good = inside.all(axis=1)
        features, m = self.features, self.features.n_variables
        if not self.allowed.all():
            used = exponents != 0 if features.is_complex else self._uses(units)
            good &= ~used[:, ~self.allowed].any(axis=1)
        if features.is_complex and features.has_zero.any():
            finite = (real[:, :m] + real[:, m:] > 0) | ~self._uses(units)
            good &= finite[:, features.has_zero].all(axis=1)
        if (hills := units[:, features.layout.hill]).any():
            # A gate on x / y has no value where both are 0.
            ratio = (hills > 0).any(axis=1) & (hills < 0).any(axis=1)
            good &= ~(ratio & hills[:, features.has_zero].any(axis=1))
            good &= ((np.abs(hills) >= self.least_hill - 1e-9) | (hills == 0)).all(axis=1)
        for unit in self.forbidden:
            good &= ~self._matches(units, unit)
        return good

    def demands(self, units: np.ndarray) -> list[np.ndarray]:
        """For each requirement, which of these units would meet it."""
        powers = slice(self.features.n_exponents)
        return [
            (units[:, powers] == unit[powers]).all(axis=1) & self._matches(units, unit)
            for unit in self.required
        ] + [self._uses(units)[:, j] for j in self.required_variables]

    def broken(self, units: np.ndarray, coefficients: np.ndarray, live: np.ndarray) -> np.ndarray:
        """How many rules each of B fitted equations breaks. Units are (B, K, width), if `live`."""
        flat = units.reshape(-1, units.shape[2])
        wrong = ~self.admits(flat).reshape(live.shape)
        wrong[:, : len(self.required)] = False
        if self.positive:
            wrong |= coefficients < 0
        for unit, sign in self.signs:
            actual = (coefficients * self.features.gain(units)).real
            if not self.features.is_complex:  # half a turn of a wave is a change of sign
                phase = self.features.layout.phase.start
                actual = actual * np.cos(units[..., phase] - unit[phase])
            wrong |= (sign * actual < 0) & self._matches(flat, unit).reshape(live.shape)
        count = (wrong & live).sum(axis=1) + (live.sum(axis=1) > self.max_units)
        for met in self.demands(flat):
            count += ~(met.reshape(live.shape) & live).any(axis=1)
        return count

    def _uses(self, units: np.ndarray) -> np.ndarray:
        """(units, variables): does any of the unit's weights involve the variable?"""
        variable = self.features.layout.variable
        return (units != 0) @ (variable[:, None] == np.arange(self.features.n_variables))

    def _matches(self, units: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """Are they the same term? The constants of a shape are fitted, so only its form counts."""
        at = self.features.layout
        same = np.abs(units - unit) < _SAME_TERM
        if self.features.rich:
            same[:, at.shapes] = (units[:, at.shapes] != 0) == (unit[at.shapes] != 0)
            same[:, at.hill] = np.sign(units[:, at.hill]) == np.sign(unit[at.hill])
            same[:, at.threshold] = True
        if not self.features.is_complex:  # a sine is no cosine, but any phase nearer to it is
            same[:, at.phase] = np.abs(np.cos(units[:, at.phase] - unit[at.phase])) > 0.7
        return same.all(axis=1)
