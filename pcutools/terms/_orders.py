"""How equations of higher order name their states."""

from collections.abc import Mapping, Sequence

MAX_ORDER = 3


def state_names(orders: Mapping[str, int]) -> tuple[str, ...]:
    """The variables, then the velocities of those that have one, then the accelerations."""
    return tuple(
        variable + "'" * k for k in range(MAX_ORDER) for variable, n in orders.items() if k < n
    )


def rates_among(inputs: Sequence[str]) -> dict[str, str]:
    """The inputs that are the rates of others, such as u', each with that other."""
    return {f"{key}'": key for key in inputs if f"{key}'" in inputs}
