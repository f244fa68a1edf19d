"""Maps and the regressor on awkward data: the right law, or a status that says otherwise."""

import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_discover_map import HENON, assert_law, gait, orbit

import pcutools as pcu
from pcutools.terms import Power, Term

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LOGISTIC = orbit(lambda x: 3.9 * x[-1] * (1 - x[-1]), [0.3], 300)
X = np.random.default_rng(0).uniform(0.5, 2, (200, 3))
LAW = pcu.Model(
    [[Term(3.0, (Power(0, 2), Power(1, -1))), Term(0.5, (Power(2, 2),))]],
    ["x0", "x1", "x2"],
    outputs=["y"],
)
Y = LAW.predict(X)[:, 0]


def noisy(x, level=0.01):
    return x + level * x.std(axis=0) * np.random.default_rng(1).standard_normal(x.shape)


def spiked(x, count, size=5.0):
    rng, x = np.random.default_rng(2), x.copy()
    kicks = size * x.std() * rng.choice([-1, 1], count) * rng.uniform(1, 2, count)
    x.flat[rng.choice(x.size, count, replace=False)] += kicks
    return x


def fitted(x, y):
    return pcu.ProductUnitRegressor(factors="power").fit(x, y).model_


def left_out(model):
    return [note for note in model.report.notes if note.startswith("Left out")]


@pytest.mark.parametrize(
    ("x", "scale"),
    [
        (spiked(LOGISTIC, 4), 1),
        (spiked(LOGISTIC, 4, size=0.1), 1),
        (spiked(LOGISTIC, 1, size=1e9), 1),
        (spiked(noisy(LOGISTIC), 4), 1),
        (np.round(255 * LOGISTIC).astype(np.uint8), 255),
        (torch.tensor(LOGISTIC, dtype=torch.float32, requires_grad=True), 1),
        (np.column_stack([noisy(LOGISTIC), np.full(301, 3e12)]), 1),
    ],
    ids=["spikes", "slight spikes", "huge spike", "noisy spikes", "bytes", "tensor", "constant"],
)
def test_the_logistic_map_through_a_poor_sensor(x, scale):
    model = pcu.discover_map(x, lags=3 if x.ndim == 1 else 1)
    terms = model.terms.query("equation == 'x0'")
    assert model.status == "found" and terms["exponent[x0[n-1]]"].tolist() == [1, 2]
    np.testing.assert_allclose(terms.coefficient, [3.9, -3.9 / scale], rtol=0.01)


def test_spikes_in_either_variable_are_reported():
    model = pcu.discover_map(spiked(HENON, 8), names=["x", "y"])
    assert_law(model, x="1 + y1 - 1.4*x1**2", y="0.3*x1")
    assert left_out(model)


def test_kicks_that_the_system_feels_are_no_spikes():
    kicks = iter(spiked(0.01 * np.random.default_rng(3).standard_normal(400), 8, size=50))
    model = pcu.discover_map(orbit(lambda x: 0.9 * x[-1] + next(kicks), [0.0], 400), lags=1)
    assert not left_out(model)


def test_regular_pulses_are_no_spikes():
    pulses = np.tile(np.r_[5, np.zeros(19)], 20)
    forecast = pcu.discover_map(noisy(pulses)).forecast(pulses, 40)
    assert forecast[:, 0].argmax() % 20 == 0 and forecast[:, 0].max() > 2


def test_a_rhythm_with_spikes_and_a_constant_column():
    x = np.column_stack([spiked(gait(400, 0, noise=0.05), 3), np.full(400, 2.0)])
    assert pcu.discover_map(x).period == pytest.approx(47.3, rel=0.03)


def test_a_run_that_comes_to_rest_keeps_the_law_of_its_approach():
    x = orbit(lambda x: 2.6 * x[-1] * (1 - x[-1]), [0.1], 400)
    assert_law(pcu.discover_map(x, names=["x"]), x="2.6*x1 - 2.6*x1**2")


def test_a_law_that_no_polynomial_hints_at():
    x = orbit(lambda x: 0.3 * x[-2] + 3 * np.sin(2 * x[-1]), [0.3, 0.2], 500)
    assert_law(pcu.discover_map(x, names=["x"]), x="0.3*x2 + 3*sin(2*x1)")


@pytest.mark.parametrize(
    "x",
    [
        np.column_stack([LOGISTIC, LOGISTIC]),
        np.full(100, 2.5),
        np.r_[np.zeros(100), 1, np.zeros(100)],
        LOGISTIC + 1e6,
        spiked(LOGISTIC, 20, size=2),
        noisy(LOGISTIC * np.exp(0.7j)),
    ],
    ids=["duplicate", "at rest", "one blip", "far offset", "many spikes", "on a ray"],
)
def test_a_map_that_is_not_the_law_is_not_called_found(x):
    assert pcu.discover_map(x, lags=1, n_units=4, factors="power").status != "found"


def test_a_map_through_a_saturated_sensor():
    model = pcu.discover_map(np.minimum(LOGISTIC, 0.93))
    assert model.terms["coefficient"].tolist() == pytest.approx([3.9, -3.9])
    assert "at saturation" in str(model)


def test_three_points_are_too_few_for_a_map():
    with pytest.raises(ValueError, match="too few points"):
        pcu.discover_map(LOGISTIC[:3])


@pytest.mark.parametrize(
    ("x", "y", "dropped"),
    [
        (X, spiked(Y, 4), "4 row(s) that lie far"),
        (X, spiked(Y, 1, size=1e9), "1 row(s) that lie far"),
        (X, spiked(noisy(Y), 4), "4 row(s) that lie far"),
        (spiked(X, 3), Y, "3 row(s) that lie far"),
        (X, np.minimum(Y, np.sort(Y)[-31:-29].mean()), "30 row(s) that hold a highest"),
        (np.minimum(X, 1.8), Y, "saturated"),
        (np.round(X, 2), np.round(Y, 1), ""),
        (X.astype(np.float32), Y.astype(np.float32), ""),
        (torch.tensor(X, requires_grad=True), torch.tensor(Y), ""),
    ],
    ids=["spikes", "huge", "noisy", "in X", "clipped", "clipped X", "rounded", "single", "tensor"],
)
def test_a_regression_through_a_poor_sensor(x, y, dropped):
    model = fitted(x, y)
    assert pcu.score(model, LAW).exact
    assert dropped in left_out(model)[0] if dropped else not left_out(model)


def test_rare_large_values_that_obey_the_law_stay_in():
    x = X.copy()
    x[:3, 2] = 30, 50, 80
    model = fitted(x, LAW.predict(x)[:, 0] * (1 + 1e-9 * np.random.default_rng(0).random(200)))
    assert pcu.score(model, LAW).exact and not left_out(model)


def test_a_narrow_peak_is_not_dropped_as_spikes():
    x = np.linspace(1, 3, 200)[:, None]
    y = noisy(x[:, 0] ** 2) + 5 * np.exp(-(((x[:, 0] - 2) / 0.03) ** 2))
    assert not left_out(fitted(x, y))


def test_integers_and_a_constant_column():
    x = np.column_stack([np.random.default_rng(0).integers(1, 20, (100, 2)), np.full(100, 7)])
    assert str(fitted(x, x[:, 0] * x[:, 1] ** 2)).startswith("y = x0 x1^2\n")


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.column_stack([X, X[:, 0]]), Y),
        (np.ones_like(X), Y),
        (X[:3], Y[:3]),
        (np.tile(X[:4, :1], (50, 1)), np.tile(Y[:4], 50)),
    ],
    ids=["duplicate", "all constant", "three points", "four points repeated"],
)
def test_a_regression_that_the_data_cannot_decide_says_so(x, y):
    assert fitted(x, y).status != "found"


SCALES = st.lists(st.floats(-12, 12).map(lambda power: 10.0**power), min_size=4, max_size=4)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.permutations(range(3)), SCALES)
def test_order_and_units_change_nothing_else_in_a_regression(order, scales):
    model = fitted((X * scales[:3])[:, order], Y * scales[3])
    assert (model.status, model.n_terms) == ("found", 2)
    beyond = 3 * X[:10]
    values = model.predict((beyond * scales[:3])[:, order])
    np.testing.assert_allclose(values / scales[3], LAW.predict(beyond), rtol=1e-7)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.permutations(range(3)), SCALES, st.booleans())
def test_order_and_units_change_nothing_else_in_a_map(order, scales, with_spikes):
    clean = np.column_stack([HENON[:301], LOGISTIC])
    x = ((spiked(clean, 3) if with_spikes else clean) * scales[:3])[:, order]
    model = pcu.discover_map(x[:290])
    assert (model.status, model.n_terms, model.lags) == ("found", 6, (1,))
    history, future = np.split((clean * scales[:3])[:, order], [291])
    np.testing.assert_allclose(model.forecast(history, 10), future, rtol=1e-6)


def test_a_spike_in_every_twentieth_of_many_rows():
    x = np.random.default_rng(0).uniform(0.5, 2, (100_000, 3))
    y = LAW.predict(x)[:, 0]
    y[::20] += 50
    model = fitted(x, y)
    assert pcu.score(model, LAW).exact and "5000 row(s)" in left_out(model)[0]


def test_a_finely_sampled_rhythm_is_forecast():
    wave = np.exp(np.cos(2 * np.pi * np.arange(104_000) / 4000))
    history = noisy(wave[:100_000], 0.1)
    forecast = pcu.discover_map(history).forecast(history, 4000)
    assert np.abs(forecast[:, 0] - wave[100_000:]).max() < 0.05


def test_a_long_series_takes_a_bounded_multiple_of_its_own_memory():
    x = np.tile(LOGISTIC, (1000, 1))
    tracemalloc.start()
    model = pcu.discover_map(np.column_stack([x, np.full(1000, np.nan)]).ravel(), names=["x"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_law(model, x="3.9*x1 - 3.9*x1**2")
    assert peak < 40 * x.nbytes
