"""A model in discrete time: the next sample from earlier ones."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcutools.data import Trajectories
from pcutools.dynamics._iterate import delayed, iterate, iterate_one
from pcutools.model import _arguments, _comparison, _history
from pcutools.model._display import left_sides
from pcutools.model._forecast import Forecast
from pcutools.model._model import Model
from pcutools.terms import Equations, is_complex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEMBERS = 400  # disturbed runs behind an uncertainty band
_MOST_STEPS = 10_000_000
_FEW_FACTORS = 200
_MANY_STEPS = 200  # enough to make up for compiling the equations


class DelayMap(Model):
    """Each variable's next sample, as a sum of product units of earlier samples.

    It has the exports, display and file format of `Model`. Its `columns`, which `predict` and the
    exports take, are named like ``x[n-2]``: all variables at the first lag, then all at the next,
    and after those the inputs in the same way. With ``lags=1`` the plain names will do. `predict`
    takes one step from each row; `state` gives the row that follows a history.

    Parameters
    ----------
    equations : sequence of sequences of Term
        One right-hand side per name.
    names : sequence of str
    lags : sequence of int
        Increasing, from 1 for the latest sample.
    dt : float, optional
        The time between samples.
    shifts : mapping from name to float, optional
        Added to a variable before its powers are taken, as in (x[n-1] + 25)^0.3.
    scatter : sequence of float, optional
        The standard deviation of each variable about the model, which sets a forecast's band.
    **details
        `inputs`, `units`, `nonnegative`, `report`, `alternatives` and `data`, as for `Model`.

    Examples
    --------
    >>> from pcutools.terms import Power, Term
    >>> halving = pcu.DelayMap([[Term(0.5, (Power(0, 1),))]], ["x"], lags=[2])
    >>> print(halving)
    x[n] = 0.5 x[n-2]
    >>> halving.forecast([8.0, 2.0], 3)[:, 0]
    array([4., 1., 2.])
    """

    def __init__(
        self,
        equations: Equations,
        names: Sequence[str],
        *,
        lags: Sequence[int] = (1,),
        dt: float | None = None,
        shifts: Mapping[str, float] | None = None,
        scatter: Sequence[float] | None = None,
        **details: Any,
    ) -> None:
        self.lags = tuple(map(int, lags))
        self.dt = dt
        self.shifts = {name: float(shift) for name, shift in (shifts or {}).items() if shift}
        self.scatter = (0.0,) * len(names) if scatter is None else tuple(map(float, scatter))
        if not self.lags or (np.diff([0, *self.lags]) <= 0).any():
            raise ValueError(f"lags must increase from 1 or more, got {list(lags)}.")
        if len(self.scatter) != len(names):
            raise ValueError(f"scatter must have one value for each of {list(names)}.")
        if dt is not None and not dt > 0:
            raise ValueError(f"dt must be above 0 or None, got {dt!r}.")
        super().__init__(equations, names, **details)

    @property
    def sources(self) -> tuple[tuple[str, int], ...]:
        """For each of `columns`, the variable that it comes from and its lag."""
        groups = (self.names, self.inputs)
        return tuple((name, lag) for group in groups for lag in self.lags for name in group)

    @property
    def columns(self) -> tuple[str, ...]:
        """The delayed samples that factors refer to by index."""
        return tuple(f"{name}[n-{lag}]" for name, lag in self.sources)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The `columns` that are not inputs."""
        return self.columns[: len(self.lags) * len(self.names)]

    @property
    def memory(self) -> int:
        """The number of samples that a history needs."""
        return self.lags[-1]

    def forecast(self, history: Any, steps: int, *, inputs: Any = None) -> Forecast:
        """Continue a history, feeding the map its own output.

        Parameters
        ----------
        history : array of shape (n, d), DataFrame or Trajectories
            One run of at least `memory` samples, oldest first.
        steps : int
            How many samples to forecast.
        inputs : array, DataFrame, mapping or function of time, optional
            The inputs beside each forecast step, if `history` has columns for their past.
            Otherwise they cover the history too, with ``len(history) + steps`` rows.

        Returns
        -------
        Forecast
            (steps, variables), starting one step after the history, with `band` and `plot`.

        Warns
        -----
        RuntimeWarning
            Once, if the map blows up or leaves the domain of a power. The rest is NaN.

        Examples
        --------
        >>> x = [0.2]
        >>> for _ in range(100):
        ...     x.append(3.9 * x[-1] * (1 - x[-1]))
        >>> pcu.discover_map(x).forecast([0.5], 2)[:, 0].round(3)
        array([0.975, 0.095])
        """
        if not (isinstance(steps, Integral) and 0 < steps <= _MOST_STEPS):
            raise ValueError(
                f"steps must be a whole number from 1 to {_MOST_STEPS}, got {steps!r}."
            )
        data = self._one_run(history)
        past, d = _history.table(self, data, 0), len(self.names)
        dt = _history.even_step(data.times, "history") or self.dt
        timed = data.times is not None and dt is not None
        t = np.arange(len(past) + steps) * (dt or 1.0)
        if data.times is not None:
            t = np.concatenate([data.times[0], data.times[0][-1] + t[1 : steps + 1]])
        signals = _history.inputs_on(self, inputs, past, t, steps)
        window = self._window(np.column_stack([past[:, :d], signals[: len(past)]]))
        future = signals[None, len(past) :]
        values = self.run(window, future)[0]
        if len(broken := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            values[broken[0] :] = np.nan
            warnings.warn(
                f"The forecast stopped at step {broken[0] + 1}: it blew up, or left the domain of "
                "a power. The rest is NaN.",
                RuntimeWarning,
                stacklevel=2,
            )
        units = {k: v for k, v in self.units.items() if k in (*self.names, _arguments.TIME)}
        return Forecast(
            values,
            t[len(past) :] if timed else None,
            history=Trajectories(data.select(self.names), units=units),
            members=partial(self._members, window, future),
        )

    def state(self, history: Any) -> np.ndarray:
        """Return the values of `state_names` that give the sample after `history` in `predict`.

        Parameters
        ----------
        history : array of shape (n, d), DataFrame or Trajectories
            One run of at least `memory` samples, oldest first.
        """
        past = _history.table(self, self._one_run(history), 0)[:, : len(self.names)]
        return self._states(self._window(past))[0]

    def run(self, windows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Forecast from many histories at once, without any checks.

        Parameters
        ----------
        windows : array of shape (starts, samples, variables + inputs)
            The histories, oldest sample first.
        inputs : array of shape (starts or 1, steps, inputs)
            It gives the number of steps, so it is needed even when the map has no inputs.

        Returns
        -------
        array of shape (starts, steps, variables)
        """
        windows = windows.astype(complex if self._complex else windows.dtype)
        if len(windows) == 1 and inputs.shape[1] >= _MANY_STEPS and self._is_short:
            run = iterate_one(self.equations, windows[0], self.lags, inputs[0], self._offsets)
            return run[None]
        values = np.empty((inputs.shape[1], len(windows), len(self.names)), windows.dtype)
        for step, samples in enumerate(iterate(self._advance, windows, self.lags, inputs)):
            values[step] = samples
        return values.swapaxes(0, 1)

    def residuals(self, data: Any = None) -> Trajectories:
        """Return each sample less its forecast from one step before. The first few are NaN.

        Parameters
        ----------
        data : Trajectories, optional
            By default the data that the model was fitted to.
        """
        runs = self._one_step(data)
        values = [run.observed - run.modelled for run in runs]
        times = None if runs[0].times is None else [run.times for run in runs]
        return Trajectories(values, times, names=self.names)

    def plot(self, data: Any = None, *, max_runs: int = 1, ax: Any = None) -> Figure:
        """Forecast the second half of the first run from its first half, beside the data.

        With the default, the training data, that is no test: see `Forecast.plot` for one.

        Parameters
        ----------
        data : Trajectories, optional
            By default the data that the model was fitted to.
        max_runs : int
            Must be 1.
        ax : matplotlib Axes, or one for each variable, optional
            Draw into your own figure.
        """
        if max_runs != 1:
            raise ValueError("max_runs must be 1 for a map. Pass the run to draw as data.")
        data = _history.runs_of(self, _comparison.data_for(self, data), "data")
        values = data.values[0]
        half = min(max(len(values) // 2, self.memory), len(values) - 1)
        times = None if data.times is None else data.times[0][:half]
        history = Trajectories(values[:half], times, names=data.names)
        inputs = dict(zip(data.names, values[half:].T, strict=True))
        needed = set(self.inputs) - {_arguments.TIME}
        forecast = self.forecast(history, len(values) - half, inputs=inputs if needed else None)
        return forecast.plot(values[half:, : len(self.names)], ax=ax)

    def plot_residuals(self, data: Any = None) -> Figure:
        """Draw `residuals` over time and against the forecast value.

        Parameters
        ----------
        data : Trajectories, optional
            By default the data that the model was fitted to.
        """
        from pcutools.plots._model import plot_residuals

        return plot_residuals(self, self._one_step(data))

    @cached_property
    def _is_short(self) -> bool:
        factors = sum(len(term.factors) for terms in self.equations for term in terms)
        return len(self.columns) + factors <= _FEW_FACTORS

    @cached_property
    def _complex(self) -> bool:
        return is_complex(self.equations)

    def _states(self, windows: np.ndarray) -> np.ndarray:
        return delayed(windows, self.lags, len(self.names))

    def _rows(self, x: Any, inputs: Any) -> np.ndarray:
        def renamed(value: Any) -> Any:
            named = _arguments.by_name(value)
            if named is None or self.lags != (1,):
                return value
            return {**{f"{name}[n-1]": column for name, column in named.items()}, **named}

        d = len(self.state_names)
        return _arguments.rows(renamed(x), renamed(inputs), self.columns[:d], self.columns[d:])

    def _one_run(self, history: Any) -> Trajectories:
        data = _history.runs_of(self, history, "history")
        if data.n_runs > 1:
            raise ValueError(f"history has {data.n_runs} runs. Pass the one to continue.")
        if len(data) < self.memory:
            raise ValueError(
                f"history has {len(data)} samples, but this map looks back {self.memory}. "
                "Pass at least that many."
            )
        return data

    def _window(self, past: np.ndarray) -> np.ndarray:
        if np.isnan(past[-self.memory :]).any():
            raise ValueError(
                f"history has missing values in its last {self.memory} samples, which the map "
                "needs. End it earlier, or fill them in."
            )
        return past[None, -self.memory :].astype(complex if self._complex else past.dtype)

    def _members(self, window: np.ndarray, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each step of runs that get noise of the size of the residuals."""
        rng = np.random.default_rng(0)
        d = len(self.names)
        # Even an exact map has rounding errors, which chaos magnifies.
        scatter = np.maximum(self.scatter, 1e-15 * np.abs(window[0, :, :d]).max(axis=0))

        def disturbed(rows: np.ndarray) -> np.ndarray:
            noise = rng.standard_normal((2, MEMBERS, d)) * scatter
            noise = (noise[0] + 1j * noise[1]) / 2**0.5 if np.iscomplexobj(rows) else noise[0]
            samples = self._advance(rows) + noise
            # Noise throws some runs off the attractor. They rejoin it at another run's sample.
            with np.errstate(all="ignore"):
                away = np.abs(samples - np.median(np.nan_to_num(samples.real), axis=0))
                limit = 10 * np.quantile(
                    np.nan_to_num(away, nan=np.inf), 0.9, axis=0, method="lower"
                )
            good = (away <= limit).all(axis=1) & np.isfinite(away).all(axis=1)
            if good.any():
                samples[~good] = samples[rng.choice(np.flatnonzero(good), (~good).sum())]
            return samples

        return iterate(disturbed, window.repeat(MEMBERS, axis=0), self.lags, inputs)

    def _one_step(self, data: Any) -> list[_comparison.Comparison]:
        data = _history.runs_of(self, _comparison.data_for(self, data), "data")
        d, runs = len(self.names), []
        for index in range(data.n_runs):
            rows = _history.table(self, data, index)
            modelled = np.full((len(rows), d), np.nan, rows.dtype)
            if len(rows) > self.memory:
                windows = sliding_window_view(rows[:-1], self.memory, axis=0).transpose(0, 2, 1)
                values = self._advance(self._states(windows))[:, :d]
                modelled[self.memory :] = values if np.iscomplexobj(rows) else values.real
            times = None if data.times is None else data.times[index]
            modelled[np.isinf(modelled)] = np.nan
            runs.append(_comparison.Comparison(left_sides(self)[:d], times, rows[:, :d], modelled))
        return runs
