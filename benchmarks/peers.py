"""The fits that ours are timed against, and whether they are right."""

import warnings
from typing import Any

import numpy as np
import pysindy
import sympy
from numpy.lib.stride_tricks import sliding_window_view

import pcutools as pcu

LAGS, PENALTIES = 50, np.logspace(-3, 3, 13)

warnings.filterwarnings("ignore", module="pysindy")


def plain_sindy(x: Any, dt: float, *, degree: int = 3, **known: Any) -> pysindy.SINDy:
    return pysindy.SINDy(feature_library=pysindy.PolynomialLibrary(degree)).fit(x, t=dt, **known)


def weak_sindy(x: np.ndarray, dt: float, *, degree: int = 3, **windows: float) -> pysindy.SINDy:
    t = dt * np.arange(len(x))
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(degree), spatiotemporal_grid=t, **windows
    )
    return pysindy.SINDy(feature_library=library).fit(x, t=t)


def as_model(fit: pysindy.SINDy, n_inputs: int = 0) -> pcu.Model:
    """A PySINDy fit as a model, so that `score` judges both sides."""
    inputs = {f"u{j}": 0 for j in range(n_inputs)}
    names = fit.get_feature_names()
    units = [sympy.sympify(name.replace(" ", "*")) for name in names]
    equations = {
        sympy.Symbol(f"x{row}"): sum(c * unit for c, unit in zip(own, units, strict=True) if c)
        for row, own in enumerate(fit.coefficients().tolist())
    }
    return pcu.System(equations, inputs=inputs).truth


def lagged(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features and targets of an autoregression."""
    return sliding_window_view(z[:-1], (LAGS, z.shape[1])).reshape(len(z) - LAGS, -1), z[LAGS:]
