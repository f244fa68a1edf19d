"""Accept data in every form that the entry points take."""

import os
from collections.abc import Sequence
from typing import Any

from ._inspect import Options
from ._read import read_files
from ._trajectories import Trajectories


def as_trajectories(
    data: Any, t: Any = None, *, names: Sequence[str] | None = None, derivatives: Any = None
) -> Trajectories:
    """Return ``data`` as ``Trajectories``, reading it first if it is a path or a list of paths.

    Parameters
    ----------
    data : path, array_like, DataFrame, Trajectories, or a list of these
    t : float, sequence, list of sequences or str, optional
        As in `Trajectories`. For a file, a text names its time column, and anything else replaces
        that column.
    names, derivatives : optional
        As in `Trajectories`.
    """
    if isinstance(data, Trajectories) and t is None and names is None and derivatives is None:
        return data
    items = list(data) if isinstance(data, list | tuple) else [data]
    if any(isinstance(item, str | os.PathLike) for item in items):
        # With times of the caller's own, any step keeps read from looking for a time column.
        options: dict[str, Any] = {"time": t} if isinstance(t, str | None) else {"dt": 1.0}
        data = [
            read_files(item, Options(**options, for_fit=True))
            if isinstance(item, str | os.PathLike)
            else Trajectories(item, t if isinstance(t, str) else None)
            for item in items
        ]
        t = None if isinstance(t, str) else t
    return Trajectories(data, t, names=names, derivatives=derivatives)
