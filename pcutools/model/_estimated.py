"""The part of a `Model` that is statistics: parameters, their errors, and the fit to data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories, as_trajectories
from pcutools.data._labels import listing
from pcutools.model._law import Law
from pcutools.model._modes import Mode, is_linear, modes
from pcutools.model._simulation import Simulation
from pcutools.model._symbols import in_symbols
from pcutools.terms._parser import parse_expression

if TYPE_CHECKING:
    from pcutools.estimation import Estimate
    from pcutools.model._recording import Replay
    from pcutools.statespace import WrittenLaw


class Estimated(Law):
    """Methods import the estimator when they are called, since numba is slow to load."""

    data: Trajectories | None
    units: dict[str, str]
    _given: Estimate | None = None  # from the fit that made the model, or from its file

    @cached_property
    def _symbols(self) -> tuple[WrittenLaw, Estimate]:
        """The law in symbols, and the values that the equations hold."""
        law, own = in_symbols(self)
        own = self._given or own
        return law.by_run_in(own.names), own

    @cached_property
    def _estimate(self) -> Estimate:
        """The same values, with a covariance if the data that they came from is at hand."""
        if self._given or self.data is None:
            return self._symbols[1]
        from pcutools.model._errors import with_covariance

        return with_covariance(*self._symbols, self.data)

    @property
    def parameters(self) -> pd.DataFrame:
        """A row per parameter: ``value``, ``stderr``, and the 95% limits ``low`` and ``high``.

        One that differs by run has a row for each, as ``K[0]``, and then ``K[mean]`` and
        ``K[spread]``: the mean and the standard deviation over the runs, with the errors of a
        sample of that many. The error of one that the data does not determine is infinite.
        A discovered model calls its coefficients c1, c2, … in the
        order of `terms`, its free exponents p1, … and its other constants k1, …
        """
        own = self._estimate
        pairs = zip(own.values, own.uncertainty.errors, strict=True)
        rows = {
            key: (value, error, *(value + np.array([-1, 1]) * own.quantile(0.95) * error))
            for key, (value, error) in zip(own.names, pairs, strict=True)
        }
        for key in self._symbols[0].per_run if len(own.starts) > 1 else ():
            rows[f"{key}[mean]"], rows[f"{key}[spread]"] = own.among_runs(key)
        index = pd.Index(list(rows), name="parameter")
        return pd.DataFrame(list(rows.values()), index, ["value", "stderr", "low", "high"], float)

    @property
    def modes(self) -> pd.DataFrame:
        """The time constants, frequencies and damping ratios of a linear law, slowest first.

        A row per ``mode`` and ``quantity``, with its ``value`` and ``stderr``. The frequency is
        the natural one, in cycles per unit of time. A mode that grows has a ``growth time``.
        """
        self._require_dynamics()
        if not is_linear(self):
            raise ValueError(
                "modes needs a real, linear law. fixed_points() has the eigenvalues of any other."
            )
        table = pd.DataFrame(modes(self, self._estimate), columns=list(Mode._fields))
        return table.set_index(["mode", "quantity"])

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of `parameters`. It is NaN where a saved model did not record it."""
        own = self._estimate
        covariance, directions = own.uncertainty
        together = directions.T @ directions
        table = np.where(together != 0, np.copysign(np.inf, together), covariance)
        return pd.DataFrame(table, list(own.names), list(own.names))

    def derived(self, text: str) -> pd.Series:
        """Return the ``value`` and ``stderr`` of an expression in the parameters.

        The error follows from `covariance`, to first order. It can be finite where those of the
        parameters are not. A parameter that differs by run stands for its mean, and ``K[0]`` for
        its value in the first run. The law's own constants and shorthands may be used too.

        Parameters
        ----------
        text : str
            An expression as in `fit`, such as ``"beta/gamma"``.

        Examples
        --------
        >>> t = np.linspace(0, 10, 50)
        >>> x = 5 * np.exp(-t / 2) + 0.01 * np.random.default_rng(0).standard_normal(50)
        >>> model = pcu.fit(x, "x' = -x/tau", t, names=["x"])
        >>> half_life, stderr = model.derived("tau * ln(2)")
        >>> round(half_life, 1)
        1.4
        """
        law, own = self._symbols[0], self._estimate
        expression = law.resolved(parse_expression(text, "text"))
        known = list(dict.fromkeys([*law.parameters, *own.names]))
        if unknown := sorted(expression.names - set(known)):
            raise ValueError(
                f"text uses {unknown[0]!r}, which is no parameter. Choose from {listing(known)}."
            )
        return pd.Series(own.derived(expression), ["value", "stderr"], name=text)

    @property
    def starts(self) -> pd.DataFrame:
        """The state at the first time of each run, fitted or fixed. `simulate` takes a row."""
        starts = self._symbols[1].starts
        if not len(starts):
            starts = self._replay.simulated()[1].states[self._replay.readings.bounds[:-1]]
        return pd.DataFrame(starts, columns=list(self.state_names)).rename_axis("run")

    @cached_property
    def fitted(self) -> Simulation:
        """The free-running simulation of the measured columns at the data's times, from `starts`.

        Under chaos or process noise it parts from the data even when the law is right.
        """
        replay, data = self._replay, self.data
        assert data is not None and data.times is not None
        readings, (outputs, stderr, _) = replay.simulated()
        return Simulation(
            [outputs[run] for run in readings.runs],
            list(data.times),
            names=replay.columns,
            units={k: unit for k, unit in data.units.items() if k in (*replay.columns, "t")},
            reach=lambda level: self._estimate.quantile(level) * stderr,
        )

    def validate(self, data: Any) -> pd.DataFrame:
        """Simulate another recording with the constants as they are, and measure the error.

        Parameters
        ----------
        data : Trajectories, DataFrame, path, or a list of these
            With the columns that the model measures, or some of them, and its inputs.

        Returns
        -------
        DataFrame
            By variable: the ``rms`` residual in the data's units, and its ``share`` of the standard
            deviation. Only the initial states that the law leaves open are fitted to `data`. If
            the simulation fails, the error is infinite.

        Examples
        --------
        >>> t = np.linspace(0, 10, 50)
        >>> x = 5 * np.exp(-t / 2) + 0.01 * np.random.default_rng(0).standard_normal(50)
        >>> model = pcu.fit(x, "x' = -x/tau", t, names=["x"])
        >>> other = pcu.Trajectories(3 * np.exp(-t / 2), t, names=["x"])
        >>> print(model.validate(other).share["x"] < 0.01)
        True
        """
        replay = self._replayed(data)
        readings, simulation = replay.simulated()
        misses = np.nan_to_num(readings.y - simulation.outputs, nan=np.inf)
        with np.errstate(over="ignore"):
            rms = np.sqrt(np.where(readings.used, misses**2, 0).sum(axis=0) / readings.counts)
        table = {"rms": rms, "share": rms / readings.spreads}
        return pd.DataFrame(table, pd.Index(replay.columns, name="variable"))

    def to_text(self, *, numbers: bool = False) -> str:
        """Return the equations as text that `fit` takes.

        Parameters
        ----------
        numbers : bool
            Put in the parameters' values, in place of their names.
        """
        from pcutools.model._written_exports import as_lines

        return "\n".join(as_lines(*self._symbols, numbers=numbers))

    def to_latex_table(
        self,
        *,
        derived: Mapping[str, str] | None = None,
        symbols: Mapping[str, str] | None = None,
    ) -> str:
        """Return `parameters` as a LaTeX ``tabular`` of values ± one standard error.

        Parameters
        ----------
        derived : mapping from name to expression, optional
            More rows, such as ``{"R_0": "beta/gamma"}``.
        symbols : mapping from name to LaTeX, optional
            Your own symbols, inserted as they are.
        """
        from pcutools.model._written_exports import latex_table

        rows = {key: (row.value, row.stderr) for key, row in self.parameters.iterrows()}
        rows |= {key: tuple(self.derived(text)) for key, text in (derived or {}).items()}
        return latex_table(self._symbols[0], rows, symbols)

    @cached_property
    def _replay(self) -> Replay:
        from pcutools.model._recording import Replay

        self._require_dynamics()
        if self.data is None:
            raise ValueError(
                "This model carries no data, since a saved model does not hold it. Pass the data "
                "to validate or plot, or fit the model to it again with fit(data, model)."
            )
        law, own = self._symbols
        if len(own.starts):
            return Replay.fitted(law, own, self.data)
        return Replay.on(law, replace(self._estimate, sensors=()), self.data)

    def _replayed(self, data: Any) -> Replay:
        """The model on `data`, which is its own if None."""
        from pcutools.model._recording import Replay

        if data is None or data is self.data:
            return self._replay
        self._require_dynamics()
        return Replay.on(self._symbols[0], self._estimate, as_trajectories(data))

    def _require_dynamics(self) -> None:
        """Refuse a model that is not a differential equation."""
        if self.lags:
            raise ValueError(
                "This model is a map, and this method needs differential equations. Use "
                "forecast(history, steps) to run it, or discover() to find differential equations."
            )
        if self.outputs is not None:
            raise ValueError("This model is a plain function and has no dynamics. Use predict.")
