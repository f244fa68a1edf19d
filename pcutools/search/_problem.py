"""The one least-squares problem that every task becomes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pcutools.search._features import Features
from pcutools.search._rows import well_spread

_ROUNDING = 1e-20  # of the targets' sum of squares
_DECADES = 1e3


@dataclass(frozen=True)
class Problem:
    """Minimise ``‖weights · (targets − operator Φ(x) c)‖² + offset``, for each equation.

    Attributes
    ----------
    features : how `x` enters the units Φ.
    x : (samples, variables), where the units are evaluated, or (samples, equations, variables) if
        each equation has variables of its own.
    targets, weights : (equations, rows).
    operator : (1 or equations, samples, rows), or None when rows are samples.
    floor : (equations,), the sum of squares that the data's precision accounts for.
    offset : (equations,), the sum of squares in rows that have been projected away.
    rows : how many rows there are, those projected away included.
    count : (equations,), how many independent observations they are worth.
    errors_known : rows have been divided by their expected errors, so noise leaves 1 in each.
    """

    features: Features
    x: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    operator: np.ndarray | None
    floor: np.ndarray
    offset: np.ndarray
    rows: int
    count: np.ndarray
    errors_known: bool = False

    @classmethod
    def pointwise(
        cls,
        features: Features,
        x: np.ndarray,
        targets: np.ndarray,
        *,
        errors: np.ndarray | None = None,
        count: float = np.inf,
    ) -> Problem:
        """Fit `targets` at the samples themselves, to within `errors` or else to rounding."""
        zeros, known = np.zeros(len(targets)), errors is not None
        weights = np.ones(targets.shape) if errors is None else 1 / errors
        floor = zeros + len(x) if known else _ROUNDING * (np.abs(targets) ** 2).sum(axis=1)
        counts = zeros + min(count, len(x))
        return cls(features, x, targets, weights, None, floor, zeros, len(x), counts, known)

    @property
    def n_equations(self) -> int:
        return len(self.targets)

    def evened(self) -> Problem:
        """Weigh unweighted rows by their size where a few large targets would drown the others."""
        size = np.abs(self.targets)
        low, high = np.quantile(size, [0.15, 0.9], axis=1, keepdims=True)
        if not (wide := (low > 0) & (high > _DECADES * low)).any():
            return self
        weights = np.where(wide, 1 / np.where(wide, size + low, 1), 1.0)
        return replace(self, weights=weights, floor=_ROUNDING * ((size * weights) ** 2).sum(axis=1))

    def thinned(self, rows: int) -> Problem:
        """About `rows` well-spread rows of a pointwise problem."""
        n = len(self.x)
        if self.operator is not None or n <= 1.25 * rows:
            return self
        kept = np.zeros(n, bool)
        kept[well_spread(~kept, rows)] = True
        kept[self.x.real.argmin(axis=0)] = kept[self.x.real.argmax(axis=0)] = True
        keep = np.flatnonzero(kept)
        return replace(
            self,
            x=self.x[keep],
            targets=self.targets[:, keep],
            weights=self.weights[:, keep],
            floor=self.floor * len(keep) / n,
            rows=len(keep),
            count=np.minimum(self.count, len(keep)),
        )
