import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools import cells, datasets

needs_data = pytest.mark.skipif("PCUTOOLS_DATA" not in os.environ, reason="needs PCUTOOLS_DATA")


def frame(values):
    names = list("abcdefgh")[: len(values)]
    return pd.DataFrame(values, names, names, float)


def test_scores_of_a_worked_example():
    truth = frame([[5, 0, 0], [1, 0, 0], [0, -1, 0]])
    # In order: a true edge, a false one, and a true one with the wrong sign.
    score = cells.score_network(frame([[9, 2, 0], [3, 0, 0], [0, 1, 0]]), truth)
    expected = {
        "auroc": 7 / 8,
        "average_precision": (1 + 2 / 3) / 2,
        "auprc": 1 / 2 + (1 / 2 + 2 / 3) / 4,
        "epr": (1 / 2) / (2 / 6),
        "epr_activating": 6,
        "epr_inhibiting": 0,
        "sign_accuracy": 1 / 2,
        "jaccard_edges": 1 / 3,
        "jaccard_regulators": 1,
        "jaccard_targets": 1 / 3,
        "jaccard_betweenness": 0,
        "sparsity": 1 / 2,
    }
    assert score[list(expected)].to_dict() == pytest.approx(expected)


def test_an_empty_network_scores_chance_except_by_the_trapezoid():
    truth = cells.emt_network()
    score = cells.score_network(0 * truth, truth)
    assert score[["auroc", "average_precision", "auprc", "epr"]].tolist() == pytest.approx(
        [0.5, 15 / 72, (1 + 15 / 72) / 2, 0]
    )
    assert cells.weight_distribution(truth).value_counts().to_dict() == {-1: 9, 1: 6}


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.permutations(range(9)), st.floats(1e-6, 1e6))
def test_scores_follow_labels_and_ignore_scale(order, scale):
    truth = cells.emt_network()
    network = truth + np.random.default_rng(0).normal(size=(9, 9))
    shuffled = scale * network.iloc[list(order)]
    expected = cells.score_network(network, truth).drop("jaccard_betweenness")
    assert cells.score_network(shuffled, truth)[expected.index].tolist() == pytest.approx(expected)


def test_spectra_that_differ_only_in_rotation_are_told_apart_by_it():
    rng = np.random.default_rng(0)
    real = -rng.uniform(1, 2, (5, 1, 40))
    still, turning = ([cells.Spectrum(r + speed * 1j) for r in real] for speed in (0, 1))
    test = cells.compare_spectra(still, turning)
    assert test.loc["imaginary", ["between", "within"]].tolist() == pytest.approx([1, 0])
    assert test.loc["imaginary", "p_permutation"] == pytest.approx(2 / 252)
    assert test.loc["phase", "p"] < 1e-4 < 0.5 < test.loc[["real", "negative_share"], "p"].min()


def test_a_trend_peaks_at_a_bump_and_not_at_a_stray_cell():
    adata = cells.emt_cells("time_series", 1000, dt=0.5)
    leading = -1 + 0.2 * np.exp(-((adata.obs["tgf"].to_numpy() - 3) ** 2) / 0.05)
    leading[250] = 10
    result = cells.infer(adata, lambda data: leading[:, None, None] * np.eye(9))
    trend = result.trend("tgf")
    assert trend.peaks()["pseudotime"].tolist() == pytest.approx([3], abs=0.01)
    assert trend.peaks("max_leading")["max_leading"].tolist() == [10]
    assert trend.table["positive_share"].max() == pytest.approx(0.01)


@needs_data
@pytest.mark.parametrize("backbone", ["linear", "cycle"])
def test_product_units_rank_dyngens_edges(backbone):
    adata = datasets.dyngen(backbone)
    score = cells.score_network(cells.infer(adata), adata)
    assert adata.shape == (500, 110)
    assert score["auroc"] >= 0.85
    assert score["average_precision"] >= 0.13


@needs_data
def test_the_pancreas_is_ordered_from_duct_to_islet(tmp_path):
    adata = datasets.pancreas()
    assert adata.shape == (739, 7192)
    adata = cells.order_cells(adata, adata.obs_names[adata.obs["clusters"] == "Ductal"][0])
    medians = adata.obs.groupby("clusters", observed=True)["dpt_pseudotime"].median()
    assert medians[["Ductal", "Ngn3 high EP", "Pre-endocrine", "Beta"]].is_monotonic_increasing
    assert len(cells.infer(adata, genes=12, write=True).genes) == 12
    adata.write_h5ad(tmp_path / "pancreas.h5ad")


@needs_data
@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("method", cells.METHODS)
def test_a_file_as_scvelo_leaves_it(method):
    path = os.path.join(os.environ["PCUTOOLS_DATA"], "cells", "dentate_gyrus_100.h5ad")
    result = cells.infer(path, method, genes=40, clusters="clusters")
    assert ("'Ms'" in result.notes[0]) == (method != "product_units")
    assert np.isfinite(result.trend(window=30, step=10).table.to_numpy()).all()
    assert len(result.edges()) > 40
