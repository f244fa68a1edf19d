"""Equations as the source of a NumPy function."""

from __future__ import annotations

import keyword
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pcutools.terms import (
    Cosine,
    Exponential,
    Logarithm,
    Polar,
    Shape,
    Term,
    is_complex,
    is_integer,
)

if TYPE_CHECKING:
    from pcutools.model._model import Model

_RESERVED = ("np", "state", "inputs", "rates", "log_abs", "float", "complex", "int")
_LOG_ABS = """
    def log_abs(x):
        # Finite at zero, where the power beside the cosine decides the value.
        return np.log(np.abs(np.where(x == 0, 1, x)))
"""


def to_python(model: Model, name: str) -> str:
    """Write the function. Users' names reach the source only as sanitised identifiers."""
    if not (isinstance(name, str) and name.isidentifier()) or _is_taken(name, _RESERVED):
        raise ValueError(f"name must be a free Python identifier, got {name!r}. Try 'rhs'.")
    equations = model.first_order_equations
    variables = _identifiers(model.columns)
    d = len(model.state_names)
    complex_state = is_complex(equations)
    one = "(1 + 0j)" if complex_state else "1.0"

    lines = ["import numpy as np", "", ""]
    lines.append(f"def {name}(state{', inputs' if variables[d:] else ''}):")
    lines.append(f'    """Evaluate the equations at states ({", ".join(variables[:d])})."""')
    if any(term.cosines for terms in equations for term in terms):
        lines += _LOG_ABS.split("\n")
    for argument, group in (("state", variables[:d]), ("inputs", variables[d:])):
        if len(group) == 1 and argument == "inputs":
            lines.append(f"    {group[0]} = np.squeeze(inputs) * {one}")
        elif group:
            lines.append(f"    {argument} = np.asarray({argument}) * {one}")
            lines += [f"    {v} = {argument}[..., {j}]" for j, v in enumerate(group)]
    for variable, (source, _) in zip(variables, model.sources, strict=True):
        if source in model.shifts:
            lines.append(f"    {variable} = {variable} + {_number(model.shifts[source])}")
    lines.append(f"    rates = np.zeros((*state.shape[:-1], {len(equations)}), state.dtype)")
    for row, terms in enumerate(equations):
        summands = [_term(term, variables, complex_state) for term in terms]
        if summands:
            lines.append(f"    rates[..., {row}] = " + " + ".join(summands).replace("+ -", "- "))
    if count := len(model.real_parts):
        lines.append(f"    rates[..., :{count}] = rates[..., :{count}].real")
    return "\n".join([*lines, "    return rates", ""])


def _is_taken(identifier: str, taken: Sequence[str]) -> bool:
    return keyword.iskeyword(identifier) or identifier in taken


def _identifiers(names: Sequence[str]) -> list[str]:
    taken = list(_RESERVED)
    for name in names:
        letters = unicodedata.normalize("NFKD", name.replace("'", "_dot"))
        spelt = "".join(
            c
            if c.isascii()
            else "".join(re.findall(r"^GREEK .* (\w+)$", unicodedata.name(c, ""))).lower()
            for c in letters
        )
        stem = re.sub(r"[\W_]+", "_", spelt).strip("_")
        identifier = stem = stem if stem[:1].isalpha() else f"x{stem}"
        count = 1
        while _is_taken(identifier, taken):
            identifier = f"{stem}_{count}"
            count += 1
        taken.append(identifier)
    return taken[len(_RESERVED) :]


def _number(value: complex) -> str:
    if not math.isfinite(abs(value)):
        return "np.nan"
    return repr(complex(value)) if value.imag else repr(float(value.real))


def _raised(base: str, exponent: complex) -> str:
    if exponent == 1:
        return base
    return f"{base}**{int(exponent.real) if is_integer(exponent) else _number(exponent)}"


def _power(x: str, polar: Polar, complex_state: bool) -> str:
    degree, winding = polar
    if degree == winding:
        return _raised(x, degree)
    if degree == -winding and is_integer(degree):
        return _raised(f"np.conj({x})", degree)
    magnitude = _raised(f"np.abs({x})", degree)
    if winding == 0:
        return magnitude
    if complex_state:
        return f"{magnitude} * np.exp({_number(1j * winding)} * np.angle({x}))"
    return f"{_raised(f'np.sign({x})', winding)} * {magnitude}"


def _term(term: Term, variables: Sequence[str], complex_state: bool) -> str:
    parts = [_number(term.coefficient)]
    parts += [_power(variables[j], polar, complex_state) for j, polar in term.powers.items()]
    for cosine in term.cosines:
        pairs = zip(cosine.variables, cosine.frequencies, strict=True)
        angle = [f"{_number(b)} * log_abs({variables[j]})" for j, b in pairs]
        parts.append(f"np.cos({' + '.join([*angle, _number(cosine.phase)])})")
    return " * ".join([*parts, *(_shape(shape, variables) for shape in term.shapes)])


def _shape(shape: Shape, variables: Sequence[str]) -> str:
    own = [variables[j] for j in shape.variables]

    def combination(weights: Sequence[float]) -> str:
        return " + ".join(f"{_number(k)} * {x}" for k, x in zip(weights, own, strict=True) if k)

    if isinstance(shape, Cosine):
        return f"np.cos({combination(shape.frequencies) or 0} + {_number(shape.phase)})"
    if isinstance(shape, Exponential):
        return f"np.exp({combination(shape.rates) or 0})"
    bases = [f"np.abs({x})" if shape.absolute else x for x in own]
    if isinstance(shape, Logarithm):
        return f"np.log({bases[0]})"
    unit = [_raised(x, n) for x, n in zip(bases, shape.exponents, strict=True) if n]
    unit += [f"np.exp({combination(shape.rates)})"] if any(shape.rates) else []
    return f"1 / ({_number(shape.constant)} + {' * '.join(unit) or 1})"
