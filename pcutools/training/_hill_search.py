"""The structure search for sums of saturating units: grow, drop, and try to do without."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from pcutools.training._hill import HillProblem, HillSum, fit_hill, hill_batches, scaled_factor

_MOST_FACTORS = 4
_ROWS_PER_FACTOR = 15  # with a target above zero: a few steep factors can hit fewer exactly
_ROUNDS = 8
_CHILDREN = 3
_STEPS = 8
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
# Residuals of real data are not independent, so no number of rows buys a smaller gain than this.
_LEAST_GAIN = 0.02
# Below this share of the variance, further factors only patch the approximations of the model.
_PRECISION = 2e-3


@dataclass(frozen=True)
class HillResult:
    """The best sum of one equation.

    `irreplaceable` gives, for each of its variables, by how much ln RSS rises in the best sum
    that was found without that variable, net of the price of its parameters.
    """

    best: HillSum
    irreplaceable: dict[int, float]
    explained: float


class _Archive:
    """Every structure fitted to one equation, at its best."""

    def __init__(self, price: float, floor: float) -> None:
        self.price, self.floor = price, floor
        self.sums: dict[object, tuple[float, HillSum]] = {}
        self.tried: set[object] = set()
        self.expanded: set[object] = set()

    def score(self, one: HillSum) -> float:
        # A plain power has no threshold, and a factor in an existing unit has no coefficient.
        parameters = one.size + int(one.saturates.sum()) + len(one.key)
        return float(np.log(one.rss + self.floor)) + self.price * (one.size + parameters / 3) / 2

    def add(self, one: HillSum) -> None:
        score = self.score(one)
        if score < self.sums.get(one.key, (np.inf,))[0]:
            self.sums[one.key] = score, one

    def best(self, without: int = -1) -> HillSum:
        entries = (entry for entry in self.sums.values() if without not in entry[1].variables)
        return min(entries, key=lambda entry: entry[0])[1]

    def parents(self) -> Iterator[tuple[HillSum, int]]:
        """The leader, and its rivals that lack one of its variables, which they may not gain."""
        leader = self.best()
        for barred in (-1, *sorted(leader.variables)):
            parent = self.best(barred)
            if (parent.key, barred) not in self.expanded:
                self.expanded.add((parent.key, barred))
                yield parent, barred


def search_hill(problem: HillProblem, candidates: np.ndarray) -> list[HillResult]:
    """Find a sum for each equation, in the variables that its row of `candidates` lists.

    Rows are padded with −1.
    """
    rows = problem.logs.shape[1]
    price = max(_LEAST_GAIN, (3 * np.log(rows) + 2 * np.log(len(problem.logs))) / rows)
    fresh = fit_hill(problem, [HillSum.constant(e) for e in range(len(candidates))], steps=1)
    archives = [_Archive(price, _PRECISION * one.rss + 1e-14 * rows) for one in fresh]
    knots = _knots(problem)
    for number in range(_ROUNDS + 1):
        for one in fit_hill(problem, fresh, steps=_STEPS):
            archives[one.equation].add(one)
        parents = [pair for archive in archives for pair in archive.parents()]
        if not parents or number == _ROUNDS:
            break
        fresh = []
        simpler = (one for parent, barred in parents if barred < 0 for one in _simpler(parent))
        for one in (*simpler, *_grown(problem, parents, candidates, knots)):
            if one.key not in (tried := archives[one.equation].tried):
                tried.add(one.key)
                fresh.append(one)
    finalists = {
        id(one): one
        for archive in archives
        for one in map(archive.best, (-1, *sorted(archive.best().variables)))
    }
    for one in fit_hill(problem, list(finalists.values()), steps=3 * _STEPS):
        archives[one.equation].add(one)
    return [_result(archive) for archive in archives]


def _result(archive: _Archive) -> HillResult:
    best = archive.best()
    rises = {j: archive.score(archive.best(j)) - archive.score(best) for j in best.variables}
    return HillResult(best, rises, 1 - best.rss / archive.sums[()][1].rss if best.size else 0.0)


def _knots(problem: HillProblem) -> np.ndarray:
    """Starting values of ln K, (variables, knots), evenly over the bulk of each variable."""
    logs = problem.logs.cpu().numpy()
    top = np.quantile(logs, 0.99, axis=1, method="higher")
    top = np.maximum(top, logs.max(axis=1) - 3)[:, None]
    bottom = np.where(logs > top - 6, logs, top).min(axis=1, keepdims=True)
    return bottom + (top - bottom) * _KNOTS


def _simpler(parent: HillSum) -> Iterator[HillSum]:
    """Drop a factor, drop a variable, or let a factor that hardly saturates be a plain power."""
    for i in range(parent.size):
        this = np.arange(parent.size) == i
        yield parent.only(~this)
        yield parent.only(parent.variable != parent.variable[i])
        if parent.saturates[i] and parent.exponent[i] > 0 and parent.log_threshold[i] > 1:
            threshold = np.where(this, 0.0, parent.log_threshold)
            yield replace(parent, saturates=parent.saturates & ~this, log_threshold=threshold)


def _grown(
    problem: HillProblem,
    parents: Sequence[tuple[HillSum, int]],
    candidates: np.ndarray,
    knots: np.ndarray,
) -> Iterator[HillSum]:
    """Add the factors that best explain the residual, once the parent's tangents are removed."""
    most = (candidates >= 0).sum(axis=1).clip(3, _MOST_FACTORS)
    informative = problem.targets.count_nonzero(dim=1).cpu().numpy()
    most = np.minimum(most, informative // _ROWS_PER_FACTOR)
    parents = [pair for pair in parents if pair[0].size < most[pair[0].equation]]
    n_knots = knots.shape[1]
    extra = candidates.shape[1] * (n_knots + 1)
    for group, batch in hill_batches(problem, [one for one, _ in parents], extra=extra):
        options = candidates[[parents[i][0].equation for i in group]]
        if not (options := options[:, (options >= 0).any(axis=0)]).size:
            continue
        closed = (options < 0) | (options == np.array([[parents[i][1]] for i in group]))
        logs = problem.logs[problem.tensor(options)][:, :, None]
        rising = torch.sigmoid(2 * (logs - problem.tensor(knots[options])[..., None]))
        factors = torch.cat([rising, logs.exp()], dim=2).flatten(1, 2)

        columns, residual = batch.columns(batch.start)
        factor, scale = scaled_factor(columns @ columns.mT, batch.free, 1e-9)
        basis = torch.linalg.solve_triangular(factor, columns * scale[:, :, None], upper=False)
        residual = residual[:, None] - (residual[:, None] @ basis.mT) @ basis
        units = columns[:, : batch.size + 1]
        probes = units[:, :, None] * torch.cat([residual, basis], dim=1)[:, None]
        overlaps = (probes.flatten(1, 2) @ factors.mT).unflatten(1, probes.shape[1:3])
        norms = units.square() @ factors.square().mT
        left = norms - overlaps[:, :, 1:].square().sum(dim=2) + 1e-9 * norms
        pull = (overlaps[:, :, 0] * left.rsqrt()).nan_to_num(0, 0, 0) * batch.exists[:, :, None]

        signed = pull.cpu().numpy().reshape(len(group), batch.size + 1, -1, n_knots + 1)
        signed[..., -1] = np.maximum(signed[..., -1], 0)  # a plain power can only rise
        knot = np.abs(signed).argmax(axis=3)
        gains = np.abs(signed).max(axis=3) * ~closed[:, None]
        for row, i in enumerate(group):
            parent, barred = parents[i]
            order = np.argsort(-gains[row], axis=None, kind="stable")[: _CHILDREN - (barred >= 0)]
            for unit, place in zip(*np.unravel_index(order, gains[row].shape), strict=True):
                if gains[row, unit, place] > 0:
                    j, k = int(options[row, place]), knot[row, unit, place]
                    if k == n_knots:
                        yield parent.grown(j, int(unit) - 1, False, 1.0, 0.0)
                    else:
                        exponent = 2 * np.sign(signed[row, unit, place, k])
                        yield parent.grown(j, int(unit) - 1, True, exponent, knots[j, k])
