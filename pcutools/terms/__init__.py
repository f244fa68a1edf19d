"""Factors and terms: their values, derivatives, source and sympy form."""

from pcutools.terms._differentiate import Differentiator, differentiate
from pcutools.terms._evaluate import Evaluator, evaluate
from pcutools.terms._factors import AbsPower, Factor, LogCosine, Power, SignedPower
from pcutools.terms._from_sympy import from_sympy
from pcutools.terms._shapes import SINE, Cosine, Exponential, Formula, Logarithm, Saturation, Shape
from pcutools.terms._source import Source
from pcutools.terms._symbolic import to_sympy
from pcutools.terms._term import Equations, Polar, Term, is_complex, is_integer

__all__ = [
    "SINE",
    "AbsPower",
    "Cosine",
    "Differentiator",
    "Equations",
    "Evaluator",
    "Exponential",
    "Factor",
    "Formula",
    "LogCosine",
    "Logarithm",
    "Polar",
    "Power",
    "Saturation",
    "Shape",
    "SignedPower",
    "Source",
    "Term",
    "differentiate",
    "evaluate",
    "from_sympy",
    "is_complex",
    "is_integer",
    "to_sympy",
]
