"""What users know about their equations beforehand."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from pcutools.problems import Features, Rules

TermLike = str | Mapping[str, float]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """Prior knowledge about one equation, or about all of them.

    A term is written as ``"x*y^2"``, ``"x/z"`` or ``"1"``, or as a mapping from variable to
    exponent, such as ``{"x": 1, "y": 2}``.

    Parameters
    ----------
    require, forbid : sequence of terms
        Terms that the equation must have, with exactly these exponents, or must not have.
    require_variables, forbid_variables : sequence of str
        Variables that some term must use, or that none may.
    exponents : (low, high), or a mapping from variable to (low, high)
        The range of a variable's exponent, wherever the variable occurs.
    signs : mapping from term to +1 or -1
        The sign of a term's coefficient, if the equation has that term.

    Examples
    --------
    >>> damped = Constraints(require=["v"], signs={"v": -1}, exponents=(0, 3))
    """

    require: Sequence[TermLike] = ()
    forbid: Sequence[TermLike] = ()
    require_variables: Sequence[str] = ()
    forbid_variables: Sequence[str] = ()
    exponents: tuple[float, float] | Mapping[str, tuple[float, float]] | None = None
    signs: Mapping[str, float] = field(default_factory=dict)


def make_rules(
    constraints: Any,
    n_units: int | None,
    equations: Sequence[str],
    columns: Sequence[str],
    features: Features,
) -> list[Rules]:
    """The rules of each equation, from one `Constraints` for all or a mapping by equation."""
    if constraints is None or isinstance(constraints, Constraints):
        return [_rules(constraints or Constraints(), n_units, columns, features)] * len(equations)
    if not isinstance(constraints, Mapping):
        raise TypeError(
            "constraints must be a Constraints, or a mapping from an equation's variable to one, "
            f"got {constraints!r}."
        )
    for name in constraints:
        if name not in equations:
            raise ValueError(
                f"constraints names {name!r}, which has no equation. Choose from {list(equations)}."
            )
    return [
        _rules(_coerced(constraints.get(name, {})), n_units, columns, features)
        for name in equations
    ]


def _coerced(given: Any) -> Constraints:
    if isinstance(given, Constraints):
        return given
    known = [entry.name for entry in fields(Constraints)]
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise TypeError(
            f"constraints: expected a Constraints or a mapping with keys from {known}, "
            f"got {given!r}."
        )
    return Constraints(**given)


def _rules(
    given: Constraints, n_units: int | None, columns: Sequence[str], features: Features
) -> Rules:
    def unit(term: TermLike) -> np.ndarray:
        exponents = np.zeros(features.n_exponents)
        exponents[: len(columns)] = _exponents(term, columns)
        return features.units(exponents)

    rules = Rules.none(features)
    for name in _listed(given.forbid_variables):
        rules.allowed[features.variable == _index(name, columns)] = False
    ranges = given.exponents if given.exponents is not None else {}
    if not isinstance(ranges, Mapping):
        ranges = dict.fromkeys(columns, ranges)
    for name, bounds in ranges.items():
        if np.shape(bounds) != (2,) or not bounds[0] <= bounds[1]:
            raise ValueError(f"constraints: exponents must be (low, high), got {bounds!r}.")
        own = features.variable == _index(name, columns)
        rules.lower[own] = np.maximum(rules.lower[own], bounds[0])
        rules.upper[own] = bounds[1]
    rules.forbidden = [unit(term) for term in _listed(given.forbid)]
    for term, sign in given.signs.items():
        if sign not in (1, -1):
            raise ValueError(f"constraints: the sign of {term!r} must be +1 or -1, got {sign!r}.")
        rules.signs.append((unit(term), sign))
    for term in _listed(given.require):
        if not rules.admits(unit(term)[None])[0]:
            raise ValueError(
                f"constraints require {term!r}, but another constraint rules it out, one of its "
                "variables is constant, or it is infinite at a zero in the data. Remove one."
            )
        if not (rules.required == unit(term)).all(axis=1).any():
            rules.required = np.concatenate([rules.required, unit(term)[None]])
    for name in _listed(given.require_variables):
        j = _index(name, columns)
        if not rules.allowed[j]:
            raise ValueError(
                f"constraints require the variable {name!r}, which is forbidden or constant. "
                "Remove it from require_variables."
            )
        if not rules.required[:, j].any():
            rules.required_variables.append(j)
    rules.max_units = max(rules.max_units, len(rules.required) + 4) if n_units is None else n_units
    if len(rules.required) > rules.max_units:
        raise ValueError(
            f"constraints require {len(rules.required)} terms, but n_units={n_units}. Raise it."
        )
    return rules


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Mapping) else list(given)


def _index(name: str, columns: Sequence[str]) -> int:
    if name not in columns:
        raise ValueError(
            f"constraints: there is no variable {name!r}. Choose from {list(columns)}."
        )
    return columns.index(name)


def _exponents(term: TermLike, columns: Sequence[str]) -> np.ndarray:
    exponents = np.zeros(len(columns))
    if isinstance(term, Mapping):
        for name, exponent in term.items():
            exponents[_index(name, columns)] = exponent
        return exponents
    names = "|".join(map(re.escape, sorted([*columns, "1"], key=len, reverse=True)))
    factor = re.compile(
        rf"(^|[*/]|\s)\s*({names})(?:\s*(?:\^|\*\*)\s*\(?({_NUMBER})\)?)?(?:\s+(?=[*/]))?"
    )
    text, position = str(term).strip(), 0
    while position < len(text) or not text:
        match = factor.match(text, position)
        if match is None:
            raise ValueError(
                f"constraints: cannot read the term {term!r}. Write a product of powers of "
                f"{list(columns)}, such as 'x*y^2', or '1' for the constant."
            )
        if match[2] in columns:
            exponents[columns.index(match[2])] += float(match[3] or 1) * (
                -1 if match[1] == "/" else 1
            )
        position = match.end()
    return exponents
