"""What equations do: their solutions, Lyapunov exponents and fixed points."""

from pcutools.dynamics._batch import integrate_many
from pcutools.dynamics._fixed_points import FixedPoint, fixed_points
from pcutools.dynamics._integrate import Solution, integrate
from pcutools.dynamics._lyapunov import Spectrum, lyapunov_spectrum
from pcutools.dynamics._prediction import departure_times
from pcutools.dynamics._signals import Signal, interpolate, sample_function

__all__ = [
    "FixedPoint",
    "Signal",
    "Solution",
    "Spectrum",
    "departure_times",
    "fixed_points",
    "integrate",
    "integrate_many",
    "interpolate",
    "lyapunov_spectrum",
    "sample_function",
]
