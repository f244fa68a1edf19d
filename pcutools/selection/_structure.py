"""A candidate law: its terms, its sensors, and what it costs to describe them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from pcutools.estimation._unseen import FLAW
from pcutools.statespace import Sensor
from pcutools.terms import Cosine, Factor, Power, Saturation, Term
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import Expression, folder, name

CHANGE_SIZE, CHANGE_TIME = "size of the change", "time of the change"
# Prices are −2 ln of prior odds. Each fitted constant costs ln n on top of them.
LINEAR = 3.5  # a constant or a first power, which any change of a sensor's zero or unit keeps so
_CHANGE = 10.0
_OFFSET = 12.0  # a linear law has a constant term for it
ORDER = 7.0  # for each velocity or acceleration
COUPLING = 1.5  # for a term in the variable of another equation
DRAINS = 6.0  # for a term that would drive an amount below zero
RATE = 10.0  # taken off for a channel that is just the rate of another
_NONLINEAR = 3.0
_DEGREE = 5.0  # each beyond the second, and thrice that in a product of several variables
_UNUSUAL = 2.0  # a root, a reciprocal, a magnitude or a sign
_FREE_EXPONENT = 8.0
_SINE = 6.0  # of a variable as it is, which must then be an angle in radians
_FAR_ZERO = 12.0
_SHAPE = 9.0


Orders = tuple[int, ...]  # by variable
Key = tuple[int, Expression]  # a term's equation and form


def form_of(term: Term) -> Expression:
    """The term with a placeholder for each fitted number, so that refits of one term are equal."""
    return _form(term.factors)


@lru_cache(4096)
def _form(factors: tuple[Factor, ...]) -> Expression:
    unit = Term(1.0, factors)
    columns = [str(j) for j in range(1 + max(unit.variables, default=0))]
    return as_expression(unit, columns, lambda role, *_: name(role))


def is_fixed(term: Term) -> bool:
    return term.stderr == 0


def n_constants(term: Term, *, exponents: bool = True) -> int:
    """The number of constants that a fit moves."""
    return _count(form_of(term), ("c", "k", "p")[: 2 + exponents]) - is_fixed(term)


@lru_cache(4096)
def _count(form: Expression, roles: tuple[str, ...]) -> int:
    return folder(lambda node, inside: sum(inside) + (node.value in roles))(form)


class Change(NamedTuple):
    """From some time on, one term of an equation is scaled, or all of them if `form` is None."""

    equation: int
    form: Expression | None

    def covers(self, equation: int, term: Term) -> bool:
        return equation == self.equation and self.form in (None, form_of(term))


class Reaction(NamedTuple):
    """One rate of this form, which changes each variable by a whole multiple of it."""

    form: Expression
    changes: tuple[int, ...]


@dataclass(frozen=True)
class Structure:
    """Terms for each variable, in the columns of a `Model` of these orders.

    A coefficient whose error is 0 is fixed. Those of a form that has `reactions` follow from their
    rate constants. The terms in `per_run` have other constants in each run.
    """

    orders: Orders
    equations: tuple[tuple[Term, ...], ...]
    sensors: tuple[Sensor, ...] = ()
    change: Change | None = None
    reactions: frozenset[Reaction] = frozenset()
    per_run: frozenset[Key] = frozenset()

    @cached_property
    def terms(self) -> dict[Key, Term]:
        """A form that an equation has again, as with two frequencies, gets a mark each time."""
        terms: dict[Key, Term] = {}
        for e, own in enumerate(self.equations):
            for term in own:
                form = form_of(term)
                while (e, form) in terms:
                    form = form * name("again")
                terms[e, form] = term
        return terms

    @cached_property
    def parts(self) -> frozenset[object]:
        """What makes two structures the same, whatever their constants."""
        terms = [(key, is_fixed(term), key in self.per_run) for key, term in self.terms.items()]
        return frozenset([self.orders, *terms, *self.reactions, *self.flaws])

    @cached_property
    def tied(self) -> frozenset[Key]:
        """The terms that belong to reactions."""
        return frozenset((e, r.form) for r in self.reactions for e, n in enumerate(r.changes) if n)

    @property
    def order(self) -> int:
        return max(self.orders)

    @property
    def n_hidden(self) -> int:
        """The states that are not measured."""
        return sum(self.orders) - len(self.orders)

    def extends(self, other: Structure) -> bool:
        """Is it that law with more terms or flaws, or as long a one with constants for each run?

        A constant goes with a sensor's zero, and a lag changes the shape of no channel.
        """
        if self.per_run and not other.per_run:
            return self.n_terms >= other.n_terms
        own, theirs = (
            {*(key for key, term in law.terms.items() if term.factors), *law.flaws}
            for law in (self, other)
        )
        lags = {sensor for sensor in self.sensors if sensor.kind == "lag"}
        return self.orders == other.orders and own > theirs and not own - theirs <= lags

    def by_run(self) -> Structure:
        """The same law, with all its constants differing between the runs."""
        return replace(self, per_run=frozenset(k for k, t in self.terms.items() if not is_fixed(t)))

    @property
    def flaws(self) -> tuple[object, ...]:
        """What is no part of the law itself."""
        return (*self.sensors, *(["change", repr(self.change)] if self.change else []))

    @property
    def flaw_price(self) -> float:
        """A sensor that drifts may well be off at the start, and channels often share a filter."""
        price, filtered = _CHANGE * bool(self.change), False
        for sensor in self.sensors:
            if sensor.kind == "offset":
                price += 0 if sensor._replace(kind="drift") in self.sensors else _OFFSET
            elif not (sensor.kind == "filter" and filtered):
                price += FLAW
            filtered |= sensor.kind == "filter"
        return price

    @property
    def n_terms(self) -> int:
        return sum(map(len, self.equations))

    @property
    def size(self) -> int:
        """The terms, third orders and flaws, but for lags."""
        lags = sum(sensor.kind == "lag" for sensor in self.sensors)
        return self.n_terms + self.orders.count(3) + len(self.flaws) - lags

    @property
    def n_fixed(self) -> int:
        return sum(map(is_fixed, self.terms.values()))

    @property
    def n_refinements(self) -> int:
        """What can also mimic a sensor's distortion: nonlinear terms, and third orders."""
        nonlinear = {form for (_, form), term in self.terms.items() if not term.is_linear}
        return len(nonlinear) + self.orders.count(3)

    @property
    def is_multilinear(self) -> bool:
        """Is every factor a first power?"""
        factors = (factor for term in self.terms.values() for factor in term.factors)
        return all(isinstance(factor, Power) and factor.exponent == 1 for factor in factors)

    @property
    def is_network(self) -> bool:
        return bool(self.reactions) and len(self.tied) == self.n_terms

    @cached_property
    def n_nonlinear(self) -> int:
        return sum(not term.is_linear for terms in self.equations for term in terms)


def term_price(term: Term, offsets: Sequence[float]) -> float:
    """The description length of a term's form.

    `offsets` is how far each column lies from zero, in units of its range. Anything but a linear
    term claims that a variable's zero means something, which is the less likely the farther off
    that zero is.
    """
    degrees = [polar.degree.real for polar in term.powers.values()]
    if term.is_linear:
        return LINEAR
    price = LINEAR + _NONLINEAR + len(term.variables) * math.log(len(offsets))
    price += _DEGREE * max(sum(map(abs, degrees)) - 2, 0) * (3 if degrees[1:] else 1)
    for degree, winding in term.powers.values():
        free = (2 * degree.real) % 1 != 0
        unusual = degree.real < 0 or degree.real % 1 or degree != winding
        price += _FREE_EXPONENT if free else _UNUSUAL * bool(unusual)
    for shape in (*term.shapes, *term.cosines):
        angle = isinstance(shape, Cosine) and shape.frequencies == (1,)
        price += _SINE if angle else _SHAPE
        price += _NONLINEAR * (
            isinstance(shape, Cosine) and bool({*shape.variables} & {*term.powers})
        )
        if isinstance(shape, Saturation):
            price += sum(
                _DEGREE if n % 1 == 0 else _FREE_EXPONENT
                for n in shape.exponents
                if n not in (0, 1)
            )
    return price + min(sum(10 * math.log1p(offsets[j]) for j in term.variables), _FAR_ZERO)
