"""Handing a model's equations and its user's arguments to the dynamics layer."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools import dynamics
from pcutools.data import Trajectories
from pcutools.model import _arguments

if TYPE_CHECKING:
    from pcutools.model._model import Model


def require_dynamics(model: Model) -> None:
    """Refuse a model that is not a differential equation."""
    if model.lags:
        raise ValueError(
            "This model is a map, and this method needs differential equations. Use "
            "forecast(history, steps) to run it, or discover() to find differential equations."
        )
    if model.outputs is not None:
        raise ValueError("This model is a plain function and has no dynamics. Use predict.")


def start(model: Model, x0: Any) -> np.ndarray:
    """Check a starting state."""
    require_dynamics(model)
    state = _arguments.states(x0, model.state_names, "x0").ravel()
    if len(state) != len(model.state_names) or not np.isfinite(state).all():
        raise ValueError(
            f"x0 must be one finite value for each of {list(model.state_names)}, got {state}."
        )
    return state


def simulate(
    model: Model, x0: Any, t: Any, inputs: Any, *, rtol: float, atol: Any, max_steps: int | None
) -> Trajectories:
    """See `Model.simulate`."""
    state = start(model, x0)
    _arguments.check_tolerances(rtol, atol, max_steps, len(state))
    times = _arguments.times(t)
    values, stopped_at, reason = dynamics.integrate(
        model.first_order_equations,
        state,
        times,
        signals=_arguments.signals(inputs, model.inputs, times),
        rtol=rtol,
        atol=atol,
        max_steps=max_steps,
    )
    if stopped_at is not None:
        message = f"The simulation stopped at t = {stopped_at:.6g}: {reason}. The rest is NaN."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    units = {k: v for k, v in model.units.items() if k in (*model.state_names, _arguments.TIME)}
    return Trajectories(values, times, names=model.state_names, units=units)


def _measured_states(model: Model) -> np.ndarray:
    """The complete rows of the training data, at rest where velocities were not measured."""
    if model.data is None:
        return np.zeros((0, len(model.state_names)))
    rows = _arguments.states(model.data, model.names, "data")
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.hstack([rows, np.zeros_like(rows)])[:, : len(model.state_names)]


def lyapunov_spectrum(
    model: Model, x0: Any, duration: float | None, inputs: Any
) -> dynamics.Spectrum:
    """See `Model.lyapunov_spectrum`."""
    require_dynamics(model)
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
    require_dynamics(model)
    names = list(model.state_names)
    samples = _measured_states(model) if near is None else _arguments.states(near, names, "near")
    held = _arguments.rows(np.zeros(len(names)), inputs, names, model.inputs)[len(names) :]
    points = dynamics.fixed_points(
        model.first_order_equations, inputs=held, samples=np.atleast_2d(samples)
    )
    rows = [(*p.state, p.stability, p.isolated, p.eigenvalues) for p in points]
    return pd.DataFrame(rows, columns=[*names, "stability", "isolated", "eigenvalues"])
