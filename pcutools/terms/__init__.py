"""Factors and terms: their values, derivatives and sympy form."""

from pcutools.terms._evaluate import Evaluator, differentiate, evaluate
from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power, SignedPower
from pcutools.terms._symbolic import from_sympy, to_sympy
from pcutools.terms._term import Equations, Polar, Term, is_complex, is_integer

__all__ = [
    "AbsPower",
    "Equations",
    "Evaluator",
    "Factor",
    "LogCosine",
    "Polar",
    "Power",
    "SignedPower",
    "Term",
    "differentiate",
    "evaluate",
    "from_sympy",
    "is_complex",
    "is_integer",
    "to_sympy",
]
