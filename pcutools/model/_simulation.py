"""A simulation, with the band that follows from the parameters' covariance."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pcutools.data import Trajectories
from pcutools.model._arguments import check_level


class Simulation(Trajectories):
    """What a model's equations give over time. It is `Trajectories` with a `band`.

    Parameters
    ----------
    values, times, names, units
        As the data, `t`, `names` and `units` of `Trajectories`.
    reach : callable
        Maps a probability to the half-width of the band at each sample.
    """

    def __init__(
        self,
        values: Any,
        times: Any,
        *,
        names: Sequence[str],
        units: Mapping[str, str],
        reach: Callable[[float], np.ndarray],
    ) -> None:
        super().__init__(values, times, names=names, units=units)
        self._reach = reach

    def band(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the limits between which the true curve lies with probability `level`.

        They follow from the covariance of the parameters, to first order. They hold neither the
        noise of a reading nor any error of the law's form. A start that you give counts as exact.

        Parameters
        ----------
        level : float
            Between 0 and 1.

        Returns
        -------
        lower, upper : arrays of shape (samples, variables)
            With the runs one after another. They are infinite for a state that the data does not
            determine.
        """
        centre, reach = np.concatenate(self.values), self._reach(check_level(level))
        return centre - reach, centre + reach

    def __reduce__(self) -> tuple[Any, ...]:
        # The band needs the inputs, which are often functions that do not pickle.
        state = {key: value for key, value in vars(self).items() if key != "_reach"}
        return object.__new__, (Trajectories,), state
