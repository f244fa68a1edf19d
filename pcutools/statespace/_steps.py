"""Integration from one sample to the next, together with the derivatives of the result.

The table z holds the state x in column 0, then ∂x/∂x₀, then ∂x/∂θ. Two Runge-Kutta methods share
one step: Dormand and Prince's explicit 5(4) pair, and Hairer and Wanner's L-stable, diagonally
implicit 4(3) pair for as long as the problem is stiff.
"""

from typing import Any, NamedTuple

import numpy as np

from pcutools.statespace._program import RATES, Program, execute, inner, slope

_A = np.zeros((2, 7, 7))
_A[0][np.tril_indices(7, -1)] = [
    *(1 / 5,),
    *(3 / 40, 9 / 40),
    *(44 / 45, -56 / 15, 32 / 9),
    *(19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    *(9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    *(35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
]
_A[1][np.tril_indices(5)] = [
    *(1 / 4,),
    *(1 / 2, 1 / 4),
    *(17 / 50, -1 / 25, 1 / 4),
    *(371 / 1360, -137 / 2720, 15 / 544, 1 / 4),
    *(25 / 24, -49 / 48, 125 / 16, -85 / 12, 1 / 4),
]
_C = _A.sum(axis=2)
# In both, the last stage is the result. These are its weights less those of the lower order.
_ERROR = np.array([_A[0, 6], _A[1, 4]]) - [
    [5179 / 57600, 0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40],
    [59 / 48, -17 / 96, 225 / 32, -85 / 12, 0, 0, 0],
]
STEP, IMPLICIT, STEPS_LEFT, WORK = range(4)
_ONE = np.int64(1)  # a plain 1 would have its callee compiled a second time


class Stepper(NamedTuple):
    """The settings and the work arrays of an integration."""

    tolerance: float
    scales: np.ndarray  # of the states
    status: np.ndarray  # the next STEP, whether it is IMPLICIT, the STEPS_LEFT, the WORK done
    registers: np.ndarray
    first_input: int  # its register
    z: np.ndarray
    stage: np.ndarray  # like z
    base: np.ndarray  # like z
    rates: np.ndarray  # like z, for each stage
    flat: np.ndarray  # the same memory as rates, z, stage and base, with a row for each table
    system: np.ndarray  # a (d, d) matrix with right-hand sides like z beside it


def stepper(
    program: Program, shape: tuple[int, int, int], scales: np.ndarray, tolerance: float
) -> Stepper:
    """Make room for `shape`: the numbers of states, parameters and unknowns."""
    d, n_parameters, n_unknowns = shape
    tables = np.zeros((10, d, 1 + d + n_parameters))
    rates, (z, stage, base) = tables[:7], tables[7:]
    arrays = z, stage, base, rates, tables.reshape(10, -1), np.zeros((d, d + z.shape[1]))
    return Stepper(
        tolerance, scales, np.zeros(4), program.registers.copy(), d + n_unknowns, *arrays
    )


@inner
def set_time(w: Stepper, pieces: np.ndarray, t: float, elapsed: float, since: float) -> None:
    """Load the inputs, from their cubic `pieces`, and the time at `since` after a sample."""
    k = len(pieces)
    for j in range(k):
        cubic = (pieces[j, 0] * since + pieces[j, 1]) * since + pieces[j, 2]
        w.registers[w.first_input + j] = cubic * since + pieces[j, 3]
    w.registers[w.first_input + k] = t + since
    w.registers[w.first_input + k + 1] = elapsed + since


@inner
def advance(
    program: Program, w: Stepper, pieces: np.ndarray, t: float, elapsed: float, duration: float
) -> bool:
    """Carry the state in ``w.z[:, 0]`` over `duration`, and tell whether that succeeded."""
    z, status = w.z, w.status
    d, width = z.shape
    for i in range(d):
        for c in range(1, width):
            z[i, c] = c == 1 + i
    done, known = 0.0, duration < 0  # are the rates at z known? Not yet
    while done < duration:
        status[STEPS_LEFT] -= 1
        last = status[STEP] * 1.05 >= duration - done
        h = duration - done if last else status[STEP]
        if status[STEPS_LEFT] < 0 or h <= 1e-15 * done:
            return False
        method = int(status[IMPLICIT])
        error = _step(program, w, pieces, t, elapsed, done, h, method, known)
        factor = min(max(0.9 * error ** (-1 / (5 - method)), 0.1), 6.0) if error < np.inf else 0.2
        known = method == 0
        if error <= 1:
            done = duration if last else done + h
            for i in range(d):
                for c in range(width):
                    z[i, c], w.rates[0, i, c] = w.stage[i, c], w.rates[6, i, c]
            # The explicit method is stable up to h·λ = 3.3, and stays far below when accuracy
            # sets its step.
            stiffness = h * _decay(program, w.registers)
            if stiffness > 1.2 and done + 4 * h < duration:
                status[IMPLICIT] = 1
            elif stiffness * max(factor, 1) < 1:
                status[IMPLICIT] = 0
        status[STEP] = max(status[STEP], h * factor) if last and factor >= 1 else h * factor
    return True


@inner
def _step(
    program: Program,
    w: Stepper,
    pieces: np.ndarray,
    t: float,
    elapsed: float,
    done: float,
    h: float,
    method: int,
    known: bool,
) -> float:
    """Leave a step's result in ``w.stage``, and return its error as a share of the tolerance."""
    rates, (d, width) = w.rates, w.z.shape
    stages, start, base = 7 - 2 * method, w.flat[7], w.flat[8 + method]
    for s in range(1 if known and not method else 0, stages):
        for n in range(d * width):
            base[n] = start[n]
        for k in range(s):
            weight = h * _A[method, s, k]
            for n in range(d * width):
                base[n] += weight * w.flat[k, n]
        set_time(w, pieces, t, elapsed, done + h * _C[method, s])
        if not method:
            _explicit_stage(program, w, s)
        elif not _implicit_stage(program, w, s, h * _A[1, 0, 0]):
            return np.inf

    error = 0.0
    for c in range(1 if method else 1 + d):
        for i in range(d):
            change = 0.0
            for k in range(stages):
                change += h * _ERROR[method, k] * rates[k, i, c]
            if method:
                w.system[i, d] = change
            elif c == 0:
                error += (change / _allowed(w, i)) ** 2
            else:
                # At rest x has no error at any step, so the derivatives need a loose check too.
                size = w.scales[i] / w.scales[c - 1] + abs(w.stage[i, c])
                error += (change / size) ** 2 / w.tolerance
    if method:  # what is stiff damps its own error
        _solve(program, w, h * _A[1, 0, 0], _ONE)
        for i in range(d):
            error += (w.system[i, d] / _allowed(w, i)) ** 2
    return np.sqrt(error / d)


@inner
def _allowed(w: Stepper, i: int) -> float:
    """The error allowed in a state: relative to its value, or to its scale if that is smaller."""
    size = max(abs(w.z[i, 0]), abs(w.stage[i, 0]))
    return w.tolerance * (min(size, w.scales[i] + 1e-3 * size) + 1e-4 * w.scales[i])


@inner
def _decay(program: Program, r: np.ndarray) -> float:
    """The fastest rate at which a state damps itself."""
    fastest = 0.0
    for e in range(program.slope_stages[RATES], program.slope_stages[RATES + 1]):
        if program.slopes[e, 0] == program.slopes[e, 1]:
            fastest = max(fastest, -slope(r, program.slopes[e, 2]))
    return fastest


@inner
def _explicit_stage(program: Program, w: Stepper, s: int) -> None:
    """Evaluate x' = f and the variational equations S' = (∂f/∂x) S + ∂f/∂θ."""
    r, stage, rates, slopes = w.registers, w.stage, w.rates, program.slopes
    d, width = stage.shape
    for i in range(d):
        r[i] = stage[i, 0]
    execute(program, RATES, r)
    for i in range(d):
        rates[s, i, 0] = r[program.values[RATES, i]]
        for c in range(1, width):
            rates[s, i, c] = 0.0
    for e in range(program.slope_stages[RATES], program.slope_stages[RATES + 1]):
        row, column, value = slopes[e, 0], slopes[e, 1], slope(r, slopes[e, 2])
        if column < d:
            for c in range(1, width):
                rates[s, row, c] += value * stage[column, c]
        else:
            rates[s, row, 1 + column] += value


@inner
def _implicit_stage(program: Program, w: Stepper, s: int, weight: float) -> bool:
    """Solve stage = base + weight·f(stage) by Newton's method, and differentiate the solution."""
    r, stage, base, system = w.registers, w.stage, w.base, w.system
    d, width = stage.shape
    for i in range(d):
        r[i] = stage[i, 0] if s else w.z[i, 0]
    for _ in range(10):
        execute(program, RATES, r)
        for i in range(d):
            system[i, d] = base[i, 0] + weight * r[program.values[RATES, i]] - r[i]
        _solve(program, w, weight, _ONE)
        change = 0.0
        for i in range(d):
            stage[i, 0] = r[i] = r[i] + system[i, d]
            change += (system[i, d] / _allowed(w, i)) ** 2
        if not change > 1e-2:
            break
    if not change <= 1e-2:
        return False
    for i in range(d):
        for c in range(1, width):
            system[i, d + c - 1] = base[i, c]
    for e in range(program.slope_stages[RATES], program.slope_stages[RATES + 1]):
        row, column = program.slopes[e, 0], program.slopes[e, 1]
        if column >= d:
            system[row, d + column] += weight * slope(r, program.slopes[e, 2])
    _solve(program, w, weight, width - 1)
    for i in range(d):
        for c in range(width):
            if c:
                stage[i, c] = system[i, d + c - 1]
            w.rates[s, i, c] = (stage[i, c] - base[i, c]) / weight
    return True


@inner
def _solve(program: Program, w: Stepper, weight: float, count: Any) -> None:
    """Solve (I − weight·∂f/∂x) X = B in place, for the `count` columns of B in ``w.system``."""
    a, d = w.system, len(w.system)
    for i in range(d):
        for j in range(d):
            a[i, j] = i == j
    for e in range(program.slope_stages[RATES], program.slope_stages[RATES + 1]):
        row, column = program.slopes[e, 0], program.slopes[e, 1]
        if column < d:
            a[row, column] -= weight * slope(w.registers, program.slopes[e, 2])
    for k in range(d):
        pivot, largest = k, 0.0
        for i in range(k, d):
            if abs(a[i, k]) > largest * w.scales[i]:
                pivot, largest = i, abs(a[i, k]) / w.scales[i]
        inverse = 1 / a[pivot, k]
        for c in range(k, d + count):
            entry = a[pivot, c]
            a[pivot, c] = a[k, c]
            a[k, c] = entry * inverse
        for i in range(d):
            multiple = a[i, k]
            for c in range(k, d + count if i != k and multiple != 0 else k):
                a[i, c] -= multiple * a[k, c]
