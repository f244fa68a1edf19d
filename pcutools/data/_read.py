"""Read a measurement from a file."""

import warnings
from collections.abc import Sequence
from typing import Any

from ._inspect import Key, Options, as_list, open_tables, read_table
from ._sources import source_name
from ._trajectories import Trajectories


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
    """Read a CSV, TSV or text table, a workbook, a zip, or a file of arrays.

    Text may be gzipped. Parquet, ``.npy``, ``.npz`` and ``.mat`` files are read too.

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
        The sheet of a workbook, the file in a zip, or the array in a ``.npz`` or ``.mat`` file.
        A list gives several runs.
    variable : column, optional
        In a table with one value per row, the column that says which quantity it is.
    header : int, optional
        The line that has the names, counting from 1, or 0 if there is none.
    sep : str, optional
        The character between columns; a space stands for any white space.
    decimal : {".", ","}, optional
    date_format : str, optional
        The ``strptime`` format of the time column, such as ``"%d/%m/%Y"``, or ``"number"`` for
        plain numbers that look like a clock.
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
    options = Options(
        time, columns, group, dt, sheet, variable, header, sep, decimal, date_format, encoding
    )
    return read_files(source, options)


def read_files(source: Any, options: Options) -> Trajectories:
    """Do the work of `read`."""
    if not as_list(source):
        raise ValueError("source is empty. Pass a path, bytes or an open file.")
    parts = []
    for file in as_list(source):
        name = source_name(file)
        try:
            for table in open_tables(file, options):
                parts.append(read_table(table, options))
                for note in dict.fromkeys(table.notes):
                    warnings.warn(f"{name}: {note}", stacklevel=3)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return parts[0] if len(parts) == 1 else Trajectories(parts)
