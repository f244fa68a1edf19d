"""A map for steady rhythms: one complex coordinate turns, and the variables are its harmonics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pcutools.model._delay_map import MEMBERS, DelayMap
from pcutools.terms import Equations, Evaluator, is_integer

_HIGHEST_HARMONIC = 256
_STEPS_AT_A_TIME = 4096


class CycleMap(DelayMap):
    """A delay map that sees the past through one complex coordinate, z.

    A forecast starts with z on the unit circle, at the phase where the waveform best matches the
    last cycles of the history. From there z follows one product unit, such as c·z, which turns it
    and shrinks it as the phase grows uncertain. Each variable is the real part of a sum of
    units ``z^k·|z|^b``, which on the unit circle is the full waveform.

    Parameters
    ----------
    equations : sequence of sequences of Term
        One per name and then z's own, all in the one column ``z[n-1]``.
    names : sequence of str
    timing : (float, float)
        After h steps, the phase's variance is ``timing[0] * h + timing[1] * h**2``.
    **details
        `dt`, `scatter` and the rest, as for `DelayMap`.

    Attributes
    ----------
    coordinate : str
        The name of z, which is ``"z"`` unless a variable has that.
    period : float
        The length of a cycle, in samples.
    """

    def __init__(
        self,
        equations: Equations,
        names: Sequence[str],
        *,
        timing: Sequence[float] = (0.0, 0.0),
        **details: Any,
    ) -> None:
        spare = ("z", "zeta", *(f"z{i}" for i in range(len(names))))
        self.coordinate = next(name for name in spare if name not in names)
        self.real_parts = tuple(names)
        self.timing = tuple(map(float, timing))
        super().__init__(equations, names, **details)
        turn = self.equations[-1]
        self._rate = float(np.angle(turn[0].coefficient)) if len(turn) == 1 else 0.0
        windings = [p.winding for terms in equations for t in terms for p in t.powers.values()]
        whole = all(is_integer(k) and 0 < k.real <= _HIGHEST_HARMONIC for k in windings)
        if not (self._rate > 1e-9 and whole and len(self.timing) == 2) or self.inputs:
            raise ValueError(
                "equations must be harmonics z^k |z|^b followed by one term that turns z forwards, "
                "with two numbers as timing and no inputs."
            )
        self.period = 2 * np.pi / self._rate

    @property
    def equation_names(self) -> tuple[str, ...]:
        """`names`, then the coordinate."""
        return (*self.names, self.coordinate)

    @property
    def sources(self) -> tuple[tuple[str, int], ...]:
        """The coordinate, one step back."""
        return ((self.coordinate, 1),)

    @property
    def memory(self) -> int:
        """The number of samples that a history needs: one cycle. Up to three are used."""
        return int(np.ceil(self.period))

    def run(self, windows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Forecast from many histories at once, without any checks.

        Parameters
        ----------
        windows, inputs
            As for `DelayMap.run`.
        """
        turn = Evaluator(self.equations[-1:])
        z = self._states(windows)
        values = np.empty((len(windows), inputs.shape[1], len(self.names)))
        for first in range(0, inputs.shape[1], _STEPS_AT_A_TIME):
            part = values[:, first : first + _STEPS_AT_A_TIME]
            path = np.empty(part.shape[:2], complex)
            for step in range(part.shape[1]):
                path[:, step], z = z[:, 0], turn(z)
            part[:] = self._evaluate(path.reshape(-1, 1))[:, :-1].real.reshape(part.shape)
        return values

    def jacobian(self, x: Any, *, inputs: Any = None, conjugate: bool = False) -> np.ndarray:
        """Return the Wirtinger derivative of `predict` by z.

        Parameters
        ----------
        x, inputs
            As for `predict`.
        conjugate : bool
            Differentiate by the conjugate of z.
        """
        matrices = super().jacobian(x, inputs=inputs, conjugate=conjugate)
        other = super().jacobian(x, inputs=inputs, conjugate=not conjugate)
        matrices[..., :-1, :] += other[..., :-1, :].conj()
        matrices[..., :-1, :] /= 2
        return matrices

    @cached_property
    def _waveform(self) -> np.ndarray:
        """(harmonics from 0, variables), on the unit circle and a step behind z."""
        waveform = np.zeros((_HIGHEST_HARMONIC + 1, len(self.names)), complex)
        for j, terms in enumerate(self.equations[:-1]):
            for term in terms:
                waveform[int(term.powers[0].winding.real) if term.powers else 0, j] += (
                    term.coefficient
                )
        count = max([2, *(np.flatnonzero(waveform.any(axis=1)) + 1)])
        return waveform[:count] * np.exp(-1j * self._rate * np.arange(count))[:, None]

    def _advance(self, rows: np.ndarray) -> np.ndarray:
        values = self._evaluate(rows)
        values[:, :-1].imag = 0
        return values

    def _states(self, windows: np.ndarray) -> np.ndarray:
        # That layer is slow to import, and reading or printing a model has no need of it.
        from pcutools.search._cycle import latest_phase

        waveform = self._waveform
        size = np.linalg.norm(waveform[1:], axis=0)
        scale = np.where(size > 0, np.maximum(self.scatter, 0.03 * size), np.inf)
        centred = (windows[:, -3 * self.memory :].real - waveform[0].real) / scale
        return np.exp(1j * latest_phase(centred, waveform[1:] / scale, self._rate))[:, None]

    def _window(self, past: np.ndarray) -> np.ndarray:
        if (
            np.isnan(past[-3 * self.memory :]).all(axis=1).sum()
            > min(len(past), 3 * self.memory) - self.memory / 2
        ):
            raise ValueError(
                f"history has too many missing values in its last {3 * self.memory} samples to "
                "tell the phase. End it earlier, or fill them in."
            )
        return past[None, -3 * self.memory :]

    def _members(self, window: np.ndarray, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each step of runs that keep the full waveform, and lose time at random."""
        rng = np.random.default_rng(0)
        diffusion, rate_variance = self.timing
        rates = self._rate + rate_variance**0.5 * rng.standard_normal(MEMBERS)
        # The start is as uncertain as half a cycle of wandering makes it.
        start = (diffusion * self.period / 2) ** 0.5 * rng.standard_normal(MEMBERS)
        phases = np.angle(self._states(window)[0, 0]) + start
        # The error of the mean is part of the scatter, but it lasts, and adds nothing to the swing.
        sums = self.equations[:-1]
        lasting = np.array([sum(t.stderr or 0 for t in terms if not t.factors) for terms in sums])
        passing = np.sqrt(np.maximum(np.square(self.scatter) - lasting**2, 0))
        offsets = lasting * rng.standard_normal((MEMBERS, len(sums)))
        for _ in range(inputs.shape[1]):
            values = self._evaluate(np.exp(1j * phases)[:, None])[:, :-1].real + offsets
            yield values + passing * rng.standard_normal(values.shape)
            phases += rates + diffusion**0.5 * rng.standard_normal(MEMBERS)
