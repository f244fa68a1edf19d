"""From a unit's weights, on scaled variables, to a term in the data's own units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pcutools.terms import (
    SINE,
    AbsPower,
    Cosine,
    Exponential,
    Factor,
    Logarithm,
    LogCosine,
    Power,
    Saturation,
    SignedPower,
    Term,
)

if TYPE_CHECKING:
    from pcutools.search._features import Features


def to_term(
    features: Features,
    weights: np.ndarray,
    coefficient: complex,
    stderr: float | None,
    estimates: np.ndarray | None,
    errors: np.ndarray | None,
) -> Term:
    """See `Features.term`."""
    at, others = features.layout, list[Any]()
    known = estimates is not None and errors is not None
    rows = np.array([weights, estimates, errors] if known else [weights])
    shaped = rows[0, 2 * features.n_exponents :].any()
    if shaped and rows[0, at.gate].any():
        saturation, gain = _saturation(features, rows)
        others.append(saturation)
        coefficient, stderr = coefficient * gain, stderr and stderr * gain
    if shaped and rows[0, at.rate].any():
        used, (rates, *spread) = _constants(rows, at.rate, 1 / features.scales)
        others.append(Exponential(used, rates, **_spread(spread)))
    others += [
        Logarithm((j,), bool(features.negative[j]))
        for j in np.flatnonzero(rows[0, at.log]).tolist()
    ]
    if shaped and (rows[0, at.twist].any() or rows[0, at.frequency].any()):
        wave, sign = _wave(features, rows)
        others.append(wave)
        coefficient *= sign
    gain = features.gain(rows[0]).item()
    factors = (*_powers(features, rows), *others)
    return Term(_plain(coefficient * gain), factors, stderr and float(stderr * abs(gain)))


def ordered(terms: Sequence[Term]) -> tuple[Term, ...]:
    """Constants first, then by degree and by variable, shapes last, as people write them."""

    def place(term: Term) -> tuple[Any, ...]:
        degrees = {j: round(polar.degree.real, 3) for j, polar in sorted(term.powers.items())}
        return (
            bool(term.shapes),
            sum(map(abs, degrees.values())),
            [(j, -degree) for j, degree in degrees.items()],
        )

    return tuple(sorted(terms, key=place))


def log_gain_slopes(features: Features, weights: np.ndarray) -> np.ndarray:
    """How the logarithm of a term's coefficient, in the data's units, moves with each weight."""
    at, logs = features.layout, np.log(features.scales)
    slopes = np.zeros(at.width)
    slopes[at.exponent] = -logs[features.variable]
    if weights[at.gate].any() and not _rises(features, weights):
        slopes += log_constant_slopes(features)
    return slopes


def log_constant_slopes(features: Features) -> np.ndarray:
    """The same for the constant of a saturation, up to sign."""
    slopes = np.zeros(features.width)
    slopes[features.layout.hill], slopes[features.layout.threshold] = -np.log(features.scales), 1
    return slopes


def _powers(features: Features, rows: np.ndarray) -> list[Factor]:
    exponents = rows[0, features.layout.exponent]
    odd = np.zeros(len(exponents), bool) if features.is_complex else rows[0, features.layout.parity]
    factors: list[Factor] = []
    present = np.flatnonzero((exponents != 0) | (odd != 0)).tolist()
    for j in sorted(present, key=lambda j: features.variable[j]):
        known = len(rows) > 1 and np.isfinite(rows[2, j])
        extra: Any = (_plain(rows[1, j]), float(rows[2, j].real)) if known else ()
        kind = _kind(features, j, exponents[j], bool(odd[j]))
        factors.append(kind(int(features.variable[j]), _plain(exponents[j]), *extra))
    return factors


def _kind(
    features: Features, j: int, exponent: complex, odd: bool
) -> type[Power | AbsPower | SignedPower]:
    if features.is_complex:
        return Power if j < features.n_variables else AbsPower
    whole = exponent.real % 1 == 0
    if features.signed[j]:
        if whole and exponent.real % 2 == odd:
            return Power
        return SignedPower if odd else AbsPower
    return AbsPower if features.negative[j] and not whole else Power


def _constants(
    rows: np.ndarray, block: slice, unit: np.ndarray, used: np.ndarray | None = None
) -> tuple[tuple[int, ...], list[tuple[float, ...]]]:
    """The variables that a block uses, and its values, estimates and errors in the data's units."""
    used = np.flatnonzero(rows[0, block]) if used is None else used
    values = np.nan_to_num(rows[:, block] * unit)[:, used] + 0.0
    # Undo the rounding that scaling has left on a snapped value.
    snapped = np.round(values[0] * 2) / 2
    values[0] = np.where(np.abs(values[0] - snapped) < 1e-13 * np.abs(snapped), snapped, values[0])
    values[2:] = np.abs(values[2:])
    return tuple(used.tolist()), [tuple(row) for row in values.tolist()]


def _spread(rows: list[tuple[float, ...]]) -> dict[str, Any]:
    return dict(zip(("estimates", "stderr"), rows, strict=False))


def _wave(features: Features, rows: np.ndarray) -> tuple[Any, float]:
    """The cosine with a positive first frequency and a phase in [−π/2, π/2), and its sign."""
    at = features.layout
    linear = bool(rows[0, at.frequency].any())
    block = at.frequency if linear else at.twist
    direction = np.sign(rows[0, block][np.flatnonzero(rows[0, block])[0]])
    used, constants = _constants(rows, block, direction / (features.scales if linear else 1.0))
    phases = rows[:, at.phase.start].copy()
    phases[:2] = direction * (phases[:2] - rows[:2, at.twist] @ np.log(features.scales))
    turns = np.floor(phases[0] / np.pi + 0.5 + 1e-12)
    phases[:2] -= turns * np.pi
    for exact in (0.0, SINE):
        phases[0] = exact if abs(phases[0] - exact) < 1e-8 else phases[0]
    frequencies, *spread = ((*c, p) for c, p in zip(constants, phases.tolist(), strict=True))
    if linear:
        return Cosine(used, frequencies[:-1], frequencies[-1], **_spread(spread)), (-1.0) ** turns
    return LogCosine(used, frequencies[:-1], frequencies[-1], *spread[1:]), (-1.0) ** turns


def _rises(features: Features, weights: np.ndarray) -> bool:
    """Is the gate a Hill term u / (K + u)? Every other is written K / (K + u)."""
    return bool(
        (weights[features.layout.hill] >= 0).all() and not weights[features.layout.slope].any()
    )


def _saturation(features: Features, rows: np.ndarray) -> tuple[Saturation, float]:
    """The gate's denominator and constant factor. Its numerator joins the exponents in `rows`."""
    at, hill = features.layout, rows[0, features.layout.hill].copy()
    sign = 1.0 if _rises(features, rows[0]) else -1.0
    constant = float(np.exp(np.clip(-sign * rows[0] @ log_constant_slopes(features), -700, 700)))
    used = np.flatnonzero((hill != 0) | (rows[0, at.slope] != 0))
    variables, exponents = _constants(rows, at.hill, np.array(sign), used)
    _, rates = _constants(rows, at.slope, sign / features.scales, used)
    spread = []
    if len(rows) > 1:
        error = constant * float(rows[2, at.threshold.start])
        spread = [(*exponents[1], *rates[1], constant), (*exponents[2], *rates[2], error)]
    absolute = bool(((features.signed | features.negative) & (hill % 2 != 0)).any())
    saturation = Saturation(
        variables, exponents[0], rates[0], constant, absolute, **_spread(spread)
    )
    if sign < 0:
        return saturation, 2 * constant
    rows[2:, at.exponent] = np.where(hill != 0, rows[2:, at.hill], rows[2:, at.exponent])
    rows[:2, at.exponent] += rows[:2, at.hill]
    return saturation, 2 * float(np.exp(hill @ np.log(features.scales)))


def _plain(value: complex) -> float | complex:
    """A Python number, real when its imaginary part is rounding error."""
    value = complex(value)
    if abs(value.imag) <= 1e-9 * abs(value):
        return value.real
    return complex(0.0, value.imag) if abs(value.real) <= 1e-9 * abs(value) else value
