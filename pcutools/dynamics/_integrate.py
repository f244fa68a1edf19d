"""Integration that keeps its accuracy at any scale and always comes back."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pcutools.dynamics._signals import Signal, landmarks
from pcutools.dynamics._vector_field import VectorField, vector_field
from pcutools.terms import Equations, is_complex

_SINGULAR = "the solution blew up, or left the domain of a power"
_STALLED = "the solver's steps became too short to reach the end"
_EXHAUSTED = "the solver used up its {} steps (raise max_steps to go further)"

_ABSOLUTE_SHARE = 1e-3
_STEPS_PER_CHECK = 50
_STEPS_PER_STALL_CHECK = 1000
# At this share of DOP853's tolerances LSODA is as accurate, as long as rounding allows.
_MULTISTEP_SHARE = 1 / 30
_TIGHTEST_MULTISTEP = 1e-12
_CALLS_PER_STEP = 12
_CALLS_PER_LEG = 1000
_OUTPUTS_PER_LEG = 50


class Solution(NamedTuple):
    """The states at the requested times, and why they end early if they do.

    Attributes
    ----------
    values : array of shape (n, d)
        NaN after `stopped_at`.
    stopped_at : float or None
    reason : str
    """

    values: np.ndarray
    stopped_at: float | None = None
    reason: str = ""


class _Tolerances:
    """The solver's tolerances, and the widths over which jumps are rounded off to match."""

    def __init__(self, rtol: float, atol: np.ndarray, *, follow: bool) -> None:
        self.rtol, self.atol, self.follow = rtol, np.maximum(atol, 1e-300), follow
        self.widths = (self.atol / _ABSOLUTE_SHARE).tolist()

    @property
    def options(self) -> dict[str, Any]:
        return {"rtol": self.rtol, "atol": self.atol}

    def grow_with(self, state: np.ndarray) -> np.ndarray:
        """Loosen atol for a variable that has outgrown its start, or no step could cross a jump."""
        wanted = _ABSOLUTE_SHARE * self.rtol * np.abs(state)
        if self.follow and (wanted > 10 * self.atol).any():
            self.atol = np.maximum(self.atol, wanted)
            self.widths[:] = (self.atol / _ABSOLUTE_SHARE).tolist()
        return self.atol


def integrate(
    equations: Equations,
    x0: np.ndarray,
    t: np.ndarray,
    *,
    signals: Sequence[Signal] = (),
    rtol: float = 1e-9,
    atol: Any = None,
    max_steps: int | None = None,
    multistep: bool = False,
) -> Solution:
    """Integrate x' = f(x, inputs) at least as accurately as DOP853 does at `rtol`.

    LSODA goes first, because its loop is compiled. Where it meets a jump, a singularity or a
    tolerance that it cannot keep, DOP853 takes over, changing to Radau while the problem is stiff.

    Parameters
    ----------
    equations : sequence of sequences of Term
    x0 : array of shape (d,)
        The state at ``t[0]``.
    t : array of shape (n,)
        Increasing output times.
    signals : sequence of Signal
        The inputs, in the order of their columns.
    rtol : float
    atol : float or array of shape (d,), optional
        By default a thousandth of `rtol` times each variable's largest size so far.
    max_steps : int, optional
        By default 20 000, and 10 more for each output time.
    multistep : bool
        Give LSODA the tolerances as they are, which is quicker and leaves a larger error.
    """
    complex_state = is_complex(equations) or any(
        np.iscomplexobj(array) for array in (x0, *(signal.samples for signal in signals))
    )
    x0 = np.array(x0, complex if complex_state else float)
    elapsed = t - t[0]
    max_steps = 20_000 + 10 * len(t) if max_steps is None else max_steps
    with np.errstate(all="ignore"):
        follow = atol is None
        sizes = _sizes(equations, x0, signals, elapsed[-1])
        atol = _ABSOLUTE_SHARE * rtol * sizes if follow else np.asarray(atol)
        # A variable that starts at zero could take no step with an atol of zero.
        atol = np.maximum(atol, 1e-100 * sizes)
        per_real = np.repeat(atol, 2 if complex_state else 1)
        tolerances = _Tolerances(rtol, per_real, follow=follow)
        field = vector_field(
            equations,
            signals,
            start=float(t[0]),
            widths=tolerances.widths,
            complex_state=complex_state,
        )
        values = np.full((len(t), per_real.size), np.nan)
        values[0] = x0.view(float)
        stops, share = elapsed[landmarks(signals)], 1 if multistep else _MULTISTEP_SHARE
        done = 0
        if rtol * share >= _TIGHTEST_MULTISTEP:
            # An input need not be defined after the last time.
            limits = np.r_[stops, elapsed[-1]] if signals else None
            done = _lsoda(field, values, elapsed, limits, tolerances, share, max_steps)
        stopped_at, reason = _step(
            field, values[done:], elapsed[done:], stops.tolist(), tolerances, max_steps
        )
    return Solution(
        values.view(x0.dtype), None if stopped_at is None else t[0] + stopped_at, reason
    )


def _sizes(
    equations: Equations, x0: np.ndarray, signals: Sequence[Signal], duration: float
) -> np.ndarray:
    """Guess each variable's magnitude. One that starts at zero inherits it from what drives it."""
    d = len(x0)
    sizes = np.concatenate([np.abs(x0), *(np.abs(s.samples).max(axis=0) for s in signals)])
    while not sizes[:d].all():
        rates = np.zeros(d)
        for row, terms in enumerate(equations):
            for term in terms:
                powers = [sizes[j] ** polar.degree.real for j, polar in term.powers.items()]
                rates[row] += np.nan_to_num(abs(term.coefficient) * math.prod(powers), posinf=0)
        known = sizes[:d] > 0
        reached = ~known & (rates > 0)
        # Errors on the small side only cost steps, so take the shortest time scale in sight.
        time_scale = min([duration / 100, *(sizes[:d] / rates)[known]])
        if not (rates[reached] * time_scale).any():
            break
        sizes[:d][reached] = rates[reached] * time_scale
    # What nothing drives yet may wake up later, for instance through an input between samples.
    return np.where(sizes[:d] > 0, sizes[:d], 1e-15)


def _jacobian(
    field: VectorField, time: float, state: np.ndarray, tolerances: _Tolerances
) -> np.ndarray:
    """By differences, so that it sees the jumps as they are rounded off."""
    from scipy.optimize import approx_fprime

    shifts = 1e-8 * np.abs(state) + tolerances.atol
    matrix = approx_fprime(state, lambda x: np.asarray(field(time, x)), shifts)
    return np.nan_to_num(matrix, posinf=0, neginf=0).reshape(len(state), -1)


def _decay(field: VectorField, time: float, state: np.ndarray, tolerances: _Tolerances) -> float:
    """The rate at which the fastest disturbance dies away."""
    return -np.linalg.eigvals(_jacobian(field, time, state, tolerances)).real.min()


def _lsoda(
    field: VectorField,
    values: np.ndarray,
    t: np.ndarray,
    stops: np.ndarray | None,
    tolerances: _Tolerances,
    share: float,
    max_steps: int,
) -> int:
    """Fill in `values` for as long as all goes well, and return the last row that is filled."""
    from scipy.integrate import ODEintWarning, odeint

    calls, checked_at = 0, 0.0

    def guarded(time: float, state: np.ndarray) -> Any:
        nonlocal calls, checked_at
        calls += 1
        rates = field(time, state)
        if calls % _STEPS_PER_STALL_CHECK == 0:
            if time - checked_at < 1e-7 * time or calls > _CALLS_PER_STEP * max_steps:
                raise FloatingPointError
            checked_at = time
        if not abs(sum(rates)) < 1e100:
            raise FloatingPointError
        return rates

    # At tight tolerances LSODA mistakes rounding for stiffness, and then stays with a method that
    # needs five times the calls. Short legs undo that, and let atol follow the state.
    done, length = 0, _OUTPUTS_PER_LEG
    with (
        warnings.catch_warnings(action="error", category=ODEintWarning),
        suppress(FloatingPointError, ODEintWarning),
    ):
        while done < len(t) - 1:
            leg, before = slice(done, done + length + 1), calls
            ahead = None if stops is None else stops[stops.searchsorted(t[done], "right") :]
            states, report = odeint(
                guarded,
                values[done],
                t[leg],
                tfirst=True,
                tcrit=ahead,
                mxstep=2**30,
                full_output=True,
                rtol=share * tolerances.rtol,
                atol=share * tolerances.atol,
            )
            # Another thread may have reset the filter that turns a failure into an exception.
            if "successful" not in report["message"] or not np.isfinite(states).all():
                break
            tolerances.grow_with(np.abs(states).max(axis=0))
            if leg.stop < len(t) and report["mused"][-1] == 2:
                decay = _decay(field, t[leg][-1], states[-1], tolerances)
                if decay * report["hu"][-1] > 0.5:
                    # Started on a slow manifold, LSODA may never notice real stiffness.
                    length, checked_at = len(t), t[done]
                    continue
            values[leg], done = states, done + len(states) - 1
            growth = min(4, _CALLS_PER_LEG / max(calls - before, 1))
            length = max(_OUTPUTS_PER_LEG, int(length * growth))
    return done


def _step(
    field: VectorField,
    values: np.ndarray,
    t: np.ndarray,
    stops: list[float],
    tolerances: _Tolerances,
    max_steps: int,
) -> tuple[float | None, str]:
    """Fill in `values` from its first row. Return when and why that ended early, if it did."""
    from scipy.integrate import DOP853, Radau

    jacobian = partial(_jacobian, field, tolerances=tolerances)
    if len(t) == 1:
        return None, ""
    if not np.isfinite(field(t[0], values[0])).all():
        return t[0], _SINGULAR

    solver = DOP853(field, t[0], values[0], t[-1], **tolerances.options)
    filled, checked_at = 1, t[0]
    stops = [math.inf, *reversed(stops)]
    for step in range(1, max_steps + 1):
        while stops[-1] <= solver.t * (1 + 1e-13):
            stops.pop()
        solver.max_step = stops[-1] - solver.t
        solver.atol = tolerances.grow_with(solver.y)
        try:
            solver.step()
        except ValueError:
            # Radau's linear algebra refuses the NaNs that a singularity produces.
            if isinstance(solver, DOP853):
                raise
            return solver.t, _SINGULAR
        if solver.status == "failed":
            return solver.t, _SINGULAR
        if solver.t >= t[filled]:
            end = t.searchsorted(solver.t, "right")
            states = solver.dense_output()(t[filled:end]).T
            if not np.isfinite(states).all():
                return solver.t_old, _SINGULAR
            values[filled:end], filled = states, int(end)
            if filled == len(t):
                return None, ""

        if step % _STEPS_PER_STALL_CHECK == 0:
            if solver.t - checked_at < 1e-7 * solver.t:
                return solver.t, _STALLED
            checked_at = solver.t
        if step % _STEPS_PER_CHECK == 0:
            # DOP853 is stable up to about 6 here, and stays far below when accuracy sets its step.
            stiffness = _decay(field, solver.t, solver.y, tolerances) * solver.step_size
            restart = {"first_step": min(solver.step_size, t[-1] - solver.t), **tolerances.options}
            if isinstance(solver, DOP853) and stiffness > 2:
                solver = Radau(field, solver.t, solver.y, t[-1], jac=jacobian, **restart)
            elif isinstance(solver, Radau) and stiffness < 0.1:
                solver = DOP853(field, solver.t, solver.y, t[-1], **restart)
    return solver.t, _EXHAUSTED.format(max_steps)
