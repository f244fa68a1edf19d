"""Simulation against closed-form solutions, and on laws that trouble a solver."""

import numpy as np
import pandas as pd
import pytest
import sympy

from pcutools.experiments import System
from pcutools.model import Model
from pcutools.terms import Power, Term

pytestmark = pytest.mark.filterwarnings("error")
x, v, z, time = sympy.symbols("x v z t")
T = np.linspace(0, 3, 301)


def simulate(equations, x0, t=T, **options):
    return np.asarray(System(equations).truth.simulate(x0, t, **options))


def integrator(*inputs):
    """x' = u₁ + 2·u₂ + …"""
    terms = [Term(float(j), (Power(j, 1),)) for j in range(1, len(inputs) + 1)]
    return Model([terms], ["x"], inputs=inputs)


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
@pytest.mark.parametrize("rate", [1e-9, 1, 1e9])
def test_accuracy_does_not_depend_on_units(size, rate):
    result = simulate({x: rate * size**2 * v, v: -rate / size**2 * x}, [size, 0], T / rate)
    np.testing.assert_allclose(result * [1 / size, size], np.c_[np.cos(T), -np.sin(T)], atol=1e-8)


def test_second_order_returns_positions_then_velocities():
    model = Model([[Term(-1.0, (Power(0, 1),))]], ["x"], order=2, units={"x": "m"})
    result = model.simulate({"x'": 1, "x": 0}, T + 1.7e9)
    assert (result.names, result.units) == (("x", "x'"), {"x": "m"})
    np.testing.assert_allclose(result, np.c_[np.sin(T), np.cos(T)], atol=1e-6)


def test_complex_state_reaches_the_stuart_landau_cycle():
    result = simulate({z: (1 + 2j) * z - (1 + 0.5j) * z * abs(z) ** 2}, [0.1], [0, 20, 21])[:, 0]
    assert abs(result[1]) == pytest.approx(1)
    assert result[2] / result[1] == pytest.approx(np.exp(1.5j))


@pytest.mark.parametrize(
    "inputs",
    [np.cos, np.cos(T), np.cos(T)[:, None], {"u": np.cos}, pd.DataFrame({"u": np.cos(T), "w": T})],
)
def test_every_form_of_input(inputs):
    result = integrator("u", "t").simulate([0], T, inputs=inputs)
    np.testing.assert_allclose(np.asarray(result)[:, 0], np.sin(T) + T**2, atol=1e-7)


def test_one_function_supplies_several_inputs_around_time():
    result = integrator("u", "t", "w").simulate([0], T + 1, inputs=lambda t: (1, t))
    np.testing.assert_allclose(np.asarray(result)[:, 0], T + 2.5 * ((T + 1) ** 2 - 1), atol=1e-8)


def test_a_one_sample_pulse_is_not_stepped_over():
    pulse = np.zeros_like(T)
    pulse[200] = 100
    result = np.asarray(integrator("u").simulate([0], T, inputs=pulse))[:, 0]
    np.testing.assert_allclose(result[[198, 202, -1]], [0, 1, 1], atol=1e-7)


def test_gaps_in_an_input_are_bridged():
    u = np.where(np.arange(len(T)) % 7 == 3, np.nan, np.cos(T))
    assert np.asarray(integrator("u").simulate([0], T, inputs=u))[-1] == pytest.approx(np.sin(3))


@pytest.mark.parametrize(
    ("law", "end"), [(x**2, 1), (-1 / x, 0.5), (sympy.Rational(1, 4) * x**9, 0.5)]
)
def test_a_run_that_ends_warns_once_with_the_time(law, end):
    with pytest.warns(RuntimeWarning, match=f"stopped at t = {end}:") as caught:
        result = simulate({x: law}, [1])[:, 0]
    assert len(caught) == 1
    assert np.isfinite(result[end - 0.001 > T]).all()
    assert np.isnan(result[end + 0.001 < T]).all()


def test_a_start_outside_the_domain_stops_at_once():
    with pytest.warns(RuntimeWarning, match="t = 0:"):
        assert np.isnan(simulate({x: x**0.5}, [-1])[1:]).all()


def test_the_step_budget_ends_a_run():
    with pytest.warns(RuntimeWarning, match="raise max_steps"):
        assert np.isnan(simulate({x: v, v: -1e8 * x}, [1, 0], max_steps=100)[-1]).all()


def test_stiff_law():
    result = simulate({x: -1e9 * (x - v), v: -v}, [0, 1], max_steps=1000)
    np.testing.assert_allclose(result[1:, 0], np.exp(-T[1:]), rtol=1e-6)


def test_robertson_and_van_der_pol_match_reference_values():
    fast = {x: 1e4 * v * z - 0.04 * x, v: 0.04 * x - 1e4 * v * z - 3e7 * v**2, z: 3e7 * v**2}
    result = simulate(fast, [1, 0, 0], np.r_[0, np.logspace(-6, 11, 200)])
    np.testing.assert_allclose(result[-1], [2.08334015e-8, 8.33336077e-14, 1], rtol=1e-4)
    result = simulate({x: v, v: 1000 * (1 - x**2) * v - x}, [2, 0], np.linspace(0, 2000, 3001))
    np.testing.assert_allclose(result[-1], [1.70616773217, -8.9280970102e-4], rtol=1e-7)


def test_an_input_is_asked_only_within_the_times_and_may_be_boolean():
    asked = []
    result = integrator("u").simulate([0], T, inputs=lambda t: asked.append(t) or t > 1)
    assert np.asarray(result)[-1] == pytest.approx(2)
    assert max(asked) <= T[-1]


@pytest.mark.parametrize("options", [{"atol": 0}, {"rtol": 1e-13}])
def test_extreme_tolerances_from_a_start_at_zero(options):
    result = simulate({x: v, v: -x}, [1, 0], **options)
    np.testing.assert_allclose(result[:, 0], np.cos(T), atol=1e-8)


@pytest.mark.parametrize("speed", [0, 1e-15])
def test_dry_friction_sticks(speed):
    # Each half swing loses 0.6 of amplitude: 2, -1.4, 0.8, -0.2, where friction holds it.
    result = simulate({x: v, v: -x - 0.3 * sympy.sign(v)}, [2, speed], 20 * T, max_steps=2000)
    np.testing.assert_allclose(result[-1], [-0.2, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x0": [np.nan]}, "x0 must be one finite value"),
        ({"x0": [1, 2]}, "x0 must be one finite value"),
        ({"t": 0.1}, "t must be a flat sequence"),
        ({"t": [0, 2, 1]}, "increasing"),
        ({"inputs": None}, r"inputs lacks \['u'\]"),
        ({"inputs": T[:5]}, "t has 301 times"),
        ({"inputs": lambda t: (1, 2)}, "one finite number for each"),
        ({"rtol": 0}, "rtol must be"),
        ({"atol": -1}, "atol must be"),
    ],
)
def test_errors_name_the_argument(arguments, message):
    with pytest.raises(ValueError, match=message):
        integrator("u").simulate(**{"x0": [0], "t": T, "inputs": T, **arguments})
