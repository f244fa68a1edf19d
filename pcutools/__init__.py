"""Find the equations behind measured time series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pcutools.data import Trajectories, datasets, read
from pcutools.discovery import Constraints, discover, discover_map
from pcutools.experiments import System, prediction_time, score, sweep, systems
from pcutools.model import DelayMap, Model, load
from pcutools.training._adam import Adam
from pcutools.training._network import ProductUnitNetwork

if TYPE_CHECKING:
    from pcutools import cells as cells
    from pcutools import widgets as widgets
    from pcutools.discovery._regressor import ProductUnitRegressor

__all__ = [
    "Adam",
    "Constraints",
    "DelayMap",
    "Model",
    "ProductUnitNetwork",
    "ProductUnitRegressor",
    "System",
    "Trajectories",
    "datasets",
    "discover",
    "discover_map",
    "load",
    "prediction_time",
    "read",
    "score",
    "sweep",
    "systems",
]


def __getattr__(name: str) -> Any:
    # scikit-learn is slow to import, so the regressor waits until it is asked for.
    if name == "ProductUnitRegressor":
        from pcutools.discovery._regressor import ProductUnitRegressor

        return ProductUnitRegressor
    if name in ("cells", "widgets"):
        return import_module(f"pcutools.{name}")
    raise AttributeError(f"module 'pcutools' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
