"""The kinds of factor that a term multiplies together.

A factor names its variables by column: the state variables first, then the inputs.
"""

from dataclasses import dataclass, field

from pcutools.terms._shapes import Shape


@dataclass(frozen=True)
class _Exponentiation:
    variable: int
    exponent: complex
    estimate: complex | None = field(default=None, compare=False)
    stderr: float | None = field(default=None, compare=False)


class Power(_Exponentiation):
    """The plain power x^w.

    On real data a fractional exponent gives NaN for x < 0. On complex data this is the
    principal branch, and the exponent may be complex.

    Parameters
    ----------
    variable : int
        The column of x.
    exponent : float or complex
        The exponent that the model uses.
    estimate, stderr : optional
        The free estimate of the exponent and its standard error. The estimate differs from
        `exponent` when that was snapped to a simple value. Comparisons ignore both.
    """


class AbsPower(_Exponentiation):
    """The power of a magnitude, ``|x|^w``.

    Parameters
    ----------
    variable, exponent, estimate, stderr
        As for `Power`.
    """


class SignedPower(_Exponentiation):
    """The odd power ``sign(x)·|x|^w`` of a real variable.

    Parameters
    ----------
    variable, exponent, estimate, stderr
        As for `Power`.
    """


@dataclass(frozen=True)
class LogCosine:
    """The factor cos(Σ b_j ln|x_j| + phase): a complex exponent together with its conjugate.

    Parameters
    ----------
    variables : tuple of int
        The columns of the x_j.
    frequencies : tuple of float
        The b_j.
    phase : float
        In radians.
    stderr : tuple of float, optional
        Standard errors of the frequencies, then of the phase. Comparisons ignore them.
    """

    variables: tuple[int, ...]
    frequencies: tuple[float, ...]
    phase: float
    stderr: tuple[float, ...] | None = field(default=None, compare=False)

    @property
    def constants(self) -> tuple[float, ...]:
        """The factor's numbers, in the order of its fields."""
        return (*self.frequencies, self.phase)


Factor = Power | AbsPower | SignedPower | LogCosine | Shape
