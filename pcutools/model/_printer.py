"""How terms are written. The layout is decided here once; LaTeX overrides only the spelling."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pcutools.model._numbers import Rounded, exponent_digits, significant, with_error
from pcutools.terms import (
    SINE,
    AbsPower,
    Cosine,
    Exponential,
    Formula,
    Logarithm,
    LogCosine,
    Power,
    Saturation,
    Shape,
    SignedPower,
    Term,
    is_integer,
)
from pcutools.terms._expression import ONE
from pcutools.terms._spelling import Spelling, Spelt

if TYPE_CHECKING:
    from pcutools.model._model import Model


def printable(text: str) -> str:
    """Spell out line breaks and other control characters."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def text_symbol(name: str) -> str:
    """Return a name as it stands in a formula: in brackets, unless it is one word."""
    word = name.rstrip("'")
    return name if word.isidentifier() else f"[{printable(word)}]{name[len(word) :]}"


def is_long(terms: Sequence[Term]) -> bool:
    """Tell whether an equation has too many factors for anyone to read in a display."""
    return len(terms) > 2 and sum(len(term.variables) for term in terms) > 100


class _Rounding(Spelling):
    def __init__(self, names: Mapping[str, Spelt], digits: int) -> None:
        super().__init__(names)
        self.digits = digits

    def number(self, value: float) -> Spelt:
        return Spelt(significant(abs(value), self.digits).text(), negative=value < 0)


class Printer:
    """Writes a model's terms as plain text."""

    times = " "
    plus_minus = " ± "
    imaginary_unit = "i"
    parentheses = "({})"
    magnitude = "|{}|"
    conjugate = "conj({})"
    sign = "sign({})"
    cosine = "cos({})"
    sine = "sin({})"
    exponential = "exp({})"
    logarithm = "ln"
    more = "+ …"
    real_part = ("Re[", "]")

    def __init__(self, model: Model, *, digits: int = 4, uncertainty: bool = False) -> None:
        self.model = model
        self.nonnegative = {
            j for j, (name, _) in enumerate(model.sources) if name in model.nonnegative
        }
        self.digits = digits
        self.uncertainty = uncertainty
        self.symbols = [self.sample(text_symbol(name), name, lag) for name, lag in model.sources]

    def sample(self, symbol: str, name: str, lag: int) -> str:
        """Write the variable `name`, spelt `symbol`, with its lag and its shift."""
        text = f"{symbol}[n-{lag}]" if lag else symbol
        if shift := self.model.shifts.get(name):
            number = self._spell(significant(abs(shift), 15))
            return self.parentheses.format(" ".join(_signed([(False, text), (shift < 0, number)])))
        return text

    def right_side(self, equation: int, *, brief: bool = False) -> list[str]:
        """Return the `summands` of one equation, inside Re[…] if it is a real part.

        With `brief`, an equation that `is_long` stops after two terms.
        """
        terms = self.model.equations[equation]
        cut = brief and is_long(terms)
        parts = [*self.summands(terms[:2]), self.more] if cut else self.summands(terms)
        if self.model.equation_names[equation] in self.model.real_parts:
            parts[0] = self.real_part[0] + parts[0]
            parts[-1] += self.real_part[1]
        return parts

    def raised(self, base: str, exponent: str) -> str:
        """Spell a power."""
        plain = exponent.lstrip("-").replace(".", "").isdigit()
        return f"{base}^{exponent}" if plain else f"{base}^({exponent})"

    def wave(self, sine: bool, angle: str, *, bare: bool) -> str:
        """Spell a sine or a cosine. `bare` says that the angle is one variable."""
        return (self.sine if sine else self.cosine).format(angle)

    def fraction(self, numerator: str, denominator: str) -> str:
        """Spell a product over a sum."""
        return f"{numerator}/({denominator})"

    def formula(self, factor: Formula, *, bare: bool = False) -> str:
        """Spell any other factor, in parentheses unless it is `bare`."""
        own = {str(k): Spelt(self.symbols[j]) for k, j in enumerate(factor.variables)}
        spelling = _Rounding(own, self.digits)
        return spelling(factor.expression) if bare else spelling.factor(factor.expression)

    def summands(self, terms: Sequence[Term]) -> list[str]:
        """Return the terms with their signs, ready to be joined by spaces."""
        return _signed([self._term(term) for term in terms]) or ["0"]

    def product(self, term: Term) -> str:
        """Return a term without its coefficient, or "" for a constant."""
        return self._divided(self._numerator(term), term)

    def _numerator(self, term: Term) -> str:
        powers = [f for f in term.factors if not isinstance(f, LogCosine | Shape)]
        parts = []
        for j in dict.fromkeys(factor.variable for factor in powers):
            own = [factor for factor in powers if factor.variable == j]
            degree, winding = term.powers.get(j, (0, 0))
            if len(own) > 1 and is_integer(winding) and -degree.real <= winding.real < 0:
                parts.append(self._power(self.conjugate.format(self.symbols[j]), -winding))
                own = [AbsPower(j, degree + winding)]
            parts += [self._factor(factor) for factor in own]
        parts += [self._cosine(cosine, term) for cosine in term.cosines]
        parts += [self._shape(shape) for shape in term.shapes]
        return self.times.join(filter(None, parts))

    def number(self, value: complex, stderr: float | None = None, *, exponent: bool = False) -> str:
        """Return a number that is safe as a factor or, with `exponent`, as an exponent."""
        usable = self.uncertainty and stderr and math.isfinite(stderr) and math.isfinite(abs(value))
        error = stderr if usable else None

        def rounded(part: float, error: float | None = None) -> Rounded:
            if error:
                return with_error(part, error, self.digits)
            return significant(
                part, exponent_digits(part, self.digits) if exponent else self.digits
            )

        if value.imag:
            imaginary = self._spell(rounded(abs(value.imag)))
            imaginary = ("" if imaginary == "1" else imaginary) + self.imaginary_unit
            parts = [(value.real < 0, self._spell(rounded(abs(value.real))))] if value.real else []
            text = " ".join(_signed([*parts, (value.imag < 0, imaginary)]))
            if error:
                text += self.plus_minus + self._spell(significant(error, 2))
            bare = exponent or not (value.real or error or value.imag < 0)
            return text if bare else self.parentheses.format(text)
        return self._spell(rounded(float(value.real), error), bare=exponent)

    def _spell(self, number: Rounded, *, bare: bool = False) -> str:
        return number.text(bare=bare)

    def _term(self, term: Term) -> tuple[bool, str]:
        c = term.coefficient
        # People write a logistic term with a 1 in its denominator.
        logistic = [s for s in term.shapes if isinstance(s, Saturation) and not any(s.exponents)]
        unit = logistic[0] if logistic and not self.uncertainty else None
        c = c / unit.constant if unit else c
        c *= (-1) ** sum(map(_has_pole, term.shapes))
        negative = (c.real or c.imag) < 0
        number = self.number(-c if negative else c, term.stderr)
        product = self._numerator(term)
        parts = [product] if product and number == "1" else [number, product]
        return negative, self._divided(self.times.join(filter(None, parts)), term, unit)

    def _divided(self, numerator: str, term: Term, by_constant: Saturation | None = None) -> str:
        sums = []
        for shape in term.shapes:
            if isinstance(shape, Saturation):
                errors, k = self._errors(shape), len(shape.variables)
                powers = zip(self._bases(shape), shape.exponents, errors, strict=False)
                parts = [self._power(*power) for power in powers]
                if any(shape.rates):
                    parts.append(self.exponential.format(self._sum(shape, shape.rates, errors[k:])))
                constant = self.number(abs(shape.constant), errors[-1])
                if shape is by_constant:
                    weight, constant = self.number(1 / shape.constant), "1"
                    parts.insert(0, "" if weight == "1" else weight)
                unit = self.times.join(filter(None, parts))
                sums.append(f"{constant} {'-' if _has_pole(shape) else '+'} {unit}")
            elif isinstance(shape, Formula) and (below_one := _denominator(shape)):
                sums.append(self.formula(below_one, bare=True))
        below = "".join(map(self.parentheses.format, sums)) if len(sums) > 1 else "".join(sums)
        return self.fraction(numerator or "1", below) if sums else numerator

    def _errors(self, shape: Shape) -> list[float | None]:
        """The error of each constant that was not snapped."""
        if shape.stderr is None:
            return [None] * len(shape.constants)
        rows = zip(shape.constants, shape.estimates or shape.constants, shape.stderr, strict=True)
        return [error if value == estimate else None for value, estimate, error in rows]

    def _bases(self, shape: Logarithm | Saturation) -> list[str]:
        symbols = [self.symbols[j] for j in shape.variables]
        return [self.magnitude.format(symbol) for symbol in symbols] if shape.absolute else symbols

    def _sum(
        self,
        shape: Shape,
        weights: Sequence[float],
        errors: Sequence[float | None],
        offset: float = 0,
    ) -> str:
        parts = []
        for j, weight, error in zip(shape.variables, weights, errors, strict=False):
            if weight:
                number = self.number(abs(weight), error)
                factor = "" if number == "1" else number + self.times
                parts.append((weight < 0, factor + self.symbols[j]))
        if round(offset, self.digits):
            parts.append((offset < 0, self.number(abs(offset), errors[-1])))
        return " ".join(_signed(parts))

    def _shape(self, shape: Shape) -> str:
        if isinstance(shape, Formula):
            return "" if _denominator(shape) else self.formula(shape)
        if isinstance(shape, Cosine):
            sine = shape.phase == SINE
            angle = self._sum(
                shape, shape.frequencies, self._errors(shape), 0 if sine else shape.phase
            )
            return self.wave(sine, angle, bare=angle in self.symbols)
        if isinstance(shape, Exponential):
            return self.exponential.format(self._sum(shape, shape.rates, self._errors(shape)))
        if isinstance(shape, Logarithm):
            return self.logarithm + ("" if shape.absolute else " ") + self._bases(shape)[0]
        return ""

    def _power(self, base: str, exponent: complex, stderr: float | None = None) -> str:
        if exponent == 0:
            return ""
        if exponent == 1:
            return base
        return self.raised(base, self.number(exponent, stderr, exponent=True))

    def _factor(self, factor: Power | AbsPower | SignedPower) -> str:
        symbol, w = self.symbols[factor.variable], factor.exponent
        # The error belongs to the free estimate, not to a value that was snapped.
        stderr = factor.stderr if factor.estimate in (None, w) and not is_integer(w) else None
        if isinstance(factor, Power):
            return self._power(symbol, w, stderr)
        magnitude = self.magnitude.format(symbol)
        if isinstance(factor, AbsPower):
            return self._power(magnitude, w, stderr)
        if is_integer(w) and w.real >= 1:
            return symbol + self._power(magnitude, w - 1)
        parts = [self.sign.format(symbol), self._power(magnitude, w, stderr)]
        return self.times.join(filter(None, parts))

    def _cosine(self, cosine: LogCosine, term: Term) -> str:
        errors = cosine.stderr or (None,) * (len(cosine.variables) + 1)
        parts = []
        for j, b, stderr in zip(cosine.variables, cosine.frequencies, errors[:-1], strict=True):
            plain = j in self.nonnegative or term.needs_nonnegative(j)
            inside = self.symbols[j] if plain else self.magnitude.format(self.symbols[j])
            log = self.logarithm + (" " if plain else "") + inside
            number = self.number(abs(b), stderr)
            parts.append((b < 0, log if number == "1" else number + self.times + log))
        # A phase is an angle, so its digits count from the radian, not from its own size.
        if round(cosine.phase, self.digits):
            parts.append((cosine.phase < 0, self.number(abs(cosine.phase), errors[-1])))
        return self.cosine.format(" ".join(_signed(parts)))


def _signed(parts: Sequence[tuple[bool, str]]) -> list[str]:
    return [
        (("- " if negative else "+ ") if index else ("-" if negative else "")) + text
        for index, (negative, text) in enumerate(parts)
    ]


def _has_pole(shape: Shape) -> bool:
    """People write 1/(x − K) as −1/(K − x)."""
    return isinstance(shape, Saturation) and shape.constant < 0


def _denominator(shape: Formula) -> Formula | None:
    """The sum whose reciprocal it is, if it is one."""
    whole = shape.expression
    if whole.kind == "/" and whole.arguments[0] is ONE and whole.arguments[1].kind == "+":
        return Formula(shape.variables, whole.arguments[1])
    return None
