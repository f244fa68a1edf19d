"""Checking the settings of a search, and showing its progress."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any

import torch

from pcutools.adam import Adam
from pcutools.data._limits import MAX_VARIABLES
from pcutools.discovery._constraints import make_rules
from pcutools.discovery._progress import progress_bar
from pcutools.discovery._task import Task
from pcutools.search._devices import checked_device


def adam_settings(method: str | Adam) -> Adam | None:
    """The settings that `method` stands for, or None for the search."""
    if isinstance(method, Adam):
        return method
    if method not in ("search", "adam"):
        raise ValueError(f"method must be 'search', 'adam' or an Adam(...), got {method!r}.")
    return Adam() if method == "adam" else None


@contextmanager
def searching(
    equations: Sequence[str],
    columns: Sequence[str],
    *,
    constraints: Any,
    n_units: int | None,
    factors: str,
    method: str | Adam,
    device: str | torch.device,
    seed: int,
    progress: bool = True,
) -> Iterator[Task]:
    """Yield the task for these settings. Work that lasts gets a progress bar."""
    if factors not in ("auto", "power"):
        raise ValueError(f"factors must be 'auto' or 'power', got {factors!r}.")
    adam = adam_settings(method)
    if n_units is not None and not (isinstance(n_units, Integral) and n_units > 0):
        raise ValueError(f"n_units must be a positive whole number or None, got {n_units!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"seed must be a whole number of at least 0, got {seed!r}.")
    if len(columns) > MAX_VARIABLES:
        raise ValueError(
            f"data has {len(columns)} variables, and the limit is {MAX_VARIABLES}. "
            "Rows must be samples and columns variables: if they are not, transpose it."
        )
    doing = "Searching" if adam is None else "Training"
    with progress_bar(doing, shown=progress) as tick, torch.inference_mode():
        rules = partial(
            make_rules,
            constraints,
            n_units,
            equations=equations,
            columns=columns,
            shapes=factors == "auto",
        )
        yield Task(
            rules, checked_device(device), seed, tick, adam, factors == "auto", bool(constraints)
        )
