"""Differential equations from data, in one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from pcutools.adam import Adam
from pcutools.discovery._posed import pose
from pcutools.discovery._routes import discovered
from pcutools.discovery._settings import searching
from pcutools.model import Model


def discover(
    data: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    order: int | str = "auto",
    constraints: Any = None,
    n_units: int | None = None,
    factors: str = "auto",
    method: str | Adam = "search",
    device: str | torch.device = "auto",
    seed: int = 0,
) -> Model:
    """Find the simplest differential equations that the data supports.

    Each right-hand side is a sum of products of powers. The exponents are learned, and the
    noise is estimated, so there is no library, threshold or noise level to choose.

    Parameters
    ----------
    data : array, DataFrame, Trajectories, path, or a list of these
        (samples, variables) for each run, real or complex. NaN marks a missing value.
    t : float, sequence, list of sequences or str, optional
        A step, the times, the times of each run, or the name of a column. It is needed unless
        `data` carries its times or there are `derivatives`.
    derivatives : like `data`, optional
        The rate of each variable at each sample. Rows then need no order.
    inputs : names, arrays or a mapping, optional
        Known signals that get no equation: names of columns (``"t"`` is time), values shaped
        like `data`, or a mapping from name to values, to one number per run, or to a function
        of time. They are taken as exact.
    names : sequence of str, optional
        A name per column of `data`.
    order : {"auto", 1, 2}
        With 2, find x'' in terms of x and x' from positions alone. ``"auto"`` chooses by the
        evidence. It is 1 with `derivatives`, for complex data and for Adam.
    constraints : Constraints, or a mapping from variable to Constraints, optional
        Prior knowledge, for all equations or for those named.
    n_units : int, optional
        The most terms that an equation may have, which for Adam is the network's width. The
        default is 16.
    factors : {"auto", "power"}
        ``"auto"`` also tries sines, exponentials, logarithms and saturations, on real data where
        powers leave structure or need unusual terms. ``"power"`` keeps to powers.
    method : {"search", "adam"} or Adam
        ``"adam"`` is the product-unit paper's way: it trains a network from a random start. It
        is slower than the search and finds less. An `Adam` instance changes its settings.
    device : {"auto", "cpu", "cuda"}
        ``"auto"`` takes a GPU when there is one and the problem is large enough to gain.
    seed : int
        The same seed and data give the same model.

    Returns
    -------
    Model
        Check its ``status``: a law of another kind, or one that needs a variable which
        was not measured, can only be approximated.

    Examples
    --------
    >>> t = np.linspace(0, 5, 200)
    >>> print(discover(3 * np.exp(-0.5 * t), t, names=["x"]))
    x' = -0.5 x
    """
    posed = pose(data, t, derivatives=derivatives, inputs=inputs, names=names, order=order)
    with searching(
        posed.layout["names"],
        posed.columns,
        constraints=constraints,
        n_units=n_units,
        factors=factors,
        method=method,
        device=device,
        seed=seed,
    ) as task:
        return discovered(posed, task)
