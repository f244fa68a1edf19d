"""A progress bar for work that lasts."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(doing: str, *, shown: bool = True) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each round. The bar appears once two seconds have passed."""
    started, bar = time.monotonic(), None
    with ExitStack() as stack:

        def tick() -> None:
            nonlocal bar
            if shown and bar is None and time.monotonic() > started + _QUIET_SECONDS:
                from tqdm.auto import tqdm

                bar = stack.enter_context(tqdm(desc=doing, unit=" rounds", leave=False))
            if bar is not None:
                bar.update()

        yield tick
