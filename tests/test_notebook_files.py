from pathlib import Path

import nbformat
import numpy as np

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "02_your_own_data.ipynb"


def test_following_the_invitation_leaves_the_readers_folder_as_it_was(tmp_path):
    t = np.linspace(0, 10, 300)
    own = tmp_path / "own.csv"
    np.savetxt(own, np.c_[t, np.cos(2 * t)], delimiter=",", header="t,angle", comments="")
    own.with_suffix(".json").write_text("the instrument's settings")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    cells = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    code = "\n".join(cells)
    assert code.count("path = ") == 1
    scope = {"own": own}
    exec(code.replace("path = example", "path = own"), scope)

    assert scope["model"].names == ("angle",)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
