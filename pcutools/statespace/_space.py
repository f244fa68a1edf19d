"""The state-space model: x' = f(x, u, t, θ), y = h(x, u, t, θ), and x(0) = g(θ)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from pcutools.statespace._law import TIME, WrittenLaw
from pcutools.statespace._readings import Readings
from pcutools.terms._calculus import differentiator
from pcutools.terms._expression import ONE, Expression, name, substitute, total

SensorKind = Literal["offset", "drift", "lag", "filter"]
ELAPSED = "time since the start"


class Sensor(NamedTuple):
    """A flaw of one channel, which has one constant.

    offset: y = h + c. drift: y = h + c·(time since the run's start). lag: y(t) = h(t − c).
    filter: y' = (h − y)/c, from y = h at the run's start.
    """

    kind: SensorKind
    channel: str

    @property
    def parameter(self) -> str:
        return f"{self.kind}[{self.channel}]"

    def scope(self, readings: Readings, channel: int) -> tuple[float, tuple[float, float]]:
        """The natural size of the constant, and the limits beyond which it is no mere flaw."""
        spread, step, scale = readings.spreads[channel], readings.step, readings.time_scale
        slope = spread / readings.duration
        return {
            "offset": (spread, (-math.inf, math.inf)),
            "drift": (slope, (-slope, slope)),
            "lag": (step, (-scale / 2, scale / 2)),
            "filter": (step, (step / 4, max(scale, step))),
        }[self.kind]


class Probe(NamedTuple):
    """Something that could be added to a rate or an output, times a constant that is now 0."""

    is_rate: bool
    row: int
    expression: Expression


def start_name(state: str) -> str:
    """The name of the unknown that a fitted start is."""
    return f"{state}(0)"


@dataclass(frozen=True)
class StateSpace:
    """A law in first-order form, with what each channel reads.

    The unknowns of one run are the `parameters` and then the `free_starts`. The last parameters
    may be the constants of `probes`.
    """

    states: tuple[str, ...]
    rates: tuple[Expression, ...]
    starts: tuple[Expression, ...]
    channels: tuple[str, ...]
    outputs: tuple[Expression, ...]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    per_run: tuple[str, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    probes: tuple[Probe, ...] = ()

    @classmethod
    def of(cls, law: WrittenLaw, sensors: Sequence[Sensor] = ()) -> "StateSpace":
        space = cls(
            law.states,
            law.first_order,
            tuple(law.resolved(law.starts.get(s, name(start_name(s)))) for s in law.states),
            law.measured,
            tuple(law.resolved(name(key)) for key in law.measured),
            law.inputs,
            law.parameters,
            law.per_run,
        )
        for sensor in sensors:
            space = space.with_sensor(sensor)
        return space

    @cached_property
    def free_starts(self) -> tuple[str, ...]:
        keys = map(start_name, self.states)
        return tuple(key for key, x in zip(keys, self.starts, strict=True) if x is name(key))

    @cached_property
    def unknowns(self) -> tuple[str, ...]:
        return self.parameters + self.free_starts

    @cached_property
    def driven(self) -> tuple[bool, ...]:
        """Which states can take process noise: not those whose rate is another state."""
        return tuple(
            rate.value not in self.states and not state.startswith("filter[")
            for state, rate in zip(self.states, self.rates, strict=True)
        )

    def rate_of(self, expression: Expression) -> Expression:
        """The derivative in time along the flow, with the inputs held."""
        pairs = zip(self.states, self.rates, strict=True)
        parts = [differentiator(state)(expression) * rate for state, rate in pairs]
        return total([*parts, differentiator(TIME)(expression)])

    def with_sensor(self, sensor: Sensor) -> "StateSpace":
        j, c = self.channels.index(sensor.channel), name(sensor.parameter)
        space, h = self, self.outputs[j]
        if sensor.kind == "offset":
            h = h + c
        elif sensor.kind == "drift":
            h = h + c * name(ELAPSED)
        elif sensor.kind == "lag":
            slope = self.rate_of(h)
            h = h - c * (slope - c * self.rate_of(slope) * 0.5)
        else:
            state = f"{sensor.parameter} output"
            space = replace(
                self,
                states=(*self.states, state),
                rates=(*self.rates, (h - name(state)) / c),
                starts=(
                    *self.starts,
                    substitute(h, dict(zip(self.states, self.starts, strict=True))),
                ),
            )
            h = name(state)
        return replace(
            space,
            outputs=(*self.outputs[:j], h, *self.outputs[j + 1 :]),
            parameters=(*self.parameters, sensor.parameter),
            sensors=(*self.sensors, sensor),
        )

    def sensor_probe(self, sensor: Sensor) -> Probe:
        """The effect of a slight flaw. That of a filter is that of a lag."""
        j = self.channels.index(sensor.channel)
        known = {"offset": ONE, "drift": name(ELAPSED)}
        return Probe(False, j, known.get(sensor.kind) or -self.rate_of(self.outputs[j]))

    def with_probes(self, probes: Sequence[Probe]) -> "StateSpace":
        keys = (f"probe {k}" for k in range(len(probes)))
        return replace(self, parameters=(*self.parameters, *keys), probes=tuple(probes))

    def with_values(self, values: dict[str, Expression]) -> "StateSpace":
        """Fix some parameters."""

        def fixed(expressions: Sequence[Expression]) -> tuple[Expression, ...]:
            return tuple(substitute(expression, values) for expression in expressions)

        return replace(
            self,
            rates=fixed(self.rates),
            starts=fixed(self.starts),
            outputs=fixed(self.outputs),
            parameters=tuple(key for key in self.parameters if key not in values),
            per_run=tuple(key for key in self.per_run if key not in values),
        )
