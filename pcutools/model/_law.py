"""Equations over named variables, as a function of the state."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from pcutools.model import _arguments
from pcutools.terms import Differentiator, Equations, Evaluator, Power, Term
from pcutools.terms._orders import MAX_ORDER, state_names


class Law:
    """The part of a `Model` that has nothing to do with a fit. See there for the arguments."""

    # What only maps have: see `DelayMap`.
    lags: tuple[int, ...] = ()
    shifts: Mapping[str, float] = MappingProxyType({})
    real_parts: tuple[str, ...] = ()

    def __init__(
        self,
        equations: Equations,
        names: Sequence[str],
        *,
        inputs: Sequence[str],
        order: int | Mapping[str, int],
        outputs: Sequence[str] | None,
    ) -> None:
        self.equations = tuple(tuple(terms) for terms in equations)
        self.names = tuple(names)
        self.inputs = tuple(inputs)
        self.outputs = None if outputs is None else tuple(outputs)
        given = order if isinstance(order, Mapping) else dict.fromkeys(self.names, order)
        self.orders = {name: given.get(name, 1) for name in self.names}

        allowed = range(1, (MAX_ORDER if outputs is None else 1) + 1)
        if any(own not in allowed for own in self.orders.values()):
            raise ValueError(f"order must be 1, 2 or 3, and 1 with outputs; got {order!r}.")
        self.order = max(self.orders.values(), default=1)
        if not self.names or len(self.equations) != len(self.equation_names):
            raise ValueError(
                f"equations has {len(self.equations)} entries for {list(self.equation_names)}. "
                "Give at least one name, and one sequence of terms for each."
            )
        for group in (self.columns, self.equation_names):
            if len(set(group)) < len(group):
                raise ValueError(f"names must all differ, got {list(group)}. Rename the repeats.")

    @property
    def equation_names(self) -> tuple[str, ...]:
        """What each equation is for: `outputs` if there are any, and otherwise `names`."""
        return self.names if self.outputs is None else self.outputs

    @property
    def state_names(self) -> tuple[str, ...]:
        """`names`, then the velocities of those of higher order, such as ``"x'"``, and so on."""
        return self.names + state_names(self.orders)[len(self.orders) :]

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that factors refer to by index: `state_names`, then `inputs`."""
        return self.state_names + self.inputs

    @property
    def sources(self) -> tuple[tuple[str, int], ...]:
        """For each of `columns`, the variable that it comes from and its lag, which here is 0."""
        return tuple((name, 0) for name in self.columns)

    @property
    def first_order_equations(self) -> Equations:
        """The rate of each of `state_names`: the next derivative, or else its equation."""
        if self.order == 1:
            return self.equations
        states = {name: j for j, name in enumerate(self.state_names)}
        pairs = zip(self.orders.items(), self.equations, strict=True)
        highest = {name + "'" * order: terms for (name, order), terms in pairs}
        return tuple(
            highest[rate] if rate in highest else (Term(1.0, (Power(states[rate], 1),)),)
            for rate in (f"{name}'" for name in states)
        )

    @property
    def n_terms(self) -> int:
        """The number of terms in all equations."""
        return sum(map(len, self.equations))

    def jacobian(self, x: Any, *, inputs: Any = None, conjugate: bool = False) -> np.ndarray:
        """Differentiate `predict` by the state, analytically.

        Parameters
        ----------
        x, inputs
            As for `predict`.
        conjugate : bool
            For complex states the result is the Wirtinger derivative ∂/∂z, or ∂/∂z̄ with this.

        Returns
        -------
        array of shape (n, d, d), or (d, d) for a single state
            Rows are equations and columns are variables.
        """
        rows = self._rows(x, inputs)
        matrices = self._differentiate(self._shifted(np.atleast_2d(rows)), conjugate=conjugate)
        return matrices[0] if rows.ndim == 1 else matrices

    @cached_property
    def _evaluate(self) -> Evaluator:
        return Evaluator(self.first_order_equations)

    @cached_property
    def _differentiate(self) -> Differentiator:
        return Differentiator(self.first_order_equations, len(self.state_names))

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.array([self.shifts.get(name, 0.0) for name, _ in self.sources])

    def _rows(self, x: Any, inputs: Any) -> np.ndarray:
        return _arguments.rows(x, inputs, self.state_names, self.inputs)

    def _shifted(self, rows: np.ndarray) -> np.ndarray:
        return rows + self._offsets if self.shifts else rows

    def _advance(self, rows: np.ndarray) -> np.ndarray:
        return self._evaluate(self._shifted(rows))
