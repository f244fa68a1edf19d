"""Equations as the source of a NumPy function."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pcutools.terms import Source, is_complex
from pcutools.terms._source import PythonSpelling

if TYPE_CHECKING:
    from pcutools.model._model import Model

_RESERVED = ("np", "state", "inputs", "rates", "log_abs", "float", "complex", "int")
_LOG_ABS = """
    def log_abs(x):
        # Finite at zero, where the power beside the cosine decides the value.
        return np.log(np.abs(np.where(x == 0, 1, x)))
"""


def to_python(model: Model, name: str, *, numbers: bool) -> str:
    """Write the function. Users' names reach the source only as sanitised identifiers.

    Without `numbers`, the parameters are keyword arguments with their values as defaults.
    """
    if not (isinstance(name, str) and name.isidentifier()) or _is_taken(name, _RESERVED):
        raise ValueError(f"name must be a free Python identifier, got {name!r}. Try 'rhs'.")
    equations = model.first_order_equations
    parameters = () if numbers else model._symbols[0].parameters
    keys = [*model.columns, *parameters]
    identifiers = dict(zip(keys, _identifiers(keys), strict=True))
    variables = [identifiers[key] for key in model.columns]
    d = len(model.state_names)
    complex_state = is_complex(equations)
    source = Source(variables, complex_state=complex_state)
    one = "(1 + 0j)" if complex_state else "1.0"

    lines = ["import numpy as np", "", ""]
    arguments = ["state", *["inputs"] * bool(variables[d:]), *["*"] * bool(parameters)]
    arguments += [
        f"{identifiers[k]}={source.number(model._symbols[1].value(k))}" for k in parameters
    ]
    lines.append(f"def {name}({', '.join(arguments)}):")
    lines.append(f'    """Evaluate the equations at states ({", ".join(variables[:d])})."""')
    if any(term.cosines for terms in equations for term in terms):
        lines += _LOG_ABS.split("\n")
    for argument, group in (("state", variables[:d]), ("inputs", variables[d:])):
        if len(group) == 1 and argument == "inputs":
            lines.append(f"    {group[0]} = np.squeeze(inputs) * {one}")
        elif group:
            lines.append(f"    {argument} = np.asarray({argument}) * {one}")
            lines += [f"    {v} = {argument}[..., {j}]" for j, v in enumerate(group)]
    for variable, (origin, _) in zip(variables, model.sources, strict=True):
        if origin in model.shifts:
            lines.append(f"    {variable} = {variable} + {source.number(model.shifts[origin])}")
    lines.append(f"    rates = np.zeros((*state.shape[:-1], {len(equations)}), state.dtype)")
    for row, rate in enumerate(() if numbers else model._symbols[0].right_sides):
        lines.append(f"    rates[..., {row}] = {PythonSpelling(identifiers)(rate)}")
    for row, terms in enumerate(equations if numbers else ()):
        lines += [f"    {line}" for line in source.assignments(f"rates[..., {row}]", terms)]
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
