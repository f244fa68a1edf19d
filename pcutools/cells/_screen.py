"""The probability of each edge, from regressions of every gene on all the others.

A gene's unspliced level follows its regulators' spliced levels, u_i = Σ_j b_ij s_j + noise, with
b_ij ~ N(0, τ_j²): few genes regulate, and those that do have many targets. The t statistics of that
regression say which pairs are linked. They are not probabilities, since the model is only roughly
right, and since a link has two directions. So a logistic model weighs them with the other `CLUES`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcutools.cells._expression import ratio
from pcutools.cells._fields import mask_groups
from pcutools.cells._ridge import ridge

# In log odds. `python benchmarks/cells_networks.py weights` fits them to simulated networks.
CLUES = {
    "constant": 1.09,
    "candidates": -0.14,  # how many regulators the target has to choose from
    "link": 1.36,  # the pair's t statistic, given all other genes
    "reverse": -0.75,  # the same, with regulator and target exchanged
    "regulated": -0.66,  # all the t statistics that the regulator has as a target
    "share": 0.71,  # the regulator's share of the target, where like genes are not told apart
    "hub": 0.9,  # its shares of all other targets
    "typical": -0.88,  # its shares of their spliced levels, which a fellow target has too
    "lag": 0.68,  # u follows the regulator's s more closely than its u, unlike a fellow target's
    "noise": -2.1,  # how much of the correlation between all genes chance would give
}
# Levels enter as ln(level / mean + offset). Regulators multiply at a small offset, and add at a
# large one.
_OFFSETS = (0.03, 0.3, 3.0)
_LIGHT, _HEAVY = 0.3, 5.0  # ridge penalties, per cell
_CHANCE = 10.0  # a value of t² that noise seldom reaches
_ROUNDS = 5


class Screen(NamedTuple):
    """All are (targets, regulators), and the clues are stacked in the order of `CLUES`."""

    clues: np.ndarray
    signs: np.ndarray

    @property
    def log_odds(self) -> np.ndarray:
        """−∞ for an edge that is not allowed, or whose genes do not vary."""
        odds = np.tensordot(list(CLUES.values()), self.clues, 1)
        return np.where(self.signs == 0, -np.inf, odds)


def screen(spliced: np.ndarray, unspliced: np.ndarray, allowed: np.ndarray) -> Screen:
    """Gather the clues to each allowed edge, averaged over the scales of the levels."""
    clues, votes = np.zeros((len(CLUES), *allowed.shape)), np.zeros(allowed.shape)
    for offset in _OFFSETS:
        s, u = _standardised(spliced, offset), _standardised(unspliced, offset)
        regression = _Regression(s, u, allowed & np.outer(u.any(axis=0), s.any(axis=0)))
        link = regression.t(regression.penalties())
        clues += _clues(regression, link**2, s, u) / len(_OFFSETS)
        votes += link + regression.t(_HEAVY)
    return Screen(clues, np.sign(votes))


class _Regression:
    """Of standardised levels `u` on standardised spliced ones."""

    def __init__(self, s: np.ndarray, u: np.ndarray, allowed: np.ndarray) -> None:
        self.count, self.allowed = len(s), allowed
        self.gram, self.correlations = s.T @ s / len(s), u.T @ s / len(s)
        self.groups = list(mask_groups(allowed))

    def _solve(self, penalty: np.ndarray | float, groups: list) -> tuple[np.ndarray, np.ndarray]:
        """The slopes in units of each target's residual, and their variances."""
        slopes, variances = ridge(self.gram, self.correlations, penalty, groups)
        left = 1 - (slopes * self.correlations).sum(axis=1, keepdims=True)
        return slopes / np.sqrt(left.clip(min=1e-12)), variances

    def t(self, penalty: np.ndarray | float) -> np.ndarray:
        slopes, variances = self._solve(penalty, self.groups)
        spent = ((1 - penalty * variances) * self.allowed).sum(axis=1, keepdims=True)
        return ratio(slopes, np.sqrt(variances / (self.count - spent).clip(min=1)))

    def penalties(self) -> np.ndarray:
        """Each regulator's 1/τ², by MacKay's updates (automatic relevance determination)."""
        penalty = np.full(len(self.gram), _LIGHT)
        targets, regulators = (np.flatnonzero(self.allowed.any(axis=axis)) for axis in (1, 0))
        for _ in range(_ROUNDS if len(targets) else 0):
            slopes, variances = self._solve(penalty, [(targets, regulators)])
            determined = (1 - penalty * variances[targets[0]]).clip(min=1e-6)
            penalty = determined / (np.mean(slopes[targets] ** 2, axis=0) + 1e-9) / self.count
        return penalty


def _clues(regression: _Regression, link: np.ndarray, s: np.ndarray, u: np.ndarray) -> np.ndarray:
    allowed, correlations = regression.allowed, regression.correlations
    by_chance = allowed.sum() / regression.count
    clues = {
        "constant": 1.0,
        "candidates": np.log1p(allowed.sum(axis=1, keepdims=True)),
        "link": np.log1p(link),
        "reverse": np.log1p(link.T),
        "regulated": np.log1p(link.sum(axis=1)),
        "share": np.log(_shares(regression, _HEAVY) + 0.01),
        "hub": _reach(regression),
        "typical": _reach(_Regression(s, s, allowed)),
        "lag": np.tanh(3 * (_information(correlations) - _information(u.T @ u / len(u)))),
        "noise": by_chance / max(np.sum(correlations[allowed] ** 2), by_chance, 1e-300),
    }
    return np.array([np.broadcast_to(clues[name], link.shape) for name in CLUES])


def _standardised(levels: np.ndarray, offset: float) -> np.ndarray:
    values = ratio(levels, levels.mean(axis=0))
    values += offset
    np.log(values, out=values)
    values -= values.mean(axis=0)
    spread = np.sqrt(np.einsum("cg,cg->g", values, values) / len(values))
    values *= ratio(spread > 1e-9, spread)
    return values


def _shares(regression: _Regression, penalty: float) -> np.ndarray:
    """Each target has one share to give, of which it keeps what chance can explain."""
    claims = ((1 + penalty) * regression.t(penalty) ** 2 / _CHANCE) ** 2
    return claims / (1 + claims.sum(axis=1, keepdims=True))


def _reach(regression: _Regression) -> np.ndarray:
    """For each pair, the logarithm of the regulator's shares of all other targets."""
    shares = _shares(regression, _LIGHT)
    return np.log(shares.sum(axis=0) - shares + 0.1)


def _information(correlation: np.ndarray) -> np.ndarray:
    return -np.log1p(-(correlation**2).clip(max=0.9999))
