import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools.search._differences import differences
from pcutools.search._grid import Grid
from pcutools.search._recording import Recording
from pcutools.search._whitening import Whitening

QUICK = settings(max_examples=20, deadline=None, derandomize=True)


def _grid(lengths, step=0.1):
    times = [step * np.arange(n) for n in lengths]
    return Grid.covering(Recording.of(times, [t[:, None] for t in times], 1), step)


@QUICK
@given(st.integers(0, 10**6))
def test_differences_are_exact_for_polynomials_on_uneven_steps(seed):
    rng = np.random.default_rng(seed)
    curve = np.polynomial.Polynomial(rng.normal(size=7))
    times = [rng.uniform(0.02, 0.1, n).cumsum() for n in (8, 25)]
    recording = Recording.of(times, [curve(t)[:, None] for t in times], 1)
    (first, second), _ = differences(recording, 2)
    np.testing.assert_allclose(first[0], curve.deriv(1)(recording.t), atol=1e-7)
    np.testing.assert_allclose(second[0], curve.deriv(2)(recording.t), atol=1e-5)


def test_the_integral_is_of_sixth_order():
    def error(n):
        grid = _grid([n + 1], 2 / n)
        return abs(grid.integral @ np.exp(grid.t) - grid.difference @ np.exp(grid.t)).sum()

    assert np.log2(error(40) / error(80)) == pytest.approx(6, abs=0.4)


@QUICK
@given(st.lists(st.integers(2, 14), min_size=1, max_size=3), st.integers(1, 3))
def test_whitening_whitens(lengths, d):
    grid, rng = _grid(lengths), np.random.default_rng(0)
    jacobian = rng.normal(size=(len(grid.t), d, d))
    measurement, process = rng.uniform(1, 2, (len(grid.t), d)), rng.random((len(grid.left), d))
    whitening = Whitening(grid, jacobian, measurement, process)
    sensitivity = np.einsum("in,ab->ianb", grid.difference.toarray(), np.eye(d))
    sensitivity -= np.einsum("in,nab->ianb", grid.integral.toarray(), jacobian)
    sensitivity = sensitivity.reshape(process.size, measurement.size)
    white = whitening.whiten(
        np.c_[sensitivity * measurement.ravel() ** 0.5, np.diag(process.ravel() ** 0.5)]
    )
    np.testing.assert_allclose(white @ white.T, np.eye(process.size), atol=1e-9)


def test_a_sample_past_the_last_node_stays_in_its_run_when_the_grid_is_halved():
    times = [np.arange(0, 1.045, 0.01)] * 2
    grid = Grid.covering(Recording.of(times, [t[:, None] for t in times], 1), 0.1)
    for _ in range(3):
        grid, _ = grid.halved()
        assert grid.run[grid.nearest].tolist() == [0] * 105 + [1] * 105
