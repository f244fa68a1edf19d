"""The package's public names, as the manual's reference lists them."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from pkgutil import resolve_name
from typing import Any

MODULES = [
    "pcutools",
    "pcutools.datasets",
    "pcutools.systems",
    "pcutools.widgets",
    "pcutools.model",
    "pcutools.experiments",
    "pcutools.experiments.baselines",
    "pcutools.experiments.recorded",
    "pcutools.cells",
    "pcutools.cells.studies",
    "pcutools.dynamics",
    "pcutools.terms",
]


def exports() -> dict[str, Any]:
    """Each exported function and class, by the first full name under which it is exported."""
    found: dict[int, tuple[str, Any]] = {}
    for path in MODULES:
        module = resolve_name(path)
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isroutine(value) or inspect.isclass(value):
                found.setdefault(id(value), (f"{path}.{name}", value))
    return dict(found.values())


def callables() -> Iterator[tuple[str, Any, list[inspect.Parameter]]]:
    """Yield the name, the object and the parameters of each export and each of its own methods."""
    seen = set()
    for name, value in exports().items():
        yield name, value, [*inspect.signature(value).parameters.values()]
        for member in (member for member in dir(value) if not member.startswith("_")):
            own = inspect.getattr_static(value, member)
            method = own.__func__ if isinstance(own, classmethod | staticmethod) else own
            is_ours = inspect.isfunction(method) and method.__module__.startswith("pcutools.")
            if is_ours and method not in seen:
                seen.add(method)
                parameters = [*inspect.signature(method).parameters.values()]
                skipped = 0 if isinstance(own, staticmethod) else 1
                yield f"{name}.{member}", getattr(value, member), parameters[skipped:]


def is_record(value: Any) -> bool:
    return is_dataclass(value) or hasattr(value, "_fields")


def described(value: Any, section: str) -> set[str]:
    """The names that have an entry in a section of a NumPy docstring."""
    body = re.search(
        rf"^{section}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", inspect.getdoc(value) or "", re.M | re.S
    )
    heads = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?$", body[1] if body else "", re.M)
    return {name.strip("* ") for head in heads for name in head.split(",")}
