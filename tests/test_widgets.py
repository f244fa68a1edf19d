"""The widgets' state, driven from Python."""

import gc
import io
import json
import subprocess
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure

import pcutools as pcu
from pcutools.experiments._marks import mark_terms
from pcutools.experiments.recorded import Recorded
from pcutools.model._export_latex import latex_pieces
from pcutools.terms import Power, Term
from pcutools.widgets import SweepExplorer, Workbench
from pcutools.widgets._worker import Worker

PATIENCE = 300
x, v, u, t = sympy.symbols("x v u t")
SPRING = pcu.System({x: v, v: -x - 0.25 * v}, dt=0.05)
FORCED = pcu.System({x: v, v: -x - 0.25 * v + u}, inputs={u: sympy.cos(1.7 * t)}, dt=0.05)


def reproduced(code, **given):
    exec(code, given)
    return given


def fitted(explorer):
    """Wait for the equations only, and leave out the figures that would follow."""
    ready = threading.Event()
    explorer.observe(lambda change: change.new and ready.set(), "model")
    assert explorer.model or ready.wait(PATIENCE), explorer.message.text
    explorer.close()
    return explorer.model


def test_the_package_loads_widgets_only_on_request():
    code = (
        "import sys, pcutools\n"
        "assert not {'ipywidgets', 'anywidget', 'matplotlib'} & set(sys.modules)\n"
        "assert pcutools.widgets.Workbench and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_terms_are_marked_as_they_are_scored():
    position, speed = (Power(0, 1),), (Power(1, 1),)
    second = [Term(-1.0, position), Term(-1.0, position), Term(-0.5, speed)]
    model = pcu.Model([[Term(1.0, speed)], second], "xv")
    marks = mark_terms(model, SPRING.truth, "clean")
    assert marks.correct == [[True], [True, False, False]]
    assert [sum(flags) for flags in marks.found] == [1, 1]
    assert mark_terms(model, SPRING.truth, "noisy").correct[1] == [True, False, True]


def test_latex_comes_apart_into_a_piece_per_term():
    model = pcu.Model([[], [Term(2.0, (Power(0, 2),)), Term(-1.0, ())]], ["x", "a &= b"])
    (_, nothing), (_, terms) = latex_pieces(model)
    assert (nothing, terms) == (["0"], [r"2 \cdot x^{2}", "- 1"])


def test_a_new_job_ends_one_that_cannot_be_cancelled():
    started, errors, done = threading.Event(), [], []

    def endless(job):
        with job.interruptible():
            started.set()
            while True:
                SPRING.truth.predict([1.0, 0.0])

    worker = Worker(threading.RLock(), errors.append)
    worker.submit(endless)
    assert started.wait(PATIENCE)
    worker.submit(lambda job: done.append(sys.gettrace()))
    worker.wait(PATIENCE)
    assert (errors, done) == ([], [threading.gettrace()])


def test_200_quick_changes_leave_one_result_and_nothing_else():
    def figures():
        gc.collect()
        return sum(issubclass(type(item), Figure) for item in gc.get_objects())

    explorer = SweepExplorer(SPRING, n_points=100).wait(PATIENCE)
    before, threads, shown = figures(), threading.active_count(), []
    slider = explorer.settings.n_points
    explorer.observe(lambda c: c.new and shown.append((len(c.new.data), slider.value)), "model")
    most = 0
    for n_points in [50, 200, 75, 300] * 49 + [50, 200, 75, 150]:
        slider.value = n_points
        most = max(most, threading.active_count())
    explorer.wait(PATIENCE)
    assert all(fitted_on == asked for fitted_on, asked in shown)
    assert shown.count((150, 150)) == 1 and len(explorer.model.data) == 150
    assert most <= threads + 2  # one may be ending as the next starts
    for thread in threading.enumerate():
        if thread.name == "pcutools-widget":
            thread.join(PATIENCE)
    assert threading.active_count() <= threads
    assert figures() <= before


def test_the_copied_code_gives_what_is_on_screen(capsys):
    explorer = SweepExplorer(FORCED, n_points=300, n_trajectories=2, noise=0.01, seed=3)
    explorer.wait(PATIENCE).equations.digits.value = 7
    result = reproduced(explorer.code, system=FORCED)
    assert result["model"].to_sympy() == explorer.model.to_sympy()
    printed = capsys.readouterr().out
    assert explorer.latex in printed and explorer.latex == explorer.model.to_latex(digits=7)
    assert f"\n{explorer.prediction_time}\n" in printed
    assert "Exact: 4 of 4" in explorer.equations.math.value
    assert explorer.attractors.value[:4] == b"\x89PNG"


@pytest.mark.parametrize("name", ["lorenz84", "four_wing", "lorenz_fract"])
def test_each_built_in_system_is_found(name):
    assert pcu.score(
        fitted(SweepExplorer(name, method="search")), getattr(pcu.systems, name)()
    ).exact


def test_the_explorer_opens_on_the_papers_experiment_and_adam_solves_it():
    explorer = SweepExplorer()
    model = fitted(explorer)
    assert pcu.score(model, pcu.systems.lorenz63(), protocol="derivatives").exact
    assert "derivatives=True" in explorer.code and "pcu.Adam(polish=False)" in explorer.code


def test_given_derivatives_are_offered_for_systems_alone():
    explorer = SweepExplorer(SPRING.sample(200), n_points=100).wait(PATIENCE)
    box = explorer.settings.derivatives
    assert box.disabled and explorer.model.data.derivatives is None
    explorer.settings.system.value = "Lorenz63"
    box.value = True
    assert not box.disabled and explorer.wait(PATIENCE).model.data.derivatives is not None
    explorer.settings.system.value = "Your data"
    assert explorer.wait(PATIENCE).model.data.derivatives is None
    with pytest.raises(ValueError, match="derivatives=True needs a System"):
        SweepExplorer(SPRING.sample(200), derivatives=True)


def test_an_error_replaces_the_result_until_it_is_mended():
    explorer = SweepExplorer(SPRING, n_points=100).wait(PATIENCE)
    explorer.settings.n_trajectories.value = 50
    explorer.settings.n_points.value = 10
    assert "Raise n_points" in explorer.wait(PATIENCE).message.text
    assert (explorer.model, explorer.latex, explorer.equations.math.value) == (None, "", "")
    explorer.settings.n_points.value = 1000
    assert explorer.wait(PATIENCE).model.n_terms == 3 and not explorer.message.text


def test_a_misspelt_system_lists_the_choices():
    with pytest.raises(ValueError, match="lorenz63"):
        SweepExplorer("lorenz")


def test_adam_shows_its_loss_while_it_trains_and_gives_way_to_the_search():
    explorer = SweepExplorer(SPRING, n_points=100, method=pcu.Adam(steps=10**8))
    drawn = threading.Event()
    explorer.loss.observe(lambda _: drawn.set(), "value")
    assert drawn.wait(PATIENCE) and explorer.model is None
    explorer.settings.method.value = "search"
    assert explorer.wait(PATIENCE).model.report.method == "search"
    assert not explorer.loss.value


def test_a_sweep_sets_adam_beside_the_search():
    grid = {"sweep_points": [50, 100], "sweep_units": [1, 4], "trials": 1}
    explorer = SweepExplorer(SPRING, n_points=100, method=pcu.Adam(steps=150), **grid)
    assert reproduced(explorer.wait(PATIENCE).code, system=SPRING)["model"].to_sympy() == (
        explorer.model.to_sympy()
    )
    panel, filled = explorer.sweeps, []
    panel.heatmap.observe(lambda _: filled.append(len(explorer.sweep.trials())), "panels")
    panel.start.click()
    explorer.wait(PATIENCE)
    assert filled == list(range(13))

    def texts():
        return [[c["text"] for c in row["cells"]] for row in panel.heatmap.panels[2]["rows"]]

    titles = [own["title"].split(" (")[0] for own in panel.heatmap.panels]
    assert titles == ["Adam", "Adam and polish", "Search"]
    assert texts() == [["100%", "100%"], ["0%", "0%"]]
    panel.measure.value = "correct_terms"
    explorer.wait(PATIENCE)
    assert texts()[0] == ["3.0", "3.0"]
    panel.heatmap.picked = panel.heatmap.panels[2]["rows"][1]["cells"][1]["index"]
    assert "100 points, 1 unit" in panel.picked.value and "pcu-missing" in panel.picked.value

    table = pd.read_csv(io.BytesIO(panel.to_csv()))
    again = reproduced(panel.copy_code.text, system=SPRING)["sweep"].summary("correct_terms")
    assert table["correct_terms"].tolist() == again["correct_terms"].tolist()
    assert table["prediction_time"].notna().all()

    panel.units.value = "4, many"
    panel.start.click()
    assert "Units must be whole numbers" in panel.message.text


def test_own_data_is_judged_against_all_of_it():
    data = SPRING.sample(400, n_trajectories=2)
    explorer = SweepExplorer(data, n_points=50, seed=1).wait(PATIENCE)
    assert "Exact: 3 of 3" in explorer.equations.math.value
    assert "all of your data" in explorer.message.text
    assert reproduced(explorer.code, recording=data)["model"].to_sympy() == (
        explorer.model.to_sympy()
    )
    assert np.isin(explorer.model.data.values[0], np.concatenate(data.values)).all()
    with pytest.raises(ValueError, match="Ask for fewer points"):
        Recorded(data).sample(300)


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
    bench.loader.time.label = "clock"
    choices = bench.wait(PATIENCE).selection
    force = bench.data.names[2]
    choices.variables.value, choices.inputs.value = ["x"], [force]
    choices.span.value, choices.law.value = (2, 15), "second"
    model = bench.wait(PATIENCE).model
    assert (model.names, model.inputs, model.order, len(model.data)) == (("x",), (force,), 2, 260)
    assert sorted(model.terms["coefficient"]) == pytest.approx([-1, -0.25, 1], rel=1e-2)
    assert "<b>" not in bench.equations.math.value + bench.loader.message.value
    assert bench.fit.value and bench.errors.value and bench.signals.value
    with pytest.warns(UserWarning, match="left out"):
        assert reproduced(bench.code)["model"].to_sympy() == model.to_sympy()


def test_the_workbench_steps_from_simple_to_rich():
    table = pcu.datasets.lynx_hare().to_frame()
    bench = Workbench(table).wait(PATIENCE)
    chosen, sizes = bench.model, []
    for index in range(len(bench.step.options)):
        bench.step.index = index
        sizes.append(bench.model.n_terms)
    assert sizes == sorted(sizes) and sizes[0] < chosen.n_terms < sizes[-1]
    assert bench.wait(PATIENCE).latex == bench.model.to_latex(uncertainty=True)
    assert reproduced(bench.code, table=table)["model"].to_sympy() == bench.model.to_sympy()


def test_the_workbench_finds_a_map_without_times():
    series = [0.2]
    for _ in range(200):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    table = pd.DataFrame({"x": series})
    bench = Workbench(table).wait(PATIENCE)
    bench.selection.law.value = "map"
    assert "x[n] = 3.9 x[n-1] - 3.9 x[n-1]^2" in str(bench.wait(PATIENCE).model)
    assert bench.fit.value and not bench.message.text
    assert reproduced(bench.code, table=table)["model"].to_sympy() == bench.model.to_sympy()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"only\nwords\nhere\n"])
def test_a_broken_upload_takes_the_last_model_away(content):
    bench = Workbench(SPRING.sample(100)).wait(PATIENCE)
    assert bench.model.n_terms == 3
    entry = {"name": "bad.csv", "type": "", "size": len(content), "content": memoryview(content)}
    bench.loader.upload.value = [entry | {"last_modified": datetime.now(UTC)}]
    assert bench.wait(PATIENCE).loader.message.text.startswith("bad.csv: ")
    assert (bench.model, bench.data, bench.latex) == (None, None, "")


def test_a_missing_file_and_a_bad_option_are_explained(logged):
    bench = Workbench(logged.with_name("absent.csv")).wait(PATIENCE)
    assert "absent.csv cannot be opened" in bench.loader.message.text
    bench.load(logged)
    bench.loader.fields["dt"].value = "fast"
    assert "dt must be a number" in bench.wait(PATIENCE).loader.message.text


@pytest.mark.parametrize("name", ["10_sweep_explorer", "11_workbench"])
def test_the_notebooks_show_a_picture_without_a_kernel(name):
    path = Path(__file__).parents[1] / "notebooks" / f"{name}.ipynb"
    cells = json.loads(path.read_text("utf-8"))["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs), (
        "Run docs/screenshots.py to store the pictures again."
    )
