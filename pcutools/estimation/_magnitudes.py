"""Plausible values for the unknowns, by dimensional analysis of the law against the data.

Each term of a rate moves its state on a time scale that the recording can show. The parts of a
sum are of like size, and so are a function's argument and 1. In the logarithms of the unknown
magnitudes these statements are linear equations. Drawing their right-hand sides at random gives
starting values that follow any change of units.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from pcutools.estimation._evidence import DECISIVE
from pcutools.statespace import TIME, Readings, StateSpace
from pcutools.statespace._space import ELAPSED
from pcutools.terms._calculus import value_of
from pcutools.terms._expression import ZERO, Expression, folder

_Form = dict[str | int, float]  # a linear form in log-magnitudes, whose constant has the key _ONE
_ONE = -1
_FIRM = 30.0
_BOUNDED = ("sign", "sin", "cos", "tan", "tanh", "asin", "acos", "atan", "exp", "sinh", "cosh")


class Magnitudes:
    """The equations for one model and its readings. `guess` holds values that are known roughly."""

    def __init__(
        self,
        space: StateSpace,
        readings: Readings,
        guess: Mapping[str, float],
        limits: Mapping[str, tuple[float, float]],
    ) -> None:
        self.space, self.readings, self.guess = space, readings, guess
        self._rows: list[tuple[_Form, float, float]] = []  # form ≈ 0, with a weight and a scatter
        self._rates: list[int] = []  # the rows that hold a time scale
        self._waves: list[int] = []  # and those that hold the frequency of a forcing
        self._exponents: set[str] = set()
        self._extra = 0
        known = {
            TIME: np.abs(readings.t).max(),
            ELAPSED: readings.duration,
            **dict(zip(space.inputs, np.sqrt(np.nanmean(readings.u**2, axis=0)), strict=True)),
        }
        self._known = {key: math.log(size or 1.0) for key, size in known.items()}
        form = self._form = folder(self._visit)

        for output, size in zip(space.outputs, readings.sizes, strict=True):
            self._equate(form(output), {_ONE: math.log(size)}, _FIRM, 0)
        for state, rate, start in zip(space.states, space.rates, space.starts, strict=True):
            for term in _summands(rate):
                self._rates.append(len(self._rows))
                target: _Form = {state: 1, _ONE: -math.log(readings.time_scale)}
                # A velocity is what the data shows. Any other term may be minor.
                self._equate(form(term), target, *((3, 0.2) if rate.value in space.states else ()))
            if start is not ZERO and start.value not in space.free_starts:
                self._equate(form(start), {state: 1}, 1, 0.5)
        for key in space.parameters:
            low, high = limits.get(key, (0, math.inf))
            if value := guess.get(key, key in self._exponents):
                self._equate({key: 1}, {_ONE: math.log(abs(value))}, _FIRM, 0.2)
            elif 0 < low * high < math.inf:
                width = abs(math.log(high / low))
                self._equate({key: 1}, {_ONE: math.log(low * high) / 2}, 4 / width, width / 4)

        keys = [*space.parameters, *space.states, *range(self._extra), _ONE]
        columns = {key: j for j, key in enumerate(keys)}
        self._unknowns = [columns[key.removesuffix("(0)")] for key in space.unknowns]
        table = np.zeros((len(self._rows), len(keys)))
        for row, (entries, _, _) in zip(table, self._rows, strict=True):
            for variable, entry in entries.items():
                row[columns[variable]] = entry
        weights, self._scatter = np.array([row[1:] for row in self._rows]).T
        solver = np.linalg.pinv(table[:, :-1] * weights[:, None], 1e-9) * weights
        self._solver = solver[: len(space.parameters) + len(space.states)]
        self._centre = -self._solver @ table[:, -1]

    @cached_property
    def natural(self) -> tuple[np.ndarray, np.ndarray]:
        """The scale of each state, and the size of each unknown of one run."""
        space, readings, k = self.space, self.readings, len(self.space.parameters)
        sizes = np.exp(self._centre.clip(-300, 300))
        sizes[k:] *= (readings.spreads / readings.sizes).min()
        for output, spread in zip(space.outputs, readings.spreads, strict=True):
            if output.value in space.states:
                sizes[k + space.states.index(output.value)] = spread
        return sizes[k:], sizes[self._unknowns]

    def oddness(self, unknowns: np.ndarray) -> float:
        """−2 ln of the prior odds of some values, for the choice between optima.

        People write laws so that their constants are positive. Among fits that are equally good,
        such as a phase and the same plus 2π, the smaller values are meant, or those of the guess.
        """
        k = len(self.space.parameters)
        values, sizes = unknowns.mean(axis=0), self.natural[1]
        meant = np.array([self.guess.get(key, 0.0) for key in self.space.unknowns])
        wrong_sign = (np.where(meant < 0, values, -values) > 0.01 * sizes)[:k]
        distances = np.log1p(np.abs(values - meant) / sizes) * np.where(meant, 1, 0.1)
        # Real misfits are systematic, so the likelihood overstates a gain of a tenth in the RMS.
        price = DECISIVE + 0.2 * min(self.readings.counts.sum(), 100)
        return float(price * wrong_sign.sum() + distances.sum())

    def draw(self, rng: np.random.Generator, breadths: np.ndarray, *, positive: bool) -> np.ndarray:
        """Return (draws, runs, unknowns of one run), for one draw at each of the `breadths`.

        At a breadth of 0 they are the most natural ones. 1 spans the recording's time scales.
        """
        space, readings, k = self.space, self.readings, len(self.space.parameters)
        scatter = breadths[:, None] * self._scatter
        shifts = scatter * rng.standard_normal(scatter.shape)
        span = 1 + 0.25 * math.log(readings.duration / readings.time_scale)
        shifts[:, self._rates] = span * (shifts - 0.3 * scatter)[:, self._rates]
        if self._waves:
            peaks = self._frequencies
            ranks = np.minimum(len(peaks), 1 + 4 * breadths[:, None]).astype(int)
            shifts[:, self._waves] = np.log(
                peaks[rng.integers(ranks, size=(len(ranks), len(self._waves)))]
            )
        magnitudes = np.exp((self._centre + shifts @ self._solver.T).clip(-300, 300))[
            :, self._unknowns
        ]
        values, natural = magnitudes.copy(), breadths == 0
        if not positive:
            values[rng.random(values.shape) < 0.3] *= -1
        # An unmeasured state often starts almost empty.
        values[~natural, k:] *= np.array([0.01, 1, 1, 2])[
            rng.integers(4, size=values[~natural, k:].shape)
        ]
        unknowns = values[:, None].repeat(len(readings.runs), axis=1)
        for j, key in enumerate(space.unknowns):
            if (guess := self.guess.get(key)) is not None:
                unknowns[:, :, j] = np.where(natural, guess, np.sign(guess) * magnitudes[:, j])[
                    :, None
                ]
            elif (first := self._first_readings.get(key)) is not None:
                unknowns[:, :, j] = np.where(np.isnan(first), unknowns[:, :, j], first)
        return unknowns

    @cached_property
    def _first_readings(self) -> dict[str, np.ndarray]:
        """By the name of a start, each run's first reading of that state, or first slope."""
        space, readings, starts = self.space, self.readings, {}
        for j, output in enumerate(space.outputs):
            if output.value not in space.states:
                continue
            first = np.full((2, len(readings.runs)), np.nan)
            for r, run in enumerate(readings.runs):
                t, y = (a[readings.used[run, j]] for a in (readings.t[run], readings.y[run, j]))
                if len(t):
                    later = min(t.searchsorted(t[0] + readings.time_scale / 2), len(t) - 1)
                    first[:, r] = y[0], (y[later] - y[0]) / (t[later] - t[0] or np.inf)
            starts[f"{output.value}(0)"] = first[0]
            starts.setdefault(f"{space.rates[space.states.index(output.value)].value}(0)", first[1])
        return starts

    @cached_property
    def _frequencies(self) -> np.ndarray:
        """The highest peaks in the spectrum of the longest run's steps, in radians."""
        readings = self.readings
        run = max(readings.runs, key=lambda run: run.stop - run.start)
        t = readings.t[run]
        grid, power = np.linspace(t[0], t[-1], len(t)), np.zeros(4 * len(t) + 1)
        for y, used, spread in zip(readings.y.T, readings.used.T, readings.spreads, strict=True):
            if (known := used[run]).any():
                even = np.interp(grid, t[known], y[run][known]) / spread
                power += np.abs(np.fft.rfft(even - even.mean(), 8 * len(t))) ** 2
        inside = power[1:-1]
        peaks = 1 + np.flatnonzero((inside >= power[:-2]) & (inside >= power[2:]))
        peaks = np.r_[peaks[np.argsort(-power[peaks])][:8], 4]
        return 2 * np.pi * peaks / (8 * len(t) * (grid[1] - grid[0]))

    def _equate(self, left: _Form, right: _Form, weight: float = 1, scatter: float = 1) -> None:
        self._rows.append((_sum(left, right, -1), weight, scatter))

    def _visit(self, node: Expression, forms: list[_Form]) -> _Form:
        """The logarithm of a node's magnitude. What that assumes joins the equations."""
        if node.kind == "number":
            return {_ONE: math.log(abs(node.value) or 1.0)}
        if node.kind == "name":
            key = node.value.removesuffix("(0)")
            return {_ONE: self._known[key]} if key in self._known else {key: 1}
        if node.kind in ("*", "/"):
            return _sum(forms[0], forms[1], 1 if node.kind == "*" else -1)
        if node.kind in ("^", "sqrt"):
            return _sum({}, forms[0], 0.5 if node.kind == "sqrt" else self._exponent(node))
        if node.kind in ("+", "min", "max", "atan2"):
            common: _Form = {self._extra: 1}
            self._extra += 1
            parts = [f for f, part in zip(forms, node.arguments, strict=True) if part is not ZERO]
            for part in parts:
                self._equate(part, common, 1, 0.5)
            return {} if node.kind == "atan2" else common
        if node.kind in ("sin", "cos") and TIME in node.names:
            self._forcing(node.arguments[0])
        elif node.kind in _BOUNDED[1:] or node.kind == "log":
            self._equate(forms[0], {}, 0.1 if node.kind == "log" else 1, 1)
        return {} if node.kind in _BOUNDED or node.kind == "log" else forms[0]

    def _exponent(self, power: Expression) -> float:
        """The value of an exponent, whose parameters start at 1."""
        exponent = power.arguments[1]
        if not exponent.names <= set(self.space.parameters):
            self._equate(self._form(exponent), {})
            return 0.0
        self._exponents |= exponent.names
        value = value_of(exponent, {key: self.guess.get(key, 1.0) for key in exponent.names})
        return float(np.nan_to_num(value))

    def _forcing(self, angle: Expression) -> None:
        """A wave in time has a frequency that the data shows, and a phase of about 1."""
        for part in _summands(angle):
            timed = TIME in part.names
            self._waves += [len(self._rows)] * timed
            self._equate(self._form(part), {_ONE: self._known[TIME] * timed}, _FIRM**2, 1 - timed)


def _summands(expression: Expression) -> list[Expression]:
    if expression.kind in ("+", "neg"):
        return [term for part in expression.arguments for term in _summands(part)]
    return [] if expression is ZERO else [expression]


def _sum(first: _Form, second: _Form, factor: float) -> _Form:
    return first | {key: first.get(key, 0.0) + factor * value for key, value in second.items()}
