"""The result that users hold."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories
from pcutools.dynamics import Spectrum, integrate
from pcutools.model import _arguments, _comparison, _display, _dynamics, _file
from pcutools.model._alternatives import Alternatives
from pcutools.model._export_latex import to_latex
from pcutools.model._export_python import to_python
from pcutools.model._report import FitReport, Status
from pcutools.model._table import term_table
from pcutools.terms import Differentiator, Equations, Evaluator, Power, Term, to_sympy

if TYPE_CHECKING:
    import torch
    from matplotlib.figure import Figure


class Model:
    """Equations that are sums of product units, with what is known about their fit.

    Parameters
    ----------
    equations : sequence of sequences of Term
        One right-hand side per name. Factors count columns as `state_names`, then `inputs`.
    names : sequence of str
        The measured variables.
    inputs : sequence of str
        Known signals that have no equation. The name ``"t"`` is time.
    order : {1, 2}
        With 2 the equations give x'', and the state is all positions, then all velocities.
    outputs : sequence of str, optional
        Makes the model a plain function of `names`, with these left-hand sides.
    units : mapping from name to str, optional
    nonnegative : sequence of str
        The names that were never negative in the data.
    report : FitReport, optional
    alternatives : sequence of Model, or a callable that returns one
        The models that lost. A callable is called once, on first use.
    data : Trajectories, optional
        What the plots and `residuals` use by default. It is not saved.

    Examples
    --------
    >>> from pcutools.terms import Power, Term
    >>> model = Model([[Term(-0.5, (Power(0, 2),))]], ["x"])
    >>> print(model)
    x' = -0.5 x^2
    >>> model.predict([2.0])
    array([-2.])
    """

    # What only maps have: see `DelayMap`.
    lags: tuple[int, ...] = ()
    shifts: Mapping[str, float] = MappingProxyType({})
    real_parts: tuple[str, ...] = ()

    def __init__(
        self,
        equations: Equations,
        names: Sequence[str],
        *,
        inputs: Sequence[str] = (),
        order: int = 1,
        outputs: Sequence[str] | None = None,
        units: Mapping[str, str] | None = None,
        nonnegative: Iterable[str] = (),
        report: FitReport | None = None,
        alternatives: Sequence[Model] | Callable[[], Sequence[Model]] = (),
        data: Trajectories | None = None,
    ) -> None:
        self.equations = tuple(tuple(terms) for terms in equations)
        self.names = tuple(names)
        self.inputs = tuple(inputs)
        self.order = order
        self.outputs = None if outputs is None else tuple(outputs)
        self.units = dict(units or {})
        self.nonnegative = tuple(nonnegative)
        self.report = report or FitReport()
        self.data = data
        self._alternatives = alternatives

        if order not in (1, 2) or (order == 2 and outputs is not None):
            raise ValueError(f"order must be 1 or 2, and 1 with outputs; got {order!r}.")
        if not self.names or len(self.equations) != len(self.equation_names):
            raise ValueError(
                f"equations has {len(self.equations)} entries for {list(self.equation_names)}. "
                "Give at least one name, and one sequence of terms for each."
            )
        for group in (self.columns, self.equation_names):
            if len(set(group)) < len(group):
                raise ValueError(f"names must all differ, got {list(group)}. Rename the repeats.")

    @property
    def status(self) -> Status:
        """``"found"``, ``"ambiguous"`` (another law fits as well) or ``"no_law"``."""
        return self.report.status

    @property
    def equation_names(self) -> tuple[str, ...]:
        """What each equation is for: `outputs` if there are any, and otherwise `names`."""
        return self.names if self.outputs is None else self.outputs

    @property
    def state_names(self) -> tuple[str, ...]:
        """`names`, followed at second order by the velocities, such as ``"x'"``."""
        return self.names + tuple(f"{name}'" for name in self.names * (self.order - 1))

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that factors refer to by index: `state_names`, then `inputs`."""
        return self.state_names + self.inputs

    @property
    def sources(self) -> tuple[tuple[str, int], ...]:
        """For each of `columns`, the variable that it comes from and its lag, which here is 0."""
        return tuple((name, 0) for name in self.columns)

    @property
    def first_order_equations(self) -> Equations:
        """`equations`, preceded at second order by one that gives each position its velocity."""
        d = len(self.names)
        velocities = [(Term(1.0, (Power(d + j, 1),)),) for j in range(d) if self.order == 2]
        return (*velocities, *self.equations)

    @property
    def n_terms(self) -> int:
        """The number of terms in all equations."""
        return sum(map(len, self.equations))

    @property
    def terms(self) -> pd.DataFrame:
        """A row per term: ``equation``, ``term``, ``coefficient``, ``stderr`` and its exponents.

        Each variable x in use has the columns ``exponent[x]``, ``estimate[x]`` (the exponent
        before it was snapped) and ``stderr[x]``.
        """
        return term_table(self)

    @property
    def alternatives(self) -> Alternatives:
        """The simpler and the richer models that lost, from small to large."""
        if callable(self._alternatives):
            self._alternatives = tuple(self._alternatives())
        return Alternatives(self._alternatives, chosen=self)

    @property
    def loss_history(self) -> pd.Series:
        """The relative RMS error during training, by step. Empty unless Adam trained the model."""
        return pd.Series(dict(self.report.loss), dtype=float, name="loss").rename_axis("step")

    def predict(self, x: Any, *, inputs: Any = None) -> np.ndarray:
        """Evaluate the right-hand sides.

        Parameters
        ----------
        x : array of shape (n, d) or (d,), DataFrame, mapping or Trajectories
            States. Named columns are matched by name, and may include the inputs.
        inputs : array of shape (n, k) or (k,), DataFrame or mapping, optional
            The inputs for each row, including ``"t"`` if the model uses time.

        Returns
        -------
        array of shape (n, d), or (d,) for a single state
            At second order, the velocities and then the accelerations. NaN where a fractional
            power meets a negative value.
        """
        rows = self._rows(x, inputs)
        values = self._advance(np.atleast_2d(rows))
        return values[0] if rows.ndim == 1 else values

    def jacobian(self, x: Any, *, inputs: Any = None, conjugate: bool = False) -> np.ndarray:
        """Differentiate `predict` by the state, analytically.

        Parameters
        ----------
        x, inputs
            As for `predict`.
        conjugate : bool
            For complex states the result is the Wirtinger derivative ∂/∂z, or ∂/∂z̄ with this.

        Returns
        -------
        array of shape (n, d, d), or (d, d) for a single state
            Rows are equations and columns are variables.
        """
        rows = self._rows(x, inputs)
        matrices = self._differentiate(self._shifted(np.atleast_2d(rows)), conjugate=conjugate)
        return matrices[0] if rows.ndim == 1 else matrices

    def simulate(
        self,
        x0: Any,
        t: Any,
        *,
        inputs: Any = None,
        rtol: float = 1e-9,
        atol: Any = None,
        max_steps: int | None = None,
    ) -> Trajectories:
        """Integrate the equations.

        Parameters
        ----------
        x0 : array of shape (d,), or mapping by name
            The state at ``t[0]``.
        t : array of shape (n,)
            Increasing times.
        inputs : callable, array of shape (n, k), DataFrame or mapping, optional
            A function of time or values on `t`. In a mapping each input is a function, an array
            or a constant. Time itself is not passed.
        rtol : float
        atol : float or array of shape (d,), optional
            By default it follows each variable's size.
        max_steps : int, optional
            By default 20 000, and 10 more for each time in `t`.

        Returns
        -------
        Trajectories
            A column for each of `state_names`.

        Warns
        -----
        RuntimeWarning
            Once, with the time, if the solution blows up, leaves the domain of a fractional
            power or runs out of steps. The values after that are NaN.
        """
        start = _dynamics.start(self, x0)
        _arguments.check_tolerances(rtol, atol, max_steps, len(start))
        times = _arguments.times(t)
        values, stopped_at, reason = integrate(
            self.first_order_equations,
            start,
            times,
            signals=_arguments.signals(inputs, self.inputs, times),
            rtol=rtol,
            atol=atol,
            max_steps=max_steps,
        )
        if stopped_at is not None:
            message = f"The simulation stopped at t = {stopped_at:.6g}: {reason}. The rest is NaN."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        units = {k: v for k, v in self.units.items() if k in (*self.state_names, _arguments.TIME)}
        return Trajectories(values, times, names=self.state_names, units=units)

    def lyapunov_spectrum(
        self, x0: Any = None, *, duration: float | None = None, inputs: Any = None
    ) -> Spectrum:
        """Average how the flow stretches each direction along one long orbit.

        Parameters
        ----------
        x0 : array of shape (d,), or mapping by name, optional
            By default the last row of the training data. A transient is discarded.
        duration : float, optional
            The time to average over, by default 24 000 times the fastest time scale, and up to
            ten times that if a positive exponent is still uncertain by more than 2.5%.
        inputs : callable or mapping, optional
            Functions of time, or constants.

        Returns
        -------
        Spectrum
            With ``exponents``, their ``stderr``, ``chaotic`` and the Kaplan-Yorke ``dimension``.
        """
        return _dynamics.lyapunov_spectrum(self, x0, duration, inputs)

    def fixed_points(self, *, near: Any = None, inputs: Any = None) -> pd.DataFrame:
        """Find the states where every rate is zero, by Newton's method from several hundred starts.

        Parameters
        ----------
        near : array of shape (n, d) or (d,), DataFrame or Trajectories, optional
            States that set the scale of the search. By default the training data.
        inputs : array of shape (k,) or mapping, optional
            The values at which the inputs are held.

        Returns
        -------
        DataFrame
            A row per point: the state, ``stability``, ``isolated`` and ``eigenvalues``.
        """
        return _dynamics.fixed_points(self, near, inputs)

    def residuals(self, data: Trajectories | None = None) -> Trajectories:
        """Return the observed rates less the modelled ones, with a column per equation.

        The observed rates are the derivatives attached to `data` (by default the training data).
        Without any, each step's difference quotient is compared with the model's mean rate over
        that step, and stands in the row where the step ends. Differencing magnifies measurement
        noise, so look for structure in these residuals, not at their size.
        """
        return _comparison.residuals(self, data)

    def to_sympy(self) -> dict[str, Any]:
        """Return each right-hand side at full precision, by name, in plain ``sympy.Symbol``s."""
        import sympy

        symbols = [
            sympy.Symbol(column) + self.shifts.get(name, 0)
            for column, (name, _) in zip(self.columns, self.sources, strict=True)
        ]
        pairs = zip(self.equation_names, self.equations, strict=True)
        sums = {name: to_sympy(terms, symbols) for name, terms in pairs}
        return sums | {name: sympy.re(sums[name], evaluate=False) for name in self.real_parts}

    def to_latex(
        self,
        *,
        digits: int = 4,
        notation: str = "auto",
        uncertainty: bool = False,
        symbols: Mapping[str, str] | None = None,
        width: int = 60,
    ) -> str:
        r"""Return an ``aligned`` block that needs only amsmath.

        Parameters
        ----------
        digits : int
            Significant digits. A free exponent gets more if it would otherwise look exact.
        notation : {"auto", "dot", "fraction"}
            ``\dot{x}`` or ``\frac{dx}{dt}``. "auto" takes dots unless a name is a whole word.
        uncertainty : bool
            Add ± one standard error to coefficients and free exponents.
        symbols : mapping from name to LaTeX, optional
            Your own symbols, inserted as they are.
        width : int
            Break lines after about this many characters. Use 35 for two columns.
        """
        return to_latex(
            self,
            digits=digits,
            notation=notation,
            uncertainty=uncertainty,
            symbols=symbols,
            width=width,
        )

    def to_torch(self, *, train_exponents: bool = True) -> torch.nn.Module:
        """Return a float64 module whose ``forward(x, inputs=None)`` agrees with `predict`.

        Its parameters are the coefficients and, with `train_exponents`, the exponents. An odd
        power stays odd and an even one even while its exponent moves.
        """
        from pcutools.model._export_torch import ProductUnits

        return ProductUnits(
            self.first_order_equations,
            len(self.columns),
            train_exponents=train_exponents,
            shifts=self._offsets.tolist(),
            n_real=len(self.real_parts),
        )

    def to_python(self, name: str = "rhs") -> str:
        """Return the source of a NumPy function ``name(state[, inputs])`` equal to `predict`."""
        return to_python(self, name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its report and its alternatives as JSON. `load` reads it back."""
        _file.save(self, path)

    def plot(self, data: Trajectories | None = None, *, max_runs: int = 6) -> Figure:
        """Draw the first `max_runs` runs of the data, each with a simulation from its start.

        Without times, it draws the observed rates against the modelled ones. A simulation of a
        chaotic system parts from the data even when the law is right: see `plot_phase`.
        """
        from pcutools.plots._model import plot_fit, plot_rates

        data = _comparison.data_for(self, data)
        if not _comparison.in_time_order(data) or self.outputs is not None:
            return plot_rates(self, _comparison.rates(self, data))
        return plot_fit(self, _comparison.replay(self, data, max_runs))

    def plot_phase(
        self,
        data: Trajectories | None = None,
        *,
        variables: Sequence[str] | None = None,
        max_runs: int = 6,
    ) -> Figure:
        """Draw data and simulation in the planes of two or three `variables` of the state.

        The default is the first three. A model with one variable shows its rate against it.
        """
        from pcutools.plots._model import plot_phase

        return plot_phase(self, _comparison.portrait(self, data, variables, max_runs))

    def plot_residuals(self, data: Trajectories | None = None) -> Figure:
        """Draw `residuals` over time and against the modelled rate."""
        from pcutools.plots._model import plot_residuals

        return plot_residuals(self, _comparison.rates(self, data))

    def plot_loss(self) -> Figure:
        """Draw `loss_history`."""
        from pcutools.plots._loss import plot_loss

        if not self.report.loss:
            raise ValueError("This model has no loss history. Only method='adam' records one.")
        return plot_loss(self.loss_history)

    @cached_property
    def _evaluate(self) -> Evaluator:
        return Evaluator(self.first_order_equations)

    @cached_property
    def _differentiate(self) -> Differentiator:
        return Differentiator(self.first_order_equations, len(self.state_names))

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.array([self.shifts.get(name, 0.0) for name, _ in self.sources])

    def _rows(self, x: Any, inputs: Any) -> np.ndarray:
        return _arguments.rows(x, inputs, self.state_names, self.inputs)

    def _shifted(self, rows: np.ndarray) -> np.ndarray:
        return rows + self._offsets if self.shifts else rows

    def _advance(self, rows: np.ndarray) -> np.ndarray:
        return self._evaluate(self._shifted(rows))

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_markdown_(self) -> str:
        return _display.as_markdown(self)

    def _repr_latex_(self) -> str:
        return _display.as_latex(self)

    def __getstate__(self) -> dict[str, Any]:
        # A callable that supplies the alternatives is usually a closure, which does not pickle.
        return {**self.__dict__, "_alternatives": tuple(self.alternatives)}
