"""Noticing that the notebook cell which made a widget has run again, or is gone."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from IPython import get_ipython


def when_cell_ends(callback: Callable[[], object]) -> Callable[[], None]:
    """Call back once, and return a function that calls this off.

    Nothing happens outside a kernel, or with a frontend that does not say which cell it runs.
    """
    shell: Any = get_ipython()

    def request() -> dict[str, Any]:
        return shell.get_parent().get("metadata", {}) if hasattr(shell, "kernel") else {}

    if (own := request().get("cellId")) is None:
        return lambda: None

    def before_cell(_: object) -> None:
        if own in (request().get("cellId"), *request().get("deletedCells", ())):
            leave()
            callback()

    def leave() -> None:
        with suppress(ValueError):
            shell.events.unregister("pre_run_cell", before_cell)

    shell.events.register("pre_run_cell", before_cell)
    return leave
