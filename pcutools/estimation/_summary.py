"""From the chosen pass to its `Estimate`."""

import numpy as np

from pcutools.estimation._adequacy import Adequacy
from pcutools.estimation._covariance import covariance_of
from pcutools.estimation._estimate import Estimate, Uncertainty, run_name
from pcutools.estimation._estimator import Fit
from pcutools.estimation._problem import Pass


def summarised(
    fit: Fit,
    judged: Adequacy,
    untied: tuple[Pass, np.ndarray] | None = None,
    added: np.ndarray | float = 0.0,
) -> tuple[Estimate, np.ndarray]:
    """Return the estimate, and the natural size of each of its parameters.

    `untied` is the same fit in more parameters, with the matrix that gives them from its own.
    `added` is a further covariance of its own values.
    """
    best, (covariance, open_directions) = fit.best, covariance_of(fit.best)
    joint = Uncertainty(covariance + added, open_directions)
    n = best.problem.readings.counts.sum()
    freedom = float(n - len(best.values) + len(joint.open_directions))
    if untied:
        best, matrix = untied
        joint = Uncertainty(matrix @ joint.covariance @ matrix.T, joint.open_directions @ matrix.T)
    problem, readings, space = best.problem, best.problem.readings, best.problem.space
    places: dict[str, int] = {}
    for key, slots in zip(space.parameters, problem.slots.T.tolist(), strict=False):
        by_run = {run_name(key, run): slot for run, slot in enumerate(slots)}
        places |= by_run if key in space.per_run else {key: slots[0]}
    chosen = np.array(list(places.values()), int)
    if freedom < 1:  # no reading is left to show the noise
        joint, freedom = joint._replace(open_directions=np.eye(len(best.values))), 1.0
    n_states = len(space.states) - sum(sensor.kind == "filter" for sensor in space.sensors)
    estimate = Estimate(
        tuple(places),
        best.values[chosen],
        joint.block(chosen),
        freedom,
        best.out.states[readings.bounds[:-1], :n_states],
        problem.scales,
        fit.score,
        tuple(judged.rms.tolist()),
        readings.fingerprint,
        readings.held,
        space.sensors,
        joint,
    )
    return estimate, problem.sizes[problem.owners[chosen]]
