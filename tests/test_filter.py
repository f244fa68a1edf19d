"""The compiled filter against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.stats import multivariate_normal

import pcutools as pcu
from pcutools.estimation._problem import Problem
from pcutools.statespace import NoiseModel, Readings, StateSpace
from pcutools.statespace._text import read_law
from pcutools.terms._calculus import FUNCTIONS, value_of
from pcutools.terms._expression import call, name


def problem_of(text, t, y=None):
    y = np.ones(len(t)) if y is None else y
    space = StateSpace.of(read_law(text, ["x"]).law)
    readings = Readings.of(pcu.Trajectories(y, t, names=["x"]), ["x"], [])
    return Problem.of(space, readings, np.ones(len(space.states)), np.ones(len(space.unknowns)))


def plain(problem, values):
    noise = NoiseModel.white(np.ones(1), np.zeros(len(problem.scales)))
    return problem.run(np.array(values, float), noise)


@pytest.mark.parametrize("function", sorted(FUNCTIONS))
def test_every_function_has_numpys_value(function):
    arguments = ["a", "b"][: FUNCTIONS[function].arity]
    problem = problem_of(f"x' = {function}({', '.join(arguments)}); x(0) = 0", np.arange(2.0))
    values = dict(zip(arguments, (0.3, -0.8), strict=False))
    expected = value_of(call(function, *map(name, arguments)), values)
    assert plain(problem, list(values.values())).out.states[1, 0] == pytest.approx(expected)


@pytest.mark.parametrize("mu", [0.5, 300.0])
def test_states_and_their_derivatives_are_those_of_scipy(mu):
    t = np.linspace(0, 2 * mu + 5, 12)

    def reference(mu, x, v):
        def rates(_, s):
            return [s[1], mu * (1 - s[0] ** 2) * s[1] - s[0]]

        return solve_ivp(rates, t[[0, -1]], [x, v], "LSODA", t, rtol=1e-12, atol=1e-12).y[0]

    values = np.array([mu, 2.0, 0.1])
    problem = problem_of("x'' = mu*(1 - x^2)*x' - x", t)
    fit = plain(replace(problem, patience=5000), values)
    assert fit.out.states[:, 0] == pytest.approx(reference(*values), abs=1e-5)
    for j, step in enumerate(1e-4 * np.diag([mu, 1, 1])):
        slope = (reference(*values + step) - reference(*values - step)) / (2 * step[j])
        assert fit.out.design[:, 0, j] == pytest.approx(slope, rel=2e-2, abs=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0.1, 2), st.floats(0.1, 3), st.floats(0, 2))
def test_the_likelihood_is_that_of_the_joint_gaussian(seed, coloured, memory, process):
    rng, k = np.random.default_rng(seed), 0.3
    t = np.r_[0, np.cumsum(rng.choice([0, 0.02, 0.1], 19))] + np.r_[np.zeros(19), 0.1]
    y = rng.normal(size=20)
    y[rng.integers(20)] = np.nan
    levels = np.array([[0.5], [0.0], [coloured], [memory]])
    fit = problem_of("x' = -k*x", t, y).run(
        np.array([k, 2.0]), NoiseModel("coloured", levels, np.array([[process], [0], [0]]))
    )
    apart = np.abs(t - t[:, None])
    covariance = 0.5 * np.eye(20) + coloured * np.exp(-apart / memory)
    covariance += process / (2 * k) * (np.exp(-k * apart) - np.exp(-k * (t + t[:, None])))
    known = np.isfinite(y)
    exact = multivariate_normal(2 * np.exp(-k * t[known]), covariance[np.ix_(known, known)])
    assert fit.deviance + 19 * np.log(2 * np.pi) == pytest.approx(-2 * exact.logpdf(y[known]), 1e-4)


def test_a_kept_pass_gives_the_same_under_other_noise():
    t, rng = np.linspace(0, 5, 40), np.random.default_rng(0)
    problem, values = problem_of("x'' = -k*x", t, rng.normal(size=40)), np.array([2.0, 1, 0])
    first, second = (NoiseModel.white(np.ones(1), np.array([0, q])) for q in (0.0, 3.0))
    again, direct = problem.run(values, first, keep=True).again(second), problem.run(values, second)
    assert again.out.errors == pytest.approx(direct.out.errors, abs=1e-6)


def test_the_covariance_survives_a_long_chaotic_record():
    system = pcu.systems.lorenz63()
    data = system.sample(20_000, noise=0.02, seed=0)
    text = "x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z"
    space = StateSpace.of(read_law(text, ["x", "y", "z"]).law)
    readings = Readings.of(data, data.names, [])
    problem = Problem.of(space, readings, readings.spreads, np.ones(6))
    values = {"s": 10, "r": 28, "b": 8 / 3}
    noise = NoiseModel.white((0.02 * readings.spreads) ** 2, np.full(3, 1e-6))
    fit = problem.run(np.r_[[values[key] for key in space.parameters], readings.y[0]], noise)
    assert fit.mean_squares() == pytest.approx(1, abs=0.1)
