"""Models on many rows, in extreme units, and on the arrays of other libraries."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sympy
import torch

import pcutools as pcu
from pcutools.model import _export_torch
from pcutools.terms import Logarithm, Power, Saturation, Term

pytestmark = pytest.mark.filterwarnings("error")
LORENZ = pcu.systems.lorenz63().truth
X = np.array([[100, 120, 3], [4, 5, 6], [7, 8, 9], [1, 2, 3]])
FRAME = pd.DataFrame(X, columns=["x", "y", "z"])


class ForeignTable:
    """What polars' tables offer."""

    def __init__(self):
        self.columns = ["z", "y", "x"]

    def __getitem__(self, name):
        return FRAME[name].to_numpy()


@pytest.mark.parametrize(
    "given",
    [
        X.astype(np.int8),
        X.astype(np.float32),
        torch.tensor(X),
        torch.tensor(X * 1.0, requires_grad=True),
        torch.tensor(X).bfloat16(),
        FRAME.astype("Int64"),
        FRAME.to_records(index=False),
        ForeignTable(),
    ],
    ids=lambda given: type(given).__name__,
)
def test_other_arrays_give_the_same_result(given):
    np.testing.assert_array_equal(LORENZ.predict(given), LORENZ.predict(X * 1.0))
    np.testing.assert_array_equal(LORENZ.jacobian(given), LORENZ.jacobian(X * 1.0))
    np.testing.assert_array_equal(np.sort(pcu.Trajectories(given)), np.sort(X))


@pytest.mark.parametrize("given", [np.ma.masked_equal(X, 6), FRAME.astype("Int64").mask(X == 6)])
def test_a_missing_value_spoils_only_what_depends_on_it(given):
    assert np.argwhere(np.isnan(LORENZ.predict(given))).tolist() == [[1, 1], [1, 2]]


def test_a_real_module_refuses_complex_states():
    with pytest.raises(ValueError, match="this module is real"):
        LORENZ.to_torch()(X * 1j)


@pytest.mark.parametrize("method", [LORENZ.predict, LORENZ.jacobian])
def test_a_million_rows_need_little_memory_beyond_the_result(method):
    x = np.random.default_rng(0).normal(size=(10**6, 3))
    method(x[:10_000])
    tracemalloc.start()
    result = method(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 5e6
    np.testing.assert_allclose(result[::99_999], method(x[::99_999]), rtol=1e-12)


def test_a_module_in_chunks_has_the_same_values_and_gradients(monkeypatch):
    def computed():
        module = LORENZ.to_torch()
        values = module(np.random.default_rng(0).normal(size=(5, 30, 3)))
        values.square().sum().backward()
        return values.detach(), module.exponents.grad

    whole = computed()
    monkeypatch.setattr(_export_torch, "_ENTRIES", 60)
    torch.testing.assert_close(computed(), whole)


@pytest.mark.parametrize("scale", [1, 1 + 0.1j])
def test_a_long_forecast_equals_the_same_run_in_a_batch(scale):
    x, u = Power(1, 1), Power(2, 1)
    terms = [Term(0.5 * scale, (Power(0, 0.5),)), Term(-0.3, (x,)), Term(0.2, (u, x))]
    model = pcu.DelayMap([terms], ["x"], lags=[1, 3], inputs=["u"], shifts={"x": 4})
    rng = np.random.default_rng(0)
    windows, inputs = rng.random((2, 5, 2)), rng.random((1, 5000, 1))
    np.testing.assert_allclose(model.run(windows[:1], inputs)[0], model.run(windows, inputs)[0])


def test_jacobians_stay_finite_where_a_factor_is_not():
    logistic = Saturation((0,), (0.0,), (1.0,), 1.0)
    model = pcu.Model([[Term(1.0, (logistic,))], [Term(1.0, (Power(1, 2), Logarithm((1,))))]], "xy")
    np.testing.assert_array_equal(model.jacobian([1000, 0]), np.zeros((2, 2)))


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_fixed_points_and_exponents_do_not_depend_on_units(size):
    x, y = sympy.symbols("x y")
    model = pcu.System({x: x * (1 - x / size - size * y / 2), y: y * (x / size - 0.5)}).truth
    points = model.fixed_points()[["x", "y"]] * [1 / size, size]
    np.testing.assert_allclose(points, [[0, 0], [0.5, 1], [1, 0]])
    np.testing.assert_allclose(model.lyapunov_spectrum([size, 1 / size]).exponents, -0.25, 0.01)


def test_an_equation_of_thousands_of_terms_compiles():
    model = pcu.Model([[Term(-1 / 4000, (Power(0, 1),))] * 4000], ["x"])
    namespace = {}
    exec(model.to_python(), namespace)
    assert namespace["rhs"]([2.0]) == pytest.approx([-2])
    assert model.simulate([1], [0, 1]).values[0][1, 0] == pytest.approx(np.exp(-1))


def test_rows_of_fractions_get_room_in_a_notebook_only():
    model = pcu.Model(LORENZ.equations, ["prey", "fox", "grass"])
    assert model._repr_markdown_().count(r"\\[0.6em]") == 2
    assert r"\\[" not in model.to_latex() + LORENZ._repr_markdown_()


def test_reading_and_loading_do_not_import_torch():
    code = "import sys; from pcutools import read, load; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
