"""Cropping, filtering and resampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools import Trajectories

T = np.arange(1000) / 200
SLOW, FAST = np.sin(2 * np.pi * T), np.sin(2 * np.pi * 47 * T)
DATA = Trajectories(SLOW + FAST, T, names=["a"], units={"a": "g", "t": "s"})


def test_crop_is_half_open_and_keeps_times_and_units():
    part = DATA.crop(1, 2)
    assert (len(part), part.times[0][0], part.units) == (200, 1, DATA.units)
    assert len(DATA.crop(stop=0.3)) + len(DATA.crop(0.3)) == len(DATA)


def test_crop_counts_samples_without_times_and_drops_empty_runs():
    part = Trajectories([np.arange(10.0), np.arange(3.0)]).crop(4, 6)
    assert np.asarray(part).ravel().tolist() == [4, 5]


def test_low_pass_removes_the_fast_part_without_delay():
    smooth = np.asarray(DATA.low_pass(10))[:, 0]
    np.testing.assert_allclose(smooth[50:-50], SLOW[50:-50], atol=2e-3)


def test_low_pass_follows_an_uneven_clock():
    t = T + np.random.default_rng(0).uniform(-0.002, 0.002, len(T))
    smooth = Trajectories(np.sin(2 * np.pi * t), t).low_pass(10)
    np.testing.assert_allclose(np.asarray(smooth)[:, 0], np.sin(2 * np.pi * t), atol=2e-3)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(20, 900), st.floats(1, 80))
def test_causal_filter_ignores_the_future(split, cutoff):
    changed = Trajectories(np.where(np.arange(1000) < split, SLOW + FAST, 99), T)
    first, second = (np.asarray(d.low_pass(cutoff, causal=True))[:split] for d in (DATA, changed))
    np.testing.assert_array_equal(first, second)


def test_resampling_down_does_not_alias():
    coarse = DATA.resample(rate=50)
    t = coarse.times[0]
    np.testing.assert_allclose(np.diff(t), 0.02)
    np.testing.assert_allclose(
        np.asarray(coarse)[10:-10, 0], np.sin(2 * np.pi * t)[10:-10], atol=2e-3
    )


def test_resampling_up_is_exact_for_a_cubic_and_its_derivative():
    t = np.array([0, 0.9, 2, 3.1, 4, 5])
    fine = Trajectories(1j * t**3, t, derivatives=3j * t**2).resample(dt=0.25)
    np.testing.assert_allclose(fine.values[0][:, 0], 1j * fine.times[0] ** 3, atol=1e-12)
    np.testing.assert_allclose(fine.derivatives[0][:, 0], 3j * fine.times[0] ** 2, atol=1e-12)


def test_missing_values_do_not_spread_and_long_gaps_are_not_invented():
    x = SLOW.copy()
    x[[100, *range(400, 500)]] = np.nan
    data = Trajectories(x, T)
    np.testing.assert_array_equal(np.isnan(np.asarray(data.low_pass(10))[:, 0]), np.isnan(x))
    assert np.isnan(np.asarray(data.resample(rate=200))).sum() == 100


def test_repeated_times_are_averaged():
    even = Trajectories([0.0, 0, 2, 2, 3], [0, 1, 1, 2, 3]).resample(dt=1)
    np.testing.assert_allclose(np.asarray(even)[:, 0], [0, 1, 2, 3], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DATA.crop(3, 2), "start=3 and stop=2 leave none"),
        (lambda: DATA.crop("1"), "start must be a time"),
        (lambda: DATA.low_pass(120), "cutoff=120 is not below half"),
        (lambda: DATA.low_pass(-1), "cutoff must be a number above 0"),
        (lambda: DATA.resample(), "either dt or rate"),
        (lambda: DATA.resample(dt=50), "dt is the step and rate its inverse"),
        (lambda: Trajectories(SLOW).low_pass(1), "low_pass needs times"),
    ],
)
def test_bad_arguments_name_their_fix(call, message):
    with pytest.raises(ValueError, match=message):
        call()
