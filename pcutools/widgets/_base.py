"""What the explorer and the workbench have in common."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Self

import ipywidgets as widgets
import traitlets

from pcutools.model import Model
from pcutools.widgets._cell import when_cell_ends
from pcutools.widgets._equations import EquationPanel
from pcutools.widgets._guide import Guide
from pcutools.widgets._parts import Message
from pcutools.widgets._worker import Worker


class ModelWidget(widgets.VBox):
    """A model on screen, which workers replace while they hold one lock."""

    model = traitlets.Instance(Model, allow_none=True)
    _leave_cell: Callable[[], None] = staticmethod(lambda: None)
    _workers: Sequence[Worker] = ()  # in the order in which they hand work on

    def __init__(self, guide: Guide, **panel: bool) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self.message = Message(guide)
        self.equations = EquationPanel(self._lock, guide, **panel)
        self._leave_cell = when_cell_ends(self._halt)
        self.add_class("pcu")

    @property
    def latex(self) -> str:
        """What Copy LaTeX copies."""
        return self.equations.copy_latex.text

    @property
    def code(self) -> str:
        """What Copy code copies."""
        return self.equations.copy_code.text

    def wait(self, timeout: float | None = None) -> Self:
        """Block until all reading, fitting and drawing is done, and return this widget.

        Parameters
        ----------
        timeout : float, optional
            The seconds to wait for each of these steps, before `TimeoutError` is raised.
        """
        for worker in self._workers:
            worker.wait(timeout)
        return self

    def close(self) -> None:
        """Stop all work, and remove the widget."""
        self._leave_cell()
        for worker in self._workers:
            worker.stop()
        super().close()

    def _halt(self) -> None:
        """Stop all work, and leave the widget fit for use: another cell may still show it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
