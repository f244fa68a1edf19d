"""The readings of all runs on one list of times, and what they show before any model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcutools.data import Trajectories
from pcutools.dynamics._signals import rates_of, spline_through

_FEW_TURNS = 9  # time scales of the data: about a period and a half


class Samples(NamedTuple):
    """What the filter reads. Run r is the rows from ``bounds[r]`` to ``bounds[r + 1]``."""

    t: np.ndarray
    y: np.ndarray  # (samples, channels)
    used: np.ndarray  # like y: False for a reading that is missing or left out
    inputs: np.ndarray  # (samples, inputs, 4): a cubic in the time since the sample, highest first
    bounds: np.ndarray


@dataclass(frozen=True)
class Readings:
    """The fields of `Samples`, with the inputs as they were sampled.

    Replicates are rows at the same time. `held` inputs keep their value until the next sample,
    and the others are joined by a spline.
    """

    t: np.ndarray
    y: np.ndarray
    used: np.ndarray
    u: np.ndarray
    bounds: np.ndarray
    held: bool = False

    @classmethod
    def of(cls, data: Trajectories, channels: Sequence[str], inputs: Sequence[str]) -> "Readings":
        """Take the named columns of real data whose times do not decrease.

        An input such as u' that has no column is the rate of u.
        """
        assert data.times is not None
        table = np.concatenate(data.values)

        def column(name: str) -> np.ndarray:
            if name in data.names:
                return table[:, data.names.index(name)]
            j = data.names.index(name[:-1])
            pairs = zip(data.times or (), data.values, strict=True)
            return np.concatenate([rates_of(run[:, j], t) for t, run in pairs])

        y, u = (
            np.ascontiguousarray(np.reshape([*map(column, names)], (len(names), len(table))).T)
            for names in (channels, inputs)
        )
        bounds = np.cumsum([0, *map(len, data.times)])
        return cls(np.concatenate(data.times).astype(float), y, np.isfinite(y), u, bounds)

    @cached_property
    def runs(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.bounds.tolist())]

    @cached_property
    def samples(self) -> Samples:
        pieces = np.zeros((*self.u.shape, 4))
        for run in self.runs:
            for j in range(self.u.shape[1]):
                pieces[run, j] = _pieces(self.t[run], self.u[run, j], held=self.held)
        return Samples(self.t, self.y, self.used, pieces, self.bounds)

    def using(self, used: np.ndarray) -> "Readings":
        """Return the same readings, with another choice of those to use."""
        other = replace(self, used=used)
        vars(other)["samples"] = self.samples._replace(used=used)
        return other

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of readings that are used, by channel."""
        return self.used.sum(axis=0)

    @cached_property
    def columns(self) -> list[np.ndarray]:
        """The values that are used, by channel."""
        return [y[used] for y, used in zip(self.y.T, self.used.T, strict=True)]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The RMS of each channel, or 1 if it is all zero."""
        return np.array([np.sqrt(np.mean(y * y)) or 1.0 for y in self.columns])

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each channel, or its size if it is constant."""
        spreads = np.array([y.std() for y in self.columns])
        return np.where(spreads > 1e-12 * self.sizes, spreads, self.sizes)

    @cached_property
    def input_spreads(self) -> list[float]:
        return [u[np.isfinite(u)].std() for u in self.u.T]

    @cached_property
    def resolutions(self) -> np.ndarray:
        """The smallest gap between two values of each channel: its last digit, if it is rounded."""
        gaps = [np.diff(np.unique(y[:10_000])) for y in self.columns]
        return np.array([gap.min() if len(gap) > 2 else 0.0 for gap in gaps])

    @property
    def elapsed(self) -> np.ndarray:
        """For each row, the time since its run began."""
        return self.t - self.t[self.bounds[:-1]].repeat(np.diff(self.bounds))

    @cached_property
    def duration(self) -> float:
        """That of the longest run."""
        return float((self.t[self.bounds[1:] - 1] - self.t[self.bounds[:-1]]).max())

    @cached_property
    def step(self) -> float:
        """The median time between samples."""
        steps = np.delete(np.diff(self.t), self.bounds[1:-1] - 1)
        return float(np.median(steps[steps > 0]))

    @cached_property
    def time_scale(self) -> float:
        """The time in which the quickest channel moves by its spread: 1/ω for a sine.

        It is the lag at which the variogram has risen that far above the noise.
        """
        return self._scale_on(self.t, self.step, self.duration)

    @cached_property
    def samples_per_scale(self) -> float:
        """The same in samples, since kinetics is often sampled ever more sparsely as it slows."""
        steps = np.diff(self.t)[np.diff(self.elapsed) > 0]
        if steps.max() < 1.01 * steps.min():
            return self.time_scale / self.step
        ticks = np.cumsum(np.diff(self.t, prepend=self.t[0]) > 0)
        return self._scale_on(
            ticks, 1, (ticks[self.bounds[1:] - 1] - ticks[self.bounds[:-1]]).max()
        )

    def _scale_on(self, clock: np.ndarray, step: float, duration: float) -> float:
        run = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        scales = [duration / 2]
        for y, used, spread in zip(self.columns, self.used.T, self.spreads, strict=True):
            t, own = clock[used], run[used]
            lag, rises = 1, list[float]()
            while lag < len(y) and (within := own[lag:] == own[:-lag]).any():
                rises.append(float(np.mean((y[lag:] - y[:-lag])[within] ** 2)))
                # A smooth signal adds four times as much at twice the lag. The rest is noise.
                noise = np.clip((4 * rises[0] - rises[min(1, len(rises) - 1)]) / 3, 0, None)
                signal = spread**2 - noise / 2
                if lag > 1 and signal > 0.2 * spread**2 and rises[-1] - noise > signal / 2:
                    span = np.mean((t[lag:] - t[:-lag])[within])
                    scales.append(span * np.sqrt(signal / (rises[-1] - noise)))
                    break
                lag *= 2
            else:
                if len(rises) > 1 and rises[0] > spread**2:  # it turns within a few samples
                    scales.append(step if rises[1] > 1.3 * rises[0] else scales[0])
        return max(min(scales), step / 2)

    @property
    def turns(self) -> bool:
        """Does some channel go back and forth? If not, any function of time can be a law."""
        return self.duration > _FEW_TURNS * self.time_scale

    def of_run(self, run: slice) -> "Readings":
        bounds = np.array([0, run.stop - run.start])
        return Readings(self.t[run], self.y[run], self.used[run], self.u[run], bounds, self.held)

    def subdivided(self, points: int) -> "Readings":
        """Add samples without readings between those of each run, so that it has about `points`."""
        times, rows = [], []
        for run in self.runs:
            t = self.t[run]
            extra = np.linspace(t[0], t[-1], points)[1:-1] if len(t) < points else t[:0]
            order = np.argsort(np.r_[t, extra], kind="stable")
            times.append(np.r_[t, extra][order])
            rows.append(np.where(order < len(t), order + run.start, -1))
        source = np.concatenate(rows)
        y, u = (np.where(source[:, None] < 0, np.nan, table[source]) for table in (self.y, self.u))
        bounds = np.cumsum([0, *map(len, times)])
        return Readings(np.concatenate(times), y, np.isfinite(y), u, bounds, self.held)

    def opening(self, most: int) -> "Readings":
        """Keep about `most` samples, from the start of each run."""
        if len(self.t) <= most:
            return self
        longest = max(most // len(self.runs), 20)
        part = self._of_rows(
            [np.arange(r.start, min(r.stop, r.start + longest)) for r in self.runs]
        )
        known = np.add.reduceat(np.isfinite(part.u), part.bounds[:-1])
        return part if known.all() and part.counts.all() else self.opening(4 * most)

    def thinned(self, most: int, *, per_scale: int) -> "Readings":
        """Skip samples while a time scale keeps `per_scale`, and keep an `opening` of `most`."""
        if len(self.t) <= most:
            return self
        kept, stride, widest = self, 1, -(-len(self.t) // most)
        while stride < widest:  # by steps, so that no oscillation passes for a slower one
            stride = min(2 * stride, widest)
            part = self._of_rows(
                [np.r_[r.start : min(r.stop, r.start + stride * most) : stride] for r in self.runs]
            )
            signals = np.c_[part.y, part.u]
            both = replace(part, y=signals, used=np.isfinite(signals))
            if both.counts.min() < most / 100 or both.time_scale < per_scale * part.step:
                break
            kept = part
        return kept.opening(most)

    def _of_rows(self, runs: list[np.ndarray]) -> "Readings":
        rows, bounds = np.concatenate(runs), np.cumsum([0, *map(len, runs)])
        return Readings(
            self.t[rows], self.y[rows], self.used[rows], self.u[rows], bounds, self.held
        )

    def coarsened(self, most: int, *, per_scale: int = 3, fewest: int = 200) -> "Readings":
        """Average dense samples in bins, and keep an `opening` of `most` bins.

        A time scale keeps `per_scale` bins, and all runs together `fewest`.
        Each run keeps its first sample as it is, since that is when a law's starts hold.
        """
        width = max(int(min(self.samples_per_scale / per_scale, len(self.t) / fewest)), 1)
        part = self.opening(most * width)
        if width == 1:
            return part
        firsts = [np.r_[run.start, run.start + 1 : run.stop : width] for run in part.runs]
        edges = np.concatenate(firsts)

        def means(values: np.ndarray, known: np.ndarray) -> np.ndarray:
            sums = np.add.reduceat(np.where(known, values, 0), edges)
            with np.errstate(invalid="ignore"):
                return sums / np.add.reduceat(known.astype(int), edges)

        t, u = (means(values, np.isfinite(values)) for values in (part.t, part.u))
        y, bounds = means(part.y, part.used), np.cumsum([0, *map(len, firsts)])
        if not u.size:  # with inputs, the means of a linear system obey its law as they are
            offsets = part.t - t.repeat(np.diff(edges, append=len(part.t)))
            bias = means(offsets**2, np.isfinite(offsets))[:, None] * _curvatures(t, y, bounds) / 2
            # A mean flattens a peak. Undoing that adds noise, so it is done only where it shows.
            noise = np.mean(np.nan_to_num(np.diff(part.y, 4, axis=0)) ** 2, axis=0) / 70 / width
            y -= bias * (np.mean(bias**2, axis=0) > noise / 10)
        return Readings(t, y, np.isfinite(y), u, bounds, self.held)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the readings and their times, whatever the names and order of channels."""
        digests = []
        for y in self.y.T:
            known = np.isfinite(y)
            digests.append(hashlib.sha256(np.c_[self.t[known], y[known]].tobytes()).digest())
        return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _curvatures(t: np.ndarray, y: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Second derivatives by differences, or 0 beside a gap. A run's last has its neighbour's."""
    with np.errstate(all="ignore"):
        slopes = np.diff(y, axis=0) / np.diff(t)[:, None]
        slopes[bounds[1:-1] - 1] = np.nan
        bends = np.pad(2 * np.diff(slopes, axis=0) / (t[2:] - t[:-2])[:, None], ((1, 1), (0, 0)))
    bends[bounds[1:] - 1] = bends[bounds[1:] - 2]
    return np.nan_to_num(bends, posinf=0, neginf=0)


def _pieces(t: np.ndarray, u: np.ndarray, *, held: bool) -> np.ndarray:
    """The cubic that follows each sample of one input, in one run."""
    known = np.isfinite(u)
    knots, which = np.unique(t[known], return_inverse=True)
    values = np.bincount(which, u[known]) / np.bincount(which)
    pieces = np.zeros((len(t), 4))
    pieces[:, 3] = values[(knots.searchsorted(t, "right") - 1).clip(0)]
    if not held and (values != values[0]).any():
        spline, inside = spline_through(knots, values), (t >= knots[0]) & (t < knots[-1])
        for order, factorial in enumerate((1, 1, 2, 6)):
            pieces[inside, 3 - order] = spline(t[inside], order) / factorial
    return pieces
