"""Written laws and estimates as plain JSON values, and back with every field checked."""

from typing import Any, get_args

import numpy as np

from pcutools.estimation._estimate import Estimate, Uncertainty, run_name
from pcutools.model._nodes import Node, encode_number
from pcutools.statespace import TIME, Sensor, WrittenLaw
from pcutools.statespace._space import SensorKind
from pcutools.terms._calculus import DERIVED, FUNCTIONS
from pcutools.terms._expression import MAX_DEPTH, Expression, name, number
from pcutools.terms._orders import MAX_ORDER

_ARITY = {key: function.arity for key, function in FUNCTIONS.items()}
_ARITY |= dict.fromkeys([*DERIVED, "neg"], 1) | dict.fromkeys("+*/^", 2)
_SIDES = ("rates", "shorthands", "starts")
_NAMES = ("measured", "inputs", "parameters", "per_run")


def encode_expression(node: Expression) -> Any:
    """A number, a name as text, or a list of an operation and its arguments."""
    return [node.kind, *map(encode_expression, node.arguments)] if node.arguments else node.value


def decode_expression(node: Node, depth: int = 0) -> Expression:
    if isinstance(node.value, str):
        return name(node.value)
    if not isinstance(node.value, list):
        return number(node.finite_real())
    if depth > MAX_DEPTH or len(node.value) < 2:
        node.reject(f"an operation with arguments, at most {MAX_DEPTH} levels deep")
    head, *arguments = node.each(lambda part: part)
    kind = head.kind(_ARITY)
    if len(arguments) != _ARITY[kind] and not (kind == "+" and len(arguments) > 2):
        node.reject(f"{kind!r} with {_ARITY[kind]} argument(s)")
    return Expression(kind, tuple(decode_expression(part, depth + 1) for part in arguments))


def encode_law(law: WrittenLaw) -> dict[str, Any]:
    sides = {
        field: {key: encode_expression(side) for key, side in getattr(law, field).items()}
        for field in _SIDES
    }
    return {"orders": dict(law.orders), **sides, **{key: list(getattr(law, key)) for key in _NAMES}}


def decode_law(node: Node) -> WrittenLaw:
    orders = node["orders"].entries(lambda order: order.integer(MAX_ORDER + 1))
    sides = {field: node[field].entries(decode_expression) for field in _SIDES}
    names = {field: node[field].each(Node.text) for field in _NAMES}
    if not (orders and all(orders.values()) and list(orders) == list(sides["rates"])):
        node["orders"].reject("an order from 1 up for each of the rates")
    law = WrittenLaw(orders, **sides, **names)  # type: ignore[arg-type]
    highest = [key + "'" * order for key, order in orders.items()]
    defined = [*law.states, *highest, *law.shorthands]
    everything = [*defined, *law.inputs, *law.parameters, TIME]
    if len(set(everything)) < len(everything):
        node["parameters"].reject("names that differ from each other and from all variables")
    if not law.measured or not set(law.measured) <= set(defined):
        node["measured"].reject("some of the states and shorthands")
    if not set(law.per_run) <= set(law.parameters):
        node["per_run"].reject("among the parameters")
    return law


def encode_estimate(own: Estimate) -> dict[str, Any]:
    def listed(array: Any) -> Any:
        return [listed(row) for row in array] if np.ndim(array) else encode_number(array)

    return {
        "names": list(own.names),
        "values": listed(own.values),
        "covariance": listed(own.uncertainty.covariance),
        "open_directions": listed(own.uncertainty.open_directions),
        **{
            key: listed(getattr(own, key))
            for key in ("freedom", "starts", "scales", "score", "rms")
        },
        "readings": own.fingerprint,
        "held": own.held,
        "sensors": [sensor._asdict() for sensor in own.sensors],
    }


def decode_estimate(node: Node, law: WrittenLaw) -> Estimate:
    def table(field: str, width: int, height: int | None = None) -> np.ndarray:
        rows = node[field].each(lambda row: row.each(Node.real))
        if any(len(row) != width for row in rows) or height not in (None, len(rows)):
            node[field].reject(f"{height or 'some'} rows of {width} numbers")
        return np.reshape(rows, (len(rows), width))

    sensors = node["sensors"].each(
        lambda s: Sensor(s["kind"].kind(get_args(SensorKind)), s["channel"].kind(law.measured))  # type: ignore[arg-type]
    )
    starts, names = table("starts", len(law.states)), node["names"].each(Node.text)
    expected = [
        own
        for key in (*law.parameters, *(sensor.parameter for sensor in sensors))
        for own in ([run_name(key, r) for r in range(len(starts))] if key in law.per_run else [key])
    ]
    values, k = node["values"].each(Node.finite_real), len(names)
    if list(names) != expected or len(values) != k:
        node["names"].reject("those of the law's parameters, with a value for each")
    scales = node["scales"].each(Node.spread)
    if len(starts) and len(scales) != len(law.states) + sum(s.kind == "filter" for s in sensors):
        node["scales"].reject("one for each state")
    return Estimate(
        names,
        np.array(values),
        Uncertainty(table("covariance", k, k), table("open_directions", k)),
        node["freedom"].spread(),
        starts,
        np.array(scales),
        node["score"].real(),
        node["rms"].each(Node.spread),
        node["readings"].text(),
        node["held"].of_type(bool, "true or false"),
        sensors,
    )
