"""Maps as models: forecasts, bands, exports and files."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import pcutools as pcu
from pcutools.model import CycleMap, DelayMap
from pcutools.terms import AbsPower, LogCosine, Power, Term

X0, X1 = Power(0, 1), Power(1, 1)
HENON = DelayMap(
    [[Term(1.0), Term(0.3, (X1,)), Term(-1.4, (Power(0, 2),))]], ["x"], lags=[1, 2], dt=0.5
)
DRIVEN = DelayMap([[Term(0.5, (X0,)), Term(1.0, (X1,))]], ["x"], inputs=["u"], scatter=[0.1])
SHIFTED = DelayMap(
    [[Term(0.4, (LogCosine((0, 1), (1.0, -2.0), 0.3),)), Term(0.1, (Power(1, 0.5),))]],
    ["a <b>$"],
    lags=[1, 3],
    shifts={"a <b>$": 2.5},
)
CYCLE = CycleMap(
    [
        [
            Term(1.0),
            Term(2j, (X0, AbsPower(0, -1))),
            Term(0.5 + 0j, (Power(0, 3), AbsPower(0, -2))),
        ],
        [Term(complex(0.9 * np.exp(0.3j)), (X0, AbsPower(0, -0.2)))],
    ],
    ["z"],
    timing=(1e-3, 1e-6),
    scatter=[0.1],
)
HISTORY = np.sin(0.3 * np.arange(40)) / 4
MAPS = pytest.mark.parametrize("model", [HENON, SHIFTED, CYCLE], ids=["plain", "shifted", "cycle"])


def test_forecast_iterates_the_map_and_continues_the_clock():
    x = [0.1, 0.2]
    for _ in range(12):
        x.append(1 + 0.3 * x[-2] - 1.4 * x[-1] ** 2)
    forecast = HENON.forecast(pcu.Trajectories(x[:2], [7, 7.5], names=["x"]), 12)
    np.testing.assert_allclose(forecast[:, 0], x[2:], rtol=1e-9)
    np.testing.assert_allclose(forecast.times[0], 8 + 0.5 * np.arange(12))
    assert forecast.shape == np.asarray(forecast).shape == (12, 1)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 150), st.integers(1, 30))
def test_a_forecast_can_be_continued_from_its_own_output(first, second):
    whole = SHIFTED.forecast(HISTORY, first + second)[:, 0]
    rest = SHIFTED.forecast(np.r_[HISTORY, whole[:first]], second)[:, 0]
    np.testing.assert_allclose(rest, whole[first:], rtol=1e-12)


def test_inputs_may_follow_the_history_or_cover_it():
    u = np.array([1.0, 2, 3, 4, 5])
    history = pd.DataFrame({"u": u[:2], "x": [0.0, 4]})
    for forecast in (
        DRIVEN.forecast(history, 3, inputs=u[2:]),
        DRIVEN.forecast([0.0, 4], 3, inputs={"u": u}),
        DRIVEN.forecast([0.0, 4], 3, inputs=lambda t: t + 1),
    ):
        np.testing.assert_allclose(forecast[:, 0], [4, 5, 6.5])
    assert DRIVEN.predict({"x": 4.0, "u": 2.0}) == DRIVEN.predict([4.0], inputs=[2.0]) == 4


def test_band_of_a_linear_map_has_the_known_width():
    lower, upper = DRIVEN.forecast([0.0], 60, inputs=0.0).band(0.9)
    assert np.mean((upper - lower)[10:]) == pytest.approx(2 * 1.645 * 0.1 / 0.75**0.5, rel=0.04)


def test_band_of_an_exact_chaotic_map_opens_as_rounding_errors_grow():
    lower, upper = HENON.forecast([0.1, 0.2], 200).band()
    assert (upper - lower)[20] < 1e-8 and (upper - lower)[150:].min() > 1


def test_a_blow_up_warns_once_and_leaves_nan():
    with pytest.warns(RuntimeWarning, match="stopped at step") as caught:
        forecast = HENON.forecast([5.0, 5.0], 50)
    assert len(caught) == 1 and np.isfinite(forecast[0]) and np.isnan(forecast[-1])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(-3.1, 3.1), st.integers(21, 80))
def test_a_cycle_reads_its_phase_from_the_history(phase, length):
    before = np.exp(1j * (phase + 0.3 * np.arange(-length, 0)))
    history = CYCLE.predict(before[:, None])[:, 0].real
    assert CYCLE.state(history)[0] == pytest.approx(np.exp(1j * phase), abs=1e-7)


@MAPS
def test_exports_agree_with_predict_and_the_forecast(model):
    state = model.state(HISTORY)
    expected = model.predict(state)
    assert expected[0] == pytest.approx(model.forecast(HISTORY, 1)[0, 0])
    namespace = {}
    exec(model.to_python(), namespace)
    values = dict(zip(map(sympy.Symbol, model.columns), state, strict=True))
    np.testing.assert_allclose(namespace["rhs"](state), expected)
    np.testing.assert_allclose(model.to_torch()(state).detach(), expected)
    np.testing.assert_allclose(
        [complex(e.subs(values)) for e in model.to_sympy().values()], expected
    )


@MAPS
def test_jacobian_matches_differences(model):
    state = model.state(HISTORY)
    steps = 1e-6 * np.eye(len(state))
    slopes = (model.predict(state + steps) - model.predict(state - steps)).T / 2e-6
    along_real = model.jacobian(state)
    if model is CYCLE:
        along_real = along_real + model.jacobian(state, conjugate=True)
    np.testing.assert_allclose(along_real, slopes, atol=1e-7)


@MAPS
def test_files_and_pickles_keep_forecasts_and_bands(model, tmp_path):
    model.save(tmp_path / "map.json")
    for copy in (pcu.load(tmp_path / "map.json"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), str(copy), copy.dt) == (type(model), str(model), model.dt)
        ours, theirs = (m.forecast(HISTORY, 8) for m in (model, copy))
        np.testing.assert_array_equal([ours, *ours.band()], [theirs, *theirs.band()])


@pytest.mark.parametrize(
    ("model", "field", "value"),
    [(HENON, "lags", [2, 1]), (HENON, "lags", [1]), (HENON, "dt", -1), (CYCLE, "timing", [])],
)
def test_damaged_files_are_refused(model, field, value, tmp_path):
    path = tmp_path / "map.json"
    model.save(path)
    path.write_text(json.dumps({**json.loads(path.read_text()), field: value}))
    with pytest.raises(ValueError, match="damaged"):
        pcu.load(path)


def test_display_shows_lags_shifts_and_real_parts():
    assert str(HENON) == "x[n] = 1 + 0.3 x[n-2] - 1.4 x[n-1]^2"
    assert r"x[n] &= 1 + 0.3\,x[n-2] - 1.4\,x[n-1]^{2}" in HENON.to_latex()
    assert "([a <b>$][n-3] + 2.5)^0.5" in str(SHIFTED)
    assert "<b>" not in SHIFTED._repr_markdown_()
    assert str(CYCLE).startswith("z[n] = Re[1 + 2i zeta[n-1] |zeta[n-1]|^-1")
    assert HENON.terms["exponent[x[n-1]]"].tolist() == [0, 0, 2]


def test_residuals_are_one_step_errors():
    x = HENON.forecast([0.1, 0.2], 20)[:, 0].copy()
    x[-1] += 1
    residuals = np.asarray(HENON.residuals(x))[:, 0]
    np.testing.assert_allclose(residuals, [np.nan] * 2 + [0] * 17 + [1], atol=1e-12)


@MAPS
def test_plots_draw_the_forecast(model):
    forecast = model.forecast(HISTORY, 10)
    lines = {line.get_label(): line for line in forecast.plot(HISTORY).axes[0].lines}
    np.testing.assert_array_equal(lines["forecast"].get_ydata(), forecast[:, 0])
    np.testing.assert_array_equal(lines["measured"].get_xdata(), 40 + np.arange(10))
    assert len(model.plot(HISTORY).axes) == 1 and len(model.plot_residuals(HISTORY).axes) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HENON.simulate([0, 0], [0, 1]), "is a map.*forecast"),
        (lambda: HENON.lyapunov_spectrum([0, 0]), "is a map"),
        (lambda: HENON.fixed_points(), "is a map"),
        (lambda: HENON.plot_phase(HISTORY), "is a map"),
        (lambda: HENON.forecast([0.1], 5), "history has 1 samples, but this map looks back 2"),
        (lambda: HENON.forecast([0.1, np.nan], 5), "history has missing values"),
        (lambda: CYCLE.forecast(HISTORY * np.nan, 5), "history"),
        (lambda: HENON.forecast(np.ones((5, 2)), 5), "history has 2 columns"),
        (lambda: HENON.forecast(pd.DataFrame({"y": HISTORY}), 5), r"history lacks \['x'\]"),
        (lambda: HENON.forecast(pcu.Trajectories(HISTORY, 0.1), 5), r"resample\(dt=0.5\)"),
        (lambda: HENON.forecast(HISTORY, 2.5), "steps must be a whole number"),
        (lambda: HENON.forecast(HISTORY, 2, inputs=[1, 2]), "needs none"),
        (lambda: DRIVEN.forecast(HISTORY, 2), r"inputs lacks \['u'\]"),
        (lambda: DRIVEN.forecast(HISTORY, 2, inputs=[1, 2]), "Give 42 values"),
        (lambda: HENON.forecast(HISTORY, 2).band(90), "level must be between 0 and 1"),
    ],
)
def test_bad_calls_name_their_fix(call, message):
    with pytest.raises(ValueError, match=message):
        call()
