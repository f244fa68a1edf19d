"""A term, and the normal form of its powers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power
from pcutools.terms._shapes import Shape


class Polar(NamedTuple):
    """All the powers of one variable in a term, merged into ``|x|^degree · (x/|x|)^winding``.

    Merging is what keeps products such as ``z⁻¹·|z|²`` finite at zero. For a real variable an even
    winding is ``|x|^degree``, an odd one is ``sign(x)·|x|^degree``, and any other needs x ≥ 0.

    Attributes
    ----------
    degree, winding : float or complex
        The exponents of the magnitude and of the sign or phase.
    """

    degree: complex
    winding: complex


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of factors.

    Parameters
    ----------
    coefficient : float or complex
    factors : tuple of factors
        Empty for a constant. A variable may occur in several.
    stderr : float, optional
        The standard error of the coefficient. Comparisons ignore it.
    """

    coefficient: complex
    factors: tuple[Factor, ...] = ()
    stderr: float | None = field(default=None, compare=False)

    @cached_property
    def powers(self) -> dict[int, Polar]:
        """The merged powers, by variable."""
        merged: dict[int, Polar] = {}
        for factor in self.factors:
            if isinstance(factor, LogCosine | Shape):
                continue
            degree, winding = merged.get(factor.variable, (0, 0))
            if isinstance(factor, Power):
                winding += factor.exponent
            elif not isinstance(factor, AbsPower):
                winding += 1
            merged[factor.variable] = Polar(degree + factor.exponent, winding)
        return {
            variable: Polar(*(w.real if w.imag == 0 else w for w in polar))
            for variable, polar in merged.items()
            if polar != (0, 0)
        }

    @cached_property
    def cosines(self) -> tuple[LogCosine, ...]:
        """The waves in the logarithms of the variables."""
        return tuple(factor for factor in self.factors if isinstance(factor, LogCosine))

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The waves, exponentials, logarithms and saturations."""
        return tuple(factor for factor in self.factors if isinstance(factor, Shape))

    @property
    def variables(self) -> set[int]:
        """The columns that the term depends on."""
        return set(self.powers).union(*(f.variables for f in (*self.cosines, *self.shapes)))

    @property
    def is_linear(self) -> bool:
        """Whether it is a constant or a first power."""
        return not (self.shapes or self.cosines) and list(self.powers.values()) in ([], [(1, 1)])

    def renumbered(self, columns: Mapping[int, int] | Sequence[int]) -> "Term":
        """Return the same term with each variable j moved to ``columns[j]``.

        Parameters
        ----------
        columns : mapping or sequence of int
            The new column of each old one.
        """
        factors = tuple(
            replace(factor, variables=tuple(columns[j] for j in factor.variables))
            if isinstance(factor, LogCosine | Shape)
            else replace(factor, variable=columns[factor.variable])
            for factor in self.factors
        )
        return replace(self, factors=factors)

    def needs_nonnegative(self, variable: int) -> bool:
        """Tell whether a fractional power confines a real variable to x ≥ 0.

        Parameters
        ----------
        variable : int
            Its column.
        """
        fractional = variable in self.powers and not is_integer(self.powers[variable].winding)
        return fractional and not is_complex([[self]])


Equations = Sequence[Sequence[Term]]


def is_integer(number: complex) -> bool:
    """Tell whether a real or complex number has a whole value.

    Parameters
    ----------
    number : float or complex
    """
    return number.imag == 0 and number.real % 1 == 0


def is_complex(equations: Equations) -> bool:
    """Tell whether any coefficient has a complex type, or any exponent an imaginary part.

    Parameters
    ----------
    equations : sequence of sequences of Term
    """
    return any(
        isinstance(term.coefficient, complex)
        or any(degree.imag or winding.imag for degree, winding in term.powers.values())
        for terms in equations
        for term in terms
    )
