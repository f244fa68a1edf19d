"""A joint fit as a small least-squares problem that the search can take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcutools.discovery._joint import JointFit
from pcutools.discovery._task import Task
from pcutools.search._candidate import Candidate
from pcutools.search._hidden import HiddenStates
from pcutools.search._moves import relaxed
from pcutools.search._pool import distinct, polynomial_units
from pcutools.search._problem import Problem
from pcutools.search._projection import unit_columns
from pcutools.search._rules import Rules
from pcutools.search._shapes import spanning_units

# Rows of plain noise kept beside those that a change of law can reach. With so few, misfit that
# is systematic sets the scale, and a term must explain a real share of it.
_NOISE_ROWS = 40
_FEW_VARIABLES = 7
_LIKELY = 22


def reduced_problem(joint: JointFit, likely: Sequence[np.ndarray]) -> Problem:
    """The whitened problem of each equation, on the few rows that its likely changes can reach.

    The other equations' coefficients are projected out, so they are free to adapt.
    """
    hidden, bases = joint.hidden, _bases(joint, likely)
    white = np.split(joint.whitened(bases), np.cumsum([len(basis) for basis in bases])[:-1], axis=1)
    directions = []
    for e, own in enumerate(white):
        others = _orthonormal(joint.design[:, joint.owners != e])
        directions.append(_orthonormal(own - others @ (others.conj().T @ own)))
    reach = np.array([part.shape[1] for part in directions])
    weighed = np.split(joint.weigh(np.hstack(directions)), np.cumsum(reach)[:-1], axis=2)
    operator = np.zeros((len(bases), len(hidden.states), max(1, *reach)), joint.residual.dtype)
    targets, reached = np.zeros_like(operator[:, 0]), np.zeros(len(bases))
    for e, k in enumerate(reach):
        state = joint.first + e
        operator[e, :, :k] = hidden.grid.integral.T @ weighed[e][:, state].conj()
        residual = (directions[e].conj().T @ joint.residual)[:, 0]
        targets[e, :k] = residual + joint.rates[:, state] @ operator[e, :, :k]
        reached[e] = np.linalg.norm(residual) ** 2
    beyond = np.maximum(joint.observations - reach, 0)
    kept = np.minimum(beyond, _NOISE_ROWS)
    variance = np.maximum(joint.shares - reached, 0.3 * beyond) / np.maximum(beyond, 1)
    count = np.minimum(reach + kept, joint.observations).astype(float)
    return Problem(
        hidden.features,
        hidden.x,
        targets,
        np.ones(targets.shape),
        operator,
        floor=0.3 * count,
        offset=kept * variance,
        rows=int(count.min()),
        count=count,
        errors_known=True,
    )


def likely_units(hidden: HiddenStates, rules: Sequence[Rules], task: Task) -> list[np.ndarray]:
    """For each equation, units whose span holds most of any change that it may need."""
    features, d = hidden.features, len(rules)
    m = features.n_exponents
    if m > _FEW_VARIABLES:
        # All the products would be too many, so a rough search on smoothed slopes picks some.
        slopes = hidden.grid.slopes(hidden.states[:, -d:]).T
        search = task.search(Problem.pointwise(features, hidden.x, slopes), rules)
        search.polynomials(range(d))
        seen = [distinct(np.concatenate([c.weights for c in search.ranking(e)])) for e in range(d)]
        own = [features.units(np.outer([0, 1], np.arange(m) == e)) for e in range(d)]
        # On very few rows an unlikely unit would fit by chance. Random ones add rows to show it.
        rng = np.random.default_rng(task.seed)
        others = features.units(np.eye(m)[rng.choice(m, (d, _LIKELY, 2))].sum(axis=2))
        return [
            distinct(np.concatenate([a, b[: _LIKELY - 10], c]))[:_LIKELY]
            for a, b, c in zip(own, seen, others, strict=True)
        ]
    positive = features.usable & ~features.signed[features.variable]
    units = [
        polynomial_units(features, degree=7, most=max(24, (m + 1) * (m + 2) // 2)),
        features.units(0.5 * np.eye(m)[positive]),
        features.units(-np.eye(m)[positive & ~features.has_zero[features.variable]]),
    ]
    return [np.concatenate(units)] * d


def _bases(joint: JointFit, likely: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each equation, its units, their tangents and its likely units, on the nodes."""
    bases = []
    for candidate, rules, units in zip(joint.equations, joint.rules, likely, strict=True):
        features = joint.hidden.features
        if features.rich:
            left = joint.hidden.grid.to_nodes @ joint.defects[:, joint.first + candidate.equation]
            shapes = spanning_units(features, joint.hidden.x, left)
            units = np.concatenate([features.widened(units), shapes])
        loose = relaxed(candidate, rules)
        free = np.concatenate([loose.free, np.zeros(units.shape, bool)])
        both = Candidate(loose.equation, np.concatenate([loose.weights, units]), free)
        bases.append(unit_columns(joint.space, both))
    return bases


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns' span, from their Gram matrix, which is much faster than QR."""
    for cutoff in (1e-13, 1e-3):
        gram = columns.conj().T @ columns
        norms = np.sqrt(gram.diagonal().real) + 1e-150
        values, vectors = np.linalg.eigh(gram / norms / norms[:, None])
        keep = values > cutoff * values.max(initial=0)
        columns = columns @ (vectors[:, keep] / np.sqrt(values[keep]) / norms[:, None])
    return columns
