"""Times that count from 1970, which hide the seconds of a recording in their last digits."""

import re
from datetime import UTC, datetime

from pcutools.data import Trajectories
from pcutools.widgets._code import Script, call

_YEARS = (6.3e8, 4.1e9)  # 1990 to 2100, in seconds
_UNITS = {1: "s|sec.*", 1e3: "ms|msec.*|milli.*", 1e6: "[uµμ]s|micro.*", 1e9: "ns|nano.*"}


def from_start(data: Trajectories, script: Script) -> tuple[Trajectories, Script, str]:
    """Count epoch times in seconds from the start of each run, as dates are, and say so."""
    if data.times is None:
        return data, script, ""
    first = min(t.min() for t in data.times)
    unit = data.units.get("t", "").lower()
    rates = [n for n, spelling in _UNITS.items() if not unit or re.fullmatch(spelling, unit)]
    per_second = next((n for n in rates if _YEARS[0] < first / n < _YEARS[1]), None)
    # A clock that spans as much as its own reading has a zero that matters.
    if per_second is None or max(t.max() for t in data.times) > 2 * first:
        return data, script, ""
    times = [(t - t[0]) / per_second for t in data.times]
    written = f"[(t - t[0]) / {per_second:g} for t in data.times]"
    start = datetime.fromtimestamp(first / per_second, UTC)
    return (
        Trajectories(data, times, units={"t": "s"}),
        script.then(f"data = {call('pcu.Trajectories', 'data', written, units={'t': 's'})}"),
        f"Times are in seconds from the start, {start:%Y-%m-%d %H:%M:%S} UTC.",
    )
