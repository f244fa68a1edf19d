"""What a matrix of levels holds: counts, their logarithms, and differences in depth."""

from __future__ import annotations

import numpy as np

from pcutools.cells._expression import ratio

_BASES = (np.e, 2.0, 10.0)
LARGEST_LOG = 20.0
_FEWEST_GENES = 6
# Of the variance of the library size. Depth that stays in counts does more harm than a needless
# division, and other levels must show more, since a cascade of genes can mimic it.
_SHARE_IN_COUNTS, _SHARE_IN_LEVELS = 0.15, 0.5


def are_counts(values: np.ndarray) -> bool:
    """Are most entries, zeros aside, whole numbers? Reads that are split leave some fractions."""
    values = values[values > 0]
    return (
        bool(values.size)
        and np.mean((np.abs(values - np.rint(values)) < 0.01) & (values > 0.5)) > 0.5
    )


def are_scaled_counts(cells: np.ndarray) -> bool:
    """Is each of these rows mostly made of whole multiples of its least positive entry?"""
    multiples = cells / np.where(cells > 0, cells, np.inf).min(axis=1, keepdims=True)
    return are_counts(multiples[multiples > 1.01])


def log_base(cells: np.ndarray) -> float | None:
    """The base, if these rows are log(1 + x) of counts, normalised or not."""
    if cells.max() > LARGEST_LOG or are_counts(cells):
        return None
    for base in _BASES:
        levels = np.expm1(cells * np.log(base))
        # Beyond this, single precision cannot show a fraction, and anything looks whole.
        levels[levels > 1e4] = 0
        if are_counts(levels) or are_scaled_counts(levels):
            return base
    return None


def depth_varies(
    spliced: np.ndarray, unspliced: np.ndarray, sizes: np.ndarray, counts: bool
) -> bool:
    """Do the library `sizes` differ by a factor that multiplies every gene?

    Write a level over its mean as d · (1 + b), with the cell's depth d and the gene's biology b.
    Any average of genes with weights that sum to 1 keeps d, and the average of least variance
    cancels what it can of b. Two such averages, of different genes, covary by the variance of d,
    with each other and with the sizes. The weights come from half of the cells and are tried on the
    others. With a few genes there is no telling, and only counts are taken to differ in depth.
    """
    seen = spliced.any(axis=0) & unspliced.any(axis=0)
    if seen.sum() < _FEWEST_GENES:
        return counts
    layers = [
        ratio(levels[:, seen], levels[:, seen].mean(axis=0)) for levels in (spliced, unspliced)
    ]
    first, second = (_steadiest(np.hstack([x[:, half::2] for x in layers]) - 1) for half in (0, 1))
    sizes = sizes / sizes.mean() - 1
    common = min(np.mean(first * second), np.mean((first + second) / 2 * sizes))
    return bool(common > (_SHARE_IN_COUNTS if counts else _SHARE_IN_LEVELS) * sizes.var() > 1e-12)


def _steadiest(deviations: np.ndarray) -> np.ndarray:
    """Each cell's average over the columns, with the weights of least variance."""
    averages = np.zeros(len(deviations))
    for half in (0, 1):
        known = deviations[half::2]
        covariance = known.T @ known / len(known)
        # The fewer the cells, the less the covariances are trusted.
        covariance += np.diag(covariance.diagonal() * len(covariance) / len(known) + 1e-12)
        weights = np.linalg.solve(covariance, np.ones(len(covariance)))
        averages[1 - half :: 2] = deviations[1 - half :: 2] @ weights / weights.sum()
    return averages
