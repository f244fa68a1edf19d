"""Laws of higher and mixed orders, the rates of inputs, and the modes of linear laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lsim
from test_evidence import T, assert_law, noisy, solved, spring

import pcutools as pcu
from pcutools.terms import Power, Term


def test_the_infected_alone_give_the_epidemics_law():
    t = np.linspace(0, 60, 400)
    run = solved(lambda _, s: [-0.5 * s[0] * s[1], (0.5 * s[0] - 0.1) * s[1]], [0.99, 0.01], t)
    model = pcu.discover(noisy(run[:, 1], 0.01), t, names=["I"])
    assert_law(model, {("I", "I^2"): -0.05, ("I", "I I'"): -0.5, ("I", "I^-1 I'^2"): 1})
    assert list(model.parameters.index) == ["c1", "c2"]


@pytest.fixture(scope="module")
def mixed():
    """A spring that drives a leaky tank."""
    run = solved(lambda _, s: [s[1], -4 * s[0] - 0.3 * s[1], s[0] ** 2 - 0.5 * s[2]], [2, 0, 0])
    return pcu.discover(noisy(run[:, [0, 2]], 0.01), T, names=["x", "z"])


def test_each_variable_gets_its_own_order(mixed):
    assert (mixed.orders, mixed.order) == ({"x": 2, "z": 1}, 2)
    assert_law(mixed, {("x", "x"): -4, ("x", "x'"): -0.3, ("z", "z"): -0.5, ("z", "x^2"): 1})


def test_a_model_of_mixed_orders_does_all_that_models_do(mixed, tmp_path):
    assert mixed.predict([1, 0, 0]) == pytest.approx([0, 1, -4], abs=0.02)
    run = np.array(mixed.simulate(mixed.starts.iloc[0], T))
    assert run[:, [0, 2]] == pytest.approx(spring(), abs=0.03)
    assert mixed.validate(mixed.data).share.max() < 0.012
    assert mixed.fixed_points().stability.str.startswith("stable").all()
    assert r"\ddot{x}" in mixed.to_latex() and r"\dot{z}" in mixed.to_latex()
    mixed.save(tmp_path / "model.json")
    assert str(pcu.load(tmp_path / "model.json")) == str(mixed)
    for draw in (mixed.plot, mixed.plot_phase, mixed.plot_residuals):
        assert draw().axes


def test_an_explicit_order_is_obeyed(mixed):
    assert pcu.discover(mixed.data, order={"x": 2, "z": 1}).orders == {"x": 2, "z": 1}
    assert pcu.discover(noisy(np.exp(-T)), T, order=3).order == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 4}, "order must be 'auto', 1, 2, 3"),
        ({"order": {"w": 2}}, "order names 'w', which has no equation"),
        ({"order": {"x": 2}, "method": "adam"}, "Mixed and third orders need the default method"),
    ],
)
def test_orders_that_cannot_be_had_are_refused(mixed, options, message):
    with pytest.raises(ValueError, match=message):
        pcu.discover(mixed.data, **options)


def test_a_chain_of_three_shows_its_time_constants():
    t = np.linspace(0, 30, 1000)
    run = solved(lambda _, s: [-s[0], s[0] - 0.5 * s[1], 0.5 * s[1] - 0.2 * s[2]], [1, 0, 0], t)
    model = pcu.discover(noisy(run[:, 2], 0.005), t, names=["c"])
    assert_law(model, {("c", "c"): -0.1, ("c", "c'"): -0.8, ("c", "c''"): -1.7})
    assert (abs(model.modes.value - [5, 2, 1]) < 3 * model.modes.stderr).all()
    assert "Time constant: " in str(model)


def test_the_errors_of_modes_are_those_of_derived_quantities():
    model = pcu.fit(noisy(spring()[:, 0]), "x'' = -k*x - b*x'", T, names=["x"])
    expected = [model.derived(text) for text in ("sqrt(k)/(2*pi)", "b/(2*sqrt(k))")]
    assert model.modes.to_numpy() == pytest.approx(np.array(expected))


@settings(deadline=None, max_examples=25, derandomize=True)
@given(st.floats(0.1, 50), st.floats(0.01, 0.95))
def test_an_oscillator_has_the_frequency_and_damping_it_was_given(omega, zeta):
    terms = [Term(-(omega**2), (Power(0, 1),)), Term(-2 * zeta * omega, (Power(1, 1),))]
    values = pcu.Model([terms], ["x"], order=2).modes.value
    assert values.tolist() == pytest.approx([omega / (2 * np.pi), zeta])


def test_a_nonlinear_law_has_no_modes(mixed):
    with pytest.raises(ValueError, match="linear law"):
        _ = mixed.modes


def test_an_input_may_enter_with_its_rate():
    def base(t):
        return np.sin(0.7 * t) + 0.5 * np.sin(2.3 * t + 1) + 0.3 * np.cos(3.7 * t)

    t = np.linspace(0, 30, 600)
    x = lsim(([0.5, 4], [1, 0.5, 4]), base(t), t)[1]
    model = pcu.discover(noisy(x, 0.01), t, names=["x"], inputs={"u": base})
    assert model.terms.term.tolist() == ["x", "x'", "u", "u'"] and model.status == "found"
    assert model.terms.coefficient.tolist() == pytest.approx([-4, -0.5, 4, 0.5], rel=0.02)
    for inputs in (base, base(t), {"u": base(t)}):
        run = np.array(model.simulate(model.starts.iloc[0], t, inputs=inputs))
        assert run[:, 0] == pytest.approx(x, abs=0.02)
    again = pcu.fit(model.data, model.to_text())
    assert again.parameters.value.tolist() == pytest.approx([-4, -0.5, 4, 0.5], rel=0.02)
    assert r"\dot{u}" in model.to_latex()


def test_smoothed_data_does_not_pass_for_clean():
    data = pcu.Trajectories(noisy(spring()), T, names=["x", "v"]).low_pass(2)
    model = pcu.discover(data)
    assert model.status == "found" and model.terms.term.tolist() == ["v", "x", "v"]
