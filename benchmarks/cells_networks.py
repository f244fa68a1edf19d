"""Gene networks against the truth: average precision beside the peers', and calibration."""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from common import data_file, main, seeds
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

from pcutools import cells, datasets
from pcutools.cells._screen import CLUES, screen

BINS = [0.0, 0.2, 0.5, 0.8, 1.0]


def trees(data: cells.Expression, seed: int = 0) -> np.ndarray:
    """In the manner of GENIE3: 100 extra trees predict each gene from the other spliced levels."""
    levels = np.log1p(data.spliced)
    importance = np.zeros(data.allowed.shape)
    for gene, others in enumerate(data.allowed):
        forest = ExtraTreesRegressor(100, max_features="sqrt", random_state=seed)
        forest.fit(levels[:, others], np.log1p(data.unspliced[:, gene]))
        importance[gene, others] = forest.feature_importances_
    return importance


def correlation(data: cells.Expression) -> np.ndarray:
    """Of each gene's unspliced level with the others' spliced levels."""
    n = len(data.genes)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.corrcoef(data.unspliced.T, data.spliced.T)[:n, n:])


def sergio_file() -> AnnData:
    spliced, unspliced, edges = (
        pd.read_csv(data_file(f"cells/sergio/{name}.csv"))
        for name in ("spliced", "unspliced", "edges")
    )
    genes = spliced.columns
    truth = pd.crosstab(edges["target"], edges["regulator"]).reindex(index=genes, columns=genes)
    return AnnData(
        spliced.to_numpy(),
        var=pd.DataFrame(index=genes),
        layers={"spliced": spliced.to_numpy(), "unspliced": unspliced.to_numpy()},
        varp={"true_network": truth.fillna(0).to_numpy()},
    )


def changed(adata: AnnData, change) -> AnnData:
    result = adata.copy()
    for name in ("spliced", "unspliced"):
        result.layers[name] = change(adata.layers[name])
    return result


def counts(adata: AnnData, seed: int, depth: np.ndarray | float = 1.0) -> AnnData:
    rng = np.random.default_rng(seed)
    return changed(adata, lambda levels: rng.poisson(levels * depth))


def peers(adata: AnnData, seed: int) -> dict[str, float]:
    """Each gets its best form of the data: divided by library size or not, and so on."""
    sizes = (adata.layers["spliced"] + adata.layers["unspliced"]).mean(axis=1, keepdims=True)
    forms = [adata]
    if "divided" not in cells.infer(adata, correlation).notes[0]:
        forms.append(changed(adata, lambda levels: levels / sizes * np.median(sizes)))

    def best(method, forms: list[AnnData], smooth=(None,)) -> float:
        return max(
            precision(cells.infer(form, method, smooth=s, seed=seed), adata)
            for form in forms
            for s in smooth
        )

    row = {method.__name__: best(method, forms) for method in (trees, correlation)}
    forms.append(changed(adata, lambda levels: levels / sizes))
    return row | {method: best(method, forms, (True, False)) for method in cells.METHODS[1:]}


def precision(result: cells.Inference, adata: AnnData) -> float:
    return cells.score_network(result, adata)["average_precision"]


def report(label: str, sets: list[AnnData], options: argparse.Namespace, *, rivals=True) -> None:
    """Mean average precision, and how many edges of each confidence are true."""
    rows, edges = [], []
    for adata in sets:
        result, pairs = cells.infer(adata, seed=options.seed), ~np.eye(adata.n_vars, dtype=bool)
        true = adata.varp["true_network"][pairs] != 0
        row = {"product_units": precision(result, adata), "chance": true.mean()}
        scores = cells.score_network(result, adata)
        row["auroc"] = scores["auroc"]
        if (adata.varp["true_network"] < 0).any():  # SERGIO's file has no signs
            row["sign_accuracy"] = scores["sign_accuracy"]
        rows.append(row | (peers(adata, options.seed) if rivals else {}))
        edges.append(pd.Series(true, result.network.abs().to_numpy()[pairs]))
    table, pooled = pd.DataFrame(rows), pd.concat(edges)
    binned = pooled.groupby(pd.cut(pooled.index, BINS), observed=False).agg(["sum", "size"])
    print(f"{label}, {len(sets)} sets:", table.mean().round(3).to_dict())
    print(f"  product units' worst {table['product_units'].min():.3f}; true edges by confidence:")
    print(" ", "; ".join(f"{b}: {k} of {n}" for b, (k, n) in binned.iterrows()), flush=True)


def sergio(options: argparse.Namespace) -> None:
    adata = sergio_file()
    report("SERGIO", [adata], options)
    report("SERGIO, counts", [counts(adata, seed) for seed in seeds(options, 3)], options)


def dyngen(options: argparse.Namespace) -> None:
    for backbone in ("linear", "cycle"):
        report(f"dyngen, {backbone}", [datasets.dyngen(backbone)], options)


def drawn(options: argparse.Namespace, trials: int) -> Iterator[tuple[str, list[AnnData]]]:
    """Fresh networks. Those that multiply act through spliced levels, and those that add do not."""
    numbers = seeds(options, trials)
    for combine, through in (("add", "unspliced"), ("multiply", "spliced")):
        sets = [cells.sergio_cells(combine, 900, seed, through=through) for seed in numbers]
        yield combine, sets
        yield f"{combine}, counts", [*map(counts, sets, numbers)]
    sizes = {"n_tfs": 20, "n_targets": 70, "n_housekeeping": 20}
    backbones = ("linear", "cycle")
    yield "dyngen_cells", [cells.dyngen_cells(backbones[s % 2], 900, s, **sizes) for s in numbers]
    yield "EMT circuit", cells.emt_replicates("dynamic", 2000, numbers)


def fresh(options: argparse.Namespace) -> None:
    for label, sets in drawn(options, 2):
        report(label, sets, options)


def calibration(options: argparse.Namespace) -> None:
    for label, sets in drawn(options, 6):
        report(label, sets, options, rivals=False)


def varied(seed: int) -> Iterator[AnnData]:
    """Networks of many sizes and kinds to learn from, and data sets without any edge."""
    rng = np.random.default_rng(seed)
    n_cells, n_genes = rng.choice([200, 500, 900, 2000]), rng.choice([10, 30, 100, 100, 200])
    adata = cells.sergio_cells(
        ("add", "multiply")[seed % 2],
        n_cells,
        seed,
        n_genes=n_genes,
        n_regulators=max(5, int(n_genes * rng.choice([0.08, 0.1, 0.15, 0.3]))),
        n_types=rng.choice([3, 3, 4, 6]),
        through=("unspliced", "spliced")[seed // 2 % 2],
        noise=rng.uniform(0.2, 0.5),
    )
    yield adata
    for spread in (0.0, 0.4):
        yield counts(adata, seed, rng.choice([0.5, 1, 3]) * rng.lognormal(0, spread, (n_cells, 1)))
    sizes = {"n_tfs": rng.integers(16, 35), "n_targets": 70, "n_housekeeping": 20}
    yield cells.dyngen_cells(("linear", "cycle")[seed % 2], n_cells, seed, **sizes)
    sparse = counts(adata[:: n_cells // rng.choice([20, 100, n_cells])], seed, rng.choice([0.1, 1]))
    yield sparse.copy()
    sparse.varp["true_network"] = np.zeros((n_genes, n_genes))
    yield changed(sparse, lambda levels: rng.permuted(levels, axis=0))
    # Dividing by the library size ties a few genes together.
    for size in (6, 8, 10):
        few = changed(adata[:, :size].copy(), lambda levels: rng.permuted(levels, axis=0))
        few.varp["true_network"] = np.zeros((size, size))
        yield counts(few, seed, rng.choice([1, 10]) * rng.lognormal(0, 0.4, (n_cells, 1)))


def weights(options: argparse.Namespace) -> None:
    """Fit the screen's `CLUES`. A large data set counts for less than its many pairs."""
    rng, parts = np.random.default_rng(options.seed), []
    for adata in (adata for seed in seeds(options, 60) for adata in varied(seed)):
        data = cells.infer(adata, correlation).data
        found, true = screen(data.spliced, data.unspliced, data.allowed), adata.varp["true_network"]
        # Plainly absent edges are many, so a few stand for them all.
        chance = np.where((true != 0) | (found.log_odds > -4), 1.0, 0.05)
        kept = (found.signs != 0) & (rng.random(true.shape) < chance)
        parts.append((found.clues[:, kept].T, true[kept] != 0, 1 / chance[kept] / len(true) ** 0.5))
    clues, exists, shares = map(np.concatenate, zip(*parts, strict=True))
    fit = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    print(dict(zip(CLUES, fit.fit(clues, exists, shares).coef_[0].round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main(sergio, dyngen, fresh, calibration, weights)
