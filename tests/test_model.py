"""A model's arguments, tables, residuals and copies."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from pcutools.data import Trajectories
from pcutools.experiments import systems
from pcutools.model import FitReport, Model
from pcutools.terms import AbsPower, Power, SignedPower, Term

LORENZ = systems.lorenz63().truth
# x'' = -4x + u·t
DRIVEN = Model(
    [[Term(-4.0, (Power(0, 1),)), Term(1.0, (Power(2, 1), Power(3, 1)))]],
    ["x"],
    inputs=["u", "t"],
    order=2,
)


def test_predict_takes_arrays_single_states_and_named_columns():
    rates = [10, 23, 2 - 8]
    assert LORENZ.predict([1, 2, 3]).tolist() == rates
    assert LORENZ.predict([[1, 2, 3]]).tolist() == [rates]
    frame = pd.DataFrame({"z": [3], "note": ["a"], "y": [2], "x": [1]})
    assert LORENZ.predict(frame).tolist() == [rates]
    assert LORENZ.predict(frame.iloc[0]).tolist() == rates
    assert LORENZ.predict(Trajectories([[3, 2, 1]], names=["z", "y", "x"])).tolist() == [rates]


def test_jacobian_has_a_row_per_equation():
    np.testing.assert_allclose(
        LORENZ.jacobian([1, 2, 3]), [[-10, 10, 0], [25, -1, -1], [2, 1, -8 / 3]]
    )
    assert LORENZ.jacobian(np.zeros((5, 3))).shape == (5, 3, 3)


def test_second_order_with_inputs():
    assert DRIVEN.predict([1, 7], inputs=[2, 3]).tolist() == [7, 2]
    assert DRIVEN.predict([[1, 7], [0, 0]], inputs={"t": [3, 1], "u": 2}).tolist() == [
        [7, 2],
        [0, 2],
    ]
    assert DRIVEN.jacobian([1, 7], inputs=[2, 3]).tolist() == [[0, 1], [-4, 0]]
    data = Trajectories([[1, 7, 2]], [3.0], names=["x", "x'", "u"])
    assert DRIVEN.predict(data).tolist() == [[7, 2]]
    assert DRIVEN.to_torch()([[1, 7]], [[2, 3]]).tolist() == [[7, 2]]
    namespace = {}
    exec(DRIVEN.to_python(), namespace)
    assert namespace["rhs"]([1, 7], [2, 3]).tolist() == [7, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LORENZ.predict(np.ones((3, 5))), r"x has shape \(3, 5\).*3 values per row"),
        (lambda: LORENZ.predict({"x": 1, "y": 2}), r"x lacks \['z'\]"),
        (lambda: LORENZ.predict([["a", "b", "c"]]), "x must be an array of numbers"),
        (lambda: LORENZ.predict([1, 2, 3], inputs=[1]), "Leave it out"),
        (lambda: DRIVEN.predict([1, 2]), r"inputs lacks \['u', 't'\]"),
        (lambda: DRIVEN.predict([[1, 2]] * 3, inputs=np.ones((4, 2))), "x has 3 rows"),
        (lambda: LORENZ.residuals(), "data is needed"),
        (lambda: Model([[]], ["x", "y"]), "one sequence of terms for each"),
        (lambda: Model([[]], ["x"], inputs=["x"]), "names must all differ"),
        (lambda: LORENZ.to_python("import"), "name must be a free Python identifier"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_terms_table_keeps_free_estimates():
    model = Model(
        [[Term(2.0), Term(-0.1, (Power(0, 0.5, 0.45, 0.01),), 0.002)], []], ["h", "unused"]
    )
    assert model.terms["term"].tolist() == ["1", "h^0.5"]
    assert model.terms["exponent[h]"].tolist() == [0, 0.5]
    assert model.terms.iloc[1].tolist() == ["h", "h^0.5", -0.1, 0.002, 0.5, 0.45, 0.01]
    assert Model([[]], ["x"]).terms.empty
    cubic = Model([[Term(1j, (AbsPower(0, 2), Power(0, 1)))]], ["z"]).terms
    assert cubic[["exponent[z]", "exponent[|z|]"]].to_numpy().tolist() == [[1, 2]]


def test_alternatives_are_computed_once_sorted_and_copied():
    calls = []

    def losers():
        calls.append(1)
        return [LORENZ, Model([[], [], []], "xyz", report=FitReport(errors=(1, 1, 1), score=5))]

    model = Model(LORENZ.equations, "xyz", alternatives=losers, data=systems.lorenz63().sample(5))
    assert not calls
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model):
        assert [m.n_terms for m in twin.alternatives] == [0, 7]
        assert len(twin.residuals()) == 5
    assert calls == [1]
    assert model.alternatives.to_frame().iloc[0].tolist() == [0, 1, 5, "x' = 0; y' = 0; z' = 0"]
    assert "chosen" in repr(model.alternatives)


def test_residuals_use_attached_derivatives():
    data = systems.lorenz63().sample(20, derivatives=True)
    wrong = systems.lorenz63(rho=27).truth
    np.testing.assert_allclose(np.asarray(wrong.residuals(data))[:, 1], np.asarray(data)[:, 0])


def test_step_residuals_are_of_fourth_order():
    def largest(dt):
        data = systems.lorenz63().sample(round(1 / dt), dt=dt, x0=[-8, 8, 27])
        return np.abs(np.asarray(LORENZ.residuals(data))[5:-5]).max()

    assert largest(0.01) / largest(0.005) > 12


def test_residuals_at_second_order_with_gaps_and_repeated_times():
    t = np.sort(np.r_[np.linspace(0, 3, 200), 0.0, 1.234])
    x = np.cos(2 * t) + t / 4
    x[50] = np.nan
    residuals = np.asarray(DRIVEN.residuals(Trajectories(np.c_[x, t**0], t, names=["x", "u"])))
    assert np.isnan(residuals).sum() == 3
    assert np.nanmax(np.abs(residuals)) < 1e-5


def test_a_plain_function_has_residuals_but_no_dynamics():
    model = Model([[Term(2.0, (Power(0, 1), Power(1, -1)))]], ["a", "b"], outputs=["y"])
    assert str(model) == "y = 2 a b^-1"
    data = pd.DataFrame({"y": [5.0], "a": [4.0], "b": [2.0]})
    assert np.asarray(model.residuals(data)).tolist() == [[1]]
    with pytest.raises(ValueError, match="Use predict"):
        model.simulate([1, 1], [0, 1])


def test_torch_module_trains_through_zeros_and_negative_values():
    module = Model([[Term(-0.2, (SignedPower(0, 1.5),)), Term(1.0)]], ["v"]).to_torch()
    v = torch.linspace(-2, 2, 21, dtype=torch.float64)[:, None].round(decimals=6)
    optimizer = torch.optim.LBFGS(module.parameters(), max_iter=40, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        error = (module(v) - (1 - 0.3 * v * v.abs())).square().sum()
        error.backward()
        return error

    optimizer.step(loss)
    assert module.exponents.item() == pytest.approx(2, abs=1e-3)
    assert module.coefficients.tolist() == pytest.approx([-0.3, 1], abs=1e-3)


def test_torch_jacobian_is_right_at_exact_zeros():
    x = torch.tensor([0.0, -2.0, 0.0], dtype=torch.float64)
    automatic = torch.autograd.functional.jacobian(LORENZ.to_torch(), x)
    np.testing.assert_allclose(automatic, LORENZ.jacobian(x.numpy()))


def test_torch_module_has_second_derivatives_and_exports():
    module, x = LORENZ.to_torch(), torch.tensor([[1.5, -2.0, 3.0]], dtype=torch.float64)
    assert torch.autograd.gradgradcheck(module, x.clone().requires_grad_())
    exported = torch.export.export(module, (x,)).module()
    np.testing.assert_allclose(exported(2 * x).detach(), LORENZ.predict(2 * x))


def test_python_export_keeps_names_out_of_the_code():
    names = ["lambda", "np", "θ", "a b", "a_b", "2", '"""\nraise SystemExit #', "温度"]
    model = Model([[Term(1.0, (Power(j, 1),))] for j in range(len(names))], names)
    namespace = {}
    exec(model.to_python("law"), namespace)
    assert namespace["law"](np.arange(8)).tolist() == list(range(8))
    assert "theta = " in model.to_python()


def test_building_and_printing_a_model_loads_no_heavy_library():
    code = (
        "import sys; from pcutools.experiments import systems; print(systems.lorenz63());"
        "assert not {'sympy', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
