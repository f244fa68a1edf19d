"""What the readings cannot determine: single parameters, or all but a combination of them."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod

import numpy as np

from pcutools.estimation._estimate import Estimate
from pcutools.terms._expression import ONE, Expression, name, total

_MOST_COMBINED = 8


def undetermined(estimate: Estimate, sizes: np.ndarray) -> list[str]:
    """The parameters whose 95% interval is wider than both their value and their natural size.

    A damping of 0.001 ± 0.002 beside a frequency of 1 is determined: it is about zero.
    """
    reach = estimate.quantile(0.95) * estimate.uncertainty.errors
    loose = ~(reach <= np.maximum(np.abs(estimate.values), sizes))
    return [key for key, is_loose in zip(estimate.names, loose, strict=True) if is_loose]


def determined_combinations(estimate: Estimate, loose: Sequence[str]) -> list[Expression]:
    """Simple products and sums of `loose` parameters that are known to within a half."""
    found, gradients = list[Expression](), list[np.ndarray]()
    sizes = np.abs(estimate.values) + 1e-300
    for expression in _combinations(loose) if len(loose) <= _MOST_COMBINED else ():
        if any(known.names <= expression.names for known in found):
            continue
        value, gradient = estimate.gradient(expression)
        if estimate.quantile(0.95) * estimate.uncertainty.stderr(gradient) < abs(value) / 2:
            rows = [*gradients, gradient * sizes / np.linalg.norm(gradient * sizes)]
            if np.linalg.matrix_rank(np.array(rows), 1e-6) == len(rows) < len(loose):
                found.append(expression)
                gradients = rows
    return found


def _combinations(keys: Sequence[str]) -> Iterator[Expression]:
    for size in (2, 3):
        for first, *others in combinations(map(name, keys), size):
            for signs in product((1, -1), repeat=size - 1):
                above = [x for x, sign in zip(others, signs, strict=True) if sign > 0]
                below = [x for x in others if x not in above]
                yield prod(above, start=first) / prod(below, start=ONE)
                yield total([first, *above, *(-x for x in below)])
            if size == 2:
                a, b = first, others[0]
                yield from (a**2 * b, a * b**2, a**2 / b, a / b**2)
