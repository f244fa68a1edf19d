"""What a fit says about itself."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Status = Literal["found", "ambiguous", "no_law"]


@dataclass(frozen=True)
class Noise:
    """The estimated measurement noise of one variable.

    Attributes
    ----------
    variable : str
    additive : float
        The standard deviation of the part that does not depend on the value.
    relative : float
        The standard deviation of the part that grows with the value, as a share of it.
    coloured, memory : float
        The standard deviation and the correlation time of the part that neighbouring samples share.
    """

    variable: str
    additive: float
    relative: float
    coloured: float = 0.0
    memory: float = 0.0


class LeftOut(NamedTuple):
    """A reading that the fit did not use.

    Attributes
    ----------
    variable : str
    run : int
        Counted from 0.
    t, value : float
        The time of the reading, and what it was.
    """

    variable: str
    run: int
    t: float
    value: float


@dataclass(frozen=True)
class FitReport:
    """How a model was fitted and how far to trust it.

    Attributes
    ----------
    status : {"found", "ambiguous", "no_law"}
    notes : tuple of str
        Doubts and reasons, as plain sentences.
    method : str
    n_samples : int
        Zero for a model that was written down and not fitted.
    errors : tuple of float
        For each equation, the RMS residual over the RMS target.
    score : float or None
        The selection score. Lower is better.
    noise : tuple of Noise
    loss : tuple of (int, float)
        Steps of Adam, each with the relative RMS error there.
    noise_kind : {"", "white", "relative", "coloured", "process"}
    rms : tuple of float
        For each variable of `noise`, the RMS error of the model, in its units.
    ahead : float
        0 if `rms` is that of the free simulation. Under chaos or process noise it is that of
        forecasts up to this far ahead.
    left_out : tuple of LeftOut
        The outliers.
    verdicts : tuple of str
        The status of each equation, where they were judged one by one.
    weight : float or None
        The law's probability among those that were tried.
    """

    status: Status = "found"
    notes: tuple[str, ...] = ()
    method: str = "search"
    n_samples: int = 0
    errors: tuple[float, ...] = ()
    score: float | None = None
    noise: tuple[Noise, ...] = ()
    loss: tuple[tuple[int, float], ...] = ()
    noise_kind: str = ""
    rms: tuple[float, ...] = ()
    ahead: float = 0.0
    left_out: tuple[LeftOut, ...] = ()
    verdicts: tuple[Status, ...] = ()
    weight: float | None = None

    def __post_init__(self) -> None:
        if self.status not in get_args(Status):
            raise ValueError(f"status must be one of {get_args(Status)}, got {self.status!r}.")

    @property
    def error(self) -> float:
        """The RMS of `errors`, or NaN if there are none."""
        if not self.errors:
            return float("nan")
        return (sum(error * error for error in self.errors) / len(self.errors)) ** 0.5
