"""The model of a recording: a law, its sensors and its noise, and the filter that runs it."""

from pcutools.statespace._law import TIME, WrittenLaw
from pcutools.statespace._noise import NoiseKind, NoiseModel
from pcutools.statespace._readings import Readings
from pcutools.statespace._space import Sensor, StateSpace

__all__ = ["TIME", "NoiseKind", "NoiseModel", "Readings", "Sensor", "StateSpace", "WrittenLaw"]
