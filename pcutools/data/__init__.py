"""Measured data: runs in memory, files as instruments save them, and public recordings."""

from . import datasets
from ._coerce import as_trajectories
from ._read import read
from ._trajectories import Trajectories

__all__ = ["Trajectories", "as_trajectories", "datasets", "read"]
