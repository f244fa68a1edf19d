"""Read a measurement from a file."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ._blocks import choose_blocks
from ._frames import RUN_COLUMN
from ._labels import listing, split_tag
from ._long import drop_untimed, note_short_columns, split_rows, spread
from ._roles import choose_clock, read_variables
from ._sources import open_source, open_table, source_name
from ._table import Column, Table, find_column, parse_table
from ._trajectories import Trajectories

Key = str | int


def read(
    source: Any,
    *,
    time: Key | Sequence[Key] | None = None,
    columns: Key | Sequence[Key] | None = None,
    group: Key | Sequence[Key] | None = None,
    dt: float | None = None,
    sheet: Key | Sequence[Key] | None = None,
    variable: Key | None = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
) -> Trajectories:
    """Read a CSV, TSV or text table, an Excel workbook or a phyphox zip.

    The separator, the decimal mark, the header and the time column are found from the content.
    Where a file can be read in two ways, the error lists what was found and the option that
    settles it. Names stay as they are in the file, and the units in them are put in ``units``.

    A column is given by its name, with or without its unit, or by its position from 0.

    Parameters
    ----------
    source : path, bytes, memoryview or open file, or a list of these
        Up to 512 MiB each, also when unzipped. A list gives several runs.
    time : column, list of columns or "all", optional
        The time column. Of runs that lie side by side, the time columns of those to read.
    columns : column or list of columns, optional
        The variables. By default, every column of numbers.
    group : column or list of columns, optional
        The columns that split a long table into runs.
    dt : float, optional
        The step between rows. It replaces any time column.
    sheet : str, int or list, optional
        The sheet of a workbook or the file in a zip. A list gives several runs.
    variable : column, optional
        In a table with one value per row, the column that says which quantity it is.
    header : int, optional
        The line that has the names, counting from 1, or 0 if there is none.
    sep : str, optional
        The character between columns; a space stands for any white space.
    decimal : {".", ","}, optional
    date_format : str, optional
        The ``strptime`` format of the time column, such as ``"%d/%m/%Y"``.
    encoding : str, optional
        Needed for names that are not in UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    Trajectories
        Without a time column and without ``dt``, its ``times`` is None.

    Warns
    -----
    UserWarning
        When time stamps repeat, or a column or a line is left out.

    Examples
    --------
    >>> data = read(b"Zeit t / s;Weg s / m\\n0;1,5\\n0,1;1,25\\n")
    >>> data.names, data.units
    (('Weg s / m',), {'Weg s / m': 'm', 't': 's'})
    """
    _check_options(time, dt, header, sep, decimal)
    choice = _Choice(_as_list(columns), _as_list(group), variable, dt, date_format)
    if not _as_list(source):
        raise ValueError("source is empty. Pass a path, bytes or an open file.")
    parts = []
    for file in _as_list(source):
        name = source_name(file)
        try:
            with open_source(file) as stream:
                for page in _as_list(sheet) or [None]:
                    text, fixed = open_table(stream, page, encoding)
                    table = parse_table(text, fixed or sep, decimal, header)
                    parts += _read_table(table, time, choice)
                    for note in dict.fromkeys(table.notes):
                        warnings.warn(f"{name}: {note}", stacklevel=2)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return parts[0] if len(parts) == 1 else Trajectories(parts)


@dataclass
class _Choice:
    columns: list[Key]
    group: list[Key]
    variable: Key | None
    dt: float | None
    date_format: str | None


def _as_list(option: Any) -> list[Any]:
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple | range | pd.Index) else [option]


def _check_options(time: Any, dt: Any, header: Any, sep: Any, decimal: Any) -> None:
    if dt is not None and not (isinstance(dt, Real) and 0 < float(dt) < np.inf):
        raise ValueError(f"dt must be a positive, finite number, but is {dt!r}.")
    if header is not None and not (isinstance(header, int) and header >= 0):
        raise ValueError(f"header must be a line's number, or 0 for none, but is {header!r}.")
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep not in '"\r\n'):
        raise ValueError(f"sep must be one character, such as ';', but is {sep!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', but is {decimal!r}.")
    if isinstance(time, float):
        raise ValueError(f"time must name a column, but is {time!r}. Pass a step as dt={time!r}.")


def _read_table(table: Table, time: Any, choice: _Choice) -> list[Trajectories]:
    blocks = choose_blocks(table.columns, time, choice.columns)
    if not blocks:
        return [_read_columns(table.columns, table, time, choice)]
    parts = []
    for block in blocks:
        last = max(column.cells.last_valid_index() or 0 for column in block)
        for column in block:
            column.cells = column.cells.loc[:last]
            if len(blocks) > 1:
                column.label = split_tag(column.label)[0]
        parts.append(_read_columns(block, table, block[0].position, choice))
    return parts


def _read_columns(columns: list[Column], table: Table, time: Any, choice: _Choice) -> Trajectories:
    group = choice.group or [c.position for c in columns if c.label == RUN_COLUMN]
    labels = [find_column(columns, key, "group") for key in group]
    wanted = [find_column(columns, key, "columns") for key in choice.columns]
    variable = None
    if choice.variable is not None:
        variable = find_column(columns, choice.variable, "variable")
    free = [column for column in columns if column not in labels and column is not variable]
    clock = choose_clock(
        free, table, time=time, timed=choice.dt is not None, date_format=choice.date_format
    )
    spare = [column for column in free if column not in clock.columns]
    wanted = [column for column in wanted if column in free and column is not clock.used]
    if choice.columns and not wanted:
        raise ValueError("columns: choose at least one column that is neither time nor a group.")
    unit_columns = [c for c in spare if c.name.lower().endswith(" unit")]
    candidates = wanted or [column for column in spare if column not in unit_columns]
    variables = read_variables(candidates, table, requested=bool(wanted))

    names = [column.name for column in variables]
    counts = Counter(names)
    if repeated := [column for column in variables if counts[column.name] > 1]:
        raise ValueError(
            f"the columns at positions {listing(column.position for column in repeated)} share "
            f"names such as {repeated[0].name!r}. Rename them, or choose by position with columns=."
        )
    values = pd.concat([numbers.values for numbers in variables.values()], axis=1, keys=names)
    units = {c.name: unit for c, numbers in variables.items() if (unit := numbers.unit or c.unit)}
    stamps = clock.stamps
    if stamps is not None:
        values, stamps = drop_untimed(values, stamps)
    elif table.blank:
        table.notes.append(
            f"skipped {len(table.blank)} empty line(s), first line {table.blank[0]}. If they "
            "stand for missing samples, write NaN there."
        )
    if variable is not None:
        values, stamps = spread(values, stamps, variable, labels)
        units = _stated_units(variable, unit_columns)
    if not wanted:
        note_short_columns(values, table.notes)
    if clock.unit:
        units["t"] = clock.unit
    runs = split_rows(values, stamps, labels=labels, spare=spare, notes=table.notes)
    return Trajectories(
        [own.to_numpy() for own, _ in runs],
        choice.dt if stamps is None else [times for _, times in runs],
        names=list(values.columns),
        units=units,
    )


def _stated_units(variable: Column, unit_columns: list[Column]) -> dict[str, str]:
    """Return each quantity's unit, from a column such as ``Observable unit``."""
    for column in unit_columns:
        if column.name.lower() == f"{variable.name} unit".lower():
            pairs = column.cells.groupby(variable.cells).first().dropna()
            return {str(name): str(unit) for name, unit in pairs.items()}
    return {}
