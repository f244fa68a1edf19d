"""Turn whatever users hold into arrays of numbers and of times."""

from typing import Any

import numpy as np
import pandas as pd


def as_numbers(data: Any, what: str, *, copy: bool | None = True) -> np.ndarray:
    """Convert ``data`` to float64 or complex128, with NaN where it is masked or missing."""
    if hasattr(data, "detach"):
        tensor = data.detach().cpu().to_dense()
        data = (tensor.cdouble() if tensor.is_complex() else tensor.double()).numpy(force=True)
    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, as_numbers(data.data, what))
    if isinstance(data, list | tuple) and data and _is_wrapped(data[0]):
        data = [as_numbers(item, what, copy=None) for item in data]
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(
            f"{what} has rows of different lengths. Give every row the same number of values, "
            "with NaN for a missing one, or pass several runs as a list of NumPy arrays."
        ) from None
    if array.dtype.kind in "biufc":
        kind = complex if array.dtype.kind == "c" else float
        return np.array(array, kind, copy=copy, order="C" if copy else "K")
    if array.dtype.kind not in "Mm":
        array = np.where(pd.isna(array), np.nan, array.astype(object))
    for entry in array.flat:
        if not hasattr(entry, "conjugate") or isinstance(entry, np.datetime64 | np.timedelta64):
            raise TypeError(
                f"{what} must hold numbers, but holds {entry!r:.60}. Convert it to numbers or "
                "leave it out; a column that labels the runs is named with group=."
            )
    try:
        numbers = array.astype(complex)
    except OverflowError:
        raise ValueError(f"{what} holds a number beyond 1e308. Choose larger units.") from None
    return numbers if numbers.imag.any() else numbers.real.copy()


def _is_wrapped(item: Any) -> bool:
    """Say whether NumPy would lose an item's mask, or refuse it for its gradient."""
    return hasattr(item, "detach") or isinstance(item, np.ma.MaskedArray)


def as_frame(data: Any) -> Any:
    """Return another library's table, such as polars' or Arrow's, as a DataFrame."""
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return pd.DataFrame(data)
    names = getattr(data, "column_names", getattr(data, "columns", None))
    if isinstance(data, pd.DataFrame | pd.Series) or not isinstance(names, list):
        return data
    return pd.DataFrame({name: np.asarray(data[name]) for name in names})


def as_table(data: Any, what: str) -> np.ndarray:
    """Copy ``data`` to a (samples, variables) array; a flat one is a single variable."""
    array = as_numbers(data, what)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{what} must have the shape (samples, variables), with at least one of each, but "
            f"has the shape {array.shape}. Pass several runs as a list."
        )
    return array[:, None] if array.ndim == 1 else array


def stretches(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the first cell of each stretch of equal ones, and the stretches' lengths."""
    array = np.asarray(cells)
    try:
        differs = array[1:] != array[:-1]
    except TypeError:  # pandas' NA is neither equal nor unequal
        differs = np.ones(len(array) - 1, bool)
    starts = np.flatnonzero(np.r_[True, differs][: len(array)])
    return array[starts], np.diff(starts, append=len(array))


def is_dated(times: Any) -> bool:
    """Say whether an array, Series or Index holds dates or durations."""
    if getattr(times, "ndim", 1) != 1 or hasattr(times, "detach"):
        return False
    kind = pd.api.types.infer_dtype(times)
    return kind.startswith(("date", "timedelta", "period"))


def as_times(times: Any, what: str) -> tuple[np.ndarray, str | None]:
    """Return flat float64 times and their unit, which is known for dates and durations only."""
    if is_dated(times):
        index = pd.Index(times)
        if isinstance(index, pd.PeriodIndex):
            index = index.to_timestamp()
        if not pd.api.types.infer_dtype(index).startswith("timedelta"):
            dates = pd.to_datetime(index, utc=True, cache=False)
            index = dates - dates.min()
        return np.array(pd.to_timedelta(index) / pd.Timedelta(seconds=1), float), "s"
    array = as_numbers(times, what)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind == "c":
        raise ValueError(
            f"{what} must be a step or a flat sequence of real times, but is a {array.dtype} "
            f"array of shape {array.shape}."
        )
    return array, None
