import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
import torch
from anndata import read_h5ad
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import pcutools as pcu
from pcutools import cells
from pcutools.data import _cell_datasets
from pcutools.data._cell_datasets import annotated

GENES = ["a", "b", "c", "d"]


def circuit(n=400, seed=0, genes=GENES, noise=0.02):
    """a activates b and c represses d. Nothing acts the other way, or on a and c."""
    rng = np.random.default_rng(seed)
    s = rng.uniform(0.2, 3, (n, 4))
    u = np.ones((n, 4))
    u[:, 1] = 0.1 + 2 * s[:, 0] ** 2 / (1 + s[:, 0] ** 2)
    u[:, 3] = 0.2 + 3 / (1 + (s[:, 2] / 0.8) ** 3)
    s[:, [1, 3]] = u[:, [1, 3]] * rng.lognormal(0, 0.4, (n, 2))
    obs = {"time": s[:, 0], "half": pd.Categorical.from_codes(np.arange(n) % 2, [7, 8, 9])}
    return annotated(s, u * rng.lognormal(0, noise, u.shape), genes, obs=obs)


@pytest.fixture(scope="module")
def fitted():
    return cells.infer(circuit(), clusters="half")


@pytest.mark.parametrize("method", cells.METHODS)
def test_a_one_way_edge_is_in_the_targets_row_and_the_regulators_column(method):
    default = cells.infer(circuit(), method).network
    assert default.loc["b", "a"] > 2 * abs(default.loc["a", "b"])
    # scMomentum can only repress from a basal rate, which by default it lacks.
    options = {"intercept": True} if method == "scmomentum" else {}
    result = cells.infer(circuit(), method, **options)
    network = result.network
    assert (network.index.name, network.columns.name) == ("target", "regulator")
    for matrix in (network, result.slopes):
        assert matrix.loc["b", "a"] > 2 * abs(matrix.loc["a", "b"])
        assert -matrix.loc["d", "c"] > 2 * abs(matrix.loc["c", "d"])
    top = result.edges(2)
    assert set(zip(top.regulator, top.target, top.sign, strict=True)) == {
        ("a", "b", 1),
        ("c", "d", -1),
    }


@pytest.mark.parametrize("method", cells.METHODS)
def test_groups_and_eigenvalues_agree_with_single_cells(method):
    result = cells.infer(circuit(120), method, clusters="half")
    each = np.array([matrix for _, matrix in result.jacobians()])
    assert result.jacobian(cluster=8).to_numpy() == pytest.approx(each[1::2].mean(axis=0))
    assert [label for label, _ in result.jacobians("cluster")] == [7, 8]
    assert len(list(result.jacobians("window", pseudotime="time", window=60, step=30))) == 3
    ours = result.spectrum(per_cell=True).eigenvalues
    for i in (0, 51):
        assert np.poly(ours[i]) == pytest.approx(np.poly(each[i]), abs=1e-9)


def test_hill_terms_are_recovered(device):
    result = cells.infer(circuit(noise=0.002), device=device)
    law = result.rate_law("d")
    assert isinstance(law, pcu.Model)
    assert (law.status, law.names) == ("found", ("c",))
    (hill,) = law.equations[0][-1].factors  # a repression has no power above the line
    (n,) = hill.exponents
    assert (n, hill.constant ** (1 / n)) == pytest.approx((3, 0.8), rel=0.02)
    assert law.terms["coefficient"].tolist() == pytest.approx([0.2, 3 * 0.8**3], rel=0.03)
    assert result.rate_law("a").status == "no_law"


def test_no_tensor_is_made_on_the_default_device(fitted):
    with torch.device("meta"):
        assert cells.infer(circuit(), device="cpu").network.equals(fitted.network)


@pytest.mark.parametrize("gene", ["a", "b", "d"])
def test_every_form_of_a_rate_law_agrees_with_the_jacobian(fitted, gene, tmp_path):
    law, levels = fitted.rate_law(gene), fitted.levels[:5]
    x = levels[list(law.names)].to_numpy(copy=True)
    rate, scope = law.predict(levels), {}
    exec(law.to_python(), scope)
    assert scope["rhs"](x) == pytest.approx(rate)
    assert law.to_torch()(torch.from_numpy(x)).detach().numpy() == pytest.approx(rate)
    function = sympy.lambdify(sympy.symbols(law.names), law.to_sympy()[f"u_{gene}"])
    assert function(*x[0]) == pytest.approx(rate[0, 0])
    row = fitted.jacobian(0).loc[f"u:{gene}", [f"s:{name}" for name in law.names]]
    assert law.jacobian(x[0])[0] == pytest.approx(row.to_numpy())
    assert (r"\frac" in law._repr_markdown_()) == (r"\frac" in law.to_latex()) == (gene != "a")
    law.save(tmp_path / "law.json")
    assert pcu.load(tmp_path / "law.json").equations == law.equations


@pytest.mark.parametrize("method", cells.METHODS)
def test_priors_leave_only_their_edges(method):
    for prior in ({"regulators": ["a"]}, {"edges": [("a", "b"), ("a", "unknown")]}):
        edges = cells.infer(circuit(200), method, **prior).edges()
        assert set(edges.regulator) == {"a"}
        assert edges.target[0] == "b"


@pytest.mark.parametrize("method", cells.METHODS)
def test_sparse_counts_with_a_silent_gene_an_empty_cell_and_nan_velocities(method, tmp_path):
    adata, rng = circuit(150), np.random.default_rng(0)
    for name in ("spliced", "unspliced"):
        counts = rng.poisson(5 * adata.layers[name])
        counts[:, 2] = counts[0] = 0
        adata.layers[name] = counts
    adata.layers["velocity"] = np.where(np.arange(4) == 1, np.nan, rng.normal(size=adata.shape))
    adata.layers["velocity"][:, 2] = 0
    dense = cells.infer(adata, method)
    for name in ("spliced", "unspliced"):
        adata.layers[name] = sparse.csc_matrix(adata.layers[name])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    result = cells.infer(tmp_path / "cells.h5ad", method)
    assert result.network.to_numpy() == pytest.approx(dense.network.to_numpy())
    assert np.abs(result.network["c"]).max() == np.abs(result.network.loc["c"]).max() == 0
    assert np.isfinite(result.trend("time", window=50).table.to_numpy()).all()
    assert any("all-zero" in note for note in result.notes)


def test_the_input_is_left_alone_until_results_are_written(tmp_path):
    adata = circuit(100)
    before, state = copy.deepcopy(adata), np.random.get_state()[1].copy()
    for method in cells.METHODS:
        cells.infer(adata, method, smooth=True)
    assert repr(adata) == repr(before)
    assert (adata.layers["spliced"] == before.layers["spliced"]).all()
    assert (np.random.get_state()[1] == state).all()
    result = cells.infer(adata, genes=["d", "c"], write=True)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    saved = read_h5ad(tmp_path / "cells.h5ad")
    assert saved.varp["product_units_network"][3, 2] == result.network.loc["d", "c"] < 0
    assert saved.uns["product_units"]["rate_laws"][0] == result.rate_law("d").to_latex()


@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(1e-3, 1e3), min_size=4, max_size=4))
def test_product_units_do_not_depend_on_the_genes_units(fitted, scales):
    adata = circuit()
    for name in ("spliced", "unspliced"):
        adata.layers[name] = adata.layers[name] * scales
    result = cells.infer(adata)
    assert result.network.to_numpy() == pytest.approx(fitted.network.to_numpy(), abs=1e-4)
    assert result.slopes.loc["b", "a"] * scales[0] / scales[1] == pytest.approx(
        fitted.slopes.loc["b", "a"], rel=1e-4
    )


def test_splicejac_is_a_ridge_regression_on_the_other_genes():
    adata = circuit(50)
    s, u = (adata.layers[n] - adata.layers[n].mean(axis=0) for n in ("spliced", "unspliced"))
    rows = np.random.RandomState(3).choice(50, 45, replace=False)
    x = s[rows][:, [0, 2, 3]]
    expected = np.linalg.solve(x.T @ x + np.eye(3), x.T @ u[rows, 1])
    slopes = cells.infer(adata, "splicejac", n_subsets=1, seed=3).slopes
    assert slopes.loc["b"].to_numpy() == pytest.approx(np.insert(expected, 1, 0))


@pytest.mark.parametrize("n_components", [None, 3])
def test_dynamo_finds_a_linear_field(n_components):
    adata, matrix = circuit(600), np.diag([-1.0, -1, -1, -1]) + np.eye(4, k=-1)
    adata.layers["spliced"] = np.random.default_rng(0).uniform(1, 2, (600, 4)) * [1, 1, 1, 1e-3]
    matrix[3] = 0
    adata.layers["velocity"] = (adata.layers["spliced"] - 1.5) @ matrix.T
    result = cells.infer(adata, "dynamo", n_components=n_components, n_centres=100)
    assert result.slopes.to_numpy()[:3, :3] == pytest.approx(matrix[:3, :3], abs=0.15)


@pytest.mark.filterwarnings("error::RuntimeWarning:scanpy", "ignore:The cells fall")
def test_equal_cells_still_get_a_pseudotime():
    adata = circuit(120)
    adata.layers["spliced"][:50] = 0
    assert np.isfinite(cells.order_cells(adata).obs["dpt_pseudotime"]).all()


def test_dynamo_does_not_collapse_on_large_levels_of_many_genes():
    s = np.random.default_rng(0).uniform(1e3, 2e3, (300, 3)) @ np.eye(3, 40)
    adata = annotated(s + 0.5, s, [f"g{i}" for i in range(40)], obs={})
    adata.layers["velocity"] = s.mean(axis=0) - s
    assert cells.infer(adata, "dynamo").slopes.loc["g0", "g0"] == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize(("shape", "mean"), [((20, 60), 0.3), ((300, 30), 5.0)])
def test_pure_noise_gives_no_law(shape, mean):
    s, u = np.random.default_rng(0).poisson(mean, (2, *shape))
    result = cells.infer(annotated(s, u, [f"g{i}" for i in range(shape[1])], obs={}))
    statuses = [result.rate_law(gene).status for gene in result.genes]
    assert "found" not in statuses
    assert statuses.count("no_law") >= 0.9 * len(statuses)
    assert result.edges()["confidence"].max() < 0.5


def test_a_callable_is_an_estimator():
    result = cells.infer(circuit(50), lambda data: np.tril(np.ones((4, 4))))
    assert len(result.edges()) == 6
    assert result.spectrum().negative_share.tolist() == [0]


def test_gene_names_stay_text_and_every_plot_draws():
    genes = ["<b>$a", r"$\b_{", "c%", "1-d"]
    result = cells.infer(circuit(200, genes=genes))
    assert "<b>" not in result._repr_html_()
    assert r"\$a" in result.rate_law(genes[1]).to_latex()
    figures = [result.plot_network(), result.plot_edges(), result.plot_jacobian(0)]
    figures += [result.trend("time").plot(), result.spectrum(per_cell=True).plot()]
    figures.append(cells.plot_scores({genes[1]: result}, [tuple(genes[:2])]))
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ridge"}, "method is 'ridge'. Choose from 'product_units'"),
        ({"spliced": "Ms"}, "lacks the layer 'Ms'.*spliced="),
        ({"velocity": "v"}, "velocity is 'v', which is not in adata.layers"),
        ({"genes": ["a", "x"]}, "genes is 'x', which is not in adata.var_names"),
        ({"genes": ["a"]}, "needs two"),
        ({"clusters": "kind"}, "clusters is 'kind'.*'half'"),
        ({"regulators": ["x"]}, "regulators names none"),
        ({"inputs": ["half"]}, "inputs is 'half'"),
        ({"cluster": "half"}, "no option 'cluster'. Did you mean 'clusters'"),
        ({"method": lambda data: np.eye(3)}, r"method returned shape \(3, 3\)"),
    ],
)
def test_bad_arguments_say_what_to_do(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cells.infer(circuit(30), **options)


def test_bad_data_and_requests_say_what_to_do(fitted, monkeypatch):
    adata = circuit(30)
    adata.layers["spliced"][0, 0] = np.nan
    with pytest.raises(ValueError, match="'spliced' has negative, NaN"):
        cells.infer(adata)
    del adata.layers["unspliced"]
    with pytest.raises(ValueError, match="lacks a layer of unspliced levels"):
        cells.infer(adata)
    with pytest.raises(ValueError, match="cluster is 9, which is not in the clusters that have"):
        fitted.jacobian(cluster=9)
    with pytest.raises(ValueError, match="order_cells"):
        fitted.trend()
    monkeypatch.setattr(_cell_datasets, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'pip install "\.\[cells\]"'):
        pcu.datasets.pancreas()


def test_importing_the_package_loads_no_single_cell_library():
    code = "import sys, pcutools; assert not {'anndata', 'scanpy', 'sklearn'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert pcu.cells is cells
