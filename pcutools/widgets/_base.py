"""What the explorer and the workbench have in common."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Self

import ipywidgets as widgets
import traitlets

from pcutools.model import Model
from pcutools.widgets._equations import EquationPanel
from pcutools.widgets._parts import Message
from pcutools.widgets._worker import Worker


class ModelWidget(widgets.VBox):
    """A model on screen, which workers replace while they hold one lock."""

    model = traitlets.Instance(Model, allow_none=True)
    _workers: Sequence[Worker] = ()  # in the order in which they hand work on

    def __init__(self, *, uncertainty: bool) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self.message = Message()
        self.equations = EquationPanel(self._lock, uncertainty=uncertainty)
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
        """Block until all reading, fitting and drawing is done, and return this widget."""
        for worker in self._workers:
            worker.wait(timeout)
        return self

    def close(self) -> None:
        """Stop all work, and remove the widget."""
        for worker in self._workers:
            worker.stop()
        super().close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
