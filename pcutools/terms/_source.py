"""Terms as Python source. It holds numbers and the caller's identifiers, never a user's text."""

import math
from collections.abc import Mapping, Sequence

from pcutools.terms._calculus import FUNCTIONS, HELD
from pcutools.terms._shapes import SINE, Cosine, Exponential, Formula, Logarithm, Shape
from pcutools.terms._spelling import ATOM, POWER, SUM, Spelling, Spelt
from pcutools.terms._term import Polar, Term, is_integer


class PythonSpelling(Spelling):
    """Writes a `lowered` expression with ``np``, and with the `identifiers` of its names."""

    def __init__(self, identifiers: Mapping[str, str]) -> None:
        super().__init__({key: Spelt(text) for key, text in identifiers.items()})

    def number(self, value: float) -> Spelt:
        return Spelt(repr(abs(value)) if math.isfinite(value) else "np.nan", ATOM, value < 0)

    def power(self, base: Spelt, exponent: Spelt) -> Spelt:
        return Spelt(f"{self.bound(base, ATOM)}**{self.bound(exponent, ATOM)}", POWER)

    def function(self, kind: str, arguments: list[Spelt]) -> Spelt:
        if kind == HELD:
            return arguments[0]
        listed = ", ".join(self.bound(argument, SUM) for argument in arguments)
        return Spelt(f"np.{FUNCTIONS[kind].array}({listed})")


class Source:
    """Writes terms as Python expressions that use `variables`, ``np`` and ``log_abs``.

    Parameters
    ----------
    variables : sequence of str
        The Python name of each column.
    complex_state : bool
        Whether their values may be complex.
    """

    def __init__(self, variables: Sequence[str], *, complex_state: bool) -> None:
        self.variables, self.complex_state = variables, complex_state

    def assignments(self, target: str, terms: Sequence[Term]) -> list[str]:
        """Return the statements that set `target` to a sum of terms.

        Parameters
        ----------
        target : str
            A Python name.
        terms : sequence of Term
        """
        summands = [self._term(term) for term in terms] or ["0.0"]
        # Python's compiler recurses into a sum, so a long one is added up in parts.
        return [
            f"{target} {'+=' if first else '='} "
            + " + ".join(summands[first : first + 50]).replace("+ -", "- ")
            for first in range(0, len(summands), 50)
        ]

    def number(self, value: complex) -> str:
        """Spell a number at full precision.

        Parameters
        ----------
        value : float or complex
        """
        if not (math.isfinite(value.real) and math.isfinite(value.imag)):
            return "np.nan"
        return repr(complex(value)) if value.imag else repr(float(value.real))

    def raised(self, base: str, exponent: complex) -> str:
        """Spell a power.

        Parameters
        ----------
        base : str
            A Python expression.
        exponent : float or complex
        """
        if exponent == 1:
            return base
        whole = is_integer(exponent) and abs(exponent.real) < 2**31
        return f"{base}**{int(exponent.real) if whole else self.number(exponent)}"

    def power(self, variable: int, polar: Polar) -> str:
        """Spell all the powers of one variable in a term.

        Parameters
        ----------
        variable : int
            Its column.
        polar : Polar
        """
        x, (degree, winding) = self.variables[variable], polar
        if degree == winding:
            return self.raised(x, degree)
        if degree == -winding and is_integer(degree):
            return self.raised(f"np.conj({x})", degree)
        magnitude = self.raised(f"np.abs({x})", degree)
        if winding == 0:
            return magnitude
        if self.complex_state:
            return f"{magnitude} * np.exp({self.number(1j * winding)} * np.angle({x}))"
        return f"{self.raised(f'np.sign({x})', winding)} * {magnitude}"

    def formula(self, factor: Formula) -> str:
        """Spell a factor of a written law.

        Parameters
        ----------
        factor : Formula
        """
        own = {str(k): self.variables[j] for k, j in enumerate(factor.variables)}
        return f"({PythonSpelling(own)(factor.expression)})"

    def _term(self, term: Term) -> str:
        parts = [self.number(term.coefficient)]
        parts += [self.power(j, polar) for j, polar in term.powers.items()]
        for cosine in term.cosines:
            logs = [f"log_abs({self.variables[j]})" for j in cosine.variables]
            parts.append(self._wave(self._combination(cosine.frequencies, logs), cosine.phase))
        return " * ".join([*parts, *map(self._shape, term.shapes)])

    def _combination(self, weights: Sequence[float], parts: Sequence[str]) -> str:
        pairs = zip(weights, parts, strict=True)
        return " + ".join(f"{self.number(k)} * {x}" for k, x in pairs if k) or "0"

    def _wave(self, angle: str, phase: float) -> str:
        # The sine is exact near zero, where a pendulum comes to rest.
        return f"np.sin({angle})" if phase == SINE else f"np.cos({angle} + {self.number(phase)})"

    def _shape(self, shape: Shape) -> str:
        if isinstance(shape, Formula):
            return self.formula(shape)
        own = [self.variables[j] for j in shape.variables]
        if isinstance(shape, Cosine):
            return self._wave(self._combination(shape.frequencies, own), shape.phase)
        if isinstance(shape, Exponential):
            return f"np.exp({self._combination(shape.rates, own)})"
        bases = [f"np.abs({x})" if shape.absolute else x for x in own]
        if isinstance(shape, Logarithm):
            return f"np.log({bases[0]})"
        unit = [self.raised(x, n) for x, n in zip(bases, shape.exponents, strict=True) if n]
        unit += [f"np.exp({self._combination(shape.rates, own)})"] if any(shape.rates) else []
        return f"1 / ({self.number(shape.constant)} + {' * '.join(unit) or 1})"
