"""The model that `fit` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pcutools.data import Trajectories
from pcutools.estimation._estimate import Estimate
from pcutools.model._model import Model
from pcutools.model._report import FitReport
from pcutools.statespace import TIME, WrittenLaw
from pcutools.terms import Term
from pcutools.terms._conversion import expanded
from pcutools.terms._expression import name

if TYPE_CHECKING:
    import torch


class WrittenModel(Model):
    """A law as it was written, with fitted parameters. It shows and exports itself in symbols.

    Its `names` are all variables with a law, measured or not. Its `equations` hold the law
    multiplied out, with the numbers put in. A parameter that differs by run enters with its mean:
    see `for_run`.

    Parameters
    ----------
    law : WrittenLaw
        The parsed equation text.
    estimate : Estimate
        The fitted values, with their covariance.
    units, report, data
        As for `Model`.
    """

    written = True

    def __init__(
        self,
        law: WrittenLaw,
        estimate: Estimate,
        *,
        units: Mapping[str, str] | None = None,
        report: FitReport | None = None,
        data: Trajectories | None = None,
    ) -> None:
        inputs = (*law.inputs, *(TIME,) * law.uses_time)
        values = {key: estimate.value(key) for key in law.parameters}
        equations = []
        for key, order in law.orders.items():
            products = expanded(law.resolved(name(key + "'" * order)), law.states + inputs, values)
            coefficients = [estimate.derived(coefficient) for coefficient, _ in products]
            pairs = zip(coefficients, products, strict=True)
            equations.append([Term(c, factors, stderr) for (c, stderr), (_, factors) in pairs])
        super().__init__(
            equations,
            tuple(law.orders),
            inputs=inputs,
            order=law.orders,
            units=units,
            report=report,
            data=data,
        )
        self._given = estimate
        vars(self)["_symbols"] = law, estimate

    def for_run(self, run: int) -> WrittenModel:
        """Return the model with the parameters and the initial state of one run.

        Parameters
        ----------
        run : int
            Counted from 0.
        """
        law, own = self._symbols
        single = own.of_run(law.parameters, run)
        return WrittenModel(replace(law, per_run=()), single, units=self.units, report=self.report)

    def to_torch(self, *, train_exponents: bool = True, run: int | None = None) -> torch.nn.Module:
        """Return a float64 module whose ``forward(x, inputs=None)`` agrees with `predict`.

        Its parameter ``values`` holds the law's parameters, in the order of its ``names``.

        Parameters
        ----------
        train_exponents : bool
            Has no effect: a parameter in an exponent is trained like any other.
        run : int, optional
            Use the constants of this run, where they differ, and not their means.
        """
        from pcutools.model._torch_written import WrittenRates

        law, own = self._of(run)._symbols
        values = {key: own.value(key) for key in law.parameters}
        return WrittenRates(law.first_order, self.columns, values)
