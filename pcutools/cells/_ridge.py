"""Ridge regression of every gene on the others at once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np


def ridge(
    gram: np.ndarray,
    overlaps: np.ndarray,
    penalty: np.ndarray | float,
    groups: Iterable[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (XᵀX + diag penalty) b = Xᵀy for each target, leaving the target itself out of X.

    Parameters
    ----------
    gram : (genes, genes), XᵀX.
    overlaps : (targets, genes), each yᵀX.
    groups : targets with the regulators that they share, as `mask_groups` gives them.

    Returns
    -------
    slopes, variances : (targets, genes)
        The variances are per unit of residual variance. Both are 0 outside the groups.
    """
    penalised = gram + np.diag(np.broadcast_to(penalty, len(gram)))
    slopes, variances = np.zeros((2, *overlaps.shape))
    for targets, regulators in groups:
        block = np.ix_(targets, regulators)
        inverse = np.linalg.inv(penalised[np.ix_(regulators, regulators)])
        rows = overlaps[block] @ inverse
        # One rank-one step takes each gene out of its own regression.
        row, own = np.nonzero(targets[:, None] == regulators)
        rows[row] -= (rows[row, own] / inverse[own, own])[:, None] * inverse[own]
        rows[row, own] = 0
        slopes[block], variances[block] = rows, inverse.diagonal()
    return slopes, variances
