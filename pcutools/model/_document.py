"""A model as plain JSON values, and back with every field checked."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, get_args

from pcutools.data._limits import MAX_COLUMNS
from pcutools.model._report import FitReport, Noise
from pcutools.terms import (
    AbsPower,
    Cosine,
    Exponential,
    Factor,
    Logarithm,
    LogCosine,
    Power,
    Saturation,
    Shape,
    SignedPower,
    Term,
)

if TYPE_CHECKING:
    from pcutools.model._model import Model

_FACTOR_KINDS: dict[type, str] = {
    Power: "power",
    AbsPower: "abs_power",
    SignedPower: "signed_power",
    LogCosine: "log_cosine",
    Cosine: "cosine",
    Exponential: "exponential",
    Logarithm: "logarithm",
    Saturation: "saturation",
}


def encode(model: Model) -> dict[str, Any]:
    """Return a model without its alternatives and data."""
    report = model.report
    return {
        "kind": "ode" if model.outputs is None else "function",
        **(_encode_map(model) if model.lags else {}),
        "names": list(model.names),
        "inputs": list(model.inputs),
        "order": int(model.order),
        "outputs": None if model.outputs is None else list(model.outputs),
        "units": model.units,
        "nonnegative": list(model.nonnegative),
        "equations": [[_encode_term(term) for term in terms] for terms in model.equations],
        "report": {
            "status": report.status,
            "notes": list(report.notes),
            "method": report.method,
            "n_samples": int(report.n_samples),
            "errors": [_encode_number(error) for error in report.errors],
            "score": _encode_number(report.score),
            "noise": [
                {
                    "variable": noise.variable,
                    "additive": _encode_number(noise.additive),
                    "relative": _encode_number(noise.relative),
                }
                for noise in report.noise
            ],
            "loss": [{"step": int(n), "value": _encode_number(v)} for n, v in report.loss],
        },
    }


def _encode_map(model: Any) -> dict[str, Any]:
    from pcutools.model._cycle_map import CycleMap

    shared = {"dt": _encode_number(model.dt), "scatter": [*map(_encode_number, model.scatter)]}
    if isinstance(model, CycleMap):
        return {"kind": "cycle", **shared, "timing": [*map(_encode_number, model.timing)]}
    return {"kind": "map", **shared, "lags": list(model.lags), "shifts": dict(model.shifts)}


def _encode_number(value: complex | None) -> Any:
    if value is None:
        return None
    if isinstance(value, complex):
        return {"real": _encode_number(value.real), "imag": _encode_number(value.imag)}
    return float(value) if math.isfinite(value) else str(float(value))


def _encode_term(term: Term) -> dict[str, Any]:
    return {
        "coefficient": _encode_number(term.coefficient),
        "stderr": _encode_number(term.stderr),
        "factors": [_encode_factor(factor) for factor in term.factors],
    }


def _encode_factor(factor: Factor) -> dict[str, Any]:
    if isinstance(factor, Shape):
        entries: dict[str, Any] = {"kind": _FACTOR_KINDS[type(factor)]}
        for name, value in vars(factor).items():
            if name in ("variables", "absolute"):
                entries[name] = bool(value) if name == "absolute" else [*map(int, value)]
            else:
                many = isinstance(value, tuple)
                entries[name] = [*map(_encode_number, value)] if many else _encode_number(value)
        return entries
    if isinstance(factor, LogCosine):
        return {
            "kind": _FACTOR_KINDS[LogCosine],
            "variables": [int(j) for j in factor.variables],
            "frequencies": [_encode_number(b) for b in factor.frequencies],
            "phase": _encode_number(factor.phase),
            "stderr": None if factor.stderr is None else [*map(_encode_number, factor.stderr)],
        }
    return {
        "kind": _FACTOR_KINDS[type(factor)],
        "variable": int(factor.variable),
        "exponent": _encode_number(factor.exponent),
        "estimate": _encode_number(factor.estimate),
        "stderr": _encode_number(factor.stderr),
    }


class _Node:
    """A JSON value that knows its place in the document, so that errors can name it."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value, self.place = value, place

    def reject(self, wanted: str) -> NoReturn:
        raise ValueError(f"{self.place} must be {wanted}, got {reprlib.repr(self.value)}")

    def of_type(self, kind: type, wanted: str) -> Any:
        return self.value if type(self.value) is kind else self.reject(wanted)

    def __getitem__(self, key: str) -> _Node:
        value = self.of_type(dict, "an object").get(key)
        return _Node(value, f"{self.place}.{key}" if self.place else key)

    def each(self, read: Callable[[_Node], Any]) -> tuple[Any, ...]:
        items = enumerate(self.of_type(list, "a list"))
        return tuple(read(_Node(item, f"{self.place}[{index}]")) for index, item in items)

    def entries(self, read: Callable[[_Node], Any]) -> dict[str, Any]:
        return {key: read(self[key]) for key in self.of_type(dict, "an object")}

    def optional(self, read: Callable[[_Node], Any]) -> Any:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self.of_type(str, "text")

    def integer(self, limit: int = 2**63) -> int:
        valid = 0 <= self.of_type(int, "an integer") < limit
        return self.value if valid else self.reject(f"from 0 to {limit - 1}")

    def real(self) -> float:
        if type(self.value) is float or self.value in ("nan", "inf", "-inf"):
            return float(self.value)
        valid = abs(self.of_type(int, "a number")) < 1e308
        return float(self.value) if valid else self.reject("a double-precision number")

    def spread(self) -> float:
        return self.reject("non-negative") if self.real() < 0 else self.real()

    def finite_real(self) -> float:
        return self.real() if math.isfinite(self.real()) else self.reject("finite")

    def number(self, read: Callable[[_Node], float] = real) -> complex:
        if isinstance(self.value, dict):
            return complex(read(self["real"]), read(self["imag"]))
        return read(self)

    def kind(self, known: Any) -> str:
        if self.text() not in known:
            raise NotImplementedError(f"{self.place} is the unknown {reprlib.repr(self.value)}")
        return self.value


def decode(document: dict[str, Any]) -> Model:
    """Rebuild a model with its alternatives.

    Raises
    ------
    ValueError
        For a field that is missing or wrong.
    NotImplementedError
        For a kind of model or factor that this version does not know.
    """
    root = _Node(document)
    return _decode_model(root, root["alternatives"].each(_decode_model))


def _decode_model(node: _Node, alternatives: tuple[Model, ...] = ()) -> Model:
    from pcutools.model._cycle_map import CycleMap
    from pcutools.model._delay_map import DelayMap
    from pcutools.model._model import Model

    kind = node["kind"].kind(("ode", "function", "map", "cycle"))
    names, inputs = node["names"].each(_Node.text), node["inputs"].each(_Node.text)
    order = node["order"].integer()
    n_columns = order * len(names) + len(inputs)
    build: Callable[..., Model] = Model
    own: dict[str, Any] = {}
    if kind in ("map", "cycle"):
        own["dt"] = node["dt"].optional(_Node.finite_real)
        own["scatter"] = node["scatter"].each(_Node.spread)
    if kind == "map":
        own["lags"] = node["lags"].each(_Node.integer)
        own["shifts"] = node["shifts"].entries(_Node.finite_real)
        build, n_columns = DelayMap, n_columns * len(own["lags"])
        if n_columns > MAX_COLUMNS:
            node["lags"].reject(f"few enough for {MAX_COLUMNS:,} delayed variables")
    elif kind == "cycle":
        own["timing"] = node["timing"].each(_Node.spread)
        build, n_columns = CycleMap, 1
    else:
        own["order"] = order
        own["outputs"] = node["outputs"].each(_Node.text) if kind == "function" else None
    return build(
        node["equations"].each(lambda terms: terms.each(lambda t: _decode_term(t, n_columns))),
        names,
        inputs=inputs,
        units=node["units"].entries(_Node.text),
        nonnegative=node["nonnegative"].each(_Node.text),
        report=_decode_report(node["report"]),
        alternatives=alternatives,
        **own,
    )


def _decode_report(node: _Node) -> FitReport:
    status: Any = node["status"].text()
    return FitReport(
        status=status,
        notes=node["notes"].each(_Node.text),
        method=node["method"].text(),
        n_samples=node["n_samples"].integer(),
        errors=node["errors"].each(_Node.spread),
        score=node["score"].optional(_Node.real),
        noise=node["noise"].each(
            lambda n: Noise(n["variable"].text(), n["additive"].spread(), n["relative"].spread())
        ),
        loss=node["loss"].each(lambda point: (point["step"].integer(), point["value"].spread())),
    )


def _decode_term(node: _Node, n_columns: int) -> Term:
    return Term(
        node["coefficient"].number(_Node.finite_real),
        node["factors"].each(lambda factor: _decode_factor(factor, n_columns)),
        node["stderr"].optional(_Node.spread),
    )


def _decode_factor(node: _Node, n_columns: int) -> Factor:
    classes = {kind: factor_class for factor_class, kind in _FACTOR_KINDS.items()}
    factor_class: Any = classes[node["kind"].kind(classes)]
    if factor_class in get_args(Shape):
        return _decode_shape(node, factor_class, n_columns)
    if factor_class is not LogCosine:
        return factor_class(
            node["variable"].integer(n_columns),
            node["exponent"].number(_Node.finite_real),
            node["estimate"].optional(_Node.number),
            node["stderr"].optional(_Node.spread),
        )
    variables = node["variables"].each(lambda variable: variable.integer(n_columns))
    frequencies = node["frequencies"].each(_Node.finite_real)
    stderr = node["stderr"].optional(lambda errors: errors.each(_Node.spread))
    if len(frequencies) != len(variables):
        node["frequencies"].reject("one number per variable")
    if stderr is not None and len(stderr) != len(variables) + 1:
        node["stderr"].reject("one number per variable and one for the phase")
    return LogCosine(variables, frequencies, node["phase"].finite_real(), stderr)


def _decode_shape(node: _Node, shape_class: Any, n_columns: int) -> Shape:
    variables = node["variables"].each(lambda variable: variable.integer(n_columns))
    if len(set(variables)) != (1 if shape_class is Logarithm else max(1, len(variables))):
        node["variables"].reject("distinct columns, and only one for a logarithm")

    def numbers(field: _Node, count: int, read: Callable[[_Node], float]) -> tuple[float, ...]:
        values = field.each(read)
        return values if len(values) == count else field.reject(f"{count} numbers")

    own: dict[str, Any] = {}
    for name in [field.name for field in fields(shape_class) if not field.kw_only][1:]:
        if name == "absolute":
            own[name] = node[name].of_type(bool, "true or false")
        elif name in ("phase", "constant"):
            own[name] = node[name].finite_real()
        else:
            own[name] = numbers(node[name], len(variables), _Node.finite_real)
    if own.get("constant", 1) <= 0:
        node["constant"].reject("positive")
    count = len(shape_class(variables, **own).constants)
    own["stderr"] = node["stderr"].optional(lambda field: numbers(field, count, _Node.spread))
    own["estimates"] = node["estimates"].optional(lambda field: numbers(field, count, _Node.real))
    return shape_class(variables, **own)
