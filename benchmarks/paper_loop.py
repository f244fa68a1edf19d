"""Prediction times by a plain loop over solve_ivp: the check on the batch, and its rival."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import pcutools as pcu
from pcutools.experiments._prediction import lyapunov_rate, unseen_start


def _rates(model: pcu.Model) -> Callable[[float, np.ndarray], Any]:
    function = sympy.lambdify(sympy.symbols(model.names), [*model.to_sympy().values()], "math")
    return lambda t, x: function(*x.tolist())


def looped_prediction_times(
    models: Sequence[pcu.Model], system: pcu.System, seeds: Sequence[int]
) -> np.ndarray:
    """Each true orbit is computed once, and each model stops as soon as it departs."""
    exponent = lyapunov_rate(system)
    span = (0, 40 / exponent)

    @cache
    def orbit(seed: int) -> tuple[Any, np.ndarray]:
        start, options = unseen_start(system, seed), {"rtol": 3e-14, "atol": 3e-14}
        run = solve_ivp(_rates(system.truth), span, start, "DOP853", dense_output=True, **options)
        return run.sol, run.sol(np.arange(*span, system.dt)).std(axis=1)

    def departure(model: pcu.Model, seed: int) -> float:
        truth, spread = orbit(seed)

        def margin(t: float, x: np.ndarray) -> float:
            return (spread - np.abs(x - truth(t))).min()

        margin.terminal = True
        options = {"rtol": 1e-12, "atol": 1e-12}
        return solve_ivp(_rates(model), span, truth(0), "DOP853", events=margin, **options).t[-1]

    return exponent * np.array([departure(*pair) for pair in zip(models, seeds, strict=True)])
