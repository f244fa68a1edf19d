"""Equation text: its statements, and the role that each name has beside a data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from pcutools.data._labels import find_column, listing, split_unit
from pcutools.statespace._law import TIME, LawError, WrittenLaw
from pcutools.terms._expression import Expression, name
from pcutools.terms._orders import MAX_ORDER, rates_among, state_names
from pcutools.terms._parser import Parser, Token
from pcutools.terms._spelling import Spelling
from pcutools.terms._symbolic import expression_from_sympy

ARGUMENT = "equations"


class _Statement(NamedTuple):
    left: Token
    is_start: bool
    right: Expression


class Reading(NamedTuple):
    """A law, the data's column for each measured name and input, and remarks on the names."""

    law: WrittenLaw
    columns: dict[str, str]
    notes: list[str]


def mapping_as_text(equations: Mapping[Any, Any]) -> str:
    """Write a mapping from left sides to sympy expressions, texts or numbers as equation text.

    A sympy symbol or function as a key stands for its first derivative. A text as a key is a left
    side of its own, unless it is a bare name that no expression could otherwise make a state of.
    """
    spell, lines = Spelling(), []
    sides = [key for key in equations if not isinstance(key, str) or "'" in key]
    try:
        for key, value in equations.items():
            if isinstance(key, str):
                left = key if sides else spell(name(f"{key}'"))
            else:
                variable = expression_from_sympy(key)
                if variable.kind != "name":
                    raise ValueError(f"the key {key} is no symbol.")
                left = spell(variable) + "'" * ("'" not in variable.value)
                left = f"{left[:-1]}(0)" if getattr(key, "args", ()) == (0,) else left
            right = value if isinstance(value, str) else spell(expression_from_sympy(value))
            lines.append(f"{left} = {right}")
    except ValueError as error:
        raise ValueError(f"{ARGUMENT}: {error}") from None
    return "\n".join(lines)


def law_as_text(law: WrittenLaw, spell: Spelling | None = None) -> list[str]:
    """Write each statement of a law."""
    spell, plain = spell or Spelling(), Spelling()
    return [
        f"{plain(name(left))}{'(0)' * is_start} = {spell(right)}"
        for left, is_start, right in statements(law)
    ]


def statements(law: WrittenLaw) -> list[tuple[str, bool, Expression]]:
    """Each left side, whether it is a start, and its right side."""
    return [
        *((key + "'" * law.orders[key], False, rate) for key, rate in law.rates.items()),
        *((key, False, value) for key, value in law.shorthands.items()),
        *((key, True, value) for key, value in law.starts.items()),
    ]


def read_law(
    text: str, columns: Sequence[str], *, inputs: Sequence[str] = (), per_run: Sequence[str] = ()
) -> Reading:
    """Read equation text for data that has these `columns`, of which `inputs` get no equation."""
    parser = Parser(text, ARGUMENT)
    orders, rates, shorthands, starts = _sorted(parser)
    states = state_names(orders)
    highest = [key + "'" * order for key, order in orders.items()]
    defined = [*states, *highest, *shorthands]
    free = [key for key in parser.places if key not in (*defined, TIME)]
    found = {key: c for key in (*defined, *free) if (c := find_column(key, columns, ARGUMENT))}
    signals = [key for key in free if key in found]
    for key in free:  # the rate of an input
        stem = key.removesuffix("'")
        column = key not in found and stem not in defined and find_column(stem, columns, ARGUMENT)
        if column:
            found |= {stem: column, key: f"{column}'"}
            signals = [*dict.fromkeys([*signals, stem, key])]
    parameters = [key for key in free if key not in (*found, "pi")]
    measured = [key for key in defined if key in found]

    def fail(key: str, message: str) -> NoReturn:
        if key not in parser.places:
            raise ValueError(f"{ARGUMENT}: {message}") from None
        parser.fail(parser.places[key], message)

    for key in parameters:
        if key.endswith("'"):
            fail(key, f"{key} is not a state or its rate. Give {key.rstrip(chr(39))} such a law.")
    for key in measured:
        if found[key] in inputs:
            fail(key, f"{key!r} is among the inputs, which get no equation. Remove one of the two.")
        if (first := next(k for k in measured if found[k] == found[key])) != key:
            fail(key, f"{key!r} and {first!r} are both the column {found[key]!r}. Keep to one.")
    unused = [column for column in columns if column not in found.values()]
    hints = [
        f"{key!r} is one letter from the column {column!r}."
        for key in (*orders, *shorthands, *parameters)
        for column in columns
        if key not in found and _is_near(key, column, any_length=not measured and key in orders)
    ]
    if not measured:
        fail(
            next(iter(orders)),
            f"the text measures no column of the data, which has {listing(columns)}. "
            + "".join(f"{hint} " for hint in hints[:3])
            + "Name a state after a column, or say what one measures, as in 'column = x + c'.",
        )
    try:
        law = WrittenLaw(
            orders,
            rates,
            shorthands,
            starts,
            tuple(measured),
            tuple(signals),
            tuple(parameters),
            check_parameters(per_run, parameters, "per_run"),
        )
    except LawError as error:
        fail(error.culprit, str(error))
    notes = [f"Check the spelling: {hint}" for hint in hints[:3]]
    if implied := [found[key] for key in signals if found[key] in {*columns} - {*inputs}]:
        notes.append(f"Taken as inputs, since they are columns without a law: {listing(implied)}.")
    if unused:
        notes.append(f"Columns that the model does not use: {listing(unused)}.")
    return Reading(law, found, notes)


def bind_law(law: WrittenLaw, columns: Sequence[str], *, per_run: Sequence[str] = ()) -> Reading:
    """Match a law that has been read before to the columns of other data."""
    keys = dict.fromkeys([*law.measured, *law.states, *law.shorthands, *law.inputs])
    found = {key: column for key in keys if (column := find_column(key, columns, "data"))}
    rates = rates_among(law.inputs).items()
    found = {rate: f"{found[key]}'" for rate, key in rates if key in found} | found
    measured = tuple(key for key in found if key not in law.inputs)
    missing = [key for key in law.inputs if key not in found]
    if missing or not measured:
        raise ValueError(
            f"data lacks {listing(missing or law.measured)}, and has {listing(columns)}. "
            "Add or rename those columns."
        )
    own = check_parameters(per_run or law.per_run, law.parameters, "per_run")
    return Reading(replace(law, measured=measured, per_run=own), found, [])


def check_parameters(given: Any, parameters: Sequence[str], argument: str) -> tuple[str, ...]:
    """Return one name or several, after checking that each is a parameter."""
    names = (given,) if isinstance(given, str) else tuple(map(str, given))
    for key in names:
        if key not in parameters:
            raise ValueError(
                f"{argument} names {key!r}, which is no parameter. "
                f"Choose from {listing(parameters) or 'none'}."
            )
    return tuple(key for key in parameters if key in names)


def _statements(parser: Parser) -> Iterator[_Statement]:
    while True:
        while parser.take(";", "\n"):
            pass
        if parser.next.kind == "end":
            return
        left = parser.expect("name", 'a statement such as "x\' = -k*x"')
        if parser.next.kind == "/":
            variable = left.text.removeprefix("d") or "x"
            parser.fail(left, f'write a derivative with a prime, as in "{variable}\' =".')
        if is_start := bool(parser.take("(")):
            zero = parser.take("number")
            if zero is None or float(zero.text):
                parser.fail(
                    zero or parser.next,
                    f"a start is written '{left.text}(0) =', whatever the first time of the data.",
                )
            parser.expect(")", "')'")
        parser.expect("=", "'='")
        right = parser.sum()
        if parser.next.kind not in (";", "\n", "end"):
            parser.unexpected("an operator, or the end of the statement")
        yield _Statement(left, is_start, right)


def _sorted(
    parser: Parser,
) -> tuple[dict[str, int], dict[str, Expression], dict[str, Expression], dict[str, Expression]]:
    """The orders, rates, shorthands and starts."""
    orders: dict[str, int] = {}
    rates, shorthands, starts = (dict[str, Expression]() for _ in range(3))
    for left, is_start, right in _statements(parser):
        variable = left.text.rstrip("'")
        order = len(left.text) - len(variable)
        if variable in (TIME, ""):
            parser.fail(left, f"{TIME!r} is time, and cannot be defined. Use another name.")
        if is_start:
            if left.text in starts:
                parser.fail(left, f"{left.text} has two starts. Remove one.")
            starts[left.text] = right
        elif variable in orders or variable in shorthands:
            both = "laws" if order and variable in orders else "definitions"
            parser.fail(left, f"{variable} has two {both}. Remove one, or rename it.")
        elif order > MAX_ORDER:
            parser.fail(left, f"the highest order is {MAX_ORDER}. Name a derivative as a state.")
        elif order:
            orders[variable], rates[variable] = order, right
        else:
            shorthands[variable] = right
    if not orders:
        raise ValueError(f'{ARGUMENT} has no law. Write one with a prime, as in "x\' = -k*x".')
    return orders, rates, shorthands, starts


def _is_near(key: str, column: str, *, any_length: bool) -> bool:
    """Do they differ in case alone, or in one letter that is changed, added or out of place?"""
    a, b = sorted((key, split_unit(column)[0]), key=len)
    if len(b) < 3 and not any_length:  # short symbols, such as k and K, are all alike
        return False
    i = next((i for i, (p, q) in enumerate(zip(a, b, strict=False)) if p != q), len(a))
    swapped = a[:i] + a[i : i + 2][::-1] + a[i + 2 :]
    return a.lower() == b.lower() or b[i + 1 :] in (a[i:], a[i + 1 :]) or swapped == b
