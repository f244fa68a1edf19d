"""From a term in the data's own units to a unit's weights, on scaled variables."""

import numpy as np

from pcutools.search._features import Features
from pcutools.terms import Cosine, Exponential, Logarithm, Saturation, Term


def to_unit(features: Features, term: Term) -> tuple[np.ndarray, float] | None:
    """Return the weights, and −1 if the term that they print as has the opposite sign, else 1.

    Returns None for a term with a factor that the features' layout lacks.
    """
    if (term.shapes and not features.rich) or (term.cosines and features.is_complex):
        return None
    at, m, scales = features.layout, features.n_variables, features.scales
    unit: np.ndarray = np.zeros(features.width, features.dtype)
    sign = float(np.sign(term.coefficient.real))
    for j, (degree, winding) in term.powers.items():
        if features.is_complex:
            unit[j], unit[m + j] = winding, degree - winding
            continue
        odd = winding.real % 2 == 1
        unit[j], unit[m + j] = degree.real, odd and features.signed[j]
        sign *= -1 if features.negative[j] and odd != (degree.real % 2 == 1) else 1
    for wave in term.cosines:
        unit[at.twist][list(wave.variables)] = wave.frequencies
        unit[at.phase] = wave.phase + unit[at.twist] @ np.log(scales)
    for shape in term.shapes:
        own = list(shape.variables)
        if isinstance(shape, Cosine):
            turn = np.sign(shape.frequencies[0])
            half_turns = np.floor(turn * shape.phase / np.pi + 0.5 + 1e-12)
            unit[at.frequency][own] = turn * scales[own] * shape.frequencies
            unit[at.phase] = turn * shape.phase - np.pi * half_turns
            sign *= (-1) ** half_turns
        elif isinstance(shape, Exponential):
            unit[at.rate][own] = scales[own] * shape.rates
        elif isinstance(shape, Logarithm):
            unit[at.log][own] = 1
        elif isinstance(shape, Saturation):
            hills = np.array(shape.exponents)
            rises = hills.any() and (unit[own] >= hills).all() and not any(shape.rates)
            side = 1 if rises else -1
            unit[own] -= hills * rises
            unit[at.parity][own] = (unit[own] % 2 == 1) & features.signed[own]
            unit[at.hill][own], unit[at.slope][own] = side * hills, side * scales[own] * shape.rates
            unit[at.threshold] = side * (hills @ np.log(scales[own]) - np.log(shape.constant))
    return unit, sign
