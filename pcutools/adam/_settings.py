"""The settings of training by Adam."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real

import numpy as np

PERIOD = 50  # steps between merges, and between records of the loss


@dataclass(frozen=True, kw_only=True)
class Adam:
    """The settings of ``method="adam"``. Pass an instance as `method` to change them.

    Parameters
    ----------
    polish : bool
        False gives the paper's method. True finishes with the search's fitter, dropping units and
        snapping exponents where the fit allows. It never adds or restarts a unit.
    steps : int
        The most. They are split into attempts of at least 6750, each from a fresh random start.
        Training ends once every equation fits exactly, or has the same error from two starts.
    batch_size : int
    learning_rate : float
        The rate of the exponents at the start.
    on_loss : callable, optional
        Called every 50 steps with the step and an array of each trial's relative RMS error.
        An exception that it raises ends the training.

    Examples
    --------
    >>> pcu.Adam(polish=False)
    Adam(polish=False)
    """

    polish: bool = True
    steps: int = 13_500
    batch_size: int = 64
    learning_rate: float = 0.04
    on_loss: Callable[[int, np.ndarray], object] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name, least in (("steps", 3 * PERIOD), ("batch_size", 1)):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(
                    f"{name} must be a whole number of at least {least}, got {value!r}."
                )
        if not (isinstance(self.learning_rate, Real) and 0 < self.learning_rate < math.inf):
            raise ValueError(f"learning_rate must be positive, got {self.learning_rate!r}.")

    def __repr__(self) -> str:
        changed = [f for f in fields(self) if f.compare and getattr(self, f.name) != f.default]
        return f"Adam({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in changed)})"
