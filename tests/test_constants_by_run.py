"""One structure for all runs, with its constants shared or not."""

import numpy as np
import pytest
from test_evidence import noisy, solved

import pcutools as pcu

T = np.linspace(0, 12, 12)
RNG = np.random.default_rng(3)
RATES, CAPACITIES = [[0.8], [10]] * np.exp(0.3 * RNG.standard_normal((2, 10)))
STARTS = RNG.uniform(0.2, 1, 10)


def logistic(rates, capacities):
    rows = zip(*np.broadcast_arrays(rates, capacities, STARTS), strict=True)
    runs = [solved(lambda _, x, r=r, k=k: r * x * (1 - x / k), [x0], T) for r, k, x0 in rows]
    return pcu.Trajectories(np.split(noisy(np.concatenate(runs), 0.03), 10), T, names=["x"])


@pytest.fixture(scope="module")
def model():
    return pcu.discover(logistic(RATES, CAPACITIES))


def test_each_run_gets_its_constants(model):
    assert (model.status, model.terms.term.tolist()) == ("found", ["x", "x^2"])
    table = model.parameters
    own = table.loc[[f"c1[{run}]" for run in range(10)]]
    assert (abs(own.value - RATES) < 3.5 * own.stderr).all()
    assert table.value["c1[mean]"] == pytest.approx(own.value.mean())
    assert table.value["c1[spread]"] == pytest.approx(own.value.std())
    assert "Constants differ between the 10 runs" in str(model)


def test_the_mean_is_used_unless_a_run_is_named(model):
    values = model.parameters.value
    assert model.predict([1]) == pytest.approx(values["c1[mean]"] + values["c2[mean]"])
    assert model.predict([1], run=4) == pytest.approx(values["c1[4]"] + values["c2[4]"])
    run = model.simulate(model.starts.iloc[4], T, run=4)
    assert np.array(run) == pytest.approx(model.fitted.values[4], rel=1e-4)
    assert f"{values['c1[4]']:.4g}" in model.to_latex(run=4)
    assert repr(float(values["c1[4]"])) in model.to_python(run=4)
    with pytest.raises(ValueError, match="run must be from 0 to 9"):
        model.predict([1], run=10)


def test_the_constants_of_each_run_are_saved(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert pcu.load(tmp_path / "model.json").parameters.equals(model.parameters)


def test_only_what_differs_is_given_to_each_run():
    names = pcu.discover(logistic(0.8, CAPACITIES)).parameters.index
    assert "c1" in names and "c2[0]" in names
    assert pcu.discover(logistic(0.8, 10)).parameters.index.tolist() == ["c1", "c2"]


def test_an_explicit_choice_is_obeyed():
    assert "c1[0]" in pcu.discover(logistic(0.8, 10), per_run=True).parameters.index
    shared = pcu.discover(logistic(RATES, CAPACITIES), per_run=False)
    assert not shared.parameters.index.str.contains("[0]", regex=False).any()
    with pytest.raises(ValueError, match="per_run must be 'auto', True or False"):
        pcu.discover(logistic(0.8, 10), per_run=["c1"])


def test_clean_runs_may_differ_too():
    t = np.linspace(0, 4, 100)
    model = pcu.discover([np.exp(-k * t) for k in (0.6, 0.9, 1.4)], t)
    assert model.parameters.value[:3].tolist() == pytest.approx([-0.6, -0.9, -1.4], rel=1e-4)
