"""Checks of plain arguments."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


def whole(name: str, value: Any, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, got {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Iterable[Any], *, where: str = "") -> None:
    """Refuse a value that is not among the choices, and list the nearest of them."""
    options = [choice for choice in choices if choice is not None]
    if any(isinstance(value, str | Real) and value == choice for choice in options):
        return
    words = [str(choice) for choice in options]
    near = difflib.get_close_matches(str(value), words, 5) if len(words) > 12 else words
    listed = ", ".join(map(repr, near or words[:5])) + (", …" if len(words) > 12 else "")
    problem = f"{name} is {value!r}" + (f", which is not in {where}." if where else ".")
    raise ValueError(f"{problem} Choose from {listed}." if words else f"{problem} There are none.")
