"""The explorer on systems with known equations, and what both widgets share."""

import gc
import io
import re
import subprocess
import sys
import threading

import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from widget_cases import FORCED, PATIENCE, SPRING, fitted, reproduced

import pcutools as pcu
from pcutools.experiments._marks import mark_terms
from pcutools.model._export_latex import latex_pieces
from pcutools.terms import Power, Term
from pcutools.widgets import SweepExplorer
from pcutools.widgets._equations import equations_html, verdict
from pcutools.widgets._worker import Worker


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
    assert marks.alike == [[True], [True, False, True]]
    assert marks.found == [[True], [True, True]]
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
        with explorer._lock:  # the slider has its value a moment before the explorer hears of it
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
    result = reproduced(explorer.code)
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
    assert "Raise “Points”" in explorer.wait(PATIENCE).message.text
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
    assert reproduced(explorer.wait(PATIENCE).code)["model"].to_sympy() == (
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
    again = reproduced(panel.copy_code.text)["sweep"].summary("correct_terms")
    assert table["correct_terms"].tolist() == again["correct_terms"].tolist()
    assert table["prediction_time"].notna().all()

    panel.units.value = "4, many"
    panel.start.click()
    assert "“Units” must be whole numbers" in panel.message.text


def test_a_term_is_shown_once_and_a_missing_first_term_keeps_its_sign():
    position, speed = (Power(0, 1),), (Power(1, 1),)
    model = pcu.Model([[Term(3.0, position)], [Term(-1.0, position), Term(-0.5, speed)]], "xv")
    marks = mark_terms(model, SPRING, "clean")
    term = r'pcu-term pcu-(\w+)">\\\(\\displaystyle (?:{})?(.*?)\\\)'
    shown = re.findall(term, equations_html(model, marks))
    assert [kind for kind, _ in shown] == ["wrong", "missing", "correct", "imprecise"]
    assert shown[1][1] == "+ v"
    assert verdict(model, marks)[0][1] == "1 of 3 terms correct, 1 imprecise, 1 wrong, 1 missing"


@pytest.mark.parametrize("method", ["search", pcu.Adam(steps=200)])
def test_too_few_units_are_called_so_and_predict_nothing(method):
    explorer = SweepExplorer(n_units=2, derivatives=True, method=method).wait(PATIENCE)
    assert (
        explorer.message.text == "Too few units: the equation for 'y' has 3 terms. Raise “Units”."
    )
    assert not re.search("few points|n_units|method=", explorer.equations.math.value)
    assert explorer.model.status == "no_law"
    assert (explorer.prediction_time, explorer.horizon.text) == (None, "")


def test_latex_is_copied_for_math_mode_or_as_an_equation():
    explorer = SweepExplorer(SPRING, n_points=100).wait(PATIENCE)
    block = explorer.model.to_latex()
    assert (explorer.latex, explorer.equations.form.label) == (block, "for math mode")
    explorer.equations.form.label = "as an equation"
    assert explorer.latex == f"\\begin{{equation}}\n{block}\n\\end{{equation}}"
    assert explorer.horizon.text == "Prediction time: at least 100 time units"


def test_finished_trials_outlive_a_cancel_and_a_new_grid():
    system = pcu.System(SPRING.truth, dt=0.05, name="=spring $1")
    grid = {"sweep_points": [50, 100], "sweep_units": [4], "trials": 3}
    explorer = SweepExplorer(system, n_points=100, **grid).wait(PATIENCE)
    panel = explorer.sweeps
    panel.progress.observe(lambda change: change.new == 4 and panel.cancel(), "value")
    panel.run()
    finished = explorer.wait(PATIENCE).sweep.trials()
    cells = panel.heatmap.panels[0]["rows"][0]["cells"]
    assert [(c["text"], c["unfinished"]) for c in cells] == [("100%", ""), ("100%", "1 of 3")]
    texts = [text.get_text() for text in explorer.sweep.plot_heatmap(y="n_units").findobj(Text)]
    assert "100%\n1 of 3" in texts
    about = r"=spring \$1, 1 trajectory, 4 units, 0% noise, estimated derivatives, search, 3 trials"
    assert about in [text.replace("\n", " ") for text in texts]
    table = pd.read_csv(io.BytesIO(panel.to_csv()))
    described = ["system", "noise", "method", "trials_planned", "true_equations"]
    assert table[described].drop_duplicates().to_numpy().tolist() == [
        ["'=spring $1", 0, "search", 3, "x' = v; v' = -x - 0.25 v"]
    ]

    panel.points.value = "50, 75, 100"
    panel.run()
    trials = explorer.wait(PATIENCE).sweep.trials()
    assert len(trials) == 9 and {*map(id, finished)} < {*map(id, trials)}
