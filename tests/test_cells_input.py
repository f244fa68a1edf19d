"""What scverse's tools leave in an AnnData, and the files that they write."""

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import read_h5ad
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from pcutools import cells
from pcutools.cells._product_units import SURE
from pcutools.data._cell_datasets import annotated

LAYERS = ("spliced", "unspliced")
pytestmark = pytest.mark.filterwarnings(
    "error::FutureWarning", "error::DeprecationWarning:(pcutools|scanpy)"
)


def independent(n_genes=8, spread=0.5, seed=0, draw="poisson", n_cells=400):
    """Genes that have nothing in common but the cell's depth."""
    rng = np.random.default_rng(seed)
    means = rng.uniform(3, 60, (2, 1, n_genes)) * rng.lognormal(0, spread, (n_cells, 1))
    levels = rng.poisson(means) * 1.0 if draw == "poisson" else rng.gamma(30, means / 30)
    return annotated(*levels, [f"g{i}" for i in range(n_genes)], obs={})


def changed(adata, change):
    result = adata.copy()
    for name in LAYERS:
        result.layers[name] = change(result.layers[name])
    return result


def seen(adata, **options):
    """The result of a method that costs nothing, for its levels and notes."""
    return cells.infer(adata, lambda data: np.eye(len(data.genes)), **options)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    depth = 3 * rng.lognormal(0, 0.4, (300, 1))
    adata = cells.sergio_cells("add", 300, n_genes=30, n_regulators=6)
    return changed(adata, lambda levels: rng.poisson(levels * depth) * 1.0)


def test_half_a_count_changes_nothing(counts):
    other = counts.copy()
    other.layers["spliced"][0, 0] += 0.5
    first, second = cells.infer(counts), cells.infer(other)
    assert first.notes == second.notes
    assert second.network.to_numpy() == pytest.approx(first.network.to_numpy(), abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        np.log1p,
        lambda x: sparse.csr_matrix(np.log1p(x), dtype=np.float32),
        lambda x: 0.37 * x,
        lambda x: x + np.random.default_rng(0).random(x.shape),
    ],
    ids=["log1p", "sparse_log1p", "scaled", "fractional"],
)
@pytest.mark.parametrize("draw", ["poisson", "gamma"])
def test_depth_alone_gives_no_law(change, draw):
    result = cells.infer(changed(independent(draw=draw), change))
    assert {result.rate_law(gene).status for gene in result.genes} == {"no_law"}
    assert result.network.abs().max(axis=None) < SURE


@pytest.mark.parametrize("base", [2, 10])
@pytest.mark.parametrize("draw", ["poisson", "gamma"])
def test_counts_show_the_base_of_their_logarithms_and_scanpy_records_that_of_others(base, draw):
    adata = independent(draw=draw)
    logged = changed(adata, lambda x: np.log1p(x) / np.log(base))
    if draw == "gamma":
        logged.uns["log1p"] = {"base": base}
    assert seen(logged).data.spliced == pytest.approx(seen(adata).data.spliced)


def test_logarithms_are_undone_whether_or_not_counts_were_normalised(counts):
    sizes = sum(counts.layers[name].sum(axis=1, keepdims=True) for name in LAYERS)
    sparser = changed(counts, lambda x: x // 4)
    for adata in (counts, changed(sparser, lambda x: 1e3 * x / sizes)):
        logged = seen(changed(adata, np.log1p))
        assert "logarithms" in logged.notes[0]
        assert logged.data.unspliced == pytest.approx(seen(adata).data.unspliced)


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.2, 0.6]))
def test_counts_are_divided_exactly_when_depth_varies(seed, spread):
    adata, rng = independent(40, spread, seed, n_cells=600), np.random.default_rng(seed)
    # Two cell types, whose libraries differ because some genes do.
    boost = np.where(np.arange(600)[:, None] < 300, rng.choice([1, 1, 3], 40), 1)
    result = seen(changed(adata, lambda x: x * boost))
    assert ("divided by library size" in result.notes[0]) == (spread > 0)


def test_concentrations_that_rise_together_are_left_as_they_are():
    adata = cells.emt_cells("dynamic", 200, dt=0.5)[:, ["T", "s", "S", "z", "Z", "N"]]
    assert (seen(adata).data.spliced == adata.layers["spliced"]).all()


@pytest.mark.parametrize("count", [3, 22])
def test_filtered_genes_keep_their_recorded_library_sizes(counts, count):
    adata, genes = counts.copy(), counts.var_names[::-1][:count]
    for name in LAYERS:
        adata.obs[f"initial_size_{name}"] = adata.layers[name].sum(axis=1)
    subset = cells.infer(adata[:, genes])
    assert subset.network.equals(cells.infer(adata, genes=genes).network)
    assert subset.data.spliced == pytest.approx(seen(counts, genes=genes).data.spliced)


def test_normalised_layers_are_not_divided_again_by_the_recorded_sizes(counts):
    sizes = sum(counts.layers[name].sum(axis=1) for name in LAYERS)
    adata = changed(counts, lambda x: x / sizes[:, None] * np.median(sizes))
    adata.obs["initial_size_spliced"] = adata.obs["initial_size_unspliced"] = sizes
    assert (seen(adata).data.spliced == adata.layers["spliced"]).all()


def test_genes_that_rise_together_are_not_divided_by_sizes_that_they_do_not_follow():
    adata = independent(draw="gamma")
    sizes = np.random.default_rng(1).lognormal(8, 0.3, adata.n_obs)
    adata.obs["initial_size_spliced"] = adata.obs["initial_size_unspliced"] = sizes
    assert (seen(adata).data.spliced == adata.layers["spliced"]).all()


def test_smoothed_layers_are_at_equal_depth_already():
    adata = independent(draw="gamma")
    adata.layers["Ms"], adata.layers["Mu"] = (adata.layers.pop(name) for name in LAYERS)
    assert (seen(adata).data.spliced == adata.layers["Ms"]).all()


@pytest.mark.parametrize("column", ["velocity_genes", "use_for_dynamics"])
def test_genes_that_a_velocity_model_rejected_are_left_out_unless_named(counts, column):
    adata = counts.copy()
    adata.var[column] = np.arange(30) % 2 == 0
    accepted = adata.var_names[::2].tolist()
    assert seen(adata).genes == accepted
    assert len(set(seen(adata, genes=5).genes) & set(accepted)) == 5
    assert column in seen(adata).notes[1]
    assert seen(adata, genes=["g1", "g3"]).genes == ["g1", "g3"]
    adata.var[column] = False
    assert len(seen(adata).genes) == 30


@pytest.mark.parametrize(
    "flags",
    [
        pd.array([True, None, False, True, True, None, False, False], "boolean"),
        np.array([True, np.nan, False, True, True, None, False, False], object),
        pd.Categorical(["True", "False", "False", "True", "True", None, "False", "False"]),
        np.array([1, 0, 0, 1, 1, 0, 0, 0]),
    ],
    ids=["nullable", "object", "text", "numbers"],
)
def test_flags_may_be_stored_in_any_way(flags):
    adata, marked = independent(), ["g0", "g3", "g4"]
    adata.var["highly_variable"] = flags
    assert seen(adata, genes="highly_variable").genes == seen(adata, genes=3).genes == marked
    if pd.isna(flags[1]):
        assert seen(adata, genes=adata.var["highly_variable"]).genes == marked


@pytest.mark.parametrize("method", ["product_units", "splicejac"])
def test_dynamos_layers_are_read_like_scvelos(method):
    results = []
    for names in (("Ms", "Mu"), ("M_s", "M_u")):
        adata = independent(spread=0, n_cells=100)
        for name, raw in zip(names, LAYERS, strict=True):
            adata.layers[name] = adata.layers.pop(raw)
        results.append(cells.infer(adata, method))
    assert results[0].network.equals(results[1].network)
    assert not any("neighbours" in note for note in results[1].notes)


def test_loom_and_backed_files(counts, tmp_path):
    with h5py.File(tmp_path / "cells.loom", "w") as file:
        file["matrix"] = counts.X.T
        for name in LAYERS:
            file[f"layers/{name}"] = counts.layers[name].T.astype(np.uint16)
        file["row_attrs/Gene"] = np.array(["g0", *counts.var_names[:-1]], "S")
        file["col_attrs/CellID"] = counts.obs_names.tolist()
        file["col_attrs/kind"] = ["a", "b"] * 150
        file["col_attrs/umap"] = np.zeros((300, 2))
    loom = seen(tmp_path / "cells.loom", clusters="kind")
    assert (loom.genes[:3], list(loom.data.clusters)) == (["g0", "g0-1", "g1"], ["a", "b"])
    assert loom.data.obs.index.tolist() == counts.obs_names.tolist()
    counts.write_h5ad(tmp_path / "cells.h5ad")
    backed = read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for result in (loom, seen(backed), seen(backed[:, :])):
        assert result.data.unspliced == pytest.approx(seen(counts).data.unspliced)
    times = [cells.order_cells(adata).obs["dpt_pseudotime"] for adata in (backed, counts)]
    assert times[0].tolist() == pytest.approx(times[1].tolist())
    assert "dpt_pseudotime" not in backed.obs
    assert (backed.X[:2] == counts.X[:2]).all()


@pytest.mark.filterwarnings("ignore")
def test_a_zarr_store(counts, tmp_path):
    counts.write_zarr(tmp_path / "cells.zarr")
    assert (seen(tmp_path / "cells.zarr").data.spliced == seen(counts).data.spliced).all()


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "cells.csv").write_text("a,b\n1,2\n")
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        file["counts"] = np.ones((20, 3))
    for path in (tmp_path / "cells.csv", tmp_path / "cells.h5", tmp_path):
        with pytest.raises(ValueError, match=r"cannot be read as an \.h5ad, \.loom or \.zarr"):
            cells.infer(path)
