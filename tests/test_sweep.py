import shutil
import subprocess
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
import sympy
import torch

import pcutools as pcu
from pcutools.search._threads import _thread_pools, one_thread

x, v, u, t = sympy.symbols("x v u t")
SPRING = pcu.System({x: v, v: -x - 0.5 * v}, starts=(-2, 2), dt=0.05)
MIXED = {"n_points": [60, 120], "method": ["search", pcu.Adam(steps=150)], "trials": 2}


def sweep(system=SPRING, **settings):
    return pcu.sweep(system, **{"progress": False, "n_points": 60, "trials": 2, **settings})


def documents(result):
    return [(trial.cell, trial.seed, trial.document) for trial in result.trials()]


@pytest.fixture(scope="module")
def mixed():
    return sweep(**MIXED)


def test_the_table_has_a_scored_row_per_trial(mixed):
    table = mixed.table
    assert len(table) == 8
    search = table[table["method"] == "search"]
    assert search["exact"].all()
    assert (search[["correct_terms", "wrong_terms"]] == [3, 0]).all(axis=None)
    assert search["prediction_time"].tolist() == pytest.approx([100] * 4)
    assert (table["seconds"] > 0).all()


def test_a_trial_is_what_discover_finds():
    trial = sweep(seed=7, n_points=200, noise=0.01).trials()[1]
    model = pcu.discover(SPRING.sample(200, noise=0.01, seed=8), seed=8)
    np.testing.assert_allclose(trial.model.terms["coefficient"], model.terms["coefficient"])


def test_a_system_with_inputs():
    system = pcu.System({x: 2 * u - x}, inputs={u: sympy.sin(t)}, dt=0.02)
    table = sweep(system, n_points=300, trials=1).table
    assert table["exact"].all()
    assert table["prediction_time"].item() == pytest.approx(40)


def test_rates_have_wilsons_interval():
    row = sweep(trials=4).summary().iloc[0]
    np.testing.assert_allclose(row[["exact", "low", "high"]].tolist(), [1, 4 / 7.8415, 1], 1e-4)


def test_overlapping_jobs_leave_the_thread_counts_as_they_were():
    def counts():
        return torch.get_num_threads(), [p["num_threads"] for p in _thread_pools().info()]

    before = torch.get_num_threads()
    with _thread_pools().limit(limits=2):
        torch.set_num_threads(2)
        usual, first, second = counts(), one_thread(), one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = counts()[1]
        second.__exit__(None, None, None)
        after = counts()
    torch.set_num_threads(before)
    assert set(during) == {1} and after == usual


def test_a_failed_trial_is_a_miss_and_the_others_go_on():
    with pytest.warns(RuntimeWarning, match="4 of 8 trials failed.*too few points"):
        result = sweep(**{**MIXED, "n_points": [2, 60]})
    assert [trial.model is None for trial in result.trials()] == [True, True, False, False] * 2
    assert result.summary()["exact"].tolist()[:3] == [0, 1, 0]
    assert "4 failed" in repr(result)


def test_workers_do_not_change_the_results(mixed):
    assert documents(sweep(**MIXED, n_jobs=2)) == documents(mixed)


def test_a_dask_cluster_takes_the_same_call(mixed):
    from distributed import Client, LocalCluster, get_task_stream

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster),
        get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        result = sweep(**MIXED)
    assert documents(result) == documents(mixed)
    assert len(stream.data) >= 2


KILLED = """
import os, sys, pcutools as pcu
result = pcu.sweep(pcu.systems.lorenz63(), n_points=60, trials=5, path=sys.argv[1], run=False)
result.run(progress=False, on_trial=lambda trial: trial.seed == 2 and os._exit(9))
"""


def test_a_killed_sweep_resumes_with_nothing_lost_or_repeated(tmp_path):
    path, system = tmp_path / "sweep.jsonl", pcu.systems.lorenz63()
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 9
    with path.open("ab") as file:
        file.write(b'[{"cell": {"method": "sea')
    ran = []
    resumed = sweep(system, trials=5, path=path, run=False)
    resumed.run(progress=False, on_trial=lambda trial: ran.append(trial.seed))
    assert ran == [3, 4]
    assert documents(resumed) == documents(sweep(system, trials=5))
    assert sweep(system, trials=5, path=path, run=False).trials() == resumed.trials()


def test_a_path_that_holds_something_else_is_left_alone(tmp_path):
    path = tmp_path / "sweep.jsonl"
    sweep(path=path)
    with pytest.raises(ValueError, match="a sweep of another system"):
        sweep(pcu.systems.lorenz63(), path=path)
    path.write_bytes(path.read_bytes() + b"[1]\n")
    with pytest.raises(ValueError, match="damaged in line 4"):
        sweep(path=path)
    path.write_text("my notes")
    with pytest.raises(ValueError, match="something other than a sweep"):
        sweep(path=path)
    assert path.read_text() == "my notes"


def test_cells_run_one_by_one_and_training_can_be_cancelled():
    cancel, steps = threading.Event(), []

    def watch(step, losses):
        steps.append((step, len(losses)))
        if step == 50:
            cancel.set()

    result = sweep(method=["search", pcu.Adam(on_loss=watch)], run=False)
    assert result.table.empty
    result.run(result.cells[:1], progress=False)
    result.run(progress=False, cancel=cancel)
    assert steps == [(0, 2), (50, 2)]
    assert result.summary()["trials"].tolist() == [2, 0]
    assert [text.get_text() for text in result.plot_heatmap().axes[0].texts] == ["", "100%"]


def test_figures_show_the_summary(mixed):
    summary = mixed.summary("correct_terms").set_index(["method", "n_points"])["correct_terms"]
    image = mixed.plot_heatmap("correct_terms").axes[0].images[0].get_array()
    np.testing.assert_array_equal(image, summary.unstack())
    lines = mixed.plot_lines("correct_terms").axes[0].lines
    assert {line.get_label(): list(line.get_ydata()) for line in lines} == {
        method: summary[method].tolist() for method in pd.unique(summary.index.droplevel(1))
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(tmp_path):
    result = sweep(noise=[0, 0.01], method=["search", pcu.Adam(batch_size=8)], run=False)
    table = result.run(result.cells[:1], progress=False).to_latex()
    assert r"search & 100\% (34\%--100\%) & --" in table
    source = tmp_path / "table.tex"
    source.write_text(f"\\documentclass{{article}}\\begin{{document}}\n{table}\n\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", source.name]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_points": []}, "n_points is empty"),
        ({"n_units": [4, 0]}, "n_units must be positive whole numbers"),
        ({"noise": -1}, "noise must be zero or more"),
        ({"method": "sgd"}, "method must be"),
        ({"trials": 0}, "trials must be a whole number"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(ValueError, match=message):
        sweep(**settings)
