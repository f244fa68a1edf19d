"""A forecast, with its uncertainty band."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Forecast(Trajectories):
    """The samples that a map expects after a history, as one run.

    It can be indexed like its (steps, variables) array, which ``np.asarray`` gives.

    Parameters
    ----------
    values : array of shape (steps, variables)
    times : array of shape (steps,), or None
    history : Trajectories
        What it continues. It is kept as an attribute.
    members : callable
        Returns an iterator over the steps, each with the (runs, variables) of the possible futures.
    """

    def __init__(
        self,
        values: np.ndarray,
        times: np.ndarray | None,
        *,
        history: Trajectories,
        members: Callable[[], Iterator[np.ndarray]],
    ) -> None:
        super().__init__(values, times, names=history.names, units=history.units)
        self.history = history
        self._members = members

    @property
    def shape(self) -> tuple[int, ...]:
        """(steps, variables)."""
        return self.values[0].shape

    def __getitem__(self, index: Any) -> Any:
        return self.values[0][index]

    @cached_property
    def members(self) -> np.ndarray:
        """The (runs, steps, variables) of a few hundred possible futures.

        Each is disturbed as much as the training data departs from the model. Where a rhythm's
        forecast fades because its phase grows uncertain, they keep the full amplitude.
        """
        return np.stack(list(self._members()), axis=1)

    def band(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the limits between which each sample should lie with probability `level`.

        They are quantiles of `members`, and cannot allow for a change in the system.

        Parameters
        ----------
        level : float
            Between 0 and 1.

        Returns
        -------
        lower, upper : arrays of shape (steps, variables)
            For complex data, of the real and the imaginary parts separately.
        """
        if not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(f"level must be between 0 and 1, such as 0.9; got {level!r}.")
        centre = np.ascontiguousarray(self.values[0])
        shares = [(1 - level) / 2, (1 + level) / 2]
        runs = (np.ascontiguousarray(samples).view(float) for samples in self._members())
        with np.errstate(all="ignore"):
            lower, upper = np.stack([np.quantile(run, shares, axis=0) for run in runs], axis=1)
        lower, upper = np.minimum(lower, centre.view(float)), np.maximum(upper, centre.view(float))
        return lower.view(centre.dtype), upper.view(centre.dtype)

    def plot(self, truth: Any = None, *, level: float | None = 0.9, ax: Any = None) -> Figure:
        """Draw the history, the forecast, its band and one member, in a panel per variable.

        Parameters
        ----------
        truth : Trajectories, DataFrame or array, optional
            What happened. With times, the part that the forecast covers is drawn. Without, its
            first row is the first forecast step.
        level : float or None
            The band's probability, or None for no band and no member.
        ax : Axes or sequence of Axes, optional
            Your own, one for each variable.
        """
        from pcutools.plots._forecast import plot_forecast

        band = None if level is None else self.band(level)
        if self.times is None or self.history.times is None:
            t = len(self.history) + np.arange(len(self))
            past = np.arange(len(self.history))
        else:
            t, past = self.times[0], self.history.times[0]
        observed = None if truth is None else self._aligned(as_trajectories(truth), t, past[-1])
        member = None if level is None else np.array([runs[0] for runs in self._members()])
        return plot_forecast(self, (past, t), band, level, member=member, truth=observed, ax=ax)

    def _aligned(
        self, truth: Trajectories, t: np.ndarray, start: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if set(self.names) <= set(truth.names):
            truth = truth.select(self.names)
        if truth.n_runs > 1 or len(truth.names) != len(self.names):
            raise ValueError(f"truth must be one run of {list(self.names)}, got {truth!r}.")
        values = truth.values[0]
        if truth.times is None or self.times is None:
            return t[: len(values)], values[: len(t)]
        inside = (truth.times[0] > start) & (truth.times[0] <= t[-1])
        if not inside.any():
            raise ValueError(
                f"truth has no samples from t = {t[0]:g} to {t[-1]:g}. Give it the history's "
                "clock, or pass an array that starts at the first forecast step."
            )
        return truth.times[0][inside], values[inside]

    def __repr__(self) -> str:
        return f"Forecast({self._summary()})"
