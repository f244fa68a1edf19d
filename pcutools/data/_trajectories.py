"""Runs of a system, with their times, names and units."""

from collections.abc import Mapping, Sequence
from html import escape
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _signal
from ._assemble import attach_derivatives, attach_times, split_runs
from ._frames import RUN_COLUMN, require
from ._labels import listing
from ._runs import Run, align, check_run, check_unique, merge_units

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Trajectories:
    """One or more runs of the same variables.

    Parameters
    ----------
    data : array_like, Series, DataFrame, Trajectories, or a list of these
        A run has the shape (samples, variables); a flat one is a single variable. A list or a
        3-D array holds several runs, of any lengths. NaN and masked entries are missing values.
    t : float, sequence, list of sequences or str, optional
        A step, the times, the times of each run, or the name of a column. Without it, a
        DataFrame's time is its column named like time (``t``, ``Time (s)``, ``Year``, but never
        ``T``), its column of dates, or an index of dates or floats. Dates become seconds from the
        start of the run. Times may repeat, and may decrease only when there are derivatives.
    names : sequence of str, optional
        One name per variable. By default a DataFrame's own, or ``x0, x1, ...``.
    units : mapping, optional
        Unit texts by name, with ``"t"`` for time. They add to those in names such as ``x (m)``.
    derivatives : like ``data``, optional
        The time derivative of each value.
    group : str or sequence of str, optional
        The columns that split a long table into runs. By default ``trajectory``, if it is there.

    Attributes
    ----------
    values : tuple of ndarray
        A read-only (samples, variables) array per run, float64 or complex128.
    times : tuple of ndarray or None
        A (samples,) array per run, or None when the data says nothing about time.
    derivatives : tuple of ndarray or None
    names : tuple of str
    units : dict of str

    Examples
    --------
    >>> data = Trajectories([[1.0, 0.0], [0.9, -0.4], [0.7, -0.7]], 0.5, names=["x", "v"])
    >>> data
    Trajectories(3 samples of 'x', 'v'; t from 0 to 1)
    """

    values: tuple[np.ndarray, ...]
    times: tuple[np.ndarray, ...] | None
    derivatives: tuple[np.ndarray, ...] | None
    names: tuple[str, ...]
    units: dict[str, str]

    def __init__(
        self,
        data: Any,
        t: Any = None,
        *,
        names: Sequence[str] | None = None,
        units: Mapping[str, str] | None = None,
        derivatives: Any = None,
        group: str | Sequence[str] | None = None,
    ) -> None:
        runs = split_runs(data, t, group, "data")
        found = align(runs)
        attach_times(runs, t)
        attach_derivatives(runs, derivatives, found)
        self._store(runs, found, names)
        if units:
            named = require(list(units), [*self.names, "t"], "units")
            self.units.update(zip(named, map(str, units.values()), strict=True))

    def _store(self, runs: list[Run], found: tuple[str, ...], names: Any = None) -> None:
        self.names = found if names is None else _checked_names(names, len(found))
        if "t" in self.names and runs[0].times is not None:
            raise ValueError("names: 't' stands for time. Give that variable another name.")
        for number, run in enumerate(runs):
            check_run(run, self.names, number if len(runs) > 1 else None)
        renamed = {"t": "t", **dict(zip(found, self.names, strict=True))}
        self.units = {renamed[n]: unit for n, unit in merge_units(runs).items() if n in renamed}
        self.values = _frozen([run.values for run in runs]) or ()
        self.times = _frozen([run.times for run in runs])
        self.derivatives = _frozen([run.derivatives for run in runs])

    def _runs(self) -> list[Run]:
        absent = (None,) * self.n_runs
        return [
            Run(values, times, derivatives, self.names, dict(self.units))
            for values, times, derivatives in zip(
                self.values, self.times or absent, self.derivatives or absent, strict=True
            )
        ]

    @property
    def n_runs(self) -> int:
        """The number of runs."""
        return len(self.values)

    def __len__(self) -> int:
        """Return the number of samples, over all runs."""
        return sum(len(run) for run in self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.n_runs > 1:
            raise ValueError(
                f"These are {self.n_runs} runs, which do not make one array. Take one with "
                ".values[i], or all as a table with .to_frame()."
            )
        return np.array(self.values[0], dtype=dtype, copy=copy)

    def select(self, names: str | Sequence[str]) -> "Trajectories":
        """Return some of the variables.

        Parameters
        ----------
        names : str or sequence of str
            The variables, in the order wanted. A name may leave out its unit.

        Examples
        --------
        >>> Trajectories([[1, 2], [3, 4]], names=["x (m)", "v (m/s)"]).select("v").names
        ('v (m/s)',)
        """
        chosen = tuple(require(names, self.names, "names"))
        if not chosen:
            raise ValueError(f"names is empty. Choose from {listing(self.names)}.")
        runs = self._runs()
        for run in runs:
            run.take(chosen)
        return from_runs(runs, chosen)

    def crop(self, start: float | None = None, stop: float | None = None) -> "Trajectories":
        """Return the samples with ``start <= t < stop``, leaving out runs that have none.

        Parameters
        ----------
        start, stop : float, optional
            Times, which keep their values. In data without times, they count samples.

        Examples
        --------
        >>> Trajectories([8, 4, 2, 1], t=0.5, names=["x"]).crop(0.5, 1.5)
        Trajectories(2 samples of 'x'; t from 0.5 to 1)
        """
        for argument, value in (("start", start), ("stop", stop)):
            if value is not None and not isinstance(value, Real):
                raise ValueError(f"{argument} must be a time or None, got {value!r}.")
        span = (-np.inf if start is None else start, np.inf if stop is None else stop)
        runs = [_signal.crop(run, *span) for run in self._runs()]
        if not (runs := [run for run in runs if len(run.values)]):
            raise ValueError(
                f"start={start} and stop={stop} leave none of the {self._summary()}. "
                "Give a start below the stop, within the data."
            )
        return from_runs(runs, self.names)

    def low_pass(self, cutoff: float, *, causal: bool = False) -> "Trajectories":
        """Remove the frequencies above `cutoff` with a fourth-order Butterworth filter.

        Parameters
        ----------
        cutoff : float
            In cycles per unit of time, so in Hz when t is in seconds.
        causal : bool
            By default the filter runs forwards and backwards. That delays nothing, but each value
            then depends on later samples: `crop` training data before filtering it. A causal
            filter runs forwards only, and delays the signal by about 0.4 / `cutoff`.

        Returns
        -------
        Trajectories
            At the same times, which may be uneven. Missing values stay missing.
        """
        cutoff = _signal.positive(cutoff, "cutoff")
        runs = [_signal.low_pass(run, cutoff, causal=causal) for run in self._runs()]
        return from_runs(runs, self.names)

    def resample(self, *, dt: float | None = None, rate: float | None = None) -> "Trajectories":
        """Interpolate each run onto even steps from its first time.

        Parameters
        ----------
        dt, rate : float
            The new step, or the new number of samples per unit of time. Give one of them.

        Returns
        -------
        Trajectories
            Going to a lower rate first filters at 0.4 of that rate, against aliasing. Samples at
            the same time are averaged. Gaps of more than five steps become missing values.

        Examples
        --------
        >>> Trajectories([8, 4, 2, 1], t=[0, 1, 2.2, 3]).resample(dt=1).times[0]
        array([0., 1., 2., 3.])
        """
        if (dt is None) == (rate is None):
            raise ValueError("resample takes either dt or rate, as in resample(rate=50).")
        step = _signal.positive(dt, "dt") if rate is None else 1 / _signal.positive(rate, "rate")
        return from_runs([_signal.resample(run, step) for run in self._runs()], self.names)

    def to_frame(self) -> pd.DataFrame:
        """Return a long table: ``t`` if known, the variables, and ``trajectory`` if several."""
        frame = pd.DataFrame(np.concatenate(self.values), columns=list(self.names))
        if self.times is not None:
            frame.insert(0, "t", np.concatenate(self.times))
        if self.n_runs > 1:
            lengths = [len(run) for run in self.values]
            frame.insert(frame.shape[1], RUN_COLUMN, np.repeat(range(self.n_runs), lengths))
        return frame

    def plot(self) -> "Figure":
        """Draw each variable against time, in a panel of its own, and return the figure."""
        from ..plots._trajectories import plot_trajectories

        return plot_trajectories(self)

    def _summary(self) -> str:
        text = f"{len(self)} samples of {listing(self.names, 6)}"
        if self.n_runs > 1:
            text = f"{self.n_runs} runs, {text}"
        if self.times is None:
            text += "; no times"
        else:
            times = np.concatenate(self.times)
            text += f"; t from {times.min():g} to {times.max():g} {self.units.get('t', '')}"
        text = text.rstrip()
        if missing := sum(int(np.isnan(run).sum()) for run in self.values):
            text += f"; {missing} missing"
        return text if self.derivatives is None else f"{text}; with derivatives"

    def __repr__(self) -> str:
        return f"Trajectories({self._summary()})"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=6, max_cols=12, index=False, border=0)
        # The two classes stop MathJax from reading dollar signs in names as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>Trajectories</b>: {escape(self._summary())}</p>{table}</div>"
        )


def from_runs(runs: list[Run], names: tuple[str, ...]) -> Trajectories:
    """Take over runs whose columns are `names`, without copying their arrays."""
    data = object.__new__(Trajectories)
    data._store(runs, names)
    return data


def _checked_names(names: Any, count: int) -> tuple[str, ...]:
    chosen = (names,) if isinstance(names, str) else tuple(str(name) for name in names)
    if len(chosen) != count:
        raise ValueError(
            f"names has {len(chosen)} entries ({listing(chosen)}), but data has {count} "
            "variables. Give one name per column, leaving out time."
        )
    check_unique(chosen, "names")
    return chosen


def _frozen(arrays: list[Any]) -> tuple[np.ndarray, ...] | None:
    """Make the runs' arrays read-only, and all complex if one is."""
    if arrays[0] is None:
        return None
    if len({array.dtype for array in arrays}) > 1:
        arrays = [array.astype(complex) for array in arrays]
    for array in arrays:
        array.setflags(write=False)
    return tuple(arrays)
