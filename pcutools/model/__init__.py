"""The model that a discovery returns, with its displays, exports and file format."""

from pcutools.model._alternatives import Alternatives
from pcutools.model._cycle_map import CycleMap
from pcutools.model._delay_map import DelayMap
from pcutools.model._file import load
from pcutools.model._forecast import Forecast
from pcutools.model._model import Model
from pcutools.model._reactions import Reaction, Reactions
from pcutools.model._report import FitReport, LeftOut, Noise
from pcutools.model._simulation import Simulation
from pcutools.model._written import WrittenModel

__all__ = [
    "Alternatives",
    "CycleMap",
    "DelayMap",
    "FitReport",
    "Forecast",
    "LeftOut",
    "Model",
    "Noise",
    "Reaction",
    "Reactions",
    "Simulation",
    "WrittenModel",
    "load",
]
