"""What a fit leaves behind: values, their uncertainty, and how well the model met the readings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcutools.statespace import Sensor
from pcutools.terms._calculus import differentiator, value_of
from pcutools.terms._expression import Expression, name, substitute, total


class Uncertainty(NamedTuple):
    """A covariance, and as rows the directions along which the data says nothing at all."""

    covariance: np.ndarray
    open_directions: np.ndarray

    def block(self, places: np.ndarray) -> Uncertainty:
        directions = self.open_directions[:, places]
        return Uncertainty(
            self.covariance[np.ix_(places, places)], directions[directions.any(axis=1)]
        )

    def stderr(self, gradients: np.ndarray) -> np.ndarray:
        """The standard errors of functions with these gradients, of shape (..., values)."""
        used = gradients.any(axis=tuple(range(gradients.ndim - 1)))
        gradients, directions = gradients[..., used], self.open_directions[:, used].T
        variances = ((gradients @ self.covariance[np.ix_(used, used)]) * gradients).sum(axis=-1)
        moves = np.abs(gradients @ directions) > 1e-4 * (np.abs(gradients) @ np.abs(directions))
        return np.where(moves.any(axis=-1), np.inf, np.sqrt(np.maximum(variances, 0)))

    @property
    def errors(self) -> np.ndarray:
        return np.where(
            self.open_directions.any(axis=0), np.inf, np.abs(self.covariance.diagonal()) ** 0.5
        )


def run_name(parameter: str, run: int) -> str:
    return f"{parameter}[{run}]"


@dataclass(frozen=True)
class Estimate:
    """The fitted parameters of a law. One that differs by run has an entry for each, as ``K[0]``.

    Attributes
    ----------
    freedom : the degrees of freedom of the noise, for Student's intervals.
    starts : (runs, states), fitted or fixed. It has no rows if no recording was fitted.
    scales : how far each state typically moves.
    score, rms, fingerprint : the evidence, each channel's miss, and which readings those are of.
    held : whether inputs keep their value between samples.
    joint : the uncertainty of the parameters together with the starts. It is not saved.
    """

    names: tuple[str, ...]
    values: np.ndarray
    uncertainty: Uncertainty
    freedom: float = math.inf
    starts: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    scales: np.ndarray = field(default_factory=lambda: np.zeros(0))
    score: float = math.nan
    rms: tuple[float, ...] = ()
    fingerprint: str = ""
    held: bool = False
    sensors: tuple[Sensor, ...] = ()
    joint: Uncertainty | None = None

    def quantile(self, level: float) -> float:
        """How many standard errors an interval of this probability reaches to each side."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2))

    @cached_property
    def by_name(self) -> dict[str, float]:
        return dict(zip(self.names, self.values.tolist(), strict=True))

    @property
    def n_free(self) -> int:
        """The number of constants that were fitted. Those of a shared rate move as one."""
        errors = np.sqrt(self.uncertainty.covariance.diagonal())
        if len(self.uncertainty.open_directions) or not (errors > 0).all() or not len(errors):
            return len(self.names)
        return int(
            np.linalg.matrix_rank(self.uncertainty.covariance / errors / errors[:, None], 1e-13)
        )

    def renamed(self, names: Mapping[str, str]) -> Estimate:
        runs = range(len(self.starts))
        by_run = {run_name(a, r): run_name(b, r) for a, b in names.items() for r in runs}
        return replace(self, names=tuple(names.get(k) or by_run.get(k, k) for k in self.names))

    def over_runs(self, parameter: str) -> Expression:
        """A parameter as an expression in `names`: the mean, if it differs by run."""
        if parameter in self.names:
            return name(parameter)
        runs = [name(run_name(parameter, run)) for run in range(len(self.starts))]
        return total(runs) / len(runs)

    def among_runs(self, parameter: str) -> list[tuple[float, ...]]:
        """The mean and the standard deviation over the runs, each with its error and 95% limits."""
        from scipy.special import chdtri, stdtrit

        n = len(self.starts)
        values = np.array([self.by_name[run_name(parameter, run)] for run in range(n)])
        mean, spread = values.mean(), values.std(ddof=1)
        error = max(spread / math.sqrt(n), self.derived(name(parameter))[1])
        limits = spread * np.sqrt((n - 1) / chdtri(n - 1, [0.025, 0.975]))
        return [
            (mean, error, *(mean + stdtrit(n - 1, [0.025, 0.975]) * error)),
            (spread, spread / math.sqrt(2 * (n - 1)), *limits),
        ]

    def of_run(self, parameters: Sequence[str], run: int) -> Estimate:
        """The values of these parameters and of the sensors, and the start, in one run."""
        if not (isinstance(run, int | np.integer) and 0 <= run < max(len(self.starts), 1)):
            raise ValueError(f"run must be from 0 to {max(len(self.starts) - 1, 0)}, got {run!r}.")
        keys = [*parameters, *(sensor.parameter for sensor in self.sensors)]
        own = [key if key in self.names else run_name(key, run) for key in keys]
        places = np.array([*map(self.names.index, own)], int)
        return replace(
            self,
            names=tuple(keys),
            values=self.values[places],
            uncertainty=self.uncertainty.block(places),
            starts=self.starts[run : run + 1],
            fingerprint="",
            joint=None,
        )

    def value(self, parameter: str) -> float:
        return float(value_of(self.over_runs(parameter), self.by_name))

    def gradient(self, expression: Expression) -> tuple[float, np.ndarray]:
        """The value of a `lowered` expression in the parameters, and its gradient by `names`."""
        means: Mapping[str, Expression] = {key: self.over_runs(key) for key in expression.names}
        expression = substitute(expression, means)
        gradient = np.zeros(len(self.names))
        for key in expression.names:
            gradient[self.names.index(key)] = value_of(
                differentiator(key)(expression), self.by_name
            )
        return float(value_of(expression, self.by_name)), gradient

    def derived(self, expression: Expression) -> tuple[float, float]:
        """The value of such an expression, and its standard error by the delta method."""
        value, gradient = self.gradient(expression)
        return value, float(self.uncertainty.stderr(gradient))
