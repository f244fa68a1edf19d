"""Python source for the calls that a widget made."""

from typing import Any

from pcutools.adam import Adam

IMPORT = "import pcutools as pcu\n"


def literal(value: Any) -> str:
    """Write a value. Text of any kind comes out as one string literal."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return f"pcu.{value!r}" if isinstance(value, Adam) else repr(value)


def call(function: str, *sources: str, **options: Any) -> str:
    """Write a call with `sources` as they are, and those `options` that are not None."""
    named = [f"{name}={literal(value)}" for name, value in options.items() if value is not None]
    return f"{function}({', '.join([*sources, *named])})"
