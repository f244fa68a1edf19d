"""A written law as a trainable torch module."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn

from pcutools.model._export_torch import joined
from pcutools.model._torch_shapes import torch_value
from pcutools.terms._expression import Expression


class WrittenRates(nn.Module):
    """The rates of a written law.

    Attributes
    ----------
    names : tuple of str
    values : Parameter
        The value of each of the law's parameters.
    """

    def __init__(
        self, rates: Sequence[Expression], columns: Sequence[str], values: Mapping[str, float]
    ) -> None:
        super().__init__()
        self.rates, self.columns, self.names = rates, columns, tuple(values)
        self.values = nn.Parameter(torch.tensor(list(values.values()), dtype=torch.float64))

    def forward(self, x: Any, inputs: Any = None) -> torch.Tensor:
        """Map states (..., d) and inputs (..., k) to the right-hand sides."""
        x = joined(x, inputs, len(self.columns), self.values)
        known = dict(zip([*self.columns, *self.names], [*x.unbind(-1), *self.values], strict=True))
        return torch.stack([torch_value(rate, known, x[..., 0]) for rate in self.rates], dim=-1)
