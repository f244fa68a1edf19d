"""The baselines, on signals that each should get right."""

import numpy as np
import pytest

from pcutools.experiments import baselines

T = 2 * np.pi * np.arange(400) / 23.5
HISTORY, TRUTH = np.split(np.column_stack([3 + np.sin(T), np.cos(2 * T)]), [306])


def test_the_mean_misses_a_sine_by_its_rms():
    error = baselines.error_over_range(baselines.training_mean(HISTORY, len(TRUTH)), TRUTH)
    assert error == pytest.approx(100 / 8**0.5, rel=0.01)


def test_ridge_and_periodic_continue_a_sine():
    ridge = baselines.ridge_autoregression(HISTORY, len(TRUTH))
    periodic = baselines.periodic(HISTORY, len(TRUTH), periods=np.arange(20, 30, 0.5))
    np.testing.assert_allclose([ridge, periodic], [TRUTH, TRUTH], atol=1e-3)
