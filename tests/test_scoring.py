"""Scoring a model against the truth."""

import math

import pytest

from pcutools.experiments import score, systems
from pcutools.model import FitReport, Model
from pcutools.terms import AbsPower, LogCosine, Power, SignedPower, Term


def law(coefficient, *factors, **options):
    return Model([[Term(coefficient, factors)]], ["x"], **options)


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({"beta": 2.668}, [True, True, True]),
        ({"beta": 2.7}, [False, True, True]),
        ({"beta": 4}, [False, False, True]),
        ({"eta": 0.81}, [False, True, True]),
        ({"eta": 0.84}, [False, False, True]),
        ({"eta": 0.9}, [False, False, False]),
    ],
)
def test_protocols(change, passes):
    model, truth = systems.lorenz_fract(**change).truth, systems.lorenz_fract()
    protocols = ("derivatives", "clean", "noisy")
    assert [score(model, truth, protocol=protocol).exact for protocol in protocols] == passes


def test_counts():
    first, second, third = systems.lorenz63(rho=28.28).truth.equations
    model = Model([first * 2, second, third[:1]], ["x0", "x1", "x2"])
    result = score(model, systems.lorenz63())
    assert (result.correct_terms, result.wrong_terms, result.missing_terms) == (6, 2, 1)
    assert result.exact_equations == (False, True, False)
    assert result.coefficient_error == pytest.approx(0.01)
    assert score(model, systems.lorenz63(), coefficient_tolerance=0.001).correct_terms == 5


def test_exact_needs_the_status_found():
    result = score(law(1.0, report=FitReport("ambiguous")), law(1.0))
    assert result.same_terms
    assert not result.exact


def test_variables_and_inputs_are_paired_by_name():
    truth = Model([[Term(1.0, (Power(1, 2), Power(2, 1)))], []], "ab", inputs=["t"])
    model = Model([[], [Term(1.0, (Power(0, 2), Power(3, 1)))]], "ba", inputs=["u", "t"])
    assert score(model, truth).exact


def test_parity_matters_unless_the_variable_is_nonnegative():
    truth = law(1.0, Power(0, 2))
    assert score(law(1.0, AbsPower(0, 2.01)), truth).exact
    assert not score(law(1.0, SignedPower(0, 2)), truth).exact
    assert score(law(1.0, SignedPower(0, 2), nonnegative=["x"]), truth).exact


def test_complex_terms_differ_by_their_winding():
    assert not score(law(1j, Power(0, 3)), law(1j, Power(0, 1), AbsPower(0, 2))).exact


@pytest.mark.parametrize(
    ("sign", "frequency", "phase", "equal"),
    [
        (1, -3, -0.4, True),
        (-1, 3, 0.4 + math.pi, True),
        (1, 3, 0.4 - 2 * math.pi, True),
        (1, 3, -0.4, False),
        (1, 3.1, 0.4, False),
    ],
)
def test_equal_cosines_match(sign, frequency, phase, equal):
    model = law(sign, LogCosine((0,), (frequency,), phase))
    assert score(model, law(1.0, LogCosine((0,), (3.0,), 0.4))).exact == equal


def test_a_law_of_another_order_has_no_term_right():
    second = law(-1.0, Power(0, 1), order=2)
    result = score(second, law(1.0))
    assert (result.exact, result.correct_terms, result.wrong_terms) == (False, 0, 1)


def test_errors():
    with pytest.raises(ValueError, match="protocol must be one of"):
        score(law(1.0), law(1.0), protocol="strict")
    with pytest.raises(ValueError, match="must agree in variables"):
        score(law(1.0), systems.lorenz63())
