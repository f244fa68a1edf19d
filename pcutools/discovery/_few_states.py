"""The doubt about a law whose data only repeats a few states."""

from dataclasses import replace

import numpy as np

from pcutools.discovery._task import Solution
from pcutools.model import FitReport


def with_few_states(report: FitReport, solution: Solution) -> FitReport:
    """Call a law ambiguous if it has about as many parameters as the data has distinct rows."""
    problem = solution.space.problem.thinned(2000)
    distinct = len(np.unique(np.round(problem.x / problem.features.scales, 7), axis=0))
    if report.status != "found" or distinct > max(c.size + c.n_free for c in solution.chosen) + 2:
        return report
    note = f"The data visits only {distinct} state(s), which many other laws fit too."
    return replace(report, status="ambiguous", notes=(*report.notes, note))
