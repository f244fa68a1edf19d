"""Fixed points, by Newton's method from many starts at once, and their stability."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcutools.dynamics._linearise import real_jacobians
from pcutools.terms import Differentiator, Equations, Evaluator, is_complex

_STARTS = 300
_ITERATIONS = 80
_ENTRIES = 1_000_000  # of Jacobians at a time
_SAME = 1e-5  # of a variable's size
_MARGINAL = 1e-7  # of the fastest rate


class FixedPoint(NamedTuple):
    """A state where every rate is zero.

    Attributes
    ----------
    state : array of shape (d,)
    eigenvalues : array
        Of the Jacobian, by falling real part. NaN where the Jacobian is infinite.
    stability : {"stable", "unstable", "saddle", "marginal", "undefined"}
        Marginal means that the linearisation cannot tell.
    isolated : bool
        False if it stands for a curve or surface of fixed points.
    """

    state: np.ndarray
    eigenvalues: np.ndarray
    stability: str
    isolated: bool


@dataclass(frozen=True)
class _Roots:
    """The equations in real coordinates, with each variable measured in its own size."""

    equations: Equations
    evaluate: Evaluator
    differentiate: Differentiator
    inputs: np.ndarray
    sizes: np.ndarray
    dtype: type

    def rows(self, x: np.ndarray) -> np.ndarray:
        states: np.ndarray = np.ascontiguousarray(x * self.sizes).view(self.dtype)
        return np.hstack([states, np.tile(self.inputs, (len(x), 1))])

    def rates(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.evaluate(self.rows(x))).view(float)

    def jacobians(self, x: np.ndarray) -> np.ndarray:
        return real_jacobians(self.differentiate, self.rows(x))

    def newton(self, x: np.ndarray) -> np.ndarray:
        count = max(1, _ENTRIES // x.shape[1] ** 2)
        return np.concatenate([self._newton(x[i : i + count]) for i in range(0, len(x), count)])

    def _newton(self, x: np.ndarray) -> np.ndarray:
        x, moving = x.copy(), np.arange(len(x))
        for _ in range(_ITERATIONS):
            now = x[moving]
            step = _newton_steps(self.jacobians(now) * self.sizes, self.rates(now))
            # A step out of the domain of a fractional power goes most of the way to its edge.
            outside = ~np.isfinite(self.rates(now - step)).all(axis=1, keepdims=True)
            x[moving] = now = np.where(outside & (now * (now - step) < 0), now / 10, now - step)
            moving = moving[(np.abs(step) > 1e-14 * np.abs(now) + 1e-18).any(axis=1)]
            if not moving.size:
                break
        return np.where(np.abs(x) < 1e-10, 0.0, x)

    def solved(self, x: np.ndarray) -> np.ndarray:
        """Do the terms cancel? A rate that is merely small, such as 1/x far out, is no root."""
        rows, size = self.rows(x), np.zeros((len(x), len(self.equations)))
        for row, terms in enumerate(self.equations):
            size[:, row] = np.abs(Evaluator([[term] for term in terms])(rows)).sum(axis=1)
        rates = np.abs(self.evaluate(rows))
        return (rates <= 1e-10 * size).all(axis=1) & np.isfinite(size).all(axis=1)


def _newton_steps(slopes: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Solve each system, by the shortest step where it is singular."""
    slopes[~np.isfinite(slopes)] = 0
    norms = np.abs(slopes).max(axis=2, keepdims=True) + 1e-300
    slopes, rates = slopes / norms, rates[:, :, None] / norms
    # The pseudo-inverse costs thirty eliminations. A random right side shows where it is needed,
    # and the nudge keeps elimination from meeting an exact zero.
    rng = np.random.default_rng(0)
    probe = np.broadcast_to(rng.standard_normal(rates.shape[1:]), rates.shape)
    nudge = np.diag(rng.uniform(1e-14, 1e-13, rates.shape[1]))
    steps, response = np.linalg.solve(slopes + nudge, np.dstack([rates, probe])).transpose(2, 0, 1)
    singular = ~(np.abs(response).max(axis=1) < 1e10)
    steps[singular] = (np.linalg.pinv(slopes[singular]) @ rates[singular])[:, :, 0]
    return steps


def fixed_points(
    equations: Equations, *, inputs: np.ndarray, samples: np.ndarray | None = None
) -> list[FixedPoint]:
    """Find the states where all rates vanish. Like any local method, this can miss some.

    Parameters
    ----------
    equations : sequence of sequences of Term
    inputs : array of shape (k,)
        The values at which the inputs are held.
    samples : array of shape (n, d), optional
        Typical states. They serve as starts, and set the scale of the random ones.
    """
    d = len(equations)
    samples = np.zeros((0, d)) if samples is None else samples[np.isfinite(samples).all(axis=1)]
    complex_state = is_complex(equations) or np.iscomplexobj(samples) or np.iscomplexobj(inputs)
    dtype, parts = (complex, 2) if complex_state else (float, 1)
    sizes = np.abs(samples).max(axis=0) if len(samples) else _natural_sizes(equations)
    sizes = sizes.repeat(parts)
    functions = Evaluator(equations), Differentiator(equations, d)
    roots = _Roots(equations, *functions, inputs, np.where(sizes > 0, sizes, 1.0), dtype)
    rng = np.random.default_rng(0)
    shape = (_STARTS, d * parts)
    starts = 10 ** (rng.uniform(-3, 3, (_STARTS, 1)) + rng.uniform(-1, 1, shape))
    starts[_STARTS // 3 :] *= rng.choice([-1, 1], shape)[_STARTS // 3 :]
    near = np.ascontiguousarray(samples[:: 1 + len(samples) // 100], dtype).view(float)
    with np.errstate(all="ignore"):
        x = roots.newton(np.concatenate([near / roots.sizes, np.zeros((1, shape[1])), starts]))
        x = x[roots.solved(x)]
        if not len(samples) and x.any():
            roots, x = _rescaled(roots, x)
        points: list[FixedPoint] = []
        while len(x):
            point = _classified(roots, x[0])
            known = any(not p.isolated and p.stability == point.stability for p in points)
            if point.isolated or not known:
                points.append(point)
            x = x[(np.abs(x - x[0]) > _SAME * (1 + np.abs(x[0]))).any(axis=1)]
    return sorted(points, key=lambda point: point.state.view(float).tolist())


def _natural_sizes(equations: Equations) -> np.ndarray:
    """Return the powers of ten at which the terms of each equation are about equal, or ones."""
    d = len(equations)
    rows = [np.zeros((1, d + 1))]
    for terms in equations:
        if terms := [term for term in terms if term.coefficient and not term.shapes]:
            logs = np.zeros((len(terms), d + 1))
            for row, term in zip(logs, terms, strict=True):
                row[d] = np.log10(abs(term.coefficient))
                for j in filter(lambda j: j < d, term.powers):
                    row[j] = term.powers[j].degree.real
            rows.append(logs - logs.mean(axis=0))
    table = np.concatenate(rows)
    powers = np.linalg.lstsq(table[:, :d], -table[:, d])[0]
    balanced = np.abs(table @ np.append(powers, 1)).max() < 2
    return 10 ** powers.round().clip(-100, 100) if balanced else np.ones(d)


def _rescaled(roots: _Roots, x: np.ndarray) -> tuple[_Roots, np.ndarray]:
    """Without data, small roots set the scale at which two of them count as one."""
    largest = np.abs(x).max(axis=0)
    sizes = np.where(largest > 0, np.minimum(largest, 1.0), 1.0)
    return replace(roots, sizes=roots.sizes * sizes), x / sizes


def _classified(roots: _Roots, x: np.ndarray) -> FixedPoint:
    state = roots.rows(x[None])[0, : len(roots.equations)]
    jacobian = roots.jacobians(x[None])[0]
    if not np.isfinite(jacobian).all():
        return FixedPoint(state, np.full(len(x), np.nan + 0j), "undefined", True)
    eigenvalues = np.sort_complex(np.linalg.eigvals(jacobian))[::-1]
    margin = _MARGINAL * np.abs(eigenvalues).max()
    grows, decays = eigenvalues.real > margin, eigenvalues.real < -margin
    if grows.any():
        stability = "saddle" if decays.any() else "unstable"
    else:
        stability = "stable" if decays.all() else "marginal"
    isolated = True
    if np.abs(eigenvalues).min() <= margin:
        shift = 0.01 * (1 + np.abs(x).max())
        flat = np.linalg.svd(jacobian * roots.sizes)[2][-1]
        beside = roots.newton(x + shift * np.stack([flat, -flat]))
        moved = np.abs(np.linalg.norm(beside - x, axis=1) / shift - 1) < 0.5
        isolated = not (roots.solved(beside) & moved).any()
    return FixedPoint(state, eigenvalues, stability, isolated)
