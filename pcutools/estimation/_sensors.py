"""Flaws of the sensors that the residuals point to."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass
from pcutools.estimation._solver import solve
from pcutools.statespace import Sensor
from pcutools.statespace._program import program_of

_MOST_CHANNELS = 8  # the derivatives of a lag grow quickly with the size of the law
_LINEAR = ("offset", "drift", "lag")


def with_a_sensor(fit: Pass, *, structured: bool) -> Iterator[Pass]:
    """Yield fits with one flaw more, from a `calibrated` pass under white noise.

    A score test picks among offsets, drifts and lags. A filter has no slope at zero to test, so
    it is tried in each channel if the residuals are `structured`.
    """
    space, readings = fit.problem.space, fit.problem.readings
    if len(space.channels) > _MOST_CHANNELS:
        return
    filtered = [sensor.channel for sensor in space.sensors if sensor.kind == "filter"]
    options = [Sensor(kind, key) for kind in _LINEAR for key in space.channels]  # type: ignore[arg-type]
    options = [o for o in options if o not in space.sensors and o.channel not in filtered]
    wide = fit.probed([space.sensor_probe(option) for option in options])
    if wide.complete and options:
        information, gradient = wide.normal_equations(np.ones(len(space.channels)))
        new = wide.problem.slots[0, len(space.parameters) :][: len(options)]
        old = np.setdiff1d(np.arange(len(gradient)), new)
        cross = information[np.ix_(new, old)]
        weights = cross @ inverted(information[np.ix_(old, old)], wide.spans[old])[0]
        own = information.diagonal()[new]
        left, pull = own - (weights * cross).sum(axis=1), gradient[new] - weights @ gradient[old]
        gains = np.where(left > 1e-7 * own, pull**2 / np.maximum(left, 1e-300), 0)
        # One channel's lead is another's lag.
        gains *= [
            0.9 if o.kind == "lag" and p < 0 else 1 for o, p in zip(options, pull, strict=True)
        ]
        if gains.max() > DECISIVE + np.log(readings.counts.sum()):
            yield solve(_with_sensor(fit, options[gains.argmax()]), iterations=30)[0]
    for key in space.channels if structured else ():
        if key not in filtered:
            start = _with_sensor(fit, Sensor("filter", key))
            yield solve(start, precision=0.5, iterations=15)[0]


def _with_sensor(fit: Pass, sensor: Sensor) -> Pass:
    """The same fit with this flaw, as slight as it can be."""
    problem, k = fit.problem, len(fit.problem.space.parameters)
    j, space = problem.space.channels.index(sensor.channel), problem.space.with_sensor(sensor)
    size, limits = sensor.scope(problem.readings, j)
    added = len(space.states) - len(problem.scales)
    wider = replace(
        problem,
        space=space,
        program=program_of(space),
        scales=np.append(problem.scales, [problem.readings.spreads[j]] * added),
        sizes=np.insert(problem.sizes, k, size),
        limits={**problem.limits, sensor.parameter: limits},
    )
    noise = replace(fit.noise, process=np.pad(fit.noise.process, ((0, 0), (0, added))))
    return wider.run(wider.gathered(np.insert(fit.unknowns, k, size * added, axis=1)), noise)
