"""Many product-unit networks as one module, with the gradient of their errors, and pruning."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pcutools.adam._minibatches import Minibatch
from pcutools.adam._network import ProductUnitNetwork
from pcutools.search._rules import Rules

_SAME_UNIT = 0.22  # the largest difference in any exponent
_SMALL_COEFFICIENT = 3e-3  # of the target's RMS
_SMALL_EXPONENT = 0.01


class Stack(ProductUnitNetwork):
    """T networks in single precision, whose parameters have a leading axis for the network.

    Attributes
    ----------
    values : (T, E, K, 1 + m, 2)
        For each of an equation's K units the coefficient and then the exponents, as pairs of real
        numbers. The module's parameters are views of it, so that one operation updates them all.
    lower, upper : like `values`
        Its bounds. Pruning a parameter closes them to zero.
    """

    _log_range = (-20.0, 10.0)  # a stray unit must neither overflow nor turn denormal

    def __init__(
        self,
        networks: Sequence[ProductUnitNetwork],
        rules: Sequence[Sequence[Rules]],
        device: torch.device,
    ) -> None:
        torch.nn.Module.__init__(self)
        joined = [torch.cat([n.coefficients[..., None], n.exponents], dim=2) for n in networks]
        values = torch.view_as_real(torch.stack(joined).detach().to(device, torch.complex64))
        upper = np.full(values.shape, np.inf, np.float32)
        lower = -upper
        for trial, equations in enumerate(rules):
            for e, own in enumerate(equations):
                features = own.features
                # A real variable that crosses zero would meet the pole of a negative power.
                crosses = features.signed[features.variable] & (not features.is_complex)
                lower[trial, e, :, 1:, 0] = np.where(crosses, np.maximum(own.lower, 0), own.lower)
                upper[trial, e, :, 1:, 0] = own.upper
                for bound in (lower[trial, e], upper[trial, e]):
                    bound[own.max_units :] = bound[:, 1:][:, ~own.allowed] = 0
        self.lower, self.upper = (torch.from_numpy(bound).to(device) for bound in (lower, upper))
        self._hold(values.clamp_(self.lower, self.upper))

    def _hold(self, values: Tensor) -> None:
        self.values, joined = values, torch.view_as_complex(values)
        self.coefficients = torch.nn.Parameter(joined[..., 0], requires_grad=False)
        self.exponents = torch.nn.Parameter(joined[..., 1:], requires_grad=False)

    def error_and_gradient(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        """Each equation's RMS error (T, E, 1, 1), and its gradient by `values`.

        An output is Σ c·u, so its derivative is u by a coefficient and c·u·Log x by an exponent.
        Written out, that takes half the time of autograd.
        """
        outputs, units = self(batch.inputs, return_units=True)
        misses = outputs.mT.sub_(batch.targets)
        residual, weights = torch.view_as_real(misses), batch.weights[..., None]
        error = torch.linalg.vector_norm(residual.mul_(weights), dim=(2, 3), keepdim=True)
        residual.mul_(weights / (error + 1e-12))
        # This is the conjugate of the gradient, which spares conjugating the large tensor of units.
        pulls = misses.conj_physical_()[..., None] * batch.slopes
        gradient = torch.bmm(units.permute(0, 2, 3, 1).flatten(0, 1), pulls.flatten(0, 1))
        gradient = gradient.view(self.values.shape[:-1])
        gradient[..., 1:].mul_(self.coefficients[..., None])
        return error, torch.view_as_real(gradient.conj_physical_())

    def sizes(self) -> Tensor:
        """The magnitude of each coefficient, as (T, E, K, 1, 1)."""
        return torch.linalg.vector_norm(self.values[..., :1, :], dim=-1, keepdim=True)

    def merge(self) -> None:
        """Hand each unit's coefficient to the largest unit with the same exponents."""
        exponents = self.values[..., 1:, :].flatten(3)
        coefficients = self.values[..., 0, :]
        # Two units that nearly cancel stand for their difference, which a merge would lose.
        opposed = coefficients @ coefficients.mT < 0
        distances = torch.cdist(exponents, exponents, p=math.inf)
        near = distances < torch.where(opposed, _SAME_UNIT / 10, _SAME_UNIT)
        heir = torch.where(near, self.sizes()[..., 0].mT, -1.0).argmax(dim=3)
        units = torch.arange(heir.shape[2], device=heir.device)
        shares = (heir[..., None] == units).to(self.values.dtype)
        self.values[..., 0, :] = shares.mT @ coefficients
        self._close((shares.sum(dim=2) == 0)[..., None, None])

    def prune(self, *, exponents: bool) -> None:
        """Remove small units and, on request, small parts of exponents."""
        self._close(self.sizes() < _SMALL_COEFFICIENT)
        if exponents:
            small = self.values.abs() < _SMALL_EXPONENT
            small[..., 0, :] = False
            self._close(small)

    def _close(self, where: Tensor) -> None:
        for tensor in (self.values, self.lower, self.upper):
            tensor.masked_fill_(where, 0.0)

    def keep(self, networks: Tensor) -> None:
        """Drop all networks but these."""
        self.lower, self.upper = self.lower[networks], self.upper[networks]
        self._hold(self.values[networks])

    def compact(self) -> None:
        """Drop the pruned units that no network needs as padding."""
        sizes = self.sizes()
        width = max(1, int((sizes > 0).sum(dim=2).max()))
        order = sizes.argsort(dim=2, descending=True, stable=True)[:, :, :width]
        values, self.lower, self.upper = (
            tensor.take_along_dim(order, dim=2) for tensor in (self.values, self.lower, self.upper)
        )
        self._hold(values)
