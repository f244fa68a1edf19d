"""Repeated trials over a grid of settings."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import torch

from pcutools.adam import Adam
from pcutools.discovery._settings import adam_settings
from pcutools.experiments._sweep_result import Sweep
from pcutools.experiments._system import System
from pcutools.experiments._trials import Cell
from pcutools.search._rules import Rules


def sweep(
    system: System,
    *,
    n_points: int | Iterable[int] = 3000,
    n_trajectories: int | Iterable[int] = 1,
    n_units: int | Iterable[int | None] | None = None,
    noise: float | Iterable[float] = 0.0,
    trials: int = 10,
    method: str | Adam | Iterable[str | Adam] = "search",
    derivatives: bool | Iterable[bool] = False,
    device: str | torch.device = "auto",
    n_jobs: int | None = None,
    path: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: bool = True,
    run: bool = True,
) -> Sweep:
    """Find a system's equations again and again, over every combination of the settings.

    Parameters
    ----------
    system : System
    n_points, n_trajectories, noise, derivatives : a value or a list
        As in `System.sample`.
    n_units, method : a value or a list
        As in `discover`.
    trials : int
        Per combination. Trial i uses ``seed + i`` for its data and its fit in every one, so
        methods are compared on the same data.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int, optional
        The number of joblib workers; -1 takes all cores. Inside ``joblib.parallel_config`` the
        default is that backend's, such as a Dask cluster. It does not change the results.
    path : str or path, optional
        A file that receives each trial as it ends. Trials that it already holds are not run.
    seed : int
    progress : bool
        Show a progress bar.
    run : bool
        With False, return at once, and leave the work to `Sweep.run`.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> result = pcu.sweep(pcu.systems.lorenz63(), n_points=[100, 300], trials=3, progress=False)
    >>> result.summary("exact")["exact"].tolist()
    [1.0, 1.0]
    """
    if not isinstance(system, System):
        raise TypeError(
            f"system must be a System, such as systems.lorenz63(), got {type(system).__name__}."
        )
    methods = {_label(given): given for given in _listed("method", method)}
    units = [Rules.max_units if n is None else n for n in _listed("n_units", n_units)]
    axes: list[list[Any]] = [
        list(methods),
        _counts("n_points", n_points),
        _counts("n_trajectories", n_trajectories),
        _counts("n_units", units),
        _levels(noise),
        [bool(given) for given in _listed("derivatives", derivatives)],
    ]
    for name, value, least in (("trials", trials, 1), ("seed", seed, 0)):
        if not (isinstance(value, Integral) and value >= least):
            raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    cells = list(dict.fromkeys(itertools.starmap(Cell, itertools.product(*axes))))
    result = Sweep(system, cells, range(seed, seed + trials), methods=methods, path=path)
    return result.run(device=device, n_jobs=n_jobs, progress=progress) if run else result


def _listed(name: str, value: Any) -> list[Any]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise ValueError(f"{name} is empty. Give a value, or a list of at least one.")
    return values


def _counts(name: str, value: Any) -> list[int]:
    values = _listed(name, value)
    if not all(isinstance(n, Real) and float(n) >= 1 and n % 1 == 0 for n in values):
        raise ValueError(f"{name} must be positive whole numbers, got {value!r}.")
    return [int(n) for n in values]


def _levels(noise: Any) -> list[float]:
    values = _listed("noise", noise)
    if not all(isinstance(level, Real) and 0 <= float(level) < math.inf for level in values):
        raise ValueError(f"noise must be zero or more (0.05 is 5%), got {noise!r}.")
    return [float(level) for level in values]


def _label(method: str | Adam) -> str:
    adam = adam_settings(method)
    return "search" if adam is None else "adam" if adam == Adam() else repr(adam)
