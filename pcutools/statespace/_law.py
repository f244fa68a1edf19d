"""A law in symbols: what changes, what is measured, and where it starts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pcutools.terms._calculus import lowered
from pcutools.terms._expression import MAX_DEPTH, Expression, name, number, substitute
from pcutools.terms._orders import state_names

TIME = "t"
MAX_STATES = 100
MAX_PARAMETERS = 500
MAX_OPERATIONS = 20_000  # in one expression, with its shorthands written out


class LawError(ValueError):
    """A fault in a law, with the name at which it shows."""

    def __init__(self, message: str, culprit: str = "") -> None:
        super().__init__(message)
        self.culprit = culprit


@dataclass(frozen=True)
class WrittenLaw:
    """Differential equations as they were written.

    Attributes
    ----------
    orders, rates : for each variable, the order of its equation and the right-hand side.
    shorthands : named expressions, which may use each other.
    starts : the states at the first time of each run, where the law fixes them.
    measured : the states and shorthands that the data has a column for.
    inputs : known signals, apart from time.
    parameters : the constants to fit, of which those in `per_run` have a value for each run.
    """

    orders: Mapping[str, int]
    rates: Mapping[str, Expression]
    shorthands: Mapping[str, Expression] = field(default_factory=dict)
    starts: Mapping[str, Expression] = field(default_factory=dict)
    measured: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    per_run: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for what, count, limit in (
            ("states", len(self.states), MAX_STATES),
            ("parameters", len(self.parameters), MAX_PARAMETERS),
        ):
            if count > limit:
                raise LawError(f"there are {count} {what}, and the limit is {limit}.")
        variables = {*self.states, *self.inputs, TIME}
        for key, expression in self._definitions.items():
            if unknown := expression.names - variables - set(self.parameters):
                raise LawError(f"{min(unknown)!r} is not defined.", min(unknown))
            if not expression.names and not math.isfinite(expression.value):
                raise LawError(f"{key} is not a finite number.", key)
        for state, start in self.starts.items():
            if state not in self.states:
                raise LawError(f"{state!r} has a start but no law. Add {state}' = ….", state)
            if moving := self.resolved(start).names - {*self.parameters, *self.inputs, TIME}:
                raise LawError(
                    f"the start of {state!r} uses {min(moving)!r}, which changes. Give a number, "
                    "or an expression in the parameters.",
                    state,
                )

    @cached_property
    def states(self) -> tuple[str, ...]:
        return state_names(self.orders)

    @cached_property
    def first_order(self) -> tuple[Expression, ...]:
        """The rate of each of `states`, in states, inputs, time and parameters."""
        return tuple(self.resolved(name(f"{state}'")) for state in self.states)

    @property
    def right_sides(self) -> tuple[Expression, ...]:
        """`first_order` or, for a plain function, its outputs."""
        return self.first_order or tuple(self.resolved(name(key)) for key in self.shorthands)

    @cached_property
    def uses_time(self) -> bool:
        used = [*self.first_order, *(self.resolved(name(key)) for key in self.measured)]
        return any(TIME in expression.names for expression in used)

    def by_run_in(self, names: Sequence[str]) -> "WrittenLaw":
        """The law whose parameters differ by run unless an estimate's `names` hold them as one."""
        return replace(self, per_run=tuple(key for key in self.parameters if key not in names))

    def resolved(self, expression: Expression) -> Expression:
        """Write out the shorthands and the highest derivatives, ready for computing."""
        return lowered(substitute(expression, self._definitions))

    @cached_property
    def _definitions(self) -> dict[str, Expression]:
        given = {key + "'" * self.orders[key]: rate for key, rate in self.rates.items()}
        given |= self.shorthands
        done: dict[str, Expression] = {}
        if "pi" not in (*given, *self.states, *self.inputs):
            done["pi"] = number(math.pi)
        while given:
            ready = [key for key, value in given.items() if value.names.isdisjoint(given)]
            if not ready:
                key, path = next(iter(given)), []
                while key not in path:
                    path.append(key)
                    key = min(given[key].names & given.keys())
                raise LawError(f"{key} is defined in terms of itself.", key)
            for key in ready:
                whole = substitute(given.pop(key), done)
                if whole.size > MAX_OPERATIONS or whole.depth > MAX_DEPTH:
                    raise LawError(
                        f"{key} is too large with its shorthands written out. The limits are "
                        f"{MAX_OPERATIONS:,} operations and {MAX_DEPTH} levels.",
                        key,
                    )
                done[key] = lowered(whole)
        return done
