"""Eigenvalues in windows along pseudotime."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from pcutools.cells._checks import one_of, whole
from pcutools.cells._fields import Field

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("mean_leading", "max_leading", "positive_share")
ROUNDING = 1e-12
_PSEUDOTIMES = ("dpt_pseudotime", "velocity_pseudotime", "latent_time")


@dataclass(frozen=True, eq=False)
class Trend:
    """Stability along pseudotime.

    Attributes
    ----------
    table : DataFrame
        A row per window: its median ``pseudotime``, the mean and the largest of its cells' leading
        real parts (``mean_leading``, ``max_leading``), and the share of all its eigenvalues with a
        positive real part (``positive_share``). ``stderr`` is the standard error of the mean
        over cells, which leaves out the error of the fit, and is 0 for SpliceJAC.
    windows : list of arrays
        The positions of each window's cells.
    """

    table: pd.DataFrame
    windows: list[np.ndarray]

    def peaks(self, measure: str = "mean_leading", *, prominence: float = 0.1) -> pd.DataFrame:
        """Return the rows of `table` at local maxima, the most prominent first.

        The column ``prominence`` is a peak's height above its surroundings, as a share of the
        measure's range. Peaks below the given `prominence` are left out, and so are peaks of the
        mean that rise by less than two standard errors, as a few stray cells can make them.

        Parameters
        ----------
        measure : {"mean_leading", "max_leading", "positive_share"}
        prominence : float
            From 0 to 1.
        """
        one_of("measure", measure, MEASURES)
        values = self.table[measure].to_numpy()
        span = max(float(np.ptp(values)), 1e3 * ROUNDING)
        noise = 2 * self.table["stderr"].to_numpy() * (measure == "mean_leading")
        least = np.maximum(prominence, noise / span)
        rows, found = find_peaks(values / span, prominence=least)
        peaks = self.table.iloc[rows].assign(prominence=found["prominences"])
        return peaks.sort_values("prominence", ascending=False, kind="stable")

    def plot(self, x: str = "pseudotime") -> Figure:
        """Draw each measure with its peaks, against pseudotime or a covariate.

        Parameters
        ----------
        x : str
            ``"pseudotime"``, or one of the ``covariates`` given to `Inference.trend`.
        """
        from pcutools.plots._cells import plot_trend

        one_of("x", x, self.table.columns.drop([*MEASURES, "stderr"]))
        return plot_trend(self.table, {name: self.peaks(name) for name in MEASURES}, x)

    def __repr__(self) -> str:
        peaks = self.peaks()
        listed = peaks.to_string(float_format="{:.3g}".format) if len(peaks) else "none"
        return f"Trend over {len(self.table)} windows. Peaks of mean_leading:\n{listed}"


def order_values(obs: pd.DataFrame, pseudotime: Any) -> np.ndarray:
    if pseudotime is None:
        pseudotime = next((name for name in _PSEUDOTIMES if name in obs), None)
        if pseudotime is None:
            raise ValueError(
                "adata.obs had no pseudotime. Give pseudotime= a column or an array, or call "
                "cells.order_cells(adata, root) before infer."
            )
    if isinstance(pseudotime, str):
        numeric = obs.select_dtypes("number")
        one_of("pseudotime", pseudotime, numeric, where="the numeric columns of adata.obs")
        return numeric[pseudotime].to_numpy(float, na_value=np.nan)
    if np.shape(pseudotime) != (len(obs),):
        raise ValueError(f"pseudotime has shape {np.shape(pseudotime)} for {len(obs)} cells.")
    return np.asarray(pseudotime, float)


def _ordered(times: np.ndarray) -> np.ndarray:
    finite = np.flatnonzero(np.isfinite(times))
    return finite[np.argsort(times[finite], kind="stable")]


def windows(times: np.ndarray, window: int, step: int) -> list[np.ndarray]:
    order = _ordered(times)
    if whole("window", window, least=2) > len(order):
        raise ValueError(f"window is {window}, but {len(order)} cells have a pseudotime. Lower it.")
    starts = range(0, len(order) - window + 1, whole("step", step, least=1))
    return [order[start : start + window] for start in starts]


def trend(
    field: Field,
    obs: pd.DataFrame,
    pseudotime: Any,
    window: int,
    step: int,
    max_cells: int,
    covariates: Sequence[str],
) -> Trend:
    times = order_values(obs, pseudotime)
    groups = windows(times, window, step)
    columns = {"pseudotime": times}
    for name in [covariates] if isinstance(covariates, str) else covariates:
        one_of("covariates", name, obs.select_dtypes("number"), where="adata.obs, as numbers")
        columns[name] = obs[name].to_numpy(float, na_value=np.nan)
    if field.pooled:
        parts = [_leading(field.group_eigenvalues(cells)[None]) for cells in groups]
    else:
        order = _ordered(times)
        stride = min(window, -(-len(order) // whole("max_cells", max_cells, least=1)))
        sampled, values = order[::stride], np.full((len(obs), 2), np.nan)
        for part in np.array_split(sampled, 1 + len(sampled) // 1000):
            values[part] = _leading(field.eigenvalues(part))
        parts = [values[cells][~np.isnan(values[cells, 0])] for cells in groups]
    table = pd.DataFrame({n: [np.median(v[cells]) for cells in groups] for n, v in columns.items()})
    table[list(MEASURES)] = [(p[:, 0].mean(), p[:, 0].max(), p[:, 1].mean()) for p in parts]
    table["stderr"] = [p[:, 0].std() / np.sqrt(len(p)) for p in parts]
    return Trend(table.rename_axis("window"), groups)


def _leading(eigenvalues: np.ndarray) -> np.ndarray:
    real = eigenvalues.real
    return np.column_stack([real.max(axis=1), (real > ROUNDING).mean(axis=1)])
