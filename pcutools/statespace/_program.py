"""A state-space model and its derivatives as a table of arithmetic instructions.

One compiled loop interprets any such table, so a new model costs no compilation, and no text
of a user ever becomes code.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from pcutools.statespace._law import TIME
from pcutools.statespace._space import ELAPSED, StateSpace
from pcutools.terms._calculus import HELD, differentiator, rounded_off
from pcutools.terms._expression import ONE, ZERO, Expression, name

# Compiled code allocates nothing, so it need not count references, which would take most of its
# time. Python calls what is `compiled`, and only that calls what is `inner`.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = njit(cache=True, nogil=True, **_OPTIONS)
_INNER: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inner = njit(**_OPTIONS | _INNER)

_KINDS = ("*", "+", "-", "/", "neg", "^", "sqrt", "abs", "sign", "exp", "log", "sin", "cos", "tan")
_KINDS += ("tanh", "sinh", "cosh", "asin", "acos", "atan", "atan2", "min", "max")  # type: ignore[assignment]
_CODES = {kind: code for code, kind in enumerate(_KINDS)}
# numba would compile a function anew for each plain int that it is called with.
CONSTANTS, STARTS, RATES, OUTPUTS = np.arange(4)


class Program(NamedTuple):
    """Instructions in four stages, and where each stage leaves its results.

    The registers hold the states, the unknowns, the inputs, time, elapsed time, the widths of the
    states and inputs and of time, and then numbers and intermediate results.
    """

    code: np.ndarray  # rows of (operation, result, first operand, second operand)
    stages: np.ndarray  # stage s is code[stages[s]:stages[s + 1]]
    registers: np.ndarray
    values: np.ndarray  # [stage, row]: the register of each start, rate or output
    slopes: np.ndarray  # rows of (row, column, register); columns count states, then unknowns
    slope_stages: np.ndarray


@lru_cache(256)  # a search meets most laws more than once
def program_of(space: StateSpace) -> Program:
    """Differentiate the model, and lay out its instructions."""
    signals = [*space.inputs, TIME]
    widths = {key: name(f"width of {key}") for key in (*space.states, *signals)}
    leaves = [*map(name, (*space.states, *space.unknowns, *signals, ELAPSED)), *widths.values()]
    moving = {*space.states, *signals, ELAPSED}
    numbers = [0.0] * len(leaves)
    lasting = {leaf: register for register, leaf in enumerate(leaves)}
    code: list[list[tuple[int, int, int, int]]] = [[], [], [], []]

    def register(node: Expression, stage: Any, own: dict[Expression, int]) -> int:
        if (found := lasting.get(node, own.get(node))) is not None:
            return found
        if node.kind == "number":
            numbers.append(node.value)
            return lasting.setdefault(node, len(numbers) - 1)
        if node.kind in (HELD, "conj"):
            return register(node.arguments[0], stage, own)
        kind, arguments = _operation(node)
        operands = [register(argument, stage, own) for argument in arguments]
        steady = node.names.isdisjoint(moving)
        numbers.append(0.0)
        result = len(numbers) - 1
        code[CONSTANTS if steady else stage].append(
            (_CODES[kind], result, operands[0], operands[-1])
        )
        return (lasting if steady else own).setdefault(node, result)

    by = [(key, differentiator(key)) for key in (*space.states, *space.unknowns)]
    values = np.zeros((4, max(len(space.states), len(space.outputs))), np.uint32)
    slopes: list[list[tuple[int, int, int]]] = [[], [], [], []]
    groups: dict[Any, Sequence[Expression]] = {
        STARTS: space.starts,
        RATES: [rounded_off(rate, widths) for rate in space.rates],
        OUTPUTS: space.outputs,
    }
    for stage, expressions in groups.items():
        own: dict[Expression, int] = {}
        for row, expression in enumerate(expressions):
            values[stage, row] = register(expression, stage, own)
            for column, (key, slope) in enumerate(by):
                if key in expression.names and (entry := slope(expression)) is not ZERO:
                    slopes[stage].append((row, column, register(entry, stage, own)))
        first = len(space.states) + len(space.parameters) - len(space.probes)
        for column, probe in enumerate(space.probes, first):
            if stage == (RATES if probe.is_rate else OUTPUTS):
                slopes[stage].append((probe.row, column, register(probe.expression, stage, own)))

    def table(parts: Sequence[Sequence[tuple[int, ...]]], width: int) -> tuple[np.ndarray, ...]:
        rows = np.array([row for part in parts for row in part], np.uint32).reshape(-1, width)
        return rows, np.cumsum([0, *map(len, parts)])

    instructions, stages = table(code, 4)
    return Program(instructions, stages, np.array(numbers), values, *table(slopes, 3))


def _operation(node: Expression) -> tuple[str, Sequence[Expression]]:
    """The node as one operation on at most two operands."""
    if node.kind == "+":
        # Halves keep the recursion shallow.
        half = (len(node.arguments) + 1) // 2
        left, right = (
            part[0] if len(part) == 1 else Expression("+", part)
            for part in (node.arguments[:half], node.arguments[half:])
        )
        return ("-", (left, right.arguments[0])) if right.kind == "neg" else ("+", (left, right))
    if node.kind == "^" and node.arguments[1].value in (-2, -1, 2, 3, 4):
        base, n = node.arguments[0], node.arguments[1].value
        return ("/", (ONE, base**-n)) if n < 0 else ("*", (base ** (n - 1), base))
    return node.kind, node.arguments


@inner
def execute(program: Program, stage: Any, r: np.ndarray) -> None:
    """Run one stage on the registers `r`."""
    code = program.code
    for i in range(program.stages[stage], program.stages[stage + 1]):
        operation, a, b = code[i, 0], r[code[i, 2]], r[code[i, 3]]
        if operation == 0:
            r[code[i, 1]] = a * b
        elif operation == 1:
            r[code[i, 1]] = a + b
        elif operation == 2:
            r[code[i, 1]] = a - b
        else:
            r[code[i, 1]] = _rarer(operation, a, b)


@inner
def _rarer(operation: int, a: float, b: float) -> float:
    """The operations of `_KINDS` from the fourth on.

    A root of a negative number is 0, so that a tank which has run empty stays so.
    """
    if operation == 3:
        return a / b
    if operation == 4:
        return -a
    if operation == 5:
        return 0.0 if a < 0 and b > 0 and b % 1 else a**b
    if operation == 6:
        return 0.0 if a < 0 else math.sqrt(a)
    if operation == 7:
        return abs(a)
    if operation == 8:
        return np.sign(a)
    if operation == 9:
        return math.exp(a)
    if operation == 10:
        return math.log(a)
    if operation == 11:
        return math.sin(a)
    if operation == 12:
        return math.cos(a)
    if operation == 13:
        return math.tan(a)
    if operation == 14:
        return math.tanh(a)
    if operation == 15:
        return math.sinh(a)
    if operation == 16:
        return math.cosh(a)
    if operation == 17:
        return math.asin(a)
    if operation == 18:
        return math.acos(a)
    if operation == 19:
        return math.atan(a)
    if operation == 20:
        return math.atan2(a, b)
    return min(a, b) if operation == 21 else max(a, b)


@inner
def slope(r: np.ndarray, register: int) -> float:
    """A derivative. Where it is infinite, as that of a root at zero, it counts as 0."""
    return r[register] if abs(r[register]) < np.inf else 0.0
