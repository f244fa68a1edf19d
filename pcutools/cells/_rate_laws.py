"""A gene's fitted rate as a `Model`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcutools.cells._product_units import ProductUnits
from pcutools.model import FitReport, Model
from pcutools.model._report import Status
from pcutools.terms import Factor, Power, Saturation, Term

_LEAST_EXPLAINED = 0.1
_RIVALLED = 0.02  # in ln RSS


def rate_law(fit: ProductUnits, gene: int) -> Model:
    """Write one gene's law in the data's own units, as a function of its regulators."""
    law, names = fit.laws[gene].best, [*fit.data.genes, *fit.inputs]
    variables = sorted(law.variables) or [gene]  # a constant still needs one column
    factors: list[list[Factor]] = [[] for _ in law.coefficients]
    coefficients = fit.rates[gene] * law.coefficients
    for i, j in enumerate(law.variable.tolist()):
        n, unit, column = float(law.exponent[i]), 1 + law.unit[i], variables.index(j)
        constant = float(fit.scales[j] * np.exp(law.log_threshold[i])) ** abs(n)
        if law.saturates[i]:
            factors[unit].append(Saturation((column,), (abs(n),), (0.0,), constant))
        else:
            coefficients[unit] /= constant ** np.sign(n)
        if law.saturates[i] and n < 0:
            coefficients[unit] *= constant
        else:
            factors[unit].append(Power(column, n))
    terms = [Term(float(c), tuple(f)) for c, f in zip(coefficients, factors, strict=True) if c]
    regulators, report = [names[j] for j in variables], _report(fit, gene, names)
    return Model(
        [terms], regulators, outputs=[f"u_{names[gene]}"], nonnegative=regulators, report=report
    )


def _report(fit: ProductUnits, gene: int, names: Sequence[str]) -> FitReport:
    result, trust = fit.laws[gene], fit.trust[gene]
    notes = [f"It explains {result.explained:.1%} of the variance of the unspliced level."]
    status: Status = "found"
    if rivalled := [names[j] for j, rise in result.irreplaceable.items() if rise < _RIVALLED]:
        status = "ambiguous"
        notes.append(f"A law without {' or '.join(rivalled)} fits as well.")
    if trust < 1:
        status = "ambiguous"
        notes.append(
            "The gene's own spliced level holds much that this law lacks, so a driver is missing "
            f"and these regulators partly stand in for it. Jacobians take {trust:.0%} of it."
        )
    if result.explained < _LEAST_EXPLAINED:
        status = "no_law"
    return FitReport(status, tuple(notes), "product_units", fit.n_fitted)
