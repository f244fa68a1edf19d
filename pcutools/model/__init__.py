"""The model that a discovery returns, with its displays, exports and file format."""

from pcutools.model._alternatives import Alternatives
from pcutools.model._file import load
from pcutools.model._model import Model
from pcutools.model._report import FitReport, Noise

__all__ = ["Alternatives", "FitReport", "Model", "Noise", "load"]
