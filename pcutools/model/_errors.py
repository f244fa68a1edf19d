"""Errors that are computed on demand: of constants from elsewhere, and of a simulation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcutools.data import Trajectories
from pcutools.dynamics import Signal
from pcutools.estimation import Estimate, Uncertainty
from pcutools.estimation._adequacy import adequacy
from pcutools.estimation._covariance import inverted
from pcutools.estimation._estimator import estimate
from pcutools.estimation._simulation import simulated
from pcutools.estimation._summary import summarised
from pcutools.model._arguments import by_name
from pcutools.model._estimated import Estimated
from pcutools.model._recording import mean_uncertainty, readings_for
from pcutools.statespace import Readings, StateSpace, WrittenLaw
from pcutools.statespace._text import bind_law
from pcutools.terms._calculus import differentiator, value_of
from pcutools.terms._expression import name


def with_covariance(law: WrittenLaw, own: Estimate, data: Trajectories) -> Estimate:
    """Keep the values, and take their covariance and the law's evidence from a fit of its own."""
    if not law.orders or (data.derivatives is not None and max(law.orders.values()) == 1):
        return _by_regression(law, own, data)
    law, columns, _ = bind_law(law, data.names)
    readings = readings_for(law, columns, data)
    fit = estimate(StateSpace.of(law), readings, guess=own.by_name, starts=1)
    if fit is None:
        return own
    new, _ = summarised(fit, adequacy(fit.best))
    uncertainty = new.uncertainty.block(np.arange(len(own.names)))
    kept = {key: getattr(new, key) for key in ("freedom", "score", "rms", "fingerprint", "held")}
    return replace(own, uncertainty=uncertainty, **kept)


def _by_regression(law: WrittenLaw, own: Estimate, data: Trajectories) -> Estimate:
    """For given rates or outputs. White's sandwich allows for errors that grow with the value."""
    columns = {**(by_name(data) or {}), **own.by_name}
    if law.orders and data.derivatives is not None:
        rates = np.concatenate(data.derivatives).T
        columns |= {f"{key}'": rate for key, rate in zip(data.names, rates, strict=True)}
    n, k = len(data), len(own.names)
    information, influences = np.zeros((k, k)), np.zeros((n, k))
    for key in [f"{key}'" for key in law.orders] or law.shorthands:
        side = law.resolved(name(key))
        design = np.zeros((n, k))
        for parameter in side.names & set(own.names):
            design[:, own.names.index(parameter)] = value_of(
                differentiator(parameter)(side), columns
            )
        residuals = columns[key] - value_of(side, columns)
        known = np.isfinite(residuals) & np.isfinite(design).all(axis=1)
        information += design[known].T @ design[known]
        influences[known] += design[known] * residuals[known, None]
    inverse, directions = inverted(information, np.abs(own.values) + 1e-300)
    freedom = max(n - k / len(law.measured), 1.0)
    covariance = inverse @ influences.T @ influences @ inverse * n / freedom
    return replace(own, uncertainty=Uncertainty(covariance, directions), freedom=freedom)


def simulation_errors(
    model: Estimated,
    names: Sequence[str],
    times: np.ndarray,
    values: np.ndarray,
    signals: Sequence[Signal],
    fixed: Sequence[str],
) -> np.ndarray:
    """The standard errors of simulated `values`. Only the starts in `fixed` are the law's own."""
    law, own = model._symbols[0], model._estimate
    starts = {key: law.starts[key] for key in fixed}
    space = StateSpace.of(replace(law, measured=tuple(names), starts=starts, per_run=()))
    states = values[:, : len(law.states)]
    first = [x for key, x in zip(law.states, states[0], strict=True) if key not in starts]
    unknowns = np.array([[*map(own.value, law.parameters), *first]])
    if (uncertainty := mean_uncertainty(law, own, unknowns)) is None:
        raise ValueError(
            "This model has no covariance, since it was written down or saved without one. "
            "Fit it to data with fit(data, model)."
        )
    # An input may be a function that varies between the times.
    grid = np.union1d(times, np.linspace(times[0], times[-1], 2000)) if law.inputs else times
    kept = [j for j, key in enumerate(model.inputs) if key in law.inputs]
    u = np.array([[v for signal in signals for v in signal.at(time)] for time in grid.tolist()])
    empty = np.zeros((len(grid), 0))
    readings = Readings(grid, empty, empty > 0, u[:, kept], np.array([0, len(grid)]), own.held)
    sizes = np.nanmax(np.abs(states), axis=0)
    errors = simulated(space, readings, unknowns, np.where(sizes > 0, sizes, 1), uncertainty).stderr
    return errors[grid.searchsorted(times)]
