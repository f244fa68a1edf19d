"""Rates that several equations share, and rational rates."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_evidence import noisy, solved

import pcutools as pcu
from pcutools.terms import Power, Term

T = np.linspace(0, 4, 15)


def network(_, s):
    first, second, third = 1.2 * s[0] * s[1], 0.7 * s[2], 0.4 * s[2]
    return [-first + third, -first, first - second - third, 2 * second]


@pytest.fixture(scope="module")
def model():
    starts = np.random.default_rng(0).uniform(0.2, 2, (3, 4))
    runs = np.split(noisy(np.concatenate([solved(network, start, T) for start in starts])), 3)
    return pcu.discover(runs, T, names=list("ABCD"))


def test_a_network_comes_out_as_its_reactions(model):
    assert model.status == "found"
    by_name = {str(reaction): reaction for reaction in model.reactions}
    for name, constant in {"A + B → C": 1.2, "C → 2 D": 0.7, "C → A": 0.4}.items():
        assert abs(by_name[name].constant - constant) < 3 * by_name[name].stderr
    assert len(by_name) == 3 and by_name["C → 2 D"].stoichiometry == {"C": -1, "D": 2}
    assert r"A + B &\to C" in model.reactions.to_latex()


def test_what_reactions_conserve_is_conserved_to_rounding(model, tmp_path):
    rates = model.predict(np.random.default_rng(1).uniform(0, 5, (20, 4)))
    assert rates @ [1, 0, 1, 0.5] == pytest.approx(0, abs=1e-12)
    model.save(tmp_path / "model.json")
    assert repr(pcu.load(tmp_path / "model.json").reactions) == repr(model.reactions)
    assert pcu.compare([model]).parameters.item() == 3


@pytest.mark.parametrize("share", [0, 0.01])
def test_a_conserved_sum_supports_a_law(share):
    t = np.linspace(0, 60, 200)
    run = solved(
        lambda _, s: [-0.5 * s[0] * s[1], (0.5 * s[0] - 0.1) * s[1], 0.1 * s[1]], [0.99, 0.01, 0], t
    )
    model = pcu.discover(noisy(run, share), t, names=list("SIR"))
    assert model.status == "found"
    assert sorted(map(str, model.reactions)) == ["I → R", "S + I → 2 I"]


def test_a_yield_that_is_no_whole_ratio_stays_free():
    t = np.linspace(0, 25, 300)
    run = solved(lambda _, s: [s[0] * (1 - 0.5 * s[1]), s[1] * (0.37 * s[0] - 0.8)], [6, 1], t)
    model = pcu.discover(noisy(run), t)
    assert model.n_terms == 4 and not model.reactions


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.floats(0.01, 100), st.floats(0.01, 100))
def test_two_branches_are_told_from_their_sum(first, second):
    unit = (Power(0, 1),)
    equations = [[Term(k, unit)] for k in (-first - second, first, second)]
    reactions = pcu.Model(equations, list("ABC")).reactions
    total = sum(
        np.multiply(r.constant, [r.stoichiometry.get(k, 0) for k in "ABC"]) for r in reactions
    )
    assert total == pytest.approx([-first - second, first, second])


def test_names_stay_text_in_the_scheme():
    unit = (Power(0, 1),)
    model = pcu.Model([[Term(-1.0, unit)], [Term(1.0, unit)]], [r"\input{x}", "50%"])
    assert r"\input{" not in model.reactions.to_latex() and r"\%" in model.reactions.to_latex()


def _monod(_, s):
    growth = 1.505 * s[0] * s[1] / (1 + s[1]) / (43 + s[2])
    return [growth, -growth, 1.6 * growth]


RATIONAL = {
    "two terms": (
        lambda _, s: [
            0.1 * s[0] - 0.013 * s[0] * s[1] ** 2 / (s[1] + s[0] / 2),
            1.1 - 0.05 * s[1],
        ],
        [[10, 40], [40, 3], [2, 15]],
        4,
    ),
    "three terms": (
        lambda _, s: [-0.2 * s[0] / (1 + 0.4 * s[0] + 1.7 * s[1]), -0.03 * s[1]],
        [[5, 2], [9, 0.5], [2, 4]],
        2,
    ),
    "two saturations": (
        _monod,
        np.random.default_rng(0).uniform([1, 5, 1], [3, 40, 30], (10, 3)),
        3,
    ),
    "pole": (lambda _, s: -0.03 * s / (1 - s), [[0.8]], 1),
}


@pytest.mark.parametrize("name", RATIONAL)
def test_rational_rates_are_exact_far_from_the_data(name, tmp_path):
    rates, starts, n_terms = RATIONAL[name]
    t = np.linspace(0, 100, 400)
    model = pcu.discover([solved(rates, start, t) for start in starts], t)
    assert (model.status, model.n_terms) == ("found", n_terms), model
    states = np.random.default_rng(0).uniform(2, 100, (20, len(starts[0])))
    assert model.predict(states) == pytest.approx(np.transpose(rates(0, states.T)), rel=1e-3)
    model.save(tmp_path / "model.json")
    assert pcu.load(tmp_path / "model.json").to_latex() == model.to_latex()
    assert r"\frac" in model.to_latex()


def test_a_pole_is_found_under_noise():
    t = np.linspace(0, 3, 60)
    model = pcu.discover(noisy(solved(lambda _, s: -s / (1 - s), [0.8], t), 0.01), t, names=["x"])
    assert model.predict([0.9]) == pytest.approx([-9], rel=0.1) and " - x)" in str(model)


def test_a_series_of_ratios_is_not_taken_for_a_law():
    x = np.linspace(0.1, 1.3, 200)
    assert pcu.discover(x, derivatives=-np.tan(x)).status != "found"
