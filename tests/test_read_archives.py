import io
import sys
import zipfile

import numpy as np
import pytest

from pcutools.data import _limits, _workbook, as_trajectories, read

pytestmark = pytest.mark.filterwarnings("error")

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TABLE = {1: ["Time (s)", "x"], 2: [0, 1.5], 3: [0.5, 2.5]}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(sheets, columns="ABC"):
    """Write an .xlsx file from {sheet name: {row number: cells}}."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    files, entries, links = {}, "", ""
    for i, (name, rows) in enumerate(sheets.items(), 1):
        entries += f'<sheet name="{name}" sheetId="{i}" r:id="r{i}"/>'
        links += f'<Relationship Id="r{i}" Type="{LINKS}/worksheet" Target="worksheets/{i}.xml"/>'
        body = "".join(
            f'<row r="{row}">'
            + "".join(cell(f"{c}{row}", value) for c, value in zip(columns, cells, strict=False))
            + "</row>"
            for row, cells in rows.items()
        )
        files[f"xl/worksheets/{i}.xml"] = (
            f'<worksheet xmlns="{MAIN}"><sheetData>{body}</sheetData></worksheet>'
        )
    files["xl/workbook.xml"] = (
        f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets>{entries}</sheets></workbook>'
    )
    files["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    files["_rels/.rels"] = (
        f'<Relationships><Relationship Id="r" Type="{LINKS}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>'
    )
    return zipped(files)


def test_a_workbook_skips_empty_sheets_notes_and_metadata():
    sheets = {"Metadata Time": TABLE, "Notes": {1: ["Bob", 3]}, "Raw Data": TABLE, "Sheet3": {}}
    data = read(workbook(sheets))
    assert (data.values[0].tolist(), data.times[0].tolist()) == ([[1.5], [2.5]], [0, 0.5])


def test_a_column_of_text_may_have_its_own_decimal_mark():
    rows = {1: ["t", "x", "y"], 2: [0.5, 1.5, "1,25"], 3: [1.5, 2.5, "3,5"]}
    assert read(workbook({"a": rows})).values[0].tolist() == [[1.5, 1.25], [2.5, 3.5]]


def test_a_table_may_start_anywhere_and_errors_give_its_row():
    rows = {2: ["Trial 1"], 4: ["t", "x"], 5: [0, 1], 6: [1, "2.5"], 7: [2, 3]}
    assert read(workbook({"a": rows}, "CD")).values[0].tolist() == [[1], [2.5], [3]]
    with pytest.raises(ValueError, match="line 6 has 'lost'"):
        read(workbook({"a": rows | {6: [1, "lost"]}}, "CD"))


@pytest.mark.parametrize(
    "content",
    [
        workbook({"a.csv": TABLE, "b.csv": TABLE | {3: [1, 9]}}),
        zipped({"a.csv": "t,x\n0,1.5\n1,2.5\n", "b.csv": "t,x\n0,1.5\n1,9\n"}),
    ],
    ids=["workbook", "zip"],
)
def test_several_tables_need_a_choice(content):
    with pytest.raises(ValueError, match=r"2 tables: 'a.csv', 'b.csv'.*sheet='a.csv'"):
        read(content)
    assert read(content, sheet=1).values[0][-1] == 9
    assert [run[-1, 0] for run in read(content, sheet=["a.csv", "b.csv"]).values] == [2.5, 9]
    with pytest.raises(ValueError, match=r"sheet='c' is not there.*'a.csv'"):
        read(content, sheet="c")


def test_a_phyphox_zip_gives_its_raw_data():
    files = {"meta/time.csv": "a,b\n1,2\n", "__MACOSX/._a.csv": "\0", "Raw Data.csv": "t,x\n0,7\n"}
    assert read(zipped(files)).values[0].tolist() == [[7]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": "t,x\n0,1\n"})[:-30], "damaged zip"),
        (zipped({"photo.png": "x"}), "holds no table"),
        (zipped({"a.csv": "t,x\n0,1\n"}, zipfile.ZIP_BZIP2), "Unzip it first"),
        (zipped({"xl/workbook.xml": "<"}), "damaged or protected workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged or protected workbook"),
    ],
    ids=["cut", "no table", "bzip2", "xlsx", "xls"],
)
def test_unreadable_archives(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(_limits.MAX_BYTES + 1)
    with pytest.raises(ValueError, match=r"huge.csv: too large: the limit is 536,870,912 bytes"):
        read(path)


def test_a_far_away_cell_is_refused_before_the_sheet_is_built():
    with pytest.raises(ValueError, match="20,000,000 cells in a sheet"):
        read(workbook({"a": {1: [1], 2000: [1, 2]}}, ["A", "XFD"]))


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("MAX_BYTES", 1000, b"1\n" * 600, "1,000 bytes"),
        ("MAX_BYTES", 1000, zipped({"a.csv": "1\n" * 600}), "1,000 bytes unzipped"),
        ("MAX_MEMBERS", 2, zipped(dict.fromkeys("abc", "")), "2 files in a zip"),
        ("MAX_COLUMNS", 3, b"1,2,3,4,5\n", "3 columns"),
        ("MAX_CELLS", 100, b"a,b,c,d\n1,2,3,4\n" + b"\n" * 30, "100 cells"),
    ],
    ids=["bytes", "unzipped", "members", "columns", "cells"],
)
def test_limits(monkeypatch, limit, value, content, message):
    monkeypatch.setattr(_limits, limit, value)
    with pytest.raises(ValueError, match=f"too large: the limit is {message}"):
        read(content)


def test_a_sheet_that_states_too_large_an_extent_is_refused():
    files = {"xl/workbook.xml": "", "1.xml": '<dimension ref="A1:U1000000"/>' + " " * 5000}
    with pytest.raises(ValueError, match="20,000,000 cells in a sheet"):
        read(zipped(files))


@pytest.mark.parametrize(("row", "message"), [(100, "1,000 cells"), (10**5, "very large")])
def test_a_workbook_of_unknown_extent_is_tried_in_another_process(monkeypatch, row, message):
    if row > 100 and sys.platform != "linux":
        pytest.skip("needs a cap on memory")
    monkeypatch.setattr(_limits, "MAX_SHEET_CELLS", 1000)
    with pytest.raises(ValueError, match=message):
        _workbook.sheet_text(workbook({"a": {1: [1], row: [1, 2]}}, ["A", "ZZ"]), 0, checked=False)


def test_too_many_variables_for_a_fit_are_refused_from_the_first_lines(tmp_path):
    def written(count, tail=""):
        names = ",".join(f"x{j}" for j in range(count))
        rows = "".join(f"{t}{',1' * count}\n" for t in range(9))
        (tmp_path / "wide.csv").write_text(f"t,{names}\n" + rows + tail)
        return tmp_path / "wide.csv"

    assert len(as_trajectories(written(500)).names) == 500
    assert len(read(written(501)).names) == 501
    with pytest.raises(ValueError, match="501 variables, and the limit is 500"):
        as_trajectories(written(501, tail='"never closed'))


@pytest.mark.parametrize("kind", [np.float32, float, complex])
def test_an_array_file_keeps_its_values(tmp_path, kind):
    values = np.random.default_rng(0).normal(size=(20, 2)).astype(kind) * 1e-7
    values[3, 1] = np.nan
    np.save(tmp_path / "a.npy", values * (1 + 2j if kind is complex else 1))
    got = read(tmp_path / "a.npy", dt=0.1).values[0]
    np.testing.assert_allclose(got, np.load(tmp_path / "a.npy"), rtol=1e-14)
