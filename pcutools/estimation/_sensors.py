"""Flaws of the sensors that the residuals point to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcutools.estimation._covariance import inverted
from pcutools.estimation._evidence import DECISIVE
from pcutools.estimation._problem import Pass, Problem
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
    wide = _extended(fit, options)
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
            yield solve(_extended(fit, [options[gains.argmax()]]), iterations=30)[0]
    for key in space.channels if structured else ():
        if key not in filtered:
            start = _extended(fit, [Sensor("filter", key)])
            yield solve(start, precision=0.5, iterations=15)[0]


def _extended(fit: Pass, sensors: Sequence[Sensor]) -> Pass:
    """The same fit with these flaws, as slight as they can be."""
    problem, readings = fit.problem, fit.problem.readings
    space, scales, limits = problem.space, problem.scales, dict(problem.limits)
    k, unknowns, sizes = len(space.parameters), fit.unknowns, problem.sizes
    noise = fit.noise
    for sensor in sensors:
        j = space.channels.index(sensor.channel)
        space, spread, value = space.with_sensor(sensor), readings.spreads[j], 0.0
        size = {"offset": spread, "drift": spread / readings.duration}.get(
            sensor.kind, readings.step
        )
        if sensor.kind == "filter":
            value, limits[sensor.parameter] = size, (size / 4, readings.time_scale)
            scales = np.r_[scales, spread]
            noise = replace(noise, process=np.r_[noise.process, 0])
        elif sensor.kind == "lag":
            limits[sensor.parameter] = (-readings.time_scale / 2, readings.time_scale / 2)
        elif sensor.kind == "drift":
            limits[sensor.parameter] = (-size, size)
        unknowns, sizes = np.insert(unknowns, k, value, axis=1), np.insert(sizes, k, size)
        k += 1
    wider: Problem = replace(
        problem, space=space, program=program_of(space), scales=scales, sizes=sizes, limits=limits
    )
    return wider.run(wider.gathered(unknowns), noise)
