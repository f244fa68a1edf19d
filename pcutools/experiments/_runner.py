"""Running jobs of trials in parallel, with progress, and saving each as it ends."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from pcutools.discovery._progress import progress_bar
from pcutools.experiments._journal import Journal, Outcome


class Cancelled(BaseException):
    """Unwinds a job. It is no `Exception`, so that it is not recorded as a failed trial."""


class Work(Protocol):
    """Trials that one worker runs together, one for each of `seeds`."""

    @property
    def seeds(self) -> Sequence[int]: ...
    def run(self, cancel: threading.Event | None = None) -> list[Any]: ...


def run_jobs[OutcomeT: Outcome](
    jobs: Sequence[Work],
    done: dict[tuple[Any, int], OutcomeT],
    journal: Journal | None,
    *,
    n_jobs: int | None,
    progress: bool,
    on_trial: Callable[[OutcomeT], object] | None = None,
    cancel: threading.Event | None = None,
) -> None:
    """Enter each job's trials in `done`, by cell and seed. One warning counts those that failed."""
    from joblib import Parallel, delayed, effective_n_jobs

    local = cancel if effective_n_jobs(n_jobs) == 1 else None  # an Event does not pickle
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    total, failed = sum(len(job.seeds) for job in jobs), []
    with progress_bar("Sweep", shown=progress, trials=total) as tick, suppress(Cancelled):
        for trials in parallel(delayed(job.run)(local) for job in jobs):
            if journal is not None:
                journal.append(trials)
            done.update({(trial.cell, trial.seed): trial for trial in trials})
            failed += [trial.error for trial in trials if trial.error]
            for trial in trials:
                tick()
                if on_trial is not None:
                    on_trial(trial)
            if cancel is not None and cancel.is_set():
                break
    if failed:
        message = f"{len(failed)} of {total} trials failed and count as misses. The first: "
        warnings.warn(message + failed[0], RuntimeWarning, stacklevel=3)
