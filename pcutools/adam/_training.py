"""Minibatch Adam on many product-unit networks at once, with merging and pruning on the way."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcutools.adam._minibatches import (
    Minibatch,
    error_and_gradient,
    minibatches,
    target_scales,
)
from pcutools.adam._network import ProductUnitNetwork
from pcutools.problems import Problem, Rules

_PERIOD = 50  # steps between merges, and between records of the loss
_WARM_UP = 50
_SAME_UNIT = 0.1  # the largest difference in any exponent
_SMALL_COEFFICIENT = 3e-3  # of the target's RMS
_SMALL_EXPONENT = 0.01
_COEFFICIENT_PACE = 5.0
_FULL_PULL = 0.25  # a smaller coefficient has its exponents pulled less, or the pull would erase it


@dataclass(frozen=True, kw_only=True)
class Adam:
    """The settings of ``method="adam"``. Pass an instance as `method` to change them.

    Parameters
    ----------
    polish : bool
        Finish with Levenberg-Marquardt, dropping units and snapping exponents where the fit
        allows. It never adds or restarts a unit.
    steps : int
    batch_size : int
    learning_rate : float
        The largest rate of the exponents.
    on_loss : callable, optional
        Called every 50 steps with the step and an array of each trial's relative RMS error.
        An exception that it raises ends the training.

    Examples
    --------
    >>> Adam(polish=False)
    Adam(polish=False)
    """

    polish: bool = True
    steps: int = 8500
    batch_size: int = 64
    learning_rate: float = 0.02
    on_loss: Callable[[int, np.ndarray], object] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name, least in (("steps", 3 * _PERIOD), ("batch_size", 1)):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(
                    f"{name} must be a whole number of at least {least}, got {value!r}."
                )
        if not (isinstance(self.learning_rate, Real) and 0 < self.learning_rate < math.inf):
            raise ValueError(f"learning_rate must be positive, got {self.learning_rate!r}.")

    def __repr__(self) -> str:
        changed = [f for f in fields(self) if f.compare and getattr(self, f.name) != f.default]
        return f"Adam({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in changed)})"


class Trained(NamedTuple):
    """One problem's network. Pruned units have the coefficient 0.

    Attributes
    ----------
    coefficients : (equations, units), for the scaled variables and the unscaled targets.
    exponents : (equations, units, exponents).
    loss : pairs of step and relative RMS error.
    """

    coefficients: np.ndarray
    exponents: np.ndarray
    loss: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class _Stage:
    """A part of the training. `rates` multiply the learning rate, and decay late in the stage."""

    share: float
    rates: tuple[float, float]
    momentum: float
    memory: float
    reuse: int  # steps on one minibatch
    unit_penalty: float = 0.0
    exponent_penalty: float = 0.0
    merge_from: float = 0.0
    trim_from: float = math.inf


_STAGES = [
    # Many units compete, under a penalty that lets few survive.
    _Stage(0.29, (1.0, 0.05), 0.9, 0.99, 1, unit_penalty=0.005, merge_from=0.6),
    # Nearly equal units leave long, flat valleys. A pull towards small exponents gives them a
    # slope, and high momentum on a steady minibatch follows it.
    _Stage(0.53, (0.5, 0.25), 0.98, 0.999, 100, exponent_penalty=0.027, trim_from=0.9),
    # What is left converges without bias.
    _Stage(0.18, (0.25, 1e-4), 0.98, 0.99, 10, trim_from=0.5),
]


def train(
    problems: Sequence[Problem],
    rules: Sequence[Sequence[Rules]],
    seeds: Sequence[int],
    *,
    settings: Adam,
    device: torch.device,
    tick: Callable[[], object] = lambda: None,
) -> list[Trained]:
    """Train a network for each pointwise problem. All must have the same numbers of columns."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    networks = _Networks(rules, generators, device)
    batches = minibatches(problems, generators, settings.batch_size, device)
    periods = settings.steps / _PERIOD
    records: dict[int, Tensor] = {}
    step = 0
    for stage in _STAGES:
        length = _PERIOD * max(1, round(stage.share * periods))
        mean, square = torch.zeros_like(networks.values), torch.zeros_like(networks.values)
        for done in range(length):
            progress = done / length
            error, gradient = networks.gradient(
                batches[step // stage.reuse % len(batches)], stage, progress
            )
            mean.lerp_(gradient, 1 - stage.momentum)
            square.lerp_(gradient.square_(), 1 - stage.memory)
            first, last = stage.rates
            rate = settings.learning_rate * first * (last / first) ** (progress**3)
            rate *= min(1, (done + 1) / _WARM_UP) * math.sqrt(1 - stage.memory ** (done + 1))
            networks.move(mean / square.sqrt().add_(1e-12), rate)
            if step % _PERIOD == 0 or (stage is _STAGES[-1] and done == length - 1):
                records[step] = error.square().mean(dim=(1, 2)).sqrt()
                if settings.on_loss is not None:
                    settings.on_loss(step, records[step].cpu().numpy())
                tick()
            step += 1
            if step % _PERIOD == 0 and progress > stage.merge_from:
                networks.merge()
                if not stage.unit_penalty or done == length - 1:
                    networks.prune(exponents=progress > stage.trim_from)
        networks.compact()
    losses = torch.stack(list(records.values()), dim=1).cpu().tolist()
    values = torch.view_as_complex(networks.values).cpu().numpy().astype(complex)
    return [
        Trained(
            own[..., 0] * target_scales(problem)[:, None],
            own[..., 1:],
            tuple(zip(records, loss, strict=True)),
        )
        for problem, own, loss in zip(problems, values, losses, strict=True)
    ]


class _Networks:
    """The parameters of all networks, shaped as in `error_and_gradient`, and their bounds.

    Pruning a parameter closes its bounds to zero.
    """

    def __init__(
        self,
        rules: Sequence[Sequence[Rules]],
        generators: Sequence[np.random.Generator],
        device: torch.device,
    ) -> None:
        n_equations, m = len(rules[0]), rules[0][0].features.n_exponents
        width = max(own.max_units for own in rules[0])
        values = np.zeros((len(rules), n_equations, width, 1 + m), np.complex64)
        upper = np.full((*values.shape, 2), np.inf, np.float32)
        lower = -upper
        for trial, rng in enumerate(generators):
            start = ProductUnitNetwork(m, n_equations, width, seed=rng)
            values[trial, ..., 0] = start.coefficients.detach().numpy()
            values[trial, ..., 1:] = start.exponents.detach().numpy()
            for e, own in enumerate(rules[trial]):
                features = own.features
                # A real variable that crosses zero would meet the pole of a negative power.
                crosses = features.signed[features.variable] & (not features.is_complex)
                lower[trial, e, :, 1:, 0] = np.where(crosses, np.maximum(own.lower, 0), own.lower)
                upper[trial, e, :, 1:, 0] = own.upper
                for bound in (lower[trial, e], upper[trial, e]):
                    bound[own.max_units :] = bound[:, 1:][:, ~own.allowed] = 0
        self.lower, self.upper = (torch.from_numpy(bound).to(device) for bound in (lower, upper))
        self.values = torch.view_as_real(torch.from_numpy(values)).to(device)
        self.values.clamp_(self.lower, self.upper)
        self.pace = self.values.new_ones(1 + m, 2)
        self.pace[0] = _COEFFICIENT_PACE
        self.mixed = self.values.new_tensor([[0.0, 0.0]] + [[0.1, 10.0]] * m)
        self.even = self.values.new_tensor([[0.0, 0.0]] + [[1.0, 1.0]] * m)

    def sizes(self) -> Tensor:
        """The magnitude of each coefficient, as (T, E, K, 1, 1)."""
        return torch.linalg.vector_norm(self.values[..., :1, :], dim=-1, keepdim=True)

    def gradient(self, batch: Minibatch, stage: _Stage, progress: float) -> tuple[Tensor, Tensor]:
        """The error, and the gradient of the error with the stage's penalty."""
        error, gradient = error_and_gradient(self.values, batch)
        if stage.unit_penalty:
            # ½·ln(|c| + 0.1) + Σ(0.1·|Re w| + 10·|Im w|). It fades with the error, so that a
            # small true term outlasts it.
            strength = stage.unit_penalty * min(1, 5 * progress)
            level, sizes = 10 * error[..., None, None], self.sizes()
            slope = self.values.sign().mul_(self.mixed)
            slope[..., :1, :] = self.values[..., :1, :] / (2 * (sizes + 1e-9) * (sizes + 0.1))
            gradient.addcmul_(slope, torch.minimum(level, level.sqrt()), value=strength)
        if stage.exponent_penalty:
            slope = self.values.sign().mul_(self.even)
            share = self.sizes().clamp_(max=_FULL_PULL)
            gradient.addcmul_(slope, share, value=stage.exponent_penalty / _FULL_PULL)
        return error, gradient

    def move(self, direction: Tensor, rate: float) -> None:
        """Take a step, and stay within the bounds."""
        self.values.addcmul_(direction, self.pace, value=-rate).clamp_(self.lower, self.upper)

    def merge(self) -> None:
        """Hand each unit's coefficient to the largest unit with the same exponents."""
        exponents = self.values[..., 1:, :].flatten(3)
        coefficients = self.values[..., 0, :]
        # Two units that nearly cancel stand for their difference, which a merge would lose.
        opposed = coefficients @ coefficients.mT < 0
        distances = torch.cdist(exponents, exponents, p=math.inf)
        near = distances < torch.where(opposed, _SAME_UNIT / 10, _SAME_UNIT)
        heir = torch.where(near, self.sizes()[..., 0].mT, -1.0).argmax(dim=3)
        shares = torch.nn.functional.one_hot(heir, heir.shape[2]).to(self.values.dtype)
        self.values[..., 0, :] = shares.mT @ coefficients
        self._close((shares.sum(dim=2) == 0)[..., None, None])

    def prune(self, *, exponents: bool) -> None:
        """Remove small units and, on request, small parts of exponents."""
        self._close(self.sizes() < _SMALL_COEFFICIENT)
        if exponents:
            self._close((self.values.abs() < _SMALL_EXPONENT) & (self.even > 0))

    def _close(self, where: Tensor) -> None:
        for tensor in (self.values, self.lower, self.upper):
            tensor.masked_fill_(where, 0.0)

    def compact(self) -> None:
        """Drop the pruned units that no network of the batch needs as padding."""
        sizes = self.sizes()
        width = max(1, int((sizes > 0).sum(dim=2).max()))
        order = sizes.argsort(dim=2, descending=True, stable=True)[:, :, :width]
        self.values, self.lower, self.upper = (
            tensor.take_along_dim(order, dim=2) for tensor in (self.values, self.lower, self.upper)
        )
