"""Runs a study's trials on the sweep machinery: in parallel, with progress, and resumably."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pcutools.cells._checks import whole
from pcutools.experiments._journal import Journal, _line
from pcutools.experiments._sweep import Sweep
from pcutools.experiments._trials import Trial, _one_thread

Measure = Callable[..., dict[str, Any]]
_HEADER = _line({"format": "pcutools-cell-study", "version": 1})


class _Key(NamedTuple):
    study: str
    settings: str  # as JSON
    method: str


class _Journal(Journal):
    """A sweep's file, with a table row in the place of each model."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    def read(self) -> list[Trial]:
        content = self.path.read_bytes() if self.path.exists() else b""
        if _HEADER.startswith(content):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(_HEADER)
            return []
        if not content.startswith(_HEADER):
            raise ValueError(f"path {str(self.path)!r} holds no single-cell study. Choose another.")
        *lines, torn = content.split(b"\n")
        try:
            entries = [entry for line in lines[1:] for entry in json.loads(line)]
            trials = [_trial(_Key(**e.pop("cell")), e.pop("model"), **e) for e in entries]
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(f"path {str(self.path)!r} is damaged ({error}). Delete it.") from None
        os.truncate(self.path, len(content) - len(torn))
        return trials


def _trial(key: Any, row: Any, *, seed: int, seconds: float, error: str) -> Trial:
    return Trial(key, seed, seconds, error, row)


@dataclass(frozen=True)
class _Job:
    """The methods that one data set still lacks, so that it is simulated once for them all."""

    measure: Measure
    settings: Mapping[str, Any]
    methods: Mapping[_Key, Any]
    seeds: list[int]  # the same for each method

    def run(self, cancel: object = None) -> list[Trial]:
        trials = []
        for (key, method), seed in zip(self.methods.items(), self.seeds, strict=True):
            started, row, error = time.perf_counter(), {}, ""
            try:
                with _one_thread():
                    row = self.measure(method, seed, **self.settings)
            except Exception as failure:
                error = f"{type(failure).__name__}: {failure}"
            # pandas turns arrays into lists and NaN into null, as the file needs.
            row = json.loads(pd.Series(row, dtype=object).to_json(double_precision=15))
            seconds = time.perf_counter() - started
            trials.append(_trial(key, row, seed=seed, seconds=seconds, error=error))
        return trials


class _Runner(Sweep):
    def __init__(
        self,
        study: str,
        measure: Measure,
        grid: Sequence[Mapping[str, Any]],
        methods: Mapping[str, Any],
        seeds: range,
        path: str | os.PathLike[str] | None,
    ) -> None:
        self.study, self.measure, self.estimators, self.seeds = study, measure, methods, seeds
        self.cells = list(grid)  # type: ignore[arg-type]
        self._journal = None if path is None else _Journal(path)
        saved = [] if self._journal is None else self._journal.read()
        self._done = {(trial.cell, trial.seed): trial for trial in saved if not trial.error}

    def keys(self, settings: Any) -> dict[Any, Any]:
        text = json.dumps(settings, sort_keys=True, default=lambda number: number.item())
        return {_Key(self.study, text, name): method for name, method in self.estimators.items()}

    def _jobs(self, cell: Any, device: Any) -> list[Any]:
        jobs = []
        for seed in self.seeds:
            left = {
                k: method for k, method in self.keys(cell).items() if (k, seed) not in self._done
            }
            if left:
                jobs.append(_Job(self.measure, cell, left, [seed] * len(left)))
        return jobs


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
    runner = _Runner(study, measure, grid, methods, seeds, path)
    runner.run(n_jobs=n_jobs, progress=progress)
    rows = [
        {
            **settings,
            "method": key.method,
            "seed": s,
            **(trial.document or {}),
            "error": trial.error,
        }
        for settings in grid
        for key in runner.keys(settings)
        for s in seeds
        for trial in [runner._done[key, s]]
    ]
    if all(row["error"] for row in rows):
        raise ValueError(f"Every trial failed. The first: {rows[0]['error']}")
    return pd.DataFrame(rows)
