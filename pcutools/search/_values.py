"""The values of units at a problem's samples."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from pcutools.search._workspace import Workspace


class Values:
    """Evaluates units, skipping the kinds of factor that none of them has.

    Parameters
    ----------
    weights : (..., width), other than 0 wherever those of the units to come may be.
    equations : (B,), whose samples to take where each equation has its own variables.
    """

    def __init__(self, space: Workspace, weights: np.ndarray, equations: np.ndarray) -> None:
        at = space.features.layout
        used = np.asarray(weights.reshape(-1, at.width).any(axis=0))
        blocks = {"rate": at.rate, "log": at.log, "angle": at.angle, "gate": at.gate}
        self.blocks = {name: block for name, block in blocks.items() if used[block].any()}
        self.blocks["exponent"] = at.exponent
        sets = 0 if len(space.table) == 1 else space.tensor(equations)
        self.tables = {name: space.table[:, block][sets] for name, block in self.blocks.items()}
        self.plain = not used[2 * space.features.n_exponents :].any()  # powers and nothing else
        self.turns = bool(used[at.twist.start : at.frequency.stop].any())

    def __call__(self, weights: Tensor, *, tangents: bool = False) -> list[Tensor]:
        """The units and, with `tangents`, their derivatives by any angle and gate."""

        def linear(name: str) -> Tensor:
            return weights[..., self.blocks[name]] @ self.tables[name]

        power = linear("exponent") + linear("rate") if "rate" in self.blocks else linear("exponent")
        (power.real if power.is_complex() else power).clamp_(max=150.0)
        size, parts = power.exp_(), []
        if "gate" in self.blocks:
            gate = linear("gate")
            size.mul_(gate.sigmoid()).mul_(2)
        if "log" in self.blocks:
            size.mul_(linear("log").add_(1))
        if "angle" in self.blocks:
            angle = linear("angle")
            if tangents and self.turns:
                parts.append(angle.sin().mul_(size).neg_())
            size.mul_(angle.cos_())
        if tangents and "gate" in self.blocks:
            parts.append(gate.neg_().sigmoid_().mul_(size))
        return [size, *parts]

    def place(self, part: np.ndarray) -> np.ndarray:
        """Where the derivative by each part of a layout stands in the results."""
        return np.array([0, 1, 1 + self.turns])[part]
