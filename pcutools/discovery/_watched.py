"""`discover` for a caller that shows the progress itself, and may want to stop it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pcutools.adam import Adam
from pcutools.discovery._posed import pose
from pcutools.discovery._routes import discovered
from pcutools.discovery._settings import searching
from pcutools.model import Model


def discover_watched(
    data: Any,
    tick: Callable[[], object],
    *,
    inputs: Sequence[str] | None = None,
    order: int | str = "auto",
    n_units: int | None = None,
    method: str | Adam = "search",
    seed: int = 0,
) -> Model:
    """Return what `discover` does. `tick` is called after each round, and stops it by raising."""
    posed = pose(data, inputs=inputs, order=order)
    with searching(
        posed.layout["names"],
        posed.columns,
        constraints=None,
        n_units=n_units,
        factors="auto",
        method=method,
        device="auto",
        seed=seed,
    ) as task:
        return discovered(posed, replace(task, tick=tick))
