"""Bringing discovered laws to the readings of a written model, so that all can be compared."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from pcutools.data import Trajectories
from pcutools.discovery._compare import compare
from pcutools.discovery._fit import fit
from pcutools.model import Model

_MOST_ALTERNATIVES = 2


class Rival(NamedTuple):
    """A discovered law. `model` is the law itself, or else its fit to the right readings."""

    law: Model
    model: Model
    alternative: int | None  # its place among the chosen law's alternatives
    behind: float  # the chosen law, in the search's score


def comparable(one: Model, other: Model) -> bool:
    """Are they of the same readings?"""
    with suppress(ValueError):
        return len(compare([one, other])) == 2
    return False


def rivals(found: Model, mine: Model, data: Trajectories) -> list[Rival]:
    """The chosen law and its best alternatives. Any that cannot be fitted to `data` is left out."""
    others = sorted(enumerate(found.alternatives), key=lambda pair: pair[1].report.score or 0)
    ranked, best = [], found.report.score or 0
    for place, law in [(None, found), *others[:_MOST_ALTERNATIVES]]:
        with suppress(ValueError):
            model = law if comparable(mine, law) else fit(data, law)
            if comparable(mine, model):
                ranked.append(Rival(law, model, place, (law.report.score or 0) - best))
    return ranked if ranked and ranked[0].law is found else []


def ranking(models: Mapping[str, Model], chosen: str, behind: Mapping[str, float]) -> pd.DataFrame:
    """`compare`, except that alternatives stay so far `behind` the `chosen` law, without a weight.

    They were picked from very many laws. The search charges them for that, and `compare` does not.
    """
    table = compare(models)
    for label, gap in behind.items():
        table.loc[label, "score"] = table.score[chosen] + gap
    weights = compare({label: m for label, m in models.items() if label not in behind}).weight
    return table.assign(weight=weights).sort_values("score", kind="stable")
