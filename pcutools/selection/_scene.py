"""The readings of a search, and what a law costs on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcutools.search._rules import Rules
from pcutools.selection._structure import DRAINS, ORDER, Orders, Structure
from pcutools.selection._term_space import TermSpace
from pcutools.statespace import TIME, Readings
from pcutools.terms._orders import rates_among

_MOST_SAMPLES = 1000  # on which laws are proposed
_NEAR_ZERO = 0.25  # of the range


@dataclass(frozen=True)
class Scene:
    """`rules(features, columns=…)` gives the user's constraints on each equation.

    `choices` are the orders that each variable may have. `per_run` is None if the evidence decides.
    """

    names: tuple[str, ...]
    inputs: tuple[str, ...]  # with time, if laws may use it
    readings: Readings
    rules: Callable[..., list[Rules]]
    choices: tuple[tuple[int, ...], ...]
    per_run: bool | None = None
    shapes: bool = True
    tick: Callable[[], object] = lambda: None
    _spaces: dict[Orders, TermSpace] = field(default_factory=dict, init=False)

    @cached_property
    def coarse(self) -> Readings:
        return self.readings.coarsened(_MOST_SAMPLES, per_scale=6, fewest=300)

    @property
    def lowest(self) -> Orders:
        return tuple(own[0] for own in self.choices)

    def at(self, orders: Orders) -> TermSpace:
        if orders not in self._spaces:
            self._spaces[orders] = TermSpace(self, orders)
        return self._spaces[orders]

    def filled(self, readings: Readings, run: slice) -> np.ndarray:
        """The channels and the inputs of a run, with straight lines across their gaps."""
        t, signals = readings.t[run], iter(readings.u[run].T)
        columns = [*np.where(readings.used[run], readings.y[run], np.nan).T]
        columns += [t if key == TIME else next(signals) for key in self.inputs]
        return np.column_stack(
            [
                np.interp(t, t[known], x[known]) if (known := np.isfinite(x)).any() else 0 * t
                for x in columns
            ]
        )

    def price(self, structure: Structure) -> float:
        """The description length of a law, or infinity if it breaks a constraint."""
        space = self.at(structure.orders)
        if not space.allows(structure) or self._repeats_lower_order(structure):
            return np.inf
        units = {form: term for (_, form), term in structure.terms.items()}
        price = sum(space.reaction_price(units[r.form], r.changes) for r in structure.reactions)
        named = {r.form for r in structure.reactions}
        for (e, form), term in structure.terms.items():
            if (e, form) not in structure.tied:
                price += space.price(e, term, again=form in named)
                named.add(form)
        price += DRAINS * self._n_drains(structure) + structure.flaw_price
        return price + ORDER * structure.n_hidden

    def _n_drains(self, structure: Structure) -> int:
        """The terms that would go on taking from one of several amounts when it has run out."""
        if structure.order > 1 or len(self.names) == 1 or not self.amounts.all():
            return 0
        low = self.at(structure.orders).offsets
        offsets = sum(sensor.kind == "offset" for sensor in structure.sensors)  # they do the same
        return offsets + sum(
            term.coefficient.real < 0 and low[e] < _NEAR_ZERO and e not in term.variables
            for e, terms in enumerate(structure.equations)
            for term in terms
        )

    def _repeats_lower_order(self, structure: Structure) -> bool:
        """x'' = b x' is the law x' = a + b x, with a hidden in the start, and so on."""
        space = self.at(structure.orders)
        rates = {*range(len(self.names), len(space.states))}
        rates.update(map(space.columns.index, rates_among(self.inputs)))
        for e, terms in enumerate(structure.equations):
            whole = [
                (t.is_linear and t.variables & rates) or t.factors in space.quotients(e)
                for t in terms
            ]
            if structure.orders[e] > self.lowest[e] and all(whole):
                return True
        return False

    @cached_property
    def amounts(self) -> np.ndarray:
        """Which channels are positive, but for their noise near zero?"""
        y = np.where(self.readings.used, self.readings.y, np.nan)
        return np.nanquantile(y, 0.05, axis=0) > -0.05 * self.readings.spreads

    @property
    def may_react(self) -> bool:
        return len(self.names) > 1 and bool(self.amounts.all()) and max(self.lowest) == 1

    @property
    def is_mixture(self) -> bool:
        """Has it so many amounts that a search among reactions is shorter than one among terms?"""
        return self.may_react and len(self.names) > 2

    @property
    def turns(self) -> bool:
        return self.readings.turns
