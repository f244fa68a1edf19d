"""Hostile but honest data for `discover`: the right law, or a status that says it cannot."""

import numpy as np
import pytest
import sympy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pcutools as pcu
from pcutools.search import _differences
from pcutools.search._grid import Grid
from pcutools.search._recording import Recording
from pcutools.search._whitening import Whitening

x, y = sympy.symbols("x y")
VAN_DER_POL = pcu.System({x: y, y: 2 * (1 - x**2) * y - x}, dt=0.02)
DATA = VAN_DER_POL.sample(1200, x0=[1.0, 0.5], derivatives=True)
VALUES, RATES = DATA.values[0], DATA.derivatives[0]


def exact(model, truth=VAN_DER_POL):
    return pcu.score(model, truth, protocol="noisy").exact


def noisy(values, level=0.02):
    return values + level * values.std(axis=0) * np.random.default_rng(0).normal(size=values.shape)


def spikes(values):
    rng = np.random.default_rng(1)
    wrong = 5 * values.std(axis=0) * rng.normal(size=values.shape)
    return np.where(rng.random(values.shape) < 0.02, wrong, values)


def error_codes(values):
    values = values.copy()
    values[100:106, 0] = values[200:204, 1] = -9999
    return values


def stuck(values):
    values = values.copy()
    values[300:380, 0] = values[300, 0]
    return values


def saturated(values):
    return np.minimum(values, np.quantile(values, 0.9, axis=0))


@pytest.mark.parametrize("fault", [spikes, error_codes, stuck, saturated])
@pytest.mark.parametrize("level", [0, 0.02])
def test_a_faulty_sensor(fault, level):
    model = pcu.discover(fault(noisy(VALUES, level)), 0.02)
    assert exact(model)
    assert (fault is spikes and not level) or "Left out" in str(model)


@pytest.mark.parametrize("fault", [spikes, error_codes, saturated])
def test_faults_beside_given_derivatives(fault):
    values, rates = VALUES[::3], RATES[::3]
    for model in (
        pcu.discover(fault(values), derivatives=rates),
        pcu.discover(values, derivatives=fault(noisy(rates))),
    ):
        assert exact(model)
        assert "Left out" in str(model)


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: np.round(v * 30).astype(np.int8),
        lambda v: v.astype(np.float32),
        lambda v: torch.tensor(v, dtype=torch.float32, requires_grad=True),
        lambda v: noisy(v) * [1e-12, 1e12],
    ],
    ids=["int8", "float32", "tensor", "1e-12 to 1e12"],
)
def test_types_and_sizes(convert):
    model = pcu.discover(convert(VALUES), 0.02)
    assert model.status == "found"
    assert pcu.score(model, VAN_DER_POL, protocol="noisy").same_terms


def test_a_duplicated_column_and_a_fixed_point_decide_nothing():
    assert pcu.discover(np.c_[VALUES, VALUES[:, 0]], 0.02).status == "ambiguous"
    assert pcu.discover(np.tile([1.0, 2.0], (200, 1)), 0.02).status == "no_law"


def test_a_fast_mode_that_no_sample_shows_is_not_ignored():
    system = pcu.System({x: -0.5 * x + 0.2 * y, y: 800 * x - 1000 * y})
    data = system.truth.simulate([1.0, 3.0], np.linspace(0, 8, 800), rtol=1e-11)
    assert pcu.discover(data).status == "ambiguous"


def test_noisy_samples_at_growing_steps():
    system = pcu.System({x: -x * y, y: -0.5 * y**2})
    t = np.geomspace(0.01, 1000, 150)
    runs = [np.asarray(system.truth.simulate(start, t)) for start in ([1, 3], [4, 0.5], [2, 20])]
    rng = np.random.default_rng(0)
    assert exact(pcu.discover([r * rng.normal(1, 0.01, r.shape) for r in runs], t), system)


def test_relative_noise_over_many_decades():
    rng = np.random.default_rng(0)
    values = 10 ** rng.uniform(-12, 12, (300, 1))
    model = pcu.discover(values, derivatives=2 * values**0.7 * rng.normal(1, 0.01, values.shape))
    assert exact(model, pcu.System({x: 2 * x**0.7}))


def test_products_are_screened_among_many_variables():
    v = np.random.default_rng(0).normal(size=(600, 70))
    rates = (np.roll(v, -1, 1) - np.roll(v, 2, 1)) * np.roll(v, 1, 1) - v + 8
    model = pcu.discover(v, derivatives=rates)
    assert (model.status, {len(terms) for terms in model.equations}) == ("found", {4})
    assert model.predict(v) == pytest.approx(rates)


def test_too_many_noisy_states_are_refused():
    with pytest.raises(ValueError, match="41 states, and the limit for such data is 40"):
        pcu.discover(np.random.default_rng(0).normal(size=(500, 41)), 0.1)


def test_a_long_clean_recording_is_used_in_stretches(monkeypatch):
    monkeypatch.setattr(_differences, "_MOST_ENTRIES", 900)
    recording = Recording.of(DATA.times, DATA.values, 2)
    assert len(_differences.clean_problem(recording, 1).x) <= 460
    assert exact(pcu.discover(DATA))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(3, 60), st.integers(1, 3), st.booleans())
def test_many_columns_are_whitened_like_one(nodes, states, is_complex):
    rng, index = np.random.default_rng(nodes), np.arange(nodes)
    jacobian = rng.normal(size=(nodes, states, states)) * (1 + 1j if is_complex else 1)
    grid = Grid(0.1, 0.1 * index, 0 * index, 1.0 * index)
    whitening = Whitening(grid, jacobian, np.ones((nodes, states)), np.ones((nodes - 1, states)))
    columns = rng.normal(size=((nodes - 1) * states, 50)).astype(jacobian.dtype)
    for solve in (whitening.whiten, whitening.weigh):
        assert solve(columns)[:, :2] == pytest.approx(solve(columns[:, :2]))
