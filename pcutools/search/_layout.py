"""Where each kind of weight stands in the row that describes a unit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

SIZE, ANGLE, GATE = range(3)


@dataclass(frozen=True)
class Layout:
    """On real data, with x divided by its scale, a unit has the value

    ``exp(exponent · ln|x|) · cos(π parity · [x < 0] + twist · ln|x| + phase)``.

    A parity picks ``|x|^w`` or ``sign(x)|x|^w``, and a twist is the imaginary part of a pair of
    conjugate exponents. A rich layout adds ``rate · x`` in the exponential and ``frequency · x``
    in the cosine, a factor ln|x| where `log` is 1, and the saturating gate
    ``2 · sigmoid(hill · ln|x| + slope · x + threshold)``. On complex data a unit is
    ``exp(exponent · [Log z, ln|z|])``. The blocks that a layout lacks are empty.
    """

    exponent: slice
    parity: slice
    twist: slice
    phase: slice
    frequency: slice
    rate: slice
    log: slice
    hill: slice
    slope: slice
    threshold: slice
    part: np.ndarray  # of each weight: SIZE, ANGLE or GATE
    variable: np.ndarray  # of each weight, or -1 for the phase and the threshold

    @property
    def width(self) -> int:
        return len(self.part)

    @property
    def angle(self) -> slice:
        return slice(self.parity.start, self.frequency.stop)

    @property
    def gate(self) -> slice:
        return slice(self.hill.start, self.threshold.stop)

    @property
    def shapes(self) -> slice:
        """All that a rich layout adds."""
        return slice(self.frequency.start, self.width)


@cache
def layout(variables: int, *, is_complex: bool, rich: bool) -> Layout:
    """The layout of units on this many variables."""
    each, alone, absent = np.arange(variables), np.array([-1]), np.zeros(0, int)
    blocks = [each, each, each, alone, each, each, each, each, each, alone]
    if is_complex:
        blocks = [np.tile(each, 2), *[absent] * 9]
    elif not rich:
        blocks = [*blocks[:4], *[absent] * 6]
    sizes = [len(block) for block in blocks]
    ends = np.cumsum(sizes).tolist()
    slices = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
    parts = np.repeat([SIZE, ANGLE, ANGLE, ANGLE, ANGLE, SIZE, SIZE, GATE, GATE, GATE], sizes)
    return Layout(*slices, parts, np.concatenate(blocks))  # type: ignore[call-arg, arg-type]
