import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit
from scipy.signal import lfilter

import pcutools as pcu

SIR = "S' = -beta*S*I/N; I' = beta*S*I/N - gamma*I; N = 763; S(0) = 760"
SPRING = "x'' = -w2*x - b*x'"
T = np.linspace(0, 20, 400)


def solved(rates, start, t):
    return solve_ivp(rates, (t[0], t[-1]), start, "LSODA", t, rtol=1e-10, atol=1e-12).y.T


def noisy(x, share=0.02, seed=0):
    return x + share * np.std(x, axis=0) * np.random.default_rng(seed).standard_normal(np.shape(x))


def spring(t=T):
    return solved(lambda _, s: [s[1], -4 * s[0] - 0.3 * s[1]], [2, 0], t)


def assert_covers(model, **truth):
    table = model.parameters.loc[list(truth)]
    assert (abs(table.value - list(truth.values())) < 3.5 * table.stderr).all(), model
    assert (table.stderr < 0.2 * table.value.abs()).all(), model


def notes(model):
    return " ".join(model.report.notes)


def test_influenza_with_the_susceptibles_unmeasured():
    model = pcu.fit(pcu.datasets.influenza(), SIR)
    assert model.status == "found"
    assert model.parameters.value.tolist() == pytest.approx([1.791, 0.4552], rel=5e-3)
    assert model.starts.S[0] == 760


def test_values_and_errors_are_those_of_least_squares():
    t = np.linspace(0, 6, 25)
    y = noisy(3 + 5 * np.exp(-0.7 * t))
    values, covariance = curve_fit(lambda t, k, c, x: c + (x - c) * np.exp(-k * t), t, y, [1, 3, 8])
    model = pcu.fit(y, "x' = -k*(x - c)", t, names=["x"], noise="white")
    assert model.parameters.value.to_numpy() == pytest.approx(values[:2], rel=1e-3)
    assert model.covariance.to_numpy() == pytest.approx(covariance[:2, :2], rel=0.01)
    gradient = np.array([values[1], values[0]])
    assert model.derived("k*c").stderr ** 2 == pytest.approx(
        gradient @ covariance[:2, :2] @ gradient, rel=0.02
    )


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(-9, 9), st.floats(-9, 9), st.sampled_from([0, 1e3]))
def test_the_fit_follows_a_change_of_units(log_time, log_size, origin):
    hour, pelt, data = 10**log_time, 10**log_size, pcu.datasets.lynx_hare()
    text = "hare' = a*hare - b*hare*lynx; lynx' = d*hare*lynx - c*lynx"
    t = (np.arange(21) + origin) * hour
    model = pcu.fit(np.array(data) * pelt, text, t, names=data.names, noise="white")
    values = model.parameters.value * hour * [1, pelt, pelt, 1]
    assert values.tolist() == pytest.approx([0.482, 0.0248, 0.0272, 0.914], rel=0.01)


def test_gaps_replicates_and_a_measured_combination():
    t = np.repeat(np.linspace(0, 10, 30), 2)
    a, b = 5 * np.exp(-t), 5 / 0.7 * (np.exp(-0.3 * t) - np.exp(-t))
    table = pd.DataFrame(noisy(np.c_[a, a + 2 * b]), columns=["A", "signal"]).assign(t=t)
    table.loc[::3, "A"] = np.nan
    model = pcu.fit(table, "A' = -k1*A; B' = k1*A - k2*B; signal = A + e*B; B(0) = 0")
    assert_covers(model, k1=1, k2=0.3, e=2)
    assert model.fitted.names == ("A", "signal")
    run = model.simulate({"A": 5}, [0, 1])
    assert run.names == ("A", "B", "signal")
    assert np.array(run)[1, 2] == pytest.approx(5 / np.e + 2 * 5 / 0.7 * 0.3729, rel=0.03)


def test_constants_for_each_run():
    t, capacities = np.linspace(0, 12, 25), [8, 10, 15]
    runs = [noisy(k / (1 + 20 * np.exp(-0.8 * t)), seed=k) for k in capacities]
    model = pcu.fit(runs, "x' = r*x*(1 - x/K)", t, names=["x"], per_run="K")
    assert_covers(model, r=0.8, **{f"K[{i}]": k for i, k in enumerate(capacities)})
    assert model.derived("K").value == pytest.approx(11, rel=0.01)
    assert model.derived("K[2]/K[1]").value == pytest.approx(1.5, rel=0.02)
    assert model.for_run(2).fixed_points().x.max() == pytest.approx(15, rel=0.01)


@pytest.mark.parametrize("held", [False, True])
def test_inputs_are_smooth_or_held_as_the_data_says(held):
    t = np.linspace(0, 30, 150)
    u = np.random.default_rng(1).normal(size=150) if held else np.sin(2 * t) + np.cos(0.7 * t)
    if held:
        x = lfilter([0, 1 - np.exp(-2 * t[1])], [1, -np.exp(-2 * t[1])], u)
    else:
        x = solved(lambda s, x: 2 * (np.sin(2 * s) + np.cos(0.7 * s) - x), [0], t)[:, 0]
    model = pcu.fit(noisy(x), "x' = a*u - k*x", t, names=["x"], inputs={"u": u})
    assert_covers(model, a=2, k=2)
    assert ("held" in notes(model)) == held
    assert np.array(model.simulate([0], t, inputs=u))[:, 0] == pytest.approx(x, abs=0.02)


def test_a_stiff_system():
    def rates(_, s):
        first, second, back = 0.04 * s[0], 3e7 * s[1] ** 2, 1e4 * s[1] * s[2]
        return [back - first, first - second - back, second]

    t = np.r_[0, np.geomspace(1e-4, 1e3, 50)]
    text = "A' = k3*B*C - k1*A; B' = k1*A - k2*B^2 - k3*B*C; C' = k2*B^2; B(0) = 0; C(0) = 0"
    model = pcu.fit(noisy(solved(rates, [1, 0, 0], t)), text, t, names=list("ABC"))
    assert_covers(model, k1=0.04, k2=3e7, k3=1e4)


@pytest.mark.parametrize("noise", ["auto", "white"])
def test_a_chaotic_system_with_a_state_unmeasured(noise):
    data = pcu.systems.lorenz63().sample(3000, noise=0.05, seed=3).select(["x", "z"])
    text = "x' = sigma*(y - x); y' = x*(rho - z) - y; z' = x*y - beta*z"
    model = pcu.fit(data, text, noise=noise)
    assert (model.status, model.report.noise_kind) == ("found", "white")
    assert_covers(model, sigma=10, rho=28, beta=8 / 3)
    assert model.lyapunov_spectrum(duration=60).chaotic


def test_dry_friction_that_sticks():
    x = solved(lambda _, s: [s[1], -4 * s[0] - 0.6 * np.tanh(s[1] / 1e-7)], [2, 0], T)[:, 0]
    assert_covers(pcu.fit(noisy(x), "x'' = -w2*x - f*sign(x')", T, names=["x"]), w2=4, f=0.6)


def test_a_tank_that_runs_empty_stays_so():
    t = np.linspace(0, 10, 80)
    model = pcu.fit(noisy(np.maximum(2 - t / 4, 0) ** 2), "h' = -k*sqrt(h)", t, names=["h"])
    assert_covers(model, k=0.5)
    assert np.array(model.simulate([4], t))[-5:, 0] == pytest.approx(0, abs=1e-9)


def test_the_time_of_a_switch():
    x = np.where(T < 7.3, 1, np.exp(-0.5 * (T - 7.3)))
    assert_covers(pcu.fit(noisy(x), "x' = -k*x*step(t - t0)", T, names=["x"]), k=0.5, t0=7.3)


def test_clean_data_is_fitted_exactly():
    model = pcu.fit(spring()[:, 0], SPRING, T, names=["x"])
    assert (model.status, model.report.notes) == ("found", ())
    assert model.parameters.value.tolist() == pytest.approx([4, 0.3], rel=1e-6)


@pytest.mark.parametrize("share", [0, 0.02])
@pytest.mark.parametrize(
    ("rate", "known"), [("a*b", "a*b"), ("a/b", "a/b"), ("(a + b)", "a + b"), ("a*b/c", "a*b/c")]
)
def test_what_the_data_cannot_determine_is_named(rate, known, share):
    model = pcu.fit(noisy(np.exp(-0.3 * T), share), f"x' = -{rate}*x", T, names=["x"])
    assert model.status == "ambiguous"
    assert f"only {known} = " in notes(model)
    assert np.isinf(model.parameters.stderr).all()
    value, stderr = model.derived(known)
    assert value == pytest.approx(0.3, rel=0.02) and stderr < 0.003


def test_a_saturation_that_is_never_reached_is_ambiguous():
    model = pcu.fit(noisy(np.exp(-0.3 * T)), "x' = -V*x/(K + x)", T, names=["x"])
    assert model.status == "ambiguous"
    assert "'V', 'K', only V/K" in notes(model)


def test_a_parameter_that_is_zero_is_determined():
    model = pcu.fit(noisy(np.cos(2 * T)), "x'' = -w2*(x - c) - b*x'", T, names=["x"])
    assert model.status == "found"


def test_two_stages_in_a_row_can_be_exchanged_unless_a_guess_decides():
    y = noisy(np.exp(-0.2 * T) - np.exp(-1.5 * T))
    text = "G' = -ka*G; C' = ka*G - ke*C; C(0) = 0"
    assert "'ka' and 'ke' exchanged" in notes(pcu.fit(y, text, T, names=["C"]))
    for options in ({"guess": {"ka": 2, "ke": 0.1}}, {"bounds": {"ka": (0.5, None)}}):
        model = pcu.fit(y, text, T, names=["C"], **options)
        assert model.status == "found"
        assert_covers(model, ka=1.5, ke=0.2)


@pytest.mark.parametrize("noise", ["auto", "white"])
@pytest.mark.parametrize("text", ["x' = -k*(x - c)", "x'' = -w2*x", "x' = k"])
def test_a_model_that_does_not_follow_the_data_is_no_law(text, noise):
    assert pcu.fit(noisy(spring()[:, 0]), text, T, names=["x"], noise=noise).status == "no_law"


def test_noise_alone_is_no_law():
    y = np.random.default_rng(0).normal(size=400)
    assert pcu.fit(y, SPRING, T, names=["x"]).status == "no_law"


def test_bounds_hold():
    model = pcu.fit(noisy(spring()[:, 0]), SPRING, T, names=["x"], bounds={"b": (0.31, 1)})
    assert model.parameters.value["b"] == 0.31
    assert "'b' is at a bound" in notes(model)


def test_each_kind_of_noise_is_recognised():
    x, white = spring()[:, 0], np.random.default_rng(0).normal(size=400)
    kicks = lfilter([0, 1], np.poly(np.exp(np.roots([1, 0.3, 4]) * T[1])).real, white[::-1])
    noises = {
        "white": 0.03 * white,
        "relative": 0.1 * x * white,
        "coloured": lfilter([0.015], [1, -0.9], white),
        "process": 0.003 * kicks + 0.01 * white,
    }
    for kind, noise in noises.items():
        model = pcu.fit(x + noise, SPRING, T, names=["x"])
        assert (model.status, model.report.noise_kind) == ("found", kind)
        assert_covers(model, w2=4)


def test_least_squares_allows_for_correlated_residuals():
    x, values, errors = np.exp(-0.3 * T), [], []
    for seed in range(25):
        noise = lfilter([0.01], [1, -0.85], np.random.default_rng(seed).normal(size=450))[50:]
        row = pcu.fit(x + noise, "x' = -k*x", T, names=["x"], noise="white").parameters.loc["k"]
        values.append(row.value)
        errors.append(row.stderr)
    assert 0.7 < np.mean(errors) / np.std(values) < 1.4


@pytest.mark.parametrize(("where", "value"), [(0, 0.0), (399, 0.5), (100, -9999.0)])
def test_a_wild_reading_is_left_out_and_reported(where, value):
    y = noisy(np.exp(-0.3 * T))
    y[where] = value
    model = pcu.fit(y, "x' = -k*x", T, names=["x"])
    assert_covers(model, k=0.3)
    assert model.report.left_out == (("x", 0, T[where], value),)


@pytest.mark.parametrize(
    ("flaw", "size"), [("offset[x]", 0.1), ("drift[x]", 0.005), ("lag[v]", 0.1), ("filter[v]", 0.2)]
)
def test_a_sensors_flaw_is_allowed_for_and_reported(flaw, size):
    def rates(_, s):
        return [s[1], -4 * s[0] - 0.3 * s[1], (s[1] - s[2]) / size]

    x, v, filtered = solved(rates, [2, 0, 0], T).T
    late = np.r_[solved(rates, [2, 0, 0], np.r_[0, -size, -size / 2][[0, 2, 1]])[:0:-1, 1], v[:-2]]
    columns = {
        "offset[x]": (x + size, v),
        "drift[x]": (x + size * T, v),
        "lag[v]": (x, late),
        "filter[v]": (x, filtered),
    }
    model = pcu.fit(
        noisy(np.transpose(columns[flaw])), "x' = v; v' = -w2*x - b*v", T, names=["x", "v"]
    )
    assert_covers(model, w2=4, b=0.3, **{flaw: size})
    assert "The sensor of" in notes(model)


def test_compare_puts_the_true_damping_first():
    x = noisy(solved(lambda _, s: [s[1], -4 * s[0] - 0.1 * s[1] * abs(s[1])], [2, 0], T)[:, 0])
    laws = {"linear": "b*x'", "quadratic": "b*x'|x'|", "both": "b*x'|x'| + c*x'"}
    models = {
        key: pcu.fit(x, f"x'' = -w2*x - ({law})", T, names=["x"]) for key, law in laws.items()
    }
    table = pcu.compare(models)
    assert table.index.tolist() == ["quadratic", "both", "linear"]
    assert table.columns.tolist() == ["parameters", "rms", "score", "weight"]
    assert table.weight.sum() == pytest.approx(1)
    assert table.rms["quadratic"] == pytest.approx(0.02 * x.std(), rel=0.1)


def test_the_evidence_does_not_depend_on_how_a_model_is_written():
    y = noisy(spring()[:, 0])
    texts = [SPRING, "x' = 100*p; p' = -k*x - b*p", "q'' = -w^2*q - q'/tau; x = q"]
    scores = pcu.compare([pcu.fit(y, text, T, names=["x"]) for text in texts]).score
    assert np.ptp(scores) < 0.1


def test_compare_refuses_models_of_different_readings():
    first, second = (pcu.fit(noisy(spring()[:, 0], seed=s), SPRING, T, names=["x"]) for s in (0, 1))
    with pytest.raises(ValueError, match="different readings"):
        pcu.compare([first, second])
    with pytest.raises(ValueError, match="no evidence"):
        pcu.compare([first, pcu.systems.lorenz63().truth])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "pink"}, "noise must be one of"),
        ({"per_run": ["q"]}, "per_run names 'q'"),
        ({"guess": {"w": 1}}, "guess names 'w'"),
        ({"guess": {"b": np.nan}}, "finite number"),
        ({"bounds": {"b": (1, 0)}}, "low < high"),
        ({"bounds": {"b": (0, 1)}, "guess": {"b": 2}}, "outside its bounds"),
        ({"t": None}, "no time information"),
        ({"inputs": {"u": np.full(400, np.nan)}, "equations": "x' = u"}, "has no value"),
        ({"equations": "x' = log(-1 - k^2 - x^2)"}, "cannot be integrated"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        pcu.fit(spring()[:, 0], **{"equations": SPRING, "t": T, "names": ["x"], **options})


def test_as_many_unknowns_as_readings_leave_the_errors_unknown():
    model = pcu.fit([2.0, 1.2, 0.9], "x' = -k*(x - c)", 1.0, names=["x"])
    assert model.status == "ambiguous" and np.isinf(model.parameters.stderr).all()
