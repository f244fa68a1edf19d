"""The explorer, and sweeps, on the user's own systems and recordings."""

import subprocess
import sys

import numpy as np
import pytest
import sympy
from widget_cases import PATIENCE, SPRING, fitted, reproduced, u, v, x

import pcutools as pcu
from pcutools.experiments.recorded import Recorded
from pcutools.widgets import SweepExplorer

TRUE_TERMS = ["hare", "hare lynx", "lynx", "hare lynx"]


@pytest.fixture(scope="module")
def pelts():
    return Recorded(pcu.datasets.lynx_hare())


def test_a_recording_is_judged_by_its_terms_and_for_no_longer_than_it_lasts(pelts):
    explorer = SweepExplorer(pelts).wait(PATIENCE)
    assert "Exact: 4 of 4" in explorer.equations.math.value
    assert "all of your data" in explorer.reference.text
    assert explorer.horizon.text == "Prediction time: at least 20 years"
    assert explorer.settings.n_points.options[-1] == ("21", 21)
    assert explorer.settings.n_trajectories.disabled
    explorer.settings.n_points.value = 20
    shown = explorer.wait(PATIENCE).equations.math.value
    assert shown.count("pcu-correct") == 4 and "pcu-missing" not in shown


def test_a_sweep_scores_a_recording_as_noisy_without_added_noise(pelts):
    result = pcu.sweep(pelts, n_points=[15, 21], trials=2, progress=False)
    models = [trial.model for trial in result.trials()]
    right = [model.terms.term.tolist() == TRUE_TERMS for model in models]
    assert any(right[:2]) and (result.table.correct_terms[right] == 4).all()
    assert not all(
        pcu.score(m, pelts.truth).same_terms for m, r in zip(models, right, strict=True) if r
    )
    assert all(pcu.score(m, pelts).same_terms == r for m, r in zip(models, right, strict=True))
    assert result.table.prediction_time.max() == 20
    assert r"$\geq$20.0" in result.to_latex("prediction_time")


def test_the_sliders_start_on_all_runs_and_stay_within_them():
    data = SPRING.sample(400, n_trajectories=8)
    explorer = SweepExplorer(data)
    points, runs = explorer.settings.n_points, explorer.settings.n_trajectories
    assert (points.value, runs.value, points.options[-1][1], runs.options[-1][1]) == (400, 8) * 2
    assert np.array_equal(explorer.wait(PATIENCE).model.data.values, data.values)
    assert explorer.sweeps.points.value == "50, 100, 200, 250, 400"
    for control in (points, runs):
        for _, value in control.options:
            control.value = value
            assert 5 * runs.value <= points.value <= 50 * runs.value and control.value == value

    runs.value = 2
    explorer.sweeps.run()
    assert "your data has 100 in 2 runs" in explorer.sweeps.message.text and not explorer.sweep
    explorer.settings.system.value = "Lorenz63"
    assert explorer.settings.n_points.value == 3000
    explorer.close()


def test_all_points_of_unequal_runs_can_be_drawn():
    whole = SPRING.sample(300, n_trajectories=3)
    runs = [run[:n].copy() for run, n in zip(whole.values, (40, 100, 70), strict=True)]
    runs[0][0, 1] = np.nan
    system = Recorded(pcu.Trajectories(runs, 0.05))
    for n_points, n_runs, lengths in ((210, 3, [40, 100, 70]), (150, 3, [40, 55, 55]), (9, 1, [9])):
        assert [*map(len, system.sample(n_points, n_trajectories=n_runs).values)] == lengths
    with pytest.raises(ValueError, match=r"hold 170\. Ask for fewer points"):
        system.sample(171, n_trajectories=2)


def test_a_recording_of_positions_keeps_its_second_order():
    swing = SPRING.sample(400, noise=0.01).select("x")
    explorer = SweepExplorer(swing, n_points=300, sweep_points=[300], sweep_units=[4], trials=1)
    explorer.wait(PATIENCE).sweeps.run()
    assert explorer.model.order == 2 and "Exact: 2 of 2" in explorer.equations.math.value
    assert explorer.attractors.value and explorer.prediction_time == pytest.approx(19.95)
    assert explorer.wait(PATIENCE).sweep.table[["exact", "correct_terms"]].sum().tolist() == [1, 2]


def test_copied_code_runs_in_a_fresh_interpreter(tmp_path):
    rate, path = 1.7, tmp_path / "it's.csv"
    SPRING.sample(200).to_frame().to_csv(path, index=False)
    odd = sympy.Symbol('"""\nv')
    sources = [
        pcu.systems.lorenz63(rho=35),
        pcu.System({x: odd, odd: -sympy.sin(x)}, dt=0.05, starts=(np.zeros(2), np.ones(2))),
        pcu.System({x: v, v: u - x}, inputs={u: lambda time: np.cos(rate * time)}, dt=0.05),
        path,
        SPRING.sample(300, n_trajectories=2).to_frame(),
        SPRING.sample(3000, dt=0.01, n_trajectories=2),
    ]
    programs, expected = [], []
    for source in sources:
        explorer = SweepExplorer(source, n_points=200)
        expected.append(repr(fitted(explorer).terms.coefficient.tolist()))
        programs.append(f"{explorer.code}print(model.terms.coefficient.tolist())")
        assert explorer.equations.save_data.enabled == (source is sources[-1])
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "data.npz").write_bytes(explorer.equations.data_file())
    script = "".join(f"exec({program!r}, {{}})\n" for program in programs)
    printed = subprocess.check_output([sys.executable, "-"], input=script, text=True, cwd=folder)
    assert [line for line in printed.splitlines() if line in expected] == expected


def test_epoch_times_count_from_their_start():
    data = SPRING.sample(100, dt=0.125)
    explorer = SweepExplorer(pcu.Trajectories(data, 1.7e9 + data.times[0]))
    assert np.array_equal(fitted(explorer).data.times, data.times)
    assert np.array_equal(reproduced(explorer.code)["data"].times, data.times)
