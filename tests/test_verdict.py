import pickle

import numpy as np
import pytest
import sympy

import pcutools as pcu


@pytest.mark.parametrize("walk", [False, True])
@pytest.mark.parametrize("variables", [1, 2])
def test_random_data_has_no_law(walk, variables):
    steps = np.random.default_rng(variables).normal(size=(500, variables))
    model = pcu.discover(steps.cumsum(axis=0) if walk else steps, 0.1)
    assert model.status == "no_law"
    assert model.report.notes[0] in str(model)


def test_a_constant_sum_that_no_reaction_explains_is_reported():
    a, b = sympy.symbols("a b")
    system = pcu.System({a: -0.5 * a, b: 0.37 * a}, dt=0.1)
    model = pcu.discover(system.sample(100, x0=[1.0, 0.2]))
    assert pcu.score(model, system).same_terms
    assert model.status == "ambiguous"
    assert "sum of a, b is constant" in str(model)


def test_a_narrow_range_is_reported():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 1.3, (40, 2))
    rates = np.c_[5 - 4 * x[:, 0] ** 2, x[:, 1]] + 0.3 * rng.normal(size=(40, 2))
    model = pcu.discover(x, derivatives=rates)
    assert model.status == "ambiguous"
    assert "as well" in model.report.notes[0]


def test_a_series_is_not_a_discovery():
    x = np.linspace(-3, 3, 200)
    model = pcu.discover(x, derivatives=np.sin(x), factors="power")
    assert model.status == "no_law"
    assert "only approximates" in str(model)


def test_a_missing_variable_is_not_a_discovery():
    data = pcu.systems.lorenz63().sample(1000).select(["x", "y"])
    assert pcu.discover(data).status != "found"


def test_alternatives_lost_and_are_simpler_and_richer():
    model = pickle.loads(pickle.dumps(pcu.discover(pcu.datasets.lynx_hare())))
    sizes = [other.n_terms for other in model.alternatives]
    assert min(sizes) < model.n_terms < max(sizes)
    assert all(other.report.score > model.report.score for other in model.alternatives)
    assert model.alternatives[0].report.error > model.report.error


def test_three_points_decide_nothing():
    data = pcu.systems.lorenz63().sample(3, derivatives=True)
    assert pcu.discover(data).status != "found"
