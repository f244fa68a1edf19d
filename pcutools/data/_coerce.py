"""Accept data in every form that the entry points take."""

from collections.abc import Sequence
from typing import Any

from ._trajectories import Trajectories


def as_trajectories(
    data: Any, t: Any = None, *, names: Sequence[str] | None = None, derivatives: Any = None
) -> Trajectories:
    """Return ``data`` as ``Trajectories``."""
    return Trajectories(data, t, names=names, derivatives=derivatives)
