"""All that a model does, on fitted and on discovered models."""

import json
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
import torch
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import pcutools as pcu
from pcutools.__main__ import main

TEXT = """
    x'' = -w2*sin(x) - lambda*x' + drive
    y' = x/(K + y^2 + x^2) - sqrt(1 + y^2)*y
    drive = a*u*exp(-t/50)
    y(0) = 0
"""
TRUTH = {"w2": 4, "lambda": 0.3, "K": 0.5, "a": 1.5}
T = np.linspace(0, 15, 200)


def recording(start, seed):
    def rates(t, s):
        x, y, v = s
        force = 1.5 * np.cos(t) * np.exp(-t / 50)
        return [v, x / (0.5 + y * y + x * x) - np.hypot(1, y) * y, force - 4 * np.sin(x) - 0.3 * v]

    clean = solve_ivp(rates, (0, 15), start, t_eval=T, rtol=1e-10, atol=1e-12).y[:2]
    x, y = clean + 0.01 * np.random.default_rng(seed).normal(size=clean.shape)
    return pd.DataFrame({"t": T, "x (rad)": x, "y": y, "u": np.cos(T)})


@pytest.fixture(scope="module")
def model():
    return pcu.fit(recording([1.5, 0, 0], 0), TEXT, inputs="u")


@pytest.fixture(scope="module")
def discovered():
    return pcu.discover(pcu.datasets.lynx_hare())


def test_it_is_a_model_with_an_order_for_each_variable(model):
    assert isinstance(model, pcu.Model)
    assert (model.orders, model.state_names) == ({"x": 2, "y": 1}, ("x", "y", "x'"))
    assert model.parameters.value.to_dict() == pytest.approx(TRUTH, rel=0.02)
    assert model.units["x"] == "rad"


def test_all_exports_agree_with_predict(model):
    states, inputs = np.random.default_rng(0).normal(size=(5, 3)), np.tile([0.4, 2.0], (5, 1))
    expected = model.predict(states, inputs=inputs)
    assert expected[:, 0] == pytest.approx(states[:, 2])
    for numbers in (False, True):
        scope = {}
        exec(model.to_python(numbers=numbers), scope)
        assert scope["rhs"](states, inputs) == pytest.approx(expected)
        sides = sympy.Matrix(list(model.to_sympy(numbers=numbers).values()))
        assert (sympy.Symbol("K") in sides.free_symbols) != numbers
        row = dict(zip(model.columns, [*states[0], *inputs[0]], strict=True))
        known = {sympy.Symbol(k): v for k, v in {**row, **model.parameters.value}.items()}
        assert np.ravel(sides.subs(known)).astype(float) == pytest.approx(expected[0, [2, 1]])
    module, x = model.to_torch(), torch.tensor(states[0])
    assert module(states, inputs).detach().numpy() == pytest.approx(expected)
    slopes = torch.autograd.functional.jacobian(lambda s: module(s, inputs[0]), x)
    assert model.jacobian(states[0], inputs=inputs[0]) == pytest.approx(slopes.numpy())


def test_its_dynamics(model):
    run = model.simulate(model.starts.iloc[0], T, inputs=np.cos)
    assert np.array(run)[:, :2] == pytest.approx(np.array(model.fitted), abs=1e-4)
    rest = model.fixed_points(inputs={"u": 0, "t": 0}).query("abs(x) < 1")
    assert rest.stability.tolist() == ["stable"]
    exponents = model.lyapunov_spectrum(duration=100, inputs={"u": 0}).exponents
    assert exponents == pytest.approx([-0.15, -0.15, -1], abs=0.03)


def test_it_shows_symbols_and_a_table(model):
    assert "x'' = -w2*sin(x) - lambda*x' + drive" in str(model)
    assert re.search(r"\nlambda = 0\.\d+ ± 0\.00", str(model))
    assert r"\ddot{x} &= -w_{2} \cdot \sin\left(x\right) - \lambda" in model.to_latex()
    assert r"\lambda" not in model.to_latex(numbers=True)
    assert r"\lambda & 0." in model._repr_markdown_()
    assert r"$\omega$ & $" in model.to_latex_table(derived={"omega": "sqrt(w2)"})


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_its_latex_compiles(model, tmp_path):
    runs = [np.exp(-k * T) for k in (1, 2)]
    odd = pcu.fit(runs, r"[a_%$]' = -[\k{]*[b #]*[a_%$]", T, names=["a_%$"], per_run=r"\k{")
    blocks = [
        f"\\[{m.to_latex(numbers=numbers, uncertainty=True)}\\]\n{m.to_latex_table()}"
        for m in (model, odd)
        for numbers in (False, True)
    ]
    head = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([head, *blocks, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-1500:]


def test_validation_fits_only_the_starts(model):
    table = model.validate(recording([-1, 0, 2], 1))
    assert table.rms.tolist() == pytest.approx([0.01, 0.01], rel=0.2)
    assert table.index.tolist() == ["x (rad)", "y"]
    stiffer = recording([-1, 0, 2], 1).assign(t=T / 1.3)
    assert model.validate(stiffer).share["x (rad)"] > 0.3


def test_the_band_is_the_spread_of_simulations_from_the_covariance():
    model = pcu.fit(pcu.datasets.influenza(), "S' = -b*S*I; I' = b*S*I - g*I; S(0) = 760")
    t = np.linspace(0, 2, 5)
    lower, upper = model.simulate([760, 3], t).band(0.9)
    draws = np.random.default_rng(0).multivariate_normal(
        model.parameters.value, model.covariance, 400
    )

    def infected(b, g):
        rates = lambda _, s: [-b * s[0] * s[1], b * s[0] * s[1] - g * s[1]]  # noqa: E731
        return solve_ivp(rates, (0, 2), [760, 3], t_eval=t, rtol=1e-6).y[1]

    low, high = np.quantile([infected(*draw) for draw in draws], [0.05, 0.95], axis=0)
    assert (upper - lower)[:, 1] == pytest.approx(high - low, rel=0.2, abs=1e-9)


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    model.fitted.band()
    for copy in (pcu.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (str(copy), copy.report, copy.equations) == (
            str(model),
            model.report,
            model.equations,
        )
        assert copy.covariance.equals(model.covariance) and copy.starts.equals(model.starts)
        assert pcu.compare([copy, model]).weight.tolist() == [0.5, 0.5]
        bands = [m.simulate([1, 0, 0], T, inputs=np.cos).band() for m in (copy, model)]
        assert np.array_equal(*bands)


def test_every_damaged_field_is_refused_or_harmless(model, tmp_path):
    path = tmp_path / "model.json"
    model.save(path)
    document = json.loads(path.read_text())

    def places(node):
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    refused = 0
    for node, key in list(places(document)):
        original = node[key]
        for node[key] in (None, "__import__", [], -1, ["exec", "x"]):
            path.write_text(json.dumps(document))
            try:
                assert str(pcu.load(path))
            except ValueError as error:
                refused += "model.json" in str(error)
        node[key] = original
    assert refused > 300


def test_a_model_can_be_fitted_again(model):
    other = recording([-1, 0, 2], 1)
    for law in (model, model.to_text()):
        again = pcu.fit(other, law)
        assert again.parameters.value.to_dict() == pytest.approx(TRUTH, rel=0.02)


def test_a_discovered_model_has_the_same_statistics(discovered):
    data = pcu.datasets.lynx_hare()
    assert discovered.parameters.value.tolist() == discovered.terms.coefficient.tolist()
    assert discovered.to_text() == "hare' = c1*hare + c2*hare*lynx\nlynx' = c3*lynx + c4*hare*lynx"
    assert discovered.derived("-c1/c2").value == pytest.approx(20, rel=0.1)
    assert discovered.covariance.c1.c2 < 0
    assert discovered.fitted.names == data.names
    assert (discovered.validate(data).share < 0.35).all()
    lower, upper = discovered.simulate([30, 4], np.arange(5.0)).band()
    assert (lower[1:] < upper[1:]).all()
    table = pcu.compare({"found": discovered, "again": pcu.fit(data, discovered)})
    assert np.ptp(table.score) < 0.5


def test_a_regression_has_them_too():
    x = np.random.default_rng(0).uniform(0.5, 3, (200, 1))
    y = 2 * x[:, 0] ** 1.3 + 0.02 * np.random.default_rng(1).normal(size=200)
    table = pcu.ProductUnitRegressor().fit(x, y).model_.parameters
    assert table.index.tolist() == ["c1", "p1"]
    assert ((table.low < [2, 1.3]) & (table.high > [2, 1.3]) & (table.stderr < 0.01)).all()


def test_models_are_drawn_under_the_data_with_bands_and_residuals(discovered):
    other = pcu.fit(discovered.data, "hare'' = -w2*(hare - c); lynx' = a*hare - b*lynx")
    figure = pcu.plot_models({"found": discovered, "$linear": other})
    top, below = figure.axes[:2]
    assert (top.get_ylabel(), below.get_ylabel()) == ("hare (1000 pelts)", "residual")
    points = [line for line in top.lines if line.get_marker() == "."]
    curves = [line for line in top.lines if line not in points]
    assert len(curves) == len(top.collections) == 2
    assert max(line.zorder for line in curves) < points[0].zorder
    assert below.lines[1].get_ydata() == pytest.approx(np.array(other.residuals())[:, 0], abs=1e-3)
    assert figure._repr_png_()


def test_plots_go_on_the_users_axes(model, discovered):
    for own in (model, discovered):
        figure = Figure()
        assert own.plot(ax=figure.subplots(2)) is figure
        assert all(axes.lines for axes in figure.axes)
        with pytest.raises(ValueError, match="ax must hold 2"):
            own.plot(ax=figure.axes[0])
    assert len(model.plot_phase().axes) == 3 and len(model.plot_residuals().axes) == 4


def test_the_command_line_fits(tmp_path, capsys):
    path = tmp_path / "cooling.csv"
    pd.DataFrame({"t": T, "T (K)": 290 + 60 * np.exp(-T / 4)}).to_csv(path, index=False)
    assert main([str(path), "--fit", "T' = (c - T)/tau", "--latex"]) == 0
    assert r"$\tau$ & $4.0000" in capsys.readouterr().out
    assert main([str(path), "--fit", "T' = (c - T"]) == 1
    assert capsys.readouterr().err.endswith("    T' = (c - T\n               ^\n")
