"""The part of the data that the workbench's controls ask for, with the code that cuts it out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcutools.data import Trajectories
from pcutools.model._history import even_step
from pcutools.widgets._code import Script, call, literal
from pcutools.widgets._selection import Request
from pcutools.widgets._symbols import renamed


class Prepared(NamedTuple):
    """`script` leaves `data` in the variable ``data``. `note` says what was done unasked."""

    data: Trajectories
    script: Script
    inputs: list[str]
    note: str = ""


def prepare(data: Trajectories, script: Script, request: Request) -> Prepared:
    """Select, crop, resample and rename."""
    if not request.variables:
        raise ValueError("Under variables=, choose at least one column that is not an input.")
    names = [n for n in data.names if n in request.variables or n in request.inputs]
    if tuple(names) != data.names:
        data = data.select(names)
        script = script.then(f"data = {call('data.select', literal(names))}")
    if (request.start, request.stop) != (None, None):
        data = data.crop(request.start, request.stop)
        script = script.then(f"data = {call('data.crop', start=request.start, stop=request.stop)}")
    step, note = _step(data, request)
    if step is not None:
        data = data.resample(dt=step)
        script = script.then(f"data = {call('data.resample', dt=step)}")
    if (symbols := renamed(names, request.symbols)) != names:
        data = Trajectories(data, names=symbols)
        script = script.then(f"data = {call('pcu.Trajectories', 'data', names=symbols)}")
    inputs = [dict(zip(names, symbols, strict=True)).get(name, name) for name in request.inputs]
    return Prepared(data, script, inputs, note)


def _step(data: Trajectories, request: Request) -> tuple[float | None, str]:
    """The step to resample to, if one is asked for or a map needs one."""
    if request.step:
        try:
            step = float(request.step.replace(",", "."))
        except ValueError:
            step = np.nan
        if data.times is None:
            raise ValueError("step= needs times. Choose time=, or give dt=.")
        longest = min(map(np.ptp, data.times))
        if not 0 < step <= longest:
            raise ValueError(
                f"step= must be a time above 0 and up to {longest:g}, got {request.step!r}."
            )
        return step, ""
    try:
        even_step(data.times if request.law == "map" else None, "data")
    except ValueError:
        steps = np.concatenate([np.diff(t) for t in data.times or ()])
        if steps.any():
            step = float(f"{np.median(steps[steps > 0]):.3g}")
            return step, f"A map needs even steps, so the data was resampled with step={step:g}."
    return None, ""
