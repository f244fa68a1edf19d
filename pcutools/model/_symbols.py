"""A discovered law in symbols, so that the estimator and the exports can treat it as written."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from pcutools.estimation._estimate import Estimate, Uncertainty
from pcutools.statespace import TIME, WrittenLaw
from pcutools.terms import is_complex
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import Expression, name, number, total

if TYPE_CHECKING:
    from pcutools.model._law import Law


def in_symbols(model: Law) -> tuple[WrittenLaw, Estimate]:
    """Name the constants c1, c2, … for coefficients, p1, … for exponents and k1, … for the rest.

    The estimate holds the terms' own errors, and NaN for their unknown correlations. A
    coefficient whose error is 0 is no parameter.
    """
    if model.lags or is_complex(model.equations):
        raise ValueError(
            f"This model is {'a map' if model.lags else 'complex'}, and named parameters need real "
            "equations. Its constants and their errors are in model.terms."
        )
    constants: dict[str, tuple[float, float]] = {}
    counts, taken = Counter[str](), {*model.columns, *model.equation_names}

    def constant(role: str, value: float, stderr: float | None) -> Expression:
        if stderr == 0:
            return number(value)
        counts[role] += 1
        key = f"{role}{counts[role]}"
        while key in taken:
            key += "_"
        constants[key] = float(value), math.nan if stderr is None else stderr
        return name(key)

    sides = {
        key: total([as_expression(term, model.columns, constant) for term in terms])
        for key, terms in zip(model.equation_names, model.equations, strict=True)
    }
    inputs = tuple(key for key in model.inputs if key != TIME)
    own: dict = {"measured": model.equation_names, "parameters": tuple(constants)}
    if model.outputs is None:
        law = WrittenLaw(model.orders, sides, inputs=inputs, **own)
    else:
        law = WrittenLaw({}, {}, sides, inputs=model.names + inputs, **own)
    values, errors = np.reshape(list(constants.values()), (-1, 2)).T
    covariance = np.where(np.eye(len(values), dtype=bool), errors**2, np.nan)
    return law, Estimate(law.parameters, values, Uncertainty(covariance, covariance[:0]))
