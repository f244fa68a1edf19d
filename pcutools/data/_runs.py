"""One run on its way into ``Trajectories``, and the checks that runs must pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ._labels import listing


@dataclass(slots=True)
class Run:
    """The arrays of one run. ``rows`` are its positions in the long table that it came from."""

    values: np.ndarray
    times: np.ndarray | None = None
    derivatives: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    units: dict[str, str] = field(default_factory=dict)
    rows: np.ndarray | None = None

    def take(self, names: Sequence[str]) -> None:
        """Keep the named variables only, in the order given."""
        own = self.names or ()
        order = [own.index(name) for name in names]
        self.values = self.values.take(order, axis=1)
        if self.derivatives is not None:
            self.derivatives = self.derivatives.take(order, axis=1)
        self.names = tuple(names)


def check_unique(names: Sequence[str], what: str) -> None:
    """Refuse repeated names."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"{what} repeats {listing(repeated)}. Give each variable its own name.")


def align(runs: list[Run]) -> tuple[str, ...]:
    """Put every run's columns in one order, and return their names."""
    width = runs[0].values.shape[1]
    names = next((run.names for run in runs if run.names), None)
    for number, run in enumerate(runs):
        if names and run.names and run.names != names:
            if set(run.names) != set(names):
                raise ValueError(
                    f"data: run {number} has the columns {listing(run.names)}, but an earlier run "
                    f"has {listing(names)}. Give every run the same columns."
                )
            run.take(names)
        if run.values.shape[1] != width:
            raise ValueError(
                f"data: run {number} has {run.values.shape[1]} variables, but run 0 has {width}. "
                "Give every run the shape (samples, variables), with the same variables."
            )
    return names or tuple(f"x{column}" for column in range(width))


def merge_units(runs: list[Run]) -> dict[str, str]:
    """Collect the runs' units, which must agree."""
    units: dict[str, str] = {}
    for number, run in enumerate(runs):
        for name, unit in run.units.items():
            if units.setdefault(name, unit) != unit:
                raise ValueError(
                    f"data: run {number} gives {name!r} in {unit!r}, but an earlier run gives it "
                    f"in {units[name]!r}. Convert the runs to the same units."
                )
    return units


def check_run(run: Run, names: tuple[str, ...], number: int | None) -> None:
    """Refuse infinities, and times that are missing or, without derivatives, decrease."""

    def place(row: int) -> str:
        if run.rows is not None:
            return f"row {run.rows[row]}"
        return f"row {row}" if number is None else f"row {row} of run {number}"

    for what, array in (("data", run.values), ("derivatives", run.derivatives)):
        if array is not None and np.isinf(array).any():
            row, column = np.argwhere(np.isinf(array))[0]
            raise ValueError(
                f"{what}: column {names[column]!r} is infinite in {place(row)}. Replace "
                "infinities with NaN, which counts as missing."
            )
    times = run.times
    if times is None:
        return
    if not np.isfinite(times).all():
        row = np.flatnonzero(~np.isfinite(times))[0]
        raise ValueError(
            f"t is {times[row]} in {place(row)}. Give that row a finite time, or drop it."
        )
    if run.derivatives is None and (times[1:] < times[:-1]).any():
        row = np.flatnonzero(times[1:] < times[:-1])[0] + 1
        raise ValueError(
            f"t decreases from {times[row - 1]:.12g} to {times[row]:.12g} in {place(row)}. Sort "
            "the rows by time or, if a new run starts there, pass the runs as a list or name "
            "the column that labels them with group=."
        )
