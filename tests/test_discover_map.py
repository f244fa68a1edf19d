"""Finding maps whose answer is known."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import pcutools as pcu
from pcutools.model import CycleMap


def orbit(step, start, n):
    x = list(start)
    for _ in range(n):
        x.append(step(x))
    return np.array(x)


def assert_law(model, **laws):
    """Compare with expressions in which x2 stands for x[n-2]."""
    short = {sympy.Symbol(c): sympy.Symbol(c.replace("[n-", "")[:-1]) for c in model.columns}
    assert model.status == "found"
    for name, law in laws.items():
        found = model.to_sympy()[name].subs(short)
        rounded = found.xreplace({c: round(c, 6) for c in found.atoms(sympy.Float)})
        assert sympy.nsimplify(rounded, rational=True) == sympy.sympify(law, rational=True)


def gait(n, seed, *, drift=0.01, noise=0.15):
    rng = np.random.default_rng(seed)
    phase = np.cumsum(2 * np.pi / 47.3 + drift * rng.standard_normal(n))
    shape = [9 + np.sin(2 * phase) + 0.5 * np.cos(3 * phase), np.exp(np.cos(phase))]
    return np.column_stack(shape) + noise * rng.standard_normal((n, 2))


HENON = orbit(lambda s: (1 - 1.4 * s[-1][0] ** 2 + s[-1][1], 0.3 * s[-1][0]), [(0.1, 0.1)], 400)


@settings(max_examples=6, derandomize=True, deadline=None)
@given(st.integers(360, 399), st.integers(-3, 3))
def test_logistic_map_at_any_rate_and_scale(rate, digits):
    r, scale = rate / 100, 10.0**digits
    x = scale * orbit(lambda x: r * x[-1] * (1 - x[-1]), [0.3], 150)
    terms = pcu.discover_map(x).terms
    assert terms["exponent[x0[n-1]]"].tolist() == [1, 2]
    np.testing.assert_allclose(terms.coefficient, [r, -r / scale], rtol=1e-8)


def test_fractional_exponents(device):
    x = orbit(lambda x: 3.1 * x[-1] ** 0.9 - 2.9 * x[-1] ** 2.2, [0.3], 300)
    assert_law(pcu.discover_map(x, names=["x"], device=device), x="3.1*x1**0.9 - 2.9*x1**2.2")


def test_henon_from_short_runs_with_gaps():
    runs = [run.copy() for run in np.split(HENON[:400], 40)]
    runs[3][4, 0] = np.nan
    model = pcu.discover_map(runs, names=["x", "y"], lags=1)
    assert_law(model, x="1 + y1 - 1.4*x1**2", y="0.3*x1")


@pytest.mark.parametrize("method", ["search", "adam"])
def test_henon_from_its_first_variable(method):
    model = pcu.discover_map(HENON[:, 0], names=["x"], method=method)
    assert_law(model, x="1 + 0.3*x2 - 1.4*x1**2")
    assert (model.lags, model.report.method) == ((1, 2), method)


def test_one_far_lag_among_hundreds():
    start = np.random.default_rng(0).uniform(0.2, 0.8, 230)
    x = orbit(lambda x: 0.3 * x[-1] + 2.7 * x[-230] * (1 - x[-230]), start, 1200)
    assert_law(pcu.discover_map(x, names=["x"], lags=300), x="0.3*x1 + 2.7*x230 - 2.7*x230**2")


def test_inputs_are_delayed_and_drive_the_forecast():
    u = np.random.default_rng(1).uniform(-1, 1, 250)
    x = orbit(lambda x: 0.5 * x[-1] - 0.2 * x[-2] * u[len(x) - 1] + u[len(x) - 2] ** 2, [0, 0], 248)
    model = pcu.discover_map(x[:200], names=["x"], inputs={"u": u[:200]})
    assert_law(model, x="0.5*x1 - 0.2*x2*u1 + u2**2")
    np.testing.assert_allclose(model.forecast(x[:200], 50, inputs=u)[:, 0], x[200:], atol=1e-9)


def test_noise_leaves_the_short_law_and_a_band_that_covers():
    rng = np.random.default_rng(2)
    x = orbit(lambda x: 3.7 * x[-1] * (1 - x[-1]) + 0.004 * rng.standard_normal(), [0.3], 600)
    model = pcu.discover_map(x[:300], lags=3)
    np.testing.assert_allclose(model.terms.coefficient, [3.7, -3.7], rtol=0.01)
    assert all(other.report.score > model.report.score for other in model.alternatives)
    inside = []
    for start in range(300, 590, 10):
        lower, upper = model.forecast(x[:start], 10).band()
        inside.append(
            (lower[:, 0] <= x[start : start + 10]) & (x[start : start + 10] <= upper[:, 0])
        )
    assert 0.8 < np.mean(inside) < 0.98


def test_data_that_cannot_decide_says_so():
    assert pcu.discover_map(np.random.default_rng(0).standard_normal(300)).status == "no_law"
    assert pcu.discover_map([0.5, 0.8] * 30).status == "ambiguous"


@pytest.mark.parametrize("seed", range(4))
def test_a_drifting_rhythm_fades_beats_the_mean_and_keeps_its_swing_in_the_members(
    seed,
):
    training, truth = np.split(gait(500, seed), [200])
    model = pcu.discover_map(training)
    result = model.forecast(training, 2000)
    forecast, members = np.asarray(result), result.members
    assert isinstance(model, CycleMap) and model.period == pytest.approx(47.3, rel=0.03)
    assert (abs(forecast - training.mean(axis=0)) < np.ptp(training, axis=0)).all()
    assert (forecast[-200:].std(axis=0) < 0.9 * forecast[:200].std(axis=0)).all()
    np.testing.assert_allclose(members[:, -500:].std(axis=1).mean(axis=0), truth.std(axis=0), 0.1)
    assert ((members.mean(axis=0) - forecast)[:200].std(axis=0) < 0.15 * truth.std(axis=0)).all()
    np.testing.assert_allclose(result.band()[1], np.quantile(members, 0.95, axis=0))
    assert (((forecast[:300] - truth) ** 2).mean(axis=0) < 0.7 * truth.var(axis=0)).all()


def test_a_steady_rhythm_in_two_runs_with_gaps_is_not_faded():
    runs = np.split(gait(500, 0, drift=0, noise=0.2), [230])
    runs[1][40:50] = np.nan
    forecast = pcu.discover_map(runs).forecast(runs[1], 500)
    assert (forecast[:] - gait(1000, 0, drift=0, noise=0)[500:]).std() < 0.1


def test_a_map_without_a_short_formula_gets_bounded_dense_units():
    u = np.random.default_rng(3).uniform(-1, 1, 520)
    x = orbit(lambda x: np.tanh(3 * (0.4 * x[-1] + u[len(x) - 3 : len(x)].sum())), [0] * 3, 517)
    x += 0.01 * np.random.default_rng(4).standard_normal(len(x))
    model = pcu.discover_map(x[:400], inputs=u[:400], lags=3, factors="power")
    forecast = model.forecast(x[:400], 120, inputs=u)[:, 0]
    assert model.status == "ambiguous" and model.shifts
    assert np.mean((forecast - x[400:]) ** 2) < 0.05 * x.var()


@pytest.mark.parametrize("seed", range(2))
def test_a_slow_response_to_an_input_is_judged_and_fitted_over_a_long_run(seed):
    rng = np.random.default_rng(seed)
    u = gaussian_filter1d(rng.standard_normal(1600), 12)
    y = lfilter([0, 0.003], np.poly([0.9, 0.97]), u)
    measured = y + 0.02 * y.std() * rng.standard_normal(len(y))
    model = pcu.discover_map(measured[:800], inputs=u[:800], lags=4, factors="power")
    forecast = model.forecast(measured[:800], 800, inputs=u)[:, 0]
    assert np.sqrt(np.mean((forecast - y[800:]) ** 2)) < 0.15 * y.std()


@pytest.mark.skipif(not os.environ.get("PCUTOOLS_DATA"), reason="PCUTOOLS_DATA is not set")
def test_the_cascaded_tanks_follow_their_pump():
    tanks = pd.read_csv(Path(os.environ["PCUTOOLS_DATA"], "classic", "cascaded_tanks.csv"))
    model = pcu.discover_map(tanks.yEst.to_numpy(), inputs=tanks.uEst.to_numpy())
    history, truth = np.split(tanks.yVal.to_numpy(), [model.memory])
    forecast = model.forecast(history, len(truth), inputs=tanks.uVal.to_numpy())
    assert np.sqrt(np.mean((forecast[:, 0] - truth) ** 2)) < 1


def test_n_units_caps_the_terms_and_seeded_fits_repeat():
    first, second = (pcu.discover_map(gait(200, 0), n_units=2, seed=5) for _ in range(2))
    assert first.equations == second.equations and max(map(len, first.equations)) == 2


@pytest.mark.skipif(not os.environ.get("PCUTOOLS_DATA"), reason="PCUTOOLS_DATA is not set")
def test_a_recorded_walk():
    raw = pcu.datasets.walking("motionsense_3")
    training = raw.crop(100, 105).low_pass(10)
    truth = np.asarray(raw.low_pass(10).crop(105, 108))
    forecast = pcu.discover_map(training).forecast(training, len(truth))
    assert np.mean((forecast[:] - truth) ** 2) < 0.7 * truth.var(axis=0).mean()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lags": 0}, "lags must be a whole number"),
        ({"lags": [1, 2.5]}, "lags must be a whole number"),
        ({"lags": 399}, "too few points for lags=399"),
        ({"t": np.arange(401.0) ** 2}, "needs even ones.*resample"),
        ({"method": "sgd"}, "method must be"),
        ({"inputs": "u"}, "inputs names 'u'"),
    ],
)
def test_bad_arguments_name_their_fix(arguments, message):
    with pytest.raises(ValueError, match=message):
        pcu.discover_map(HENON, **arguments)
