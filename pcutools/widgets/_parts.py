"""Small pieces that both widgets are laid out from."""

from __future__ import annotations

import io
from collections.abc import Iterable
from html import escape
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from pcutools.model._printer import printable
from pcutools.widgets._guide import Guide
from pcutools.widgets._worker import Job

SEVERAL = "Ctrl-click or ⌘-click to choose several, or none"
_DPI = 150


def styled[Widget: widgets.DOMWidget](widget: Widget, *names: str) -> Widget:
    """Give a widget classes of the style sheet."""
    for name in names:
        widget.add_class(f"pcu-{name}")
    return widget


def flag(widget: widgets.DOMWidget, name: str, on: object) -> None:
    """Switch a class of the style sheet on or off."""
    (widget.add_class if on else widget.remove_class)(f"pcu-{name}")


def row(*children: widgets.Widget) -> widgets.Box:
    """Controls side by side, which wrap when the page is narrow."""
    return styled(widgets.Box(children), "row")


def fitted(width: int) -> dict[str, Any]:
    """The arguments for a control of `width` pixels whose label takes only the room it needs."""
    return {"layout": {"width": f"{width}px"}, "style": {"description_width": "initial"}}


def count(number: object, noun: str) -> str:
    """Write a number of things."""
    return f"{number} {noun}{'s' * (number != 1)}"


def behind(gap: float) -> str:
    """Say what it means to score so much above another model, in −2 ln of the evidence."""
    grades = ((2, "as good"), (6, "a little worse"), (10, "worse"))
    return next((words for limit, words in grades if gap < limit), "much worse")


def paragraphs(lines: Iterable[tuple[str, str]]) -> str:
    """Write (kind, text) pairs as HTML in which the text is inert, also to MathJax."""
    body = "".join(f'<p class="pcu-{kind}">{_lines(text)}</p>' for kind, text in lines if text)
    return body and f'<div class="pcu-message tex2jax_ignore mathjax_ignore">{body}</div>'


def _lines(text: str) -> str:
    """Further lines quote a mistake in an equation, with a mark that has to stay beneath it."""
    first, *quoted = (escape(printable(line)) for line in text.split("\n"))
    return first + "".join(f"<samp>{line}</samp>" for line in quoted)


class Message(widgets.HTML):
    """A line of plain words, which takes no room when it is empty."""

    text = ""

    def __init__(self, guide: Guide | None = None) -> None:
        super().__init__()
        self._guide = guide

    def say(self, text: str = "", kind: str = "note", *, about: str = "") -> None:
        """Replace the text. With a guide, it names controls and opens them. `about` leads it."""
        if self._guide is not None:
            self._guide.point(text, self)
            text = self._guide.words(text)
        text = about + text
        self.text, self.value = text, paragraphs([(kind, text)])

    def fail(self, error: Exception, *, about: str = "") -> None:
        """Show an error. The package's own already say what to do."""
        if isinstance(error, OSError) and error.filename:
            self.say(f"{error.strerror}.", "error", about=f"{error.filename} cannot be opened: ")
        elif isinstance(error, ValueError | TypeError | OSError):
            self.say(str(error), "error", about=about)
        else:
            self.say(f"This failed unexpectedly: {type(error).__name__}: {error}", "error")


class Picture(widgets.Image):
    """A figure as a PNG, hidden until there is one."""

    def __init__(self) -> None:
        super().__init__(format="png")
        self.clear()

    def draw(self, figure: Figure, job: Job) -> None:
        """Show a job's figure, at a size at which its text matches the controls'."""
        png = render(figure)
        pixels = int.from_bytes(png[16:20], "big")
        with job.showing(), self.hold_sync():
            self.value, self.width = png, str(round(pixels * 88 / _DPI))
            flag(self, "gone", False)
            flag(self, "stale", False)

    def fade(self) -> None:
        """Hide the figure, and keep its place for the next."""
        flag(self, "stale", True)

    def clear(self) -> None:
        """Remove the figure."""
        with self.hold_sync():
            self.value = b""
            flag(self, "gone", True)


def render(figure: Figure, format: str = "png") -> bytes:
    """Return a figure as a file. A PNG is transparent, so that it suits either theme."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, dpi=_DPI, transparent=format == "png")
    return buffer.getvalue()
