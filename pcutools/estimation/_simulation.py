"""The free simulation of a fitted model, with its derivatives by the unknowns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcutools.estimation._estimate import Uncertainty
from pcutools.estimation._problem import Problem
from pcutools.statespace import NoiseModel, Readings, StateSpace


class Simulated(NamedTuple):
    """The outputs, their standard errors, and the states. All are NaN from a failure on."""

    outputs: np.ndarray
    stderr: np.ndarray
    states: np.ndarray


def simulated(
    space: StateSpace,
    readings: Readings,
    unknowns: np.ndarray,
    scales: np.ndarray,
    uncertainty: Uncertainty | None = None,
) -> Simulated:
    """Simulate each run at the times and inputs of `readings`, from its own row of `unknowns`.

    `uncertainty` is that of the shared parameters and then of each run's own unknowns.
    """
    shape = len(readings.t), len(space.outputs)
    blank = replace(readings, y=np.zeros(shape), used=np.zeros(shape, bool))
    problem = replace(Problem.of(space, blank, scales, np.ones(unknowns.shape[1])), patience=5000)
    noise = NoiseModel.white(np.ones(shape[1]), np.zeros(len(scales)))
    result = Simulated(*(np.full(s, np.nan) for s in (shape, shape, (shape[0], len(scales)))))
    for run, own, slots in zip(readings.runs, unknowns, problem.slots, strict=True):
        single = replace(problem, readings=blank.of_run(run))
        fit = single.run(single.gathered(own), noise)
        rows, reached = slice(run.start, run.start + fit.reached), slice(fit.reached)
        result.outputs[rows], result.states[rows] = (
            -fit.out.errors[reached],
            fit.out.states[reached],
        )
        if uncertainty is not None:
            result.stderr[rows] = uncertainty.block(slots).stderr(fit.out.design[reached])
    return result
