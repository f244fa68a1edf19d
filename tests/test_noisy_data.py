import signal

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.signal import lfilter

import pcutools as pcu
from pcutools.discovery import _noisy

x, y, v, z = sympy.symbols("x y v z")
LORENZ = pcu.systems.lorenz63()
DUFFING = pcu.System({x: v, v: -x - 0.2 * v - 0.5 * x**3}, dt=0.04)


def noisy(values, level, seed=0):
    return values + level * values.std(axis=0) * np.random.default_rng(seed).normal(
        size=values.shape
    )


def exact(model, truth):
    return pcu.score(model, truth, protocol="noisy", coefficient_tolerance=0.15).exact


@pytest.fixture(scope="module")
def swing():
    data = DUFFING.sample(600, x0=[2, 0])
    return data.values[0], data.times[0]


def test_lorenz_under_heavy_noise(device):
    data = LORENZ.sample(1000, noise=0.15, seed=4)
    model = pcu.discover(data, device=device)
    assert exact(model, LORENZ)
    levels = [noise.additive for noise in model.report.noise]
    np.testing.assert_allclose(levels, 0.15 * data.values[0].std(axis=0), rtol=0.15)


def test_relative_noise_is_recognised():
    system = pcu.System({x: 1.8 * x - 1.4 * x * y, y: 1.6 * x * y - 3 * y}, dt=0.02)
    clean = system.sample(500, x0=[0.5, 0.6]).values[0]
    model = pcu.discover(
        clean * (1 + 0.03 * np.random.default_rng(0).normal(size=clean.shape)), 0.02
    )
    assert exact(model, system)
    assert [noise.relative for noise in model.report.noise] == pytest.approx([0.03] * 2, rel=0.2)


def _missing(values, t, rng):
    return np.where(rng.random(values.shape) < 0.3, np.nan, values), t


def _alternating(values, t, rng):
    values[::2, 0] = values[1::2, 1] = np.nan
    return values, t


def _random_times(values, t, rng):
    keep = np.sort(rng.choice(len(t), 250, replace=False))
    return values[keep], t[keep]


def _gap(values, t, rng):
    keep = np.r_[:200, 330:600]
    return values[keep], t[keep]


def _repeated(values, t, rng):
    return values.repeat(2, axis=0), t.repeat(2)


def _short_runs(values, t, rng):
    return [values[i : i + rng.integers(1, 25)] for i in range(0, 575, 25)], 0.04


def _dates(values, t, rng):
    return pd.DataFrame(values, pd.Timestamp("2024-01-01") + pd.to_timedelta(t, "s")), None


def _spikes(values, t, rng):
    return values + 5 * (rng.random(values.shape) < 0.01), t


def _saturated(values, t, rng):
    return np.maximum(values, -1.3), t


def _quantised(values, t, rng):
    return values.round(1), t


@pytest.mark.parametrize(
    "spoil",
    [
        _missing,
        _alternating,
        _random_times,
        _gap,
        _repeated,
        _short_runs,
        _dates,
        _spikes,
        _saturated,
        _quantised,
    ],
)
def test_sampling_as_it_comes(swing, spoil):
    values, t = spoil(noisy(swing[0], 0.01), swing[1], np.random.default_rng(1))
    assert exact(pcu.discover(values, t), DUFFING)


def test_correlated_noise_buys_no_terms():
    clean = DUFFING.sample(6000, dt=0.004, x0=[2, 0]).values[0]
    drift = lfilter([0.3], [1, -0.95], np.random.default_rng(0).normal(size=clean.shape), axis=0)
    assert exact(pcu.discover(clean + 0.01 * drift, 0.004), DUFFING)


@pytest.mark.parametrize("level", [0, 0.02])
def test_second_order_from_positions(swing, level):
    model = pcu.discover(noisy(swing[0], level)[:, 0], swing[1], names=["x"], order=2)
    assert model.terms.term.tolist() == ["x", "x'", "x^3"]
    np.testing.assert_allclose(model.terms.coefficient, [-1, -0.2, -0.5], rtol=0.06)


@pytest.mark.parametrize("level", [0, 0.02])
def test_complex_trajectories(level):
    system = pcu.System({z: (1 + 2j) * z - (1 + 0.5j) * z * abs(z) ** 2}, dt=0.02)
    data = system.sample(600, n_trajectories=2, x0=[[0.1 + 0j], [2j]], noise=level)
    assert exact(pcu.discover(data), system)


def test_a_long_recording_is_searched_in_stretches_and_refitted(monkeypatch):
    monkeypatch.setattr(_noisy, "_SEARCH_ENTRIES", 1)
    assert exact(pcu.discover(LORENZ.sample(3000, noise=0.02)), LORENZ)


def test_many_noisy_variables():
    s = sympy.symbols("x0:8")
    ring = {s[i]: (s[(i + 1) % 8] - s[i - 2]) * s[i - 1] - s[i] + 8 for i in range(8)}
    system = pcu.System(ring, starts=(7, 9), transient=5, dt=0.02)
    assert exact(pcu.discover(system.sample(400, noise=0.01)), system)


def test_errors_match_the_scatter_of_estimates():
    t = np.linspace(0, 8, 150)
    clean = 1 / (1 + 9 * np.exp(-t))
    deviations = []
    for seed in range(25):
        (terms,) = pcu.discover(noisy(clean, 0.02, seed), t).equations
        deviations.append((terms[0].coefficient - 1) / terms[0].stderr)
    assert 0.6 < np.sqrt(np.mean(np.square(deviations))) < 1.5


def test_a_snapped_exponent_keeps_its_free_estimate():
    rng = np.random.default_rng(0)
    h = rng.uniform(1, 20, 200)
    model = pcu.discover(h, derivatives=-(h**0.48) + 0.15 * rng.normal(size=200))
    (factor,) = model.equations[0][0].factors
    assert factor.exponent == 0.5
    assert factor.estimate != 0.5
    assert abs(factor.estimate - 0.48) < 3 * factor.stderr < 0.03


def test_an_interrupt_is_not_swallowed(monkeypatch, request, swing):
    # A shell's background job starts with interrupts ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(_noisy, "_misfit", lambda *_: signal.raise_signal(signal.SIGINT) or 1.0)
    with pytest.raises(KeyboardInterrupt):
        pcu.discover(noisy(swing[0], 0.01), swing[1])
