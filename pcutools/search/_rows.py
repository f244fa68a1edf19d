"""Choosing rows, and pairing them with their neighbours."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree


def well_spread(flags: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the flagged rows, in order."""
    rows = np.flatnonzero(flags)
    if len(rows) <= most:
        return rows
    # Golden-ratio steps do not lock onto a period in the data.
    taken = np.zeros(len(rows), bool)
    taken[(np.arange(most) * 0.6180339887498949 % 1 * len(rows)).astype(int)] = True
    return rows[taken]


def nearest_pairs(x: np.ndarray) -> np.ndarray:
    """(rows, 2): the two rows nearest to each, itself included, whatever the columns' units."""
    places = np.hstack([x.real, x.imag]) if np.iscomplexobj(x) else x
    places = places - places[0]
    places = places / np.where(places.any(axis=0), places.std(axis=0), 1.0)
    return KDTree(places).query(places, k=2)[1]
