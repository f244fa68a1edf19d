"""Measured data in the place of a system with known equations."""

from typing import Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.discovery._discover import discover
from pcutools.experiments._system import System

__all__ = ["Recorded"]


class Recorded(System):
    """A recording to sweep over, to learn how little of it gives the same law.

    Its `truth` is only a reference: the model that `discover` finds from all of the data. A
    trial that agrees with it is no more right than that model is.

    Parameters
    ----------
    data : Trajectories, DataFrame, path, or a list of these
        With times. Every column is a variable.

    Examples
    --------
    >>> t = np.linspace(0, 5, 200)
    >>> decay = Recorded(Trajectories(3 * np.exp(-0.5 * t), t, names=["x"]))
    >>> len(decay.sample(50))
    50
    """

    def __init__(self, data: Any) -> None:
        self.data = as_trajectories(data)
        if self.data.times is None:
            raise ValueError("data has no times. Give them, as in Trajectories(data, t=0.01).")
        self._times = self.data.times
        reference = discover(self.data)
        steps = np.concatenate([np.diff(t) for t in self._times])
        super().__init__(reference, dt=float(np.median(steps[steps > 0])))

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
        """Cut a random stretch from each of the `n_trajectories` longest runs.

        `n_points` is their total length, and `noise` is added to what the data has. The data
        fixes the rest, so `derivatives`, `dt` and `x0` cannot be given.
        """
        if derivatives or dt is not None or x0 is not None:
            raise ValueError("derivatives, dt and x0 cannot be chosen for recorded data.")
        if not 1 <= n_trajectories <= min(self.data.n_runs, n_points):
            raise ValueError(
                f"n_trajectories is {n_trajectories}, for {n_points} points from "
                f"{self.data.n_runs} run(s). Ask for at least one, and no more than either."
            )
        rng = np.random.default_rng(seed)
        spread = noise * np.nanstd(np.concatenate(self.data.values), axis=0)
        longest = sorted(zip(self.data.values, self._times, strict=True), key=lambda r: -len(r[1]))
        lengths = [len(part) for part in np.array_split(np.empty(n_points), n_trajectories)]
        runs, times = [], []
        for length, (run, t) in zip(lengths, longest, strict=False):
            # A stretch also serves as the start of a simulation, which needs every variable.
            complete = np.isfinite(run[: max(len(t) - length + 1, 0)]).all(axis=1)
            if not complete.any():
                raise ValueError(
                    f"n_points={n_points} needs {length} samples from a run that has {len(t)}, "
                    "starting at a complete row. Ask for fewer points."
                )
            first = rng.choice(np.flatnonzero(complete))
            runs.append(run[first : first + length])
            times.append(t[first : first + length])
        runs = [run + spread * rng.standard_normal(run.shape) for run in runs]
        return Trajectories(runs, times, names=self.data.names, units=self.data.units)
