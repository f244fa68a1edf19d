"""Recordings whose steps keep growing, as in kinetics, are nearly even in the logarithm of time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcutools.search._recording import Recording

_MOST_STEPS = 2000
_UNEVEN = 0.5  # the variance of ln(step) when steps grow about tenfold


def in_log_time(recording: Recording) -> Recording | None:
    """The recording in ln(t − start + c), or None if no c makes its steps much more even."""
    elapsed = recording.t - recording.t[recording.bounds[recording.run]]
    rows = np.flatnonzero(np.diff(recording.run) == 0)
    rows = rows[:: -(-len(rows) // _MOST_STEPS)]
    before, steps = elapsed[rows], elapsed[rows + 1] - elapsed[rows]
    if (uneven := np.log(steps).var()) < _UNEVEN:
        return None
    offsets = np.geomspace(steps.min() / 10, elapsed.max(), 60)[:, None]
    left = np.log(np.log1p(steps / (before + offsets))).var(axis=1)
    if left.min() > min(uneven - _UNEVEN, uneven / 2):
        return None
    return replace(recording, t=np.log(elapsed + offsets[left.argmin()]))
