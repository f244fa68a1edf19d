"""Running a delay map on its own output, from many starts at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np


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
