"""Measured data in the place of a system with known equations."""

from functools import cached_property
from typing import Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.data._labels import listing
from pcutools.discovery._discover import discover
from pcutools.experiments._system import System

__all__ = ["Recorded"]


class Recorded(System):
    """A recording to sweep over, to learn how little of it gives the same law.

    Its `truth` is only a reference: the model that `discover` finds from all of the data. A
    trial that agrees with it is no more right than that model is. Trials look for a law of the
    reference's order, and are scored as noisy data: by their terms, whatever the coefficients.

    Parameters
    ----------
    data : Trajectories, DataFrame, path, or a list of these
        With times. Every column is a variable.
    name : str, optional
        What a sweep's figures and files call it.

    Examples
    --------
    >>> from pcutools.experiments.recorded import Recorded
    >>> t = np.linspace(0, 5, 200)
    >>> decay = Recorded(pcu.Trajectories(3 * np.exp(-0.5 * t), t, names=["x"]))
    >>> len(decay.sample(50))
    50
    """

    measured = True

    def __init__(self, data: Any, *, name: str | None = None) -> None:
        whole = as_trajectories(data)
        if whole.times is None:
            raise ValueError("data has no times. Give them, as in Trajectories(data, t=0.01).")
        self.truth, self._times = discover(whole), whole.times
        self.data = whole.select(self.truth.names)  # a computed column gets no equation
        steps = np.concatenate([np.diff(t) for t in self._times])
        self.dt = float(np.median(steps[steps > 0]))
        self.inputs, self.starts, self.transient = {}, (0.5, 1.5), 0.0
        self.duration = float(max(map(np.ptp, self._times)))
        self.name = name or f"Recording of {listing(self.data.names, 4)}"

    def most_points(self, n_trajectories: int = 1) -> int:
        """Return the number of samples in the `n_trajectories` longest runs.

        Parameters
        ----------
        n_trajectories : int
        """
        return sum(sorted(map(len, self._times), reverse=True)[:n_trajectories])

    def sample(
        self,
        n_points: int,
        *,
        n_trajectories: int = 1,
        noise: float = 0.0,
        derivatives: bool = False,
        dt: float | None = None,
        x0: Any = None,
        seed: int = 0,
    ) -> Trajectories:
        """Cut a random stretch from each of the longest runs.

        Parameters
        ----------
        n_points : int
            The total length of the stretches.
        n_trajectories : int
            Their number.
        noise : float
            Added to what the data has, as a share of each variable's standard deviation.
        derivatives, dt, x0
            Cannot be given, since the data fixes them.
        seed : int
            Of the stretches' places and of the noise.
        """
        if derivatives or dt is not None or x0 is not None:
            raise ValueError("derivatives, dt and x0 cannot be chosen for recorded data.")
        if not 1 <= n_trajectories <= min(self.data.n_runs, n_points):
            raise ValueError(
                f"n_trajectories is {n_trajectories}, for {n_points} points from "
                f"{self.data.n_runs} run(s). Ask for at least one, and no more than either."
            )
        if n_points > (most := self.most_points(n_trajectories)):
            raise ValueError(
                f"n_points is {n_points}, but the {n_trajectories} longest run(s) hold {most}. "
                "Ask for fewer points."
            )
        rng = np.random.default_rng(seed)
        spread = noise * np.nanstd(np.concatenate(self.data.values), axis=0)
        runs, times = [], []
        for index, length in self._lengths(n_points, n_trajectories):
            run, t = self.data.values[index], self._times[index]
            # A stretch starts at a row that has as many of the variables as any has.
            known = np.isfinite(run[: len(t) - length + 1]).sum(axis=1)
            first = rng.choice(np.flatnonzero(known == known.max()))
            runs.append(run[first : first + length])
            times.append(t[first : first + length])
        runs = [run + spread * rng.standard_normal(run.shape) for run in runs]
        return Trajectories(runs, times, names=self.data.names, units=self.data.units)

    def _lengths(self, n_points: int, n_runs: int) -> list[tuple[int, int]]:
        """Share the points evenly among the longest runs. What one cannot hold goes to the rest."""
        longest = sorted(range(len(self._times)), key=lambda i: -len(self._times[i]))[:n_runs]
        lengths = {}
        for left, index in zip(range(n_runs, 0, -1), reversed(longest), strict=True):
            lengths[index] = min(len(self._times[index]), n_points // left)
            n_points -= lengths[index]
        return sorted(lengths.items())

    @cached_property
    def _first_state(self) -> np.ndarray:
        """The reference's fitted start if it has one, since a reading is noisy and no velocity."""
        rows = self.data.values[0]
        complete = rows[np.isfinite(rows).all(axis=1)]
        if len(complete) and self.truth.order == 1 and not self.truth.report.noise_kind:
            return complete[0]
        return self.truth.starts.to_numpy()[0]

    def _start(self, seed: int) -> np.ndarray:
        return self._first_state
