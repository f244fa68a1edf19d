"""The same fit as a scientist would write it with lmfit and solve_ivp."""

import time
from collections.abc import Callable

import lmfit
import numpy as np
import sympy
from scipy.integrate import solve_ivp

import pcutools as pcu
from pcutools.statespace import StateSpace
from pcutools.terms._symbolic import expression_to_sympy


def lmfit_call(
    model: pcu.Model, data: pcu.Trajectories, rng: np.random.Generator, *, seconds: float
) -> Callable[[], dict[str, np.ndarray] | None]:
    """Return a call that fits the model's law from values within 35% of the model's own.

    It gives the residuals by column, or None if it was stopped after so many `seconds`. Compiling
    the law to a Python function is not part of the call.
    """
    space = StateSpace.of(model._symbols[0])
    t, *x = (sympy.Symbol(key) for key in ("t", *space.states))
    u, p = ([sympy.Symbol(key) for key in keys] for keys in (space.inputs, space.unknowns))

    def function(expressions, arguments, library):
        return sympy.lambdify(arguments, [expression_to_sympy(e, {}) for e in expressions], library)

    rates = function(space.rates, [t, x, u, p], ["math"])
    outputs, starts = (
        function(space.outputs, [t, x, u, p], "numpy"),
        function(space.starts, [p], "math"),
    )
    known = model.parameters.value.to_dict()
    frames = [
        pcu.Trajectories(v, s, names=data.names).to_frame()
        for v, s in zip(data.values, data.times, strict=True)
    ]
    runs = [{key: frame[key].to_numpy() for key in frame} for frame in frames]
    spreads = [np.nanstd(np.concatenate([run[key] for run in runs])) for key in space.channels]

    parameters, slots = lmfit.Parameters(), []
    for run, first in model.starts.iterrows():
        values = known | {f"{key}(0)": value for key, value in first.items()}
        slots.append([])
        for j, key in enumerate(space.unknowns):
            own = key in space.per_run or key in space.free_starts
            slots[-1].append(f"p{j}_{run if own else 0}")
            if slots[-1][-1] not in parameters:
                value = values[f"{key}[{run}]" if key in space.per_run else key]
                parameters.add(slots[-1][-1], value * rng.uniform(0.65, 1.35))

    def misses(parameters: lmfit.Parameters, deadline: float) -> list[np.ndarray]:
        values, parts = parameters.valuesdict(), []
        for run, keys in zip(runs, slots, strict=True):
            own, times = [values[key] for key in keys], run["t"]
            signals = [run[key] for key in space.inputs]

            def field(now, state, own=own, times=times, signals=signals):
                if time.perf_counter() > deadline:
                    raise TimeoutError
                return rates(now, state, [np.interp(now, times, s) for s in signals], own)

            span, states = (times[0], times[-1]), np.full((len(x), len(times)), 1e6)
            solution = solve_ivp(field, span, starts(own), "LSODA", times, rtol=1e-8, atol=1e-8)
            if len(solution.t):
                states[:, : len(solution.t)] = solution.y
            modelled = outputs(times, states, signals, own)
            parts.append([run[key] - y for key, y in zip(space.channels, modelled, strict=True)])
        return [np.concatenate(columns) for columns in zip(*parts, strict=True)]

    def call() -> dict[str, np.ndarray] | None:
        deadline = time.perf_counter() + seconds

        def residual(parameters: lmfit.Parameters) -> np.ndarray:
            pairs = zip(misses(parameters, deadline), spreads, strict=True)
            return np.nan_to_num(np.concatenate([miss / spread for miss, spread in pairs]))

        try:
            with np.errstate(all="ignore"):
                best = lmfit.minimize(residual, parameters).residual
        except TimeoutError:
            return None
        columns = np.split(best, len(spreads))
        return {k: r * s for k, r, s in zip(space.channels, columns, spreads, strict=True)}

    return call
