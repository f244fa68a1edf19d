"""Waves, exponentials, logarithms and saturations as torch modules."""

from collections.abc import Mapping

import torch
from torch import nn

from pcutools.terms import Cosine, Exponential, Formula, Logarithm, Shape
from pcutools.terms._calculus import computed
from pcutools.terms._expression import Expression


def torch_value(
    expression: Expression, values: Mapping[str, torch.Tensor], like: torch.Tensor
) -> torch.Tensor:
    """Evaluate a written expression, in the shape of `like`."""

    def leaf(node: Expression) -> torch.Tensor:
        return values[node.value] if node.names else like.new_tensor(node.value)

    return computed(expression, leaf, lambda f: getattr(torch, f.array)).expand_as(like)


class TorchShape(nn.Module):
    """One factor. `constants` is in the order of the factor's own."""

    def __init__(self, shape: Shape, *, trainable: bool) -> None:
        super().__init__()
        self.shape = shape
        self.constants = nn.Parameter(torch.tensor(shape.constants, dtype=torch.float64), trainable)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Map all columns (..., m) to the factor's value (..., 1)."""
        shape, constants = self.shape, self.constants.to(x.dtype)
        x, k = x[..., list(shape.variables)], len(shape.variables)
        if isinstance(shape, Formula):
            columns = {str(j): x[..., j, None] for j in range(k)}
            return torch_value(shape.expression, columns, x[..., :1])
        if isinstance(shape, Cosine):
            return torch.cos(x @ constants[:k, None] + constants[k])
        if isinstance(shape, Exponential):
            return torch.exp(x @ constants[:, None])
        base = x.abs().to(x.dtype) if shape.absolute else x
        if isinstance(shape, Logarithm):
            return base.log()
        unit = torch.exp(x @ constants[k : 2 * k, None])
        for j, exponent in enumerate(shape.exponents):
            if exponent:
                unit = unit * _power(base[..., j, None], constants[j], exponent)
        return 1 / (constants[-1] + unit)


def _power(x: torch.Tensor, exponent: torch.Tensor, start: float) -> torch.Tensor:
    """x^n, whose sign for negative x stays that of the starting exponent as n is trained."""
    size = torch.where(x == 0, 1, x)
    if x.is_complex():
        size = size**exponent
    else:
        below = (-1.0) ** start if start % 1 == 0 else torch.nan
        size = size.abs() ** exponent * torch.where(x < 0, below, 1)
    return torch.where(x == 0, x * (start == 1) if start > 0 else torch.inf, size)
