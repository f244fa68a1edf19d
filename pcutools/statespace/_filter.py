"""The extended Kalman filter, which also carries the derivatives of its predictions.

    predict   x ← flow(x)      A ← Φ A + G        P ← Φ P Φᵀ + Q
    update    v = y − h(x)     V = H A + ∂h/∂θ    F = H P Hᵀ + R     K = P Hᵀ / F
              x ← x + K v      A ← A − K V        P ← P − K F Kᵀ

A is the derivative of x by the unknowns, v an innovation, F its variance, and V the derivative of
the predicted reading. The readings of one time are taken one after another. Coloured noise adds
a state for each channel. Without that and without process noise, P and K are 0 and the filter is
a plain simulation.
"""

from typing import Any, NamedTuple

import numpy as np

from pcutools.statespace._noise import (
    COLOURED,
    GROWING,
    KICK,
    MEMORY,
    RELATIVE,
    STEADY,
    WHITE,
    NoiseModel,
)
from pcutools.statespace._program import (
    CONSTANTS,
    OUTPUTS,
    STARTS,
    Program,
    compiled,
    execute,
    inner,
    slope,
)
from pcutools.statespace._readings import Samples
from pcutools.statespace._steps import IMPLICIT, STEP, Stepper, advance, set_time


class Innovations(NamedTuple):
    """For each sample and channel: v, F and V. `states` are the predicted ones."""

    errors: np.ndarray
    variances: np.ndarray
    design: np.ndarray
    states: np.ndarray


class Linearisation(NamedTuple):
    """What a pass keeps so that it can be run again under other noise, without integrating.

    With one row in place of one for each sample, nothing is kept.
    """

    flows: np.ndarray  # (samples, d, 1 + d + parameters): the predicted state, Φ and G
    origins: np.ndarray  # (samples, d): the state from which that was predicted
    outputs: np.ndarray  # (samples, channels, 1 + d + unknowns): h, H and ∂h/∂θ


class FilterState(NamedTuple):
    """The work arrays of a pass. Only the states from `uncertain` on have a variance."""

    x: np.ndarray
    derivatives: np.ndarray  # A
    covariance: np.ndarray  # P
    gain: np.ndarray
    scratch: np.ndarray
    uncertain: int


def filter_state(noise: NoiseModel, n_unknowns: int) -> FilterState:
    d = noise.process.shape[1]
    size = d + noise.levels.shape[1] * (noise.kind == "coloured")
    shapes = size, (size, n_unknowns), (size, size), size, (d, max(size, n_unknowns))
    return FilterState(*map(np.zeros, shapes), 0 if noise.disturbs else d)  # type: ignore[call-arg, arg-type]


@compiled
def run_filter(
    program: Program,
    w: Stepper,
    samples: Samples,
    unknowns: np.ndarray,
    levels: np.ndarray,
    process: np.ndarray,
    line: Linearisation,
    again: bool,
    state: FilterState,
    out: Innovations,
) -> int:
    """Fill `out`, given the `unknowns` of each run. Return the number of samples reached.

    With `again`, the model is the one that `line` holds.
    """
    t, u, x, r, d = samples.t, samples.inputs, state.x, w.registers, process.shape[1]
    for run in range(len(unknowns)):
        first = samples.bounds[run]
        for j in range(unknowns.shape[1]):
            r[d + j] = unknowns[run, j]
        execute(program, CONSTANTS, r)
        set_time(w, u[first], t[first], 0.0, 0.0)
        _start(program, r, levels, state)
        w.status[STEP], w.status[IMPLICIT] = np.inf, 0
        for i in range(first, samples.bounds[run + 1]):
            row, before = min(i, len(line.flows) - 1), max(i - 1, first)
            flow, origin, outputs = line.flows[row], line.origins[row], line.outputs[row]
            step = t[i] - t[before]
            if not again:
                for a in range(d):
                    origin[a] = w.z[a, 0] = x[a]
                if not advance(program, w, u[before], t[before], t[before] - t[first], step):
                    return i
                for a in range(d):
                    r[a] = w.z[a, 0]
                    for c in range(flow.shape[1]):
                        flow[a, c] = w.z[a, c]
                set_time(w, u[i], t[i], t[i] - t[first], 0.0)
                _linearise(program, OUTPUTS, r, outputs)
            _predict(flow, origin, step, levels, process, state)
            for a in range(d):
                out.states[i, a] = x[a]
            for j in range(len(outputs)):
                if not _update(flow, outputs, samples, i, j, levels, state, out):
                    return i
    return len(t)


@inner
def _linearise(program: Program, stage: Any, r: np.ndarray, table: np.ndarray) -> None:
    """Put the values of a stage in column 0, and their derivatives beside them."""
    execute(program, stage, r)
    for j in range(len(table)):
        table[j, 0] = r[program.values[stage, j]]
    for e in range(program.slope_stages[stage], program.slope_stages[stage + 1]):
        table[program.slopes[e, 0], 1 + program.slopes[e, 1]] = slope(r, program.slopes[e, 2])


@inner
def _start(program: Program, r: np.ndarray, levels: np.ndarray, state: FilterState) -> None:
    d = len(state.scratch)
    execute(program, STARTS, r)
    for a in range(len(state.x)):
        state.x[a] = r[program.values[STARTS, a]] if a < d else 0.0
        for c in range(state.derivatives.shape[1]):
            state.derivatives[a, c] = 0.0
        for b in range(len(state.x)):
            state.covariance[a, b] = levels[COLOURED, a - d] if a == b >= d else 0.0
    for e in range(program.slope_stages[STARTS], program.slope_stages[STARTS + 1]):
        row, column = program.slopes[e, 0], program.slopes[e, 1] - d
        state.derivatives[row, column] = slope(r, program.slopes[e, 2])


@inner
def _predict(
    flow: np.ndarray,
    origin: np.ndarray,
    step: float,
    levels: np.ndarray,
    process: np.ndarray,
    state: FilterState,
) -> None:
    x, derivatives, p, shift, scratch, uncertain = state
    d, size, k = len(flow), len(x), derivatives.shape[1]
    for a in range(d):
        shift[a] = x[a] - origin[a]
    for a in range(d):
        x[a] = flow[a, 0]
        for b in range(d):
            x[a] += flow[a, 1 + b] * shift[b]
    _times_flow(flow, derivatives, scratch)
    for a in range(d):
        for c in range(flow.shape[1] - 1 - d):
            derivatives[a, c] += flow[a, 1 + d + c]
    if uncertain == 0:
        _times_flow(flow, p, scratch)
        for a in range(size):
            for b in range(a):
                p[a, b], p[b, a] = p[b, a], p[a, b]
        _times_flow(flow, p, scratch)
        q = shift
        for a in range(d):
            q[a] = step * (process[STEADY, a] + process[GROWING, a] * x[a] ** 2)
            q[a] += process[KICK, a] * (step > 0)
        for a in range(d):
            for b in range(a + 1):
                # Simpson's rule for ∫ Φ q Φᵀ, with Φ halfway taken as the mean of its ends.
                added = q[a] * (flow[b, 1 + a] + 2 * (a == b)) + q[b] * flow[a, 1 + b]
                for c in range(d):
                    added += 2 * flow[a, 1 + c] * q[c] * flow[b, 1 + c]
                # Chaos would amplify any asymmetry that rounding left, and no reading damps that.
                p[a, b] = p[b, a] = p[a, b] + added / 6
    for a in range(d, size):
        kept = np.exp(-step / levels[MEMORY, a - d])
        x[a] *= kept
        for c in range(k):
            derivatives[a, c] *= kept
        for b in range(uncertain, size):
            p[a, b] *= kept
            p[b, a] *= kept
        p[a, a] += levels[COLOURED, a - d] * (1 - kept * kept)


@inner
def _times_flow(flow: np.ndarray, matrix: np.ndarray, scratch: np.ndarray) -> None:
    """Multiply the first d rows of `matrix` by Φ from the left."""
    d, width = len(flow), matrix.shape[1]
    for a in range(d):
        for c in range(width):
            scratch[a, c] = 0.0
        for b in range(d):
            weight = flow[a, 1 + b]
            for c in range(width):
                scratch[a, c] += weight * matrix[b, c]
    for a in range(d):
        for c in range(width):
            matrix[a, c] = scratch[a, c]


@inner
def _update(
    flow: np.ndarray,
    outputs: np.ndarray,
    samples: Samples,
    i: int,
    j: int,
    levels: np.ndarray,
    state: FilterState,
    out: Innovations,
) -> bool:
    """Compare reading j of sample i with its prediction and, if it is used, condition on it."""
    x, derivatives, p, gain, _, uncertain = state
    d, size, k = len(flow), len(x), derivatives.shape[1]
    own = d + j if size > d else -1
    predicted = outputs[j, 0]
    for c in range(k):
        out.design[i, j, c] = outputs[j, 1 + d + c] + (derivatives[own, c] if own > 0 else 0.0)
    for a in range(uncertain, size):
        gain[a] = p[a, own] if own > 0 else 0.0
    for b in range(d):
        weight = outputs[j, 1 + b]
        if weight != 0:
            predicted += weight * (x[b] - flow[b, 0])
            for c in range(k):
                out.design[i, j, c] += weight * derivatives[b, c]
            for a in range(size if uncertain == 0 else 0):
                gain[a] += weight * p[a, b]
    variance = levels[WHITE, j] + levels[RELATIVE, j] * predicted**2
    for b in range(uncertain, d):
        variance += outputs[j, 1 + b] * gain[b]
    if own > 0:
        predicted += x[own]
        variance += gain[own]
    error = samples.y[i, j] - predicted
    out.errors[i, j], out.variances[i, j] = error, variance
    if not samples.used[i, j]:
        return True
    for a in range(uncertain, size):
        share = gain[a] / variance
        x[a] += share * error
        for c in range(k):
            derivatives[a, c] -= share * out.design[i, j, c]
        for b in range(uncertain, size):
            p[a, b] -= share * gain[b]
    return abs(error) < 1e150 and variance > 0
