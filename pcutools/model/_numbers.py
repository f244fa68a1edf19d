"""Rounding numbers for print."""

import math
from decimal import Decimal
from typing import NamedTuple


class Rounded(NamedTuple):
    """The number (mantissa ± error) · 10^power, as digits."""

    mantissa: str
    error: str = ""
    power: int = 0

    def text(self, *, bare: bool = False) -> str:
        """Spell it. With an error it stands in parentheses, unless it may be `bare`."""
        digits = self._digits(" ± ", "({})", bare)
        return f"{digits}e{self.power}" if self.power else digits

    def latex(self, *, bare: bool = False) -> str:
        """The same for math mode."""
        digits = self._digits(r" \pm ", r"\left({}\right)", bare)
        if not self.power:
            return digits
        return ("" if digits == "1" else rf"{digits} \times ") + f"10^{{{self.power}}}"

    def _digits(self, plus_minus: str, parentheses: str, bare: bool) -> str:
        if not self.error:
            return self.mantissa
        both = self.mantissa + plus_minus + self.error
        return both if bare and not self.power else parentheses.format(both)


def significant(value: float, digits: int) -> Rounded:
    """Round to significant digits and drop trailing zeros."""
    if value == 0 or not math.isfinite(value):
        return Rounded("0" if value == 0 else str(value))
    number = Decimal(f"{value:.{digits - 1}e}").normalize()
    power = _power(number.adjusted())
    return Rounded(f"{number.scaleb(-power):f}", power=power)


def with_error(value: float, stderr: float, digits: int) -> Rounded:
    """Round the error to two digits, and the value to the same place.

    An error beyond the value's sixth digit (or `digits`, if more) is rounded up to that place.
    """
    size = Decimal(f"{max(abs(value), stderr):.5e}").adjusted()
    place = max(Decimal(f"{stderr:.1e}").adjusted() - 1, size + 1 - max(digits, 6))
    power = _power(size)
    unit = Decimal(1).scaleb(place)
    rounded = Decimal(value).quantize(unit)
    error = max(Decimal(stderr).quantize(unit), unit)
    if not rounded:
        return Rounded(
            f"{Decimal(f'{value:.0e}').scaleb(-power):f}", f"{error.scaleb(-power):f}", power
        )
    return Rounded(f"{rounded.scaleb(-power):f}", f"{error.scaleb(-power):f}", power)


def measured(value: float, stderr: float | None, digits: int = 4) -> Rounded:
    """Round `with_error` if there is a finite one, and else to `significant` digits."""
    if stderr and math.isfinite(stderr) and math.isfinite(value):
        return with_error(value, stderr, digits)
    return significant(value, digits)


def exponent_digits(value: float, digits: int) -> int:
    """Return enough digits that a free exponent does not look like a whole or half one."""
    if (2 * value) % 1 == 0:
        return 17
    while digits < 17 and (2 * float(f"{value:.{digits - 1}e}")) % 1 == 0:
        digits += 1
    return digits


def _power(size: int) -> int:
    return 0 if -3 <= size < 5 else size
