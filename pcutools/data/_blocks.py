"""Runs that a file holds side by side, each with a time column of its own."""

from collections import Counter
from typing import Any

from ._labels import listing, split_tag
from ._table import Column, find_column


def choose_blocks(columns: list[Column], time: Any, wanted: list[Any]) -> list[list[Column]]:
    """Return the columns of each chosen run, clock first. A usual table has no such blocks."""
    blocks = _blocks(columns)
    if not blocks:
        return []
    if time == "all":
        return blocks
    if time is None:
        names = [[column.name for column in block] for block in blocks]
        holding = [b for b, own in zip(blocks, names, strict=True) if set(wanted) <= set(own)]
        if len(holding) == 1:
            return holding
        clocks = [own[0] for own in names]
        example = clocks[0] if len(set(clocks)) == len(clocks) else blocks[0][0].position
        raise ValueError(
            f"holds {len(blocks)} runs side by side, with the time columns {listing(clocks, 16)} "
            f"at positions {listing((block[0].position for block in blocks), 16)}. The first run "
            f"has {listing(names[0][1:])}. Choose one run, as in time={example!r}, several with "
            "a list, or time='all'."
        )
    chosen = []
    for key in time if isinstance(time, list | tuple) else [time]:
        clock = find_column([block[0] for block in blocks], key, "time")
        chosen += [block for block in blocks if block[0] is clock]
    return chosen


def _blocks(columns: list[Column]) -> list[list[Column]]:
    stems = Counter(split_tag(c.label)[0] for c in columns if c.is_clock and c.label)
    stem, count = max(stems.items(), key=lambda item: item[1], default=("", 0))
    if count < 2:
        return []
    clocks = [column for column in columns if split_tag(column.label)[0] == stem]
    by_tag = {split_tag(clock.label)[1]: [clock] for clock in clocks}
    blocks = [[clock] for clock in clocks] if len(by_tag) < count else list(by_tag.values())
    nearest = blocks[0]
    for column in columns:
        if column in clocks:
            nearest = blocks[clocks.index(column)]
        elif len(by_tag) == count:
            by_tag.get(split_tag(column.label)[1], nearest).append(column)
        else:
            nearest.append(column)
    return blocks
