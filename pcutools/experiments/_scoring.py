"""Comparing a model's terms with the true ones."""

import cmath
import math
from dataclasses import dataclass

from pcutools.experiments._shape_matching import reduced, shape_sign
from pcutools.experiments._system import System
from pcutools.model import Model
from pcutools.terms import Equations, LogCosine, Polar, Term, is_complex, is_integer

# The tolerances on exponents (absolute) and on coefficients (relative).
_PROTOCOLS = {"derivatives": (0.001, 0.001), "clean": (0.02, 0.05), "noisy": (0.05, math.inf)}
_SHAPE_TOLERANCE = 0.05


@dataclass(frozen=True)
class Score:
    """How a model compares with the truth.

    Attributes
    ----------
    exact : bool
        `same_terms`, and the status is ``"found"``, or ``"ambiguous"`` like that of a `Recorded`.
    same_terms : bool
        The model has every true term within the tolerances, and no other.
    correct_terms, wrong_terms : int
        The model's terms that match a true one, and those that do not.
    missing_terms : int
        The true terms that nothing matches.
    coefficient_error : float
        The largest relative error among the terms whose exponents match; NaN if none do.
    exact_equations : tuple of bool
        `same_terms` for each equation, in the truth's order.
    """

    exact: bool
    same_terms: bool
    correct_terms: int
    wrong_terms: int
    missing_terms: int
    coefficient_error: float
    exact_equations: tuple[bool, ...]


def score(
    model: Model,
    truth: Model | System,
    *,
    protocol: str | None = None,
    exponent_tolerance: float | None = None,
    coefficient_tolerance: float | None = None,
) -> Score:
    """Count the terms that a model has right.

    Variables are paired by name if both use the same names, and otherwise by position. Odd and
    even powers differ (x² is not x|x|), except on variables that the model lists as non-negative.
    A law of another order than the truth has no term right.

    Parameters
    ----------
    model : Model
    truth : Model or System
    protocol : {"derivatives", "clean", "noisy"}, optional
        By default ``"clean"``, or ``"noisy"`` against a `Recorded`.
        Exponents must be within 0.001, 0.02 or 0.05, and coefficients within 0.1%, 5% or any
        distance. The phase of a cosine counts as part of its coefficient. The constants of
        waves, exponentials and saturations must be within 5% or the coefficients' tolerance,
        whichever is less, in any algebraically equal form.
    exponent_tolerance, coefficient_tolerance : float, optional
        Replace the protocol's absolute and relative tolerance.

    Returns
    -------
    Score

    Examples
    --------
    >>> pcu.score(pcu.systems.lorenz_fract().truth, pcu.systems.lorenz63()).correct_terms
    6
    """
    if protocol is None:
        protocol = truth._protocol() if isinstance(truth, System) else "clean"
    if protocol not in _PROTOCOLS:
        raise ValueError(f"protocol must be one of {tuple(_PROTOCOLS)}, got {protocol!r}.")
    if exponent_tolerance is None:
        exponent_tolerance = _PROTOCOLS[protocol][0]
    if coefficient_tolerance is None:
        coefficient_tolerance = _PROTOCOLS[protocol][1]
    # A part of a recording cannot be expected to settle what all of it leaves open.
    undecided = isinstance(truth, System) and truth.measured and truth.truth.status == "ambiguous"
    accepted = ("found", "ambiguous") if undecided else ("found",)
    truth = truth.truth if isinstance(truth, System) else truth
    if not isinstance(truth, Model):
        raise TypeError(
            f"truth must be a System or a Model, got {type(truth).__name__}. To measure how a "
            "model follows data, use model.validate(data)."
        )
    if len(model.names) == len(truth.names) and not same_orders(model, truth):
        nothing = (False,) * len(truth.equations)
        return Score(False, False, 0, model.n_terms, truth.n_terms, math.nan, nothing)
    _check_shapes(model, truth)
    columns = _columns(truth, model)
    matcher = _Matcher(
        exponent_tolerance,
        min(coefficient_tolerance, _SHAPE_TOLERANCE),
        {j for j, name in enumerate(model.columns) if name in model.nonnegative},
        is_complex(model.equations) or is_complex(truth.equations),
    )
    errors, correct, wrong, exact_equations = [], 0, 0, []
    rows = _pair(truth.equation_names, model.equation_names)
    for true_terms, row in zip(truth.equations, rows, strict=True):
        found = model.equations[row]
        expected = [term.renumbered(columns) for term in true_terms]
        matched = matcher.errors(found, expected)
        n_correct = int(sum(error <= coefficient_tolerance for error in matched))
        exact = n_correct == len(found) == len(expected)
        if not exact and any(term.shapes for term in found):
            ours, theirs = reduced(found), reduced(expected)
            rewritten = matcher.errors(ours, list(theirs))
            if (
                len(ours)
                == len(theirs)
                == sum(error <= coefficient_tolerance for error in rewritten)
            ):
                exact, matched, n_correct = True, rewritten, len(expected)
        exact_equations.append(exact)
        wrong += 0 if exact else len(found) - n_correct
        errors += matched
        correct += n_correct
    return Score(
        exact=all(exact_equations) and model.status in accepted,
        same_terms=all(exact_equations),
        correct_terms=correct,
        wrong_terms=wrong,
        missing_terms=truth.n_terms - correct,
        coefficient_error=float(max(errors, default=math.nan)),
        exact_equations=tuple(exact_equations),
    )


def same_orders(model: Model, truth: Model) -> bool:
    """Has each variable a law of the order that it has in the truth?"""
    own = list(model.orders.values())
    return [own[j] for j in _pair(truth.names, model.names)] == list(truth.orders.values())


def aligned(model: Model, truth: Model) -> Equations:
    """The rate of each state, with the rows and columns in the order of the truth's."""
    _check_shapes(model, truth)
    columns = _columns(model, truth)
    if max(columns) >= len(truth.columns):
        raise ValueError(
            f"model has the inputs {list(model.inputs)}, but the system only {list(truth.inputs)}."
        )
    rows, rates = _pair(truth.state_names, model.state_names), model.first_order_equations
    return [[term.renumbered(columns) for term in rates[row]] for row in rows]


def _check_shapes(model: Model, truth: Model) -> None:
    shapes = [(len(m.names), len(m.equations), m.order) for m in (model, truth)]
    if shapes[0] != shapes[1]:
        raise ValueError(
            f"model and truth must agree in variables, equations and order, got {shapes[0]} and "
            f"{shapes[1]}. Score against the system that the data came from."
        )


def _columns(source: Model, target: Model) -> list[int]:
    """The column of `target` that each column of `source` stands for."""
    states = _pair(source.state_names, target.state_names)
    return states + [len(states) + j for j in _pair_inputs(source.inputs, target.inputs)]


def _pair(true_names: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    if set(true_names) == set(names):
        return [names.index(name) for name in true_names]
    return list(range(len(true_names)))


def _pair_inputs(true_names: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    """Pair by name, then by position. What the model lacks gets a column beyond its own."""
    spare = iter([j for j, name in enumerate(names) if name not in (*true_names, "t")])
    paired = []
    for absent, name in enumerate(true_names, len(names)):
        if name in names:
            paired.append(names.index(name))
        else:
            paired.append(absent if name == "t" else next(spare, absent))
    return paired


@dataclass(frozen=True)
class _Matcher:
    tolerance: float
    shape_tolerance: float
    nonnegative: set[int]
    complex_data: bool

    def errors(self, found: tuple[Term, ...], true_terms: list[Term]) -> list[float]:
        """Pair terms one to one, closest first, and return the pairs' coefficient errors."""
        pairs = [
            (error, i, k)
            for i, term in enumerate(found)
            for k, true_term in enumerate(true_terms)
            if (error := self._error(term, true_term)) is not None
        ]
        errors = []
        while pairs:
            error, i, k = min(pairs)
            errors.append(error)
            pairs = [pair for pair in pairs if pair[1] != i and pair[2] != k]
        return errors

    def _error(self, term: Term, truth: Term) -> float | None:
        absent = Polar(0, 0)
        if len(term.cosines) != len(truth.cosines) or not all(
            self._same_power(j, term.powers.get(j, absent), truth.powers.get(j, absent))
            for j in {*term.powers, *truth.powers}
        ):
            return None
        sign = shape_sign(term.shapes, truth.shapes, self.shape_tolerance)
        if not sign:
            return None
        if truth.coefficient == 0:
            return 0.0 if term.coefficient == 0 else math.inf
        ratio, turn = sign * term.coefficient / truth.coefficient, 0.0
        unpaired = list(truth.cosines)
        for cosine in term.cosines:
            shifts = [self._phase_shift(cosine, other) for other in unpaired]
            pair = next(((k, shift) for k, shift in enumerate(shifts) if shift is not None), None)
            if pair is None:
                return None
            del unpaired[pair[0]]
            # Half a turn of the phase is a change of sign.
            half_turns = round(pair[1] / math.pi)
            ratio *= (-1) ** half_turns
            turn += abs(pair[1] - half_turns * math.pi)
        return abs(ratio * cmath.exp(1j * turn) - 1)

    def _same_power(self, variable: int, one: Polar, other: Polar) -> bool:
        if abs(one.degree - other.degree) > self.tolerance:
            return False
        if variable in self.nonnegative:
            return True
        if self.complex_data:
            return abs(one.winding - other.winding) <= self.tolerance
        parities = [p.winding.real % 2 if is_integer(p.winding) else None for p in (one, other)]
        return parities[0] == parities[1]

    def _phase_shift(self, one: LogCosine, other: LogCosine) -> float | None:
        """Return the difference in phase if the frequencies agree, up to their common sign."""
        a, b = (dict(zip(c.variables, c.frequencies, strict=True)) for c in (one, other))
        for sign in (1, -1):
            if all(abs(sign * a.get(j, 0) - b.get(j, 0)) <= self.tolerance for j in {*a, *b}):
                return sign * one.phase - other.phase
        return None
