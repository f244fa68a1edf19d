"""Clocks without a date: typed without colons, or starting again from zero."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

NO_FORMAT = "number"  # the date_format of times that are plain numbers
_HOUR, _DAY = 3600.0, 86400.0
_NO_DATE = date(1900, 1, 1)  # what pandas gives to a time of day


def typed_clock(numbers: pd.Series) -> pd.Series | None:
    """Return durations for times such as 120305, or None for plain numbers.

    A clock jumps by 40 at each minute. Numbers that never have 60 or more in those places, and
    whose steps are more even without the jumps, are one. Where the steps do not tell, it asks.
    """
    values = numbers.dropna().to_numpy()
    if values.dtype.kind != "f" or len(values) < 2 or not 0 <= values.min() <= values.max() < 24e4:
        return None
    if (values % 100 >= 60).any() or (values % 1e4 >= 6000).any() or not np.ptp(values // 100):
        return None
    more_even = _evenness(_seconds(values)) > max(_evenness(values), 0.75)
    if max(values[0], np.median(values)) >= 1e4:
        if more_even and len(values) > 3:
            return pd.to_timedelta(_seconds(numbers).round(6), unit="s")
        form = "%H%M%S.%f" if (values % 1).any() else "%H%M%S"
    elif more_even and values.max() < 6000 and np.median(values) >= 100 and not (values % 1).any():
        form = "%H%M" if values.max() < 2400 else "%M%S"
    else:
        return None
    raise ValueError(
        f"{numbers.name!r} holds times such as {values[-1]:.12g}, which could be a clock without "
        f"its colons. If so, pass date_format={form!r}; if not, pass date_format={NO_FORMAT!r}."
    )


def period_of(stamps: pd.Series) -> float | None:
    """Return the seconds after which times without a date start again, or None for others."""
    if stamps.dtype.kind == "m":
        return _DAY if stamps.max().total_seconds() < _DAY else None
    if stamps.dtype.kind != "M" or not stamps.min().date() == stamps.max().date() == _NO_DATE:
        return None
    return _HOUR if not stamps.dt.hour.any() and stamps.dt.second.any() else _DAY


def carried_on(times: np.ndarray, period: float, lines: pd.Index, notes: list[str]) -> np.ndarray:
    """Let a clock run on where it starts again from zero, as at midnight."""
    steps = np.diff(times)
    for sign in (1, -1):  # the newest row may be the first
        onward, turns = sign * steps % period, sign * steps < 0
        if turns.any() and not turns.all() and onward[turns].max() < period / 2:
            break
    else:
        # With two rows there is no other step to go by.
        if len(steps) > 1 or not steps[0] < -period / 2:
            return times
        return times + np.array([0, period])
    if (gaps := turns & (onward > 2 * onward[~turns].max())).any():
        notes.append(
            f"the clock was taken to run on past its zero before line {lines[gaps.argmax() + 1]}. "
            "If a new run starts there, add a column that labels the runs and name it with group=."
        )
    days = sign * np.r_[0, turns.cumsum()]
    return times + period * (days - days.min())


def _seconds(typed: Any) -> Any:
    return typed // 1e4 * _HOUR + typed // 100 % 100 * 60 + typed % 100


def _evenness(times: np.ndarray) -> float:
    """Return the share of steps that are nearer to the usual one than half a clock's jump."""
    steps = np.diff(times) % _DAY
    steps = steps[steps != 0] if steps.any() else steps
    return float((np.abs(steps - np.median(steps)) < 20).mean())
