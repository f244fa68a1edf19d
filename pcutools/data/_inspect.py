"""The two steps of reading a file: into columns, and from the chosen columns into runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from . import _limits
from ._assemble import attach_times
from ._blocks import choose_blocks
from ._frames import RUN_COLUMN
from ._labels import is_clock, listing, split_tag
from ._layout import Layout
from ._long import drop_untimed, note_short_columns, split_rows, spread
from ._roles import INDEX_LABELS, choose_clock, read_variables
from ._runs import Run
from ._sources import open_source, open_table
from ._table import Column, Table, find_column, parse_table, read_layout
from ._trajectories import Trajectories, from_runs

Key = str | int


@dataclass
class Options:
    """The options of `read`. With `for_fit`, more variables than a fit takes are refused early."""

    time: Any = None
    columns: Any = None
    group: Any = None
    dt: float | None = None
    sheet: Any = None
    variable: Key | None = None
    header: int | None = None
    sep: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    for_fit: bool = False

    def __post_init__(self) -> None:
        self.columns, self.group = as_list(self.columns), as_list(self.group)
        time, dt, header, sep, decimal = self.time, self.dt, self.header, self.sep, self.decimal
        if dt is not None and not (isinstance(dt, Real) and 0 < float(dt) < np.inf):
            raise ValueError(f"dt must be a positive, finite number, but is {dt!r}.")
        if header is not None and not (isinstance(header, int) and header >= 0):
            raise ValueError(f"header must be a line's number, or 0 for none, but is {header!r}.")
        if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep not in '"\r\n'):
            raise ValueError(f"sep must be one character, such as ';', but is {sep!r}.")
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', but is {decimal!r}.")
        if isinstance(time, float):
            raise ValueError(
                f"time must name a column, but is {time!r}. Pass a step as dt={time!r}."
            )


def as_list(option: Any) -> list[Any]:
    """Return none, one or several values as a list."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple | range | pd.Index) else [option]


def open_file(source: Any, options: dict[str, Any]) -> Table:
    """Split one file into its columns, for a person to choose among. `options` are `read`'s."""
    table, *others = open_tables(source, Options(**options))
    if others:
        raise ValueError("sheet must name one table here.")
    return table


def read_opened(table: Table, options: dict[str, Any]) -> tuple[Trajectories, list[str]]:
    """Return what `read` does, and the notes that it would give as warnings."""
    return read_table(table, Options(**options)), list(dict.fromkeys(table.notes))


def open_tables(source: Any, options: Options) -> Iterator[Table]:
    """Yield the columns of each chosen sheet."""
    with open_source(source) as stream:
        for sheet in as_list(options.sheet) or [None]:
            text, fixed = open_table(stream, sheet, options.encoding)
            layout = read_layout(text, fixed or options.sep, options.decimal, options.header)
            if options.for_fit:
                _check_variables(layout, options)
            yield parse_table(text, layout, dates=options.date_format is None)


def _check_variables(layout: Layout, options: Options) -> None:
    """Count the columns that are sure to become variables, from the first lines alone."""
    if options.columns or layout.width <= _limits.MAX_VARIABLES:
        return
    labels = dict(enumerate(layout.labels or ()))
    clocks = {position for position, label in labels.items() if is_clock(label)}
    if len(clocks) > 2:
        return  # runs side by side
    spare = {position for position, label in labels.items() if label in (RUN_COLUMN, *INDEX_LABELS)}
    count = len(layout.numbers - clocks - spare) - len(options.group) - len(as_list(options.time))
    if count > _limits.MAX_VARIABLES:
        raise ValueError(
            f"has {count} variables, and the limit is {_limits.MAX_VARIABLES}. Rows must be "
            "samples and columns variables. Choose among them when reading it, with columns=."
        )


def read_table(table: Table, options: Options) -> Trajectories:
    """Turn a table's columns into runs."""
    blocks = choose_blocks(table.columns, options.time, options.columns)
    if not blocks:
        return _read_columns(table.columns, table, options.time, options)
    parts = []
    for block in blocks:
        last = max(column.cells.last_valid_index() or 0 for column in block)
        for column in block:
            column.cells = column.cells.loc[:last]
            if len(blocks) > 1:
                column.label = split_tag(column.label)[0]
        parts.append(_read_columns(block, table, block[0].position, options))
    return parts[0] if len(parts) == 1 else Trajectories(parts)


def _read_columns(columns: list[Column], table: Table, time: Any, options: Options) -> Trajectories:
    group = options.group or [c.position for c in columns if c.label == RUN_COLUMN]
    labels = [find_column(columns, key, "group") for key in group]
    wanted = [find_column(columns, key, "columns") for key in options.columns]
    variable = None
    if options.variable is not None:
        variable = find_column(columns, options.variable, "variable")
    free = [column for column in columns if column not in labels and column is not variable]
    clock = choose_clock(
        free, table, time=time, timed=options.dt is not None, date_format=options.date_format
    )
    spare = [column for column in free if column not in clock.columns]
    wanted = [column for column in wanted if column in free and column is not clock.used]
    if options.columns and not wanted:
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
    stacked = np.column_stack([numbers.values.to_numpy() for numbers in variables.values()])
    values = pd.DataFrame(stacked, next(iter(variables)).cells.index, names, copy=False)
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
    parts = split_rows(values, stamps, labels=labels, spare=spare, notes=table.notes)
    # These arrays are nobody else's, so they are spared the copy that the constructor makes.
    runs = [Run(np.ascontiguousarray(own), times, units=units) for own, times in parts]
    attach_times(runs, options.dt if stamps is None else None)
    return from_runs(runs, tuple(values.columns))


def _stated_units(variable: Column, unit_columns: list[Column]) -> dict[str, str]:
    """Return each quantity's unit, from a column such as ``Observable unit``."""
    for column in unit_columns:
        if column.name.lower() == f"{variable.name} unit".lower():
            pairs = column.cells.groupby(variable.cells).first().dropna()
            return {str(name): str(unit) for name, unit in pairs.items()}
    return {}
