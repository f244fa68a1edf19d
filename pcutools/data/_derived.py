"""Columns that an instrument's software computed from other columns."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from ._trajectories import Trajectories

_MOST_COLUMNS = 8
_MOST_ROWS = 500


def magnitudes(data: Trajectories, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The columns that are the length of a vector of two or three others, to within rounding."""
    columns, found = _opening(data, names), {}
    for name, length in columns.items():
        others = [key for key in columns if key != name and key not in found]
        for parts in (*combinations(others, 2), *combinations(others, 3)):
            misses = np.abs(np.sqrt(sum(columns[key] ** 2 for key in parts)) - length)
            if len(misses) >= 10 and misses.max() < 1e-3 * length.std():
                found[name] = parts
                break
    return found


def differenced(data: Trajectories, names: Sequence[str]) -> dict[str, str]:
    """The columns that are difference quotients of others, with the name of each one's source.

    A measured rate shares the motion of its position. A computed one shares its noise too.
    """
    columns, found = _opening(data, ["t", *names]), {}
    t = columns.pop("t", np.zeros(0))
    if len(t) < 12 or not (np.diff(t) > 0).all():
        return {}
    for rate, position in permutations(columns, 2):
        v = columns[rate][1:-1]
        rough = np.diff(v, 4)
        for quotient in _quotients(t, columns[position]):
            if np.diff(v - quotient, 4).std() < 0.05 * rough.std() > 1e-6 * v.std() > 0:
                found[rate] = position if (v - quotient).std() < 0.01 * v.std() else ""
    return {rate: source for rate, source in found.items() if source and source not in found}


def _quotients(t: np.ndarray, x: np.ndarray) -> Iterator[np.ndarray]:
    """The forward, backward and central ones, at the inner samples."""
    steps = np.diff(x) / np.diff(t)
    yield from (steps[1:], steps[:-1], (x[2:] - x[:-2]) / (t[2:] - t[:-2]))


def _opening(data: Trajectories, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The first complete rows of the first run."""
    if data.times is None or len(names) > _MOST_COLUMNS:
        return {}
    table = np.c_[data.times[0][:_MOST_ROWS], data.values[0][:_MOST_ROWS]]
    table = table[:, [("t", *data.names).index(name) for name in names]]
    return dict(zip(names, table[np.isfinite(table).all(axis=1)].T, strict=True))
