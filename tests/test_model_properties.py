"""Every form of a model computes the same function, on randomly built models."""

import numpy as np
import pytest
import sympy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools.dynamics._vector_field import vector_field
from pcutools.model import Model, load
from pcutools.terms import AbsPower, LogCosine, Power, SignedPower, Term

quick = settings(max_examples=25, derandomize=True, database=None, deadline=None)
reals = st.integers(-250, 250).map(lambda n: n / 101)
complexes = st.builds(complex, reals, reals)
columns = st.integers(0, 2)
# Column 0 is positive, so it alone may carry a plain fractional power.
real_factors = st.one_of(
    st.builds(Power, columns, st.integers(-2, 3)),
    st.builds(Power, st.just(0), reals, st.none() | reals, st.none() | reals.map(abs)),
    st.builds(AbsPower, columns, reals),
    st.builds(SignedPower, columns, reals | st.integers(0, 2)),
    st.builds(LogCosine, st.just((0, 2)), st.tuples(reals, reals), reals),
)
complex_factors = st.builds(Power, columns, st.integers(-2, 3) | complexes) | st.builds(
    AbsPower, columns, st.just(2) | complexes
)


def models(coefficients, factors):
    terms = st.builds(Term, coefficients, st.lists(factors, max_size=3).map(tuple))
    equation = st.lists(terms, min_size=1, max_size=3)
    return st.builds(Model, st.tuples(equation, equation, equation), st.just(["a", "I", "λ (m)"]))


any_model = models(reals, real_factors) | models(complexes, complex_factors)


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

    symbols = [sympy.Symbol(name) for name in model.names]
    function = sympy.lambdify(symbols, list(model.to_sympy().values()), "numpy", dummify=True)
    assert np.array([function(*row) for row in x]) == expected

    field = vector_field(
        model.equations, [], start=0, widths=[1e-30] * 3, complex_state=np.iscomplexobj(x)
    )
    assert np.array([field(0, row.view(float)) for row in x]).view(x.dtype) == expected


@quick
@given(any_model)
def test_jacobian_agrees_with_finite_differences(model):
    x = states(model)
    step = 1e-6 * (0.6 + 0.8j if np.iscomplexobj(x) else 1)
    change = model.jacobian(x) * step
    if np.iscomplexobj(x):
        change += model.jacobian(x, conjugate=True) * np.conj(step)
    for j, shift in enumerate(step * np.eye(3)):
        difference = (model.predict(x + shift) - model.predict(x - shift)) / 2
        np.testing.assert_allclose(change[:, :, j], difference, rtol=1e-5, atol=1e-11)


@quick
@given(models(reals, real_factors))
def test_jacobian_agrees_with_autograd(model):
    x = states(model)[0]
    automatic = torch.autograd.functional.jacobian(model.to_torch(), torch.tensor(x))
    np.testing.assert_allclose(automatic, model.jacobian(x), rtol=1e-9, atol=1e-9)


@quick
@given(any_model)
def test_saving_and_loading_is_the_identity(tmp_path_factory, model):
    path = tmp_path_factory.getbasetemp() / "identity.json"
    model.save(path)
    loaded = load(path)
    assert loaded.equations == model.equations
    assert loaded.terms.equals(model.terms)
    assert loaded.to_latex(digits=17) == model.to_latex(digits=17)
