"""Variables that can stand in for each other, because a sum or a product of them is fixed."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr

from pcutools.search._features import Features


def relations(
    x: np.ndarray,
    features: Features,
    columns: Sequence[str],
    *,
    used: set[int],
    variances: np.ndarray,
    weights: np.ndarray | None = None,
    conserved: np.ndarray | None = None,
) -> list[str]:
    """Describe such a relation in the samples `x`, if it involves a column that is `used`.

    `variances` are those of the noise in the first columns, which were estimated from it. The
    rows of `conserved` weigh sums that the law's reactions keep constant, which support it.
    """
    # Estimated states obey a relation only as well as the noise lets them be estimated.
    blur, k = np.zeros(x.shape[1]), len(variances)
    blur[:k] = np.sqrt(variances / (x[:, :k].var(axis=0) + 1e-300) * 20 / len(x))
    rows = slice(None, None, -(-len(x) // max(300, 4 * x.shape[1])))
    x, weights = x[rows], (np.ones(len(x)) if weights is None else weights)[rows]
    free = features.varies.copy()
    if conserved is not None and len(conserved):  # each sum determines one of its variables
        free[qr(conserved, pivoting=True)[2][: len(conserved)]] = False
    positive = features.varies & ~features.signed & ~features.has_zero
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(x))
    for kind, values, among in (("sum", x, free), ("product of powers", logs, positive)):
        index = np.flatnonzero(among)
        if len(index) < 2 or len(x) < len(index) + 4:
            continue
        centred = values[:, index] - np.average(values[:, index], axis=0, weights=weights**2)
        centred *= weights[:, None]
        centred /= np.linalg.norm(centred, axis=0) + 1e-300
        levels, vectors = np.linalg.eigh(centred.conj().T @ centred)
        parts = np.abs(vectors[:, 0])
        involved = index[parts > 0.01 * parts.max()]
        tolerance = 1e-12 + min(((parts * blur[index]) ** 2).sum(), 1e-4)
        if levels[0] < tolerance and used & {*involved.tolist()}:
            names = ", ".join(columns[j] for j in involved)
            return [
                f"A {'weighted sum' if kind == 'sum' else kind} of {names} is constant in this "
                "data, so any one of them can be written with the others, and those laws fit "
                "as well. Runs from other starts may tell them apart."
            ]
    return []
