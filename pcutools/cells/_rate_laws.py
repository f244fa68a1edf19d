"""A gene's fitted rate as a `Model`."""

from __future__ import annotations

from collections.abc import Sequence

from pcutools.cells._product_units import SURE, ProductUnits
from pcutools.model import FitReport, Model
from pcutools.model._report import Status

_LEAST_EXPLAINED = 0.1


def rate_law(fit: ProductUnits, gene: int) -> Model:
    """Write one gene's law in the data's own units, as a function of its regulators."""
    law, names = fit.laws[gene], [*fit.data.genes, *fit.inputs]
    # A constant still needs one column.
    regulators = [names[j] for j in law.variables.tolist() or [gene]]
    report = _report(fit, gene, names)
    return Model(
        [law.terms], regulators, outputs=[f"u_{names[gene]}"], nonnegative=regulators, report=report
    )


def _report(fit: ProductUnits, gene: int, names: Sequence[str]) -> FitReport:
    result, trust = fit.laws[gene], fit.trust[gene]
    notes = [f"It explains {result.explained:.1%} of the variance of the unspliced level."]
    status: Status = "found"
    genes = result.variables[result.variables < len(fit.gamma)]
    if doubted := [names[j] for j in genes if fit.confidence[gene, j] < SURE]:
        status = "ambiguous"
        notes.append(f"The confidence in {', '.join(doubted)} is below {SURE}.")
    if fit.kept[gene] < 1:
        status = "ambiguous"
        notes.append(
            "The gene's own spliced level holds much that this law lacks, so a driver is missing "
            f"and these regulators partly stand in for it. Jacobians take {trust:.0%} of it."
        )
    if result.explained < _LEAST_EXPLAINED:
        status = "no_law"
    return FitReport(status, tuple(notes), "product_units", fit.n_fitted)
