"""A candidate law: its terms, its sensors, and what it costs to describe them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from pcutools.statespace import Sensor
from pcutools.terms import Cosine, Saturation, Term
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import Expression, folder, name

CHANGE_SIZE, CHANGE_TIME = "size of the change", "time of the change"
# Prices are −2 ln of prior odds. Each fitted constant costs ln n on top of them.
LINEAR = 3.5  # a constant or a first power, which any change of a sensor's zero or unit keeps so
SENSOR = 6.0
_OFFSET = 12.0  # a linear law has a constant term for it
ORDER = 7.0  # for each velocity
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


@lru_cache(4096)
def form_of(term: Term) -> Expression:
    """The term with a placeholder for each fitted number, so that refits of one term are equal."""
    columns = [str(j) for j in range(1 + max(term.variables, default=0))]
    return as_expression(Term(1.0, term.factors), columns, lambda role, *_: name(role))


def n_constants(term: Term, *, exponents: bool = True) -> int:
    """The number of constants that a fit moves."""
    roles = ("c", "k", "p")[: 2 + exponents]
    return folder(lambda node, inside: sum(inside) + (node.value in roles))(
        form_of(Term(1.0, term.factors))
    )


class Change(NamedTuple):
    """From some time on, one term of an equation is scaled, or all of them if `form` is None."""

    equation: int
    form: Expression | None

    def covers(self, equation: int, term: Term) -> bool:
        return equation == self.equation and self.form in (None, form_of(Term(1.0, term.factors)))


@dataclass(frozen=True)
class Structure:
    """Terms for each variable, in the columns of a `Model` of this order."""

    order: int
    equations: tuple[tuple[Term, ...], ...]
    sensors: tuple[Sensor, ...] = ()
    change: Change | None = None

    @cached_property
    def parts(self) -> frozenset[object]:
        """What makes two structures the same, whatever their constants."""
        terms = [
            (e, form_of(Term(1.0, term.factors)))
            for e, terms in enumerate(self.equations)
            for term in terms
        ]
        return frozenset([self.order, *terms, *self.flaws])

    @property
    def flaws(self) -> tuple[object, ...]:
        """What is no part of the law itself."""
        return (*self.sensors, *(["change", repr(self.change)] if self.change else []))

    @property
    def flaw_price(self) -> float:
        """A sensor that drifts may well be off at the start, and channels often share a filter."""
        price, filtered = SENSOR * bool(self.change), False
        for sensor in self.sensors:
            if sensor.kind == "offset":
                price += 0 if sensor._replace(kind="drift") in self.sensors else _OFFSET
            elif not (sensor.kind == "filter" and filtered):
                price += SENSOR
            filtered |= sensor.kind == "filter"
        return price

    @property
    def n_terms(self) -> int:
        return sum(map(len, self.equations))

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
