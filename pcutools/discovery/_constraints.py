"""What users know about their equations beforehand."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

import numpy as np

from pcutools.data._labels import find_column
from pcutools.search._features import Features
from pcutools.search._rules import Rules
from pcutools.search._term_units import to_unit
from pcutools.terms import Power, Term, from_sympy
from pcutools.terms._calculus import lowered
from pcutools.terms._parser import parse_expression
from pcutools.terms._symbolic import expression_to_sympy

TermLike = str | Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """Prior knowledge about one equation, or about all of them.

    A term is written as a model prints it, such as ``"x*y^2"``, ``"1"``, ``"sin(theta)"`` or
    ``"v*|v|"``, or as a mapping from variable to exponent, such as ``{"x": 1, "y": 2}``. A name may
    leave out its unit. Of a wave, an exponential or a saturation only the form counts: constants
    other than whole frequencies and rates are fitted.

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
    >>> damped = pcu.Constraints(require=["v"], signs={"v": -1}, exponents=(0, 3))
    """

    require: Sequence[TermLike] = ()
    forbid: Sequence[TermLike] = ()
    require_variables: Sequence[str] = ()
    forbid_variables: Sequence[str] = ()
    exponents: tuple[float, float] | Mapping[str, tuple[float, float]] | None = None
    signs: Mapping[str, float] = field(default_factory=dict)


class NeedsVelocity(ValueError):
    """A constraint names a velocity, which laws of this order do not have."""


def make_rules(
    constraints: Any,
    n_units: int | None,
    features: Features,
    *,
    equations: Sequence[str],
    columns: Sequence[str],
    shapes: bool = True,
) -> list[Rules]:
    """The rules of each equation, from one `Constraints` for all or a mapping by equation."""
    if constraints is None or isinstance(constraints, Constraints):
        return [_rules(constraints or Constraints(), n_units, columns, features, shapes)] * len(
            equations
        )
    if not isinstance(constraints, Mapping):
        raise TypeError(
            "constraints must be a Constraints, or a mapping from an equation's variable to one, "
            f"got {constraints!r}."
        )
    if constraints and set(constraints) <= {f.name for f in fields(Constraints)} - {*equations}:
        return [_rules(_coerced(constraints), n_units, columns, features, shapes)] * len(equations)
    own = {}
    for name, given in constraints.items():
        if (equation := find_column(name, equations, "constraints")) is None:
            raise ValueError(
                f"constraints names {name!r}, which has no equation. Choose from {list(equations)}."
            )
        own[equation] = _coerced(given)
    return [
        _rules(own.get(name, Constraints()), n_units, columns, features, shapes)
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
    given: Constraints,
    n_units: int | None,
    columns: Sequence[str],
    features: Features,
    shapes: bool,
) -> Rules:
    def units(terms: Any) -> list[tuple[TermLike, np.ndarray, float]]:
        """Each term that these features can express, with its unit and the sign between them."""
        found = [(term, to_unit(features, _term(term, columns))) for term in _listed(terms)]
        return [(term, *unit) for term, unit in found if unit is not None]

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
    rules.forbidden = [unit for _, unit, _ in units(given.forbid)]
    for text, sign in given.signs.items():
        if sign not in (1, -1):
            raise ValueError(f"constraints: the sign of {text!r} must be +1 or -1, got {sign!r}.")
        rules.signs += [(unit, sign * turn) for _, unit, turn in units([text])]
    required = units(given.require)
    rules.awaits_shapes = len(required) < len(_listed(given.require))
    if rules.awaits_shapes and (features.is_complex or not shapes):
        raise ValueError(
            "constraints require a term that is no product of powers, which needs real data and "
            "factors='auto'."
        )
    for term, unit, _ in required:
        if not rules.admits(unit[None])[0]:
            raise ValueError(
                f"constraints require {term!r}, but another constraint rules it out, one of its "
                "variables is constant, or it is infinite at a zero in the data. Remove one."
            )
        if not (rules.required == unit).all(axis=1).any():
            rules.required = np.concatenate([rules.required, unit[None]])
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
    stem = name if name in columns else name.rstrip("'")
    variables = [column for column in columns if column == stem or not column.endswith("'")]
    column = (find_column(stem, variables, "constraints") or stem) + name[len(stem) :]
    if column not in columns:
        raise (NeedsVelocity if name.endswith("'") else ValueError)(
            f"constraints: there is no variable {name!r}. Choose from {list(columns)}."
        )
    return columns.index(column)


def _term(term: TermLike, columns: Sequence[str]) -> Term:
    if isinstance(term, Mapping):
        return Term(1.0, tuple(Power(_index(name, columns), w) for name, w in term.items()))
    return _read_term(str(term), tuple(columns))


@lru_cache(256)  # the rules are made again for each problem of a search
def _read_term(text: str, columns: tuple[str, ...]) -> Term:
    import sympy

    # A column's whole name need not be put in square brackets.
    odd = sorted((c for c in columns if not c.rstrip("'").isidentifier()), key=len, reverse=True)
    whole = rf"\[(?:[^][]|\[[^][]*\])*\]|(?<![\w.])({'|'.join(map(re.escape, odd)) or '$^'})(?!\w)"
    quoted = re.sub(whole, lambda match: f"[{match[1]}]" if match[1] else match[0], text)
    expression = lowered(parse_expression(quoted, "constraints: cannot read the term"))
    symbols = sympy.symbols(f"x:{len(columns)}", cls=sympy.Dummy)
    names = {name: symbols[_index(name, columns)] for name in expression.names}
    try:
        (term,) = from_sympy(expression_to_sympy(expression, names), symbols)
    except ValueError:
        raise ValueError(
            f"constraints: cannot read the term {text!r}. Write one term as a model prints it, "
            "such as 'x*y^2', 'sin(x)' or 'v*|v|', or '1' for the constant."
        ) from None
    return term
