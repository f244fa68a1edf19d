"""Notebook widgets. They call what a script could call, and compute nothing of their own."""

from pcutools.widgets._explorer import SweepExplorer
from pcutools.widgets._workbench import Workbench

__all__ = ["SweepExplorer", "Workbench"]
