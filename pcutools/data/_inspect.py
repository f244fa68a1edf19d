"""Reading a file in two steps, for a person who chooses among its columns."""

from typing import Any

from ._read import _as_list, _check_options, _Choice, _read_table
from ._sources import open_source, open_table
from ._table import Table, parse_table
from ._trajectories import Trajectories


def open_file(source: Any, options: dict[str, Any]) -> Table:
    """Split one file into its columns. `options` are those of `read`."""
    time, dt, header, sep, decimal = map(options.get, ("time", "dt", "header", "sep", "decimal"))
    _check_options(time, dt, header, sep, decimal)
    with open_source(source) as stream:
        text, fixed = open_table(stream, options.get("sheet"), options.get("encoding"))
        return parse_table(text, fixed or sep, decimal, header)


def read_opened(table: Table, options: dict[str, Any]) -> tuple[Trajectories, list[str]]:
    """Return what `read` does, and the notes that it would give as warnings."""
    choice = _Choice(
        _as_list(options.get("columns")),
        _as_list(options.get("group")),
        *map(options.get, ("variable", "dt", "date_format")),
    )
    parts = _read_table(table, options.get("time"), choice)
    return parts[0] if len(parts) == 1 else Trajectories(parts), list(dict.fromkeys(table.notes))
