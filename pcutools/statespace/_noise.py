"""The noise of the state-space model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

NoiseKind = Literal["white", "relative", "coloured", "process"]
WHITE, RELATIVE, COLOURED, MEMORY = range(4)
STEADY, GROWING, KICK = range(3)


@dataclass(frozen=True)
class NoiseModel:
    """Each channel reads y = h + e + w, and each state follows dx = f dt + √(q + g x²) dW.

    w is independent from sample to sample, with the variance ``white + relative·h²``. e is a
    first-order Markov process, with the variance ``coloured`` and the correlation time ``memory``.

    Attributes
    ----------
    kind : which of these parts were fitted. Other kinds than "process" have q = g = 0. They keep
        a trace of kicks on a chaotic orbit, which no computation follows for long without them.
    levels : array of shape (4, channels), with the rows WHITE, RELATIVE, COLOURED and MEMORY.
    process : array of shape (3, states), with the rows q, g and the kicks. Noise on an amount grows
        with it. A kick is a variance for each interval between samples, however long. It is no part
        of the system, and only makes the filter follow the readings.
    """

    kind: NoiseKind
    levels: np.ndarray
    process: np.ndarray

    @classmethod
    def white(cls, variances: np.ndarray, kicks: np.ndarray) -> "NoiseModel":
        levels = np.zeros((4, len(variances)))
        levels[WHITE] = variances
        return cls("white", levels, np.array([0 * kicks, 0 * kicks, kicks]))

    @cached_property
    def disturbs(self) -> bool:
        """Is there any process noise?"""
        return bool(self.process.any())

    def scaled(self, factors: np.ndarray) -> "NoiseModel":
        """Multiply each channel's variances by its factor, `process` by their geometric mean."""
        levels = self.levels.copy()
        levels[:MEMORY] *= factors
        return NoiseModel(self.kind, levels, self.process * np.exp(np.log(factors).mean()))
