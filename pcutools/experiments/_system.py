"""A system with known equations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pcutools.data import Trajectories
from pcutools.data._labels import listing
from pcutools.dynamics import Signal, Solution, integrate, sample_function
from pcutools.experiments._equations import function_of_time, parse
from pcutools.model import Model
from pcutools.model._arguments import TIME
from pcutools.terms import evaluate, is_complex

_ATTEMPTS = 20


def protocol_for(noise: float, derivatives: bool) -> str:
    """The tolerances of `score` for a kind of data."""
    return "noisy" if noise else "derivatives" if derivatives else "clean"


class System:
    """Known equations, and a way to draw data from them.

    Parameters
    ----------
    equations : mapping from sympy symbol to expression, or a first-order Model
        The right-hand sides. Expanded, each must be a sum of products of powers of the variables
        and of their ``Abs``, ``sign`` or ``conjugate``, of sines, cosines, exponentials and
        logarithms, and of saturations 1/(K + unit).
        A symbol named ``t`` is time.
    inputs : mapping from symbol to a function of time or an expression in ``t``, optional
    dt : float
        The default sampling step.
    starts : (low, high)
        The corners of the box that random starts come from: numbers, or one per variable.
    transient : float
        How long a random start runs before sampling begins.
    name : str, optional
        What a sweep's figures and files call it.

    Attributes
    ----------
    truth : Model

    Examples
    --------
    >>> import sympy
    >>> x, v = sympy.symbols("x v")
    >>> pcu.System({x: v, v: -x - 0.3 * v * abs(v)})
    x' = v
    v' = -x - 0.3 v |v|
    """

    measured = False  # does its data have noise of its own?
    duration = np.inf  # for which anything is known of it

    def __init__(
        self,
        equations: Mapping[Any, Any] | Model,
        *,
        inputs: Mapping[Any, Any] | None = None,
        dt: float = 0.01,
        starts: tuple[Any, Any] = (0.5, 1.5),
        transient: float = 0.0,
        name: str | None = None,
    ) -> None:
        self._given_inputs = {str(key): value for key, value in (inputs or {}).items()}
        self.inputs = {str(k): function_of_time(v, str(k)) for k, v in (inputs or {}).items()}
        self.truth = equations if isinstance(equations, Model) else parse(equations, [*self.inputs])
        self.dt, self.starts, self.transient = dt, starts, transient
        self.name = name or f"System of {listing(self.truth.names, 4)}"

        if self.truth.order != 1 or self.truth.outputs is not None:
            raise ValueError("equations must be of first order. Give each velocity its own.")
        needed = [name for name in self.truth.inputs if name != TIME]
        if set(needed) != set(self.inputs):
            raise ValueError(f"inputs must give exactly {needed}, got {list(self.inputs)}.")
        shapes = ((), (len(self.truth.names),))
        if len(starts) != 2 or any(np.shape(corner) not in shapes for corner in starts):
            raise ValueError(
                f"starts must be (low, high), each a number or one per variable, got {starts!r}."
            )
        if not 0 <= transient < np.inf:
            raise ValueError(f"transient must be a time of zero or more, got {transient!r}.")

    def sample(
        self,
        n_points: int,
        *,
        n_trajectories: int = 1,
        noise: float = 0.0,
        derivatives: bool = False,
        dt: float | None = None,
        x0: Any = None,
        seed: int = 0,
    ) -> Trajectories:
        """Simulate runs that start at t = 0, to a tolerance of 1e-12.

        Parameters
        ----------
        n_points : int
            The total over all runs.
        n_trajectories : int
        noise : float
            Gaussian noise on the variables, as a share of each one's standard deviation:
            0.05 is 5%. A seed gives the same runs at every noise level.
        derivatives : bool
            Attach the exact derivatives at the noise-free states.
        dt : float, optional
            The step, by default the system's.
        x0 : array of shape (d,) or (n_trajectories, d), optional
            Starts to use as they are. By default they are drawn at random and run through the
            transient.
        seed : int

        Returns
        -------
        Trajectories
            The variables, then the inputs other than time.
        """
        dt = self.dt if dt is None else dt
        for name, count in (("n_points", n_points), ("n_trajectories", n_trajectories)):
            if not isinstance(count, int | np.integer) or count < 1:
                raise ValueError(f"{name} must be a positive integer, got {count!r}.")
        if n_points < n_trajectories:
            raise ValueError(
                f"n_points is the total over all runs, so {n_points} is too few for "
                f"n_trajectories={n_trajectories}. Raise n_points."
            )
        if not 0 < dt < np.inf:
            raise ValueError(f"dt must be a positive step, got {dt!r}.")
        if not 0 <= noise < np.inf:
            raise ValueError(f"noise must be zero or more (0.05 is 5%), got {noise!r}.")

        start_rng, noise_rng = np.random.default_rng(seed).spawn(2)
        starts = [None] * n_trajectories if x0 is None else self._check_starts(x0, n_trajectories)
        lengths = [len(part) for part in np.array_split(np.empty(n_points), n_trajectories)]
        times = [dt * np.arange(length, dtype=float) for length in lengths]
        runs = [self._run(start, t, start_rng) for start, t in zip(starts, times, strict=True)]

        d = len(self.truth.names)
        kept = [j for j, name in enumerate(self.truth.columns) if j < d or name != TIME]
        rates = None
        if derivatives:
            rates = [
                np.c_[
                    evaluate(self.truth.equations, run), np.full((len(run), len(kept) - d), np.nan)
                ]
                for run in runs
            ]
        if noise:
            spread = noise * np.concatenate(runs)[:, :d].std(axis=0)
            for run in runs:
                draws = noise_rng.standard_normal((len(run), d))
                if np.iscomplexobj(run):
                    draws = (draws + 1j * noise_rng.standard_normal(draws.shape)) / np.sqrt(2)
                run[:, :d] += spread * draws
        names = [self.truth.columns[j] for j in kept]
        return Trajectories([run[:, kept] for run in runs], times, names=names, derivatives=rates)

    def _check_starts(self, x0: Any, n_trajectories: int) -> Any:
        d = len(self.truth.names)
        starts = np.atleast_1d(x0)
        if d == 1 and starts.shape == (n_trajectories,):
            starts = starts[:, None]
        valid = starts.dtype.kind in "iufc" and np.isfinite(starts).all()
        if not valid or starts.shape not in ((d,), (1, d), (n_trajectories, d)):
            raise ValueError(
                f"x0 must be finite numbers of shape ({d},), or ({n_trajectories}, {d}) for "
                f"n_trajectories={n_trajectories}; got {x0!r}."
            )
        return np.broadcast_to(starts, (n_trajectories, d))

    def signals(self, t: np.ndarray) -> list[Signal]:
        """The inputs, time included, for an integration over `t`.

        Parameters
        ----------
        t : array of shape (n,)
            Increasing times.
        """
        functions = {**self.inputs, TIME: lambda time: time}
        return [sample_function(functions[name], t) for name in self.truth.inputs]

    def _start(self, seed: int) -> np.ndarray:
        """A state from which to compare a model with the truth."""
        return self.sample(1, seed=seed).values[0][0, : len(self.truth.names)]

    def _protocol(self, noise: float = 0.0, derivatives: bool = False) -> str:
        """The tolerances of `score` for its samples."""
        return protocol_for(noise or self.measured, derivatives)

    @property
    def _order(self) -> int | str:
        """What `discover` is told of the order, so that its law can be compared with the truth."""
        lowest = min(self.truth.orders.values())
        return lowest if lowest == self.truth.order <= 2 else "auto"

    def _integrate(self, start: np.ndarray, t: np.ndarray, rtol: float) -> Solution:
        signals = self.signals(t)
        max_steps = 50_000 + 100 * len(t)
        return integrate(
            self.truth.first_order_equations,
            start,
            t,
            signals=signals,
            rtol=rtol,
            max_steps=max_steps,
            multistep=True,
        )

    def _random_run(self, t: np.ndarray, rng: np.random.Generator) -> Solution:
        d = len(self.truth.names)
        low, high = (np.broadcast_to(corner, d) for corner in self.starts)
        start = low.real + (high - low).real * rng.random(d)
        if np.iscomplexobj(high - low):
            start = start + 1j * (low.imag + (high - low).imag * rng.random(d))
        elif is_complex(self.truth.equations):
            start = start * np.exp(2j * np.pi * rng.random(d))
        if self.transient:
            approach = self._integrate(start, np.array([-self.transient, 0.0]), 1e-7)
            if approach.stopped_at is not None:
                return approach
            start = approach.values[-1]
        return self._integrate(start, t, 1e-12)

    def _run(self, start: Any, t: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the states with all inputs beside them. A random start that fails is redrawn."""
        for _ in range(_ATTEMPTS if start is None else 1):
            run = self._random_run(t, rng) if start is None else self._integrate(start, t, 1e-12)
            if run.stopped_at is None:
                return np.hstack([run.values, *(signal.samples for signal in self.signals(t))])
        origin = f"the last of {_ATTEMPTS} random starts" if start is None else f"x0 = {start}"
        raise ValueError(
            f"The run from {origin} stopped at t = {run.stopped_at:.6g}: {run.reason}. "
            "Choose another x0, or a shorter run through n_points or dt."
        )

    def __repr__(self) -> str:
        return repr(self.truth)

    def _repr_latex_(self) -> str:
        return self.truth._repr_latex_()
