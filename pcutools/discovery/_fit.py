"""Fitting a written model to a recording."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from pcutools.data import Trajectories, as_trajectories
from pcutools.data._labels import listing
from pcutools.discovery._inputs import with_inputs
from pcutools.discovery._progress import progress_bar
from pcutools.discovery._report import misfit_notes, report_of
from pcutools.estimation import Estimate
from pcutools.estimation._adequacy import adequacy
from pcutools.estimation._estimator import KINDS, Fit, estimate
from pcutools.estimation._identifiability import (
    determined_combinations,
    undetermined,
)
from pcutools.estimation._summary import summarised
from pcutools.model import Model, WrittenModel
from pcutools.model._recording import readings_for
from pcutools.model._report import Status
from pcutools.model._written_exports import value_text
from pcutools.statespace import StateSpace
from pcutools.statespace._text import (
    Reading,
    bind_law,
    check_parameters,
    mapping_as_text,
    read_law,
)
from pcutools.terms._spelling import Spelling


def fit(
    data: Any,
    equations: str | Mapping[Any, Any] | Model,
    t: Any = None,
    *,
    inputs: Any = None,
    names: Sequence[str] | None = None,
    per_run: str | Sequence[str] = (),
    guess: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    noise: str = "auto",
    seed: int = 0,
) -> Model:
    """Fit differential equations that you write, and estimate their parameters with errors.

    No starting values are needed, in any units. States may be unmeasured, stiff or chaotic.

    Parameters
    ----------
    data : array, DataFrame, Trajectories, path, or a list of these
        (samples, variables) for each run. NaN marks a missing value, and times may repeat.
    equations : str, mapping of sympy expressions, or Model
        Statements on lines of their own, or between ``;``. ``x' =`` and ``x'' =`` are laws.
        ``x(0) =`` fixes a start, at the first time of each run; other starts are fitted.
        ``name =`` says what a column measures if `name` is a column, and otherwise defines a
        constant or a shorthand. A column may be named without its unit, or in full inside
        square brackets. ``t`` is time, ``pi`` is π, and every other name is a parameter. The text
        is parsed, and never run. A mapping gives each symbol's rate. A `Model` has its constants
        fitted again.
    t : float, sequence, list of sequences or str, optional
        A step, the times, the times of each run, or the name of a column.
    inputs : names, arrays or a mapping, optional
        Known signals, as in `discover`. A column that the text uses without a law is one too.
    names : sequence of str, optional
        A name per column of `data`.
    per_run : sequence of str
        The parameters that have a value of their own in each run.
    guess : mapping from parameter to value, optional
        Where to start the search. Keys such as ``"S(0)"`` name starts.
    bounds : mapping from parameter to (low, high), optional
        Either end may be None.
    noise : {"auto", "white", "relative", "coloured", "process"}
        ``"white"`` is least squares on the free simulation, with a noise level for each column.
        ``"relative"`` noise grows with the value, ``"coloured"`` noise is correlated in
        time, and ``"process"`` noise disturbs the states themselves. ``"auto"`` chooses by the
        evidence. It also leaves out outliers, and allows for a sensor's offset, drift, lag
        or filter, with a note on each.
    seed : int
        The same seed and data give the same model.

    Returns
    -------
    Model
        Its ``status`` is ``"ambiguous"`` if the data does not determine some parameters, and
        ``"no_law"`` if the model does not follow the data. The notes name them.

    Examples
    --------
    >>> t = np.linspace(0, 5, 50)
    >>> model = pcu.fit(3 * np.exp(-0.5 * t), "x' = -k*x", t, names=["x"])
    >>> print(model.parameters.value.round(4).to_dict())
    {'k': 0.5}
    """
    if noise not in ("auto", *KINDS):
        raise ValueError(f"noise must be one of {listing(('auto', *KINDS))}, got {noise!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"seed must be a whole number of at least 0, got {seed!r}.")
    data, input_names = with_inputs(as_trajectories(data, t, names=names), inputs)
    (law, columns, notes), known = _read(equations, data, input_names, per_run)
    readings, space = readings_for(law, columns, data), StateSpace.of(law)
    guesses, limits = _checked_guess(guess, space), _checked_bounds(bounds, space)
    for key, (low, high) in limits.items():
        if not low <= guesses.get(key, low) <= high:
            raise ValueError(f"guess puts {key!r} at {guesses[key]}, outside its bounds.")
    with progress_bar("Fitting") as tick:
        options: dict[str, Any] = {"guess": known | guesses, "limits": limits, "seed": seed}
        result = estimate(space, readings, noise=noise, tick=tick, **options)
    if result is None:
        raise ValueError(
            "The equations cannot be integrated over this data with any values that were tried: "
            "the solution blows up, or leaves the domain of a function. Check their signs and "
            "fixed starts, or give guess=."
        )
    judged = adequacy(result.best)
    own, sizes = summarised(result, judged)
    doubts = _doubts(result, own, sizes, guesses) if judged.follows.all() else []
    status: Status = "no_law" if not judged.follows.all() else "ambiguous" if doubts else "found"
    notes = [*doubts, *misfit_notes(law.measured, judged), *_limit_notes(result), *notes]
    units = {key: data.units[c] for key, c in {**columns, "t": "t"}.items() if c in data.units}
    report = report_of(result, own, judged, status, notes, method="fit")
    return WrittenModel(law, own, units=units, report=report, data=data)


def _read(
    equations: Any, data: Trajectories, inputs: Sequence[str], per_run: Any
) -> tuple[Reading, dict[str, float]]:
    """The law, and the values that a model brings along."""
    if isinstance(equations, Model):
        equations._require_dynamics()
        law, own = equations._symbols
        reading = bind_law(law, data.names, per_run=per_run)
        return reading, {key: own.value(key) for key in law.parameters}
    if isinstance(equations, Mapping):
        equations = mapping_as_text(equations)
    if not isinstance(equations, str):
        raise TypeError(
            f'equations must be text such as "x\' = -k*x", a mapping of sympy expressions or a '
            f"Model, got {type(equations).__name__}. The data comes first, and t= after both."
        )
    return read_law(equations, data.names, inputs=inputs, per_run=per_run), {}


def _by_unknown(given: Any, space: StateSpace, argument: str) -> dict[str, Any]:
    if not hasattr(given := {} if given is None else given, "items"):
        raise TypeError(f"{argument} must be a mapping by parameter, got {given!r}.")
    values = {str(key): value for key, value in given.items()}
    check_parameters(values, space.unknowns, argument)
    return values


def _checked_guess(guess: Any, space: StateSpace) -> dict[str, float]:
    values = _by_unknown(guess, space, "guess")
    for key, value in values.items():
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise ValueError(f"guess for {key!r} must be a finite number, got {value!r}.")
    return {key: float(value) for key, value in values.items()}


def _checked_bounds(bounds: Any, space: StateSpace) -> dict[str, tuple[float, float]]:
    limits = {}
    for key, ends in _by_unknown(bounds, space, "bounds").items():
        try:
            low, high = ends
            limits[key] = (
                -math.inf if low is None else float(low),
                math.inf if high is None else float(high),
            )
        except (TypeError, ValueError):
            limits[key] = (math.nan, math.nan)
        if not limits[key][0] < limits[key][1]:
            raise ValueError(
                f"bounds for {key!r} must be (low, high) with low < high, got {ends!r}. To fix a "
                f"value, write '{key} = …' in the equations."
            )
    return limits


def _doubts(result: Fit, own: Estimate, sizes: np.ndarray, guess: Mapping[str, float]) -> list[str]:
    """Name what the data does not determine."""
    loose, doubts = undetermined(own, sizes), []
    if loose:
        known = [
            f"{Spelling()(expression)} = {value_text(*own.derived(expression))}"
            for expression in determined_combinations(own, loose)
        ]
        only = f", only {' and '.join(known)}" if known else ""
        doubts.append(
            f"The data does not determine {listing(loose)}{only}. Fix a value in the equations, "
            "or measure more."
        )
    return doubts + [
        f"The data fits as well with the values of {a!r} and {b!r} exchanged. If you know which "
        "is the larger, say so with guess= or bounds=."
        for a, b in result.exchangeable
        if {a, b}.isdisjoint([*guess, *loose])
    ]


def _limit_notes(result: Fit) -> list[str]:
    problem, values = result.best.problem, result.best.values
    stuck = dict.fromkeys(problem.owners[(values == problem.bounds).any(axis=0)].tolist())
    notes = [
        f"{problem.space.unknowns[j]!r} is at a bound, so its interval is only a guide."
        for j in stuck
    ]
    if not result.converged:
        notes.append("The fit was still improving slowly when it stopped.")
    return notes
