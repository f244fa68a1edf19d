"""Headers, clocks and replicates as instruments and people write them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from pcutools.data import _limits, read

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "0,1.5,-2\n0.5,2.5,7\n1,3.5,4\n"
VALUES = [[1.5, -2], [2.5, 7], [3.5, 4]]


def timed(times, head="time,x"):
    return "\n".join([head, *(f"{t},{i}" for i, t in enumerate(times.split()))]).encode()


@pytest.mark.parametrize(
    ("head", "names", "unit"),
    [
        ("x-axis,1,2\nsecond,Volt,Volt", ("Volt 1", "Volt 2"), "Volt"),
        ("points = 3\nx-axis,1,4\nsecond,Ampere,Volt", ("Ampere 1", "Volt 4"), "Volt"),
        ("x-axis,1,2\n,,\nsecond,Volt,Volt", ("Volt 1", "Volt 2"), "Volt"),
        ("Source,CH1,CH2\nSecond,Volt,Volt", ("CH1", "CH2"), "Volt"),
        (",CH2,CH4\nSecond,Volt,Volt", ("CH2", "CH4"), "Volt"),
        ("#multi:\n,mass A,mass B\nt,x,x", ("mass A: x", "mass B: x"), None),
        ("Flask,2,1\nday,N,V", ("N", "V"), None),
        ("t,x,y\ns,1,-", ("x", "y"), None),
        ("t,x,y\ns,1,m", ("x", "y"), "m"),
        ("Aika (s),x,y (m)", ("x", "y (m)"), "m"),
        ("Zeit (s) Serie 1,x,y (m) Serie 1", ("x", "y (m) Serie 1"), "m"),
    ],
)
@pytest.mark.parametrize("sep", ",;\t")
def test_headers_of_several_rows_and_other_languages(head, names, unit, sep):
    data = read(f"{head}\n{ROWS}".replace(",", sep).encode())
    assert (data.names, data.units.get(names[1])) == (names, unit)
    assert (data.times[0].tolist(), data.values[0].tolist()) == ([0, 0.5, 1], VALUES)


def test_a_track_names_all_the_columns_that_it_spans():
    text = b"#multi:\n,mass A,,mass B,,\nt,x,y,x,y,\n0,1,2,3,4,\n1,2,3,,,\n"
    assert read(text).names == ("mass A: x", "mass A: y", "mass B: x", "mass B: y")
    assert read(text, columns=[1, 3]).values[0][0].tolist() == [1, 3]


def test_columns_of_one_name_can_be_chosen_by_position():
    data = read(b"t,x (m),y,x (m),y\n0,1,2,3,4\n", columns=[1, 3])
    assert (data.units, data.values[0].tolist()) == ({"x (m) #1": "m", "x (m) #3": "m"}, [[1, 3]])


def test_an_unnamed_date_and_time_are_one_clock():
    data = read(b"2024-05-03,23:59:00,1\n2024-05-04,00:01:00,2\n")
    assert (data.names, data.times[0].tolist()) == (("x2",), [0, 120])


def test_a_duration_that_does_not_rise_stays_a_variable():
    data = read(b"Period (s),Length (m)\n2,1\n1.4,0.5\n2.8,2\n")
    assert (data.names, data.times) == (("Period (s)", "Length (m)"), None)


@pytest.mark.parametrize("options", [{}, {"time": 0}, {"time": "X"}])
@pytest.mark.parametrize("counts", ["012", ["", "", ""]])
def test_times_follow_from_a_stated_start_and_increment(options, counts):
    rows = "".join(f"{n},{a},{b},\n" for n, (a, b) in zip(counts, VALUES, strict=True))
    head = "X,CH1,CH2,Start,Increment,\nSequence,Volt,VOLT,-1.0e-02,1e-2\n"
    data = read((head + rows).encode(), **options)
    assert (data.names, data.units["t"], data.values[0].tolist()) == (("CH1", "CH2"), "s", VALUES)
    assert data.times[0] == pytest.approx([-0.01, 0, 0.01])


@pytest.mark.parametrize(
    ("clock", "tags"),
    [
        ("Zeit (s)", ["Messreihe #1", "Messreihe #2"]),
        ("Temps (s)", ["Mesure n°1", "Mesure n°2"]),
        ("Время (с)", ["Опыт 1", "Опыт 2"]),
        ("Idő (s)", ["1. mérés", "2. mérés"]),
        ("Time (s)", ["heavy", "light bob"]),
    ],
)
def test_runs_side_by_side_in_any_language(clock, tags):
    head = ";".join(f"{name} {tag}" for tag in tags for name in (clock, "Position (m)"))
    text = f"{head}\n0;1,5;0;3\n0,1;2,5;0,2;4\n;;0,4;5\n".encode()
    with pytest.raises(ValueError, match="2 runs side by side"):
        read(text)
    data = read(text, time="all")
    assert data.names == ("Position (m)",)
    assert [times.tolist() for times in data.times] == [[0, 0.1], [0, 0.2, 0.4]]


@pytest.mark.parametrize(
    "times",
    [
        "120305 120335 120405 120435",
        "095905 095935 100005 100035",
        "120305.5 120335.5 120405.5 120435.5",
        "235905 235935 000005 000035",
    ],
)
def test_a_clock_without_colons_shows_by_its_jumps(times):
    with pytest.warns(UserWarning, match="read as hours, minutes and seconds"):
        data = read(timed(times))
    assert (np.diff(data.times[0]).tolist(), data.units) == ([30, 30, 30], {"t": "s"})


@pytest.mark.parametrize(
    ("times", "form", "steps"),
    [
        ("120300 120400 120500", "%H%M%S", [60, 60]),
        ("10305 10412 10759", "%H%M%S", [67, 227]),
        ("10305.5 10412 10759", "%H%M%S.%f", [66.5, 227]),
        ("930 945 1000 1015", "%H%M", [900, 900, 900]),
    ],
)
def test_a_doubtful_clock_without_colons_is_asked_about(times, form, steps):
    with pytest.raises(ValueError, match=f"date_format='{form}'; if not.*date_format='number'"):
        read(timed(times))
    assert np.diff(read(timed(times), date_format=form).times[0]).tolist() == steps
    plain = [float(t) for t in times.split()]
    assert read(timed(times), date_format="number").times[0].tolist() == plain
    assert read(timed(times, "time (ms),x")).times[0].tolist() == plain


@pytest.mark.parametrize(
    "times",
    [
        "120305 120375 120445",
        "1900 1910 1920",
        "0 10 20 30 40 50 100 150 200",
        "10 20 50 100 200 500 1000",
    ],
)
def test_plain_numbers_are_no_clock(times):
    assert read(timed(times)).times[0].tolist() == [float(t) for t in times.split()]


@pytest.mark.parametrize(
    ("times", "options", "step"),
    [
        ("23:59:58 23:59:59 00:00:00 00:00:01", {}, 1),
        ("00:00:01 00:00:00 23:59:59 23:59:58", {}, 1),
        ("23:59:59 00:00:00", {}, 1),
        ("23:00 00:00 01:00", {"date_format": "%H:%M"}, 3600),
        ("8:00:00 16:00:00 0:00:00 8:00:00 16:00:00 0:00:00", {}, 8 * 3600),
        ("59:58.5 59:59.5 00:00.5", {}, 1),
    ],
)
def test_a_clock_runs_on_past_its_zero(times, options, step):
    assert set(np.diff(read(timed(times), **options).times[0])) == {step}


def test_a_clock_that_goes_back_is_not_silently_taken_for_midnight():
    with pytest.warns(UserWarning, match="past its zero before line 4.*new run"):
        assert np.ptp(read(timed("22:00:00 23:00:00 07:00:00 08:00:00")).times[0]) == 36000
    with pytest.raises(ValueError, match=r"goes back in line 4.*another day.*new run"):
        read(timed("10:00:00 10:00:05 10:00:00 10:00:05"))


@pytest.mark.parametrize("sep", ", \t")
@pytest.mark.parametrize("remark", ["Recorded on 3 May", "\nRecorded on May 3, 2024, by Kim\n\n"])
@pytest.mark.parametrize("label", ["", "a,"])
def test_a_closing_remark_is_left_out(sep, remark, label):
    rows = [f"{label and 'k,'}t,x,y", *(label + row for row in ROWS.split())]
    with pytest.warns(UserWarning, match="line [56] \\('Recorded on.* is not a sample"):
        data = read(("\n".join(rows).replace(",", sep) + f"\n{remark}").encode())
    assert data.values[0].tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "t,rep,x\n0,1,1\n0,2,2\n1,1,3\n1,2,4\n",
        "Replicate,t,x\nA,0,1\nA,1,3\nB,0,2\nB,1,4\n",
        "t,what,value,rep\n0,x,1,1\n1,x,3,1\n0,x,2,2\n1,x,4,2\n",
    ],
)
def test_labelled_replicates_are_readings_at_one_time(text):
    data = read(text.encode(), variable="what" if "what" in text else None)
    assert data.to_frame().to_dict("list") == {"t": [0, 0, 1, 1], "x": [1, 2, 3, 4]}


def test_unlabelled_replicates_in_a_long_table():
    text = b"t,what,value\n0,a,1\n1,a,2\n0,b,5\n0,b,6\n1,b,7\n"
    with pytest.warns(UserWarning, match="1 of the 3 rows repeat a time.*count as replicates"):
        data = read(text, variable="what")
    assert data.times[0].tolist() == [0, 0, 1]
    np.testing.assert_array_equal(data, [[1, 5], [np.nan, 6], [2, 7]])


def test_other_labels_are_replicates_only_on_request():
    text = b"well,t,x\n1,0,1\n2,0,2\n1,1,3\n2,1,4\n"
    with pytest.raises(ValueError, match=r"group='well'.*For replicates.*columns="):
        read(text)
    with pytest.warns(UserWarning, match="count as replicates.*group='well'"):
        assert read(text, columns="x").times[0].tolist() == [0, 0, 1, 1]


def test_a_gzipped_table(monkeypatch):
    content = gzip.compress(f"t,x,y\n{ROWS}{'#' * 2000}".encode("utf-16"))
    assert read(content).values[0].tolist() == VALUES
    with pytest.raises(ValueError, match="damaged"):
        read(content[:-12])
    monkeypatch.setattr(_limits, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="the limit is 1,000 bytes unzipped"):
        read(content)


def parquet(frame):
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


SECONDS = pd.to_timedelta([0, 0.5, 1], unit="s")
TABLE = pd.DataFrame(VALUES, columns=["x", "y"]).astype({"y": "Int32"})


@pytest.mark.parametrize(
    "frame",
    [
        TABLE.assign(t=[0, 0.5, 1]),
        TABLE.assign(t=[0, 0.5, 1]).set_axis([7, 3, 5]),
        TABLE.assign(since=SECONDS),
        TABLE.assign(when=pd.Timestamp("2024-05-03", tz="Europe/Paris") + SECONDS),
        TABLE.set_axis(pd.Timestamp("2024-05-03") + SECONDS),
        TABLE.set_axis(pd.Index([0, 0.5, 1], name="Time (s)")),
    ],
)
def test_a_parquet_file(frame):
    data = read(parquet(frame))
    assert (data.names, data.times[0].tolist()) == (("x", "y"), [0, 0.5, 1])
    assert data.values[0].tolist() == VALUES


def test_a_parquet_file_takes_the_options_and_the_limits(monkeypatch):
    x = pd.array([1, None, 3, 4], "Float64")
    content = parquet(pd.DataFrame({"run": list("aabb"), "t": [0, 1, 0, 1], "x": x}))
    np.testing.assert_array_equal(read(content, group="run").values, [[[1], [np.nan]], [[3], [4]]])
    with pytest.raises(ValueError, match="damaged Parquet"):
        read(content[:40] + content[-20:])
    monkeypatch.setattr(_limits, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="the limit is 10 cells"):
        read(content)
