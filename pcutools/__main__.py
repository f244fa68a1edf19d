"""Print the equations behind the measurements in a file, or fit your own to them."""

import argparse
import io
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import pcutools
from pcutools.data._inspect import Options
from pcutools.data._read import read_files

_READ_OPTIONS: dict[str, dict[str, Any]] = {
    "time": {"nargs": "+", "help": "the time column; for runs side by side, several or 'all'"},
    "columns": {"nargs": "+", "help": "the variables (default: every column of numbers)"},
    "group": {"nargs": "+", "help": "the columns that split a long table into runs"},
    "dt": {"type": float, "help": "the step between rows, in place of a time column"},
    "sheet": {"nargs": "+", "help": "the sheets of a workbook, or the files in a zip"},
    "variable": {"help": "the column that says which quantity each row holds"},
    "header": {"type": int, "help": "the line with the names, from 1; 0 if there is none"},
    "sep": {"type": lambda text: text.replace("\\t", "\t"), "help": "the separator, or \\t"},
    "decimal": {"type": str, "help": "the decimal mark: . or ,"},
    "date_format": {"type": str, "help": "the form of dates, such as %%d/%%m/%%Y"},
    "encoding": {"type": str, "help": "the text encoding, if not UTF-8, UTF-16 or Windows-1252"},
}


def _name_or_position(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m pcutools",
        description=__doc__,
        epilog="Put the files first. A column is a name, or a position counted from 0.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="a table of measurements")
    for name, settings in _READ_OPTIONS.items():
        settings = {"type": _name_or_position, **settings}
        parser.add_argument(f"--{name.replace('_', '-')}", **settings)
    parser.add_argument("--inputs", nargs="+", help="columns that get no equation; t is time")
    parser.add_argument("--order", type=int, help="1, 2 or 3; by default the data decides")
    parser.add_argument("--fit", metavar="TEXT", help='equations to fit, such as "x\' = -k*x"')
    parser.add_argument("--per-run", nargs="+", help="with --fit: parameters that differ by run")
    parser.add_argument("--noise", help="with --fit: white, relative, coloured or process")
    parser.add_argument("--latex", action="store_true", help="print LaTeX instead of text")
    return parser


def _report(kind: str, message: object) -> None:
    """Print a message on one line, with Python's keywords spelled as command-line options."""

    def as_flag(match: re.Match[str]) -> str:
        values = re.findall(r"'[^']*'|\d+", match[2] or "")
        return " ".join([f"--{match[1].replace('_', '-')}", *values])

    keywords = "|".join([*_READ_OPTIONS, "inputs", "order"])
    pattern = rf"\b({keywords})=('[^']*'|\[(?:'[^']*'|[, \d])*\]|\d+)?"
    # The last two lines may be a line of the user's equations, and a mark that points into it.
    text, place = re.split(r"(?=\n.*\n +\^+\Z|\Z)", str(message), maxsplit=1)
    text = re.sub(r"\s*\n\s*", " ", re.sub(pattern, as_flag, text))
    print(f"{kind}: {text}{place}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.fit is None and (given.per_run or given.noise):
        parser.error("--per-run and --noise need --fit")
    if given.fit is not None and given.order is not None:
        parser.error("--order does not go with --fit, whose equations state their own")
    options = {name: getattr(given, name) for name in _READ_OPTIONS}
    if given.time and len(given.time) == 1:
        options["time"] = given.time[0]
    if given.columns:
        options["columns"] = given.columns + [
            name for name in given.inputs or () if name not in ("t", *given.columns)
        ]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            data = read_files(given.files, Options(**options, for_fit=True))
            if data.times is None:
                raise ValueError(
                    f"no column is named like time in {', '.join(map(repr, data.names))}. Name "
                    "the time column with time=, or give the step with dt=."
                )
            if given.fit is None:
                order = {} if given.order is None else {"order": given.order}
                model = pcutools.discover(data, inputs=given.inputs, **order)
            else:
                own: dict[str, Any] = {
                    "per_run": given.per_run or (),
                    "noise": given.noise or "auto",
                }
                model = pcutools.fit(data, given.fit, inputs=given.inputs, **own)
    except (ValueError, TypeError, OSError) as error:
        _report("error", error)
        return 1
    except KeyboardInterrupt:
        return 130
    if given.latex and model.status != "found":
        _report("warning", f"the fit's status is {model.status!r}. Omit --latex to see why.")
    print(model.to_latex() if given.latex else model)
    if given.latex and given.fit:
        print(f"\n{model.to_latex_table()}")
    return 0


if __name__ == "__main__":
    # Windows would write redirected output in a code page that lacks Greek letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.exit(main())
