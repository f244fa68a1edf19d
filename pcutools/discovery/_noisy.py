"""Noisy or coarse samples: search, then re-estimate the states, until the law stays the same."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcutools.discovery._joint import JointFit
from pcutools.discovery._task import Solution, Task
from pcutools.problems import HiddenStates, Problem, Recording
from pcutools.training import Candidate, Search, fit, polynomial_units, relaxed, unit_columns

_MOST_PASSES = 14
# Rows of plain noise kept beside those that a change of law can reach. With so few, misfit that
# is systematic sets the scale, and a term must explain a real share of it.
_NOISE_ROWS = 40
DEBUG = False


def solve_noisy(recording: Recording, order: int, task: Task) -> Solution:
    """Find the equations together with the true states."""
    hidden = HiddenStates.start(recording, order)
    features, equations = hidden.features, list(range(recording.n_states))
    rules = task.rules(features)
    nothing = np.zeros((0, features.width), features.dtype)
    joint = JointFit(hidden, tuple(Candidate.pinned(e, nothing) for e in equations), rules)
    if order == 2:
        process = np.where(np.arange(2 * len(equations)) < len(equations), 1e-3, hidden.process)
        joint = replace(joint, hidden=replace(hidden, process=process))
    rejected: set[tuple[int, frozenset[bytes]]] = set()
    thorough = False
    for number in range(_MOST_PASSES):
        search = task.search(_reduced(joint), rules)
        present = fit(search.space, joint.equations)
        if thorough:
            search.run(equations, starts=joint.equations, patience=1 + _lacks_fit(search, present))
        else:
            search.polynomials(equations, starts=joint.equations)
        changed = _improved(joint, search, present, rejected, trust=number == 0)
        if DEBUG:
            print(
                number,
                thorough,
                round(joint.chi_squared),
                joint.hidden.process,
                joint.hidden.additive**0.5,
                joint.hidden.relative**0.5,
                [(round(c.rss), c.size, c.n_free) for c in present],
                search.space.targets.shape,
                [
                    (
                        round(search.best[e].score - present[e].score),
                        search.best[e].size,
                        search.best[e].n_free,
                    )
                    for e in equations
                ],
                changed is not None,
            )
        if changed is None and thorough:
            break
        thorough = thorough or changed is None or number >= 2
        joint = (changed or joint).refined(steps=6 if thorough else 3, learn_noise=True)
        task.tick()
    else:
        search = task.search(_reduced(joint), rules)
        search.polynomials(equations, starts=joint.equations)
        present = fit(search.space, joint.equations)

    hidden = joint.hidden
    changes = np.linalg.norm(hidden.grid.difference @ hidden.states, axis=0)
    errors = np.linalg.norm(joint.defects, axis=0) / np.maximum(changes, 1e-300)
    moving = hidden.states.var(axis=0) > 0.5 * hidden.variance().mean(axis=0)
    noise = np.sqrt([hidden.additive, hidden.relative]).T[: len(equations)]
    errors = errors[joint.first :] * moving[: len(equations)]
    return Solution(search.space, present, [search] * len(equations), errors, noise)


def _lacks_fit(search: Search, present: list[Candidate]) -> bool:
    scorer = search.space.scorer
    return any(c.rss > 3 * scorer.offset[c.equation] for c in present)


def _improved(
    joint: JointFit,
    search: Search,
    present: list[Candidate],
    rejected: set[tuple[int, frozenset[bytes]]],
    *,
    trust: bool,
) -> JointFit | None:
    """Adopt the search's proposals that still win once the states have adapted to them."""
    scorer = search.space.scorer
    proposals = []
    for now in present:
        options = [
            c for c in search.ranking(now.equation)[:4] if (c.equation, c.key) not in rejected
        ]
        if options and options[0].score < now.score - 1 and options[0].key != now.key:
            proposals.append(options[0])
    proposals.sort(key=lambda c: c.score - present[c.equation].score)
    groups = [proposals] * (len(proposals) > 1) + [[c] for c in proposals]
    for group in groups:
        equations = list(joint.equations)
        for candidate in group:
            equations[candidate.equation] = candidate
        trial = replace(joint, equations=tuple(equations))
        if trust:
            return trial
        trial = trial.refined(steps=4, learn_noise=False)
        # Score each proposal again, with its share of whatever the linear problem failed to see.
        expected = joint.chi_squared - joint.promised
        expected += sum(c.rss - present[c.equation].rss for c in group)
        surprise = (trial.chi_squared - trial.promised - expected) / len(group)
        change = 0.0
        for c in group:
            e, parameters = np.array(c.equation), c.size + c.n_free
            actual = np.array(max(c.rss + surprise, 0.0))
            change += c.score - present[c.equation].score
            change += scorer.misfit(e, actual, parameters) - scorer.misfit(
                e, np.array(c.rss), parameters
            )
        if DEBUG:
            print(
                "   try", [c.equation for c in group], round(surprise, 1), round(float(change), 1)
            )
        if change < -0.5:
            rejected.update(
                (c.equation, present[c.equation].key)
                for c in group
                if c.size >= present[c.equation].size
            )
            return trial
        if len(group) == 1:
            rejected.add((group[0].equation, group[0].key))
    return None


def _bases(joint: JointFit) -> list[np.ndarray]:
    """For each equation, orthonormal functions on the nodes that span its likely changes."""
    features = joint.hidden.features
    m = features.n_exponents
    units = polynomial_units(features, degree=7, most=max(36, min(70, (m + 1) * (m + 2) // 2)))
    positive = features.usable & ~features.signed[features.variable]
    roots = features.units(0.5 * np.eye(m)[positive])
    reciprocals = features.units(-np.eye(m)[positive & ~features.has_zero[features.variable]])
    shared = np.concatenate([units, roots, reciprocals])
    common = unit_columns(joint.space, Candidate.pinned(0, shared))
    bases = []
    for candidate, rules in zip(joint.equations, joint.rules, strict=True):
        columns = np.concatenate([unit_columns(joint.space, relaxed(candidate, rules)), common])
        bases.append(columns / (np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300))
    return bases


def _reduced(joint: JointFit) -> Problem:
    """The whitened problem of each equation, on the few rows that its basis can reach.

    The other equations' coefficients are projected out, so they are free to adapt.
    """
    hidden, bases = joint.hidden, _bases(joint)
    d, n_states = len(bases), hidden.states.shape[1]
    white = joint.whitened(bases)
    owner = np.repeat(np.arange(d), [len(basis) for basis in bases])
    fitted = np.repeat(np.arange(d), [c.size + c.n_free for c in joint.equations])
    directions = []
    for e in range(d):
        others = _orthonormal(joint.design[:, fitted != e])
        own = white[:, owner == e]
        directions.append(_orthonormal(own - others @ (others.conj().T @ own)))
    weighed = joint.whitening.weigh(np.concatenate(directions, axis=1))
    rows = max(1, *(part.shape[1] for part in directions))
    operator = np.zeros((d, len(hidden.states), rows), white.dtype)
    targets, reached = np.zeros((d, rows), white.dtype), np.zeros(d)
    start = 0
    for e, part in enumerate(directions):
        k, state = part.shape[1], joint.first + e
        own = weighed[state::n_states, start : start + k]
        operator[e, :, :k] = hidden.grid.integral.T @ own.conj()
        residual = (part.conj().T @ joint.residual)[:, 0]
        targets[e, :k] = residual + joint.rates[:, state] @ operator[e, :, :k]
        reached[e] = np.linalg.norm(residual) ** 2
        start += k
    share, measured = joint.shares
    reach = np.array([part.shape[1] for part in directions])
    observations = np.maximum(measured - (hidden.grid.run[-1] + 1) * (1 + (joint.first > 0)), 1)
    beyond = np.maximum(observations - reach, 0)
    kept = np.minimum(beyond, _NOISE_ROWS)
    level = np.maximum(share - reached, 0.3 * beyond) / np.maximum(beyond, 1)
    return Problem(
        hidden.features,
        hidden.x,
        targets,
        np.ones(targets.shape),
        operator,
        floor=0.3 * np.minimum(reach + kept, observations),
        offset=kept * level,
        rows=int(np.minimum(observations, reach + kept).min()),
        count=np.minimum(reach + kept, observations).astype(float),
    )


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns' span, from their Gram matrix, which is much faster than QR."""
    columns = columns / (np.linalg.norm(columns, axis=0) + 1e-300)
    for cutoff in (1e-13, 1e-3):
        values, vectors = np.linalg.eigh(columns.conj().T @ columns)
        keep = values > cutoff * values.max(initial=0)
        columns = columns @ (vectors[:, keep] / np.sqrt(values[keep]))
    return columns
