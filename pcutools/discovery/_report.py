"""The estimator's findings as a report, in the user's names."""

from collections.abc import Sequence

import numpy as np

from pcutools.data._labels import listing
from pcutools.estimation import Estimate
from pcutools.estimation._adequacy import Adequacy
from pcutools.estimation._estimator import Fit
from pcutools.model import FitReport, LeftOut, Noise
from pcutools.model._report import Status
from pcutools.model._written_exports import value_text

_SENSORS = {
    "offset": "{} reads too high by {}.",
    "drift": "{} drifts by {} per unit of time.",
    "lag": "{} lags by {} units of time.",
    "filter": "{} passes through a first-order filter, with the time constant {}.",
}


def report_of(
    fit: Fit, own: Estimate, judged: Adequacy, status: Status, notes: Sequence[str], *, method: str
) -> FitReport:
    """Add what the fit says of the noise, the sensors, the inputs and the wild readings."""
    readings, space, noise = fit.best.problem.readings, fit.best.problem.space, fit.best.noise
    rows, columns = np.nonzero(np.isfinite(readings.y) & ~readings.used)
    runs = np.digitize(rows, readings.bounds) - 1
    left_out = tuple(
        LeftOut(space.channels[j], int(run), float(readings.t[i]), float(readings.y[i, j]))
        for i, j, run in zip(rows, columns, runs, strict=True)
    )
    remarks = [*notes]
    for sensor in own.sensors:
        value = value_text(*own.derived(own.over_runs(sensor.parameter)))
        remarks.append("The sensor of " + _SENSORS[sensor.kind].format(sensor.channel, value))
    if own.held:
        remarks.append("The inputs are held from one sample to the next, which fits better.")
    if left_out:
        first = ", ".join(
            f"{r.variable} at t = {r.t:.6g}" + f" of run {r.run}" * (len(readings.runs) > 1)
            for r in left_out[:3]
        )
        more = ". report.left_out has them all" * (len(left_out) > 3)
        remarks.append(f"Left out: {len(left_out)} outlier(s): {first}{more}.")
    levels = np.r_[np.sqrt(noise.levels[:3]), noise.levels[3:]].T.tolist()
    return FitReport(
        status=status,
        notes=tuple(remarks),
        method=method,
        n_samples=len(readings.t),
        errors=tuple((judged.rms / readings.spreads).tolist()),
        score=own.score,
        noise=tuple(Noise(key, *row) for key, row in zip(space.channels, levels, strict=True)),
        noise_kind=noise.kind,
        rms=own.rms,
        ahead=judged.ahead,
        left_out=left_out,
    )


def misfit_notes(channels: Sequence[str], judged: Adequacy) -> list[str]:
    """Say which channels the law fails to follow, or else misses by more than their noise."""
    names = np.array(channels)
    if not judged.follows.all():
        return [f"The law does not follow {listing(names[~judged.follows].tolist())}."]
    if (rough := judged.systematic & (judged.rms > 2 * judged.noise)).any():
        return [
            f"The residuals of {listing(names[rough].tolist())} have a pattern, beyond random "
            "scatter. The standard errors allow for that."
        ]
    return []
