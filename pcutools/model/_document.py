"""A model as plain JSON values, and back with every field checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, get_args

from pcutools.data._limits import MAX_COLUMNS
from pcutools.model._nodes import Node, encode_number
from pcutools.model._report import FitReport, LeftOut, Noise, Status
from pcutools.model._symbols import in_symbols
from pcutools.model._written_document import (
    decode_estimate,
    decode_expression,
    decode_law,
    encode_estimate,
    encode_expression,
    encode_law,
)
from pcutools.terms import (
    AbsPower,
    Cosine,
    Exponential,
    Factor,
    Formula,
    Logarithm,
    LogCosine,
    Power,
    Saturation,
    Shape,
    SignedPower,
    Term,
)
from pcutools.terms._calculus import lowered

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
    Formula: "formula",
}


def encode(model: Model) -> dict[str, Any]:
    """Return a model without its alternatives and data."""
    known = model._given or vars(model).get("_estimate")
    shared = {
        "units": model.units,
        "report": _encode_report(model.report),
        "estimate": known and encode_estimate(known),
    }
    if model.written:
        return {"kind": "written", **encode_law(model._symbols[0]), **shared}
    return {
        "kind": "ode" if model.outputs is None else "function",
        **(_encode_map(model) if model.lags else {}),
        "names": list(model.names),
        "inputs": list(model.inputs),
        "orders": [int(order) for order in model.orders.values()],
        "outputs": None if model.outputs is None else list(model.outputs),
        "nonnegative": list(model.nonnegative),
        "equations": [[_encode_term(term) for term in terms] for terms in model.equations],
        **shared,
    }


def from_format_1(model: Any) -> None:
    """Give a model of format 1 the fields of format 2, in place. Damage is left for `decode`."""
    if isinstance(model, dict) and isinstance(model.get("names"), list):
        model["orders"] = [Node(model)["order"].integer()] * len(model["names"])
        model["estimate"] = None
        report = Node(model)["report"].of_type(dict, "an object")
        report |= {
            "noise_kind": "",
            "rms": [],
            "ahead": 0,
            "left_out": [],
            "verdicts": [],
            "weight": None,
        }
        for noise in Node(model)["report"]["noise"].each(lambda n: n.of_type(dict, "an object")):
            noise |= {"coloured": 0, "memory": 0}


def _encode_report(report: FitReport) -> dict[str, Any]:
    def entries(record: dict[str, Any]) -> dict[str, Any]:
        return {k: v if k in ("variable", "run") else encode_number(v) for k, v in record.items()}

    return {
        "status": report.status,
        "notes": list(report.notes),
        "method": report.method,
        "n_samples": int(report.n_samples),
        "errors": [encode_number(error) for error in report.errors],
        "score": encode_number(report.score),
        "noise": [entries(vars(noise)) for noise in report.noise],
        "loss": [{"step": int(n), "value": encode_number(v)} for n, v in report.loss],
        "noise_kind": report.noise_kind,
        "rms": [encode_number(rms) for rms in report.rms],
        "ahead": encode_number(report.ahead),
        "left_out": [entries(reading._asdict()) for reading in report.left_out],
        "verdicts": list(report.verdicts),
        "weight": encode_number(report.weight),
    }


def _encode_map(model: Any) -> dict[str, Any]:
    from pcutools.model._cycle_map import CycleMap

    shared = {"dt": encode_number(model.dt), "scatter": [*map(encode_number, model.scatter)]}
    if isinstance(model, CycleMap):
        return {"kind": "cycle", **shared, "timing": [*map(encode_number, model.timing)]}
    return {"kind": "map", **shared, "lags": list(model.lags), "shifts": dict(model.shifts)}


def _encode_term(term: Term) -> dict[str, Any]:
    return {
        "coefficient": encode_number(term.coefficient),
        "stderr": encode_number(term.stderr),
        "factors": [_encode_factor(factor) for factor in term.factors],
    }


def _encode_factor(factor: Factor) -> dict[str, Any]:
    if isinstance(factor, Formula):
        variables, expression = [*map(int, factor.variables)], encode_expression(factor.expression)
        return {"kind": "formula", "variables": variables, "expression": expression}
    if isinstance(factor, Shape):
        entries: dict[str, Any] = {"kind": _FACTOR_KINDS[type(factor)]}
        for name, value in vars(factor).items():
            if name in ("variables", "absolute"):
                entries[name] = bool(value) if name == "absolute" else [*map(int, value)]
            else:
                many = isinstance(value, tuple)
                entries[name] = [*map(encode_number, value)] if many else encode_number(value)
        return entries
    if isinstance(factor, LogCosine):
        return {
            "kind": _FACTOR_KINDS[LogCosine],
            "variables": [int(j) for j in factor.variables],
            "frequencies": [encode_number(b) for b in factor.frequencies],
            "phase": encode_number(factor.phase),
            "stderr": None if factor.stderr is None else [*map(encode_number, factor.stderr)],
        }
    return {
        "kind": _FACTOR_KINDS[type(factor)],
        "variable": int(factor.variable),
        "exponent": encode_number(factor.exponent),
        "estimate": encode_number(factor.estimate),
        "stderr": encode_number(factor.stderr),
    }


def decode(document: dict[str, Any]) -> Model:
    """Rebuild a model with its alternatives.

    Raises
    ------
    ValueError
        For a field that is missing or wrong.
    NotImplementedError
        For a kind of model or factor that this version does not know.
    """
    root = Node(document)
    return _decode_model(root, root["alternatives"].each(_decode_model))


def _decode_model(node: Node, alternatives: tuple[Model, ...] = ()) -> Model:
    from pcutools.model._cycle_map import CycleMap
    from pcutools.model._delay_map import DelayMap
    from pcutools.model._model import Model
    from pcutools.model._written import WrittenModel

    kind = node["kind"].kind(("ode", "function", "map", "cycle", "written"))
    units, report = node["units"].entries(Node.text), _decode_report(node["report"])
    if kind == "written":
        law = decode_law(node)
        estimate = decode_estimate(node["estimate"], law)
        if not len(estimate.starts):
            node["estimate"]["starts"].reject("a row for each run")
        return WrittenModel(law, estimate, units=units, report=report)
    names, inputs = node["names"].each(Node.text), node["inputs"].each(Node.text)
    orders = node["orders"].each(Node.integer)
    if len(orders) != len(names):
        node["orders"].reject("one order for each name")
    n_columns = sum(orders) + len(inputs)
    build: Callable[..., Model] = Model
    own: dict[str, Any] = {}
    if kind in ("map", "cycle"):
        own["dt"] = node["dt"].optional(Node.finite_real)
        own["scatter"] = node["scatter"].each(Node.spread)
    if kind == "map":
        own["lags"] = node["lags"].each(Node.integer)
        own["shifts"] = node["shifts"].entries(Node.finite_real)
        build, n_columns = DelayMap, n_columns * len(own["lags"])
        if n_columns > MAX_COLUMNS:
            node["lags"].reject(f"few enough for {MAX_COLUMNS:,} delayed variables")
    elif kind == "cycle":
        own["timing"] = node["timing"].each(Node.spread)
        build, n_columns = CycleMap, 1
    else:
        own["order"] = dict(zip(names, orders, strict=True))
        own["outputs"] = node["outputs"].each(Node.text) if kind == "function" else None
    model = build(
        node["equations"].each(lambda terms: terms.each(lambda t: _decode_term(t, n_columns))),
        names,
        inputs=inputs,
        units=units,
        nonnegative=node["nonnegative"].each(Node.text),
        report=report,
        alternatives=alternatives,
        **own,
    )
    if node["estimate"].value is not None:
        model._given = decode_estimate(
            node["estimate"],
            in_symbols(model)[0].by_run_in(node["estimate"]["names"].each(Node.text)),
        )
    return model


def _decode_report(node: Node) -> FitReport:
    status: Any = node["status"].text()
    return FitReport(
        status=status,
        notes=node["notes"].each(Node.text),
        method=node["method"].text(),
        n_samples=node["n_samples"].integer(),
        errors=node["errors"].each(Node.spread),
        score=node["score"].optional(Node.real),
        noise=node["noise"].each(
            lambda n: Noise(n["variable"].text(), *(n[f.name].spread() for f in fields(Noise)[1:]))
        ),
        loss=node["loss"].each(lambda point: (point["step"].integer(), point["value"].spread())),
        noise_kind=node["noise_kind"].text(),
        rms=node["rms"].each(Node.spread),
        verdicts=node["verdicts"].each(lambda verdict: verdict.kind(get_args(Status))),
        weight=node["weight"].optional(Node.spread),
        ahead=node["ahead"].spread(),
        left_out=node["left_out"].each(
            lambda n: LeftOut(
                n["variable"].text(), n["run"].integer(), n["t"].real(), n["value"].real()
            )
        ),
    )


def _decode_term(node: Node, n_columns: int) -> Term:
    return Term(
        node["coefficient"].number(Node.finite_real),
        node["factors"].each(lambda factor: _decode_factor(factor, n_columns)),
        node["stderr"].optional(Node.spread),
    )


def _decode_factor(node: Node, n_columns: int) -> Factor:
    classes = {kind: factor_class for factor_class, kind in _FACTOR_KINDS.items()}
    factor_class: Any = classes[node["kind"].kind(classes)]
    if factor_class in get_args(Shape):
        return _decode_shape(node, factor_class, n_columns)
    if factor_class is not LogCosine:
        return factor_class(
            node["variable"].integer(n_columns),
            node["exponent"].number(Node.finite_real),
            node["estimate"].optional(Node.number),
            node["stderr"].optional(Node.spread),
        )
    variables = node["variables"].each(lambda variable: variable.integer(n_columns))
    frequencies = node["frequencies"].each(Node.finite_real)
    stderr = node["stderr"].optional(lambda errors: errors.each(Node.spread))
    if len(frequencies) != len(variables):
        node["frequencies"].reject("one number per variable")
    if stderr is not None and len(stderr) != len(variables) + 1:
        node["stderr"].reject("one number per variable and one for the phase")
    return LogCosine(variables, frequencies, node["phase"].finite_real(), stderr)


def _decode_shape(node: Node, shape_class: Any, n_columns: int) -> Shape:
    variables = node["variables"].each(lambda variable: variable.integer(n_columns))
    if len(set(variables)) != (1 if shape_class is Logarithm else max(1, len(variables))):
        node["variables"].reject("distinct columns, and only one for a logarithm")

    if shape_class is Formula:
        expression = lowered(decode_expression(node["expression"]))
        if not expression.names <= set(map(str, range(len(variables)))):
            node["expression"].reject("in the names 0, 1, … of its variables")
        return Formula(variables, expression)

    def numbers(field: Node, count: int, read: Callable[[Node], float]) -> tuple[float, ...]:
        values = field.each(read)
        return values if len(values) == count else field.reject(f"{count} numbers")

    own: dict[str, Any] = {}
    for name in [field.name for field in fields(shape_class) if not field.kw_only][1:]:
        if name == "absolute":
            own[name] = node[name].of_type(bool, "true or false")
        elif name in ("phase", "constant"):
            own[name] = node[name].finite_real()
        else:
            own[name] = numbers(node[name], len(variables), Node.finite_real)
    if own.get("constant") == 0:
        node["constant"].reject("other than 0")
    count = len(shape_class(variables, **own).constants)
    own["stderr"] = node["stderr"].optional(lambda field: numbers(field, count, Node.spread))
    own["estimates"] = node["estimates"].optional(lambda field: numbers(field, count, Node.real))
    return shape_class(variables, **own)
