import doctest

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pcutools.data import Trajectories, _read, _trajectories, as_trajectories

X = np.arange(12.0).reshape(4, 3)
T = np.array([0.0, 0.5, 1.0, 1.5])


@pytest.mark.parametrize("module", [_trajectories, _read])
def test_docstring_examples_hold(module):
    assert doctest.testmod(module).failed == 0


@pytest.mark.parametrize(
    "data",
    [
        X,
        X.astype(int),
        X.astype(np.float32),
        X.astype(object),
        X.tolist(),
        np.asfortranarray(X),
        torch.tensor(X, requires_grad=True),
        torch.tensor(X, dtype=torch.bfloat16),
        pd.DataFrame(X),
        [X],
        X[None],
    ],
)
@pytest.mark.parametrize(
    "t", [0.5, np.float32(0.5), T, T.tolist(), [T], T[:, None], torch.tensor(T)]
)
def test_every_form_gives_the_same_run(data, t):
    result = Trajectories(data, t)
    assert result.names == ("x0", "x1", "x2")
    assert result.values[0].dtype == result.times[0].dtype == np.float64
    np.testing.assert_array_equal(result, X)
    np.testing.assert_array_equal(result.times, [T])


def test_arrays_are_read_only_copies():
    x, t = X.copy(), T.copy()
    data = Trajectories(x, t, derivatives=x)
    x[:], t[:] = -1, -1
    for array, expected in zip(data.values + data.times + data.derivatives, (X, T, X), strict=True):
        np.testing.assert_array_equal(array, expected)
        assert not array.flags.writeable


def test_missing_values_become_nan():
    masked = np.ma.masked_invalid([1.0, np.inf, 3.0])
    for data in masked, [1, None, 3], pd.Series([1, pd.NA, 3], dtype="Int64"):
        np.testing.assert_array_equal(Trajectories(data), [[1], [np.nan], [3]])


def test_one_complex_run_makes_all_complex():
    assert [run.dtype for run in Trajectories([X, 1j * X], 1).values] == [np.complex128] * 2


def test_runs_may_differ_in_length_and_step():
    data = Trajectories([X, X[:2]], [T, [5, 7]])
    assert (data.n_runs, len(data)) == (2, 6)
    assert data.times[1].tolist() == [5, 7]
    with pytest.raises(ValueError, match=r"2 runs.*\.values\[i\]"):
        np.asarray(data)


def test_the_times_tell_rows_from_runs():
    assert Trajectories(list(X), T).values[0].shape == (4, 3)
    assert Trajectories(list(X), T[:3]).n_runs == 4
    with pytest.raises(ValueError, match=r"rows or runs.*np\.array\(data\)"):
        Trajectories(list(X), 0.1)


@pytest.mark.parametrize(
    ("name", "unit"),
    [("t", None), ("TIME", None), ("Time (s)", "s"), ("time_ms", "ms"), ("Year", "year")],
)
def test_a_column_named_like_time_is_time(name, unit):
    data = Trajectories(pd.DataFrame({"x [m]": X[:, 0], name: T}))
    assert data.names == ("x [m]",)
    assert (data.units["x [m]"], data.units.get("t")) == ("m", unit)
    np.testing.assert_array_equal(data.times[0], T)


@pytest.mark.parametrize("name", ["T", "t (°C)", "S", "theta", "Time in Gate (s)", "t/x", "d", "h"])
def test_other_names_stay_variables(name):
    data = Trajectories(pd.DataFrame({name: T, "x": X[:, 0]}))
    assert (data.names, data.times) == ((name, "x"), None)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(T),
        pd.to_timedelta(T, unit="s"),
        pd.date_range("2024-03-31 01:59:59", periods=4, freq="500ms", tz="Europe/Berlin"),
    ],
)
def test_an_index_can_be_time(index):
    series = pd.Series(X[:, 0], index, name="x")
    np.testing.assert_array_equal(Trajectories(series).times[0], T)
    np.testing.assert_array_equal(Trajectories(series.to_numpy(), index).times[0], T)


def test_an_integer_index_is_time_only_by_name():
    frame = pd.DataFrame({"x": [1, 2]}, index=[1900, 1901])
    assert Trajectories(frame).times is None
    assert Trajectories(frame.rename_axis("Year")).times[0].tolist() == [1900, 1901]


def test_of_two_readings_of_a_clock_the_elapsed_time_is_taken():
    data = Trajectories(pd.DataFrame({"time": 1.7e18 + 1e9 * T, "seconds_elapsed": T, "x": T}))
    assert data.names == ("x",)
    np.testing.assert_array_equal(data.times[0], T)


def test_frames_and_derivatives_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    shuffled = frame[["c", "a", "b"]]
    data = Trajectories([frame, shuffled], derivatives=[2 * shuffled, 2 * frame.add_prefix("d")])
    np.testing.assert_array_equal(data.values, [X, X])
    np.testing.assert_array_equal(data.derivatives, [2 * X, 2 * X])


def test_groups_split_values_times_and_derivatives():
    frame = pd.DataFrame({"id": list("baba"), "x": [1, 2, 3, 4]})
    data = Trajectories(frame, [0, 0, 1, 2], group="id", derivatives=[10, 20, 30, 40])
    assert [run.ravel().tolist() for run in data.values] == [[1, 3], [2, 4]]
    assert [run.tolist() for run in data.times] == [[0, 1], [0, 2]]
    assert [run.ravel().tolist() for run in data.derivatives] == [[10, 30], [20, 40]]


def test_times_may_repeat_and_with_derivatives_decrease():
    assert Trajectories(X, [0, 1, 1, 2]).times[0].tolist() == [0, 1, 1, 2]
    assert Trajectories(X, T[::-1], derivatives=X).times[0][0] == 1.5


def test_select_and_renaming_keep_units_and_derivatives():
    data = Trajectories(
        X, T, names=list("abc"), units={"a": "m", "b": "V", "t": "s"}, derivatives=-X
    )
    chosen = Trajectories(data.select(["c", "a"]), names=["p", "q"])
    assert chosen.units == {"q": "m", "t": "s"}
    np.testing.assert_array_equal(chosen.derivatives[0], -X[:, [2, 0]])
    with pytest.raises(ValueError, match=r"names: there is no column 'z'. Choose from 'a', 'b'"):
        data.select("z")


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 3), st.booleans())
def test_a_frame_round_trips(lengths, width, timed):
    rng = np.random.default_rng(0)
    runs = [np.where(rng.random((n, width)) < 0.2, np.nan, rng.random((n, width))) for n in lengths]
    data = Trajectories(runs, [np.sort(rng.random(n)) for n in lengths] if timed else None)
    again = Trajectories(data.to_frame())
    assert again.names == data.names
    np.testing.assert_equal(again.values, data.values)
    np.testing.assert_equal(again.times, data.times)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, np.inf]], {}, "column 'x1' is infinite in row 0.*NaN"),
        (X, {"derivatives": X + np.inf}, "derivatives: column 'x0' is infinite"),
        (X, {"t": [0, 2, 1, 3]}, "t decreases from 2 to 1 in row 2. Sort"),
        ([X, X], {"t": [T, -T]}, "row 1 of run 1"),
        (X, {"t": [0, np.nan, 1, 2]}, "t is nan in row 1"),
        (X, {"t": 0}, "step must be a positive"),
        (X, {"t": T[:3]}, r"t has 3 times, but data has 4 rows.*data\.T"),
        (X, {"t": [T, T]}, "t holds 2 sequences, but data has 1"),
        (X, {"t": "time"}, "t='time' names a column, which needs a DataFrame"),
        (X, {"names": ["a"]}, "names has 1 entries.*3 variables"),
        (X, {"names": list("aab")}, "names repeats 'a'"),
        (X, {"names": list("tab"), "t": 1}, "'t' stands for time"),
        (X, {"units": {"q": "m"}}, "units: there is no column 'q'"),
        (X, {"derivatives": X[:2]}, r"derivatives has the shape \(2, 3\), but data has \(4, 3\)"),
        ([X, X], {"derivatives": X}, "one array of derivatives per run"),
        ([X, X[:, :2]], {}, "run 1 has 2 variables, but run 0 has 3"),
        ([[1, 2], [3]], {}, "rows of different lengths"),
        ([], {}, r"shape \(samples, variables\)"),
        (np.ones((2, 2, 2, 2)), {}, r"shape \(samples, variables\)"),
        (pd.DataFrame({"x": [1], "who": ["me"]}), {}, "column 'who' must hold numbers.*group="),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "data repeats 'a'"),
        (pd.DataFrame({"t": T}), {}, "one column besides time"),
        (pd.DataFrame({"t": T, "day": [3, 1, 2, 1], "x": T}), {}, "could be time.*t='t'"),
        (pd.DataFrame({"id": [1, None], "x": [1, 2]}), {"group": "id"}, "'id' is empty in row 1"),
        ([pd.DataFrame({"a": T}), pd.DataFrame({"b": T})], {}, "run 1 has the columns 'b'"),
        ([Trajectories(X, T), X], {}, "only some runs have times"),
        ([Trajectories(X, T, units={"t": u}) for u in "sh"], {}, "'t' in 'h'.*same units"),
    ],
)
def test_errors_name_the_argument_and_the_fix(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Trajectories(data, **options)


def test_names_stay_text_in_the_display():
    html = Trajectories(X[:, :1], T, names=["<b>&"], units={"t": "<i>"})._repr_html_()
    assert "&lt;b&gt;&amp;" in html
    assert "<b>&" not in html
    assert "<i>" not in html


def test_the_plot_has_a_panel_per_variable_and_literal_labels():
    data = Trajectories(
        [X, X], T, names=["$x^$", "v (m/s)", "z"], units={"v (m/s)": "m/s", "z": "m"}
    )
    figure = data.plot()
    titles = [axes.get_title(loc="left") for axes in figure.axes]
    assert titles == [r"\$x^\$", "v (m/s)", "z (m)"]
    np.testing.assert_array_equal(figure.axes[2].lines[1].get_xydata(), np.c_[T, X[:, 2]])
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_as_trajectories_reads_paths(tmp_path):
    path = tmp_path / "run.csv"
    path.write_text("when,x\n0,1\n2,3\n")
    both = as_trajectories([path, str(path)], "when", names=["y"])
    assert (both.n_runs, both.names, both.times[1].tolist()) == (2, ("y",), [0, 2])
    assert as_trajectories(path, 0.5).times[0].tolist() == [0, 0.5]
    assert as_trajectories(both) is both
