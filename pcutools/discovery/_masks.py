"""The readings of a recording, without those that are suspect before any law is known."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from pcutools.estimation._wild import without_gross
from pcutools.search._faults import saturated, without_repeats, without_spikes
from pcutools.search._noise import estimate_noise
from pcutools.search._recording import Recording
from pcutools.statespace import Readings

_FEWEST = 30  # readings of a channel


def without_suspects(readings: Readings) -> Readings:
    """Set aside the readings of a stuck or saturated sensor, and spikes.

    Those that the law then predicts come back.
    """
    times = [readings.t[run] for run in readings.runs]
    d = readings.y.shape[1]
    whole = Recording.of(times, [readings.y[run] for run in readings.runs], d)
    mended = without_repeats(whole)
    # Where the signal turns within a few samples, its own peaks stand alone too.
    resolved = (
        readings.counts.min() >= _FEWEST and without_gross(readings).time_scale > readings.step
    )
    for _ in range(2 if resolved else 0):  # spikes hide smaller ones
        mended = without_spikes(mended, [estimate_noise(mended.measured(j)) for j in range(d)])
    for j in range(d if readings.counts.min() >= _FEWEST else 0):
        _without_wild_ends(mended.values[:, j], mended.bounds)
    merged = np.cumsum(np.concatenate([np.diff(t, prepend=-np.inf) > 0 for t in times])) - 1
    used = readings.used & np.isfinite(mended.values)[merged]
    # Beside a sensor's limit, only those readings get through whose noise points away from it.
    reach = min(int(readings.samples_per_scale / 3), 4)
    for y, own in zip(readings.y.T, used.T, strict=True):
        at_limit = saturated(y, runs=len(times)) & ~own
        own &= ~maximum_filter1d(at_limit, 2 * reach + 1)
    return without_gross(readings.using(used))


def _without_wild_ends(column: np.ndarray, bounds: np.ndarray) -> None:
    """Blank a first or last reading that is far beyond the course of those beside it."""
    for run in np.split(column, bounds[1:-1]):
        known = np.flatnonzero(np.isfinite(run))
        for end, *beside in (known[:7], known[:-8:-1]) if len(known) >= _FEWEST else ():
            if abs(run[end] - run[beside[0]]) > 4 * np.ptp(run[beside]) > 0:
                run[end] = np.nan
