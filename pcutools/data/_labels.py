"""What a column's label says: its unit, and whether it is a clock."""

import re
from collections.abc import Iterable

_BRACKETED = re.compile(r"(.*?\S)(?:\s+\((.+)\)|\s*\[(.+)\]|\s+/\s+(.+))")
_TIGHT = re.compile(r"(.*?\w)(?:\((.+)\)|/(.+))")
_TIME_UNIT = (
    r"[mµμunp]?s|m?secs?|(?:milli|micro|nano)?seconds?|millis|micros|mins?|minutes?"
    r"|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?"
)
_TIME_WORD = (
    r"times?|time ?stamps?|date|date ?time|elapsed|(?:elapsed|relative|experiment|sample) ?time"
    r"|(?:time|seconds) elapsed|zeit|temps|tiempo|tempo|tijd|czas|datum"
)
_CLOCK = re.compile(rf"(?:(?i:{_TIME_WORD})(?: t)?|t)(?: (?:in )?(?i:({_TIME_UNIT})))?")
_BARE_UNIT = re.compile(r"seconds?|secs?|millis|minutes?|hours?|days?|weeks?|months?|years?", re.I)


def unit_of(label: str) -> str | None:
    """Return the unit in a label such as ``x (m)``, ``x [m]``, ``x / m`` or ``time_ms``."""
    match = _BRACKETED.fullmatch(label)
    if match:
        return str(match[match.lastindex or 0]).strip()
    return _clock_unit(label) or None


def is_clock(label: str) -> bool:
    """Say whether a label names time. A capital ``T`` does not: it is often a temperature."""
    return _clock_unit(label) is not None


def _clock_unit(label: str) -> str | None:
    """Return a clock's unit, an empty text when it states none, or None for other labels."""
    base, unit = label.strip(), ""
    if match := _BRACKETED.fullmatch(base) or _TIGHT.fullmatch(base):
        base, unit = match[1], match[match.lastindex or 0]
    # Loggers put a data set's name or a comment mark in front of the column's own name.
    base = re.sub(r"[\s_.]+", " ", base.rpartition(":")[2]).strip("%# ")
    if match := _CLOCK.fullmatch(base):
        return unit or match[1] or ("s" if base.lower().startswith("seconds") else "")
    if _BARE_UNIT.fullmatch(base):
        return unit or base.lower()
    return None


def listing(labels: Iterable[object], limit: int = 12) -> str:
    """Quote labels for a message, leaving out the middle of a long list."""
    shown = [repr(label) for label in labels]
    if len(shown) > limit:
        shown[limit - 2 : -1] = [f"... {len(shown) - limit + 1} more"]
    return ", ".join(shown)
