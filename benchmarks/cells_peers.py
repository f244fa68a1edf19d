"""Runs one peer package for cells_parity.py, inside that package's own environment."""

import statistics
import sys
import time

import numpy as np


def timed(call):
    """The result, and the median time of five calls after a first."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times[1:])


def splicejac(given):
    from anndata import AnnData
    from splicejac.tools import estimate_jacobian

    adata = AnnData(given["spliced"], layers={"Ms": given["spliced"], "Mu": given["unspliced"]})
    adata.obs["clusters"] = given["labels"]
    settings = {"filter_and_norm": False, "n_top_genes": adata.n_vars, "seed": int(given["seed"])}
    _, seconds = timed(lambda: estimate_jacobian(adata, **settings))
    fits = adata.uns["average_jac"]
    return {"jacobians": [f[0] for f in fits.values()], "order": list(fits), "seconds": seconds}


def dynamo(given):
    from dynamo.vectorfield.scVectorField import SparseVFC
    from dynamo.vectorfield.utils import Jacobian_rkhs_gaussian

    def fit():
        settings = {"M": int(given["count"]), "MaxIter": 30, "seed": int(given["seed"])}
        field = SparseVFC(
            given["spliced"], given["velocity"], None, lstsq_method="scipy", **settings
        )
        return Jacobian_rkhs_gaussian(given["spliced"], field, vectorize=True).transpose(2, 0, 1)

    jacobians, seconds = timed(fit)
    return {"jacobians": jacobians, "seconds": seconds}


if __name__ == "__main__":
    package, path = sys.argv[1:]
    np.savez(path, **{"splicejac": splicejac, "dynamo": dynamo}[package](dict(np.load(path))))
