"""Matching what users pass to a model's variables and inputs."""

import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories
from pcutools.data._arrays import as_frame, as_numbers
from pcutools.data._labels import find_column
from pcutools.dynamics import Signal, interpolate, sample_function
from pcutools.dynamics._signals import rate_of
from pcutools.terms._orders import rates_among

TIME = "t"


def numbers(value: Any, argument: str) -> np.ndarray:
    """Convert to a float64 or complex128 array."""
    try:
        return as_numbers(value, argument, copy=None)
    except (TypeError, ValueError):
        shown = reprlib.repr(value)
        raise ValueError(f"{argument} must be an array of numbers, got {shown}.") from None


def by_name(value: Any) -> Mapping[str, Any] | None:
    """Return the columns of anything that has names, and None for a plain array."""
    if isinstance(value, Trajectories):
        columns = dict(zip(value.names, np.concatenate(value.values).T, strict=True))
        if value.times is not None:
            columns.setdefault(TIME, np.concatenate(value.times))
        return columns
    value = as_frame(value)
    if isinstance(value, pd.DataFrame | pd.Series):
        labels = value.columns if isinstance(value, pd.DataFrame) else value.index
        if not any(isinstance(label, str) for label in labels):
            return None
    elif not isinstance(value, Mapping):
        return None
    return {str(label): column for label, column in value.items()}


def pick(columns: Mapping[str, Any], names: Sequence[str], argument: str) -> list[Any]:
    """Look up `names`, which may leave out their units. The error lists what is missing."""
    found = [find_column(name, columns, argument) for name in names]
    missing = [name for name, column in zip(names, found, strict=True) if column is None]
    if missing:
        raise ValueError(
            f"{argument} lacks {missing}: it has {list(columns)} and the model needs "
            f"{list(names)}. Add or rename those columns."
        )
    return [columns[column] for column in found if column is not None]


def states(x: Any, names: Sequence[str], argument: str) -> np.ndarray:
    """Return one state as shape (d,) or several as (n, d)."""
    columns = by_name(x)
    if columns is None:
        array = np.atleast_1d(numbers(x, argument))
    else:
        picked = [numbers(column, argument) for column in pick(columns, names, argument)]
        array = numbers(picked, argument).T
    if len(names) == 1 and array.ndim == 1 and len(array) != 1:
        return array[:, None]
    if array.ndim > 2 or array.shape[-1] != len(names):
        raise ValueError(
            f"{argument} has shape {array.shape}, but a state is {list(names)}. "
            f"Pass {len(names)} values per row, in that order."
        )
    return array


def rows(x: Any, inputs: Any, names: Sequence[str], input_names: Sequence[str]) -> np.ndarray:
    """Return the states with their inputs beside them, as shape (m,) or (n, m)."""
    array = states(x, names, "x")
    check_expected(inputs, input_names)
    if not input_names:
        return array
    given = by_name(inputs)
    if inputs is None or given is not None:
        columns = {**(by_name(x) or {}), **(given or {})}
        values = [numbers(column, "inputs") for column in pick(columns, input_names, "inputs")]
    else:
        values = list(split(numbers(inputs, "inputs"), input_names))
    n_rows = len(np.atleast_2d(array))
    for name, value in zip(input_names, values, strict=True):
        if value.shape not in ((), (1,), (n_rows,)):
            raise ValueError(
                f"inputs has shape {value.shape} for {name!r}, but x has {n_rows} rows. "
                "Pass one value, or one per row."
            )
    table = np.column_stack([np.atleast_2d(array), *(np.broadcast_to(v, n_rows) for v in values)])
    return table[0] if array.ndim == 1 else table


def times(t: Any) -> np.ndarray:
    """Check the output times of a simulation."""
    array = numbers(t, "t")
    if array.ndim != 1 or len(array) < 2:
        raise ValueError(
            f"t must be a flat sequence of at least two times, got shape {array.shape}. "
            "Pass, for example, np.linspace(0, 10, 1001)."
        )
    if np.iscomplexobj(array) or not np.isfinite(array).all() or (np.diff(array) <= 0).any():
        raise ValueError("t must be real, finite and increasing. Sort it and drop repeated times.")
    return array


def check_tolerances(rtol: float, atol: Any, max_steps: int | None, n_states: int) -> None:
    """Check the solver's options."""
    if not (isinstance(rtol, Real) and 2.3e-14 <= float(rtol) < 1):
        raise ValueError(f"rtol must be at least 2.3e-14 and below 1, got {rtol!r}.")
    sizes = numbers(0 if atol is None else atol, "atol")
    if sizes.shape not in ((), (n_states,)) or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError(f"atol must be one non-negative number or {n_states}, got {atol!r}.")
    if max_steps is not None and not (isinstance(max_steps, int | np.integer) and max_steps > 0):
        raise ValueError(f"max_steps must be a positive integer, got {max_steps!r}.")


def signals(
    inputs: Any, input_names: Sequence[str], t: np.ndarray, *, held: bool = False
) -> list[Signal]:
    """Return the inputs of a simulation in the model's order, with time supplied."""
    names = [name for name in input_names if name != TIME]
    check_expected(inputs, names)
    given, rates = by_name(inputs), rates_among(input_names)
    if rates and not _holds(inputs, names, t):
        plain = [name for name in input_names if name not in rates]
        own = dict(zip(plain, _each(signals(inputs, plain, t, held=held)), strict=True))
        own |= {rate: rate_of(own[key], t, held=held) for rate, key in rates.items()}
        return [own[name] for name in input_names]
    if inputs is None or given is not None:
        sources = pick(given or {}, names, "inputs")
    elif not callable(inputs):
        sources = list(split(numbers(inputs, "inputs"), names))
    elif len(names) == 1:
        sources = [inputs]
    else:
        joint = _sampled(inputs, names, t)
        if TIME not in input_names:
            return [joint]
        at = list(input_names).index(TIME)

        def with_time(time: float) -> list[Any]:
            values = joint.at(time)
            return [*values[:at], time, *values[at:]]

        return [Signal(with_time, np.insert(joint.samples, at, t, axis=1))]
    pairs = zip(names, sources, strict=True)
    found = {name: _signal(source, name, t, held) for name, source in pairs}
    found[TIME] = Signal(lambda time: [time], t[:, None])
    return [found[name] for name in input_names]


def _holds(inputs: Any, names: Sequence[str], t: np.ndarray) -> bool:
    """Is there a source for each of these inputs?"""
    if (given := by_name(inputs)) is not None:
        return all(find_column(name, given, "inputs") for name in names)
    return np.shape(inputs(t[0]) if callable(inputs) else inputs)[-1:] == (len(names),)


def _each(joint: Sequence[Signal]) -> list[Signal]:
    """A signal for each input by itself."""

    def part(signal: Signal, j: int) -> Signal:
        return Signal(lambda time: signal.at(time)[j : j + 1], signal.samples[:, [j]])

    return [part(signal, j) for signal in joint for j in range(signal.samples.shape[1])]


def labelled(models: Any) -> dict[Any, Any]:
    """Return a mapping of models as it is, and a list by position."""
    if not isinstance(models, Mapping | Sequence) or isinstance(models, str) or not len(models):
        raise ValueError(
            f"models must be a list or a mapping of models, got {reprlib.repr(models)}."
        )
    return dict(models if isinstance(models, Mapping) else enumerate(models))


def check_level(level: Any) -> float:
    """Check the probability of a band."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must be between 0 and 1, such as 0.9; got {level!r}.")
    return float(level)


def check_expected(inputs: Any, names: Sequence[str]) -> None:
    """Refuse inputs that the model has no use for."""
    if inputs is not None and not names:
        raise ValueError("inputs was given, but the model needs none here. Leave it out.")


def split(array: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Return an array of inputs as one row per name."""
    if len(names) == 1 and array.ndim < 2:
        return array[None]
    if array.ndim not in (1, 2) or array.shape[-1] != len(names):
        raise ValueError(
            f"inputs has shape {array.shape}, but the inputs are {list(names)}. "
            "Pass one column for each, or a dict by name."
        )
    return array.T


def _sampled(function: Any, names: Sequence[str], t: np.ndarray) -> Signal:
    signal = sample_function(function, t)
    if signal.samples.shape[1:] != (len(names),) or not np.isfinite(signal.samples).all():
        raise ValueError(
            f"inputs must return one finite number for each of {list(names)} at every time in t."
        )
    return signal


def _signal(source: Any, name: str, t: np.ndarray, held: bool) -> Signal:
    if callable(source):
        return _sampled(source, [name], t)
    samples = numbers(source, "inputs")
    if samples.shape not in ((), (1,), t.shape):
        raise ValueError(
            f"inputs has shape {samples.shape} for {name!r}, but t has {len(t)} times. "
            "Pass one value per time, a constant, or a function of time."
        )
    if np.isinf(samples).any() or np.isnan(samples).all():
        raise ValueError(f"inputs needs finite values for {name!r}. Mark single gaps with NaN.")
    return interpolate(np.broadcast_to(samples, t.shape), t, held=held)
