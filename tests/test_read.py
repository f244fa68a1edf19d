import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools.data import read

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = "t,x,y\n0,1.5,-2\n0.5,2.5,1200\n1,3.5,4\n"
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")
VALUES = [[1.5, -2], [2.5, 1200], [3.5, 4]]

DIALECTS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   ").replace("\n", "\n  "),
    "comma and space": PLAIN.replace(",", ", "),
    "decimal comma": SEMICOLONS,
    "decimal comma between spaces": SEMICOLONS.replace(";", " "),
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "thousands commas": PLAIN.replace("1200", '"1,200"'),
    "typographic minus": PLAIN.replace("-", "−"),
    "trailing separator": PLAIN.replace("\n", ",\n") + ",,,\n",
    "title": "Run of 3 May\n\nRate,100\nOperator,Kim\n" + PLAIN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "comments": "# first\n" + PLAIN.replace("\n1,", "\n# a, b, c, d\n\n1,"),
    "commented header": "% logger 2\n% " + PLAIN,
    "group names": "mass A,,\n" + PLAIN,
    "units row": PLAIN.replace("y\n", "y\ns,m,m\n"),
    "code fence": f"```csv\n{PLAIN}```\n",
    "markdown": "|t|x|y|\n|-|-|-|\n|0|1.5|-2|\n|0.5|2.5|1200|\n|1|3.5|4|\n",
    "row counter": ",t,x,y\n0,0,1.5,-2\n1,0.5,2.5,1200\n2,1,3.5,4\n",
    "newest first": "x,y,t\n3.5,4,1\n2.5,1200,0.5\n1.5,-2,0\n",
    "dates": "when,x,y\n2024-01-31 23:59:59.5,1.5,-2\n2024-02-01,2.5,1200\n"
    "2024-02-01T00:00:00.5,3.5,4\n",
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_the_same_table(text):
    data = read(text.encode())
    assert data.names == ("x", "y")
    np.testing.assert_array_equal(data, VALUES)
    np.testing.assert_array_equal(data.times, [[0, 0.5, 1]])


def test_every_kind_of_source(tmp_path):
    path = tmp_path / "данные (1).CSV"
    path.write_text(PLAIN)
    content = PLAIN.encode()
    upload = {"name": "run.csv", "content": memoryview(content)}
    sources = [path, str(path), content, upload, io.BytesIO(content), io.StringIO(PLAIN)]
    np.testing.assert_array_equal(read(sources).values, [VALUES] * 6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_keep_names_and_units(encoding):
    data = read("Zeit t / s\tT (°C)\ta [µm/s²]\r\n0\t1\t2\r\n1\t2\t3\r\n".encode(encoding))
    assert data.units == {"t": "s", "T (°C)": "°C", "a [µm/s²]": "µm/s²"}


def test_another_encoding_is_named():
    assert read("t,путь\n0,1\n".encode("cp1251"), encoding="cp1251").names == ("путь",)


@pytest.mark.parametrize(
    "text", ["t,x\ns,cm\n0,1\n1,2\n", "t,x\n[s],[cm]\n0,1\n1,2\n", "t,x\n0 s,1 cm\n1 s,2 cm\n"]
)
def test_units_below_the_names_or_beside_the_numbers(text):
    assert read(text.encode()).units == {"t": "s", "x": "cm"}


@pytest.mark.parametrize("mark", ["", "NaN", "n/a", "#DIV/0!", "#N/A", "-"])
def test_missing_values(mark):
    data = read(f"x,t\n1,0\n{mark},1\n3,2\n".encode())
    np.testing.assert_array_equal(data, [[1], [np.nan], [3]])


def test_a_row_of_nan_keeps_its_place_in_time():
    data = read(b"x\n1\nnan\n3\n", dt=2)
    assert data.times[0].tolist() == [0, 2, 4]


def test_an_integer_beyond_64_bits():
    assert read(b"t,x\n0,1\n1,1" + b"0" * 25).values[0].ravel().tolist() == [1, 1e25]


def test_a_space_between_thousands_leaves_the_comma_to_the_decimals():
    assert read(b"t;x\n0;1 234,500\n1;667,003\n").values[0].ravel().tolist() == [1234.5, 667.003]


def test_complex_numbers():
    assert read(b"t,z\n0,(1+2j)\n1,-2.5i\n").values[0].ravel().tolist() == [1 + 2j, -2.5j]


def test_columns_by_position_name_or_bare_name():
    data = read(b"Time (s),Angle (rad),b,c\n0,1,2,3\n", columns=[3, "angle", "b"])
    assert data.names == ("c", "Angle (rad)", "b")
    assert data.values[0].tolist() == [[3, 1, 2]]


def test_no_time_is_assumed_and_a_step_replaces_the_clock():
    assert read(b"T,x\n20,1\n21,2\n").times is None
    stepped = read(PLAIN.encode(), dt=2)
    assert (stepped.names, stepped.times[0].tolist()) == (("x", "y"), [0, 2, 4])


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("Date,Time,x\n31.12.2024,23:59:59,1\n01.01.2025,00:00:01,2\n", 2),
        ("Date,Time,x\n45422,10:00:00,1\n45423,10:01:00,2\n", 86460),
        ("date,x\n1/31/2024,1\n2/1/2024,2\n", 86400),
        ("date,x\n31 Jan 2024,1\n01 Feb 2024,2\n", 86400),
        ("time;x\n10:00:01,5;1\n10:01:00,0;2\n", 58.5),
        ("time,x\n2024-03-31T01:30:00+01:00,1\n2024-03-31T03:30:00+02:00,2\n", 3600),
    ],
)
def test_dates_become_seconds(text, step):
    data = read(text.encode())
    assert (data.names, data.units, np.diff(data.times[0]).item()) == (("x",), {"t": "s"}, step)


SIDE_BY_SIDE = "t (s) Run #1,x (m) Run #1,t (s) Run #2,x (m) Run #2\n0,1,0,3\n1,2,2,4\n,,3,5\n"
LONG = "id,t,what,value,what unit\n" + "".join(
    f"{run},{t},{what},{10 * run + t + shift},{unit}\n"
    for what, shift, unit in (("mass", 0, "g"), ("size", 100, "cm"))
    for t in range(3)
    for run in (1, 2)
)


@pytest.mark.parametrize(
    ("text", "message", "options", "last_run"),
    [
        ("0,5\n1,3\n", "no header.*pass time=0", {"time": 0}, [5, 3]),
        (
            "t;x\n0;1,234\n1;2,345\n",
            "line 2 has '1,234'.*decimal=','",
            {"decimal": ","},
            [1.234, 2.345],
        ),
        ("t;x\n0;1,234\n1;2,345\n", r"decimal='\.'", {"decimal": "."}, [1234, 2345]),
        ("x\n1,5\n2,25\n", "decimal commas, pass decimal=','", {"decimal": ","}, [1.5, 2.25]),
        (
            "date,x\n1/2/2024,5\n1/3/2024,3\n",
            "two ways.*'%d/%m/%Y'",
            {"date_format": "%d/%m/%Y"},
            [5, 3],
        ),
        ("time,x\n12:30,5\n12:31,3\n", "date_format='%M:%S'", {"date_format": "%M:%S"}, [5, 3]),
        ("date,x\n20240131,5\n20240201,3\n", "'%Y%m%d'", {"date_format": "%Y%m%d"}, [5, 3]),
        ("t,day\n0,9\n1,3\n2,4\n", "could be time.*time='t'", {"time": "t"}, [9, 3, 4]),
        ("t,x,x\n0,1,2\n", "positions 1, 2.*columns=", {"columns": 2}, [2]),
        (
            "k,t,x\na,0,1\na,1,2\nb,0,3\nb,1,4\n",
            "back in line 4.*group='k'",
            {"group": "k"},
            [3, 4],
        ),
        ("k,t,x\n1,0,1\n2,0,3\n1,1,2\n2,1,4\n", "repeat a time.*group='k'", {"group": "k"}, [3, 4]),
        (
            SIDE_BY_SIDE,
            r"2 runs side by side.*time='t \(s\) Run #1'",
            {"time": "t (s) Run #1"},
            [1, 2],
        ),
        (SIDE_BY_SIDE, "time='all'", {"time": "all"}, [3, 4, 5]),
        ("t,x,t,x\n0,1,0,3\n1,2,1,4\n", "positions 0, 2.*time=0", {"time": 2}, [3, 4]),
        (LONG, "group='id', variable='what'", {"group": "id", "variable": "what"}, [20, 21, 22]),
    ],
)
def test_an_ambiguous_file_names_an_option_that_settles_it(text, message, options, last_run):
    with pytest.raises(ValueError, match=message):
        read(text.encode())
    assert read(text.encode(), **options).values[-1][:, 0].tolist() == last_run


def test_runs_side_by_side_share_their_names():
    data = read(SIDE_BY_SIDE.encode(), time="all")
    assert (data.names, data.units) == (("x (m)",), {"x (m)": "m", "t": "s"})
    assert [times.tolist() for times in data.times] == [[0, 1], [0, 2, 3]]


def test_a_long_table_is_spread_into_variables():
    data = read(LONG.encode(), group="id", variable="what")
    assert data.units == {"mass": "g", "size": "cm"}
    assert data.values[0].tolist() == [[10, 110], [11, 111], [12, 112]]


def test_labels_that_look_the_same_are_one_run():
    text = "k,t,x\nball A,0,1\nball\u00a0A ,1,2\n"
    assert read(text.encode(), group="k").n_runs == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x\n0,1\n0,2\n1,3\n", "1 of the 3 rows repeat a time.*dt="),
        ("t,x,note\n0,1,ok\n1,2,fine\n2,3,ok\n", r"text in 'note' \(line 2 has 'ok'\)"),
        ("t,x,y\n0,1,\n1,2,\n2,3,\n", "empty column.*'y'"),
        ("t,x\n0,1\n1,2\n2,3\nTotal,6\n", r"line 5 \('Total'\) is not a sample"),
        ("x\n1\n\n2\n3\n", "skipped 1 empty line.*line 3"),
        ("date,x\n45300,1\n45301,2\n45302,3\n", "serial dates give time in days"),
    ],
)
def test_what_is_left_out_or_doubtful_is_reported(text, message):
    with pytest.warns(UserWarning, match=message) as caught:
        data = read(text.encode())
    assert data.values[0].tolist() == [[1], [2], [3]]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("t,x\n", {}, "no rows of numbers"),
        ("\x01\x02\x00\x00" * 9, {}, "not a text table"),
        ("# a\nt,x\n0,1\n\n1,about 2\n2,3\n", {}, "line 5 has 'about 2' in column 'x'"),
        ("t,x\n0,5 ms\n1,2 s\n2,3 s\n", {}, "line 2 has '5 ms'"),
        ("t,x\n0,(1.5)\n1,2\n", {}, r"line 2 has '\(1.5\)'"),
        ("t,x\n0,1\n1,inf\n", {}, "line 3 is infinite in column 'x'"),
        ("t,x\n0,1\n,2\n2,3\n", {}, "line 3 has no time"),
        ("t,x\n0,1\n2,2\n1,3\n", {}, "time goes back in line 4.*Sort"),
        ("t,x\n0,1\n1,2,3\n2,3\n3,3\n", {}, "line 3 has more values"),
        ("t,x\n" + "0,1\n" * 600 + "1,2,3\n", {}, "line 602 has more values"),
        ('t,x\n0,1\n1,"2\n2,3\n', {}, "quote that is never closed"),
        ("t x y\n0 1 2\n1 2\n2 3 4\n", {}, "line 3 has 2 values for 3 columns"),
        ("date,x\n2024-01-30,1\n2024-01-32,2\n", {}, "line 3 has '2024-01-32'"),
        (PLAIN, {"columns": "z"}, "columns: there is no column 'z'. Choose from 't', 'x', 'y'"),
        (PLAIN, {"time": 0.1}, "dt=0.1"),
        (PLAIN, {"dt": -1}, "dt must be a positive"),
        (PLAIN, {"sep": ";;"}, "sep must be one character"),
        (PLAIN, {"sheet": 0}, "for workbooks and zips"),
        (PLAIN, {"encoding": "klingon"}, "encoding='klingon' is unknown"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_name_the_place_and_the_fix(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text.encode(), **options)


def test_the_header_line_can_be_stated():
    text = b"a,b\nt,x\n0,1\n1,2\n"
    assert read(text, header=2).names == ("x",)
    assert read(text, header=0, time=0).names == ("x1",)


def test_a_file_longer_than_the_parsers_chunks_is_read_whole():
    rows = (f"{i},{i % 7}\n" + "# a remark\n" * (i % 1000 == 0) for i in range(150_000))
    data = read(("t,x\n" + "".join(rows)).encode())
    np.testing.assert_array_equal(data.values[0][:, 0], np.arange(150_000) % 7)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=2, max_size=8),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
)
def test_numbers_survive_every_separator_and_decimal_mark(numbers, marks):
    rows = [f"{i + 0.5}|{number!r}" for i, number in enumerate(numbers)]
    text = "\n".join(["t|x", *rows]).replace(".", marks[1]).replace("|", marks[0])
    np.testing.assert_allclose(read(text.encode()).values[0][:, 0], numbers, rtol=1e-12)
