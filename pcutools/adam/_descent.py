"""Minibatch Adam on a stack of networks, with merging and pruning on the way."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pcutools.adam._minibatches import Minibatch
from pcutools.adam._settings import PERIOD
from pcutools.adam._stack import Stack

_WARM_UP = 50
_FULL_PULL = 0.5  # a smaller coefficient has its exponents pulled less, or the pull would erase it
_LEAST_SPREAD = 0.1
_SPREAD_BATCHES = 16


@dataclass(frozen=True)
class Stage:
    """A part of the training. `rates` multiply the learning rate, and decay late in the stage."""

    share: float
    rates: tuple[float, float]
    momentum: float
    memory: float
    reuse: int  # steps on one minibatch
    coefficient_pace: float  # times that of the exponents
    unit_penalty: float = 0.0
    exponent_penalty: float = 0.0
    merge_from: float = 0.0
    trim_from: float = math.inf
    knee: float | None = None  # beyond it, the exponent penalty grows only as a logarithm


FROM_RANDOM = [
    # Many units compete, under a penalty that lets few survive.
    Stage(0.35, (1.0, 0.05), 0.96, 0.99, 1, 5.0, unit_penalty=0.0065, merge_from=0.6),
    # Nearly equal units leave long, flat valleys. A pull towards small exponents gives them a
    # slope, and high momentum on a steady minibatch follows it.
    Stage(0.45, (1.2, 0.18), 0.977, 0.999, 70, 3.0, exponent_penalty=0.038, trim_from=0.9),
    # What is left converges without bias.
    Stage(0.2, (0.25, 1e-4), 0.98, 0.99, 10, 3.0, trim_from=0.5),
]
# Those penalties can also erase a small term, or hold two units in a cancelling pair, and would do
# so from any start. Here they are weaker, and the pull spares large exponents.
GENTLY = [
    replace(FROM_RANDOM[0], unit_penalty=0.0013),
    replace(FROM_RANDOM[1], exponent_penalty=0.019, knee=0.1),
    FROM_RANDOM[2],
]
# A fit that is close but not exact lies in a valley that only more time will take it down.
REFINEMENT = [Stage(1.0, (1.0, 1e-4), 0.99, 0.99, 70, 3.0, trim_from=0.5)]


def descend(
    networks: Stack,
    batches: Sequence[Minibatch],
    stages: Sequence[Stage],
    *,
    steps: int,
    learning_rate: float,
) -> Iterator[Tensor]:
    """Train in place. Yields the errors (T, E, 1, 1) at the start of every `PERIOD` steps."""
    # A variable whose logarithm varies little has a flat error in its exponents, which must
    # therefore take longer steps, and be pulled harder.
    slopes = torch.cat([batch.slopes[:, 0] for batch in batches[:_SPREAD_BATCHES]], dim=1)
    spread = slopes.std(dim=1, correction=0).clamp_(min=_LEAST_SPREAD)[:, None, None, :, None]
    pace, penalty, step = spread.rsqrt(), _Penalty(networks, spread ** (-1 / 3)), 0
    for stage in stages:
        pace[..., 0, :] = stage.coefficient_pace
        length = PERIOD * max(1, round(stage.share * steps / PERIOD))
        mean, square = torch.zeros_like(networks.values), torch.zeros_like(networks.values)
        first, last = stage.rates
        for done in range(length):
            progress = done / length
            batch = batches[step // stage.reuse % len(batches)]
            error, gradient = networks.error_and_gradient(batch)
            if step % PERIOD == 0:
                yield error
            penalty.add_slope(gradient, error, stage, progress)
            mean.lerp_(gradient, 1 - stage.momentum)
            square.lerp_(gradient.square_(), 1 - stage.memory)
            rate = learning_rate * first * (last / first) ** (progress**3)
            rate *= min(1, (done + 1) / _WARM_UP) * math.sqrt(1 - stage.memory ** (done + 1))
            networks.values.addcmul_(mean / square.sqrt().add_(1e-12), pace, value=-rate)
            networks.values.clamp_(networks.lower, networks.upper)
            step += 1
            if step % PERIOD == 0 and progress > stage.merge_from:
                networks.merge()
                if not stage.unit_penalty or done == length - 1:
                    networks.prune(exponents=progress > stage.trim_from)
        networks.compact()


class _Penalty:
    """What makes the networks sparse. `weights` are those of each variable's exponents."""

    def __init__(self, networks: Stack, weights: Tensor) -> None:
        self.networks, m = networks, networks.exponents.shape[-1]
        self.mixed = weights * networks.values.new_tensor([[0.0, 0.0]] + [[0.1, 10.0]] * m)
        self.even = weights * networks.values.new_tensor([[0.0, 0.0]] + [[1.0, 4.0]] * m)

    def add_slope(self, gradient: Tensor, error: Tensor, stage: Stage, progress: float) -> None:
        """Add the gradient of the stage's penalty to that of the error."""
        values = self.networks.values
        if stage.unit_penalty:
            # ½·ln(|c| + 0.1) + Σ(0.1·|Re w| + 10·|Im w|). It fades with the error, so that a
            # small true term outlasts it.
            strength = stage.unit_penalty * min(1, 5 * progress)
            level, sizes = 10 * error[..., None], self.networks.sizes()
            slope = values.sign().mul_(self.mixed)
            slope[..., :1, :] = values[..., :1, :] / (2 * (sizes + 1e-9) * (sizes + 0.1))
            gradient.addcmul_(slope, torch.minimum(level, level.sqrt()), value=strength)
        if stage.exponent_penalty:
            # min(|c|, ½)·Σ(|Re w| + 4·|Im w|), which halves over the stage.
            strength = stage.exponent_penalty / _FULL_PULL * 0.5**progress
            slope = values.sign().mul_(self.even)
            if stage.knee:
                slope /= values.abs().div_(stage.knee).add_(1)
            share = self.networks.sizes().clamp_(max=_FULL_PULL)
            gradient.addcmul_(slope, share, value=strength)
