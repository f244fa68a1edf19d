"""A model's terms as a table."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from pcutools.model._printer import Printer
from pcutools.terms import AbsPower, Cosine, Exponential, LogCosine, Saturation, Shape, Term

if TYPE_CHECKING:
    from pcutools.model._model import Model


def term_table(model: Model) -> pd.DataFrame:
    """Return a row per term, with the exponents of the variables that any term uses."""
    printer, columns = Printer(model), model.columns
    rows, details = [], []
    for name, terms in zip(model.equation_names, model.equations, strict=True):
        for term in terms:
            rows.append(
                (name, printer.product(term) or "1", term.coefficient, _or_nan(term.stderr))
            )
            details.append(_details(term, columns))
    table = pd.DataFrame(rows, columns=["equation", "term", "coefficient", "stderr"])

    present = {key: None for detail in details for key in detail}
    exponents = [
        f"{kind}[{label}]"
        for name in columns
        for label in (name, f"|{name}|")
        for kind in ("exponent", "estimate", "stderr")
    ]
    extra = pd.DataFrame(details, columns=list(dict.fromkeys([*exponents, *present])))
    extra = extra[[column for column in extra.columns if column in present]]
    absent = {column: 0.0 for column in extra.columns if column.startswith("exponent[")}
    return pd.concat([table, extra.fillna(absent)], axis=1)


def _or_nan(value: Any) -> Any:
    return math.nan if value is None else value


def _details(term: Term, columns: tuple[str, ...]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for factor in sorted(term.factors, key=lambda factor: isinstance(factor, AbsPower)):
        if isinstance(factor, Shape):
            details |= _shape_details(factor, columns)
            continue
        if isinstance(factor, LogCosine):
            labels = [*(f"frequency[{columns[j]}]" for j in factor.variables), "phase"]
            errors = factor.stderr or (math.nan,) * len(labels)
            values = (*factor.frequencies, factor.phase)
            for label, value, stderr in zip(labels, values, errors, strict=True):
                details |= {label: value, f"stderr[{label}]": stderr}
            continue
        label = columns[factor.variable]
        if f"exponent[{label}]" in details:
            label = f"|{label}|"
        details[f"exponent[{label}]"] = factor.exponent * 1.0
        details[f"estimate[{label}]"] = _or_nan(factor.estimate)
        details[f"stderr[{label}]"] = _or_nan(factor.stderr)
    return details


def _shape_details(shape: Shape, columns: tuple[str, ...]) -> dict[str, Any]:
    kinds: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
        Cosine: (("frequency",), ("phase",)),
        Exponential: (("rate",), ()),
        Saturation: (("hill", "steepness"), ("K",)),
    }
    each, last = kinds.get(type(shape), ((), ()))
    labels = [*(f"{kind}[{columns[j]}]" for kind in each for j in shape.variables), *last]
    unknown = (math.nan,) * len(labels)
    rows = zip(
        labels, shape.constants, shape.estimates or unknown, shape.stderr or unknown, strict=True
    )
    details: dict[str, Any] = {}
    for label, value, estimate, stderr in rows:
        if value or label == "phase":
            details |= {
                label: value * 1.0,
                f"estimate[{label}]": estimate,
                f"stderr[{label}]": stderr,
            }
    return details
