"""The rates that several equations share, written as reactions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pcutools.model._export_latex import latex_printer, symbol_table
from pcutools.model._printer import Printer, text_symbol
from pcutools.terms import Term
from pcutools.terms._reactions import shared_rates

if TYPE_CHECKING:
    from pcutools.model._model import Model


@dataclass(frozen=True, repr=False)
class Reaction:
    """One rate, which takes from some variables and gives to others.

    Attributes
    ----------
    reactants, products : mapping from name to whole number
        A catalyst is among both.
    rate : str
    constant, stderr : float
        The coefficient of `rate`, and its standard error if that is known.
    """

    reactants: Mapping[str, int]
    products: Mapping[str, int]
    rate: str
    constant: float
    stderr: float
    _term: Term = field(compare=False)

    @property
    def stoichiometry(self) -> dict[str, int]:
        """By how many times the rate each variable changes."""
        names = {**self.reactants, **self.products}
        changes = {name: self.products.get(name, 0) - self.reactants.get(name, 0) for name in names}
        return {name: n for name, n in changes.items() if n}

    def _sides(self, spell: Callable[[str], Any], space: str, nothing: str) -> list[str]:
        return [
            " + ".join(f"{n}{space}" * (n > 1) + str(spell(k)) for k, n in side.items()) or nothing
            for side in (self.reactants, self.products)
        ]

    def __repr__(self) -> str:
        return " → ".join(self._sides(text_symbol, " ", "∅"))


class Reactions(tuple[Reaction, ...]):
    """A tuple of `Reaction` that shows itself as a scheme with its rates.

    Parameters
    ----------
    iterable : iterable of Reaction
    """

    _model: Model

    @classmethod
    def of(cls, model: Model) -> Reactions:
        """Find them in the coefficients, which must be in whole ratios to within rounding.

        Parameters
        ----------
        model : Model
            The same as ``model.reactions``.
        """
        is_network = model.order == 1 and model.outputs is None and not model.lags
        rates = shared_rates(model.equations) if is_network else []

        def side(counts: Iterable[int]) -> dict[str, int]:
            return {name: int(n) for name, n in zip(model.names, counts, strict=True) if n}

        found = []
        for shared in rates:
            rate, changes = shared
            branches = [own for unit, own in rates if unit.factors == rate.factors]
            # An equation in which it is the only rate of its form shows its error.
            errors = [
                term.stderr / abs(n)
                for e, n in enumerate(changes)
                if n and sum(bool(own[e]) for own in branches) == 1
                for term in model.equations[e]
                if term.factors == rate.factors and term.stderr
            ]
            sides = side(shared.reactants), side(shared.reactants + changes)
            text, stderr = Printer(model).summands([rate])[0], min(errors, default=math.nan)
            found.append(Reaction(*sides, text, rate.coefficient.real, stderr, rate))
        reactions = cls(found)
        reactions._model = model
        return reactions

    def to_latex(self, *, digits: int = 4, symbols: Mapping[str, str] | None = None) -> str:
        """Return an ``aligned`` block with each reaction and its rate.

        Parameters
        ----------
        digits : int
            Significant digits.
        symbols : mapping from name to LaTeX, optional
            Your own symbols, inserted as they are.
        """
        return self._latex(digits, symbols, notebook=False)

    def _latex(self, digits: int, symbols: Mapping[str, str] | None, *, notebook: bool) -> str:
        table = symbol_table([*self._model.columns], symbols, notebook=notebook)
        printer = latex_printer(self._model, table, True, digits=digits)
        rows = [
            r" &\to ".join(reaction._sides(table.__getitem__, r"\,", r"\emptyset"))
            + f" && {printer.summands([reaction._term])[0]}"
            for reaction in self
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def __repr__(self) -> str:
        width = max((len(str(reaction)) for reaction in self), default=0)
        lines = (f"{reaction!s:{width}}   at the rate {reaction.rate}" for reaction in self)
        return "\n".join(lines) or "No rate is shared by several equations."

    def _repr_latex_(self) -> str | None:
        return f"$${self._latex(4, None, notebook=True)}$$" if self else None
