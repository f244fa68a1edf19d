"""Values and derivatives of terms."""

import numpy as np
import pytest
import sympy

from pcutools.terms import (
    AbsPower,
    LogCosine,
    Power,
    SignedPower,
    Term,
    differentiate,
    evaluate,
    from_sympy,
    to_sympy,
)

pytestmark = pytest.mark.filterwarnings("error")
NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("factors", "values", "slopes"),
    [
        ((), [1, 1, 1], [0, 0, 0]),
        ((Power(0, 0),), [1, 1, 1], [0, 0, 0]),
        ((Power(0, 1),), [-4, 0, 4], [1, 1, 1]),
        ((Power(0, 3),), [-64, 0, 64], [48, 0, 48]),
        ((Power(0, -2),), [1 / 16, INF, 1 / 16], [1 / 32, -INF, -1 / 32]),
        ((Power(0, 1.5),), [NAN, 0, 8], [NAN, 0, 3]),
        ((AbsPower(0, 1),), [4, 0, 4], [-1, 0, 1]),
        ((SignedPower(0, 2),), [-16, 0, 16], [8, 0, 8]),
        ((SignedPower(0, 0),), [-1, 0, 1], [0, 0, 0]),
        ((Power(0, 1), AbsPower(0, 0.5)), [-8, 0, 8], [3, 0, 3]),
    ],
)
def test_real_powers_at_negative_zero_and_positive_values(factors, values, slopes):
    x = np.array([[-4.0], [0.0], [4.0]])
    equations = [[Term(1.0, factors)]]
    np.testing.assert_allclose(evaluate(equations, x)[:, 0], values)
    np.testing.assert_allclose(differentiate(equations, x)[:, 0, 0], slopes)


def test_a_zero_factor_keeps_the_slope_of_a_root_finite():
    equations = [[Term(1.0, (Power(0, 0.5), Power(1, 1)))]]
    assert differentiate(equations, [[0.0, 0.0]]).tolist() == [[[0, 0]]]


def test_a_log_cosine_vanishes_with_its_amplitude():
    equations = [[Term(1.0, (Power(0, 2), LogCosine((0,), (3.0,), 0.4)))]]
    x = np.array([[0.0], [-2.0]])
    np.testing.assert_allclose(evaluate(equations, x)[:, 0], [0, 4 * np.cos(3 * np.log(2) + 0.4)])
    assert differentiate(equations, x)[0, 0, 0] == 0


def test_conjugate_and_its_wirtinger_derivatives_include_zero():
    z = np.array([[0j], [-1 + 2j]])
    equations = [[Term(1.0, (Power(0, -1), AbsPower(0, 2)))]]
    np.testing.assert_allclose(evaluate(equations, z), z.conj())
    np.testing.assert_allclose(differentiate(equations, z), 0)
    np.testing.assert_allclose(differentiate(equations, z, conjugate=True), 1)


def test_complex_powers_take_the_principal_branch():
    z = np.array([[-1 + 0.1j], [-1 - 0.1j], [2 + 0j]])
    np.testing.assert_allclose(
        evaluate([[Term(1j, (Power(0, 1.5 + 0.4j),))]], z), 1j * z ** (1.5 + 0.4j)
    )


def test_estimates_do_not_affect_equality_but_the_kind_does():
    assert Power(0, 0.5, 0.46, 0.01) == Power(0, 0.5)
    assert Power(0, 2) != SignedPower(0, 2)


def test_sympy_round_trip():
    x, y = sympy.symbols("x y")
    terms = (
        Term(2.0),
        Term(-0.3, (SignedPower(1, 1.7),)),
        Term(1 / 3, (Power(0, 0.5), AbsPower(1, 3), LogCosine((0, 1), (3.0, -1.0), 0.25))),
    )
    assert from_sympy(to_sympy(terms, [x, y]), [x, y]) == terms
