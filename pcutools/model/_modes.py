"""The time constants and the oscillations of a linear law."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pcutools.model._numbers import measured
from pcutools.terms import is_complex
from pcutools.terms._calculus import differentiator

if TYPE_CHECKING:
    from pcutools.estimation import Estimate
    from pcutools.model._estimated import Estimated

_MOST_SHOWN = 6  # states


class Mode(NamedTuple):
    mode: int
    quantity: str
    value: float
    stderr: float


def is_linear(model: Estimated) -> bool:
    """Is it a real differential equation that is linear in its states, with constant weights?"""
    if model.lags or model.outputs is not None or is_complex(model.equations):
        return False
    d, terms = len(model.state_names), (term for own in model.equations for term in own)
    return all(term.is_linear or min(term.variables, default=d) >= d for term in terms)


def modes(model: Estimated, own: Estimate) -> Iterator[Mode]:
    """From each eigenvalue λ of the law's matrix, the slowest first, with errors to first order.

    A real one has the time constant −1/λ, or grows e-fold in 1/λ. A complex pair has the natural
    frequency |λ|/2π and the damping ratio −Re λ/|λ|.
    """
    law = model._symbols[0]
    entries = [
        [own.gradient(differentiator(state)(rate)) for state in law.states]
        for rate in law.first_order
    ]
    matrix, slopes = (np.array([[entry[k] for entry in row] for row in entries]) for k in (0, 1))
    roots, right = np.linalg.eig(matrix)
    left = np.linalg.pinv(right, rcond=0)
    # Errors that were saved without their correlations count as independent.
    known = not np.isnan(own.uncertainty.covariance.diagonal()).any()
    uncertainty = own.uncertainty._replace(covariance=np.nan_to_num(own.uncertainty.covariance))
    moving = np.abs(roots) > 1e-9 * np.abs(roots).max()
    kept = [k for k in np.argsort(np.abs(roots)) if moving[k] and roots[k].imag >= 0]
    for number, k in enumerate(kept):
        root, size = roots[k], abs(roots[k])
        change = np.einsum("i,ijp,j->p", left[k], slopes, right[:, k]) / root  # of ln λ
        if root.imag:
            # Rounding must not show as a damping where the law has none.
            undamped = abs(root.real) / size + np.abs(change.imag * own.values).sum() < 1e-12
            root, change = (1j * root.imag, change.real + 0j) if undamped else (root, change)
            rows = [
                ("frequency", size / (2 * np.pi), size / (2 * np.pi) * change.real),
                ("damping ratio", -root.real / size + 0.0, root.imag / size * change.imag),
            ]
        else:
            rows = [
                ("time constant" if root.real < 0 else "growth time", 1 / size, change.real / size)
            ]
        for quantity, value, gradient in rows:
            stderr = float(uncertainty.stderr(gradient)) if known else np.nan
            yield Mode(number, quantity, float(value), stderr)


def remarks_on_modes(model: Estimated) -> list[str]:
    if not is_linear(model) or len(model.state_names) > _MOST_SHOWN:
        return []
    groups: dict[str, list[str]] = {}
    for _, quantity, value, stderr in modes(model, model._symbols[1]):
        precise = not 1e-5 * abs(value) < stderr < np.inf
        text = f"{value:.4g}" if precise else measured(value, stderr).text(bare=True)
        groups.setdefault(quantity, []).append(text if stderr != np.inf else "not determined")
    text = "; ".join(f"{quantity}: {', '.join(texts)}" for quantity, texts in groups.items())
    return [f"{text[0].upper()}{text[1:]}."] if text else []
