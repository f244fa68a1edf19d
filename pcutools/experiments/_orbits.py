"""Long orbits of a system and of a model of it, from one start."""

from functools import lru_cache

import numpy as np

from pcutools.dynamics import Solution, integrate
from pcutools.experiments._scoring import aligned
from pcutools.experiments._system import System
from pcutools.model import Model
from pcutools.terms import Equations

_STEPS = 3000
_RTOL = 1e-6  # enough for the shape of an attractor


def orbits(model: Model, system: System) -> tuple[np.ndarray, Solution, Solution]:
    """Return the times, the true orbit and the model's, with the variables of the truth."""
    return _times(system), _true_orbit(system), _orbit(aligned(model, system.truth), system)


def _times(system: System) -> np.ndarray:
    return np.linspace(0, min(system.dt * (_STEPS - 1), system.duration), _STEPS)


@lru_cache(maxsize=8)
def _true_orbit(system: System) -> Solution:
    return _orbit(system.truth.first_order_equations, system)


def _orbit(equations: Equations, system: System) -> Solution:
    t, start = _times(system), system._start(0)
    orbit = integrate(equations, start, t, signals=system.signals(t), rtol=_RTOL, max_steps=_STEPS)
    return Solution(orbit.values[:, : len(system.truth.names)], orbit.stopped_at, orbit.reason)
