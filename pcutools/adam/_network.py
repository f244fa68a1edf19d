"""A network of complex product units."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor


class Logarithms(NamedTuple):
    """Log x of B rows of m inputs, for T networks, ready to be used again and again.

    With exponents laid out as (real, imaginary) pairs, one real product with `sizes` gives
    ln|unit| and one with `angles` gives arg(unit). Real exp, cos and sin are vectorised, and
    their complex counterparts are not.
    """

    sizes: Tensor  # (T, 2m, B)
    angles: Tensor  # (T, 2m, B)

    @classmethod
    def of(cls, logs: Tensor) -> Logarithms:
        """Arrange complex logarithms of shape (..., B, m)."""
        pairs = (logs.real, -logs.imag), (logs.imag, logs.real)
        return cls(*(torch.stack(pair, dim=-1).flatten(-2).mT.contiguous() for pair in pairs))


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
    >>> import torch
    >>> network = pcu.ProductUnitNetwork(3, 2, n_units=8)
    >>> network(torch.ones(5, 3)).shape
    torch.Size([5, 2])
    """

    _log_range = (-math.inf, math.inf)  # of a unit's magnitude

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

    def forward(self, x: Tensor | Logarithms, *, return_units: bool = False) -> Any:
        """Map inputs to complex outputs of shape (..., n_outputs).

        Parameters
        ----------
        x : tensor of shape (..., n_inputs)
            Real or complex.
        return_units : bool
            Also return each unit's value without its coefficient, as (..., n_outputs, n_units).
        """
        coefficients, exponents = self.coefficients, self.exponents
        n_outputs, n_units, n_inputs = exponents.shape[-3:]
        if isinstance(x, Logarithms):
            logs, rows = x, x.sizes.shape[::2]
        else:
            flat = x.to(exponents.dtype).reshape(1, -1, x.shape[-1])
            logs, rows = Logarithms.of(principal_log(flat)), x.shape[:-1]
        count, _, samples = logs.sizes.shape
        pairs = torch.view_as_real(exponents).reshape(count, -1, 2 * n_inputs)
        size = torch.bmm(pairs, logs.sizes).clamp_(*self._log_range).exp_()
        angle = torch.bmm(pairs, logs.angles)
        units = torch.complex(angle.cos().mul_(size), angle.sin().mul_(size))
        units = units.view(count * n_outputs, n_units, samples)
        sums = torch.bmm(coefficients.reshape(-1, 1, n_units), units)
        outputs = sums.view(count, n_outputs, samples).mT.view(*rows, n_outputs)
        if not return_units:
            return outputs
        units = units.view(count, n_outputs * n_units, samples).mT
        return outputs, units.view(*rows, n_outputs, n_units)

    def extra_repr(self) -> str:
        return "n_inputs={2}, n_outputs={0}, n_units={1}".format(*self.exponents.shape[-3:])


def principal_log(z: Tensor) -> Tensor:
    """Log z, with zero taken as 1e-10 so that 0^0 = 1 and gradients stay finite."""
    return torch.where(z == 0, 1e-10, z).log()
