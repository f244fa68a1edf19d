import builtins
import math

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import pcutools as pcu
from pcutools.statespace._text import read_law
from pcutools.terms import Term, evaluate
from pcutools.terms._calculus import FUNCTIONS, differentiator, lowered, value_of
from pcutools.terms._conversion import expanded
from pcutools.terms._expression import Expression, name, number
from pcutools.terms._parser import parse_expression
from pcutools.terms._spelling import Spelling
from pcutools.terms._symbolic import expression_to_sympy

QUICK = settings(max_examples=150, deadline=None, derandomize=True)
T = np.linspace(0, 5, 30)
DATA = pd.DataFrame({"t": T, "Angle (rad)": np.exp(-T), "lynx": np.exp(-2 * T)})
AT = {"x": 0.7, "y": -1.3, "k": 0.4}


def value(text, **names):
    return float(value_of(lowered(parse_expression(text, "text")), names))


def grown(parts):
    binary = st.tuples(st.sampled_from(["+", "*", "/", "min", "atan2"]), st.tuples(parts, parts))
    unary = ["neg", *(key for key, f in FUNCTIONS.items() if f.arity == 1 and key != "conj")]
    powers = st.tuples(st.just("^"), st.tuples(parts, st.sampled_from([2, -1, 0.5, 3]).map(number)))
    return (binary | powers | st.tuples(st.sampled_from(unary), st.tuples(parts))).map(
        lambda pair: Expression(*pair)
    )


LEAVES = st.sampled_from([*map(name, AT), *map(number, (2, -0.25, 1.5))])
EXPRESSIONS = st.recursive(LEAVES, grown, max_leaves=8)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -4),
        ("2**x**3", 256),
        ("x^-1", 0.5),
        ("1/2 x", 1),
        ("3 x (x + 1)", 18),
        ("x - 1 - 1", 0),
        ("8/x/2", 2),
        ("x|1 - x^2|", 6),
        ("x ln x", 2 * math.log(2)),
        ("x² − 1·x", 2),
        ("step(x - 1) + max(x, 3) + log10(100)", 6),
        ("1.5e1 + .5  # a comment", 15.5),
    ],
)
def test_text_means_what_it_does_on_paper(text, expected):
    assert value(text, x=2.0) == pytest.approx(expected)


@QUICK
@given(EXPRESSIONS)
def test_an_expression_survives_being_written_down_and_multiplied_out(expression):
    truth = value_of(lowered(expression), AT)
    nearby = value_of(lowered(expression), {k: v * (1 + 1e-9) for k, v in AT.items()})
    if not (abs(truth) < 1e6 and abs(nearby - truth) < 1e-6):
        return
    assert value(Spelling()(expression), **AT) == pytest.approx(truth)
    products = expanded(lowered(expression), ["x", "y"], {"k": AT["k"]})
    terms = [Term(float(value_of(c, AT)), factors) for c, factors in products]
    assert evaluate([terms], [[AT["x"], AT["y"]]])[0, 0] == pytest.approx(truth, abs=1e-9)


@QUICK
@given(EXPRESSIONS)
def test_derivatives_agree_with_differences(expression):
    expression = lowered(expression)
    far, left, right = (value_of(expression, AT | {"x": 0.7 + h}) for h in (-3e-6, -1e-6, 1e-6))
    slope = value_of(differentiator("x")(expression), AT)
    if np.isfinite(slope) and abs(left) < 1e4 and abs(right - 2 * left + far) < 1e-9:
        assert slope == pytest.approx((right - left) / 2e-6, rel=1e-3, abs=1e-3)


PIECES = [*"xyk'=;()[]|+-*/^.,0\n\"", "lynx", "__import__", "exec", "lambda", "sin", " ", "os"]


@QUICK
@given(st.text(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=15).map("".join))
def test_any_text_is_read_or_refused_and_never_run(text):
    with pytest.MonkeyPatch.context() as patch:
        for runner in ("eval", "exec", "compile"):
            patch.setattr(builtins, runner, lambda *_, **__: pytest.fail("text was run"))
        try:
            law = read_law(f"lynx' = {text}", ["lynx"]).law
        except ValueError as error:
            assert str(error).startswith("equations")
        else:
            assert "lynx" in law.measured


def test_code_in_a_name_stays_a_name(tmp_path):
    hostile = f"[open('{tmp_path}/ran', 'w')]"
    model = pcu.fit(DATA, f"lynx' = -{hostile}*tanh(lynx)")
    model.save(tmp_path / "model.json")
    loaded, scope = pcu.load(tmp_path / "model.json"), {}
    loaded.simulate([1], T)
    exec(loaded.to_python(), scope)
    assert scope["rhs"]([0.5]) == pytest.approx(model.predict([0.5]))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("lynx' = -k*(lynx", "line 1, column 17: expected an operator or '\\)'", ""),
        ("a = 1\nlynx' = -k*/lynx", "line 2, column 12: expected a number", "/"),
        ("lynx' = sine(lynx)", "unknown function 'sine'. Did you mean 'sin", "sine"),
        ("lynx' = 1; lynx'' = 2", "lynx has two laws", "lynx''"),
        ("lynx' = k; k = 1; k = 2", "k has two definitions", "k"),
        ("lynk' = -k*lynk", "no column.*'lynk' is one letter from the column 'lynx'", "lynk"),
        ("lynx' = a; a = b + 1; b = a", "defined in terms of itself", "a"),
        ("lynx' = -k*y'", "y' is not a state", "y'"),
        ("lynx' = k; y(0) = 1", "'y' has a start but no law", "y"),
        ("lynx' = k; lynx(3) = 1", "whatever the first time", "3"),
        ("dlynx/dt = -k", 'with a prime, as in "lynx\' ="', "dlynx"),
        ("lynx' = k $ 2", "'\\$' has no meaning", "$"),
        ("t' = 1", "'t' is time", "t'"),
        ("lynx' = 1/0", "not a finite number", "lynx'"),
    ],
)
def test_an_error_points_at_the_place(text, message, marked):
    with pytest.raises(ValueError, match=message) as caught:
        pcu.fit(DATA, text)
    line, mark = str(caught.value).split("\n")[-2:]
    assert line[mark.index("^") : len(mark)] == marked


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lynx' = " + "k + " * 6000 + "1", "limit is 20,000"),
        ("lynx' = " + "(" * 500 + "k" + ")" * 500, "nested too deeply"),
        ("lynx' = " + "k*" * 500 + "k", "nested too deeply"),
        ("lynx' = a40; " + "; ".join(f"a{i + 1} = a{i}*a{i}" for i in range(40)), "too large"),
        ("lynx' = " + " + ".join(f"k{i}" for i in range(600)), "600 parameters"),
        ("k = 2", "has no law"),
    ],
    ids=["long", "brackets", "product", "shorthands", "parameters", "none"],
)
def test_text_past_a_limit_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        pcu.fit(DATA, text)


def test_names_that_python_or_sympy_reserve_are_parameters():
    law = read_law("x' = S + I + N + E + gamma + lambda + beta + pi*t", ["x"]).law
    assert law.parameters == ("S", "I", "N", "E", "gamma", "lambda", "beta")


def test_a_column_goes_by_its_name_with_or_without_its_unit():
    for text in ("Angle' = -k*Angle", "[Angle (rad)]' = -k*[Angle (rad)]"):
        model = pcu.fit(DATA, text)
        assert model.parameters.value["k"] == pytest.approx(1)
        assert model.fitted.names == ("Angle (rad)",)
        assert model.predict(DATA)[0] == pytest.approx(-1)
    assert pcu.Trajectories(DATA).select("Angle").names == ("Angle (rad)",)
    with pytest.raises(ValueError, match=r"could be 'x \(m\)', 'x \(cm\)'"):
        pcu.fit(DATA.set_axis(["t", "x (m)", "x (cm)"], axis=1), "x' = -k*x")


def test_a_misspelt_column_is_mentioned():
    notes = pcu.fit(DATA, "Angle' = -k*Angle + lynk").report.notes
    assert any("'lynk' is one letter from the column 'lynx'" in note for note in notes)


def test_sympy_expressions_are_equations_too():
    lynx, k, t = sympy.symbols("lynx k t")
    x = sympy.Function("lynx")(t)
    for equations in ({lynx: -k * lynx}, {"lynx": -k * lynx}, {x.diff(t): -k * x}):
        assert pcu.fit(DATA, equations).parameters.value["k"] == pytest.approx(2)
    expression = sympy.sqrt(k) / (1 + sympy.Abs(lynx) ** 2) - sympy.Rational(1, 2) * sympy.exp(-t)
    law = pcu.fit(DATA, {lynx: expression})._symbols[0]
    assert sympy.nsimplify(expression_to_sympy(law.first_order[0], {})) == expression
