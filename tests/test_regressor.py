import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcutools as pcu
from pcutools.search._search import Search
from pcutools.terms import Logarithm, Saturation


@parametrize_with_checks([pcu.ProductUnitRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_names_are_kept(device):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0.5, 2, (80, 2)), columns=["Q", "D"])
    loss = (10.67 * frame.Q**1.852 / frame.D**4.87).rename("h")
    fitted = pcu.ProductUnitRegressor(device=device).fit(frame, loss)
    assert str(fitted.model_).startswith("h = 10.67 Q^1.852 D^-4.87\n")


def noisy(formula, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.4, 2.5, (1500, 3))
    y = formula(*x.T)
    return x, y + 0.01 * y.std() * rng.standard_normal(len(y))


def test_a_noisy_power_law_needs_no_full_search(monkeypatch):
    monkeypatch.delattr(Search, "shapes")
    x, y = noisy(lambda a, b, c: 2 * a**1.3 / b**0.7 + b**1.8 * c**-1.2)
    model = pcu.ProductUnitRegressor().fit(x, y).model_
    exponents = model.terms.filter(like="exponent[").fillna(0).to_numpy().tolist()
    np.testing.assert_allclose(sorted(exponents), [[0, 1.8, -1.2], [1.3, -0.7, 0]], atol=0.02)
    assert model.status == "found"
    assert min(other.n_terms for other in model.alternatives) == 1


@pytest.mark.parametrize(
    ("formula", "shape"),
    [
        (lambda a, b, c: b**1.4 * a / (6 + a), Saturation),
        (lambda a, b, c: b**1.4 * np.log(a), Logarithm),
    ],
)
def test_powers_that_imitate_another_factor_do_not_end_the_search(formula, shape):
    ((term,),) = pcu.ProductUnitRegressor().fit(*noisy(formula)).model_.equations
    assert [type(factor) for factor in term.shapes] == [shape]
