"""Work off the interface's thread, where only the newest job may show anything."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from pcutools.experiments._runner import Cancelled

_BREAKS = ("pcutools.", "matplotlib.artist")


class Job:
    """What a running piece of work uses to learn that it is no longer wanted."""

    def __init__(self, lock: threading.RLock) -> None:
        self.cancel = threading.Event()
        self._lock = lock

    def check(self) -> None:
        """End the job here if it has been replaced."""
        if self.cancel.is_set():
            raise Cancelled

    def pause(self, seconds: float) -> None:
        """Wait, unless a newer job comes first."""
        self.cancel.wait(seconds)
        self.check()

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Guard a change to the screen. No newer job can be submitted inside it."""
        with self._lock:
            self.check()
            yield

    @contextmanager
    def ticking(self) -> Iterator[Callable[[], None]]:
        """Yield `check` for a search to call. A model keeps it, so afterwards it does nothing."""
        searching = True
        try:
            yield lambda: self.check() if searching else None
        finally:
            searching = False

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let a newer job end a computation that has no way to be cancelled.

        Leaving it to finish would not do: a busy thread makes every NumPy call in the others wait
        for the interpreter's lock. The hook is this thread's alone, and raises only on entry to
        our own functions and to the drawing of a figure, so never within another library's import.
        """

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            if self.cancel.is_set():
                module = frame.f_globals.get("__name__", "")
                if module.startswith(_BREAKS) and module != __name__:
                    raise Cancelled

        before = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(before)


class Worker:
    """Runs one job at a time, on a thread that lives only while there is work.

    Parameters
    ----------
    lock : RLock
        Guards what the widget shows.
    on_error : callable
        Shows an exception of a job that is still wanted.
    """

    def __init__(self, lock: threading.RLock, on_error: Callable[[Exception], object]) -> None:
        self._lock, self._on_error = lock, on_error
        self._job = Job(lock)
        self._next: Callable[[Job], object] | None = None
        self._idle = threading.Event()
        self._idle.set()

    def submit(self, work: Callable[[Job], object]) -> None:
        """Replace the running job, and any that waits."""
        with self._lock:
            self.stop()
            self._job, self._next = Job(self._lock), work
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._run, name="pcutools-widget", daemon=True).start()

    def stop(self) -> None:
        """Cancel the running job, and any that waits."""
        with self._lock:
            self._job.cancel.set()
            self._next = None

    def wait(self, timeout: float | None = None) -> None:
        """Return once no job is left."""
        if not self._idle.wait(timeout):
            raise TimeoutError(f"The widget is still working after {timeout} s. Wait longer.")

    def _run(self) -> None:
        while True:
            with self._lock:
                job, work, self._next = self._job, self._next, None
                if work is None:
                    self._idle.set()
                    return
            with suppress(Cancelled):
                try:
                    work(job)
                except Exception as error:
                    with job.showing():
                        self._on_error(error)
