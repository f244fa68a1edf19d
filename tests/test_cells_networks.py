"""The screen's probabilities, on networks that its weights were not fitted to."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from pcutools import cells
from pcutools.cells._fields import mask_groups
from pcutools.cells._ridge import ridge
from pcutools.cells._screen import screen

SIZES = {"n_genes": 50, "n_regulators": 8}
quick = settings(max_examples=10, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(("combine", "through"), [("add", "unspliced"), ("multiply", "spliced")])
def test_regulators_are_found_whether_they_add_or_multiply(combine, through):
    adata = cells.sergio_cells(combine, 600, 500, through=through, **SIZES)
    result, truth = cells.infer(adata), cells.true_network(adata)
    ours, ridged = (
        cells.score_network(found, adata) for found in (result, cells.infer(adata, "splicejac"))
    )
    assert ours["average_precision"] > max(0.75, ridged["average_precision"])
    assert ours["sign_accuracy"] > 0.95
    found = [gene for gene in result.genes if result.rate_law(gene).status == "found"]
    right = [truth.loc[gene, list(result.rate_law(gene).names)].all() for gene in found]
    assert len(found) >= 10
    assert np.mean(right) >= 0.9


def test_confident_edges_are_mostly_true_and_the_probabilities_add_up():
    chances, exists, rng = [], [], np.random.default_rng(0)
    for seed in range(500, 506):
        adata = cells.sergio_cells(("add", "multiply")[seed % 2], 600, seed, **SIZES)
        levels = np.array([adata.layers["spliced"], adata.layers["unspliced"]])
        for form in (levels, rng.poisson(levels) * 1.0):
            chances.append(expit(screen(*form, ~np.eye(50, dtype=bool)).log_odds))
            exists.append(adata.varp["true_network"] != 0)
    chances, exists = np.array(chances), np.array(exists)
    assert (chances > 0.8).sum() > 100
    assert exists[chances > 0.8].mean() > 0.8
    assert chances.sum() == pytest.approx(exists.sum(), rel=0.3)


@quick
@given(st.permutations(range(6)), st.integers(0, 100))
def test_the_screen_ignores_the_order_of_genes_and_of_cells(order, seed):
    rng = np.random.default_rng(seed)
    levels, allowed = rng.gamma(2, size=(2, 40, 6)), (rng.random((6, 6)) < 0.7) > np.eye(6)
    pairs = np.ix_(order, order)
    moved = screen(*levels[:, rng.permutation(40)][:, :, order], allowed[pairs]).log_odds
    assert moved == pytest.approx(screen(*levels, allowed).log_odds[pairs])
    assert (np.isfinite(moved) == allowed[pairs]).all()


@quick
@given(st.integers(0, 100), st.sampled_from([0.5, 1.0]))
def test_all_ridge_regressions_at_once_equal_each_on_its_own(seed, density):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 30, 5))
    penalty, allowed = rng.uniform(0.1, 5, 5), (rng.random((5, 5)) < density) > np.eye(5)
    slopes, _ = ridge(x.T @ x, y.T @ x, penalty, mask_groups(allowed))
    for gene, own in enumerate(allowed):
        gram = x[:, own].T @ x[:, own] + np.diag(penalty[own])
        assert slopes[gene, own] == pytest.approx(np.linalg.solve(gram, x[:, own].T @ y[:, gene]))
    assert not slopes[~allowed].any()


def test_a_simulated_master_fluctuates_as_the_langevin_equation_says():
    adata = cells.sergio_cells("add", 2000, n_genes=4, n_regulators=2, n_types=1, noise=0.2)
    (master,) = np.flatnonzero(~adata.varp["true_network"].any(axis=1))
    s, u = (adata.layers[name][:, master] for name in ("spliced", "unspliced"))
    assert u.var() == pytest.approx(0.2**2 * u.mean(), rel=0.2)
    assert s.mean() == pytest.approx(4 * u.mean(), rel=0.03)
