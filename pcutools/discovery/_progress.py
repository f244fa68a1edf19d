"""A progress bar for work that lasts, which leaves nothing behind."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 2.0


class _CellLine:
    """A stream for tqdm that rewrites one line of a notebook's output.

    tqdm's own notebook bar is a widget, which a saved notebook reopens as an error.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if text.strip("\r"):  # tqdm clears its line with spaces
            self._handle.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)


def _opened(**options: Any) -> Any:
    """A bar in a notebook or on a terminal. In a log, it writes nothing."""
    from tqdm import tqdm

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return tqdm(file=_CellLine(), ncols=80, mininterval=0.5, leave=False, **options)
    return tqdm(disable=None, leave=False, **options)


@contextmanager
def progress_bar(
    doing: str, *, shown: bool = True, trials: int | None = None
) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each round, or after each of so many `trials`.

    A bar of rounds appears once two seconds have passed. Work in the background has none, since it
    would write into whichever cell runs then.
    """
    shown = shown and trials != 0 and threading.current_thread() is threading.main_thread()
    started, bar = time.monotonic(), None
    with ExitStack() as stack:
        if shown and trials:
            bar = stack.enter_context(_opened(desc=doing, unit=" trials", total=trials))

        def tick() -> None:
            nonlocal bar
            if shown and bar is None and time.monotonic() > started + _QUIET_SECONDS:
                bar = stack.enter_context(_opened(desc=doing, unit=" rounds"))
            if bar is not None:
                bar.update()

        yield tick
