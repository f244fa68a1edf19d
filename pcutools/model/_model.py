"""The result that users hold."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories
from pcutools.dynamics import Spectrum
from pcutools.model import _comparison, _display, _dynamics, _file
from pcutools.model._alternatives import Alternatives
from pcutools.model._estimated import Estimated
from pcutools.model._export_python import to_python
from pcutools.model._reactions import Reactions
from pcutools.model._report import FitReport, Status
from pcutools.model._simulation import Simulation
from pcutools.model._table import term_table
from pcutools.terms import Equations, to_sympy
from pcutools.terms._conversion import with_constants
from pcutools.terms._expression import name as named
from pcutools.terms._orders import rates_among
from pcutools.terms._symbolic import expression_to_sympy

if TYPE_CHECKING:
    import torch
    from matplotlib.figure import Figure


class Model(Estimated):
    """Equations that are sums of product units, with what is known about their fit.

    Parameters
    ----------
    equations : sequence of sequences of Term
        One right-hand side per name. Factors count columns as `state_names`, then `inputs`.
    names : sequence of str
        The measured variables.
    inputs : sequence of str
        Known signals that have no equation. The name ``"t"`` is time.
    order : {1, 2, 3}, or a mapping from name to one of these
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

    written = False  # does it show itself in symbols?

    def __init__(
        self,
        equations: Equations,
        names: Sequence[str],
        *,
        inputs: Sequence[str] = (),
        order: int | Mapping[str, int] = 1,
        outputs: Sequence[str] | None = None,
        units: Mapping[str, str] | None = None,
        nonnegative: Iterable[str] = (),
        report: FitReport | None = None,
        alternatives: Sequence[Model] | Callable[[], Sequence[Model]] = (),
        data: Trajectories | None = None,
    ) -> None:
        super().__init__(equations, names, inputs=inputs, order=order, outputs=outputs)
        self.units = dict(units or {})
        self.nonnegative = tuple(nonnegative)
        self.report = report or FitReport()
        self.data = data
        self._alternatives = alternatives

    @property
    def status(self) -> Status:
        """``"found"``, ``"ambiguous"`` (the data cannot decide) or ``"no_law"``."""
        return self.report.status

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

    @property
    def reactions(self) -> Reactions:
        """The rates that several equations share in whole ratios, such as ``A + B → C``.

        Each has its ``reactants``, ``products``, ``stoichiometry`` and ``rate``. Together they
        show as a scheme, and ``reactions.to_latex()`` typesets it.
        """
        return Reactions.of(self)

    def for_run(self, run: int) -> Model:
        """Return the model with the constants and the start of one run, counted from 0."""
        law, own = self._symbols
        single = own.of_run(law.parameters, run)
        fitted = zip(single.values.tolist(), single.uncertainty.errors.tolist(), strict=True)
        equations = [
            [term if term.stderr == 0 else with_constants(term, fitted) for term in terms]
            for terms in self.equations
        ]
        layout: dict[str, Any] = {"inputs": self.inputs, "order": self.orders, "units": self.units}
        model = Model(
            equations, self.names, **layout, nonnegative=self.nonnegative, report=self.report
        )
        model._given = single
        return model

    def _of(self, run: int | None) -> Model:
        return self if run is None else self.for_run(run)

    def predict(self, x: Any, *, inputs: Any = None, run: int | None = None) -> np.ndarray:
        """Evaluate the right-hand sides.

        Parameters
        ----------
        x : array of shape (n, d) or (d,), DataFrame, mapping or Trajectories
            States. Named columns are matched by name, and may include the inputs.
        inputs : array of shape (n, k) or (k,), DataFrame or mapping, optional
            The inputs for each row, including ``"t"`` and any rate ``"u'"`` that the model uses.
        run : int, optional
            Use the constants of this run, where they differ, and not their means.

        Returns
        -------
        array of shape (n, d), or (d,) for a single state
            The rate of each of `state_names`. NaN where a fractional power meets a negative value.
        """
        rows = self._rows(x, inputs)
        values = self._of(run)._advance(np.atleast_2d(rows))
        return values[0] if rows.ndim == 1 else values

    def simulate(
        self,
        x0: Any,
        t: Any,
        *,
        inputs: Any = None,
        rtol: float = 1e-9,
        atol: Any = None,
        max_steps: int | None = None,
        run: int | None = None,
    ) -> Simulation:
        """Integrate the equations.

        Parameters
        ----------
        x0 : array of shape (d,), or mapping by name
            The state at ``t[0]``, such as a row of `starts`. A mapping may leave out what a
            written law fixes.
        t : array of shape (n,)
            Increasing times.
        inputs : callable, array of shape (n, k), DataFrame or mapping, optional
            A function of time or values on `t`. In a mapping each input is a function, an array
            or a constant. Time itself is not passed, nor need the rate of an input be.
        rtol : float
        atol : float or array of shape (d,), optional
            By default it follows each variable's size.
        max_steps : int, optional
            By default 20 000, and 10 more for each time in `t`.
        run : int, optional
            Use the constants of this run, where they differ, and not their means.

        Returns
        -------
        Simulation
            `Trajectories` with a column for each of `state_names`, and then for each measured
            combination of them. Its ``band`` follows from `covariance`.

        Warns
        -----
        RuntimeWarning
            Once, with the time, if the solution blows up, leaves the domain of a fractional
            power or runs out of steps. The values after that are NaN.
        """
        return _dynamics.simulate(
            self._of(run), x0, t, inputs, rtol=rtol, atol=atol, max_steps=max_steps
        )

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

        For a written law, or one of mixed orders, they are the readings less the free simulation.
        """
        return _comparison.residuals(self, data)

    def to_sympy(self, *, numbers: bool | None = None, run: int | None = None) -> dict[str, Any]:
        """Return each right-hand side at full precision, by name, in plain ``sympy.Symbol``s.

        `numbers` puts in the parameters' values. That is the default, except for a written law.
        They are those of one `run`, or else the means over the runs.
        """
        import sympy

        if run is not None:
            return self.for_run(run).to_sympy(numbers=numbers)
        if not self._with_numbers(numbers):
            law = self._symbols[0]
            lefts = [key + "'" * law.orders.get(key, 0) for key in self.equation_names]
            sides = [expression_to_sympy(law.resolved(named(left)), {}) for left in lefts]
            return dict(zip(self.equation_names, sides, strict=True))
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
        numbers: bool | None = None,
        run: int | None = None,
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
        numbers : bool, optional
            Put in the parameters' values. That is the default, except for a written law. In
            symbols, `uncertainty` adds a line for each parameter: see also `to_latex_table`.
        run : int, optional
            Use the constants of this run, where they differ, and not their means.
        """
        return _display.equations_as_latex(
            self._of(run),
            numbers=self._with_numbers(numbers),
            digits=digits,
            notation=notation,
            uncertainty=uncertainty,
            symbols=symbols,
            width=width,
        )

    def to_torch(self, *, train_exponents: bool = True, run: int | None = None) -> torch.nn.Module:
        """Return a float64 module whose ``forward(x, inputs=None)`` agrees with `predict`.

        Its parameters are the coefficients and, with `train_exponents`, the exponents. An odd
        power stays odd and an even one even while its exponent moves. `run` is as there.
        """
        from pcutools.model._export_torch import ProductUnits

        return ProductUnits(
            self._of(run).first_order_equations,
            len(self.columns),
            train_exponents=train_exponents,
            shifts=self._offsets.tolist(),
            n_real=len(self.real_parts),
        )

    def to_python(
        self, name: str = "rhs", *, numbers: bool | None = None, run: int | None = None
    ) -> str:
        """Return the source of a NumPy function ``name(state[, inputs])`` equal to `predict`.

        Without `numbers`, the default for a written law, each parameter is a keyword argument.
        `run` is as in `predict`.
        """
        return to_python(self._of(run), name, numbers=self._with_numbers(numbers))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its report and its alternatives as JSON. `load` reads it back."""
        _file.save(self, path)

    def plot(self, data: Any = None, *, max_runs: int = 6, ax: Any = None) -> Figure:
        """Draw the first `max_runs` runs of the data, each with a simulation from its start.

        Without times, it draws the observed rates against the modelled ones. A simulation of a
        chaotic system parts from the data even when the law is right: see `plot_phase`. `ax` is
        your own Axes, or one for each variable. `plot_models` adds residuals and other models.
        """
        from pcutools.plots._model import plot_fit, plot_rates
        from pcutools.plots._models import plot_models

        if self._is_simulated:
            return plot_models(self, data, residuals=False, max_runs=max_runs, ax=ax)
        data = _comparison.data_for(self, data)
        if not _comparison.in_time_order(data) or self.outputs is not None:
            return plot_rates(self, _comparison.rates(self, data), ax)
        return plot_fit(self, _comparison.replay(self, data, max_runs), ax)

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
        """Draw `residuals` over time and against the modelled value."""
        from pcutools.plots._model import plot_residuals

        compared = _comparison.readings if self._is_simulated else _comparison.rates
        return plot_residuals(self, compared(self, data))

    def plot_loss(self) -> Figure:
        """Draw `loss_history`."""
        from pcutools.plots._loss import plot_loss

        if not self.report.loss:
            raise ValueError("This model has no loss history. Only method='adam' records one.")
        return plot_loss(self.loss_history)

    @property
    def _is_simulated(self) -> bool:
        """Is it compared with data through the estimator, and not by its rates?"""
        orders = set(self.orders.values())
        by_run = self._given is not None and self._symbols[0].per_run
        return bool(
            self.written
            or orders not in ({1}, {2})
            or by_run
            or (rates_among(self.inputs) and self._given)
        )

    def _with_numbers(self, numbers: bool | None) -> bool:
        return not self.written if numbers is None else numbers

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_markdown_(self) -> str:
        return _display.as_markdown(self)

    def _repr_latex_(self) -> str:
        return _display.as_latex(self)

    def __getstate__(self) -> dict[str, Any]:
        # A callable that supplies the alternatives is usually a closure, which does not pickle.
        state = {
            key: value for key, value in vars(self).items() if key not in ("fitted", "_replay")
        }
        return {**state, "_alternatives": tuple(self.alternatives)}
