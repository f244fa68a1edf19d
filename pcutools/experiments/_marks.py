"""Which of a model's terms `score` counts as correct, and which true ones it misses."""

from collections.abc import Callable
from typing import NamedTuple

from pcutools.experiments._scoring import Score, score
from pcutools.experiments._system import System
from pcutools.model import Model

_Flags = list[list[bool]]


class Marks(NamedTuple):
    """A flag per term, equation by equation.

    `correct` and `alike` are for the model's terms: a term is alike if it has a true term's form,
    whatever its coefficient. `found` is for the truth's, and says that some term is alike.
    """

    truth: Model
    score: Score
    correct: _Flags
    alike: _Flags
    found: _Flags


def mark_terms(model: Model, truth: Model | System, protocol: str) -> Marks:
    """Score a model term by term."""
    result = score(model, truth, protocol=protocol)
    truth = truth.truth if isinstance(truth, System) else truth
    if result.same_terms:
        correct, found = ([[True] * len(terms) for terms in m.equations] for m in (model, truth))
        return Marks(truth, result, correct, correct, found)
    correct = _gains(model, lambda part: score(part, truth, protocol=protocol))
    alike = _gains(model, lambda part: score(part, truth, protocol="noisy"))
    found = _gains(truth, lambda part: score(model, part, protocol="noisy"))
    return Marks(truth, result, correct, alike, found)


def _gains(model: Model, scored: Callable[[Model], Score]) -> _Flags:
    """Admit the terms one by one, and note which raise the count, so that each matches once."""
    admitted: list[list] = [[] for _ in model.equations]
    flags: _Flags = [[] for _ in model.equations]
    layout: dict = {"inputs": model.inputs, "order": model.orders, "nonnegative": model.nonnegative}
    count = 0
    for row, terms in enumerate(model.equations):
        for term in terms:
            admitted[row].append(term)
            before, count = count, scored(Model(admitted, model.names, **layout)).correct_terms
            flags[row].append(count > before)
    return flags
