"""Real equations evaluated term by term, leaving the work for derivatives to the backward pass.

A trainable exponent needs a logarithm of every value even where it is 1, which takes ten times as
long as the equations themselves.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pcutools.terms import is_integer


class Plan(NamedTuple):
    """The module's structure in plain Python numbers."""

    n_equations: int
    powers: Sequence[tuple[int, float]]  # the variable and the winding of each
    terms: Sequence[tuple[int, Sequence[int]]]  # its equation, and its factors as numbered there


class DirectSums(torch.autograd.Function):
    """The values of ``differentiable(x, coefficients, exponents, *others)``, computed directly.

    `others` are the factors that are no powers, each of shape (..., 1).
    """

    @staticmethod
    def forward(
        ctx: Any, plan: Plan, differentiable: Callable[..., Tensor], *tensors: Tensor
    ) -> Tensor:
        ctx.differentiable = differentiable
        ctx.save_for_backward(*tensors)
        x, coefficients, exponents, *others = tensors
        columns, pairs = x.unbind(-1), zip(plan.powers, exponents.tolist(), strict=True)
        factors = [_power(columns[j], w, winding) for (j, winding), w in pairs]
        factors += [other[..., 0] for other in others]
        sums = x.new_zeros((*x.shape[:-1], plan.n_equations))
        sides = sums.unbind(-1)
        for (row, slots), c in zip(plan.terms, coefficients.tolist(), strict=True):
            if not slots:
                sides[row].add_(c)
            elif len(slots) == 1:
                sides[row].add_(factors[slots[0]], alpha=c)
            else:
                rest = reduce(torch.mul, [factors[slot] for slot in slots[1:]])
                sides[row].addcmul_(factors[slots[0]], rest, value=c)
        return sums

    @staticmethod
    def backward(ctx: Any, *gradient: Tensor) -> tuple[Tensor | None, ...]:
        again, needed = torch.is_grad_enabled(), ctx.needs_input_grad[2:]
        with torch.enable_grad():
            # `others` depend on x too. A view keeps that path out of the derivative by x.
            tensors = [tensor.view_as(tensor) for tensor in ctx.saved_tensors]
            sums = ctx.differentiable(*tensors)
        wanted = [tensor for tensor, need in zip(tensors, needed, strict=True) if need]
        found = iter(
            torch.autograd.grad(sums, wanted, gradient, create_graph=again, materialize_grads=True)
        )
        return None, None, *(next(found) if need else None for need in needed)


def _power(x: Tensor, exponent: float, winding: float) -> Tensor:
    """|x|^exponent, with the sign that `Polar` gives its winding."""
    if exponent == winding:
        return x if exponent == 1 else x**exponent
    size = x.abs() ** exponent
    if not is_integer(winding):
        return size.masked_fill_(x < 0, torch.nan)
    if winding % 2:
        return size.copysign_(x) if exponent else x.sign().masked_fill_(x.isnan(), torch.nan)
    return size
