"""The rows above a table's numbers: names, units below them, and groups above them."""

import re
from itertools import zip_longest

from ._labels import TIME_UNIT, is_clock
from ._lines import WHITESPACE, Line

_BASE_UNIT = r"(?:[kmcµμun]?(?:m|s|g|V|A|N|Pa|Hz|J|W|K|L|rad|mol)|°C?|deg|%)(?:\^?-?\d|[²³])?"
# Oscilloscopes spell their units out, and give "Sequence" as that of a sample's number.
_SPELLED = r"(?i:(?:second|volt|amp|ampere|watt)s?|sequence)"
_UNIT = re.compile(
    rf"[(\[].*[)\]]|{TIME_UNIT}|{_SPELLED}|(?:1/)?{_BASE_UNIT}(?:[/*· ]{_BASE_UNIT})*"
)
NO_UNIT = "1"


def find_header(lines: list[Line], numeric: set[int]) -> Line | None:
    """Return the line of names nearest above the data."""
    first = next((i for i, line in enumerate(lines) if line.is_data(numeric)), len(lines))
    above = [line for line in lines[:first] if _is_header(line, numeric)]
    above = [line for line in above if not line.commented] or above
    if above:
        return _above_units(above[-1], lines, numeric) or above[-1]
    if first + 1 < len(lines) and _is_numbering(lines[first], lines[first + 1]):
        return lines[first]
    # Settings such as "Rate,100" pass for data, so the header may still follow.
    for line, following in zip(lines[first : first + 40], lines[first + 1 :], strict=False):
        if not line.commented and _is_header(line, numeric) and following.is_data(numeric):
            return _above_units(line, lines, numeric) or line
    return None


def is_units(line: Line, numeric: set[int]) -> bool:
    """Say whether a line gives units, among which ``1`` and ``-`` stand for none."""
    cells = [line.cells[column] for column in line.texts & numeric]
    numbers = {line.cells[column] for column in line.values & numeric}
    return any(map(_UNIT.fullmatch, cells)) and numbers <= {NO_UNIT} and "t" not in cells


def read_header(
    names: Line, units: Line | None, lines: list[Line], width: int
) -> tuple[list[str], list[str]]:
    """Return the columns' labels, and the cells of the row of units."""
    labels = _labels(names, width)
    stated = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in units.cells] if units else []
    if not any(map(is_clock, labels)):
        # A channel's bare number would read as a constant in an equation.
        labels = [
            f"{unit} {label}" if label.isdecimal() and unit else label
            for label, unit in zip_longest(labels, stated[: len(labels)], fillvalue="")
        ]
    groups = _before(names, lines)
    return (_grouped(labels, groups) if groups else labels), stated


def _before(line: Line, lines: list[Line]) -> Line | None:
    """Return the line just above. Names that repeat need it, and look past empty lines."""
    named = [cell for cell in line.cells if cell]
    nearest = 0 if len(set(named)) < len(named) else line.number - 1
    return next((other for other in lines[::-1] if nearest <= other.number < line.number), None)


def _above_units(lower: Line, lines: list[Line], numeric: set[int]) -> Line | None:
    """Return the line of names above `lower`, if that is one of units."""
    upper = _before(lower, lines)
    if not upper or upper.commented != lower.commented or not is_units(lower, numeric):
        return None
    # Channels may go by their numbers, as in x-axis,1,2. But "Flask,2" above "day,N" is a title.
    channels = {
        column
        for column in upper.values & lower.texts
        if re.fullmatch(r"\d\d?", upper.cells[column])
        and (re.fullmatch(_SPELLED, unit := lower.cells[column]) or lower.cells.count(unit) > 1)
    }
    if not _is_header(upper, numeric) and not (upper.texts and numeric <= upper.texts | channels):
        return None
    clocks = [column for column in upper.texts & lower.texts if is_clock(upper.cells[column])]
    cells = [lower.cells[column] for column in clocks or lower.texts & numeric]
    return upper if all(map(_UNIT.fullmatch, cells)) else None


def _grouped(labels: list[str], groups: Line) -> list[str]:
    """Tell repeated names apart by the row above, in which a group spans the empty cells."""
    named = [label for label in labels if label]
    if len(set(named)) == len(named) or sum(map(is_clock, named)) > 1:  # or runs side by side
        return labels
    joined, group = [], ""
    for label, above in zip_longest(labels, groups.cells[: len(labels)]):
        group = above or group
        joined.append(f"{group}: {label}" if group and label and not is_clock(label) else label)
    return joined if len(set(joined) - {""}) == len(named) else labels


def _is_header(line: Line, numeric: set[int]) -> bool:
    named = line.texts & numeric
    if line.sep == WHITESPACE and line.commented and len(line.cells) != max(numeric) + 1:
        return False
    if any(is_clock(line.cells[column]) for column in named):
        # Beside a clock, names may be numbers, such as wavelengths.
        named |= line.values & numeric
    if named and not line.cells[0]:
        named |= {0} & numeric
    return 2 * len(named) > len(numeric) and bool(line.texts & numeric) and not _is_dirty(line)


def _is_dirty(line: Line) -> bool:
    """Tell a row of badly written numbers from a row of names."""
    return not any(re.match(r"\W*[^\W\d]", line.cells[column]) for column in line.texts)


def _is_numbering(line: Line, following: Line) -> bool:
    """Recognise the header 0,1,2 that pandas writes above unnamed columns of decimals."""
    cells = line.cells if line.cells[0] else line.cells[1:]
    counted = len(cells) > 1 and cells == [str(column) for column in range(len(cells))]
    return counted and all("." in cell for cell in following.cells[-len(cells) :])


def _labels(names: Line, width: int) -> list[str]:
    if names.sep != WHITESPACE or len(names.cells) == width:
        return names.cells
    spaced = re.split(r"\s{2,}|\t", names.text.lstrip("#%").strip())
    if len(spaced) != width:
        raise ValueError(
            f"line {names.number} has {len(names.cells)} names for {width} columns. Put quotes "
            "around names that contain spaces, or ignore that line with header=0."
        )
    return spaced
