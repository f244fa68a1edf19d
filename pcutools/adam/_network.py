"""A network of complex product units."""

from __future__ import annotations

from numbers import Integral

import numpy as np
import torch
from torch import Tensor


class ProductUnitNetwork(torch.nn.Module):
    """Each output is its own sum of units c·exp(Σ w_j Log x_j), with c and w complex.

    Log is the principal branch, so negative inputs are ordinary data, and a whole exponent gives
    the usual power. The network trains best on inputs and targets of size about 1.

    Parameters
    ----------
    n_inputs, n_outputs : int
    n_units : int
        Units per output.
    seed : int or numpy.random.Generator
        For the random start, which leaves torch's global generator alone.

    Attributes
    ----------
    coefficients : complex128 Parameter of shape (n_outputs, n_units)
    exponents : complex128 Parameter of shape (n_outputs, n_units, n_inputs)
        They start uniform on [0, 1]. With more than three inputs, about three per unit do and
        the others start at 0, which keeps the units' degrees low.

    Examples
    --------
    >>> network = ProductUnitNetwork(3, 2, n_units=8)
    >>> network(torch.ones(5, 3)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self,
        n_inputs: int,
        n_outputs: int,
        n_units: int = 16,
        *,
        seed: int | np.random.Generator = 0,
    ) -> None:
        super().__init__()
        for name, size in (("n_inputs", n_inputs), ("n_outputs", n_outputs), ("n_units", n_units)):
            if not (isinstance(size, Integral) and size > 0):
                raise ValueError(f"{name} must be a positive whole number, got {size!r}.")
        rng = np.random.default_rng(seed)
        shape = (n_outputs, n_units, n_inputs)
        exponents = rng.random(shape) * (rng.random(shape) < 3 / n_inputs)
        coefficients = 0.1 * rng.standard_normal((n_outputs, 2 * n_units)).view(complex)
        self.coefficients = torch.nn.Parameter(torch.from_numpy(coefficients))
        self.exponents = torch.nn.Parameter(torch.from_numpy(exponents.astype(complex)))

    def forward(self, x: Tensor) -> Tensor:
        """Map real or complex inputs (..., n_inputs) to complex outputs (..., n_outputs)."""
        logs = principal_log(x.to(self.exponents.dtype))
        units = torch.einsum("...j,okj->...ok", logs, self.exponents).exp()
        return (units * self.coefficients).sum(dim=-1)

    def extra_repr(self) -> str:
        return "n_inputs={2}, n_outputs={0}, n_units={1}".format(*self.exponents.shape)


def principal_log(z: Tensor) -> Tensor:
    """Log z, with zero taken as 1e-10 so that 0^0 = 1 and gradients stay finite."""
    return torch.where(z == 0, 1e-10, z).log()
