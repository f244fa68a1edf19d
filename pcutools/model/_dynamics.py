"""Handing a model's equations and its user's arguments to the dynamics layer."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools import dynamics
from pcutools.model import _arguments
from pcutools.model._simulation import Simulation
from pcutools.terms._calculus import value_of
from pcutools.terms._expression import name
from pcutools.terms._orders import rates_among

if TYPE_CHECKING:
    from pcutools.model._model import Model


def start(model: Model, x0: Any) -> np.ndarray:
    """Check a starting state."""
    model._require_dynamics()
    if model.written and isinstance(x0, Mapping):
        x0 = {**_fixed_starts(model, x0), **x0}
    state = _arguments.states(x0, model.state_names, "x0").ravel()
    if len(state) != len(model.state_names) or not np.isfinite(state).all():
        raise ValueError(
            f"x0 must be one finite value for each of {list(model.state_names)}, got {state}."
        )
    return state


def _fixed_starts(model: Model, given: Mapping[str, Any]) -> dict[str, float]:
    """The starts that a written law fixes by its parameters, unless they are `given`."""
    law, own = model._symbols
    starts = {key: law.resolved(start) for key, start in law.starts.items() if key not in given}
    return {k: own.derived(x)[0] for k, x in starts.items() if x.names <= set(law.parameters)}


def simulate(
    model: Model, x0: Any, t: Any, inputs: Any, *, rtol: float, atol: Any, max_steps: int | None
) -> Simulation:
    """See `Model.simulate`."""
    state = start(model, x0)
    _arguments.check_tolerances(rtol, atol, max_steps, len(state))
    times = _arguments.times(t)
    held = bool(model._given and model._given.held)
    signals = _arguments.signals(inputs, model.inputs, times, held=held)
    values, stopped_at, reason = dynamics.integrate(
        model.first_order_equations,
        state,
        times,
        signals=signals,
        rtol=rtol,
        atol=atol,
        max_steps=max_steps,
    )
    if stopped_at is not None:
        message = f"The simulation stopped at t = {stopped_at:.6g}: {reason}. The rest is NaN."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    names, fixed = model.state_names, list[str]()
    if model.written:
        law, own = model._symbols
        fixed = [*_fixed_starts(model, x0)] if isinstance(x0, Mapping) else []
        rows = np.hstack([values, *(signal.samples for signal in signals)])
        known = dict(zip(model.columns, rows.T, strict=True))
        known |= {key: np.full(len(times), own.value(key)) for key in law.parameters}
        names += tuple(key for key in law.measured if key not in names)
        columns = [value_of(law.resolved(name(key)), known) for key in names]
        values = np.column_stack(np.broadcast_arrays(*columns))

    def reach(level: float) -> np.ndarray:
        from pcutools.model._errors import simulation_errors

        errors = simulation_errors(model, names, times, values, signals, fixed)
        return model._estimate.quantile(level) * errors

    units = {k: v for k, v in model.units.items() if k in (*names, _arguments.TIME)}
    return Simulation(values, times, names=names, units=units, reach=reach)


def _measured_states(model: Model) -> np.ndarray:
    """The complete rows of the training data, at rest where velocities were not measured."""
    if model._is_simulated:
        states = (
            model._symbols[1].starts if model.data is None else model._replay.simulated()[1].states
        )
        states = states if len(states) else np.zeros((0, len(model.state_names)))
        return states[np.isfinite(states).all(axis=1), : len(model.state_names)]
    if model.data is None:
        return np.zeros((0, len(model.state_names)))
    rows = _arguments.states(model.data, model.names, "data")
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.hstack([rows, np.zeros_like(rows)])[:, : len(model.state_names)]


def lyapunov_spectrum(
    model: Model, x0: Any, duration: float | None, inputs: Any
) -> dynamics.Spectrum:
    """See `Model.lyapunov_spectrum`."""
    model._require_dynamics()
    if x0 is None:
        if not len(rows := _measured_states(model)):
            raise ValueError(
                f"This model holds no data to start from. Give x0, for {list(model.state_names)}."
            )
        x0 = rows[-1]
    return dynamics.lyapunov_spectrum(
        model.first_order_equations,
        start(model, x0),
        duration=duration,
        inputs=lambda t: _arguments.signals(inputs, model.inputs, t),
    )


def fixed_points(model: Model, near: Any, inputs: Any) -> pd.DataFrame:
    """See `Model.fixed_points`."""
    model._require_dynamics()
    names = list(model.state_names)
    samples = _measured_states(model) if near is None else _arguments.states(near, names, "near")
    if rates := rates_among(model.inputs):  # of inputs that are held
        plain = [key for key in model.inputs if key not in rates]
        values = _arguments.rows(np.zeros(len(names)), inputs, names, plain)[len(names) :]
        inputs = dict(zip(plain, values, strict=True)) | dict.fromkeys(rates, 0.0)
    held = _arguments.rows(np.zeros(len(names)), inputs, names, model.inputs)[len(names) :]
    points = dynamics.fixed_points(
        model.first_order_equations, inputs=held, samples=np.atleast_2d(samples)
    )
    rows = [(*p.state, p.stability, p.isolated, p.eigenvalues) for p in points]
    return pd.DataFrame(rows, columns=[*names, "stability", "isolated", "eigenvalues"])
