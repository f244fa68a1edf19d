"""Evenly sampled runs as rows of delayed samples, and which of many delays matter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcutools.search._rows import nearest_pairs, well_spread

FEWEST_ROWS = 8
_MOST_ROWS = 2000
_MOST_PICKS = 12


class Delay(NamedTuple):
    """A column of delayed samples. Lag 1 is the sample before the target."""

    variable: int
    lag: int


class Series:
    """Runs laid end to end, with a quarter of the samples held out in two blocks.

    Attributes
    ----------
    values : (samples, states + inputs).
    run : (samples,), the run that each sample belongs to.
    age : (samples,), how many complete samples of its run come directly before a complete sample.
    held : (samples,), whether the sample is held out.
    mean, spread : (states + inputs,).
    driven : whether there is an input that varies.
    """

    def __init__(self, runs: Sequence[np.ndarray], n_states: int) -> None:
        self.values, self.n_states = np.concatenate(runs), n_states
        self.run = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
        self.complete = complete = np.isfinite(self.values).all(axis=1)
        index = np.arange(len(complete))
        first = np.r_[True, (np.diff(self.run) > 0) | ~complete[:-1]]
        self.age = np.where(complete, index - np.maximum.accumulate(index * first), 0)
        eighth = 8 * ((self.age > 0).cumsum() - 1) // max(int((self.age > 0).sum()), 1)
        self.held = (eighth == 4) | (eighth == 7)
        known = self.values[complete] if complete.any() else np.zeros_like(self.values)
        self.mean, spread = known.mean(axis=0), known.std(axis=0)
        self.varies = spread > 1e-13 * np.abs(self.mean)
        self.spread = np.where(self.varies, spread, 1.0)
        self.driven = bool(self.varies[n_states:].any())

    def rows(self, memory: int, *, held: bool | None = None, most: int = _MOST_ROWS) -> np.ndarray:
        """Up to `most` well-spread samples with a complete past: held out, not, or either."""
        usable = self.age >= memory
        return well_spread(usable if held is None else usable & (self.held == held), most)

    def suffices(self, memory: int) -> bool:
        """Can a map that looks this far back be both fitted and tested?"""
        enough = (self.age >= memory).sum() >= FEWEST_ROWS
        return bool(enough and all(len(self.rows(memory, held=h)) for h in (False, True)))

    def without(self, samples: np.ndarray) -> Series:
        """The same runs, with the states of the flagged samples missing."""
        values = self.values.copy()
        values[samples, : self.n_states] = np.nan
        return Series(self._runs(values), self.n_states)

    def _runs(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.flatnonzero(np.diff(self.run)) + 1)

    def table(self, delays: Sequence[Delay], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, delays) that come before these samples, and the samples' states."""
        variables, lags = np.array(delays).T
        return self.values[rows[:, None] - lags, variables], self.values[rows, : self.n_states]

    def around(self, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
        """(rows, stop − start, variables) from `start` samples after each, and NaN off its run."""
        wanted = rows[:, None] + np.arange(start, stop)
        index = wanted.clip(0, len(self.values) - 1)
        inside = (index == wanted) & (self.run[index] == self.run[rows, None])
        return np.where(inside[:, :, None], self.values[index], np.nan)

    def standardised(self, *, hide_held: bool = False) -> list[np.ndarray]:
        """Each run's states, with mean 0 and spread 1."""
        z = ((self.values - self.mean) / self.spread)[:, : self.n_states]
        if hide_held:
            z[self.held] = np.nan
        return self._runs(z)

    def delays(self, lags: Sequence[int]) -> list[Delay]:
        """Every variable that varies, or else the first, at each of these lags."""
        variables = np.flatnonzero(self.varies).tolist() or [0]
        return [Delay(j, lag) for lag in lags for j in variables]


def local_share(x: np.ndarray, residual: np.ndarray) -> float:
    """The share of a residual's sum of squares that neighbours in `x` do not have in common.

    That part is noise, as far as these columns go: no better formula in them would remove it.
    """
    total = np.vdot(residual, residual).real
    if not (total and (x != x[0]).any()):
        return 1.0
    pairs = nearest_pairs(x)
    return float((np.abs(np.diff(residual[pairs])) ** 2).sum() / (2 * total))


def screen(x: np.ndarray, y: np.ndarray) -> tuple[list[list[int]], float]:
    """Shortlist the columns of `x` that each column of `y` depends on.

    The search's starting units grow as a power of the number of variables, so hundreds of delays
    are first thinned by forward selection among their squares, cubes and products.

    Returns
    -------
    The columns for each target, most useful first, and the largest relative residual.
    """
    mean, spread = x.mean(axis=0), x.std(axis=0)
    z = np.ascontiguousarray(((x - mean) / np.where(spread > 1e-13 * abs(mean), spread, np.inf)).T)
    powers = np.concatenate([z, z * z, z * z * z])
    powers -= powers.mean(axis=1, keepdims=True)
    results = [_forward(z, powers, target - target.mean()) for target in y.T]
    return [columns for columns, _ in results], max(left for _, left in results)


def _forward(z: np.ndarray, powers: np.ndarray, target: np.ndarray) -> tuple[list[int], float]:
    m, n = z.shape
    full = np.einsum("ij,ij->i", powers, powers.conj()).real
    norms, residual = full.copy(), target.astype(z.dtype)
    basis = np.full((1, n), n**-0.5, z.dtype)
    total = rss = float(np.vdot(target, target).real)
    chosen: list[int] = []
    # A power or a product must do clearly better than a plain column.
    handicap = np.repeat([1.0, 0.8, 0.8], m)

    def reduced(column: np.ndarray) -> np.ndarray:
        rest = column - (basis.conj() @ column) @ basis
        size = np.linalg.norm(rest)
        return rest / size if size > 1e-7 * np.linalg.norm(column) else 0 * rest

    for _ in range(min(_MOST_PICKS, n // 4)):
        if rss <= 1e-22 * total:
            break
        gains = np.abs(powers @ residual.conj()) ** 2 / np.maximum(norms, 1e-300)
        best = int(np.where(norms > 1e-12 * full, gains * handicap, 0).argmax())
        unit, used = reduced(powers[best]), [best % m]
        gain = abs(np.vdot(unit, residual)) ** 2
        needed = rss * (1 - np.exp(-(2 * np.log(m) + 6) / n))
        # All pairs cost m times more than the rest, so they wait until nothing else helps.
        firsts = np.arange(m) if gain < 2 * needed else np.array([*chosen, *used])
        i, j = np.divmod(np.abs((z[firsts] * residual.conj()) @ z.T).argmax(), m)
        product = reduced(z[firsts[i]] * z[j])
        if 0.7 * abs(np.vdot(product, residual)) ** 2 > gain:
            unit, used = product, [int(firsts[i]), int(j)]
        if abs(np.vdot(unit, residual)) ** 2 < needed:
            break
        basis = np.concatenate([basis, unit[None]])
        residual = residual - unit * np.vdot(unit, residual)
        rss = float(np.vdot(residual, residual).real)
        norms -= np.abs(powers @ unit.conj()) ** 2
        chosen = list(dict.fromkeys([*chosen, *used]))
    return chosen, float(np.sqrt(rss / total)) if total else 0.0
