"""The features on which product units act."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcutools.search._layout import Layout, layout
from pcutools.search._unit_terms import to_term
from pcutools.terms import Term

# Stands for ln 0: any positive exponent gives exactly 0, and a zero exponent gives 1.
LOG_ZERO = -1e9


@dataclass(frozen=True)
class Features:
    """How the variables are turned into features.

    A unit is one row of weights, as `Layout` describes. Every variable is first divided by its
    scale, so that a change of units changes nothing.
    """

    scales: np.ndarray
    signed: np.ndarray  # takes both signs, or is complex
    negative: np.ndarray  # is never positive
    has_zero: np.ndarray
    varies: np.ndarray
    narrow: np.ndarray  # stays within a few per cent, so that its powers all look alike
    is_complex: bool
    rich: bool = False

    @classmethod
    def of(
        cls, x: np.ndarray, *, is_complex: bool = False, run: np.ndarray | None = None
    ) -> Features:
        """Describe the finite samples `x`, of shape (samples, variables).

        Given the `run` of each sample, a variable that changes sign within a run has a zero.
        """
        columns = np.ascontiguousarray(x.T)
        size = np.abs(columns)
        largest, smallest = size.max(axis=1), size.min(axis=1)
        scales = np.where(largest > 0, size.mean(axis=1), 1.0)
        travel = np.abs(columns - columns[:, :1]).max(axis=1)
        varies, narrow = travel > 1e-13 * largest, travel < 0.15 * largest
        below = columns.real.min(axis=1) < 0
        if is_complex or np.iscomplexobj(x):
            signed = below | columns.imag.any(axis=1)
            return cls(scales, signed, np.zeros_like(signed), smallest == 0, varies, narrow, True)
        above = columns.max(axis=1) > 0
        zero = smallest == 0
        if run is not None:
            zero |= (np.diff(columns < 0, axis=1) & (run[1:] == run[:-1])).any(axis=1)
        return cls(scales, below & above, below & ~above, zero, varies, narrow, False)

    @property
    def n_variables(self) -> int:
        return len(self.scales)

    @cached_property
    def variable(self) -> np.ndarray:
        """The variable that each exponent belongs to."""
        return np.tile(np.arange(self.n_variables), 2 if self.is_complex else 1)

    @cached_property
    def n_exponents(self) -> int:
        return len(self.variable)

    @cached_property
    def layout(self) -> Layout:
        return layout(self.n_variables, is_complex=self.is_complex, rich=self.rich)

    @cached_property
    def width(self) -> int:
        """The number of weights in a unit."""
        return self.layout.width

    @property
    def dtype(self) -> type:
        return complex if self.is_complex else float

    @cached_property
    def usable(self) -> np.ndarray:
        """Exponents that the data can tell from a coefficient and from each other."""
        if self.is_complex:
            return np.concatenate([self.varies, self.varies & self.signed])
        return self.varies

    def table(self, x: np.ndarray) -> np.ndarray:
        """The feature that each weight multiplies, of shape (width, samples)."""
        scaled = np.ascontiguousarray(x.T) / self.scales[:, None]
        size = np.abs(scaled)
        logs = np.log(size, out=np.full(size.shape, LOG_ZERO), where=size > 0)
        if self.is_complex:
            return np.concatenate([logs + 1j * np.angle(scaled + 0.0), logs])
        one = np.ones((1, len(x)))
        blocks = [logs, np.pi * (scaled < 0), logs, one]
        if self.rich:
            # The factor of a logarithm is 1 + log · (ln|x| − 1), with x in the data's own units.
            blocks += [scaled, scaled, logs + np.log(self.scales)[:, None] - 1, logs, scaled, one]
        return np.concatenate(blocks)

    def units(self, exponents: np.ndarray) -> np.ndarray:
        """Units with these exponents, in which whole powers are ordinary ones."""
        weights: np.ndarray = np.zeros((*exponents.shape[:-1], self.width), self.dtype)
        m = self.n_exponents
        weights[..., :m] = exponents
        if not self.is_complex:
            weights[..., m : 2 * m] = (exponents % 2 == 1) & self.signed
        return weights

    @property
    def no_units(self) -> np.ndarray:
        return np.zeros((0, self.width), self.dtype)

    def variables(self, weights: np.ndarray) -> list[int]:
        """The variables that these units involve."""
        return sorted({*self.layout.variable[weights.any(axis=0)].tolist()} - {-1})

    def gain(self, weights: np.ndarray) -> np.ndarray:
        """What turns the coefficients of units into those of terms in the data's own units."""
        exponents = weights[..., : self.n_exponents]
        gain = np.exp(-exponents @ np.log(self.scales)[self.variable])
        if self.is_complex:
            return gain
        return gain * (-1.0) ** ((exponents % 2 == 1) & self.negative).sum(axis=-1)

    def term(
        self,
        weights: np.ndarray,
        coefficient: complex,
        stderr: float | None = None,
        estimates: np.ndarray | None = None,
        errors: np.ndarray | None = None,
    ) -> Term:
        """Write one unit as a term in the data's own units.

        `estimates` and `errors` hold each weight's free estimate and its standard error. For
        the threshold, that is the relative error of the saturation's constant.
        """
        return to_term(self, self.widened(weights), coefficient, stderr, estimates, errors)

    def widened(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the plain layout, as rows of this one."""
        missing = self.width - rows.shape[-1]
        return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, missing)]) if missing else rows
