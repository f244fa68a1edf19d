"""Discovery by the evidence, on the faults of real recordings."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import pcutools as pcu

T = np.linspace(0, 20, 400)


def solved(rates, start, t=T):
    return solve_ivp(rates, (t[0], t[-1]), start, "LSODA", t, rtol=1e-10, atol=1e-12).y.T


def noisy(x, share=0.02, seed=0):
    return x + share * np.std(x, axis=0) * np.random.default_rng(seed).standard_normal(np.shape(x))


def spring(t=T):
    return solved(lambda _, s: [s[1], -4 * s[0] - 0.3 * s[1]], [2, 0], t)


def terms(model):
    return list(zip(model.terms.equation, model.terms.term, strict=True))


def assert_law(model, law, status="found"):
    """`law` maps (equation, term) to the true coefficient."""
    assert (sorted(terms(model)), model.status) == (sorted(law), status), model
    misses = abs(model.terms.coefficient - [law[key] for key in terms(model)])
    assert (misses <= 3.5 * model.terms.stderr + 1e-6).all(), model.terms


SPRING = {("x", "v"): 1, ("v", "x"): -4, ("v", "v"): -0.3}


@pytest.mark.parametrize("share", [0, 0.02])
def test_the_order_is_chosen(share):
    model = pcu.discover(noisy(spring()[:, 0], share), T, names=["x"])
    assert_law(model, {("x", "x"): -4, ("x", "x'"): -0.3})
    assert pcu.discover(noisy(np.exp(-0.3 * T), share), T).order == 1
    assert pcu.discover(noisy(spring()[:, 0], share), T, order=1).status == "no_law"


def test_the_display_gives_the_miss_beside_the_noise():
    text = str(pcu.discover(noisy(spring()[:, 0]), T, names=["x"]))
    assert "RMS error of the simulation, on 400 samples: x 0.012" in text
    assert "Noise (white): x ± 0.012" in text


def test_a_rest_before_a_step_is_no_stuck_sensor():
    t = np.arange(600) / 100
    x, u = np.where(t < 1, 0, 1 - np.exp(1 - t)), 1.0 * (t >= 1)
    model = pcu.discover(x, t, names=["x"], inputs={"u": u})
    assert str(model).startswith("x' = -x + u\n") and "Left out" not in str(model)


def test_an_input_that_steps_at_the_samples():
    u = np.random.default_rng(1).normal(size=40).repeat(10)
    x = lfilter([0, 1 - np.exp(-2 * T[1])], [1, -np.exp(-2 * T[1])], u)
    model = pcu.discover(noisy(x), T, names=["x"], inputs={"u": u})
    assert_law(model, {("x", "x"): -2, ("x", "u"): 2})


def test_an_input_with_noise():
    u = np.sin(1.3 * T) + np.cos(3.1 * T)
    x = solved(lambda t, x: 2 * (np.sin(1.3 * t) + np.cos(3.1 * t) - x), [0])
    model = pcu.discover(noisy(x), T, names=["x"], inputs={"u": noisy(u, 0.2, 1)})
    assert_law(model, {("x", "x"): -2, ("x", "u"): 2})


@pytest.mark.parametrize(("where", "value"), [(0, 0.0), (199, 0.5)])
def test_a_wild_reading_at_either_end(where, value):
    t = np.linspace(0, 10, 200)
    a = noisy(np.exp(-0.5 * t))
    a[where] = value
    model = pcu.discover(a, t, names=["a"])
    assert_law(model, {("a", "a"): -0.5})
    assert model.report.left_out == (("a", 0, t[where], value),)


def test_a_velocity_made_by_differencing_is_no_evidence():
    x = noisy(spring()[:, 0], 0.001)
    model = pcu.discover(np.c_[x[:-1], np.diff(x) / T[1]], T[:-1], names=["x", "v"])
    assert_law(model, SPRING)
    assert "'v' was computed by differencing 'x'" in str(model)


def test_ten_exact_points():
    t = np.linspace(0, 1, 10)
    model = pcu.discover((2 * t - 1) ** 2, t, names=["x"], inputs="t")
    assert_law(model, {("x", "1"): -4, ("x", "t"): 8})


def test_a_second_order_reaction_from_seven_readings():
    t, a = [0, 0, 10, 26, 44, 70, 120], [0.054, 0.054, 0.044, 0.034, 0.027, 0.020, 0.014]
    model = pcu.discover(a, t, names=["a"])
    assert terms(model) == [("a", "a^2")]
    assert model.terms.coefficient[0] == pytest.approx(-0.43, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_many_short_noisy_runs(seed):
    rng, t = np.random.default_rng(seed), np.linspace(0, 24, 20)
    runs = [1 / (1 + (1 / x - 1) * np.exp(-t)) for x in rng.uniform(0.02, 0.6, 100)]
    model = pcu.discover([x + 0.1 * rng.normal(size=20) for x in runs], t, names=["x"])
    assert terms(model) == [("x", "x"), ("x", "x^2")]


def test_a_thermometers_scale_does_not_change_the_law():
    t = np.array([4, 5, 7, 12, 14, 16, 20, 24, 28, 31, 34, 37.5, 41])
    fahrenheit = np.round(106 + 20 * np.exp(-0.041 * (t - 4)))
    scales = [fahrenheit, (fahrenheit - 32) / 1.8, (fahrenheit + 459.67) / 1.8, fahrenheit - 60]
    for degrees in scales:
        assert terms(pcu.discover(degrees, t, names=["T"])) == [("T", "1"), ("T", "T")]


@pytest.mark.parametrize("seed", range(3))
def test_a_law_outside_the_family_is_doubted(seed):
    t = np.linspace(0, 3, 60)
    x = solved(lambda _, x: -np.tan(x), [1.3], t)
    assert pcu.discover(noisy(x, 0.01, seed), t).status != "found"


@pytest.mark.parametrize("level", [0.01, 0.03])
@pytest.mark.parametrize("seed", range(3))
def test_an_exponent_near_one_is_freed_or_allowed_for(seed, level):
    t = np.linspace(0, 10, 60)
    model = pcu.discover(noisy(solved(lambda _, a: -0.5 * a**1.1, [10], t), level, seed), t)
    if model.status == "ambiguous":
        model = next(m for m in (model, *model.alternatives) if m.n_terms == 1)
    (term,) = model.equations[0]
    (power,) = term.factors
    assert abs((power.estimate or power.exponent) - 1.1) < 3 * power.stderr
    if power.estimate and abs(power.estimate - 1) > 2 * power.stderr:
        assert abs(term.coefficient + 0.5) < 3 * term.stderr


@pytest.mark.parametrize("lag", [1, 3])
def test_a_channel_that_lags(lag):
    x, v = spring().T
    model = pcu.discover(noisy(np.c_[x[lag:], v[:-lag]]), T[lag:], names=["x", "v"])
    assert_law(model, SPRING)
    assert model.parameters.value["lag[v]"] == pytest.approx(lag * T[1], rel=0.05)


def test_a_channel_that_drifts():
    t = np.linspace(0, 12, 400)
    x = 10 / (1 + 32 * np.exp(-0.8 * t))
    model = pcu.discover(noisy(x) + np.linspace(0, 0.1, 400) * x.std(), t, names=["x"])
    assert_law(model, {("x", "x"): 0.8, ("x", "x^2"): -0.08})
    assert "x drifts" in str(model)


def test_a_constant_that_changes_part_of_the_way():
    x = solved(lambda t, s: [s[1], -4 * s[0] - (0.3 if t < 7 else 0.45) * s[1]], [2, 0])
    model = pcu.discover(noisy(x), T, names=["x", "v"])
    assert_law(model, SPRING, "ambiguous")
    assert model.report.verdicts == ("found", "ambiguous")
    assert "The law holds until t = " in str(model)


def test_a_law_that_holds_only_after_a_lead_in():
    x = np.r_[np.linspace(0, 2, 60) ** 2 / 2, np.full(60, 2), spring()[:, 0]]
    model = pcu.discover(noisy(x), T[1], names=["x"])
    assert_law(model, {("x", "x"): -4, ("x", "x'"): -0.3})
    assert "holds from t = " in str(model)
    assert model.data.times[0][0] == pytest.approx(6, abs=0.5)


def test_the_peaks_of_a_coarse_recording_are_no_spikes():
    t = np.arange(60) * 1.73
    x = solved(lambda _, s: [s[1], 1.5 * (1 - s[0] ** 2) * s[1] - s[0]], [0.5, 0], t)
    model = pcu.discover(noisy(x), t, names=["x", "v"])
    assert (model.n_terms, model.report.left_out) == (4, ())


def test_a_raw_export_has_a_verdict_for_each_channel():
    rng = np.random.default_rng(0)
    sway = lfilter([0.02], [1, -0.98], rng.normal(size=400))
    table = pd.DataFrame({"t": T, "ax": sway, "ay": noisy(spring()[:, 0])})
    table["total"] = np.hypot(table.ax, table.ay)
    model = pcu.discover(table)
    assert (model.names, model.report.verdicts) == (("ax", "ay"), ("no_law", "found"))
    assert terms(model) == [("ay", "ay"), ("ay", "ay'")] and "'total' is the magnitude" in str(
        model
    )
    assert model.plot().axes and model.simulate([0, 2, 0], T).names == ("ax", "ay", "ay'")


def test_each_alternative_has_its_own_errors_weight_and_status():
    model = pcu.discover(noisy(spring()), T, names=["x", "v"])
    others = sorted(model.alternatives, key=lambda other: other.report.score)
    assert model.report.score < others[0].report.score
    assert all((other.terms.stderr > 0).all() for other in others)
    assert sum(m.report.weight for m in (model, *others)) == pytest.approx(1, abs=0.1)
    assert all(other.status != "found" and "as well" not in str(other) for other in others)
    assert pcu.compare([model, *others]).score[0] < pcu.compare(others).score.max()


def test_the_largest_row_of_a_small_table_is_wrong():
    x = np.linspace(1, 5, 30)
    y = 2 * x**2 * np.r_[np.ones(29), 1.5]
    assert str(pcu.ProductUnitRegressor().fit(x[:, None], y).model_).startswith("y = 2 x0^2\n")


def test_a_plain_mapping_is_one_constraint_for_all():
    data = pcu.datasets.lynx_hare()
    model = pcu.discover(data, constraints={"forbid_variables": ["lynx"]})
    assert "exponent[lynx]" not in model.terms
    with pytest.raises(TypeError, match="validate"):
        pcu.score(model, data)


def test_a_forced_law_is_not_taken_for_its_own_derivative():
    x, y, t = sympy.symbols("x y t")
    system = pcu.System({x: y, y: x - x**3 - 0.3 * y + 0.3 * sympy.cos(1.2 * t)}, dt=0.02)
    data = system.sample(5000, x0=[1, 0], noise=0.01)
    assert pcu.score(pcu.discover(data, inputs="t"), system).exact


def test_two_ways_to_write_a_saturation_are_no_rivals():
    x, y = sympy.symbols("x y")
    eaten = x * y / (2 + x)
    system = pcu.System({x: x - x**2 / 10 - eaten, y: 2 * eaten - y}, dt=0.02)
    data = system.sample(4000, n_trajectories=2, x0=[[1, 2.5], [6, 0.5]], noise=0.01)
    assert pcu.score(pcu.discover(data), system).exact


def test_a_dense_record_is_used_over_its_whole_length():
    t = np.linspace(0, 20, 600_000)
    model = pcu.discover(noisy(np.exp(-0.15 * t) * np.cos(2 * t)), t, names=["x"])
    assert_law(model, {("x", "x"): -4.0225, ("x", "x'"): -0.3})
    assert "30,000 of the 600,000 samples, up to t = 19.99" in str(model)


def test_a_law_without_damping_shows_none():
    model = pcu.discover(noisy(np.c_[np.cos(2 * T), np.sin(2 * T)]), T)
    assert "damping ratio: 0." in str(model)


def test_slow_noise_buys_no_constant():
    for seed in range(3):
        white = np.random.default_rng(seed).normal(size=(900, 2))
        noise = lfilter([0.14], [1, -0.99], white, axis=0)[500:]
        model = pcu.discover(spring() + 0.02 * spring().std(axis=0) * noise, T, names=["x", "v"])
        assert_law(model, SPRING)


def test_a_forecast_that_chaos_spoils_does_not_count_against_the_law():
    system = pcu.systems.lorenz_fract()
    model = pcu.discover(system.sample(3000, noise=0.05, seed=20))
    assert pcu.score(model, system, protocol="noisy").exact


def test_two_terms_of_one_form():
    x, t = sympy.symbols("x t")
    system = pcu.System({x: -x + sympy.cos(1.3 * t) + 0.8 * sympy.cos(3.1 * t)}, dt=0.05)
    model = pcu.discover(system.sample(600, x0=[1], noise=0.01), inputs="t")
    assert pcu.score(model, system).exact, model


def test_averaging_precise_readings_adds_no_terms():
    t = np.arange(2000) * 0.02
    x = solved(lambda _, s: [s[1], 2 * (1 - s[0] ** 2) * s[1] - s[0]], [1, 1], t)
    model = pcu.discover(noisy(x, 3e-4), t, names=["x", "v"])
    assert_law(model, {("x", "v"): 1, ("v", "x"): -1, ("v", "v"): 2, ("v", "x^2 v"): -2})


@pytest.mark.parametrize("seed", range(3))
def test_an_outbreak_whose_first_readings_are_lost_in_noise(seed):
    t = np.linspace(0, 60, 1000)
    infected = solved(lambda _, s: [-0.5 * s[0] * s[1], (0.5 * s[0] - 0.1) * s[1]], [1, 0.004], t)
    model = pcu.discover(noisy(infected[:, 1], 0.01, seed), t, names=["y"])
    assert_law(model, {("y", "y^2"): -0.05, ("y", "y y'"): -0.5, ("y", "y^-1 y'^2"): 1})


def test_constants_by_run_do_not_hide_one_nonlinear_law():
    t = np.linspace(0, 10, 500)

    def laser(_, s):
        return [0.1 * (s[1] - s[0]), 0.21 * (s[0] * s[2] - s[1]), 1.4 - 0.34 * s[2] - s[0] * s[1]]

    starts = [1.3, 1.1, 0.89], [0.89, 1.3, 1.1]
    runs = [noisy(solved(laser, start, t), 0.02, seed) for seed, start in enumerate(starts)]
    model = pcu.discover(runs, t, names=["x", "y", "z"])
    assert {("y", "x z"), ("z", "x y")} <= {*terms(model)} and model.n_terms == 7


def test_thinning_a_long_record_aliases_nothing():
    t = np.arange(600_000) * 0.08  # every twentieth sample is half a period apart
    model = pcu.discover(noisy(np.c_[np.cos(2 * t), np.sin(2 * t)]), t, names=["x", "v"])
    assert_law(model, {("x", "v"): -2, ("v", "x"): 2})


@pytest.mark.parametrize("seed", range(3))
def test_two_time_constants_are_not_found_as_one_nonlinear_decay(seed):
    t = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8])
    level = 2.5 * np.exp(-1.6 * t) + 0.5 * np.exp(-0.25 * t)
    model = pcu.discover(level * (1 + 0.02 * np.random.default_rng(seed).normal(size=14)), t)
    assert model.order == 2 or model.status != "found"


def test_one_bent_decay_is_doubted_and_two_starts_settle_it():
    t = np.linspace(0, 6, 80)
    runs = [noisy(solved(lambda _, x: -0.5 * x - x**2, [x0], t), 0.003, x0) for x0 in (3, 1)]
    assert "second time constant" in str(pcu.discover(runs[0], t))
    assert_law(pcu.discover(runs, t, names=["x"]), {("x", "x"): -0.5, ("x", "x^2"): -1})


def test_errors_allow_for_a_lag_that_other_constants_would_hide():
    def chain(_, s):
        return [-s[0], s[0] - 0.4 * s[1]]

    t = np.linspace(0, 8, 400)
    x = solved(chain, [1, 0.2], t)
    model = pcu.discover(noisy(np.c_[x[3:, 0], x[:-3, 1]]), t[3:], names=["a", "b"])
    assert_law(model, {("a", "a"): -1, ("b", "a"): 1, ("b", "b"): -0.4})


def test_process_noise_that_grows_with_the_amount():
    rng, t, x = np.random.default_rng(0), np.linspace(0, 12, 400), [0.1]
    for kick in rng.normal(size=399):
        x.append(x[-1] * np.exp((1 - x[-1] / 10) * t[1] + 0.05 * t[1] ** 0.5 * kick))
    model = pcu.discover(noisy(np.array(x), 0.005), t, names=["x"])
    assert_law(model, {("x", "x"): 1, ("x", "x^2"): -0.1}, model.status)
    assert model.report.noise_kind == "process"


def test_a_law_for_a_function_of_a_variable_is_doubted():
    x = spring()
    x[:, 0] += 0.15 * x[:, 0] ** 2
    linear = {"x": {"forbid_variables": ["x"]}, "v": {"require": ["x", "v"]}}
    runs = [noisy(x, seed=seed) for seed in range(2)]
    model = pcu.discover(runs, T, names=["x", "v"], order=1, n_units=2, constraints=linear)
    assert model.status != "found" and "some function of 'x'" in str(model)


@pytest.mark.parametrize("seed", range(8))
def test_slow_noise_does_not_pass_a_curve_off_as_a_line(seed):
    t, rng = np.linspace(0, 6, 600), np.random.default_rng(seed)
    slow = lfilter([0.05], [1, -0.995], rng.normal(size=600))
    model = pcu.discover((3 - 0.3 * t) ** 2 + slow + 0.01 * rng.normal(size=600), t, names=["h"])
    assert terms(model) != [("h", "1")] or model.status != "found"


@pytest.mark.parametrize("seed", range(3))
def test_a_second_stage_of_heating_is_not_found_to_be_the_sensors(seed):
    t = np.linspace(0, 800, 300)
    heat = solved(lambda _, s: [(55 - s[0]) / 140, (s[0] - s[1]) / 20], [21, 21], t)[:, 1]
    model = pcu.discover(noisy(heat, 0.03, seed), t)
    assert model.order == 2 or model.status != "found"


VAN_DER_POL = {("x", "v"): 1, ("v", "x"): -1, ("v", "v"): 2, ("v", "x^2 v"): -2}


def van_der_pol(start):
    t = np.arange(2000) * 0.02
    return solved(lambda _, s: [s[1], 2 * (1 - s[0] ** 2) * s[1] - s[0]], start, t)


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_a_sensors_limit_cuts_off_biases_nothing(seed):
    x = noisy(van_der_pol([-2.5, -0.75]), seed=seed)
    model = pcu.discover(np.minimum(x, np.quantile(x, 0.9, axis=0)), 0.02, names=["x", "v"])
    assert_law(model, VAN_DER_POL)


@pytest.mark.parametrize("levels", [32, 40])
def test_a_limit_cycle_gets_its_law_of_first_order(levels):
    x = van_der_pol([-2.46390392, -0.74976847])
    step = np.ptp(x, axis=0) / levels
    model = pcu.discover(np.round(x / step) * step, 0.02, names=["x", "v"])
    assert sorted(terms(model)) == sorted(VAN_DER_POL)
