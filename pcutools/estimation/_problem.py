"""A model with its readings, and one pass of the filter over them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pcutools.statespace import NoiseModel, Readings, StateSpace
from pcutools.statespace._filter import Innovations, Linearisation, filter_state, run_filter
from pcutools.statespace._program import Program, compiled, program_of
from pcutools.statespace._readings import Samples
from pcutools.statespace._space import Probe
from pcutools.statespace._steps import STEPS_LEFT, WORK, Stepper, stepper

PRECISE = 1e-8  # the tightest relative tolerance of the integration
_JUMP_WIDTH = 30  # tolerances, over which the jump of a sign is rounded off


@dataclass(frozen=True)
class Problem:
    """What is to be fitted. Its values are the shared parameters, then each run's own unknowns.

    Attributes
    ----------
    scales : how far each state typically moves.
    sizes : the natural size of each unknown of one run.
    limits : (low, high) by the name of a parameter.
    patience : the steps that a pass may take for each sample, on top of a fixed allowance.
    precision : the gain in χ² below which a fit has converged.
    effort : the `work` that the solver may spend, beyond a hundred passes of one step per sample.
    """

    space: StateSpace
    readings: Readings
    program: Program
    scales: np.ndarray
    sizes: np.ndarray
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    tolerance: float = PRECISE
    patience: int = 500
    precision: float = 1e-3
    effort: float = math.inf

    @classmethod
    def of(
        cls, space: StateSpace, readings: Readings, scales: np.ndarray, sizes: np.ndarray
    ) -> Problem:
        return cls(space, readings, program_of(space), scales, sizes)

    @cached_property
    def slots(self) -> np.ndarray:
        """(runs, unknowns of one run): the place of each among the values."""
        space, n_runs = self.space, len(self.readings.bounds) - 1
        shared = np.array(
            [k in space.parameters and k not in space.per_run for k in space.unknowns]
        )
        shared = shared.astype(bool)
        slots = np.empty((n_runs, len(shared)), int)
        slots[:, shared] = np.arange(shared.sum())
        slots[:, ~shared] = shared.sum() + np.arange(n_runs * (~shared).sum()).reshape(n_runs, -1)
        return slots

    @cached_property
    def owners(self) -> np.ndarray:
        """For each value, which unknown of a run it is."""
        owners = np.empty(self.slots.max(initial=-1) + 1, int)
        owners[self.slots] = np.arange(self.slots.shape[1])
        return owners

    @cached_property
    def is_start(self) -> np.ndarray:
        return self.owners >= len(self.space.parameters)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, values): the lowest and the highest that each may be."""
        ranges = [self.limits.get(key, (-np.inf, np.inf)) for key in self.space.unknowns]
        return np.reshape(ranges, (-1, 2))[self.owners].T

    @cached_property
    def least_variances(self) -> np.ndarray:
        """For each channel, the error that the integration itself may make."""
        return (30 * self.tolerance * self.readings.spreads) ** 2

    def gathered(self, unknowns: np.ndarray) -> np.ndarray:
        """The values, from the unknowns of each run or of all alike."""
        values = np.empty(len(self.owners))
        values[self.slots] = unknowns
        return values

    def run(self, values: np.ndarray, noise: NoiseModel, *, keep: bool = False) -> Pass:
        """Filter the readings. With `keep`, the pass can be run `again` under other noise."""
        rows = len(self.readings.t) if keep else 1
        return self.filtered(values, noise, self._line(rows) if keep else self._scratch, False)

    def filtered(
        self, values: np.ndarray, noise: NoiseModel, line: Linearisation, again: bool
    ) -> Pass:
        (n, m), w = self.readings.y.shape, self._stepper
        out = Innovations(
            np.empty((n, m)),
            np.empty((n, m)),
            np.empty((n, m, self.slots.shape[1])),
            np.empty((n, len(self.scales))),
        )
        w.status[STEPS_LEFT] = allowed = self.patience * (n + 120.0)
        samples, unknowns = self.readings.samples, values[self.slots]
        state = filter_state(noise, unknowns.shape[1])
        reached = run_filter(
            self.program, w, samples, unknowns, noise.levels, noise.process, line, again, state, out
        )
        steps = int(allowed - w.status[STEPS_LEFT])
        w.status[WORK] += steps * w.z.size
        return Pass(self, values, noise, out, line, reached, steps)

    @property
    def work(self) -> float:
        """The states and derivatives that all passes so far have carried over one step."""
        return float(self._stepper.status[WORK])

    @property
    def is_spent(self) -> bool:
        return self.work > self.effort + 100 * len(self.readings.t) * self._stepper.z.size

    @cached_property
    def _stepper(self) -> Stepper:
        space, readings = self.space, self.readings
        shape = len(space.states), len(space.parameters), len(space.unknowns)
        w = stepper(self.program, shape, self.scales, self.tolerance)
        widths = np.concatenate([self.scales, readings.input_spreads, [readings.duration / 100]])
        first = w.first_input + len(space.inputs) + 2
        w.registers[first : first + len(widths)] = _JUMP_WIDTH * self.tolerance * widths
        return w

    @cached_property
    def _scratch(self) -> Linearisation:
        return self._line(1)

    def _line(self, rows: int) -> Linearisation:
        space, d = self.space, len(self.scales)
        return Linearisation(
            np.zeros((rows, d, 1 + d + len(space.parameters))),
            np.zeros((rows, d)),
            np.zeros((rows, len(space.channels), 1 + d + len(space.unknowns))),
        )


@dataclass(frozen=True)
class Pass:
    """The filter's innovations at some values and noise, as far as the sample it `reached`."""

    problem: Problem
    values: np.ndarray
    noise: NoiseModel
    out: Innovations
    line: Linearisation
    reached: int
    steps: int

    @property
    def complete(self) -> bool:
        return self.reached == len(self.out.errors)

    @property
    def unknowns(self) -> np.ndarray:
        """(runs, unknowns of one run)."""
        return self.values[self.problem.slots]

    def again(self, noise: NoiseModel) -> Pass:
        """The pass of the linearised model under other noise. It needs ``keep=True``."""
        return self.problem.filtered(self.values, noise, self.line, True)

    def mean_squares(self, variances: np.ndarray | None = None) -> np.ndarray:
        """For each channel, the mean of v²/F. It is infinite if the pass failed."""
        readings = self.problem.readings
        sums = np.full(len(readings.counts), np.inf)
        if self.complete:
            variances = self.out.variances if variances is None else variances
            _sum_squares(self.out.errors, variances, readings.used, sums)
        return sums / readings.counts

    @cached_property
    def log_variances(self) -> float:
        """Σ ln F."""
        if not self.complete:
            return math.inf
        return float(np.log(self.out.variances[self.problem.readings.used]).sum())

    @property
    def deviance(self) -> float:
        """Σ (ln F + v²/F)."""
        return self.log_variances + float(self.problem.readings.counts @ self.mean_squares())

    @property
    def spans(self) -> np.ndarray:
        """How far each value could plausibly move."""
        return np.abs(self.values) + self.problem.sizes[self.problem.owners]

    def normal_equations(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Σ w V Vᵀ/F and Σ w V v/F over the values, with a weight w for each channel."""
        problem, p = self.problem, len(self.values)
        information, gradient = np.zeros((p, p)), np.zeros(p)
        samples, own = problem.readings.samples, np.empty((problem.slots.shape[1],) * 2)
        _accumulate(self.out, samples, problem.slots, weights, own, information, gradient)
        return information, gradient

    @cached_property
    def standardised(self) -> np.ndarray:
        """v/√F, and 0 for the readings that are not used."""
        with np.errstate(all="ignore"):
            z = self.out.errors / np.sqrt(self.out.variances)
        return np.where(self.problem.readings.used, z, 0.0)

    def probed(self, probes: Sequence[Probe]) -> Pass:
        """The same pass, with derivatives by the constants of `probes` after the parameters."""
        problem, k = self.problem, len(self.problem.space.parameters)
        space, places = problem.space.with_probes(probes), [k] * len(probes)
        sizes = np.insert(problem.sizes, places, np.inf)
        wider = replace(problem, space=space, program=program_of(space), sizes=sizes)
        return wider.run(wider.gathered(np.insert(self.unknowns, places, 0, axis=1)), self.noise)

    def rescaled(self, **changes: object) -> Problem:
        """The problem, with the scales and sizes of the states that this pass shows."""
        problem, space = self.problem, self.problem.space
        states = self.out.states[:: 1 + len(self.out.states) // 5000]
        spreads, sizes = states.std(axis=0), np.abs(states).mean(axis=0)
        scales = np.where(spreads > 1e-9 * sizes, spreads, sizes)
        scales = np.where((scales > 0) & (scales < np.inf), scales, problem.scales)
        free = [space.states.index(key[:-3]) for key in space.free_starts]
        own = np.r_[problem.sizes[: len(space.parameters)], scales[free]]
        return replace(problem, scales=scales, sizes=own, **changes)  # type: ignore[arg-type]


@compiled
def _sum_squares(
    errors: np.ndarray, variances: np.ndarray, used: np.ndarray, sums: np.ndarray
) -> None:
    for j in range(len(sums)):
        sums[j] = 0.0
        for i in range(len(errors)):
            if used[i, j]:
                sums[j] += errors[i, j] ** 2 / variances[i, j]


@compiled
def _accumulate(
    out: Innovations,
    samples: Samples,
    slots: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    information: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """`own` is room for one run's information, of which the lower triangle is summed."""
    k = len(own)
    for run in range(len(slots)):
        for a in range(k):
            for b in range(k):
                own[a, b] = 0.0
        for i in range(samples.bounds[run], samples.bounds[run + 1]):
            for j in range(len(weights)):
                if not (samples.used[i, j] and weights[j]):
                    continue
                weight, row = weights[j] / out.variances[i, j], out.design[i, j]
                for a in range(k):
                    weighted = weight * row[a]
                    gradient[slots[run, a]] += weighted * out.errors[i, j]
                    for b in range(a + 1):
                        own[a, b] += weighted * row[b]
        for a in range(k):
            for b in range(k):
                information[slots[run, a], slots[run, b]] += own[max(a, b), min(a, b)]
