"""The workbench, from data to a discovered law."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from widget_cases import FORCED, PATIENCE, SPRING, reproduced

import pcutools as pcu
from pcutools.plots._coefficients import plot_coefficients
from pcutools.terms import Power, Term
from pcutools.widgets import Workbench


@pytest.fixture
def logged(tmp_path):
    table = FORCED.sample(400).to_frame().rename(columns={"t": "clock", "u": 'it\'s "u" <b>'})
    table["remark"] = ["odd", "even"] * 200
    path = tmp_path / "it's here.csv"
    table.to_csv(path, sep=";", decimal=",", index=False)
    return path


def test_the_workbench_takes_a_file_to_code_that_repeats_it(logged):
    bench = Workbench()
    bench.loader.path.value = str(logged)
    assert "An ODE needs times" in bench.wait(PATIENCE).message.text
    assert "left out the text in 'remark'" in bench.loader.message.text
    bench.loader.options.time.label = "clock"
    choices = bench.wait(PATIENCE).selection
    force = bench.data.names[2]
    choices.variables.value, choices.inputs.value = ["x"], [force]
    choices.span.value, choices.law.value = (2, 15), "second"
    model = bench.wait(PATIENCE).model
    assert (model.names, model.inputs, model.order, len(model.data)) == (("x",), (force,), 2, 260)
    assert sorted(model.terms["coefficient"]) == pytest.approx([-1, -0.25, 1], rel=1e-2)
    assert "<b>" not in bench.equations.math.value + bench.loader.message.value
    assert bench.result.fit.value and bench.result.errors.value and bench.signals.value
    with pytest.warns(UserWarning, match="left out"):
        assert reproduced(bench.code)["model"].to_sympy() == model.to_sympy()


def test_the_workbench_steps_from_simple_to_rich():
    table = pcu.datasets.lynx_hare().to_frame()
    bench = Workbench(table).wait(PATIENCE)
    chosen, sizes = bench.model, []
    for index in range(len(bench.result.step.options)):
        bench.result.step.index = index
        sizes.append(bench.model.n_terms)
    assert sizes == sorted(sizes) and sizes[0] < chosen.n_terms < sizes[-1]
    assert bench.wait(PATIENCE).latex == bench.model.to_latex(uncertainty=True)
    assert reproduced(bench.code)["model"].to_sympy() == bench.model.to_sympy()


def test_the_workbench_finds_a_map_without_times():
    series = [0.2]
    for _ in range(200):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    table = pd.DataFrame({"x": series})
    bench = Workbench(table).wait(PATIENCE)
    bench.selection.law.value = "map"
    assert "x[n] = 3.9 x[n-1] - 3.9 x[n-1]^2" in str(bench.wait(PATIENCE).model)
    assert bench.result.fit.value and not bench.message.text
    assert reproduced(bench.code)["model"].to_sympy() == bench.model.to_sympy()


def test_a_late_answer_from_an_earlier_slider_moves_nothing():
    bench = Workbench(SPRING.sample(200)).wait(PATIENCE)
    earlier, chosen = bench.result.step, bench.model.to_sympy()
    assert "much worse" in earlier.options[0][0] and earlier.label == "3 terms, chosen"
    bench.discover()
    bench.wait(PATIENCE)
    earlier.index = 0
    assert bench.wait(PATIENCE).model.to_sympy() == chosen


def test_a_model_outlives_the_search_that_found_it(tmp_path):
    bench = Workbench()
    bench.observe(lambda change: change.new and bench.cancel(), "model")
    bench.load(SPRING.sample(100, noise=0.02))
    (tmp_path / "model.json").write_bytes(bench.wait(PATIENCE).equations.model_file())
    assert len(pcu.load(tmp_path / "model.json").alternatives) > 0


def test_a_map_resamples_uneven_times():
    t = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.07, 300))
    bench = Workbench()
    bench.selection.law.value, bench.selection.lags.value = "map", 2
    bench.load(pcu.Trajectories(np.cos(2 * t), t))
    step = bench.wait(PATIENCE).model.dt
    assert step == pytest.approx(0.05, rel=0.05)
    assert f"resampled with “Resample” = {step:g}." in bench.message.text
    bench.selection.step.value = "0,1"
    assert bench.wait(PATIENCE).model.dt == pytest.approx(0.1)
    assert reproduced(bench.code)["model"].to_sympy() == bench.model.to_sympy()
    bench.selection.step.value = "fine"
    assert bench.wait(PATIENCE).message.text.startswith("“Resample” must be a time above 0")


def test_columns_become_symbols():
    table = FORCED.sample(300).to_frame()
    table.columns = ["Time (s)", "Angle (rad)", "Rate (rad/s)", "Torque"]
    bench = Workbench(table).wait(PATIENCE)
    symbols = bench.selection.symbols
    bench.selection.inputs.value = ["Torque"]
    for name, symbol in zip(table.columns[1:], ["θ", r"\omega", "M_{0}"], strict=True):
        symbols.fields[name].value = symbol
    assert r"\dot{\theta} &=" in bench.wait(PATIENCE).latex and "M_{0}" in bench.latex
    assert bench.model.inputs == ("M_0",) and bench.model.units["omega"] == "rad/s"
    assert reproduced(bench.code)["model"].to_sympy() == bench.model.to_sympy()
    for symbol, problem in {"θ": "another column", "t": "time", "a b": "is no symbol"}.items():
        symbols.selected_index, symbols.fields["Torque"].value = None, symbol
        assert problem in bench.wait(PATIENCE).message.text and symbols.selected_index == 0


@pytest.mark.parametrize(
    ("label", "per_second"), [("time", 1), ("Time (ms)", 1e3), ("timestamp", 1e9)]
)
def test_epoch_times_are_shown_from_their_start(label, per_second):
    t = np.arange(80) / 8
    bench = Workbench(pd.DataFrame({label: (1.7e9 + t) * per_second, "x": np.exp(-t / 2)}))
    assert bench.wait(PATIENCE).data.times[0] == pytest.approx(t, abs=1e-6)
    assert "from the start, 2023-11-14 22:13:20 UTC" in bench.loader.message.text
    assert bench.model.terms.coefficient[0] == pytest.approx(-0.5, rel=1e-4)
    assert np.array_equal(reproduced(bench.code)["data"].times, bench.data.times)


@pytest.mark.parametrize(("label", "start"), [("Year", 1900), ("Time (years)", 2e9)])
def test_other_times_keep_their_zero(label, start):
    bench = Workbench(pd.DataFrame({label: start + np.arange(30.0), "x": 0.9 ** np.arange(30)}))
    assert bench.wait(PATIENCE).data.times[0][0] == start


def drawn(*errors):
    """The half-widths of the bars, and all text, for coefficients of 2."""
    name = "Linear Acceleration x (m/s^2)"
    terms = [Term(2.0, (Power(0, k + 1),), error) for k, error in enumerate(errors)]
    figure = plot_coefficients(pcu.Model([terms], [name]))
    figure.savefig(io.BytesIO())
    bars = [line.get_xdata()[1] for line in figure.axes[0].lines if len(line.get_xdata()) == 2]
    return bars, [text.get_text().replace("\n", " ") for text in figure.findobj(Text)]


def test_doubtful_terms_have_bars_and_precise_ones_a_scale():
    bars, texts = drawn(0.1, 50.0, np.inf)
    assert bars == pytest.approx([0.1, 1, 1])
    assert {"−100%: zero", "2.00 ± 0.10", "2, undetermined"} <= set(texts)
    assert "[Linear Acceleration x]': [Linear Acceleration x]^2" in texts
    bars, texts = drawn(1e-9, 4e-9)
    assert bars == pytest.approx([1e-9, 4e-9], abs=0) and "+5 ppb" in texts
    assert not any(re.search(r"0\.0+%", text) for text in texts)
