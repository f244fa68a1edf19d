import numpy as np
import pandas as pd
import pytest
import sympy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pcutools as pcu

x, y, v, z = sympy.symbols("x y v z")
LORENZ = pcu.systems.lorenz63()
QUICK = settings(max_examples=8, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def lorenz():
    return LORENZ.sample(1000, derivatives=True, seed=1)


@pytest.mark.parametrize("name", ["lorenz63", "lorenz84", "four_wing", "lorenz_fract"])
def test_benchmark_systems_from_samples_and_from_few_derivatives(name, device):
    system = getattr(pcu.systems, name)()
    data = system.sample(1500, derivatives=True, seed=3)
    states, rates = data.values[0], data.derivatives[0]
    assert pcu.score(pcu.discover(states, data.times[0], device=device), system).exact
    few = pcu.discover(states[::50], derivatives=rates[::50], device=device)
    assert pcu.score(few, system, protocol="derivatives").exact


@pytest.mark.parametrize(
    ("law", "span"),
    [
        ({z: (1 + 2j) * z - (0.5 - 0.3j) * z ** (1.5 + 0.4j)}, None),
        ({z: (1 + 2j) * z - (1 + 0.5j) * z * abs(z) ** 2}, None),
        ({z: sympy.conjugate(z) ** 2 - 1j * z}, None),
        ({x: x**0.5 * sympy.cos(3 * sympy.log(x))}, (0.1, 10)),
        ({v: -9.81 - 0.3 * v * abs(v)}, (-10, 10)),
        ({v: -v - 0.4 * sympy.sign(v)}, (-3, 3)),
        ({x: 2 * x**3 - x**2 + abs(x) ** 0.7}, (-4, -0.2)),
        ({x: 1.3 * x**1.852 - y**-0.4, y: x**-1.2 * y**0.31}, (0.4, 3)),
    ],
)
def test_learned_exponents(law, span, device):
    system, rng = pcu.System(law), np.random.default_rng(0)
    states = (
        rng.uniform(*span, (300, len(law))) if span else rng.normal(size=(300, 2)) @ [[1], [1j]]
    )
    rates = system.truth.predict(states)
    model = pcu.discover(states, derivatives=rates, device=device)
    assert pcu.score(model, system, protocol="derivatives").exact
    np.testing.assert_allclose(model.predict(states), rates, rtol=1e-6, atol=1e-8)


def test_lynx_and_hare_give_lotka_volterra(device):
    model = pcu.discover(pcu.datasets.lynx_hare(), device=device)
    assert model.status == "found"
    assert model.terms.term.tolist() == ["hare", "hare lynx", "lynx", "hare lynx"]
    assert np.sign(model.terms.coefficient).tolist() == [1, -1, -1, 1]


@QUICK
@given(st.lists(st.floats(-6, 6), min_size=4, max_size=4), st.permutations(range(3)))
def test_units_and_order_of_columns_change_no_term(lorenz, logs, order):
    *scales, speed = 10.0 ** np.array(logs)
    frame = pd.DataFrame(lorenz.values[0] * scales, columns=lorenz.names).iloc[:, order]
    model = pcu.discover(frame, 0.01 * speed)
    assert pcu.score(model, LORENZ, coefficient_tolerance=np.inf).exact
    expected = (lorenz.derivatives[0] * scales / speed)[:, order]
    assert (np.abs(model.predict(frame) - expected) <= 1e-5 * expected.std(axis=0)).all()


@QUICK
@given(st.integers(0, 10**6))
def test_random_power_laws(seed):
    rng = np.random.default_rng(seed)
    exponents = np.round(rng.uniform(0.2, 2.5, (2, 3)), 2) * rng.choice([-1, 1], (2, 3))
    exponents *= [[1, 1, 0], [0, 1, 1]]
    states = np.exp(rng.uniform(-1, 1, (200, 3)))

    def law(at):
        return (at[:, None] ** exponents).prod(axis=2) @ [2.0, -0.7]

    fitted = pcu.ProductUnitRegressor().fit(states, law(states))
    assert fitted.model_.n_terms == 2
    np.testing.assert_allclose(fitted.predict(10 * states), law(10 * states), rtol=1e-6)


def test_coarse_clean_samples_buy_no_extra_terms():
    assert pcu.score(pcu.discover(LORENZ.sample(250, dt=0.08, seed=2)), LORENZ).exact


def test_several_runs_of_unequal_length(lorenz):
    runs = np.split(lorenz.values[0], [1, 4, 40, 500])
    assert pcu.score(pcu.discover(runs[::-1], 0.01), LORENZ).exact


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_a_constant_column_is_ordinary(lorenz, level):
    model = pcu.discover(np.c_[lorenz.values[0], np.full(1000, level)], 0.01)
    assert model.status == "found"
    assert [len(terms) for terms in model.equations] == [2, 3, 2, 0]


def test_exact_zeros_are_ordinary():
    t = np.linspace(0, 5, 100)
    model = pcu.discover(np.maximum(1 - t / 4, 0) ** 2, t, names=["h"])
    assert pcu.score(model, pcu.System({x: -0.5 * x**0.5})).exact
    assert model.predict([0.0]) == 0


def test_n_units_caps_each_equation(lorenz):
    model = pcu.discover(lorenz, n_units=2)
    assert max(map(len, model.equations)) == 2
    assert model.status != "found"


def test_runs_repeat_and_leave_global_state_alone():
    data = pcu.systems.lorenz_fract().sample(400, noise=0.01)

    def state():
        seeds = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        return seeds, torch.get_default_dtype(), torch.get_num_threads(), torch.is_grad_enabled()

    before = state()
    assert pcu.discover(data).equations == pcu.discover(data).equations
    assert state() == before


@pytest.mark.parametrize("noise", [0.0, 0.02])
def test_no_tensor_is_made_on_the_default_device(noise):
    system = pcu.systems.lorenz_fract()
    data = system.sample(1500, noise=noise)
    with torch.device("meta"):
        model = pcu.discover(data, device="cpu")
    assert pcu.score(model, system, protocol="noisy").exact


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_cuda_agrees_with_the_cpu():
    data = pcu.systems.lorenz_fract().sample(1000, derivatives=True)
    cpu, cuda = (pcu.discover(data, device=device) for device in ("cpu", "cuda"))
    assert pcu.score(cuda, cpu, exponent_tolerance=1e-8, coefficient_tolerance=1e-8).exact


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, r"no time information.*t=0\.01"),
        ({"t": 1, "order": 0}, "order must be 'auto', 1, 2, 3"),
        ({"t": 1, "n_units": 0}, "n_units must be"),
        ({"t": 1, "device": "mps"}, "device must be"),
        ({"t": 1, "factors": "all"}, "factors must be"),
        ({"t": 1, "method": "sindy"}, "method must be"),
        ({"t": 1, "seed": -1}, "seed must be"),
        ({"t": np.arange(20)[::-1]}, "decreas"),
        ({"t": np.zeros(20)}, "too few points"),
        ({"t": np.arange(7)}, "t has|t:"),
        ({"derivatives": np.ones((20, 3))}, "derivatives"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        pcu.discover(np.random.default_rng(0).random((20, 2)), **arguments)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((3, 2)), "too few points: column 'x0'"),
        (np.ones((5, 3000)), "transpose"),
        (pd.DataFrame({"a": np.arange(9.0), "b": np.nan}), "column 'b'"),
        (pd.DataFrame({"a": np.arange(9.0), "b": np.inf}), "'b'"),
        (pd.DataFrame({"a": np.arange(9.0), "b": "text"}), "'b'"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pcu.discover(data, 1.0)


@pytest.mark.parametrize("seed", [9903, 9942, 9986])
def test_variables_that_change_sign_together_keep_their_plain_product(seed):
    system = pcu.systems.lorenz_fract()
    data = system.sample(3000, derivatives=True, seed=seed)
    rows = np.random.default_rng(seed).choice(3000, 30, replace=False)
    x, rates = data.values[0][rows], data.derivatives[0][rows]
    model = pcu.discover(x, derivatives=rates, names=data.names)
    assert pcu.score(model, system, protocol="derivatives").exact
