"""Delay maps from data, in one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import torch

from pcutools.adam import Adam
from pcutools.data import as_trajectories
from pcutools.discovery._inputs import with_inputs
from pcutools.discovery._settings import searching
from pcutools.maps._delays import FEWEST_ROWS, Series
from pcutools.maps._solver import MapSolver
from pcutools.maps._spikes import saturated_samples, spiked_samples
from pcutools.model import DelayMap
from pcutools.model._history import even_step, table

_MOST_COLUMNS = 3000


def discover_map(
    data: Any,
    t: Any = None,
    *,
    lags: int | Sequence[int] | None = None,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    n_units: int | None = None,
    factors: str = "auto",
    method: str | Adam = "search",
    device: str | torch.device = "auto",
    seed: int = 0,
) -> DelayMap:
    """Find a map from earlier samples to the next, for forecasting.

    Delayed samples stand in for whatever was not measured. A law that fits exactly is returned
    as soon as it is found. Otherwise the lags, the size and the kind of map are chosen by how
    well it runs on its own output in held-out blocks, and the winner is refitted to all the data.

    Parameters
    ----------
    data : array, DataFrame, Trajectories, path, or a list of these
        (samples, variables) for each run, evenly spaced. NaN marks a missing value.
    t : float, sequence, list of sequences or str, optional
        As in `discover`. A map needs no times, but its forecasts carry them on if there are any.
    lags : int or sequence of int, optional
        How far back the map may look, or the lags that it may use; 1 is the latest sample.
        ``lags=1`` is an ordinary map. By default up to 100 samples, or more for a slow rhythm.
    inputs : names, arrays or a mapping, optional
        Known signals, as in `discover`. They are delayed like the variables.
    names : sequence of str, optional
    n_units : int, optional
        The most terms in an equation or, for Adam, the width of its network.
    factors, device, seed
        As in `discover`.
    method : {"search", "adam"} or Adam
        With ``"adam"``, the lags are chosen as usual and Adam trains the units on them.

    Returns
    -------
    DelayMap
        A `CycleMap` for a steady rhythm. Its display gives the held-out error, and its ``status``
        is ``"no_law"`` if it forecasts no better than the mean.

    Examples
    --------
    >>> x = [0.2]
    >>> for _ in range(200):
    ...     x.append(3.9 * x[-1] * (1 - x[-1]))
    >>> model = pcu.discover_map(x, names=["x"])
    >>> print(str(model).splitlines()[0])
    x[n] = 3.9 x[n-1] - 3.9 x[n-1]^2
    >>> model.forecast(x, 10).shape
    (10, 1)
    """
    data, input_names = with_inputs(as_trajectories(data, t, names=names), inputs)
    states = [name for name in data.names if name not in input_names]
    blank = DelayMap([()] * len(states), states, inputs=input_names)
    series = Series([table(blank, data, run) for run in range(data.n_runs)], len(states))
    allowed = _checked_lags(lags, series)
    notes = []
    for find, fault in ((saturated_samples, "saturation"), (spiked_samples, "spikes")):
        rows = np.flatnonzero(flags := find(series))
        if len(rows) and (mended := series.without(flags)).suffices(max(allowed or [1])):
            series = mended
            notes.append(f"Left out: {len(rows)} sample(s) at {fault}. The first is row {rows[0]}.")
    lowest = np.nanmin(series.values.real, axis=0)
    layout = {
        "names": states,
        "inputs": input_names,
        "units": data.units,
        "dt": even_step(data.times, "data"),
        "nonnegative": [n for n, x in zip([*states, *input_names], lowest, strict=True) if x >= 0],
    }
    settings: dict[str, Any] = {
        "factors": factors,
        "method": method,
        "device": device,
        "seed": seed,
    }
    with searching(states, blank.columns, constraints=None, n_units=n_units, **settings) as task:
        model = MapSolver(series, task, layout, lags=allowed, n_units=n_units).solve(data)
    model.report = replace(model.report, notes=(*model.report.notes, *notes))
    return model


def _checked_lags(lags: Any, series: Series) -> Sequence[int] | None:
    """Return the lags in order, if the data is long enough for them."""
    listed = list(lags) if isinstance(lags, Iterable) else [1 if lags is None else lags]
    if not listed or not all(isinstance(lag, Integral) and int(lag) > 0 for lag in listed):
        raise ValueError(
            f"lags must be a whole number from 1, a sequence of them, or None; got {lags!r}."
        )
    longest = int(max(listed))
    if not series.suffices(longest):
        rows = (series.age >= longest).sum()
        fix = "Give fewer lags, or more data." if longest > 1 else "Give samples as rows."
        raise ValueError(
            f"data has too few points for lags={longest}: {rows} complete samples have that many "
            f"before them in their run, and at least {FEWEST_ROWS} are needed. {fix}"
        )
    chosen = sorted(set(map(int, listed))) if isinstance(lags, Iterable) else range(1, longest + 1)
    if len(chosen) * series.values.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"lags gives {len(chosen) * series.values.shape[1]} delayed variables, and the limit "
            f"is {_MOST_COLUMNS}. Resample to a lower rate, or list every few lags."
        )
    return None if lags is None else chosen
