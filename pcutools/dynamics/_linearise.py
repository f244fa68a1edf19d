"""Jacobians in real coordinates, where a complex variable counts as two."""

import numpy as np

from pcutools.terms import Differentiator


def real_jacobians(differentiate: Differentiator, rows: np.ndarray) -> np.ndarray:
    """Differentiate by the state at `rows`, which hold the state and then the inputs.

    The result is (n, d, d), or (n, 2d, 2d) with real and imaginary parts interleaved.
    """
    plain = differentiate(rows)
    if not np.iscomplexobj(plain):
        return plain
    conjugate, d = differentiate(rows, conjugate=True), plain.shape[1]
    by_part = np.stack([plain + conjugate, 1j * (plain - conjugate)], axis=3)
    return np.stack([by_part.real, by_part.imag], axis=2).reshape(len(rows), 2 * d, 2 * d)
