"""Sampling from known systems."""

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

from pcutools.experiments import System, systems

x, y, z, u, t = sympy.symbols("x y z u t")
PUBLISHED = {
    systems.lorenz63: [10 * (y - x), 28 * x - y - x * z, x * y - 8 * z / 3],
    systems.lorenz_fract: [10 * (y - x), 28 * x - y - x * z, x * y - 8 * z**0.8 / 3],
    systems.lorenz84: [
        -(y**2) - z**2 - x / 4 + 2,
        x * y - 4 * x * z - y + 1,
        4 * x * y + x * z - z,
    ],
    systems.four_wing: [0.2 * x + y * z, -0.01 * x - 0.4 * y - x * z, -z - x * y],
}


@pytest.mark.parametrize("build", PUBLISHED)
def test_samples_solve_the_published_equations(build):
    data = build().sample(100, derivatives=True)
    rhs = sympy.lambdify([t, (x, y, z)], PUBLISHED[build])
    values, times = data.values[0], data.times[0]
    reference = solve_ivp(rhs, times[[0, -1]], values[0], "DOP853", times, rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(values, reference.y.T, atol=1e-8)
    np.testing.assert_allclose(data.derivatives[0], np.transpose(rhs(0, values.T)), atol=1e-12)


@pytest.mark.parametrize("build", PUBLISHED)
def test_random_starts_lie_on_the_attractor(build):
    attractor = np.asarray(build().sample(12_000, seed=1))
    starts = np.asarray(build().sample(10, n_trajectories=10).values)
    distances = np.linalg.norm((starts - attractor) / attractor.std(axis=0), axis=2).min(axis=1)
    assert distances.max() < 0.35
    assert (starts.std(axis=0) > 0.2 * attractor.std(axis=0)).all()


def test_seeds_noise_and_run_lengths():
    system = systems.lorenz63()
    clean, again, noisy = (system.sample(1001, n_trajectories=2, noise=p) for p in (0, 0, 0.1))
    assert [len(run) for run in clean.values] == [501, 500]
    assert clean.to_frame().equals(again.to_frame())
    assert system.sample(1, seed=1).values[0][0, 0] != clean.values[0][0, 0]
    values = np.concatenate(clean.values)
    share = (np.concatenate(noisy.values) - values).std(axis=0) / values.std(axis=0)
    np.testing.assert_allclose(share, 0.1, rtol=0.1)


def test_given_starts_are_used_as_they_are():
    data = System({x: -x}).sample(20, n_trajectories=2, x0=[1, 2], dt=0.1)
    np.testing.assert_allclose(data.values[1][:, 0], 2 * np.exp(-data.times[1]), rtol=1e-10)


@pytest.mark.parametrize("signal", [np.cos, sympy.cos(t)])
def test_inputs_become_columns_and_time_does_not(signal):
    system = System({x: u + 2 * t}, inputs={u: signal})
    data = system.sample(50, x0=0, derivatives=True)
    times = data.times[0]
    assert (system.truth.inputs, data.names) == (("u", "t"), ("x", "u"))
    np.testing.assert_allclose(data, np.c_[np.sin(times) + times**2, np.cos(times)], atol=1e-11)
    np.testing.assert_allclose(data.derivatives[0][:, 0], np.cos(times) + 2 * times)


def test_complex_system():
    system = System({z: (1 + 2j) * z - (1 + 0.5j) * z * abs(z) ** 2 + sympy.conjugate(z)})
    assert str(system) == "z' = (1 + 2i) z - (1 + 0.5i) z |z|^2 + conj(z)"
    assert system.sample(5, noise=0.1).values[0].imag.all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: System({x: sympy.tan(x)}), r"equations\[x\] is not a sum of product units"),
        (lambda: System({x: sympy.sqrt(1 + x)}), "not a power of one variable"),
        (lambda: System({x: 2**x}), "not a sum of product units"),
        (lambda: System({x: y}), r"uses \['y'\] without defining"),
        (lambda: System({x: "x**2"}), "must be a sympy expression"),
        (lambda: System({x: u}, inputs={u: x}), "function of time"),
        (lambda: System({x: x**2}).sample(200, x0=1), "stopped at t = 1:"),
        (lambda: System({x: -x}).sample(2, n_trajectories=3), "Raise n_points"),
        (lambda: System({x: -x}).sample(9, x0=[1, 2]), "x0 must be"),
        (lambda: System({x: -x}).sample(9, noise=-1), "noise must be"),
        (lambda: System({x: -x}).sample(9, dt=0), "dt must be"),
    ],
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
