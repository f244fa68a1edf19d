"""What each study measures on one data set with one method."""

from __future__ import annotations

import warnings
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pcutools.cells._dyngen import dyngen_cells
from pcutools.cells._emt import emt_jacobian
from pcutools.cells._emt_cells import FORMS, emt_cells
from pcutools.cells._expression import Expression
from pcutools.cells._fields import Jacobians
from pcutools.cells._infer import infer
from pcutools.cells._neighbours import order_cells
from pcutools.cells._result import Inference
from pcutools.cells._scores import score_network
from pcutools.cells._trends import MEASURES, Trend

TOLERANCE = 0.3  # in TGF0
_RESOLUTION = 0.3
_MIDWAY = {"first": 1.0, "second": 2.6}  # the levels of N-cadherin at the two transitions


def true_jacobian(data: Expression) -> Jacobians:
    """The EMT circuit's exact Jacobian at each cell of `emt_cells`, as a `method` for `infer`.

    Parameters
    ----------
    data : Expression
        What `infer` prepares from all nine species.
    """
    if "tgf" not in data.obs or len(data.genes) != 9:
        raise ValueError("The true Jacobian is known only for all nine species of emt_cells.")
    state, tgf = np.hstack([data.unspliced, data.spliced]), data.obs["tgf"].to_numpy()
    return Jacobians(lambda cells: emt_jacobian(state[cells], tgf[cells]), state.shape[1])


@lru_cache(maxsize=16)
def _simulated(source: str, n_cells: int, seed: int, **sizes: Any) -> AnnData:
    simulate: Any = emt_cells if source in FORMS else dyngen_cells
    return simulate(source, n_cells, seed, **sizes)


@lru_cache(maxsize=16)
def _ordered(source: str, n_cells: int, seed: int, resolution: float) -> AnnData:
    """Both simulators put the earliest cell first, which is the root."""
    with warnings.catch_warnings():
        # Static cells sit in three separate states. What that does to pseudotime is measured.
        warnings.filterwarnings("ignore", "The cells fall into")
        return order_cells(_simulated(source, n_cells, seed), resolution=resolution, seed=seed)


def _fitted(method: Any, adata: AnnData, seed: int, **options: Any) -> Inference:
    clusters = "leiden" if "tgf" in adata.obs else None  # the paper takes dyngen as one cluster
    return infer(adata, method, seed=seed, clusters=clusters, **options)


def ordering(method: None, seed: int, *, source: str, n_cells: int) -> dict[str, Any]:
    adata = _ordered(source, n_cells, seed, _RESOLUTION)
    tgf, pseudotime = adata.obs["tgf"], adata.obs["dpt_pseudotime"]
    row = {"spearman": tgf.corr(pseudotime, "spearman"), "pearson": tgf.corr(pseudotime)}
    marker = np.sort(adata.layers["spliced"][:, -1])
    for name, level in _MIDWAY.items():
        dose = tgf.iloc[min(int(np.searchsorted(marker, level)), n_cells - 1)]
        near = pseudotime[(tgf - dose).abs() < 0.1]
        row |= {f"{name}_tgf": dose, f"{name}_pseudotime": near.median(), f"{name}_sd": near.std()}
    shown = slice(None, None, 1 + n_cells // 400)
    return row | {"tgf": tgf.to_numpy()[shown], "pseudotime": pseudotime.to_numpy()[shown]}


def _profile(trend: Trend, n_cells: int, step: int) -> dict[str, Any]:
    """The trend's columns, and each window's place in the order of cells, from 0 to 1."""
    middle = np.arange(len(trend.table)) * step + len(trend.windows[0]) / 2
    return {"position": middle / n_cells} | {
        name: trend.table[name].to_numpy() for name in MEASURES
    }


def _peak_doses(trend: Trend, source: str) -> dict[str, float]:
    """The dose at the highest peak below and above the boundary, and at the highest of all."""
    # A ramp delays both transitions, but cannot bring the second before its fold.
    boundary = 1.5 if source == "static" else 2.0
    doses = trend.peaks().sort_values("mean_leading", ascending=False)["tgf"]
    sides = {"first": doses[doses < boundary], "second": doses[doses >= boundary], "highest": doses}
    return {name: next(iter(side), np.nan) for name, side in sides.items()}


def transition(
    method: Any,
    seed: int,
    *,
    source: str = "dynamic",
    n_cells: int = 2000,
    window: int = 100,
    step: int = 50,
    resolution: float = _RESOLUTION,
) -> dict[str, Any]:
    adata = _ordered(source, n_cells, seed, resolution)
    ours, truth = (
        _fitted(m, adata, seed).trend(window=window, step=step, covariates=["tgf"])
        for m in (method, true_jacobian)
    )
    found, true = _peak_doses(ours, source), _peak_doses(truth, source)
    row: dict[str, Any] = {}
    for name, target in (("first", "first"), ("second", "second"), ("highest", "second")):
        row[f"{name}_peak"] = found[name]
        row[f"{name}_found"] = bool(abs(found[name] - true[target]) <= TOLERANCE)
    row["correlation"] = correlation(ours.table["mean_leading"], truth.table["mean_leading"])
    row["n_peaks"] = len(ours.peaks())
    return row | _profile(ours, n_cells, step) | {"tgf": ours.table["tgf"].to_numpy()}


def correlation(first: Any, second: Any) -> float:
    """Pearson's, and NaN for a flat trend."""
    if min(np.ptp(first), np.ptp(second)) < 1e-9:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


def gene_count(
    method: Any, seed: int, *, genes: int, n_cells: int, adata: AnnData | None, **_: Any
) -> dict[str, Any]:
    adata = _ordered("linear", n_cells, seed, _RESOLUTION) if adata is None else adata
    trend = infer(adata, method, genes=genes, seed=seed).trend(max_cells=200)
    return {"n_peaks": len(trend.peaks())} | _profile(trend, adata.n_obs, 50)


def spectrum(method: Any, seed: int, *, source: str, **sizes: Any) -> dict[str, Any]:
    """Quantiles of the mean Jacobian's spectrum and, as ``cell_…``, of some single cells'."""
    n_cells, n_each = sizes.pop("n_cells"), sizes.pop("per_cell")
    # The two backbones get different seeds, or they would share their targets' wiring.
    result = _fitted(
        method, _simulated(source, n_cells, 2 * seed + (source == "cycle"), **sizes), seed
    )
    row = result.spectrum().quantiles()
    if n_each:
        single = result.spectrum(per_cell=True, max_cells=n_each).quantiles()
        row |= {f"cell_{name}": values for name, values in single.items()}
    return row


def recovery(method: Any, seed: int, *, source: str, n_cells: int, **sizes: Any) -> dict[str, Any]:
    emt = source in FORMS
    adata = (
        _ordered(source, n_cells, seed, _RESOLUTION)
        if emt
        else _simulated(source, n_cells, seed, **sizes)
    )
    scores: pd.Series = score_network(_fitted(method, adata, seed), adata)
    return scores.to_dict()
