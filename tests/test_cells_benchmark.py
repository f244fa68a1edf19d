import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_lyapunov

from pcutools import cells
from pcutools.cells import studies
from pcutools.cells._emt import DECAY, SPECIES

QUIET = {"n_cells": 400, "progress": False}


def steady(tgf):
    spliced = cells.emt_steady_states(tgf).loc[0, list(SPECIES)].to_numpy(float)
    return np.append(DECAY * spliced, spliced)


def states(adata):
    return np.hstack([adata.layers["unspliced"], adata.layers["spliced"]])


def test_the_folds_and_the_stable_states():
    folds = cells.emt_folds()["tgf"].tolist()
    assert folds == pytest.approx([1.007855, 0.651450, 2.013729, -0.552588], abs=1e-5)
    table = cells.emt_steady_states(0.8)
    assert table["stable"].tolist() == [True, False, True, False, True]
    expected = [0.118693, 1.013971, 1.853489, 2.317177, 3.128300]
    assert table["N"].tolist() == pytest.approx(expected, abs=1e-6)
    assert table["leading"][0] == pytest.approx(-0.02228, abs=1e-5)
    for tgf in (0, 4, 6):
        assert cells.emt_rates(steady(tgf), tgf) == pytest.approx(0, abs=1e-9)
    assert cells.plot_emt_bifurcation()._repr_png_().startswith(b"\x89PNG")


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0.01, 3), min_size=18, max_size=18), st.floats(0, 4))
def test_the_exact_jacobian_equals_finite_differences(state, tgf):
    steps = 1e-6 * np.eye(18)
    differences = (cells.emt_rates(state + steps, tgf) - cells.emt_rates(state - steps, tgf)) / 2e-6
    assert cells.emt_jacobian(state, tgf) == pytest.approx(differences.T, rel=1e-6, abs=1e-7)


def test_the_true_network():
    edges = cells.emt_network().stack()
    signed = {sign: {f"{b}>{a}" for a, b in edges.index[edges == sign]} for sign in (1, -1)}
    assert signed[1] == {"T>s", "s>S", "S>z", "z>Z", "S>N", "Z>N"}
    assert signed[-1] == {"R2>T", "R3>S", "S>R3", "Z>R3", "R2>Z", "S>R2", "Z>R2", "S>E", "Z>E"}


def test_without_noise_the_simulation_converges_at_first_order():
    times = np.linspace(50, 1000, 20)
    exact = solve_ivp(
        lambda t, x: cells.emt_rates(x, 0.004 * t),
        (0, 1000),
        steady(0),
        "LSODA",
        times,
        rtol=1e-9,
        atol=1e-12,
    ).y.T
    coarse, fine = (
        np.abs(states(cells.emt_cells(form, 20, noise=0, dt=dt)) - exact).max()
        for form, dt in (("time_series", 0.5), ("dynamic", 0.25))
    )
    assert coarse / fine == pytest.approx(2, rel=0.1)


def test_static_cells_fluctuate_as_the_linear_theory_says():
    ncad = states(cells.emt_cells("static", 400, dt=0.25))[300:, -1]
    state = steady(3.5)
    covariance = solve_continuous_lyapunov(cells.emt_jacobian(state, 3.5), -np.diag(1e-4 * state))
    assert ncad.std() == pytest.approx(covariance[-1, -1] ** 0.5, rel=0.25)
    assert ncad.mean() == pytest.approx(state[-1], abs=0.01)


def test_replicates_in_a_batch_equal_single_runs():
    first, second = cells.emt_replicates("dynamic", 30, [1, 2], dt=0.5)
    assert (states(second) == states(cells.emt_cells("dynamic", 30, 2, dt=0.5))).all()
    assert (states(first) != states(second)).any()


@pytest.mark.parametrize("backbone", ["linear", "cycle"])
def test_only_the_cyclic_backbone_has_a_loop_and_returns(backbone):
    adata = cells.dyngen_cells(backbone, 300, n_tfs=24, n_targets=10, n_housekeeping=5, n_runs=1)
    truth = cells.true_network(adata)
    assert np.linalg.matrix_power(truth.abs(), 39).any() == (backbone == "cycle")
    last = adata[:, adata.var["is_tf"]].layers["spliced"][:, -1]
    level = np.convolve(last, np.ones(8) / 8, "valid") / last.max()
    switches = np.count_nonzero(np.diff(level[(level < 0.1) | (level > 0.3)] > 0.2))
    assert (switches > 3) == (backbone == "cycle")
    assert truth.loc["Burn2_TF1", "Burn1_TF1"] == 1


def test_product_units_find_the_emt_network_and_both_transitions():
    run = {"n_cells": 1000, "replicates": 1, "progress": False}
    study = studies.transitions(["product_units"], **run)
    assert study.summary[["first_found", "second_found"]].to_numpy().all()
    assert study.table["correlation"][0] > 0.9
    scores = studies.networks([cells.true_jacobian, "product_units"], sources="dynamic", **run)
    assert scores.table["average_precision"][0] == pytest.approx(1)
    assert scores.table["average_precision"][1] > 0.7
    ordering = studies.pseudotime(forms="dynamic", **run)
    assert ordering.table["spearman"][0] > 0.9
    assert all(s.plot()._repr_png_().startswith(b"\x89PNG") for s in (study, scores, ordering))


def test_a_missing_driver_is_reported_and_can_be_given():
    adata = cells.emt_cells("dynamic", 1000, dt=0.25)
    assert "a driver is missing" in str(cells.infer(adata).rate_law("s"))
    law = cells.infer(adata, inputs="tgf").rate_law("s")
    assert "tgf" in law.names
    assert "a driver is missing" not in str(law)


def test_a_study_resumes_and_survives_a_failing_estimator(tmp_path):
    calls = []

    def decay(data):
        calls.append(1)
        return -np.eye(9)

    def broken(data):
        raise RuntimeError("no")

    run = {"values": [50, 100], "replicates": 1, "path": tmp_path / "study.jsonl", **QUIET}
    first = studies.sensitivity("window", [decay], **run)
    with run["path"].open("a") as file:
        file.write('[{"cell"')
    with pytest.warns(RuntimeWarning, match="2 of 2 trials failed"):
        second = studies.sensitivity("window", [decay, broken], **run)
    assert len(calls) == 2
    assert second.summary.loc[(50, "broken"), "second_found"] == 0
    assert second.table["mean_leading"][0] == first.table["mean_leading"][0]
    assert second.plot()._repr_png_().startswith(b"\x89PNG")


def test_separate_groups_of_cells_get_a_pseudotime_and_a_warning():
    adata = cells.emt_cells("static", 200, dt=0.5)
    with pytest.warns(RuntimeWarning, match="unconnected groups"):
        ordered = cells.order_cells(adata, n_neighbors=10)
    assert ordered.obs["dpt_pseudotime"].corr(ordered.obs["tgf"]) > 0.7
    assert "leiden" not in adata.obs


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cells.emt_cells("steady"), "form is 'steady'. Choose from 'time_series'"),
        (lambda: cells.emt_cells(dt=2), "dt must be"),
        (lambda: cells.dyngen_cells(n_tfs=5), "n_tfs must be a whole number of at least 16"),
        (lambda: studies.transitions(["ridge"]), "methods is 'ridge'"),
        (lambda: studies.sensitivity("noise"), "axis is 'noise'"),
        (lambda: studies.transitions(n_cells=0), "n_cells must be"),
    ],
)
def test_bad_arguments_say_what_to_do(call, message):
    with pytest.raises(ValueError, match=message):
        call()
