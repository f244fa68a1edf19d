import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sympy
import torch
from scipy.integrate import solve_ivp
from sympy import cos, exp, log, sin

import pcutools as pcu

x, y, t = sympy.symbols("x y t")
LAWS = {
    "-0.9 sin(x)": -0.9 * sin(x),
    "2 y cos(1.7 x + 0.4)": 2 * y * cos(1.7 * x + 0.4),
    "0.3 sin(x - y)": 0.3 * sin(x - y),
    "-x exp(-0.6 y)": -x * exp(-0.6 * y),
    "-0.5 x ln x": -0.5 * x * log(x),
    "3 x/(0.7 + x)": 3 * x / (0.7 + x),
    "2 x^3 y/(4 + x^3)": 2 * y * x**3 / (4 + x**3),
    "5/(2 + y^2.4)": 5 / (2 + y**2.4),
    "1/(1 + 0.25 exp(1.5 x))": 1 / (1 + 0.25 * exp(1.5 * x)),
}
STATES = np.random.default_rng(0).uniform(0.2, 4, (200, 2))


@pytest.fixture(scope="module", params=LAWS)
def case(request):
    system = pcu.System({x: LAWS[request.param], y: -y})
    rates = np.transpose(sympy.lambdify([x, y], [LAWS[request.param], -y])(*STATES.T))
    return request.param, system, rates, pcu.discover(STATES, derivatives=rates, names=["x", "y"])


def test_the_law_is_found_and_printed_as_people_write_it(case):
    text, system, rates, model = case
    assert pcu.score(model, system, protocol="derivatives").exact
    assert str(model).splitlines()[0] == f"x' = {text}"
    np.testing.assert_allclose(system.truth.predict(STATES), rates, atol=1e-12)


def test_every_form_agrees(case, tmp_path):
    *_, rates, model = case
    source = {}
    exec(model.to_python(), source)
    model.save(tmp_path / "model.json")
    loaded = pcu.load(tmp_path / "model.json")
    symbolic = np.transpose(sympy.lambdify([x, y], list(model.to_sympy().values()))(*STATES.T))
    trained = model.to_torch()(STATES).detach().numpy()
    for values in (source["rhs"](STATES), loaded.predict(STATES), symbolic, trained):
        np.testing.assert_allclose(values, rates, atol=1e-8)
    assert loaded.terms.equals(model.terms)
    slopes = torch.autograd.functional.jacobian(model.to_torch(), torch.tensor(STATES[0]))
    np.testing.assert_allclose(model.jacobian(STATES[0]), slopes, atol=1e-10)
    times = np.linspace(0, 1, 5)
    reference = solve_ivp(
        lambda _, s: source["rhs"](s), (0, 1), [1, 2], t_eval=times, rtol=1e-10, atol=1e-12
    )
    np.testing.assert_allclose(model.simulate([1, 2], times), reference.y.T, atol=1e-6)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    theta = sympy.Symbol("theta")
    model = pcu.System({theta: sum(LAWS.values()).subs(x, theta), y: -y}).truth
    latex = model.to_latex()
    assert r"\sin \theta" in latex
    assert r"\frac{3\,\theta}{0.7 + \theta}" in latex
    document = r"\documentclass{article}\usepackage{amsmath}\begin{document}\[%s\]\end{document}"
    (tmp_path / "law.tex").write_text(document % latex)
    subprocess.run(["pdflatex", "-halt-on-error", "law.tex"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        (x / (2 + x), 1 - 2 / (2 + x), True),
        (x / (2 + x), x / (2.2 + x), False),
        (exp(x) / (3 + exp(x)), 1 / (1 + 3 * exp(-x)), True),
        (sin(x) * cos(x), sin(2 * x) / 2, True),
        (sin(x), cos(x), False),
        (sin(x), -sin(x), False),
        (x * log(2 * x), x * log(x) + 0.6931 * x, True),
    ],
)
def test_scoring_knows_equal_forms(one, other, equal):
    assert pcu.score(pcu.System({x: one}).truth, pcu.System({x: other})).exact == equal


def test_a_noisy_saturation_has_honest_errors(device):
    system = pcu.System({x: -3 * x / (1.5 + x)}, dt=0.02)
    data = system.sample(600, n_trajectories=2, x0=[[12], [4]], noise=0.003)
    (row,) = pcu.discover(data, device=device).terms.to_dict("records")
    assert abs(row["K"] - 1.5) < 4 * row["stderr[K]"] < 0.1
    assert abs(row["coefficient"] + 3) < 4 * row["stderr"] < 0.1


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_frequency_of_a_forcing_is_learned(noise):
    system = pcu.System({x: y, y: -x - 0.3 * y + 0.5 * cos(2.37 * t)}, dt=0.05)
    model = pcu.discover(system.sample(1000, x0=[1, 0], noise=noise), inputs="t")
    assert pcu.score(model, system).exact


def test_power_keeps_to_powers_and_no_tensor_strays():
    rates = np.sin(2 * STATES[:, 0])
    with torch.device("meta"):
        auto, power = (
            pcu.ProductUnitRegressor(factors=factors, device="cpu").fit(STATES[:, :1], rates).model_
            for factors in ("auto", "power")
        )
    assert auto.terms.term.tolist() == ["sin(2 x0)"]
    assert not any(term.shapes for term in power.equations[0])


def test_a_map_with_a_wave():
    values = [0.3]
    for _ in range(300):
        values.append(0.97 * np.sin(np.pi * values[-1]))
    (term,) = pcu.discover_map(np.array(values), lags=1).equations[0]
    assert term.shapes[0].frequencies == pytest.approx([np.pi])


def test_a_noisy_map_with_a_wave_forecasts():
    rng, values = np.random.default_rng(0), [0.3]
    for _ in range(400):
        values.append(3 * np.sin(values[-1]) + 1e-3 * rng.normal())
    model = pcu.discover_map(np.array(values[:-3]), lags=1)
    assert model.terms.term.tolist() == ["sin(x0[n-1])"]
    np.testing.assert_allclose(
        np.ravel(model.forecast(np.array(values[:-3]), 3)), values[-3:], atol=0.1
    )


def test_a_pendulum_at_rest_has_its_lyapunov_exponents():
    model = pcu.System({x: y, y: -4 * sin(x) - 0.2 * y}).truth
    np.testing.assert_allclose(model.lyapunov_spectrum([1, 0]).exponents, [-0.1, -0.1], atol=0.01)


def test_a_saturation_cannot_stand_in_for_a_forbidden_term():
    regressor = pcu.ProductUnitRegressor(constraints=pcu.Constraints(forbid=["x0"]), n_units=1)
    assert regressor.fit(STATES[:, :1], STATES[:, 0]).model_.report.error > 1e-3


def test_a_file_of_format_1_opens():
    model = pcu.load(Path(__file__).parent / "fixtures" / "shapes-format-1.json")
    expected = [-0.9 * np.sin(2) + 2 * np.exp(-1.5), 2 * np.log(2) + 27 / 13]
    np.testing.assert_allclose(model.predict([2, 3]), expected)


@pytest.mark.parametrize(("field", "value"), [("constant", 0), ("rates", []), ("variables", [7])])
def test_a_damaged_shape_is_named(tmp_path, field, value):
    path = tmp_path / "model.json"
    pcu.System({x: 1 / (2 + x)}).truth.save(path)
    document = json.loads(path.read_text())
    document["equations"][0][0]["factors"][0][field] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=field):
        pcu.load(path)


@pytest.mark.skipif("PCUTOOLS_DATA" not in os.environ, reason="PCUTOOLS_DATA is not set")
def test_the_real_pendulum():
    angle, velocity = pcu.discover(pcu.datasets.pendulum()).equations
    assert [term.powers for term in angle] == [{1: (1, 1)}]
    (wave,) = [shape for term in velocity for shape in term.shapes]
    assert wave.frequencies == pytest.approx([1], rel=0.03)
    assert len(velocity) <= 4
