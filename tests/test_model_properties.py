"""Every form of a model computes the same function, on randomly built models."""

import numpy as np
import pytest
import sympy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools.dynamics._vector_field import vector_field
from pcutools.model import DelayMap, FitReport, Model, Noise, load
from pcutools.model._document import encode
from pcutools.terms import (
    SINE,
    AbsPower,
    Cosine,
    Exponential,
    Logarithm,
    LogCosine,
    Power,
    Saturation,
    SignedPower,
    Term,
)

quick = settings(max_examples=40, derandomize=True, database=None, deadline=None)
reals = st.integers(-250, 250).map(lambda n: n / 101)
complexes = st.builds(complex, reals, reals)
columns = st.integers(0, 2)
pairs = st.tuples(reals, reals).map(lambda pair: (pair[0] / 2, pair[1] / 2))
constants = reals.map(lambda value: abs(value) + 0.1)
# Column 0 is positive, so it alone may carry a plain fractional power or a plain logarithm.
shapes = st.one_of(
    st.builds(LogCosine, st.just((0, 2)), pairs, reals),
    st.builds(Cosine, st.just((1, 2)), pairs, reals | st.just(SINE)),
    st.builds(Exponential, st.just((0, 1)), pairs),
    st.builds(Logarithm, st.just((0,))),
    st.builds(Logarithm, st.tuples(columns), st.just(True)),
    st.builds(
        Saturation, st.just((0, 1)), st.tuples(reals, st.sampled_from([0, 2])), pairs, constants
    ),
    st.builds(Saturation, st.just((1, 2)), pairs, st.just((0, 0)), constants, st.just(True)),
)
real_factors = st.one_of(
    st.builds(Power, columns, st.integers(-2, 3)),
    st.builds(Power, st.just(0), reals, st.none() | reals, st.none() | reals.map(abs)),
    st.builds(AbsPower, columns, reals),
    st.builds(SignedPower, columns, reals | st.integers(0, 2)),
    shapes,
)
complex_factors = st.one_of(
    st.builds(Power, columns, st.integers(-2, 3) | complexes),
    st.builds(AbsPower, columns, st.just(2) | complexes),
    shapes,
)


def equations(coefficients, factors, count):
    terms = st.builds(Term, coefficients, st.lists(factors, max_size=3).map(tuple))
    return st.tuples(*[st.lists(terms, min_size=1, max_size=3)] * count)


def either(count):
    return equations(reals, real_factors, count) | equations(complexes, complex_factors, count)


statistics = st.floats(min_value=0)
reports = st.builds(
    FitReport,
    st.sampled_from(["found", "ambiguous", "no_law"]),
    notes=st.lists(st.text(max_size=8), max_size=2).map(tuple),
    errors=st.tuples(statistics),
    score=st.none() | st.floats(),
    noise=st.tuples(st.builds(Noise, st.text(max_size=3), statistics, statistics)),
)
models = st.builds(Model, either(3), st.just(["a", "I", "λ (m)"]), report=reports)
maps = st.builds(
    DelayMap,
    either(1),
    st.just(["x (m)"]),
    lags=st.just([1, 2, 5]),
    dt=st.none() | constants,
    shifts=st.just({}) | st.just({"x (m)": 0.25}),
    scatter=st.tuples(constants),
    report=reports,
)
any_model = models | maps


def states(model):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 2, (6, 3))
    if isinstance(model.equations[0][0].coefficient, complex):
        return x * np.exp(1j * rng.uniform(-3, 3, x.shape))
    x[::2, 1] *= -1
    x[:3, 2] *= -1
    return x


@quick
@given(any_model)
def test_exports_agree_with_predict(model):
    x = states(model)
    expected = pytest.approx(model.predict(x), rel=1e-10, abs=1e-10)

    namespace = {}
    exec(model.to_python(), namespace)
    assert namespace["rhs"](x) == expected
    assert model.to_torch()(x).detach().numpy() == expected

    symbols = [sympy.Symbol(name) for name in model.columns]
    function = sympy.lambdify(symbols, list(model.to_sympy().values()), "numpy", dummify=True)
    assert np.array([function(*row) for row in x]) == expected


@quick
@given(models)
def test_the_solver_sees_what_predict_gives(model):
    x = states(model)
    field = vector_field(
        model.equations, [], start=0, widths=[1e-30] * 3, complex_state=np.iscomplexobj(x)
    )
    rates = np.array([field(0, row.view(float)) for row in x]).view(x.dtype)
    assert rates == pytest.approx(model.predict(x), rel=1e-10, abs=1e-10)


@quick
@given(any_model)
def test_jacobian_agrees_with_autograd(model):
    x, module = states(model)[0], model.to_torch()
    step = 0.6 + 0.8j if np.iscomplexobj(x) else 1.0
    change = model.jacobian(x) * step
    if np.iscomplexobj(x):
        change += model.jacobian(x, conjugate=True) * np.conj(step)

    def moved(distances):
        return torch.view_as_real(module(torch.tensor(x) + step * distances) + 0j)

    automatic = torch.autograd.functional.jacobian(moved, torch.zeros(3, dtype=torch.float64))
    np.testing.assert_allclose(automatic[:, 0] + 1j * automatic[:, 1], change, 1e-8, 1e-8)


@quick
@given(equations(reals, real_factors, 3))
def test_a_module_has_the_same_derivatives_under_torch_func(equations):
    model = Model(equations, "xyz")
    x, module = torch.tensor(states(model), requires_grad=True), model.to_torch()
    weights = dict(module.named_parameters())

    def loss(weights, x):
        return torch.func.functional_call(module, weights, x).sin().sum()

    found = torch.autograd.grad(loss(weights, x), [*weights.values(), x], materialize_grads=True)
    by_weights, by_x = torch.func.grad(loss, argnums=(0, 1))(weights, x)
    torch.testing.assert_close(found, (*by_weights.values(), by_x), rtol=1e-6, atol=1e-6)


@quick
@given(equations(reals, real_factors, 3))
def test_a_trained_module_gives_the_same_values_without_gradients(equations):
    module = Model(equations, "xyz").to_torch()
    x = torch.tensor([[0.7, -1.2, 2.0], [-0.5, 0.3, -1.0], [1.5, 0.0, 0.4]], dtype=torch.float64)
    with torch.no_grad():
        module.exponents += 0.25
        plain = module(x)
    torch.testing.assert_close(plain, module(x), equal_nan=True)


@quick
@given(any_model)
def test_saving_and_loading_is_the_identity(tmp_path_factory, model):
    path = tmp_path_factory.getbasetemp() / "identity.json"
    model.save(path)
    loaded = load(path)
    assert type(loaded) is type(model)
    assert loaded.equations == model.equations
    assert encode(loaded) == encode(model)
    assert loaded.terms.equals(model.terms)
    assert loaded._repr_markdown_() == model._repr_markdown_()
    np.testing.assert_array_equal(loaded.predict(states(model)), model.predict(states(model)))
