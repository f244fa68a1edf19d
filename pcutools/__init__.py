"""Find the equations behind measured time series."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcutools import cells as cells
    from pcutools import widgets as widgets
    from pcutools.adam import Adam, ProductUnitNetwork
    from pcutools.data import Trajectories, datasets, read
    from pcutools.discovery._compare import compare
    from pcutools.discovery._constraints import Constraints
    from pcutools.discovery._discover import discover
    from pcutools.discovery._fit import fit
    from pcutools.discovery._regressor import ProductUnitRegressor
    from pcutools.experiments import System, prediction_time, score, sweep, systems
    from pcutools.maps._discover_map import discover_map
    from pcutools.model import DelayMap, Model, load
    from pcutools.plots._models import plot_models

__all__ = [
    "Adam",
    "Constraints",
    "DelayMap",
    "Model",
    "ProductUnitNetwork",
    "ProductUnitRegressor",
    "System",
    "Trajectories",
    "compare",
    "datasets",
    "discover",
    "discover_map",
    "fit",
    "load",
    "plot_models",
    "prediction_time",
    "read",
    "score",
    "sweep",
    "systems",
]

# Each name is imported on first use: reading a file or loading a model need not wait for torch.
_HOMES = {
    "data": ("Trajectories", "datasets", "read"),
    "model": ("DelayMap", "Model", "load"),
    "discovery._constraints": ("Constraints",),
    "discovery._discover": ("discover",),
    "maps._discover_map": ("discover_map",),
    "discovery._compare": ("compare",),
    "discovery._fit": ("fit",),
    "plots._models": ("plot_models",),
    "adam": ("Adam", "ProductUnitNetwork"),
    "discovery._regressor": ("ProductUnitRegressor",),
    "experiments": ("System", "prediction_time", "score", "sweep", "systems"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"pcutools.{home}"), name))
    if name.isalpha() and find_spec(f"pcutools.{name}"):
        return import_module(f"pcutools.{name}")
    raise AttributeError(f"module 'pcutools' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "cells", "widgets"]
