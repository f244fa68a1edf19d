"""Getting files into the workbench, by its own controls alone."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from widget_cases import PATIENCE, SPRING, public_file, reproduced

import pcutools as pcu
from pcutools.data import _limits
from pcutools.widgets import Workbench

FOR_PROGRAMS = re.compile(r"\w=|\bpass\b|\w\(\)|DataFrame", re.IGNORECASE)
TABLE = SPRING.sample(60).to_frame()


@pytest.fixture
def bench(monkeypatch):
    """One that reads, and does not search."""
    monkeypatch.setattr(Workbench, "discover", lambda self: None)
    return Workbench()


def said(bench):
    text = bench.wait(PATIENCE).loader.message.text
    assert not FOR_PROGRAMS.search(re.sub(r"'.*?'", "", text)), text
    return text


def press(bench, label):
    (button,) = [b for b in bench.loader.offers if label in b.description]
    button.click()
    return bench.wait(PATIENCE).data


def upload(bench, name, content, *, size=None, chunk=1000):
    """Play the browser's part."""
    button, asked = bench.loader.upload, []
    button.send = asked.append
    button._handle_custom_msg({"id": name, "name": name, "size": size or len(content)}, [])
    for wanted in asked:
        button._handle_custom_msg(wanted, [memoryview(content[wanted["start"] :][:chunk])])
    return len(asked)


def test_every_public_recording_is_read_by_following_the_messages(bench):
    folders = [public_file(name) for name in ("classic", "formats", "real", "walking")]
    paths = [p for f in folders for p in sorted(f.iterdir()) if p.suffix not in (".md", ".json")]
    assert len(paths) > 50
    for path in paths:
        bench.load(path)
        if said(bench) and bench.data is None:
            bench.loader.offers[0].click()
        assert said(bench) and bench.data is not None, path


def test_runs_and_quantities_are_a_button_away(bench, tmp_path):
    rows = [(m, q, t, m + t) for q in ("size", "dt=weight") for m in (1, 2) for t in range(9)]
    path = tmp_path / "long.csv"
    pd.DataFrame(rows, columns=["ID", "group=kind", "Time", "Value"]).to_csv(path, index=False)
    bench.load(path)
    assert "which “Group” = 'ID', 'group=kind' separates. If 'size', 'dt=weight'" in said(bench)
    options = bench.loader.options
    assert options.selected_index == 0 and "pcu-named" in options.variable._dom_classes
    assert "pcu-named" not in options.fields["dt"]._dom_classes
    data = press(bench, "Set “Group” = 'ID' and “Quantity” = 'group=kind'")
    assert (data.n_runs, data.names) == (2, ("size", "dt=weight"))
    assert "pcu-named" not in options.variable._dom_classes
    options.variable.value, options.group.value = None, ["ID", "group=kind"]
    assert bench.wait(PATIENCE).data.n_runs == 4
    assert reproduced(bench._reading.text)["data"].n_runs == 4


def test_runs_side_by_side_and_unnamed_columns_are_a_button_away(bench):
    wide = pd.concat([TABLE.add_suffix(f" Run #{n}") for n in (1, 2)], axis=1)
    upload(bench, "wide.csv", wide.to_csv(index=False).encode())
    assert "or all with “Time” = 'all'" in said(bench)
    assert press(bench, "'all'").n_runs == 2
    upload(bench, "bare.csv", TABLE.to_csv(index=False, header=False).encode())
    assert "set “Time” = 0; otherwise give the step with “Time step”" in said(bench)
    assert press(bench, "“Time” = 0").names == ("x1", "x2")


@pytest.mark.parametrize(("form", "step"), [("'%H%M%S'", 60), ("'number'", 100)])
def test_a_clock_without_colons_is_a_button_away(bench, form, step):
    upload(bench, "typed.csv", b"time,x\n120300,1\n120400,2\n120500,3\n")
    assert "could be a clock" in said(bench)
    assert np.diff(press(bench, f"“Date format” = {form}").times[0]).tolist() == [step, step]


@pytest.mark.parametrize(
    ("typed", "n_runs"),
    [
        *((form, 1) for form in ("Trial 2.csv", "'Trial 2.csv'", ' "Trial 2.csv"')),
        *((form, 1) for form in ("‘Trial 2.csv’", "sheet='Trial 2.csv'")),
        ("'Trial 1.csv', 'Trial 2.csv'", 2),
    ],
)
def test_a_sheet_may_be_typed_as_the_message_has_it(bench, typed, n_runs):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for n in (1, 2):
            archive.writestr(f"Trial {n}.csv", TABLE[: 20 * n].to_csv(index=False))
    upload(bench, "trials.zip", content.getvalue())
    assert "as in “Sheet” = 'Trial 1.csv'" in said(bench)
    bench.loader.options.fields["sheet"].value = typed
    assert bench.wait(PATIENCE).data.n_runs == n_runs and len(bench.data.values[-1]) == 40


def test_a_corrected_file_is_read_again_with_its_options(bench, tmp_path):
    path = tmp_path / "log.csv"
    bench.loader.path.value = f"'{path}'"
    assert "log.csv cannot be opened" in said(bench)
    fields = bench.loader.options.fields
    fields["dt"].value = "fast"
    assert "“Time step” must be a number" in said(bench)
    fields["dt"].value, fields["sep"].value, fields["decimal"].value = "0,5", r"'\t'", "','"
    bench.wait(PATIENCE)
    TABLE.to_csv(path, index=False, sep="\t", decimal=",")
    bench.loader.path._handle_custom_msg({"event": "submit"}, [])
    assert bench.wait(PATIENCE).data.times[0][1] == 0.5


def test_a_table_with_text_has_a_way_forward(bench):
    bench.load(TABLE.assign(remark="fine"))
    assert "Leave it out with “Columns”" in said(bench)
    bench.loader.options.columns.value = ["x"]
    assert bench.wait(PATIENCE).data.names == ("x",) and bench.data.times


def test_an_upload_comes_in_chunks_up_to_the_limit_of_read(bench, monkeypatch):
    content = TABLE.to_csv(index=False).encode()
    monkeypatch.setattr(_limits, "MAX_BYTES", len(content))
    assert upload(bench, "large.csv", content + b"\n") == 0
    assert said(bench).startswith("large.csv: too large: the limit is")
    upload(bench, "shrunk.csv", content[:1500], size=len(content))
    assert "could not read all of it" in said(bench) and bench.data is None
    assert upload(bench, "fine.csv", content) == -(-len(content) // 1000) > 1
    assert np.allclose(bench.wait(PATIENCE).data.to_frame(), TABLE)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"only\nwords\n", bytes(99)])
def test_a_broken_upload_takes_the_last_model_away(content):
    bench = Workbench(TABLE).wait(PATIENCE)
    assert bench.model.n_terms == 3
    upload(bench, "bad.csv", content)
    assert said(bench).startswith("bad.csv: ")
    assert (bench.model, bench.data, bench.latex) == (None, None, "")


def test_files_of_arrays_are_tables(tmp_path):
    values = TABLE[["x", "v"]].to_numpy()
    np.save(tmp_path / "a.npy", values)
    np.savez_compressed(tmp_path / "a.npz", first=values[:9], second=values)
    cells = np.array([values.T[:, :9], values.T, None], object)[:2]
    savemat(tmp_path / "a.mat", {"log": {"runs": cells}, "dt": 0.05, "note": "words"})
    for name, sheet in (("a.npy", None), ("a.npz", "second"), ("a.mat", "log.runs{2}")):
        assert np.allclose(pcu.read(tmp_path / name, sheet=sheet, dt=1), values, rtol=1e-14)
    with pytest.raises(ValueError, match="holds 2 tables: 'first', 'second'"):
        pcu.read(tmp_path / "a.npz")
    assert pcu.read(b"MATLAB log\nt,x\n0,1\n1,2\n").names == ("x",)

    np.save(tmp_path / "objects.npy", cells)
    np.save(tmp_path / "cube.npy", np.zeros((3, 3, 3)))
    refusals = {
        (tmp_path / "objects.npy").read_bytes(): "holds no plain array",
        (tmp_path / "cube.npy").read_bytes(): r"shape \(3, 3, 3\)",
        (tmp_path / "a.npy").read_bytes()[:200]: "holds no plain array",
        (tmp_path / "a.mat").read_bytes()[:300]: "damaged MATLAB file",
    }
    for content, problem in refusals.items():
        with pytest.raises(ValueError, match=problem):
            pcu.read(content)
