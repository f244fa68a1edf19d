import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from widget_cases import SPRING

FOLDER = Path(__file__).parents[1] / "notebooks"


def code_cells(name):
    cells = nbformat.read(FOLDER / f"{name}.ipynb", 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


def stored_types(name):
    outputs = [output for cell in code_cells(name) for output in cell.outputs]
    return {kind for output in outputs for kind in output.get("data", {})}


def test_following_the_invitation_leaves_the_readers_folder_as_it_was(tmp_path):
    t = np.linspace(0, 10, 300)
    own = tmp_path / "own.csv"
    np.savetxt(own, np.c_[t, np.cos(2 * t)], delimiter=",", header="t,angle", comments="")
    own.with_suffix(".json").write_text("the instrument's settings")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    code = "\n".join(cell.source for cell in code_cells("02_your_own_data"))
    assert code.count("path = ") == 1
    scope = {"own": own}
    exec(code.replace("path = example", "path = own"), scope)

    assert scope["model"].names == ("angle",)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (
            "10_sweep_explorer",
            "s = explorer.settings; s.method.value = 'search'; s.n_units.value = 1",
        ),
        ("11_workbench", "workbench.load(own)"),
        ("11_workbench", "workbench.load('absent.csv')"),
    ],
)
def test_a_widgets_notebook_runs_on_whatever_the_reader_did_with_it(name, change):
    first, *rest = (cell.source for cell in code_cells(name))
    checks = [cell for cell in rest if "assert " in cell]
    assert checks and not any(re.search("explorer|workbench", cell) for cell in checks)
    others = [cell for cell in rest if cell not in checks]
    exec("\n".join([first, change, *others]), scope := {"own": SPRING.sample(100)})
    scope[name.rpartition("_")[2]].close()


def test_the_index_lists_every_notebook_once():
    text = "".join(cell.source for cell in nbformat.read(FOLDER / "00_index.ipynb", 4).cells)
    listed = ["00_index.ipynb", *re.findall(r"\((\w+\.ipynb)\)", text)]
    assert sorted(listed) == sorted(path.name for path in FOLDER.glob("[0-9][0-9]_*.ipynb"))


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("[0-9][0-9]_*.ipynb")))
def test_no_notebook_stores_a_widget_that_would_reopen_as_an_error(name):
    assert "application/vnd.jupyter.widget-view+json" not in stored_types(name)


@pytest.mark.parametrize("name", ["10_sweep_explorer", "11_workbench"])
def test_the_widgets_notebooks_show_a_picture_without_a_kernel(name):
    assert "image/png" in code_cells(name)[0].outputs[0].data, "Run docs/screenshots.py widgets."
