import numpy as np
import pandas as pd
import pytest
import sympy

import pcutools as pcu

x, y, u, t = sympy.symbols("x y u t")
FORCED = pcu.System({x: -2 * x + 3 * u - x**3}, inputs={u: sympy.sin(2 * t)}, dt=0.02)


@pytest.fixture(scope="module")
def forced():
    data = FORCED.sample(400, x0=[2.0])
    return data.values[0][:, 0], data.values[0][:, 1], data.times[0]


@pytest.mark.parametrize(
    ("form", "name"),
    [
        (lambda u: u, "u0"),
        (lambda u: u[:, None], "u0"),
        (lambda u: [u], "u0"),
        (lambda u: u.tolist(), "u0"),
        (lambda u: {"force": u}, "force"),
        (lambda u: pd.Series(u, name="force"), "force"),
        (lambda u: pd.DataFrame({"force": u}), "force"),
        (lambda u: lambda t: np.sin(2 * t), "u0"),
    ],
)
def test_forms_of_an_input(forced, form, name):
    state, force, times = forced
    model = pcu.discover(state, times, inputs=form(force))
    assert model.inputs == (name,)
    assert pcu.score(model, FORCED).exact
    simulated = model.simulate([2.0], times, inputs=force)
    np.testing.assert_allclose(np.asarray(simulated)[:, 0], state, atol=1e-4)


def test_a_named_input_under_noise():
    model = pcu.discover(FORCED.sample(600, x0=[2.0], noise=0.01), inputs="u")
    assert pcu.score(model, FORCED, protocol="noisy").exact


def test_several_signals_and_several_runs(forced):
    state, force, times = forced
    model = pcu.discover(state, times, inputs=[np.cos(times), force])
    assert model.terms.term.tolist() == ["x0", "u1", "x0^3"]
    runs = pcu.discover(np.split(state, [150]), 0.02, inputs=np.split(force, [150]))
    assert pcu.score(runs, FORCED).exact


def test_a_parameter_per_run():
    times, rates = np.linspace(0, 3, 60), [0.5, 1.0, 2.0]
    runs = [np.exp(-(k**2) * times) for k in rates]
    assert str(pcu.discover(runs, times, inputs={"k": rates})).startswith("x0' = -x0 k^2\n")


def test_time_as_an_input():
    system = pcu.System({x: t**2 * x - y, y: x - t * y}, starts=(-1, 1))
    assert pcu.score(pcu.discover(system.sample(400, n_trajectories=2), inputs="t"), system).exact


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("w", "inputs names 'w'.*Choose from"),
        (["x0"], "no variable to explain"),
        (np.ones(7), r"inputs has \[7\] samples"),
        ({"x0": np.ones(400)}, "in use"),
        (np.full(400, np.inf), "inputs: "),
    ],
)
def test_bad_inputs(forced, inputs, message):
    with pytest.raises(ValueError, match=message):
        pcu.discover(forced[0], forced[2], inputs=inputs)


def _constrained(**rules):
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(0.5, 2, (3, 150))
    target = 2 * a * b**2 - 3 / b + 0.01 * rng.normal(size=150)
    frame = pd.DataFrame({"a": a, "b": b, "c (m/s)": c})
    regressor = pcu.ProductUnitRegressor(constraints=pcu.Constraints(**rules), factors="power")
    return regressor.fit(frame, target).model_.terms


def test_required_terms_and_variables_stay():
    assert "a^2 b^-1" in _constrained(require=["a^2/b"]).term.tolist()
    assert _constrained(require=[{"c (m/s)": 2}])["exponent[c (m/s)]"].max() == 2
    assert "exponent[c (m/s)]" in _constrained(require_variables=["c (m/s)"])


def test_forbidden_terms_and_variables_stay_out():
    assert "exponent[a]" not in _constrained(forbid_variables=["a"])
    terms = _constrained(forbid=["a * b**2"]).fillna(0)
    distance = np.maximum(abs(terms["exponent[a]"] - 1), abs(terms["exponent[b]"] - 2))
    assert distance.min() >= 0.19


def test_exponents_keep_to_their_bounds():
    exponents = _constrained(exponents={"b": (0, 1.5)})["exponent[b]"].dropna()
    assert exponents.between(0, 1.5).all()


def test_a_sign_holds():
    assert "b^-1" in _constrained(signs={"1/b": -1}).term.tolist()
    assert "b^-1" not in _constrained(signs={"1/b": +1}).term.tolist()


def test_constraints_apply_to_the_named_equation_under_noise():
    hare, lynx = sympy.symbols("hare lynx")
    system = pcu.System({hare: hare - 0.5 * hare * lynx, lynx: (0.25 * hare - 0.8) * lynx}, dt=0.1)
    data = system.sample(200, x0=[6, 1], noise=0.02)
    terms = pcu.discover(data, constraints={"lynx": {"require": ["1"]}}).terms
    assert terms[terms.term == "1"].equation.tolist() == ["lynx"]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"fox": {}}, "'fox', which has no equation"),
        ({"hare": {"needs": ["1"]}}, "keys from"),
        ({"hare": {"require": ["hare+lynx"]}}, "cannot read the term"),
        ({"hare": {"forbid_variables": ["fox"]}}, "no variable 'fox'"),
        ({"hare": {"require": ["lynx"], "forbid": ["lynx"]}}, "another constraint"),
        ({"hare": {"exponents": (2, 1)}}, r"\(low, high\)"),
        ({"hare": {"signs": {"hare": 2}}}, r"\+1 or -1"),
    ],
)
def test_bad_constraints(constraints, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pcu.discover(pcu.datasets.lynx_hare(), constraints=constraints)


@pytest.mark.parametrize("term", ["sin(theta)", "v*|v|", "ln v", "exp(-2 theta (rad))"])
def test_any_printed_term_can_be_required_or_forbidden(term):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"theta (rad)": rng.uniform(-2, 2, 150), "v": rng.uniform(-2, 2, 150)})
    theta, v = table.to_numpy().T
    printed, values = {
        "sin(theta)": ("sin([theta (rad)])", np.sin(theta)),
        "v*|v|": ("v|v|", v * abs(v)),
        "ln v": ("ln v", np.log(abs(v))),
        "exp(-2 theta (rad))": ("exp(-2 [theta (rad)])", np.exp(-2 * theta)),
    }[term]
    if "ln" in term:
        table["v"] = abs(v)

    def terms(y, **rules):
        regressor = pcu.ProductUnitRegressor(constraints=pcu.Constraints(**rules), n_units=3)
        return regressor.fit(table, y + 0.01 * rng.normal(size=150)).model_.terms.term.tolist()

    assert printed in terms(3 * theta + 0.002 * values, require=[term])
    assert printed not in terms(values, forbid=[term])
