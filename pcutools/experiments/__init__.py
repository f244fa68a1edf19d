"""Benchmark systems, scoring against their true equations, and sweeps."""

from pcutools.experiments import systems
from pcutools.experiments._prediction import prediction_time
from pcutools.experiments._scoring import Score, score
from pcutools.experiments._sweep import sweep
from pcutools.experiments._sweep_result import Sweep
from pcutools.experiments._system import System
from pcutools.experiments._trials import Cell, Trial

__all__ = [
    "Cell",
    "Score",
    "Sweep",
    "System",
    "Trial",
    "prediction_time",
    "score",
    "sweep",
    "systems",
]
