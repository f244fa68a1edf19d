"""The dense levels and velocities that an estimator sees."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pcutools.cells._checks import one_of


@dataclass
class Expression:
    """What an estimator is given. Matrices are (cells, genes), in float64.

    Attributes
    ----------
    genes : list of str
    spliced, unspliced : array
    obs : DataFrame
        A copy of the cells' annotations.
    clusters : dict from label to cell indices
    allowed : (targets, regulators)
        The edges that prior knowledge leaves open. No gene regulates itself.
    notes : list of str
        What was done to the data, and doubts. An estimator may add to them.
    given_velocity, given_gamma : optional
        The data's own velocities and decay rates. Read them through `velocity` and `gamma`.
    """

    genes: list[str]
    spliced: np.ndarray
    unspliced: np.ndarray
    obs: pd.DataFrame
    clusters: dict[Any, np.ndarray]
    allowed: np.ndarray
    notes: list[str] = field(default_factory=list)
    given_velocity: Any = None
    given_gamma: np.ndarray | None = None

    @cached_property
    def gamma(self) -> np.ndarray:
        """The decay rates that go with `velocity`: the data's, or else the steady-state slope."""
        if self.given_gamma is None:
            return self._steady_gamma
        return np.where(np.isfinite(self.given_gamma), self.given_gamma, self._steady_gamma)

    @cached_property
    def velocity(self) -> np.ndarray:
        """The data's velocities. Where it has none, or NaN, the steady-state estimate u − γ s."""
        steady = self.unspliced - self.gamma * self.spliced
        if self.given_velocity is None:
            self.notes.append("Velocities are the steady-state estimate u − γ s.")
            return steady
        given = dense(self.given_velocity)
        if count := int((~np.isfinite(given)).any(axis=0).sum()):
            self.notes.append(f"{count} genes had NaN velocities, which became u − γ s.")
        return np.where(np.isfinite(given), given, steady)

    @cached_property
    def _steady_gamma(self) -> np.ndarray:
        """The slope through the origin over the 5% of cells with the highest levels."""
        s, u = self.spliced, self.unspliced
        height = ratio(s, s.max(axis=0)) + ratio(u, u.max(axis=0))
        top = s * (height >= np.quantile(height, 0.95, axis=0))
        return ratio((top * u).sum(axis=0), (top * s).sum(axis=0))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, with 0 where the divisor is 0."""
    return above / np.where(below == 0, np.inf, below)


def dense(matrix: Any) -> np.ndarray:
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float, order="C")


def given_velocities(adata: AnnData, name: str | None, genes: np.ndarray) -> tuple[Any, Any]:
    """The data's own velocities and the decay rates that belong to them, or None for each."""
    if name is None:
        name = next((n for n in ("velocity", "velocity_S") if n in adata.layers), None)
        if name is None:
            return None, None
    one_of("velocity", name, adata.layers, where="adata.layers")
    columns = ["gamma"] if name == "velocity_S" else [f"{name}_gamma", "fit_gamma", "gamma"]
    if adata.uns.get("velocity_params", {}).get("mode") == "dynamical":
        columns.insert(0, "fit_gamma")
    found = (pd.to_numeric(adata.var[c], errors="coerce") for c in columns if c in adata.var)
    rates = (column.to_numpy(float, na_value=np.nan)[genes] for column in found)
    return adata.layers[name][:, genes], next(rates, None)
