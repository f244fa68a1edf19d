"""Integration of equations given as terms."""

from pcutools.dynamics._integrate import Solution, integrate
from pcutools.dynamics._signals import Signal, interpolate, sample_function

__all__ = ["Signal", "Solution", "integrate", "interpolate", "sample_function"]
