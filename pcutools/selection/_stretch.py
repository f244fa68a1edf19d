"""The stretch of a recording over which a law holds."""

from dataclasses import replace

import numpy as np

from pcutools.selection._table import SHORT
from pcutools.selection._trial import Trial
from pcutools.statespace import Readings

_EXCESS = 3.0  # times the usual innovation
_SETTLING = 16  # blocks


def holding(trial: Trial, readings: Readings) -> tuple[float, float]:
    """Widen the stretch of one run that a law was found on, while its short predictions hold."""
    own = trial.scene.readings
    width = max(int(own.time_scale / own.step / 2), 4)
    sizes, times = _misses(trial, readings, width), readings.t[::width]
    limit = _EXCESS * np.median(sizes[(times >= own.t[0]) & (times <= own.t[-1])])
    bad = sizes > limit
    bad[:2] = bad[2:3]  # the filter has yet to settle there
    stop = times[bad & (times > own.t[-1])].min(initial=np.inf)
    if not len(before := np.flatnonzero(bad[:-1] & (times[1:] <= own.t[0]))):
        return -np.inf, stop
    # The filter takes long to forget a lead-in, so it is started afresh at earlier blocks.
    first = before[-1] + 1
    for block in range(max(first - _SETTLING, 1), first):
        part = readings.of_run(
            slice(block * width, min((first + _SETTLING) * width, len(readings.t)))
        )
        if (_misses(trial, part, width, refit=True) <= limit).all():
            return times[block], stop
    return times[first], stop


def _misses(trial: Trial, readings: Readings, width: int, *, refit: bool = False) -> np.ndarray:
    """The size of the law's innovations in each block of so many samples."""
    own, scene = trial.scene.readings, replace(trial.scene, readings=readings)
    proposal = replace(trial.proposal, starts=None)
    other = Trial.of(scene, proposal, readings, SHORT * own.time_scale / readings.time_scale)
    fit = (other.solved() if refit else other).fit
    errors = np.where(readings.used, fit.out.errors, 0) / own.spreads
    errors[fit.reached :] = np.inf
    return np.sqrt(np.add.reduceat(errors**2, np.arange(0, len(errors), width)).max(axis=1))
