"""My model, in the workbench."""

import numpy as np
import pandas as pd
import pytest
from widget_cases import PATIENCE, SPRING, reproduced

import pcutools as pcu
from pcutools.widgets import Workbench

DAMPED, UNDAMPED = "x'' = -k*x - b*x'", "x'' = -k*x"


def test_written_models_are_typeset_fitted_and_ranked_with_the_discovered():
    bench = Workbench(SPRING.sample(200, noise=0.02).select("x")).wait(PATIENCE)
    mine = bench.mine
    mine.text.value = DAMPED
    assert r"\ddot{x} &amp;= -k\,x - b\,\dot{x}" in mine.writing.preview.value
    for text in (UNDAMPED, DAMPED, DAMPED):
        mine.fit(text)
        bench.wait(PATIENCE)
    assert mine.model.parameters.value.to_dict() == pytest.approx({"k": 1, "b": 0.25}, rel=0.03)
    table = mine.ranking.table
    assert len(table) == 5 and {"Discovered", "My model 2"} <= {*table.index[:3]}
    assert table.score["My model 1"] > table.score["My model 2"] + 10
    assert "much worse" in mine.ranking.rows.value and mine.ranking.figure.value
    assert mine.equations.copy_latex.text == mine.model.to_latex(uncertainty=True)
    again = reproduced(mine.equations.copy_code.text)["model"]
    pd.testing.assert_frame_equal(again.parameters, mine.model.parameters)
    models = reproduced(mine.ranking.copy_code.text)["models"]
    weighted = table.dropna()
    pd.testing.assert_frame_equal(
        pcu.compare({key: models[key] for key in weighted.index}), weighted
    )
    gap = models["Alternative 1"].report.score - bench.model.report.score
    assert table.score["Alternative 1"] - table.score["Discovered"] == pytest.approx(gap)

    bench.selection.span.value = (0, 6)
    assert len(bench.wait(PATIENCE).mine.model.data) == 120
    assert {"Discovered", "My model 1", "My model 2"} <= {*mine.ranking.table.index}
    mine.clear()
    assert (mine.model, mine.ranking.table, mine.text.value) == (None, None, DAMPED)


def test_a_model_of_one_column_meets_the_laws_of_that_column():
    bench = Workbench(SPRING.sample(200)).wait(PATIENCE)
    for text in ("x' = v; v' = -k*x - b*v", DAMPED):
        bench.mine.fit(text)
        assert "Discovered" in bench.wait(PATIENCE).mine.ranking.table.index
    ranking = bench.mine.ranking
    assert "other columns are measured: My model 1" in ranking.message.text
    models = reproduced(ranking.copy_code.text)["models"]
    assert (models["Discovered"].names, models["Discovered"].order) == (("x",), 2)
    assert bench.model.names == ("x", "v")


def test_options_reach_the_fit_and_mistakes_lose_nothing():
    t = np.linspace(0, 5, 40)
    noise = 0.003 * np.random.default_rng(0).standard_normal((2, 40, 1))
    runs = [np.exp(-k * t)[:, None] + e for k, e in zip((0.5, 1.0), noise, strict=True)]
    bench = Workbench()
    bench.selection.law.value = "first"
    bench.load(pcu.Trajectories(runs, t, names=["<b>c (M)"]))
    mine, writing = bench.wait(PATIENCE).mine, bench.mine.writing
    assert writing.text.placeholder == "[<b>c]' = -rate*([<b>c] - rest)"
    law = "[<b>c]' = -k*[<b>c]"
    writing.per_run.value, writing.guess.value, writing.bounds.value = "k", "k = 1", "0 < k < 9"
    writing.noise.value = "white"
    mine.fit(law)
    values = bench.wait(PATIENCE).mine.model.parameters.value
    assert values[["k[0]", "k[1]"]].tolist() == pytest.approx([0.5, 1], rel=0.02)
    assert "bounds={'k': (0.0, 9.0)}, noise='white'" in mine.equations.copy_code.text
    assert "<b>" not in writing.preview.value + mine.equations.math.value + mine.ranking.rows.value

    mistakes = [
        (writing.text, law + " + guess=", "“Equations”, line 1, column 28: "),
        (writing.guess, "k: 1", "“Guess” must be a list such as"),
        (writing.guess, "q = 1", "“Guess” names 'q'"),
        (writing.bounds, "k > 2", "“Guess” puts 'k' at 1.0, outside its bounds"),
    ]
    for field, typed, opening in mistakes:
        before, field.value = field.value, typed
        mine.fit()
        assert bench.wait(PATIENCE).mine.message.text.startswith(opening)
        assert "My model 1" in mine.ranking.table.index and field.value == typed
        assert field is not writing.text or typed in mine.message.text
        field.value = before
    assert writing.fold.selected_index == 0
