"""What the explorer draws its data from, with the code that makes it again."""

from __future__ import annotations

import os
import pickle
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from joblib import wrap_non_picklable_objects

from pcutools.data import as_trajectories
from pcutools.experiments import System, systems
from pcutools.experiments.recorded import Recorded
from pcutools.model._display import equation_lines
from pcutools.model._printer import printable
from pcutools.terms import Formula
from pcutools.widgets._code import Script, call, data_script, literal
from pcutools.widgets._epoch import from_start

BUILT_IN = ("lorenz63", "lorenz84", "four_wing", "lorenz_fract")


class Source(NamedTuple):
    """A system, what to call it, and the code that leaves it in the variable ``system``."""

    system: System
    label: str
    script: Script


def source_of(given: Any) -> Source:
    """From the name of a built-in system, a `System`, or data."""
    if isinstance(given, str) and given in BUILT_IN:
        return _built_in(given)
    if isinstance(given, System) and not isinstance(given, Recorded):
        return Source(given, "Your system", _system_script(given))
    if isinstance(given, str) and given.isidentifier() and not os.path.isfile(given):
        raise ValueError(f"system must be one of {[*BUILT_IN]}, a System or data, got {given!r}.")
    return _recording(given)


@cache
def _built_in(name: str) -> Source:
    # Orbits and Lyapunov exponents are cached by system, so all explorers share one of each.
    system = getattr(systems, name)()
    return Source(system, system.name, Script().then(f"system = pcu.systems.{name}()"))


def _recording(given: Any) -> Source:
    data = given.data if isinstance(given, Recorded) else as_trajectories(given)
    is_file = isinstance(given, str | os.PathLike)
    read = Script().then(f"data = pcu.read({literal(Path(given))})") if is_file else None
    data, script, _ = from_start(data, read or data_script(data))
    name = given.name if isinstance(given, Recorded) else Path(given).name if is_file else None
    reusable = isinstance(given, Recorded) and data is given.data
    system = given if reusable else Recorded(data, name=name)
    script = _importing("from pcutools.experiments.recorded import Recorded", script)
    return Source(
        system, "Your data", script.then(f"system = {call('Recorded', 'data', name=name)}")
    )


def _system_script(system: System) -> Script:
    truth = system.truth
    factors = {type(f) for terms in truth.equations for term in terms for f in term.factors}
    script = Script().then(*(f"# {printable(line)}" for line in equation_lines(truth)))
    if type(system) is not System or Formula in factors:
        return _importing("import pickle", script.then(f"system = {_pickled(system)}"))
    kinds = ", ".join(sorted({"Term", *(kind.__name__ for kind in factors)}))
    script = _importing(f"from pcutools.terms import {kinds}", script).then(
        "equations = [", *(f"    {literal([*terms])}," for terms in truth.equations), "]"
    )
    layout = {"inputs": [*truth.inputs] or None, "nonnegative": [*truth.nonnegative] or None}
    model = call("pcu.Model", "equations", literal([*truth.names]), **layout)
    inputs = [f"{key!r}: {_input(value)}" for key, value in system._given_inputs.items()]
    for module in ("pickle", "sympy"):
        if any(f": {module}." in entry for entry in inputs):
            script = _importing(f"import {module}", script)
    given = [f"inputs={{{', '.join(inputs)}}}"] if inputs else []
    own = {key: getattr(system, key) for key in ("dt", "starts", "transient", "name")}
    return script.then(f"truth = {model}", f"system = {call('pcu.System', 'truth', *given, **own)}")


def _input(value: Any) -> str:
    import sympy

    if isinstance(value, sympy.Expr):
        return f"sympy.sympify({str(value)!r})"
    return _pickled(value) if callable(value) else literal(value)


def _pickled(value: Any) -> str:
    """A function's source may not run elsewhere, so it travels as it does to a sweep's workers."""
    try:
        content = pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
    except (pickle.PicklingError, TypeError, AttributeError):
        return "DEFINE_THIS_AS_IT_CANNOT_BE_COPIED"
    return f"pickle.loads({content!r})"


def _importing(line: str, script: Script) -> Script:
    return script._replace(text=f"{line}\n{script.text}")
