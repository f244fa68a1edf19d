"""Accuracy on single cells, and the studies of Balubaid et al."""

import argparse

import numpy as np
import pandas as pd
from common import main, seeds
from sklearn.ensemble import ExtraTreesRegressor

from pcutools import cells, datasets
from pcutools.cells import studies

SCORES = ["auroc", "average_precision", "epr", "sign_accuracy"]


def trees(data: cells.Expression, seed: int = 0) -> np.ndarray:
    """In the manner of GENIE3: 100 extra trees predict each gene from the other spliced levels."""
    levels = np.log1p(data.spliced)
    importance = np.zeros(data.allowed.shape)
    for gene, others in enumerate(data.allowed):
        forest = ExtraTreesRegressor(100, max_features="sqrt", random_state=seed)
        forest.fit(levels[:, others], np.log1p(data.unspliced[:, gene]))
        importance[gene, others] = forest.feature_importances_
    return importance


def show(table: pd.DataFrame | studies.Study) -> None:
    frame = table.summary if isinstance(table, studies.Study) else table
    print(frame.to_string(float_format="{:.3g}".format), end="\n\n", flush=True)


def best_published(adata, method: str, seed: int) -> pd.Series:
    """Their results depend on smoothing and on units, so each gets the best of four forms."""
    small = adata.copy()
    sizes = (adata.layers["spliced"] + adata.layers["unspliced"]).mean(axis=1, keepdims=True)
    for name in ("spliced", "unspliced"):
        small.layers[name] = adata.layers[name] / sizes
    scores = [
        cells.score_network(cells.infer(form, method, smooth=smooth, seed=seed), adata)
        for form in (adata, small)
        for smooth in (True, False)
    ]
    return max(scores, key=lambda score: score["average_precision"])


def dyngen(options: argparse.Namespace) -> None:
    rows = {}
    for backbone in ("linear", "cycle"):
        adata = datasets.dyngen(backbone)
        ours = [cells.score_network(cells.infer(adata, seed=s), adata) for s in seeds(options, 3)]
        rows[backbone, "product_units, mean"] = pd.DataFrame(ours).mean()
        rows[backbone, "product_units, worst"] = pd.DataFrame(ours).min()
        forest = cells.infer(adata, trees, seed=options.seed)
        rows[backbone, "trees"] = cells.score_network(forest, adata).drop("sign_accuracy")
        for method in cells.METHODS[1:]:
            rows[backbone, method] = best_published(adata, method, options.seed)
    show(pd.DataFrame(rows).T[SCORES])


def circuit(options: argparse.Namespace) -> None:
    print("folds:", cells.emt_folds()["tgf"].round(6).tolist())
    show(cells.emt_steady_states(0.8))
    show(cells.emt_step_errors(seed=options.seed))


def run(options: argparse.Namespace, replicates: int) -> dict:
    return {"seed": options.seed, "replicates": len(seeds(options, replicates)), "progress": False}


def emt(options: argparse.Namespace) -> None:
    show(studies.networks(sources="dynamic", **run(options, 10)))
    show(studies.transitions(**run(options, 10)))
    truth = cells.emt_network()
    for inputs in ((), ("tgf",)):
        counts = []
        for adata in cells.emt_replicates("dynamic", 2000, seeds(options, 3)):
            result = cells.infer(adata, inputs=inputs)
            right = int(((np.sign(result.slopes) == truth) & (truth != 0)).sum().sum())
            counts.append((right, int(np.count_nonzero(result.slopes)) - right))
        print(f"inputs={inputs}: (true edges with their sign, others) in the laws: {counts}")
    for gene in result.genes:
        print(result.rate_law(gene))


def oscillations(options: argparse.Namespace) -> None:
    show(studies.oscillations(**run(options, 8)))


def forms(options: argparse.Namespace) -> None:
    show(studies.pseudotime(**run(options, 3)))
    show(studies.transitions(forms=("time_series", "static"), **run(options, 3)))


def backbones(options: argparse.Namespace) -> None:
    show(studies.networks(sources=("linear", "cycle"), **run(options, 2)))


def sensitivity(options: argparse.Namespace) -> None:
    for axis in ("window", "step", "resolution", "genes", "n_cells"):
        show(studies.sensitivity(axis, **run(options, 1)))


if __name__ == "__main__":
    main(dyngen, circuit, emt, forms, oscillations, backbones, sensitivity)
