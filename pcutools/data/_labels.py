"""What a column's label says: its unit, and whether it is a clock."""

import re
import unicodedata
from collections.abc import Collection, Iterable

_BRACKETED = re.compile(r"(.*?\S)(?:\s+\((.+)\)|\s*\[(.+)\]|\s+/\s+(.+))")
_TIGHT = re.compile(r"(.*?\w)(?:\((.+)\)|/(.+))")
TIME_UNIT = (
    r"[mµμunp]?s|m?secs?|(?:milli|micro|nano)?seconds?|millis|micros|mins?|minutes?"
    r"|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?"
)
_TIME_WORD = (
    r"times?|time ?stamps?|date|date ?time|elapsed|(?:elapsed|relative|experiment|sample) ?time"
    r"|(?:time|seconds) elapsed|zeit|temps|tiempo|tempo|tijd|czas|datum"
    r"|время|时间|時間|시간"
)
_CLOCK = re.compile(rf"(?:(?i:{_TIME_WORD})(?: t)?|t)(?: (?:in )?(?i:({TIME_UNIT})))?")
_BARE_UNIT = re.compile(r"seconds?|secs?|millis|minutes?|hours?|days?|weeks?|months?|years?", re.I)
_NUMBERED_RUN = re.compile(r"^[^:()\[\]]+:\s*(?=\S)|\s+(?:Run |\w+ #)\d+$")
# Whatever follows a unit names the run. An axis in brackets is no unit.
_NAMED_RUN = re.compile(r"(?<=[)\]])(?<![(\[][xyzXYZ][)\]])\s+[^()\[\]/]+$")


def split_tag(label: str) -> tuple[str, str]:
    """Split ``Latest: x``, ``x Run #1`` or ``x (m) Serie 1`` into the quantity and its run."""
    tag = _NUMBERED_RUN if _NUMBERED_RUN.search(label) else _NAMED_RUN
    return tag.sub("", label), "".join(tag.findall(label)).strip(": ")


def split_unit(label: str) -> tuple[str, str]:
    """Split ``x (m)``, ``x [m]`` or ``x / m`` into the quantity and its unit, if it has one."""
    quantity = split_tag(label.strip())[0].replace("（", "(").replace("）", ")")
    match = _BRACKETED.fullmatch(quantity)
    return (match[1], match[match.lastindex or 0].strip()) if match else (quantity, "")


def unit_of(label: str) -> str | None:
    """Return the unit that a label states, as in ``x (m)`` or ``time_ms``."""
    return split_unit(label)[1] or _clock_unit(label) or None


def find_column(name: str, columns: Collection[str], argument: str) -> str | None:
    """Return the column of that name, or else the one that has that name before its unit."""
    if name in columns:
        return name
    matches = [column for column in columns if split_unit(column)[0] == name]
    if len(matches) > 1:
        raise ValueError(f"{argument}: {name!r} could be {listing(matches)}. Give the whole name.")
    return matches[0] if matches else None


def is_clock(label: str) -> bool:
    """Say whether a label names time. A capital ``T`` does not: it is often a temperature."""
    return _clock_unit(label) is not None


def is_time_unit(unit: str | None) -> bool:
    """Say whether a unit is one of time. A capital ``S`` or ``H`` is not."""
    return bool(unit and (re.fullmatch(TIME_UNIT, unit) or _BARE_UNIT.fullmatch(unit)))


def _clock_unit(label: str) -> str | None:
    """Return a clock's unit, an empty text when it states none, or None for other labels."""
    base, unit = split_unit(unicodedata.normalize("NFKC", label))
    if not unit and (match := _TIGHT.fullmatch(base)):
        base, unit = match[1], match[match.lastindex or 0]
        if unit.lower() == "time":
            return "" if base.lower() == "date" else None
        if not re.fullmatch(TIME_UNIT, unit, re.I):
            return None
    base = re.sub(r"[\s_.]+", " ", base).strip("%# ")
    if "°" in unit:
        return None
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
