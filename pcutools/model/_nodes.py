"""JSON values that are checked as they are read."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from typing import Any, NoReturn


def encode_number(value: complex | None) -> Any:
    """Return a number as JSON, which has no complex or infinite ones."""
    if value is None:
        return None
    if isinstance(value, complex):
        return {"real": encode_number(value.real), "imag": encode_number(value.imag)}
    return float(value) if math.isfinite(value) else str(float(value))


class Node:
    """A JSON value that knows its place in the document, so that errors can name it."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value, self.place = value, place

    def reject(self, wanted: str) -> NoReturn:
        raise ValueError(f"{self.place} must be {wanted}, got {reprlib.repr(self.value)}")

    def of_type(self, kind: type, wanted: str) -> Any:
        return self.value if type(self.value) is kind else self.reject(wanted)

    def __getitem__(self, key: str) -> Node:
        value = self.of_type(dict, "an object").get(key)
        return Node(value, f"{self.place}.{key}" if self.place else key)

    def each(self, read: Callable[[Node], Any]) -> tuple[Any, ...]:
        items = enumerate(self.of_type(list, "a list"))
        return tuple(read(Node(item, f"{self.place}[{index}]")) for index, item in items)

    def entries(self, read: Callable[[Node], Any]) -> dict[str, Any]:
        return {key: read(self[key]) for key in self.of_type(dict, "an object")}

    def optional(self, read: Callable[[Node], Any]) -> Any:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self.of_type(str, "text")

    def integer(self, limit: int = 2**63) -> int:
        valid = 0 <= self.of_type(int, "an integer") < limit
        return self.value if valid else self.reject(f"from 0 to {limit - 1}")

    def real(self) -> float:
        if type(self.value) is float or self.value in ("nan", "inf", "-inf"):
            return float(self.value)
        valid = abs(self.of_type(int, "a number")) < 1e308
        return float(self.value) if valid else self.reject("a double-precision number")

    def spread(self) -> float:
        return self.reject("non-negative") if self.real() < 0 else self.real()

    def finite_real(self) -> float:
        return self.real() if math.isfinite(self.real()) else self.reject("finite")

    def number(self, read: Callable[[Node], float] = real) -> complex:
        if isinstance(self.value, dict):
            return complex(read(self["real"]), read(self["imag"]))
        return read(self)

    def kind(self, known: Any) -> str:
        if self.text() not in known:
            raise NotImplementedError(f"{self.place} is the unknown {reprlib.repr(self.value)}")
        return self.value
