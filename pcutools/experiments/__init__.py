"""Benchmark systems, and scoring against their true equations."""

from pcutools.experiments import systems
from pcutools.experiments._scoring import Score, score
from pcutools.experiments._system import System

__all__ = ["Score", "System", "score", "systems"]
