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
from ._layout import find_layout
from ._long import drop_untimed, find_replicates, note_short_columns, split_rows, spread
from ._parquet import is_parquet, parquet_frame
from ._roles import INDEX_LABELS, choose_clock, read_variables
from ._runs import Run
from ._sources import read_source, table_text
from ._table import Column, Table, find_column, frame_table, parse_table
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
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"encoding={self.encoding!r} is unknown. Try one such as 'cp1251'."
            ) from None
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
    content = read_source(source)
    if is_parquet(content):
        if options.sheet is not None:
            raise ValueError(
                f"sheet={options.sheet!r} is not there, as this is one table. Omit it."
            )
        table = frame_table(parquet_frame(content))
        numbers = {column.position for column in table.columns if column.cells.dtype.kind in "iuf"}
        _check_variables([column.label for column in table.columns], numbers, options)
        yield table
        return
    sheets = as_list(options.sheet) or [None]
    texts = [table_text(content, sheet, options.encoding) for sheet in sheets]
    del content  # as large as the text, and needed no longer
    for text, fixed in texts:
        layout = find_layout(text, fixed or options.sep, options.decimal, options.header)
        _check_variables(layout.labels or [], layout.numbers, options)
        yield parse_table(text, layout, dates=options.date_format is None)


def _check_variables(labels: list[str], numbers: set[int], options: Options) -> None:
    """Count the columns that are sure to become variables, from the first lines alone."""
    if not options.for_fit or options.columns or len(numbers) <= _limits.MAX_VARIABLES:
        return
    clocks = {position for position, label in enumerate(labels) if is_clock(label)}
    if len(clocks) > 2:
        return  # runs side by side
    spare = {i for i, label in enumerate(labels) if label in (RUN_COLUMN, *INDEX_LABELS)}
    count = len(numbers - clocks - spare) - len(options.group) - len(as_list(options.time))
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
    replicates = find_replicates(spare, clock.stamps, [*labels, *as_list(variable)])
    spare = [column for column in spare if column is not replicates]
    unit_columns = [c for c in spare if c.name.lower().endswith(" unit")]
    candidates = wanted or [column for column in spare if column not in unit_columns]
    variables = read_variables(candidates, table, requested=bool(wanted))

    names = [column.name for column in variables]
    counts = Counter(names)
    if wanted:
        names = [c.name if counts[c.name] == 1 else f"{c.name} #{c.position}" for c in variables]
    elif repeated := [column for column in variables if counts[column.name] > 1]:
        raise ValueError(
            f"the columns at positions {listing(column.position for column in repeated)} share "
            f"names such as {repeated[0].name!r}. Rename them, or choose by position with columns=."
        )
    stacked = np.column_stack([numbers.values.to_numpy() for numbers in variables.values()])
    values = pd.DataFrame(stacked, next(iter(variables)).cells.index, names, copy=False)
    stated = [numbers.unit or column.unit for column, numbers in variables.items()]
    units = {name: unit for name, unit in zip(names, stated, strict=True) if unit}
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
    parts = split_rows(
        values,
        stamps,
        labels=labels,
        spare=spare,
        notes=table.notes,
        replicated=replicates is not None,
        chosen=bool(wanted),
    )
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
