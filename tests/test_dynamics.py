import numpy as np
import pytest
import sympy
from scipy.linalg import expm

import pcutools as pcu
from pcutools.dynamics import integrate, integrate_many, sample_function
from pcutools.terms import Power, Term

x, y, u, z = sympy.symbols("x y u z")


def truth(equations, **options):
    return pcu.System(equations, **options).truth


def linear(matrix):
    rows = [[Term(c, (Power(j, 1),)) for j, c in enumerate(row)] for row in matrix.tolist()]
    return pcu.Model(rows, [f"x{j}" for j in range(len(matrix))])


@pytest.fixture(scope="module")
def lorenz():
    return pcu.systems.lorenz63()


def test_the_spectrum_of_lorenz63(lorenz):
    spectrum = lorenz.truth.lyapunov_spectrum([1, 1, 20])
    assert spectrum.exponents[0] == pytest.approx(0.906, rel=0.03)
    assert abs(spectrum.exponents[1]) < 0.01
    assert spectrum.exponents.sum() == pytest.approx(-10 - 1 - 8 / 3, rel=1e-3)
    assert spectrum.dimension == pytest.approx(2.06, abs=0.01)
    assert spectrum.chaotic


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_spectrum_is_the_real_parts_of_the_eigenvalues(seed):
    matrix = 0.3 * np.random.default_rng(seed).normal(size=(3, 3)) - np.eye(3)
    spectrum = linear(matrix).lyapunov_spectrum(np.ones(3), duration=300)
    expected = np.sort(np.linalg.eigvals(matrix).real)[::-1]
    np.testing.assert_allclose(spectrum.exponents, expected, atol=0.01)
    assert not spectrum.chaotic


def test_a_complex_limit_cycle_has_two_exponents():
    model = truth({z: (1 + 2j) * z - z * abs(z) ** 2})
    np.testing.assert_allclose(
        model.lyapunov_spectrum([0.5], duration=200).exponents, [0, -2], atol=0.01
    )


def test_a_spectrum_takes_inputs_and_refuses_a_blow_up():
    model = truth({x: -u * x}, inputs={u: 1})
    spectrum = model.lyapunov_spectrum([1], duration=60, inputs=lambda t: 2 + np.sin(3 * t))
    assert spectrum.exponents[0] == pytest.approx(-2, abs=0.02)
    with pytest.raises(ValueError, match="need a bounded orbit"):
        truth({x: x**2}).lyapunov_spectrum([1])
    with pytest.raises(ValueError, match="Give x0"):
        truth({x: -x}).lyapunov_spectrum()


@pytest.mark.parametrize(("rho", "outer"), [(28, "saddle"), (10, "stable")])
def test_the_fixed_points_of_lorenz63(rho, outer):
    points = pcu.systems.lorenz63(rho=rho).truth.fixed_points()
    side = np.sqrt(8 / 3 * (rho - 1))
    expected = [[-side, -side, rho - 1], [0, 0, 0], [side, side, rho - 1]]
    np.testing.assert_allclose(points[["x", "y", "z"]], expected, atol=1e-9)
    assert points["stability"].tolist() == [outer, "saddle", outer]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_fixed_points_follow_the_scale_of_the_data(scale):
    points = truth({x: x - x**3 / scale**2}).fixed_points(near=[0.3 * scale])
    np.testing.assert_allclose(points["x"] / scale, [-1, 0, 1], atol=1e-9)
    assert points["stability"].tolist() == ["stable", "unstable", "stable"]


def test_fixed_points_that_are_absent_degenerate_or_driven():
    assert truth({x: 1 / x}).fixed_points().empty
    assert truth({x: -(x**3)}).fixed_points()["stability"].tolist() == ["marginal"]
    assert not truth({x: -x * y, y: x * y - y}).fixed_points()["isolated"].any()
    tank = truth({x: u - sympy.sqrt(x)}, inputs={u: 1}).fixed_points(inputs=[3])
    assert tank["x"].tolist() == pytest.approx([9])


def test_a_batch_of_linear_systems_matches_the_matrix_exponential():
    matrices = np.random.default_rng(0).normal(size=(6, 3, 3))
    t = np.linspace(0, 2, 41)
    values = integrate_many([linear(m).equations for m in matrices], np.ones(3), t, rtol=1e-11)
    expected = expm(matrices[:, None] * t[:, None, None]).sum(axis=3)
    np.testing.assert_allclose(values, expected, rtol=1e-8, atol=1e-9)


def test_a_batch_takes_every_kind_of_factor_and_contains_failures():
    rates = [x**2, -1 / x, -x * abs(x), sympy.cos(2 * sympy.log(x)), u - x, -1e9 * x]
    systems = [truth({x: rate}, inputs={u: 1}).equations for rate in rates]
    t = np.linspace(0, 3, 30)
    signals = [sample_function(np.sin, t)]
    values = integrate_many(systems, np.ones(1), t, signals=signals)
    for equations, run in zip(systems[:-1], values, strict=False):
        alone = integrate(equations, np.ones(1), t, signals=signals).values
        np.testing.assert_allclose(run, alone, rtol=1e-5, atol=1e-7)
    assert np.isnan(values[[0, 1, 5], -1]).all()


def test_a_result_does_not_depend_on_the_rest_of_the_batch(lorenz):
    others = [pcu.systems.lorenz_fract().truth.equations, pcu.systems.four_wing().truth.equations]
    t, start = np.linspace(0, 2, 50), np.array([1.0, 1, 20])
    alone = integrate_many(others[:1], start, t)[0]
    assert (integrate_many([lorenz.truth.equations, *others], start, t)[1] == alone).all()


def test_each_digit_adds_ln_10_to_the_prediction_time(lorenz):
    models = [pcu.systems.lorenz63(rho=28 + error).truth for error in (1e-1, 1e-4)]
    times = pcu.prediction_time(np.repeat(models, 15), lorenz, seed=[*range(15)] * 2, rtol=1e-8)
    gain = np.median(times[15:] - times[:15])
    assert gain == pytest.approx(3 * np.log(10), rel=0.3)


def test_a_model_departs_at_the_same_time_alone_and_in_a_batch(lorenz):
    model = pcu.systems.lorenz63(rho=28.01).truth
    together = pcu.prediction_time(model, lorenz, seed=[0, 1], rtol=1e-9)
    assert pcu.prediction_time(model, lorenz, rtol=1e-9) == pytest.approx(together[0], abs=0.05)


def test_a_regular_system_is_timed_in_its_own_units():
    system = pcu.System({x: y, y: -x}, dt=0.05)
    swapped, detuned = truth({y: -x, x: y}), truth({x: 1.02 * y, y: -1.02 * x})
    exact, drifting = pcu.prediction_time([swapped, detuned], system, rtol=1e-7)
    assert exact == pytest.approx(100)
    # The error is 2·sin(drift / 2) of the amplitude, and the spread is 1/√2 of it.
    assert drifting == pytest.approx(2 * np.arcsin(8**-0.5) / 0.02, abs=2)
    with pytest.raises(ValueError, match="seed has 3 entries for 2 models"):
        pcu.prediction_time([swapped, detuned], system, seed=[0, 1, 2])
