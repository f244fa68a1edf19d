"""Which genes might regulate which: evidence from single product units, and from who leads."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from pcutools.search._stability import stable_gains

_OWN_LEVEL = 0.7  # how much of a gene's own spliced level is taken off its unspliced level


def screen(
    spliced: np.ndarray,
    unspliced: np.ndarray,
    allowed: np.ndarray,
    *,
    resamples: int,
    device: torch.device,
    seed: int,
) -> np.ndarray:
    """Signed evidence in [−1, 1] for each edge, as (targets, regulators)."""
    s, u = (_standardised(torch.from_numpy(levels).to(device)) for levels in (spliced, unspliced))
    forward, together = u.mT @ s / len(s), u.mT @ u / len(s)
    open_edges = torch.from_numpy(allowed).to(device)

    # A regulator explains a gene's transcription, and also its lead over the gene's own level.
    strength = open_edges.double()
    for target in (u, u.sub(s, alpha=_OWN_LEVEL)):
        gains = stable_gains(s, target, open_edges, resamples=resamples, seed=seed)
        strength *= (gains + 1e-3 * forward.square()).sqrt()
    # Each gene has one share of evidence to give. A gene that merely follows a common trend
    # predicts many others, and is marked down for it.
    strength = _shares(strength)
    strength = _shares(strength / strength.sum(dim=0).sqrt().clamp(min=1e-300))

    # A target's unspliced level follows its regulator's spliced level. The reverse pairing is
    # further apart in time, and two genes with a common regulator match best in unspliced levels.
    for rival in (forward.mT, together):
        lead = _information(forward) - _information(rival)
        strength *= torch.exp(2 * (torch.tanh(3 * lead) - 1))
    return (forward.sign() * strength).cpu().numpy()


def _standardised(levels: Tensor) -> Tensor:
    """Cube roots stand in for logarithms: they are as even-handed, and finite at a count of 0."""
    roots = levels.pow(1 / 3)
    spread, mean = torch.std_mean(roots, dim=0, correction=0)
    return roots.sub_(mean).mul_(torch.where(spread > 1e-9 * mean, 1 / spread, 0.0))


def _shares(strength: Tensor) -> Tensor:
    return strength / strength.sum(dim=1, keepdim=True).clamp(min=1e-300)


def _information(correlation: Tensor) -> Tensor:
    return -torch.log1p(-correlation.square().clamp(max=0.9999))
