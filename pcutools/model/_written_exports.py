"""A law in symbols as text, LaTeX and a table, with or without its numbers put in."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pcutools.model._export_latex import aligned, derivative, symbol_table, uses_dots
from pcutools.model._latex_names import Symbol
from pcutools.model._latex_spelling import LatexSpelling, latex_number
from pcutools.model._numbers import measured
from pcutools.model._printer import printable
from pcutools.statespace._text import law_as_text, statements
from pcutools.terms._orders import rates_among
from pcutools.terms._spelling import ATOM, POWER, Spelling, Spelt

if TYPE_CHECKING:
    from pcutools.estimation import Estimate
    from pcutools.statespace import WrittenLaw

_MOST_RUNS = 6


def _with_values(values: Mapping[str, float]) -> Spelling:
    return Spelling({key: Spelling().number(value) for key, value in values.items()})


def as_lines(law: WrittenLaw, own: Estimate, *, numbers: bool) -> list[str]:
    """Write each statement as text."""
    values = {key: own.value(key) for key in law.parameters} if numbers else {}
    return list(map(printable, law_as_text(law, _with_values(values))))


def value_text(value: float, stderr: float) -> str:
    """Write value ± error as plain text."""
    return "not determined" if math.isinf(stderr) else measured(value, stderr).text(bare=True)


def value_latex(value: float, stderr: float) -> str:
    """Write value ± error for math mode."""
    if math.isinf(stderr):
        return r"\text{not determined}"
    return measured(value, stderr).latex(bare=True)


def parameter_rows(law: WrittenLaw, own: Estimate, *, latex: bool) -> list[tuple[str, str]]:
    """Each parameter's name and value, for a display. Of many runs it gives the range."""
    table = law_symbols(law, own.names, notebook=True)
    spell, errors = value_latex if latex else value_text, own.uncertainty.errors
    values = {key: spell(*pair) for key, *pair in zip(own.names, own.values, errors, strict=True)}
    for key in law.per_run if len(own.starts) > _MOST_RUNS else ():
        keys = sorted(own.over_runs(key).names, key=own.by_name.__getitem__)
        low, high = (spell(own.by_name[k], 0) for k in (keys[0], keys[-1]))
        values = {k: text for k, text in values.items() if k not in keys}
        values[key] = rf"{low} \text{{ to }} {high}" if latex else f"{low} to {high}, by run"
    return [(str(table[key]) if latex else printable(key), text) for key, text in values.items()]


def law_symbols(
    law: WrittenLaw, more: Any = (), symbols: Mapping[str, str] | None = None, *, notebook: bool
) -> dict[str, Symbol]:
    """Give each name of a law its symbol. ``K[0]``, among `more`, is K with the superscript (0)."""
    runs = {key: key[:-1].rpartition("[") for key in more if key.rpartition("[")[0] in law.per_run}
    names = [*law.orders, *law.shorthands, *law.inputs, *law.parameters, "t", "pi"]
    table = symbol_table([*names, *(key for key in more if key not in runs)], symbols, notebook)
    for key, (stem, _, run) in runs.items():
        label = rf"\mathrm{{{run}}}" if run in ("mean", "spread") else int(run)
        table[key] = Symbol(f"{{{table[stem]}}}^{{({label})}}", short=True)
    return table


def written_latex(
    law: WrittenLaw,
    own: Estimate,
    *,
    numbers: bool = False,
    digits: int = 4,
    notation: str = "auto",
    uncertainty: bool = False,
    symbols: Mapping[str, str] | None = None,
    width: int = 60,
    status: str = "found",
    notebook: bool = False,
) -> str:
    """Write the ``aligned`` block. In symbols, `uncertainty` adds a line for each parameter."""
    table = law_symbols(law, own.names, symbols, notebook=notebook)
    dots = uses_dots(notation, digits, [table[key] for key in law.orders])
    names = {key: Spelt(str(symbol)) for key, symbol in table.items()}
    for key, order in law.orders.items():
        for k in range(1, order + 1):
            names[key + "'" * k] = Spelt(derivative(table[key], k, dots), ATOM if dots else POWER)
    for rate, key in rates_among(law.inputs).items():
        names[rate] = Spelt(derivative(table[key], 1, dots), ATOM if dots else POWER)
    lefts, lengths = dict(names), {}
    for key in law.parameters if numbers else ():
        value, stderr = own.derived(own.over_runs(key))
        names[key] = latex_number(value, stderr if uncertainty else None, digits)
        lengths[key] = float(f"{value:.{digits}g}")
    used = frozenset().union(*(right.names for _, _, right in statements(law))) - lengths.keys()
    short = all(table[key.rstrip("'")].short for key in used)  # a thin space does not part words
    spell, ruler = LatexSpelling(names, r"\," if short else r" \cdot "), _with_values(lengths)
    rows = [
        (lefts[left].text + "(0)" * is_start, spell.summands(right), ruler.summands(right))
        for left, is_start, right in statements(law)
    ]
    if uncertainty and not numbers:
        pairs = zip(own.names, own.values, own.uncertainty.errors, strict=True)
        rows += [(str(table[key]), [value_latex(v, error)], [""]) for key, v, error in pairs]
    return aligned(rows, width, status, notebook=notebook)


def latex_table(
    law: WrittenLaw, rows: Mapping[Any, tuple[float, ...]], symbols: Mapping[str, str] | None
) -> str:
    """Write values and errors, by name, as a ``tabular``."""
    table = law_symbols(law, rows, symbols, notebook=False)
    body = [rf"${table[key]}$ & ${value_latex(*row)}$ \\" for key, row in rows.items()]
    head = [r"\begin{tabular}{ll}", r"\hline", r"Parameter & Value $\pm$ standard error \\"]
    return "\n".join([*head, r"\hline", *body, r"\hline", r"\end{tabular}"])
