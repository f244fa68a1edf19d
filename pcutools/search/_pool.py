"""Starting units: cheap places from which exponents set out."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import comb

import numpy as np
import torch
from torch import Tensor

from pcutools.search._features import Features
from pcutools.search._score import unit_length
from pcutools.search._values import Values
from pcutools.search._workspace import Workspace, squares, to_host


@lru_cache(maxsize=16)
def _monomials(variables: int, degree: int) -> np.ndarray:
    rows = [
        np.bincount(np.array(chosen, int), minlength=variables)
        for total in range(degree + 1)
        for chosen in itertools.combinations_with_replacement(range(variables), total)
    ]
    return np.array(rows, float).reshape(len(rows), variables)


def polynomial_units(features: Features, *, degree: int, most: int) -> np.ndarray:
    """Monomials up to `degree`, or up to the highest degree of which there are `most` or fewer."""
    usable = np.flatnonzero(features.usable)
    while degree > 1 and comb(len(usable) + degree, degree) > most:
        degree -= 1
    powers = _monomials(len(usable), degree)
    exponents = np.zeros((len(powers), features.n_exponents))
    exponents[:, usable] = powers
    if features.is_complex:
        # The second block has counted conjugates, and conj(z) = |z|² / z.
        plain, conjugate = np.split(exponents, 2, axis=1)
        exponents = np.concatenate([plain - conjugate, 2 * conjugate], axis=1)
    return features.units(exponents)


def varied_units(features: Features, *, most: int) -> np.ndarray:
    """Monomials, and products of a few roots, reciprocals and absolute values."""
    m = features.n_exponents
    factors = []
    for j in np.flatnonzero(features.usable):
        signed = features.signed[features.variable[j]] and not features.is_complex
        powers = [1.0, 2.0, -1.0] if signed else [1.0, -1.0, 2.0, 0.5, -2.0, -0.5, 1.5]
        units = features.units(np.outer(powers, np.arange(m) == j))
        if signed:
            flipped = features.units(np.outer([1.0, 2.0, 0.0], np.arange(m) == j))
            flipped[:, m + j] = 1 - flipped[:, m + j]
            units = np.concatenate([units[:2], flipped, units[2:]])
        factors.append(units)
    parts = [polynomial_units(features, degree=7 if m < 3 else 5, most=most // 2), *factors]
    for together in (2, 3):
        each = int((most / 2 / max(1, comb(len(factors), together))) ** (1 / together))
        if each < 2:
            break
        for group in itertools.combinations(factors, together):
            units = group[0][:each]
            for other in group[1:]:
                units = (units[:, None] + other[:each]).reshape(-1, features.width)
            parts.append(units)
    return distinct(np.concatenate(parts))


def wave_units(space: Workspace) -> np.ndarray:
    """Units cos(b ln x + φ) of one variable, from half a turn to eight over its range."""
    features, m = space.features, space.features.n_variables
    units = []
    if not features.is_complex:
        for j in np.flatnonzero(features.usable & ~features.signed & ~features.has_zero):
            turns = np.arange(0.5, 8.1, 0.5) if m <= 6 else np.arange(1.0, 4.0)
            for turn, phase in itertools.product(turns, (0.0, np.pi / 3, 2 * np.pi / 3)):
                unit = np.zeros(features.width)
                unit[2 * m + j], unit[3 * m] = 2 * np.pi * turn / max(space.ranges[j], 1e-9), phase
                units.append(unit)
    return np.array(units, features.dtype).reshape(-1, features.width)


def distinct(units: np.ndarray) -> np.ndarray:
    first = {row.tobytes(): i for i, row in reversed(list(enumerate(units + 0.0)))}
    return units[sorted(first.values())]


class Pool:
    """Starting units with their columns, which the equations share where they can."""

    def __init__(self, space: Workspace, units: np.ndarray) -> None:
        required = [rules.required for rules in space.rules if len(rules.required)]
        self.units = distinct(np.concatenate([units, *required])) if required else units
        self.space = space
        evaluate = Values(space, self.units, np.arange(len(space.rules)))
        (values,) = evaluate(space.tensor(self.units[None]))
        self._columns = values if space.operator is None else values @ space.operator

    @cached_property
    def lengths(self) -> np.ndarray:
        """(equations, units): description lengths, infinite where the rules forbid a unit."""
        length = unit_length(self.space.features, self.units, np.zeros(self.units.shape, bool))
        admitted = {id(rules): rules for rules in self.space.rules}
        lengths = {k: np.where(r.admits(self.units), length, np.inf) for k, r in admitted.items()}
        return np.array([lengths[id(rules)] for rules in self.space.rules])

    @cached_property
    def norms(self) -> Tensor:
        """(equations, units): squared lengths of the weighted columns."""
        return (self.space.weights[:, None] ** 2 @ squares(self._columns).mT)[:, 0]

    def overlaps(self, vectors: Tensor, equations: np.ndarray) -> Tensor:
        """Inner products of (B, vectors, rows) with every column of equation ``equations[b]``."""
        weighted = vectors * self.space.weights[self.space.tensor(equations), None]
        if len(self._columns) == 1:
            return weighted @ self._columns[0].mH
        return torch.stack(
            [v @ self._columns[e].mH for v, e in zip(weighted, equations.tolist(), strict=True)]
        )

    def fit_all(self, equations: Sequence[int]) -> list[np.ndarray]:
        """Fit each equation with all the units at once, by one QR factorisation.

        Returns its sum of squares, the rise from dropping each unit, and the largest variance
        inflation factor.
        """
        space, k = self.space, len(self.units)
        index = space.tensor(np.array(equations, int))
        columns = self.columns(torch.arange(k, device=space.device)[None], index)
        r = torch.linalg.qr(torch.cat([columns, space.targets[index, None]], dim=1).mT, "r").R
        identity = torch.eye(k, dtype=r.dtype, device=space.device)
        inverse = torch.linalg.solve_triangular(r[:, :k, :k], identity, upper=True)
        variances = squares(inverse).sum(dim=2)
        costs = squares(inverse @ r[:, :k, k:])[:, :, 0] / variances
        inflation = (variances * squares(r[:, :, :k]).sum(dim=1)).amax(dim=1)
        return to_host(squares(r[:, k, k]), costs, inflation)

    def columns(self, chosen: Tensor, equations: Tensor) -> Tensor:
        """The weighted columns of the units `chosen`, of shape (B, units)."""
        source = equations[:, None] if len(self._columns) > 1 else 0
        return self._columns[source, chosen] * self.space.weights[equations, None]
