"""A sweep's trials as tables: scored, summarised with intervals, and set in LaTeX."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pcutools.experiments._scoring import Score, score
from pcutools.experiments._system import System
from pcutools.experiments._trials import Cell, Trial
from pcutools.model._printer import printable

_TITLES = {
    "exact": "exact trials",
    "correct_terms": "mean correct terms",
    "wrong_terms": "mean wrong terms",
    "prediction_time": "median prediction time",
    "seconds": "median seconds per fit",
}
# In the order in which they claim a figure's axes.
_AXES = {
    "n_points": "points",
    "n_trajectories": "trajectories",
    "n_units": "units",
    "noise": "noise",
    "derivatives": "derivatives",
    "method": "method",
}
_SCORES = ("exact", "correct_terms", "wrong_terms", "missing_terms", "coefficient_error")


def trial_table(trials: Sequence[Trial], times: Sequence[float], system: System) -> pd.DataFrame:
    """A row per trial. One that failed has no correct terms and predicts for no time."""
    rows = []
    for trial, time in zip(trials, times, strict=True):
        status = "failed" if trial.model is None else trial.model.status
        if trial.model is None:
            result, time = Score(False, False, 0, 0, system.truth.n_terms, math.nan, ()), 0.0
        else:
            protocol = system._protocol(trial.cell.noise, trial.cell.derivatives)
            result = score(trial.model, system, protocol=protocol)
        scores = (getattr(result, name) for name in _SCORES)
        rows.append((*trial.cell, trial.seed, *scores, time, trial.seconds, status, trial.error))
    columns = [*Cell._fields, "seed", *_SCORES, "prediction_time", "seconds", "status", "error"]
    return pd.DataFrame(rows, columns=columns)


def summarise(table: pd.DataFrame, cells: Sequence[Cell], measure: str) -> pd.DataFrame:
    """A row per cell, with NaN for those that have not run."""
    if measure not in _TITLES:
        raise ValueError(f"measure must be one of {list(_TITLES)}, got {measure!r}.")
    groups = {key: group.to_numpy(float) for key, group in table.groupby([*Cell._fields])[measure]}
    rows = []
    for cell in cells:
        values = groups.get(cell, np.zeros(0))
        rows.append((*cell, len(values), *_estimate(values, measure)))
    return pd.DataFrame(rows, columns=[*Cell._fields, "trials", measure, "low", "high"])


def _estimate(values: np.ndarray, measure: str) -> tuple[float, ...]:
    if not len(values):
        return math.nan, math.nan, math.nan
    if measure == "exact":
        from scipy.stats import binomtest

        # Wilson's interval stays meaningful at none and at all.
        interval = binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        return values.mean(), *interval
    average: Any = np.mean if measure.endswith("terms") else np.median
    resampled = average(np.random.default_rng(0).choice(values, (1000, len(values))), axis=1)
    return average(values), *np.quantile(resampled, [0.025, 0.975])


@dataclass(frozen=True)
class View:
    """A summary, with the words and layout that its figures and its LaTeX table share."""

    frame: pd.DataFrame
    measure: str
    true_terms: int
    system: str  # its name
    planned: int  # trials in each cell
    unit: str = ""  # of a prediction time
    longest: float = math.inf  # the prediction time at which the measurement ends

    @property
    def title(self) -> str:
        """What the measure is, with its unit."""
        details = {
            "correct_terms": f" (of {self.true_terms})",
            "prediction_time": f" ({self.unit})",
        }
        return _TITLES[self.measure] + details.get(self.measure, "")

    @property
    def conditions(self) -> str:
        """The system, and the settings that all cells share."""
        shared = [axis for axis in _AXES if self.frame[axis].nunique() == 1]
        words = [self._described(axis, self.frame[axis].iloc[0]) for axis in shared]
        return ", ".join([self.system, *words, f"{self.planned} trial{'s' * (self.planned > 1)}"])

    def unfinished(self, trials: int) -> str:
        """How far a cell has come, if it has begun and not ended."""
        return f"{trials} of {self.planned}" if 0 < trials < self.planned else ""

    @property
    def ceiling(self) -> float | None:
        """The best value that the measure can have, if there is one."""
        return {"exact": 1, "correct_terms": self.true_terms}.get(self.measure)

    @property
    def top(self) -> float:
        """The end of the colour scale."""
        return self.ceiling or np.nan_to_num(self.frame[self.measure].max()) or 1.0

    def ink(self, value: float) -> str:
        """The colour of text that is legible on this value's cell."""
        return "black" if value > 0.6 * self.top else "white"

    def axes(self, *chosen: str | None) -> list[str]:
        """The `chosen` axes, with defaults for None, and then the others that vary."""
        named = [axis for axis in chosen if axis is not None]
        if not set(named) <= set(_AXES) or len(set(named)) < len(named):
            raise ValueError(f"x and y must be different ones of {list(_AXES)}, got {named}.")
        varying = [axis for axis in _AXES if self.frame[axis].nunique() > 1]
        spare = [axis for axis in dict.fromkeys([*varying, *_AXES]) if axis not in named]
        return [axis or spare.pop(0) for axis in chosen] + [a for a in spare if a in varying]

    def groups(self, axes: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
        """The rows of each combination of `axes`, with its description."""
        if not axes:
            return [("", self.frame)]
        return [
            (", ".join(map(self._described, axes, key)), rows)
            for key, rows in self.frame.groupby(list(axes), sort=False)
        ]

    def _described(self, axis: str, value: Any) -> str:
        if axis in ("n_points", "n_trajectories", "n_units") and value == 1:
            return f"1 {_AXES[axis].replace('ies', 'y').removesuffix('s')}"
        return self.tick(axis, value) + ("" if axis == "method" else f" {_AXES[axis]}")

    @staticmethod
    def axis_label(axis: str) -> str:
        """An axis in words."""
        return _AXES[axis]

    @staticmethod
    def tick(axis: str, value: Any) -> str:
        """A value on an axis in words."""
        if axis == "derivatives":
            return "given" if value else "estimated"
        return f"{100 * value:g}%" if axis == "noise" else str(value)

    def number(self, value: float) -> str:
        """A value of the measure, rounded for reading."""
        if math.isnan(value):
            return ""
        if self.measure == "exact":
            return f"{value:.0%}"
        small = self.measure == "prediction_time" and self.longest < 10
        text = f"{value:.3g}" if small or self.measure == "seconds" else f"{value:.1f}"
        return f"≥{text}" if value >= self.longest else text

    def brief(self) -> pd.DataFrame:
        """The axes that vary, and the measure as text."""
        frame, number = self.frame, self.number
        bounds = zip(frame["low"], frame["high"], strict=True)
        intervals = [f"{number(a)} to {number(b)}" if number(a) else "" for a, b in bounds]
        text = {self.measure: frame[self.measure].map(number), "95% interval": intervals}
        return frame[[*self.axes(None), "trials"]].assign(**text)


def to_latex(view: View, x: str | None) -> str:
    """A ``tabular`` that needs no package."""
    x, *others = view.axes(x)
    values = view.frame[x].unique()
    rows = [[view.axis_label(x), *(view.tick(x, value) for value in values)]]
    for name, group in view.groups(others):
        entries = group.set_index(x).loc[values, [view.measure, "low", "high"]].map(view.number)
        rows.append([name, *(f"{v} ({a}--{b})" if v else "--" for v, a, b in entries.to_numpy())])
    escapes = str.maketrans({"%": r"\%", "_": r"\_", "≥": r"$\geq$"})
    lines = [" & ".join(row).translate(escapes) + r" \\" for row in rows]
    return "\n".join(
        [
            f"% {printable(view.title)}, with 95% intervals",
            rf"\begin{{tabular}}{{l{'r' * len(values)}}}",
            *(r"\hline", lines[0], r"\hline", *lines[1:], r"\hline"),
            r"\end{tabular}",
        ]
    )
