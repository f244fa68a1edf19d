"""Noisy or coarse samples: search, then re-estimate the states, until the law stays the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcutools.discovery._joint import JointFit
from pcutools.discovery._lean import has_shapes, tolerated, wants_shapes
from pcutools.discovery._reduction import likely_units, reduced_problem
from pcutools.discovery._task import Solution, Task
from pcutools.search._candidate import Candidate
from pcutools.search._hidden import HiddenStates
from pcutools.search._projection import fit
from pcutools.search._recording import Recording
from pcutools.search._resolution import choose_resolution
from pcutools.search._search import Search
from pcutools.search._threads import one_blas_thread

_SEARCH_ENTRIES = 200_000
_FINAL_ENTRIES = 500_000
_MOST_PASSES = 14
_QUICK_PASSES = 3  # these try low powers only, while the states are still rough
_FREE_PASSES = 6  # after these, a fit that cannot reach the noise is no longer polished

_Keys = set[tuple[int, frozenset[bytes]]]


@one_blas_thread()
def solve_noisy(recording: Recording, order: int, task: Task) -> Solution:
    """Find the equations together with the true states."""
    states = recording.n_states * order
    # The cost of a pass grows with the nodes and with the cube of the states.
    most_nodes = int(np.clip(_SEARCH_ENTRIES / states**2, 500, 5000))
    if task.proposing:
        most_nodes = min(most_nodes, 1000 * recording.n_states)
    resolution = choose_resolution(recording, most_nodes=most_nodes)
    hidden = HiddenStates.resolved(resolution, order, most_nodes=most_nodes)
    equations, nothing = list(range(recording.n_states)), hidden.features.no_units
    blank = tuple(Candidate.pinned(e, nothing) for e in equations)
    joint = JointFit(hidden, blank, task.rules(hidden.features))
    likely = likely_units(hidden, joint.rules, task)
    joint, search = _passes(joint, likely, task, equations, range(_MOST_PASSES))
    if task.shapes and (shaped := _wanting_shapes(joint, search)):
        features = replace(hidden.features, rich=True)
        widened = tuple(c.widened(features) for c in joint.equations)
        start = JointFit(
            replace(joint.hidden, features=features), widened, task.rules(features), True
        )
        rich, rich_search = _passes(start, likely, task, shaped, range(1, _MOST_PASSES))
        if any(has_shapes(rich_search.space, c) for c in rich.equations):
            joint, search = rich, rich_search

    space = search.space
    if len(hidden.samples) < len(resolution.recording.t) and not task.proposing:
        whole = HiddenStates.resolved(resolution, order, most_nodes=_FINAL_ENTRIES // states**2)
        if len(whole.samples) > len(hidden.samples):
            joint = _carried_over(joint, whole)
            space = task.workspace(reduced_problem(joint, [nothing] * len(likely)), joint.rules)
    chosen, noise = fit(space, joint.equations), joint.hidden.noise(len(equations))
    spikes = resolution.recording.n_missing - recording.n_missing
    notes = (f"Left out: {spikes} reading(s) at spikes.",) * (spikes > 0)
    searches = [search] * len(equations)
    return Solution(space, chosen, searches, unexplained_shares(joint), noise, notes=notes)


def _searched(joint: JointFit, likely: Sequence[np.ndarray], task: Task) -> Search:
    search = task.search(reduced_problem(joint, likely), joint.rules)
    search.polynomials(range(len(joint.equations)), starts=joint.equations)
    return search


def _passes(
    joint: JointFit, likely: Sequence[np.ndarray], task: Task, equations: list[int], numbers: range
) -> tuple[JointFit, Search]:
    """Alternate search and refinement. Only `equations` are searched beyond the low powers."""
    rejected: _Keys = set()
    rich = joint.hidden.features.rich
    for number in numbers:
        search = _searched(joint, likely, task)
        present = fit(search.space, joint.equations)
        changed = None
        if number < _QUICK_PASSES and not rich:
            changed = _improved(joint, search, present, rejected, number)
        if changed is None and (rich or joint.calm or number >= _QUICK_PASSES):
            poor = [e for e in equations if _misfit(search, present[e]) > 1.5]
            if rich:
                search.shapes(equations, starts=[], patience=1)
            else:
                search.deepen(poor, patience=2, rounds=8)
                search.deepen([e for e in equations if e not in poor], patience=1, rounds=8)
            changed = _improved(joint, search, present, rejected, number)
        if number and joint.too_coarse and _can_halve(joint.hidden):
            changed = replace(changed or joint, hidden=(changed or joint).hidden.halved())
            rejected.clear()
        if changed is None and (joint.calm or number >= _FREE_PASSES):
            return joint, search
        joint = (changed or joint).refined(steps=6 if number else 3, learn_noise=True)
        task.tick()
    return joint, _searched(joint, likely, task)


def _wanting_shapes(joint: JointFit, search: Search) -> list[int]:
    # Process noise can hide a forcing, but a short recording could not show its shape anyway.
    unexplained = (unexplained_shares(joint) > 0.03) & (joint.observations >= 50)
    return [
        c.equation
        for c in fit(search.space, joint.equations)
        if wants_shapes(search.space, c, unexplained=unexplained[c.equation])
    ]


def _carried_over(joint: JointFit, whole: HiddenStates) -> JointFit:
    """Refit the equations found on stretches of a recording to more of it."""
    hidden = joint.hidden
    whole = replace(whole, features=hidden.features)
    while whole.grid.step > 1.5 * hidden.grid.step:
        whole = whole.halved()
    # The law is known, so the smoothed states need only a little slack.
    whole = replace(whole, process=np.minimum(whole.process, np.maximum(hidden.process, 0.01)))
    return JointFit(whole, joint.equations, joint.rules).refined(steps=8, learn_noise=True)


def unexplained_shares(joint: JointFit) -> np.ndarray:
    """The share of each true state's changes that its equation leaves to process noise."""
    hidden, d = joint.hidden, len(joint.equations)
    changes = np.linalg.norm(hidden.grid.difference @ hidden.states, axis=0)
    shares = np.linalg.norm(joint.defects, axis=0) / np.maximum(changes, 1e-300)
    # A variable that keeps to the course of an empty equation has no changes to explain.
    runs = np.split(hidden.states[:, :d], np.flatnonzero(np.diff(hidden.grid.run)) + 1)
    off_course = [_detrended(run, 2 if joint.first else 1) for run in runs]
    noise = hidden.noise(d) ** 2
    variance = noise[:, 0] + noise[:, 1] * (np.abs(hidden.states[:, :d]) ** 2).mean(axis=0)
    moving = np.concatenate(off_course).var(axis=0) > 2 * variance
    return shares[joint.first :] * (moving & hidden.features.varies[:d])


def _detrended(x: np.ndarray, terms: int) -> np.ndarray:
    trend = np.vander(np.linspace(-1, 1, len(x)), terms)
    return x - trend @ np.linalg.lstsq(trend, x)[0]


def _can_halve(hidden: HiddenStates) -> bool:
    return len(hidden.states) <= 4000 and hidden.grid.step > hidden.sampling / 6


def _misfit(search: Search, candidate: Candidate) -> float:
    """The sum of squares, as a multiple of what noise alone would leave."""
    scorer, e = search.space.scorer, candidate.equation
    return float((candidate.rss + scorer.offset[e]) / scorer.count[e])


def _with(joint: JointFit, candidates: Sequence[Candidate]) -> JointFit:
    new = {candidate.equation: candidate for candidate in candidates}
    return JointFit(
        joint.hidden, tuple(new.get(c.equation, c) for c in joint.equations), joint.rules
    )


def _improved(
    joint: JointFit, search: Search, present: list[Candidate], rejected: _Keys, number: int
) -> JointFit | None:
    """Adopt the search's proposals that still win once the states have adapted to them."""
    proposals, trust = [], number == 0
    for now in present:
        leaders = search.ranking(now.equation)[:4]
        best = next((c for c in leaders if (c.equation, c.key) not in rejected), now)
        larger = best.size + best.n_free >= now.size + now.n_free
        needless = (
            number >= _FREE_PASSES
            and larger
            and best.rss < now.rss <= tolerated(search.space, best)
        )
        if best.score < now.score - 1 and best.key != now.key and not needless:
            proposals.append(best)
    proposals.sort(key=lambda c: c.score - present[c.equation].score)
    for group in [proposals] * (len(proposals) > 1) + [[c] for c in proposals]:
        trial = _with(joint, group)
        if not trust:
            trial = trial.refined(steps=4, learn_noise=False)
        if trial.chi_squared < np.inf and (
            trust or _gain(joint, trial, search, present, group) > 0.5
        ):
            # Forbid going back, unless to something simpler, so that the passes cannot cycle.
            left = [present[c.equation] for c in group if c.size <= present[c.equation].size]
            rejected.update((c.equation, c.key) for c in left)
            return trial
        if len(group) == 1:
            rejected.add((group[0].equation, group[0].key))
    return None


def _gain(
    joint: JointFit,
    trial: JointFit,
    search: Search,
    present: list[Candidate],
    group: list[Candidate],
) -> float:
    """The fall in score, with each proposal bearing its share of what the linear problem missed."""
    expected = joint.chi_squared - joint.promised
    expected += sum(c.rss - present[c.equation].rss for c in group)
    surprise = (trial.chi_squared - trial.promised - expected) / len(group)
    gain = 0.0
    for c in group:
        rss = np.array([c.rss, max(c.rss + surprise, 0.0)])
        foreseen, actual = search.space.scorer.misfit(np.array(c.equation), rss, c.size + c.n_free)
        gain += present[c.equation].score - c.score + foreseen - actual
    return gain
