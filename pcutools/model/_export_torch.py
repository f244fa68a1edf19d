"""Equations as a trainable torch module."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from pcutools.model._arguments import numbers
from pcutools.model._torch_direct import DirectSums, Plan
from pcutools.model._torch_shapes import TorchShape
from pcutools.terms import Equations, is_complex, is_integer

_ENTRIES = 200_000  # factors times rows at a time, where derivatives are taken
_KEPT_CHUNKS = 20  # beyond so many, the backward pass computes each chunk again


class ProductUnits(nn.Module):
    """Sums of product units.

    Attributes
    ----------
    coefficients : Parameter
        One per term, equation by equation.
    exponents : Parameter
        The exponent of each variable's magnitude in each term, in the same order.
    windings : Parameter
        For a complex model, the matching exponents of z/|z|.
    frequencies, phases : Parameter
        Of the log-periodic factors, if there are any.
    shapes : ModuleList
        A module per wave, exponential, logarithm or saturation, with its ``constants``.
    """

    variables: torch.Tensor
    slots: torch.Tensor
    rows: torch.Tensor
    odd: torch.Tensor
    confined: torch.Tensor
    in_cosine: torch.Tensor
    shifts: torch.Tensor
    real: torch.Tensor

    def __init__(
        self,
        equations: Equations,
        n_columns: int,
        *,
        train_exponents: bool,
        shifts: Sequence[float],
        n_real: int,
    ) -> None:
        super().__init__()
        self.n_equations, self.n_columns = len(equations), n_columns
        self.complex = is_complex(equations)
        dtype = torch.complex128 if self.complex else torch.float64
        terms = [term for equation in equations for term in equation]
        powers = [polar for term in terms for polar in term.powers.values()]
        cosines = [cosine for term in terms for cosine in term.cosines]

        def parameter(values: Any, dtype: torch.dtype = dtype) -> nn.Parameter:
            return nn.Parameter(torch.as_tensor(values, dtype=dtype), train_exponents)

        def buffer(name: str, values: Any, dtype: torch.dtype = torch.long) -> None:
            self.register_buffer(name, torch.as_tensor(values, dtype=dtype))

        self.coefficients = parameter([term.coefficient for term in terms]).requires_grad_()
        self.exponents = parameter([polar.degree for polar in powers])
        self.windings = parameter([polar.winding for polar in powers]) if self.complex else None
        self.frequencies = self.phases = None
        if cosines:
            frequencies = torch.zeros(len(cosines), n_columns, dtype=torch.float64)
            for row, cosine in zip(frequencies, cosines, strict=True):
                for j, frequency in zip(cosine.variables, cosine.frequencies, strict=True):
                    row[j] += frequency
            self.frequencies = parameter(frequencies, torch.float64)
            self.phases = parameter([cosine.phase for cosine in cosines], torch.float64)
            buffer("in_cosine", frequencies != 0, torch.bool)

        shapes = [shape for term in terms for shape in term.shapes]
        self.shapes = nn.ModuleList(TorchShape(s, trainable=train_exponents) for s in shapes)

        # The factors are numbered as [powers, cosines, shapes].
        power_slots, cosine_slots = itertools.count(), itertools.count(len(powers))
        shape_slots = itertools.count(len(powers) + len(cosines))
        used = [
            [next(power_slots) for _ in term.powers]
            + [next(cosine_slots) for _ in term.cosines]
            + [next(shape_slots) for _ in term.shapes]
            for term in terms
        ]
        slots = np.zeros((len(terms), max([1, *map(len, used)])), int)
        for padded, own in zip(slots, used, strict=True):
            padded[: len(own)] = np.add(own, 1)  # a factor 1 comes first, and pads short terms
        variables = [j for term in terms for j in term.powers]
        rows = [row for row, equation in enumerate(equations) for _ in equation]
        self._plan = Plan(
            len(equations),
            [(j, polar.winding.real) for j, polar in zip(variables, powers, strict=True)],
            list(zip(rows, used, strict=True)),
        )
        self._exported = self.exponents.tolist()
        self._shifted, self._only_powers = any(shifts), not (cosines or shapes)
        self._chunk = max(1, _ENTRIES // max(1, slots.size))
        buffer("slots", slots)
        buffer("shifts", shifts, torch.float64)
        buffer("real", [row < n_real for row in range(len(equations))], torch.bool)
        buffer("variables", variables)
        buffer("rows", rows)
        buffer("odd", [bool(polar.winding.real % 2) for polar in powers], torch.bool)
        buffer("confined", [not is_integer(polar.winding) for polar in powers], torch.bool)

    def forward(self, x: Any, inputs: Any = None) -> torch.Tensor:
        """Map states (..., d) and inputs (..., k) to the right-hand sides."""
        weights = self.coefficients, self.exponents
        x = joined(x, inputs, self.n_columns, weights[0])
        x = x + self.shifts if self._shifted else x
        tensors = x, *weights, *(() if self._only_powers else self._other_factors(x))
        if not (self.complex or torch.compiler.is_compiling() or torch.jit.is_tracing()):
            try:
                # Once exponents are in training, their powers would only be taken twice.
                if not torch.is_grad_enabled() or weights[1].tolist() == self._exported:
                    return DirectSums.apply(self._plan, self._in_chunks, *tensors)
            except RuntimeError:  # torch.func and forward-mode derivatives need plain operations
                pass
        return self._in_chunks(*tensors)

    def _other_factors(self, x: torch.Tensor) -> list[torch.Tensor]:
        factors = []
        if self.frequencies is not None and self.phases is not None:
            angles = _nonzero(x).abs().log() @ (self.frequencies * self.in_cosine).T + self.phases
            factors += angles.cos().split(1, dim=-1)
        return [*factors, *(shape(x) for shape in self.shapes)]

    def _in_chunks(self, x: torch.Tensor, *tensors: torch.Tensor) -> torch.Tensor:
        if x.numel() <= self._chunk * self.n_columns:
            return self._sums(x, *tensors)
        parts = [rows.flatten(0, -2).split(self._chunk) for rows in (x, *tensors[2:])]
        chunks = [(rows, *tensors[:2], *others) for rows, *others in zip(*parts, strict=True)]
        if torch.is_grad_enabled() and len(chunks) > _KEPT_CHUNKS:
            sums = [checkpoint(self._sums, *chunk, use_reentrant=False) for chunk in chunks]
        else:
            sums = [self._sums(*chunk) for chunk in chunks]
        return torch.cat(sums).reshape(*x.shape[:-1], -1)

    def _sums(self, x: torch.Tensor, *tensors: torch.Tensor) -> torch.Tensor:
        coefficients, exponents, *others = tensors
        # With the rows last, every selection below copies whole stretches of memory.
        columns = x.reshape(-1, self.n_columns).T.contiguous()
        factors = [torch.ones_like(columns[:1]), self._powers(columns, exponents[:, None])]
        table = torch.cat([*factors, *(other.reshape(1, -1) for other in others)])
        values = coefficients[:, None]
        for slots in self.slots.T:
            values = values * table.index_select(0, slots)
        sums = columns.new_zeros(self.n_equations, columns.shape[1]).index_add(0, self.rows, values)
        sums = sums.T.contiguous().view(*x.shape[:-1], self.n_equations)
        return torch.where(self.real, sums.real.to(sums.dtype), sums) if self.complex else sums

    def _powers(self, columns: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        def each(values: torch.Tensor) -> torch.Tensor:
            return values.index_select(0, self.variables)

        x, nonzero = each(columns), _nonzero(columns)
        logs = w * each(nonzero.abs().log())
        # Only a first power has a slope at zero. Others get none, even where it is infinite.
        if self.windings is None:
            odd, below = self.odd[:, None], torch.where(self.odd, -1.0, 1.0).to(x.dtype)
            below = below.masked_fill(self.confined, torch.nan)[:, None]
            value = logs.exp() * torch.where(x < 0, below, 1)
            at_zero = x * ((w == 1) & odd).to(x.dtype) + ((w == 0) & ~odd).to(x.dtype)
        else:
            windings = self.windings[:, None]
            value = torch.exp(logs + 1j * windings * each(nonzero.angle()))
            at_zero = (w == 1) * (x * (windings == 1) + x.conj() * (windings == -1))
        return torch.where(x == 0, at_zero + torch.where(w.real < 0, torch.inf, 0), value)


def _nonzero(x: torch.Tensor) -> torch.Tensor:
    """Zeros are replaced before the logarithm: masking afterwards leaves NaN gradients."""
    return torch.where(x == 0, 1, x)


def joined(x: Any, inputs: Any, n_columns: int, parameter: torch.Tensor) -> torch.Tensor:
    """Return the states with the inputs beside them, in the type and device of `parameter`."""
    like: dict[str, Any] = {"dtype": parameter.dtype, "device": parameter.device}
    x = _tensor(x, like)
    x = x if x.ndim else x[None]
    if inputs is not None:
        inputs = _tensor(inputs, like)
        if inputs.shape == x.shape[:-1] and n_columns == x.shape[-1] + 1:
            inputs = inputs[..., None]
        x = torch.cat([x, inputs.expand(*x.shape[:-1], -1)], dim=-1)
    if x.shape[-1] != n_columns:
        raise ValueError(
            f"x and inputs have {x.shape[-1]} columns together, but the model needs "
            f"{n_columns}. Pass every state variable in x and every input in inputs."
        )
    return x


def _tensor(values: Any, like: dict[str, Any]) -> torch.Tensor:
    tensor = values if isinstance(values, torch.Tensor) else torch.tensor(numbers(values, "x"))
    if tensor.is_complex() and not like["dtype"].is_complex:
        raise ValueError("x is complex, but this module is real. Use Model.predict for it.")
    return tensor.to(**like)
