"""The Markdown table that `calls.py` prints, a row at a time."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache
from typing import Any

from common import timed

_PATIENCE = 2.0  # seconds of repeats for each side of a row


@cache
def _header() -> None:
    print(
        "| call | input | time | first call | baseline | its time | ratio | result | its result |"
    )
    print("|---|---|--:|--:|---|--:|--:|---|---|")


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds > 0.9995 else f"{1e3 * seconds:.3g} ms"


def row(
    options: Namespace,
    labels: tuple[str, str, str],
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    judge: Callable[[Any], str] = lambda result: "",
) -> None:
    """Time both sides. `labels` name the call, the input and the baseline."""
    _header()
    us, them = (timed(call, options.trials or 5, _PATIENCE) for call in (ours, theirs))
    call, given, baseline = labels
    ratio = float(f"{us.median / them.median:.2g}")
    cells = [f"`{call}`", given, _duration(us.median), _duration(us.first), baseline]
    cells += [_duration(them.median), f"{ratio:g}", judge(us.result), judge(them.result)]
    print("|", " | ".join(cells), "|", flush=True)
