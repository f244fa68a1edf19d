"""How long models stay close to true orbits."""

from collections.abc import Sequence

import numpy as np

from pcutools.dynamics._batch import integrate_many
from pcutools.dynamics._integrate import integrate
from pcutools.dynamics._signals import Signal
from pcutools.terms import Equations

_LEG = 100  # outputs between looks at whether a single system has departed


def departure_times(
    systems: Sequence[Equations],
    orbits: np.ndarray,
    t: np.ndarray,
    *,
    signals: Sequence[Signal] = (),
    rtol: float = 1e-12,
) -> np.ndarray:
    """The time until any variable's error first exceeds that variable's standard deviation.

    Parameters
    ----------
    systems : sequence of equations
    orbits : array of shape (systems, n, d)
        The true orbit that each is to follow, from its first state. It may end in NaN.
    t : array of shape (n,)
    signals : sequence of Signal
    rtol : float

    Returns
    -------
    array of shape (systems,)
        A system that blows up departs then. One that never departs gets its orbit's duration.
    """
    size = np.nanmax(np.abs(orbits), axis=1)
    # A variable at rest has no spread to speak of, and rounding must not count as departure.
    spread = np.maximum(np.nanstd(orbits, axis=1), 1e-9 * size)

    atol = rtol * spread / 10
    if len(systems) == 1 and not signals:  # for one orbit, NumPy's overhead is most of the cost
        state = orbits[0, 0]
        for first in range(0, len(t) - 1, _LEG):
            leg = slice(first, first + _LEG + 1)
            states = integrate(systems[0], state, t[leg], rtol=rtol, atol=atol[0]).values
            if not (close := (np.abs(states - orbits[0, leg]) <= spread).all(axis=1)).all():
                return t[[first + close.argmin()]] - t[0]
            state = states[-1]
        return t[-1:] - t[0]

    def departed(which: np.ndarray, index: np.ndarray, states: np.ndarray) -> np.ndarray:
        return ~(np.abs(states - orbits[which, index]) <= spread[which]).all(axis=1)

    values = integrate_many(
        systems, orbits[:, 0], t, signals=signals, rtol=rtol, atol=atol, halt=departed
    )
    close = (np.abs(values - orbits) <= spread[:, None]).all(axis=2)
    return np.where(close.all(axis=1), t[-1], t[close.argmin(axis=1)]) - t[0]
