"""Running a delay map on its own output, from one start or from many at once."""

from collections.abc import Callable, Iterator, Sequence
from operator import add

import numpy as np

from pcutools.dynamics._vector_field import scalar_function
from pcutools.terms import Equations

_STEPS_AT_A_TIME = 4096


def delayed(windows: np.ndarray, lags: Sequence[int] | np.ndarray, n_states: int) -> np.ndarray:
    """Turn (starts, samples, variables), oldest first, into a map's columns.

    Those are the states at each lag in turn, and then the inputs at each lag in turn.
    """
    picked = windows[:, windows.shape[1] - np.asarray(lags)]
    if n_states == windows.shape[2]:
        return picked.reshape(len(windows), -1)
    parts = picked[:, :, :n_states], picked[:, :, n_states:]
    return np.concatenate([part.reshape(len(windows), -1) for part in parts], axis=1)


def iterate(
    advance: Callable[[np.ndarray], np.ndarray],
    windows: np.ndarray,
    lags: Sequence[int],
    inputs: np.ndarray,
) -> Iterator[np.ndarray]:
    """Yield the (starts, states) of one step after another.

    Parameters
    ----------
    advance : callable
        From rows of `delayed` columns to the next samples.
    windows : array of shape (starts, samples, states + inputs)
        The past of each start.
    inputs : array of shape (starts or 1, steps, inputs)
        The inputs beside the samples to come. Its length sets the number of steps.
    """
    memory, d = max(lags), windows.shape[2] - inputs.shape[2]
    back = np.array(lags)
    # Room for some steps ahead spares shifting the whole past at every one.
    buffer = np.empty((len(windows), 2 * memory + 64, windows.shape[2]), windows.dtype)
    buffer[:, :memory] = windows[:, -memory:]
    end = memory
    for step in range(inputs.shape[1]):
        if end == buffer.shape[1]:
            buffer[:, :memory], end = buffer[:, -memory:], memory
        samples = advance(delayed(buffer[:, :end], back, d))
        buffer[:, end, :d], buffer[:, end, d:] = samples, inputs[:, step]
        end += 1
        yield samples


def iterate_one(
    equations: Equations,
    window: np.ndarray,
    lags: Sequence[int],
    inputs: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Run from one start on Python numbers, which is quicker while the equations are short.

    `window` and `inputs` are those of one start in `iterate`, and `offsets` is added to the
    columns. The result is (steps, states).
    """
    memory, d, width = max(lags), len(equations), window.shape[1]
    past = window[-memory:].ravel().tolist()
    places = delayed(np.arange(-len(past), 0).reshape(1, memory, width), lags, d)[0].tolist()
    advance = scalar_function(equations, len(places), complex_state=np.iscomplexobj(window))
    shifts, values = offsets.tolist(), np.empty((len(inputs), d), window.dtype)
    for first in range(0, len(inputs), _STEPS_AT_A_TIME):
        part, past = slice(first, first + _STEPS_AT_A_TIME), past[-memory * width :]
        for beside in inputs[part].tolist():
            past += advance(*map(add, map(past.__getitem__, places), shifts))
            past += beside
        values[part] = np.reshape(past[memory * width :], (-1, width))[:, :d]
    return values
