"""scMomentum in its Hopfield form: v = W φ(s) − γ s, with a Hill curve φ for each gene."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from pcutools.cells._expression import Expression, ratio
from pcutools.cells._fields import Field, mask_groups

_NEGLIGIBLE = 1e-5


class ScMomentum(Field):
    """One matrix W per cluster, by least squares. Rows are targets.

    The original code stores the transpose, which leaves its eigenvalues as they are here.

    Parameters
    ----------
    data : Expression
        What `infer` prepares. It passes the other arguments on from its own options.
    intercept : bool
        Give each gene a basal rate. Without one, as published, it is spread over false edges.
    """

    def __init__(self, data: Expression, *, intercept: bool = False) -> None:
        self.size, self.gamma = len(data.genes), data.gamma
        activation, self.steepness = np.zeros((2, *data.spliced.shape))
        for gene, levels in enumerate(data.spliced.T):
            activation[:, gene], self.steepness[:, gene] = _hill(levels)
        production = data.velocity + data.gamma * data.spliced
        self.member = np.zeros(len(activation), int)
        self.weights = np.zeros((len(data.clusters), self.size, self.size))
        for i, cells in enumerate(data.clusters.values()):
            self.member[cells] = i
            for targets, regulators in mask_groups(data.allowed):
                design, goal = (
                    activation[np.ix_(cells, regulators)],
                    production[cells[:, None], targets],
                )
                if intercept:
                    design = design - design.mean(axis=0)
                solution = np.linalg.lstsq(design, goal, rcond=_NEGLIGIBLE)[0]
                self.weights[i][np.ix_(targets, regulators)] = solution.T
        self.weights[np.abs(self.weights) < _NEGLIGIBLE] = 0

    def at(self, cells: np.ndarray) -> np.ndarray:
        return self.weights[self.member[cells]] * self.steepness[cells, None] - np.diag(self.gamma)

    def over(self, cells: np.ndarray) -> np.ndarray:
        totals = np.zeros(self.weights.shape[:2])
        np.add.at(totals, self.member[cells], self.steepness[cells])
        return np.einsum("kij,kj->ij", self.weights, totals) / len(cells) - np.diag(self.gamma)


def _hill(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Hill curve that follows the gene's cumulative distribution, and its slope, by cell."""
    logs = np.log(np.sort(levels[levels > 0.05 * levels.max()]))[1:-1]
    if len(logs) < 2 or logs[-1] - logs[0] < 1e-9:
        return np.zeros(len(levels)), np.zeros(len(levels))
    rank = np.arange(1, len(logs) + 1)
    odds = np.log(rank / rank[::-1])
    centred = logs - logs.mean()
    exponent = centred @ odds / (centred @ centred)
    with np.errstate(divide="ignore"):
        value = expit(exponent * (np.log(levels) - logs.mean()))
    return value, ratio(exponent * value * (1 - value), levels)
