"""Differential equations from data, in one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from pcutools.adam import Adam
from pcutools.discovery._posed import Order, pose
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
    order: Order = "auto",
    per_run: bool | str = "auto",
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
        of time. They are taken as exact. The rate of one may enter a law too.
    names : sequence of str, optional
        A name per column of `data`.
    order : {"auto", 1, 2, 3}, or a mapping from variable to one of these
        With 2, find x'' in terms of x and x' from the readings of x alone. A state that was not
        measured raises the order of those that were. ``"auto"`` chooses for each variable by the
        evidence. It is 1 with `derivatives`, for complex data and for Adam.
    per_run : {"auto", True, False}
        Whether the constants differ between the runs, which all have the same terms. With
        ``"auto"`` the evidence decides that for each term.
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
    >>> model = pcu.discover(3 * np.exp(-0.5 * t), t, names=["x"])
    >>> print(model)  # doctest: +ELLIPSIS
    x' = -0.5 x
    ...
    >>> pcu.discover(pcu.datasets.lynx_hare()).terms.term.tolist()
    ['hare', 'hare lynx', 'lynx', 'hare lynx']
    """
    if not (isinstance(per_run, bool) or (isinstance(per_run, str) and per_run == "auto")):
        raise ValueError(f"per_run must be 'auto', True or False, got {per_run!r}.")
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
        return discovered(
            posed, replace(task, per_run=None if per_run == "auto" else bool(per_run))
        )
