"""Errors that allow for the sensors' flaws which the readings can neither show nor rule out.

This is Bayesian model averaging, on the fit's linearisation. A flaw c ~ N(0, s²) is present with
some prior probability. Given the readings it has the probability w, the mean m and the variance v,
and it moves the values by b·c. That adds w (m² + v) b bᵀ to their covariance.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from pcutools.estimation._covariance import inverted
from pcutools.estimation._problem import Pass
from pcutools.statespace import Sensor
from pcutools.statespace._space import ELAPSED, Probe
from pcutools.terms._expression import call, name

FLAW = 6.0  # −2 ln of the prior odds of a lag, a drift or a filter


def unseen_flaws(fit: Pass) -> np.ndarray:
    """What such flaws add to the covariance of the values, once the noise has been fitted."""
    added = np.zeros((len(fit.values),) * 2)
    if not (flaws := list(_flaws(fit))):
        return added
    if not (wide := fit.probed([probe for probe, *_ in flaws])).complete:
        return added
    information, gradient = wide.normal_equations(np.ones(len(fit.problem.space.channels)))
    if not np.isfinite(information).all():
        return added
    new = wide.problem.slots[0, len(fit.problem.space.parameters) :][: len(flaws)]
    old = np.setdiff1d(np.arange(len(gradient)), new)
    inverse = inverted(information[np.ix_(old, old)], wide.spans[old])[0]
    for k, (_, size, price) in zip(new, flaws, strict=True):
        shift = inverse @ information[old, k]
        precision = max(information[k, k] - information[k, old] @ shift, 0) + size**-2
        mean = (gradient[k] - gradient[old] @ shift) / precision
        weight = expit((mean**2 * precision - math.log(precision * size**2) - price) / 2)
        added += weight * (mean**2 + 1 / precision) * np.outer(shift, shift)
    return added


def _flaws(fit: Pass) -> Iterator[tuple[Probe, float, float]]:
    """Each one's effect on the readings, its prior size, and −2 ln of its prior odds."""
    space, readings = fit.problem.space, fit.problem.readings
    values = dict(zip(space.parameters, fit.unknowns[0].tolist(), strict=False))
    for j, channel in enumerate(space.channels):
        own = {
            sensor.kind: sensor.parameter for sensor in space.sensors if sensor.channel == channel
        }
        if "filter" in own:  # it was already running before the first reading
            memory = values[own["filter"]]
            size = readings.spreads[j] * memory / readings.time_scale
            yield Probe(False, j, call("exp", name(ELAPSED) * (-1 / memory))), size, -math.inf
            continue
        if "drift" in own and "offset" not in own:  # and so was the drift
            size = abs(values[own["drift"]]) * readings.duration + 1e-150
            yield space.sensor_probe(Sensor("offset", channel)), size, -math.inf
        # In a record that goes back and forth, either would have shown.
        for sensor in () if readings.turns else (Sensor("drift", channel), Sensor("lag", channel)):
            if sensor.kind not in own and (sensor.kind == "drift" or len(space.channels) > 1):
                limit = sensor.scope(readings, j)[1][1]
                yield space.sensor_probe(sensor), limit / 2, FLAW
