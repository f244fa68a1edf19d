"""Which of very many points are enough to draw the same picture, extremes included."""

import numpy as np

_MOST_POINTS = 20_000
_COLUMNS = 2500  # several per pixel
_CELLS = 300  # along each axis; about the size of a dot


def outline(y: np.ndarray) -> np.ndarray | slice:
    """The samples that trace a line over time: its ends, and each short stretch's extremes."""
    if len(y) <= _MOST_POINTS:
        return slice(None)
    width = -(-len(y) // _COLUMNS)
    stretches = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    gaps = np.isnan(stretches)
    lowest = np.where(gaps, np.inf, stretches).argmin(axis=1)
    highest = np.where(gaps, -np.inf, stretches).argmax(axis=1)
    kept = np.array([lowest, highest]) + width * np.arange(len(stretches))
    return np.union1d(kept.clip(max=len(y) - 1), [0, len(y) - 1])


def cloud(x: np.ndarray, y: np.ndarray) -> np.ndarray | slice:
    """The points that fill a scatter plot: one in each small cell, and a sample for the density."""
    if len(x) <= _MOST_POINTS:
        return slice(None)
    # In order of time, each cell's last point would lie at its edge, and draw stripes.
    known = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(x) & np.isfinite(y)))
    if not len(known):
        return known
    places = [((v - v.min()) / (np.ptp(v) or 1) * _CELLS).astype(int) for v in (x[known], y[known])]
    cells = np.full((_CELLS + 1, _CELLS + 1), -1)
    cells[*places] = known
    return np.union1d(cells[cells >= 0], known[:_MOST_POINTS])
