"""A model beside a recording: the readings that it measures, and its simulation of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pcutools.data import Trajectories
from pcutools.data._labels import listing
from pcutools.estimation import Estimate, Uncertainty
from pcutools.estimation._estimate import run_name
from pcutools.estimation._estimator import estimate
from pcutools.estimation._simulation import Simulated, simulated
from pcutools.statespace import Readings, StateSpace, WrittenLaw
from pcutools.statespace._space import start_name
from pcutools.statespace._text import bind_law
from pcutools.terms._expression import number


def readings_for(law: WrittenLaw, columns: Mapping[str, str], data: Trajectories) -> Readings:
    """Check that `data` is a real recording that the law can be run on, and arrange it."""
    if data.times is None:
        raise ValueError("data has no time information. Give the step or the times, as in t=0.01.")
    if np.iscomplexobj(data.values[0]):
        raise ValueError("data is complex. Give its real and imaginary parts as two columns.")
    if any((np.diff(t) < 0).any() for t in data.times):
        raise ValueError("t decreases, and a simulation needs samples in order of time. Sort them.")
    channels, inputs = ([columns[key] for key in keys] for keys in (law.measured, law.inputs))
    readings = Readings.of(data, channels, inputs)
    if empty := [name for name, count in zip(channels, readings.counts, strict=True) if not count]:
        raise ValueError(f"data has no readings of {listing(empty)}. Leave such a column out.")
    for run, rows in enumerate(readings.runs):
        for name, known in zip(inputs, np.isfinite(readings.u[rows]).any(axis=0), strict=True):
            if not known:
                raise ValueError(f"The input {name!r} has no value in run {run}. Give it one.")
    if not readings.duration:
        raise ValueError("data has only one time in each run. Give at least two.")
    return readings


@dataclass(frozen=True)
class Replay:
    """A law with the unknowns of each run of a recording, and their joint uncertainty."""

    space: StateSpace
    readings: Readings
    columns: tuple[str, ...]  # the data's name for each channel
    unknowns: np.ndarray
    scales: np.ndarray  # of the states
    uncertainty: Uncertainty | None

    @classmethod
    def fitted(cls, law: WrittenLaw, own: Estimate, data: Trajectories) -> Replay:
        """On the data that `own` was fitted to."""
        law, columns, _ = bind_law(law, data.names)
        space = StateSpace.of(law, own.sensors)
        runs = [
            own.by_name
            | {key: own.by_name[run_name(key, run)] for key in law.per_run}
            | dict(zip(map(start_name, law.states), starts, strict=True))
            for run, starts in enumerate(own.starts)
        ]
        unknowns = np.reshape([[run[k] for k in space.unknowns] for run in runs], (len(runs), -1))
        readings = replace(readings_for(law, columns, data), held=own.held)
        names = tuple(columns[key] for key in law.measured)
        return cls(space, readings, names, unknowns, own.scales, own.joint)

    @classmethod
    def on(cls, law: WrittenLaw, own: Estimate, data: Trajectories) -> Replay:
        """On any data, with only the starts fitted to it. Sensors are taken to be sound."""
        law, columns, _ = bind_law(law, data.names)
        space, values = StateSpace.of(replace(law, per_run=())), [*map(own.value, law.parameters)]
        fixed = space.with_values(dict(zip(law.parameters, map(number, values), strict=True)))
        readings = replace(readings_for(law, columns, data), held=own.held)
        fit = estimate(fixed, readings, noise="white", choose_inputs=False)
        if fit is None:
            raise ValueError(
                "The model cannot be simulated over this data from any start that was tried: it "
                "blows up, or leaves the domain of a function."
            )
        unknowns = np.c_[np.tile(values, (len(readings.runs), 1)), fit.best.unknowns]
        names, scales = tuple(columns[key] for key in law.measured), fit.best.problem.scales
        return cls(space, readings, names, unknowns, scales, mean_uncertainty(law, own, unknowns))

    def simulated(self, points: int = 0) -> tuple[Readings, Simulated]:
        """Simulate at the data's times, and at about so many more in each run."""
        readings = self.readings.subdivided(points) if points else self.readings
        return readings, simulated(
            self.space, readings, self.unknowns, self.scales, self.uncertainty
        )


def mean_uncertainty(law: WrittenLaw, own: Estimate, unknowns: np.ndarray) -> Uncertainty | None:
    """That of the parameters' means over the runs, followed by starts that are taken as exact."""
    if np.isnan(own.uncertainty.covariance).any():
        return None
    k = len(law.parameters)
    weights = np.zeros((k + unknowns[:, k:].size, len(own.names)))
    for row, key in zip(weights, law.parameters, strict=False):
        row[:] = own.gradient(own.over_runs(key))[1]
    covariance, directions = own.uncertainty
    return Uncertainty(weights @ covariance @ weights.T, directions @ weights.T)
