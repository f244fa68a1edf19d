"""The EMT circuit of Tian et al. (2013), with an unspliced and a spliced level for each species.

The parameter values are those of cliffzhou92/STT (MIT licence). Units are µM and hours.
The species are TGF-β (T), snail mRNA (s), SNAIL (S), miR-34 (R3), zeb mRNA (z), ZEB (Z),
miR-200 (R2), E-cadherin (E) and N-cadherin (N).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from pcutools.cells._checks import one_of
from pcutools.cells._fields import network_frame, splicing_jacobian

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPECIES = ("T", "s", "S", "R3", "z", "Z", "R2", "E", "N")
DECAY = np.array([0.6, 0.09, 1.66, 0.035, 0.09, 1.66, 0.035, 0.5, 0.5])


def production(x: np.ndarray, tgf: np.ndarray | float, out: np.ndarray | None = None) -> np.ndarray:
    """The transcription rates F at spliced levels `x`. The first axis is the species."""
    rates = np.empty_like(x) if out is None else out
    snail_protein, zeb_protein = x[2] * x[2], x[5] * x[5]
    mir200 = 0.06**2 / (0.06**2 + x[6] * x[6])
    by_snail = 0.2**2 / (0.2**2 + snail_protein)
    adhesion = by_snail + 0.6 * 0.5**2 / (0.5**2 + zeb_protein)
    rates[0] = 0.06 + 1.2 * mir200
    rates[1] = 0.0306 - 0.03 * 1.6**2 / (1.6**2 + (x[0] + tgf) ** 2)
    rates[2] = 17 * 0.08**2 * x[1] / (0.08**2 + x[3] * x[3])
    rates[3] = 0.0012 + 0.012 / (1 + snail_protein * 0.15**-2 + zeb_protein * 0.36**-2)
    rates[4] = 0.063 - 0.06 * 3.5**2 / (3.5**2 + snail_protein)
    rates[5] = 17 * x[4] * mir200
    rates[6] = 0.0002 + 0.012 / (1 + snail_protein * 5.0**-2 + zeb_protein * 0.2**-2)
    rates[7] = adhesion
    rates[8] = 1.6 - adhesion
    return rates


def slopes(spliced: np.ndarray, tgf: np.ndarray | float) -> np.ndarray:
    """∂F/∂s, of shape (cells, targets, regulators), exact to rounding by a complex step."""
    step = 1e-30
    nudged = spliced.T[:, :, None] + 1j * step * np.eye(len(SPECIES))[:, None, :]
    return production(nudged, np.reshape(tgf, (-1, 1))).imag.transpose(1, 0, 2) / step


def emt_rates(state: ArrayLike, tgf: ArrayLike) -> np.ndarray:
    """Return the circuit's drift.

    Parameters
    ----------
    state : array of shape (18,) or (cells, 18)
        The unspliced levels, then the spliced ones.
    tgf : float or array of shape (cells,)
        The external dose TGF0.
    """
    rows, dose = _state(state, tgf)
    unspliced, spliced = np.split(rows, 2, axis=1)
    rates = np.hstack([production(spliced.T, dose).T - unspliced, unspliced - DECAY * spliced])
    return rates.reshape(np.shape(state))


def emt_jacobian(state: ArrayLike, tgf: ArrayLike) -> np.ndarray:
    """Return the exact Jacobian of `emt_rates`, of shape (18, 18) or (cells, 18, 18).

    Parameters
    ----------
    state, tgf
        As in `emt_rates`.
    """
    rows, dose = _state(state, tgf)
    matrices = splicing_jacobian(slopes(rows[:, len(SPECIES) :], dose), DECAY)
    return matrices[0] if np.ndim(state) == 1 else matrices


def _state(state: ArrayLike, tgf: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    rows, dose = np.atleast_2d(np.asarray(state, float)), np.asarray(tgf, float)
    if rows.ndim != 2 or rows.shape[1] != 2 * len(SPECIES):
        raise ValueError(
            f"state has shape {np.shape(state)}. Give 9 unspliced, then 9 spliced levels per cell."
        )
    if dose.shape not in ((), (len(rows),)):
        raise ValueError(f"tgf has shape {dose.shape}. Give one dose, or one for each cell.")
    return rows, dose


def emt_network() -> pd.DataFrame:
    """Return the circuit's 15 edges: +1 activates and −1 represses. Rows are targets."""
    return network_frame(np.sign(slopes(np.ones((1, len(SPECIES))), 1.0)[0]) + 0.0, SPECIES)


def _curve(zeb_protein: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steady state (cells, species) and its dose, at each level of ZEB.

    The production of ZEB rises with SNAIL, so one level of SNAIL balances it. The rest follows
    in closed form, and the curve needs no continuation.
    """
    x = np.ones((len(SPECIES), len(zeb_protein)))
    x[5] = zeb_protein
    low, high = np.zeros_like(zeb_protein), np.full_like(zeb_protein, 10.0)
    for _ in range(60):
        x[2] = (low + high) / 2
        x[[4, 6]] = (production(x, 0.0) / DECAY[:, None])[[4, 6]]
        above = production(x, 0.0)[5] > DECAY[5] * zeb_protein
        low, high = np.where(above, low, x[2]), np.where(above, x[2], high)
    x[[0, 3, 7, 8]] = (production(x, 0.0) / DECAY[:, None])[[0, 3, 7, 8]]
    x[1] = DECAY[2] * x[2] / production(x, 0.0)[2]
    room = (0.0306 - DECAY[1] * x[1]) / 0.03
    with np.errstate(invalid="ignore"):
        return x.T, 1.6 * np.sqrt(1 / room - 1) - x[0]


def _grid() -> np.ndarray:
    """Levels of ZEB, crowded near the level without SNAIL, where ZEB hardly responds to it."""

    def excess(level: float) -> float:
        x = np.zeros(len(SPECIES))
        x[5] = level
        x[[4, 6]] = (production(x, 0.0) / DECAY)[[4, 6]]
        return float(production(x, 0.0)[5] - DECAY[5] * level)

    return brentq(excess, 1e-3, 0.05, xtol=1e-17) + np.geomspace(1e-8, 3.2, 4000)


def _roots(function: np.ndarray, levels: np.ndarray) -> list[tuple[float, float]]:
    return [(levels[i], levels[i + 1]) for i in np.flatnonzero(function[:-1] * function[1:] < 0)]


def _table(levels: np.ndarray) -> pd.DataFrame:
    spliced, tgf = _curve(levels)
    spliced, tgf = spliced[np.isfinite(tgf)], tgf[np.isfinite(tgf)]
    leading = np.linalg.eigvals(splicing_jacobian(slopes(spliced, tgf), DECAY)).real.max(axis=1)
    table = pd.DataFrame(spliced, columns=SPECIES).assign(leading=leading, stable=leading < 0)
    table.insert(0, "tgf", tgf)
    return table


def emt_bifurcation() -> pd.DataFrame:
    """Return the curve of steady states, in order along it.

    Returns
    -------
    DataFrame
        The dose ``tgf``, each spliced level, the ``leading`` real part of the eigenvalues and
        ``stable``. The curve passes through negative doses, which are not physical.
    """
    return _table(_grid())


def emt_steady_states(tgf: float) -> pd.DataFrame:
    """Return every steady state at a dose from 0 to 6, with the columns of `emt_bifurcation`.

    Parameters
    ----------
    tgf : float
        The external dose TGF0.

    Examples
    --------
    >>> from pcutools import cells
    >>> int(cells.emt_steady_states(0.8)["stable"].sum())
    3
    """
    if not 0 <= tgf <= 6:
        raise ValueError(f"tgf must be between 0 and 6, got {tgf!r}.")
    levels = _grid()
    found = [
        brentq(lambda level: _curve(np.array([level]))[1][0] - tgf, *bracket, xtol=1e-16)
        for bracket in _roots(_curve(levels)[1] - tgf, levels)
    ]
    return _table(np.array(found))


def emt_folds() -> pd.DataFrame:
    """Return the four saddle-node points, with the columns of `emt_bifurcation`.

    In order: where a rising dose ends the epithelial state, where a falling dose ends the hybrid
    state, where a rising dose ends the hybrid state, and the end of the mesenchymal state, which
    lies at a negative dose.
    """
    curve = emt_bifurcation()
    found = [
        brentq(lambda level: _table(np.array([level]))["leading"][0], *bracket, xtol=1e-12)
        for bracket in _roots(curve["leading"].to_numpy(), curve["Z"].to_numpy())
    ]
    return _table(np.array(found)).assign(stable=False)


def plot_emt_bifurcation(species: str = "N") -> Figure:
    """Draw one species' steady states against the dose, with the folds.

    Parameters
    ----------
    species : {"T", "s", "S", "R3", "z", "Z", "R2", "E", "N"}
    """
    from pcutools.plots._cell_studies import plot_bifurcation

    one_of("species", species, SPECIES)
    return plot_bifurcation(emt_bifurcation(), emt_folds(), species)
