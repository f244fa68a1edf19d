"""Runs a study's trials as a sweep runs its own: in parallel, with progress, and resumably."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from pcutools.cells._checks import whole
from pcutools.experiments._journal import Journal
from pcutools.experiments._runner import run_jobs
from pcutools.search._threads import one_thread

Measure = Callable[..., dict[str, Any]]


class _Key(NamedTuple):
    study: str
    settings: str  # as JSON
    method: str


class _Trial(NamedTuple):
    cell: _Key
    seed: int
    seconds: float
    error: str
    document: dict[str, Any]  # the measured columns of its row


def _restored(cell: dict[str, str], seed: int, seconds: float, error: str, model: Any) -> _Trial:
    key = _Key(**{field: str(text) for field, text in dict(cell).items()})
    return _Trial(key, int(seed), float(seconds), str(error), dict(model))


@dataclass(frozen=True)
class _Job:
    """The methods that one data set still lacks, so that it is simulated once for them all."""

    measure: Measure
    settings: Mapping[str, Any]
    methods: Mapping[_Key, Any]
    seeds: list[int]  # the same for each method

    def run(self, cancel: object = None) -> list[_Trial]:
        trials = []
        for (key, method), seed in zip(self.methods.items(), self.seeds, strict=True):
            started, row, error = time.perf_counter(), {}, ""
            try:
                with one_thread():
                    row = self.measure(method, seed, **self.settings)
            except Exception as failure:
                error = f"{type(failure).__name__}: {failure}"
            # pandas turns arrays into lists and NaN into null, as the file needs.
            row = json.loads(pd.Series(row, dtype=object).to_json(double_precision=15))
            trials.append(_Trial(key, seed, time.perf_counter() - started, error, row))
        return trials


def run_trials(
    study: str,
    measure: Measure,
    grid: Sequence[Mapping[str, Any]],
    methods: Mapping[str, Any],
    *,
    replicates: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
    path: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Call ``measure(method, seed, **settings)`` for every combination, and tabulate the rows."""
    seeds = range(whole("seed", seed, least=0), seed + whole("replicates", replicates, least=1))
    for settings in grid:
        whole("n_cells", settings["n_cells"], least=100)

    def keyed(settings: Mapping[str, Any]) -> dict[_Key, Any]:
        text = json.dumps(settings, sort_keys=True, default=lambda number: number.item())
        return {_Key(study, text, name): method for name, method in methods.items()}

    journal = None if path is None else Journal(path, "cell study")
    saved = [] if journal is None else journal.read(_restored)
    done = {(trial.cell, trial.seed): trial for trial in saved if not trial.error}
    jobs = [
        _Job(measure, settings, left, [s] * len(left))
        for settings in grid
        for s in seeds
        if (left := {k: method for k, method in keyed(settings).items() if (k, s) not in done})
    ]
    run_jobs(jobs, done, journal, n_jobs=n_jobs, progress=progress)
    rows = [
        {**settings, "method": key.method, "seed": s, **trial.document, "error": trial.error}
        for settings in grid
        for key in keyed(settings)
        for s in seeds
        for trial in [done[key, s]]
    ]
    if all(row["error"] for row in rows):
        raise ValueError(f"Every trial failed. The first: {rows[0]['error']}")
    return pd.DataFrame(rows)
