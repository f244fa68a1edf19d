"""Comparing waves, exponentials and saturations, which can each be written in several ways."""

import math
from collections.abc import Sequence

import numpy as np

from pcutools.terms import Cosine, Exponential, Logarithm, Power, Saturation, Shape, Term


def shape_sign(found: Sequence[Shape], truth: Sequence[Shape], tolerance: float) -> int:
    """+1 or −1 if the products agree up to that sign, within a relative tolerance; else 0."""
    sign, unpaired = 1, list(truth)
    for shape in found:
        signs = [_sign(shape, other, tolerance) for other in unpaired]
        if not any(signs):
            return 0
        k = next(k for k, value in enumerate(signs) if value)
        sign *= signs[k]
        del unpaired[k]
    return 0 if unpaired else sign


def _by_variable(shape: Shape, values: Sequence[float]) -> np.ndarray:
    return np.asarray(values)[np.argsort(shape.variables)]


def _sign(one: Shape, other: Shape, tolerance: float) -> int:
    if type(one) is not type(other) or set(one.variables) != set(other.variables):
        return 0

    def close(field: str, direction: int = 1) -> bool:
        a, b = (_by_variable(shape, getattr(shape, field)) for shape in (one, other))
        return bool(np.allclose(direction * a, b, rtol=tolerance, atol=0))

    if isinstance(one, Cosine) and isinstance(other, Cosine):
        for direction in (1, -1):
            turns = (direction * one.phase - other.phase) / math.pi
            if close("frequencies", direction) and abs(turns - round(turns)) * math.pi <= tolerance:
                return (-1) ** abs(round(turns))
        return 0
    if isinstance(one, Saturation) and isinstance(other, Saturation):
        near = abs(one.constant / other.constant - 1) <= tolerance
        return int(near and close("exponents") and close("rates"))
    return int(isinstance(one, Logarithm) or close("rates"))


def reduced(terms: Sequence[Term]) -> tuple[Term, ...]:
    """Rewrite saturations as proper fractions with a rising denominator, and collect like terms."""
    sums: dict[tuple[object, ...], tuple[Term, complex, float]] = {}
    queue = list(terms)
    while queue:
        term = queue.pop()
        if parts := _rewritten(term):
            queue += parts
            continue
        powers = sorted((j, np.round(polar, 6).tobytes()) for j, polar in term.powers.items())
        key = (*powers, *term.cosines, *term.shapes)
        _, total, size = sums.get(key, (term, 0.0, 0.0))
        sums[key] = term, total + term.coefficient, size + abs(term.coefficient)
    return tuple(Term(c, term.factors) for term, c, size in sums.values() if abs(c) > 1e-6 * size)


def _rewritten(term: Term) -> list[Term]:
    """One step toward the normal form, or nothing if the term is in it."""
    fractions = [shape for shape in term.shapes if isinstance(shape, Saturation)]
    rest = [s for s in term.shapes if not isinstance(s, Saturation | Exponential)]
    if len(fractions) != 1 or any(p.degree != p.winding for p in term.powers.values()):
        return []
    (fraction,) = fractions
    width, own = max(term.variables) + 1, list(fraction.variables)
    numerator, unit = np.zeros((2, 2, width))
    numerator[0, list(term.powers)] = [polar.degree.real for polar in term.powers.values()]
    for shape in term.shapes:
        if isinstance(shape, Exponential):
            numerator[1, list(shape.variables)] += shape.rates
    unit[:, own] = fraction.exponents, fraction.rates

    def built(coefficient: complex, top: np.ndarray, *bottom: Saturation) -> Term:
        top = np.round(top, 9)
        powers = [Power(j, float(w)) for j, w in enumerate(top[0]) if w]
        used = tuple(np.flatnonzero(top[1]).tolist())
        growth = [Exponential(used, tuple(top[1, list(used)].tolist()))] if used else []
        return Term(coefficient, (*powers, *growth, *term.cosines, *rest, *bottom))

    c, constant = term.coefficient, fraction.constant
    lead = np.flatnonzero(unit)[0]
    if unit.flat[lead] < 0:
        exponents, rates = (tuple(row) for row in (0.0 - unit[:, own]).tolist())
        turned = Saturation(fraction.variables, exponents, rates, 1 / constant, fraction.absolute)
        return [built(c / constant, numerator - unit, turned)]
    excess = math.floor(numerator.flat[lead] / unit.flat[lead] + 1e-9)
    if 0 < excess < 8:
        return [built(c, numerator - unit), built(-c * constant, numerator - unit, fraction)]
    if -8 < excess < 0:
        return [built(c / constant, numerator), built(-c / constant, numerator + unit, fraction)]
    return []
