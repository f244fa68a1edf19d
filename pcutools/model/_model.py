"""The result that users hold."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcutools.data import Trajectories
from pcutools.model import _comparison, _display, _dynamics, _exports, _file, _plots
from pcutools.model._alternatives import Alternatives
from pcutools.model._estimated import Estimated
from pcutools.model._reactions import Reactions
from pcutools.model._report import FitReport, Status
from pcutools.model._table import term_table
from pcutools.terms import Equations
from pcutools.terms._conversion import with_constants
from pcutools.terms._orders import rates_among


class Model(Estimated):
    """Equations, with their parameters, errors and a verdict on the fit.

    `discover`, `fit` and `load` return one, so you seldom need to build it yourself.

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
    >>> model = pcu.Model([[Term(-0.5, (Power(0, 2),))]], ["x"])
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
        """Return the model with the constants and the initial state of one run.

        Parameters
        ----------
        run : int
            Counted from 0.
        """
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

        Examples
        --------
        >>> model = pcu.systems.lorenz63().truth
        >>> model.predict([1, 2, 3])
        array([10., 23., -6.])
        """
        rows = self._rows(x, inputs)
        values = self._of(run)._advance(np.atleast_2d(rows))
        return values[0] if rows.ndim == 1 else values

    simulate = _dynamics.simulate
    lyapunov_spectrum = _dynamics.lyapunov_spectrum
    fixed_points = _dynamics.fixed_points

    to_sympy = _exports.to_sympy
    to_latex = _exports.to_latex
    to_torch = _exports.to_torch
    to_python = _exports.to_python

    plot = _plots.plot
    plot_phase = _plots.plot_phase
    plot_residuals = _plots.plot_residuals
    plot_loss = _plots.plot_loss

    def residuals(self, data: Trajectories | None = None) -> Trajectories:
        """Return the observed rates less the modelled ones, with a column per equation.

        The observed rates are the derivatives attached to `data`. Without any, each step's
        difference quotient is compared with the model's mean rate over that step, and stands in the
        row where the step ends. Differencing magnifies measurement noise, so look for structure in
        these residuals, not at their size.

        For a model from `fit`, or one of mixed orders, they are the readings less the simulation.

        Parameters
        ----------
        data : Trajectories, optional
            By default the data that the model was fitted to.
        """
        return _comparison.residuals(self, data)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its report and its alternatives as JSON. `load` reads it back.

        Parameters
        ----------
        path : str or path
            An existing file is replaced. The data is not saved.

        Examples
        --------
        >>> model = pcu.systems.lorenz63().truth
        >>> model.save("lorenz.json")
        >>> pcu.load("lorenz.json").names
        ('x', 'y', 'z')
        """
        _file.save(self, path)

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
