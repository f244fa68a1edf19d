"""Lyapunov exponents from the analytic Jacobian."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pcutools.dynamics._integrate import integrate
from pcutools.dynamics._linearise import real_jacobians
from pcutools.dynamics._signals import Signal
from pcutools.terms import Differentiator, Equations, evaluate

# Steps are measured in the fastest time scale of the Jacobian. At 0.4 the Runge-Kutta error in
# an exponent is about 2e-4 of that rate.
_STEP = 0.4
_DEFAULT_STEPS = 60_000
_WANTED_ERROR = 0.025
_MOST_STEPS = 5_000_000
_PILOT_STEPS = 300
_BLOCK = 16  # steps between orthonormalisations: directions part by at most e^13 in that time
_ORBIT_ENTRIES = 1_000_000  # of states at a time
_JACOBIAN_ENTRIES = 200_000
_PILOT_ENTRIES = 400_000
_SECTIONS = 20  # the first is the transient, and the others give the standard error

Inputs = Callable[[np.ndarray], Sequence[Signal]]


@dataclass(frozen=True)
class Spectrum:
    """Lyapunov exponents, per unit of time.

    Attributes
    ----------
    exponents : array
        In falling order. A complex variable has two.
    stderr : array
        From the scatter between sections of the orbit.
    duration : float
        The time that they are averaged over.
    """

    exponents: np.ndarray
    stderr: np.ndarray
    duration: float

    @property
    def chaotic(self) -> bool:
        """Whether the largest exponent is positive beyond doubt."""
        # Growth that is only a power of time leaves an exponent of order ln(duration) / duration.
        return bool(self.exponents[0] > max(3 * self.stderr[0], 15 / self.duration))

    @property
    def dimension(self) -> float:
        """The Kaplan-Yorke dimension of the attractor."""
        sums = np.cumsum(self.exponents)
        k = int((sums >= 0).sum())
        return float(k + sums[k - 1] / -self.exponents[k]) if 0 < k < len(sums) else float(k)


def lyapunov_spectrum(
    equations: Equations,
    x0: np.ndarray,
    *,
    duration: float | None = None,
    inputs: Inputs = lambda t: (),
) -> Spectrum:
    """Follow the orbit from `x0` and average how it stretches each direction.

    The orbit is integrated first, so that its Jacobians and the steps' propagators come in batches.

    Parameters
    ----------
    equations : sequence of sequences of Term
    x0 : array of shape (d,)
    duration : float, optional
        By default 24 000 times the fastest time scale, and up to ten times that if a
        positive exponent is still uncertain by more than 2.5%. A stable orbit needs less.
    inputs : callable
        Maps an array of times to the signals there.
    """
    if duration is not None and not (isinstance(duration, Real) and 0 < float(duration) < np.inf):
        raise ValueError(f"duration must be a positive time, got {duration!r}.")
    with np.errstate(all="ignore"):
        step = _time_step(equations, x0, inputs)
        if duration is not None:
            if duration > step * _MOST_STEPS:
                raise ValueError(
                    f"duration={duration!r} is too long for these equations, which need steps of "
                    f"{step:.2g}. Choose one below {step * _MOST_STEPS:.2g}."
                )
            return _spectrum(equations, x0, inputs, step, duration)
        brief = _spectrum(equations, x0, inputs, step, step * _DEFAULT_STEPS / 30)
        if brief.stderr[0] + 1 / brief.duration < -_WANTED_ERROR * brief.exponents[0]:
            return brief  # every direction plainly shrinks
        spectrum = _spectrum(equations, x0, inputs, step, step * _DEFAULT_STEPS)
        shortfall = spectrum.stderr[0] / (_WANTED_ERROR * spectrum.exponents[0])
        if spectrum.chaotic and shortfall > 1:
            longer = spectrum.duration * min(1.5 * shortfall**2, 10)
            return _spectrum(equations, x0, inputs, step, longer)
        return spectrum


def _spectrum(
    equations: Equations, x0: np.ndarray, inputs: Inputs, longest_step: float, duration: float
) -> Spectrum:
    section = duration / (_SECTIONS - 1)
    blocks = int(np.ceil(section / longest_step / _BLOCK))
    step = section / blocks / _BLOCK
    growth = _growth(equations, x0, inputs, step, blocks * _SECTIONS)
    sections = growth.reshape(_SECTIONS, -1, growth.shape[1])[1:].mean(axis=1) / (_BLOCK * step)
    exponents = sections.mean(axis=0)
    order = np.argsort(-exponents)
    stderr = sections.std(axis=0, ddof=1) / np.sqrt(len(sections))
    return Spectrum(exponents[order], stderr[order], float(duration))


def _orbit(equations: Equations, x0: np.ndarray, t: np.ndarray, inputs: Inputs) -> np.ndarray:
    signals = inputs(t)
    solution = integrate(equations, x0, t, signals=signals, rtol=1e-8, multistep=True)
    if solution.stopped_at is not None:
        raise ValueError(
            f"The orbit from x0 stopped at t = {solution.stopped_at:.6g}: {solution.reason}. "
            "Lyapunov exponents need a bounded orbit: choose another x0 or a shorter duration."
        )
    return np.hstack([solution.values, *(signal.samples for signal in signals)])


def _fastest_rate(equations: Equations, rows: np.ndarray) -> float:
    d = len(equations)
    rows = rows[:: 1 + min(len(rows) // 10, len(rows) * d**2 // _PILOT_ENTRIES)]
    jacobians = real_jacobians(Differentiator(equations, d), rows)
    jacobians[~np.isfinite(jacobians)] = 0
    return float(np.quantile(np.abs(np.linalg.eigvals(jacobians)).max(axis=1), 0.9))


def _time_step(equations: Equations, x0: np.ndarray, inputs: Inputs) -> float:
    """Size the step on a short orbit, since the start alone may be unusually slow or fast."""
    start = np.hstack([x0[None], *(s.samples[:1] for s in inputs(np.array([0.0, 1.0])))])
    speed = np.linalg.norm(evaluate(equations, start)) / (np.linalg.norm(x0) or 1.0)
    rate = max(_fastest_rate(equations, start), float(np.nan_to_num(speed))) or 1.0
    pilot = _orbit(equations, x0, _STEP / rate * np.arange(_PILOT_STEPS), inputs)
    return _STEP / (_fastest_rate(equations, pilot) or rate)


def _growth(
    equations: Equations, x0: np.ndarray, inputs: Inputs, step: float, n_blocks: int
) -> np.ndarray:
    """The logarithm of each direction's stretch in each block of steps."""
    from scipy.linalg import matrix_balance
    from scipy.linalg.lapack import dgeqrf, dorgqr

    stretches, frame = [], None
    for jacobians in _jacobians(equations, x0, inputs, step, n_blocks):
        if not np.isfinite(jacobians).all():
            raise ValueError(
                "The orbit from x0 reaches a state where the Jacobian is infinite, so it has no "
                "Lyapunov exponents. Choose another x0 or a shorter duration."
            )
        if frame is None:
            # In the user's units, one variable could be lost in the rounding of another.
            balance = matrix_balance(np.abs(jacobians).mean(axis=0), permute=False, separate=True)
            scales = step * balance[1][0] / balance[1][0][:, None]
            # An axis may be a direction that the flow keeps to, which would hide a slower one.
            frame = np.linalg.qr(np.random.default_rng(0).standard_normal(scales.shape))[0]
        jacobians *= scales
        for block in _propagators(jacobians):
            packed, reflectors, *_ = dgeqrf(block @ frame)
            stretches.append(packed.diagonal().copy())
            frame = dorgqr(packed, reflectors)[0]
    return np.log(np.abs(stretches))


def _jacobians(
    equations: Equations, x0: np.ndarray, inputs: Inputs, step: float, n_blocks: int
) -> Iterator[np.ndarray]:
    """Yield the Jacobians at every half step of a few blocks at a time, with both their ends."""
    d, size = len(x0), 2 * _BLOCK
    differentiate = Differentiator(equations, d)
    per_orbit = size * max(1, _ORBIT_ENTRIES // (size * d))
    per_chunk = size * max(1, _JACOBIAN_ENTRIES // (size * d**2))
    for first in range(0, size * n_blocks, per_orbit):
        t = step / 2 * np.arange(first, min(first + per_orbit, size * n_blocks) + 1)
        rows = _orbit(equations, x0, t, inputs)
        x0 = rows[-1, :d]
        for start in range(0, len(rows) - 1, per_chunk):
            yield real_jacobians(differentiate, rows[start : start + per_chunk + 1])


def _propagators(jacobians: np.ndarray) -> np.ndarray:
    """Turn step × Jacobian at every half step into the tangent map of each block."""
    start, middle, end = jacobians[:-1:2], jacobians[1::2], jacobians[2::2]
    # In place, because with many variables these sums cost as much as the products.
    second = middle @ start
    second /= 2
    second += middle
    third = middle @ second
    third /= 2
    third += middle
    maps = end @ third
    for part in (start, second, second, third, third, end):
        maps += part
    maps /= 6
    maps += np.eye(jacobians.shape[1])
    for _ in range(_BLOCK.bit_length() - 1):
        maps = maps[1::2] @ maps[::2]
    return maps
