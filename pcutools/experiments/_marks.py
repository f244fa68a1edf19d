"""Which of a model's terms `score` counts as correct, and which true ones it misses."""

from collections.abc import Callable
from typing import NamedTuple

from pcutools.experiments._scoring import Score, score
from pcutools.model import Model


class Marks(NamedTuple):
    """A flag per term, equation by equation: `correct` for the model's, `found` for the truth's."""

    truth: Model
    score: Score
    correct: list[list[bool]]
    found: list[list[bool]]


def mark_terms(model: Model, truth: Model, protocol: str) -> Marks:
    """Score a model term by term."""
    result = score(model, truth, protocol=protocol)
    if result.same_terms:
        correct, found = ([[True] * len(terms) for terms in m.equations] for m in (model, truth))
    else:
        correct = _gains(model, lambda part: score(part, truth, protocol=protocol))
        found = _gains(truth, lambda part: score(model, part, protocol=protocol))
    return Marks(truth, result, correct, found)


def _gains(model: Model, scored: Callable[[Model], Score]) -> list[list[bool]]:
    """Admit the terms one by one, and note which raise the count, so that each matches once."""
    admitted: list[list] = [[] for _ in model.equations]
    flags: list[list[bool]] = [[] for _ in model.equations]
    count = 0
    for row, terms in enumerate(model.equations):
        for term in terms:
            admitted[row].append(term)
            part = Model(admitted, model.names, inputs=model.inputs, nonnegative=model.nonnegative)
            before, count = count, scored(part).correct_terms
            flags[row].append(count > before)
    return flags
