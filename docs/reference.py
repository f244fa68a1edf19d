"""Write reference.md from the package's signatures and the first lines of its docstrings."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

PAGE = Path(__file__).with_suffix(".md")
# Each module, with the guide's pages about it.
MODULES = {
    "pcutools": "[Discovery](discover.md), [Fitting](fit.md), [The model](model.md), "
    "[Data](data.md)",
    "pcutools.datasets": "[Public recordings](data.md#public-recordings)",
    "pcutools.systems": "[Systems](systems.md)",
    "pcutools.widgets": "[Widgets](widgets.md)",
    "pcutools.model": "[The model](model.md), [Delay maps](maps.md)",
    "pcutools.experiments": "[Scoring](systems.md#scoring), [Sweeps](sweeps.md)",
    "pcutools.experiments.baselines": "[Delay maps](maps.md#walking)",
    "pcutools.experiments.recorded": "[Widgets](widgets.md#your-own-data)",
    "pcutools.cells": "[Single cells](cells.md)",
    "pcutools.cells.studies": "[The single-cell benchmark](cells-benchmark.md)",
    "pcutools.dynamics": "[Dynamics](dynamics.md)",
    "pcutools.terms": "[The model](model.md#reading-the-result)",
}
OPENING = """# Reference

Every public name, with its signature. `help(name)` has the parameters and an example. A class also
has the members of the class that it extends. `python docs/reference.py` writes this page.
"""
# These have no docstring of their own.
CONSTANTS = {
    "METHODS": "The names of the built-in methods of `infer`.",
    "SINE": "The phase that makes a `Cosine` a sine.",
    "Equations": "A type: a sequence of terms for each equation.",
    "Factor": "A type: any factor of a term.",
    "Shape": "A type: a `Cosine`, `Exponential`, `Logarithm`, `Saturation` or `Formula`.",
}
MEMBERS = {
    "constants": "The factor's numbers, in the order of its fields.",
    "value": "Evaluate the factor.",
}


def public_names() -> Iterator[tuple[str, str, Any]]:
    """Yield (module, name, object) for each export once, and for each class's members."""
    exports: dict[int, tuple[str, str, Any]] = {}
    for path in MODULES:
        module = resolve_name(path)
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                exports.setdefault(id(value), (path, name, value))
    for path, name, value in exports.values():
        yield path, name, value
        if name in CONSTANTS or not inspect.isclass(value):
            continue
        members: dict[str, Any] = {}
        for base in value.__mro__:
            if base is not value and id(base) in exports:
                break
            if base.__module__.startswith("pcutools."):
                members = {**vars(base), **members}
        for member, attribute in sorted(members.items()):
            kinds = (property, cached_property, classmethod, staticmethod)
            listed = inspect.isfunction(attribute) or isinstance(attribute, kinds)
            inherited = not attribute.__doc__ and inspect.getdoc(getattr(value, member, None))
            if listed and not inherited and not member.startswith("_"):
                yield path, f"{name}.{member}", getattr(value, member)


def parameters(value: Any) -> list[inspect.Parameter]:
    """The parameters that a caller gives, without annotations."""
    declared = inspect.signature(value).parameters.values()
    return [p.replace(annotation=p.empty) for p in declared if p.name != "self"]


def _row(name: str, value: Any) -> str:
    summary = CONSTANTS.get(name) or inspect.getdoc(value) or MEMBERS[name.split(".")[-1]]
    summary = summary.split("\n\n")[0]
    summary = " ".join(summary.split()).replace("``", "`")
    if name not in CONSTANTS and callable(value):
        signature = str(inspect.Signature(parameters(value)))
        name += re.sub(r"<factory>|<function .*? at \w+>", "...", signature)
    return "| " + " | ".join(text.replace("|", r"\|") for text in (f"`{name}`", summary)) + " |"


def page() -> str:
    """The text of reference.md."""
    lines, names = [OPENING.rstrip()], list(public_names())
    for path, guide in MODULES.items():
        lines += ["", f"## `{path}`", "", f"Guide: {guide}.", "", "| name | meaning |", "|---|---|"]
        lines += [_row(name, value) for home, name, value in names if home == path]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
