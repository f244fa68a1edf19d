"""The stretch of a recording over which a law holds."""

from dataclasses import replace

import numpy as np

from pcutools.selection._table import SHORT
from pcutools.selection._trial import Trial
from pcutools.statespace import Readings

_EXCESS = 3.0  # times the usual innovation


def holding(trial: Trial, readings: Readings) -> tuple[float, float]:
    """Widen the stretch of one run that a law was found on, while its short predictions hold."""
    own = trial.scene.readings
    scene = replace(trial.scene, readings=readings)
    proposal = replace(trial.proposal, starts=None)
    fit = Trial.of(scene, proposal, readings, SHORT * own.time_scale / readings.time_scale).fit
    errors = np.where(readings.used, fit.out.errors, 0) / own.spreads
    errors[fit.reached :] = np.inf
    width = max(int(own.time_scale / own.step / 2), 4)
    edges = np.arange(0, len(errors), width)
    sizes = np.sqrt(np.add.reduceat(errors**2, edges).max(axis=1))
    times = readings.t[edges]
    inside = (times >= own.t[0]) & (times <= own.t[-1])
    bad = sizes > _EXCESS * np.median(sizes[inside])
    bad[:2] = bad[2:3]  # the filter has yet to settle there
    before, after = times[1:][bad[:-1] & (times[1:] <= own.t[0])], times[bad & (times > own.t[-1])]
    return before.max(initial=-np.inf), after.min(initial=np.inf)
