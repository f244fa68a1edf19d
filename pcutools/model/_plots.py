"""The methods of `Model` that draw. They import matplotlib when they are called."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pcutools.data import Trajectories
from pcutools.model import _comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pcutools.model._model import Model


def plot(model: Model, data: Any = None, *, max_runs: int = 6, ax: Any = None) -> Figure:
    """Draw the data, with a simulation from the start of each run.

    Without times, it draws the observed rates against the modelled ones. A simulation of a
    chaotic system parts from the data even when the law is right: see `plot_phase`.
    `plot_models` adds residuals and other models.

    Parameters
    ----------
    data : Trajectories, optional
        By default the data that the model was fitted to.
    max_runs : int
        How many runs to draw, from the first.
    ax : matplotlib Axes, or one for each variable, optional
        Draw into your own figure.

    Examples
    --------
    >>> model = pcu.discover(pcu.datasets.lynx_hare())
    >>> model.plot().savefig("pelts.pdf")
    """
    from pcutools.plots._model import plot_fit, plot_rates
    from pcutools.plots._models import plot_models

    if model._is_simulated:
        return plot_models(model, data, residuals=False, max_runs=max_runs, ax=ax)
    data = _comparison.data_for(model, data)
    if not _comparison.in_time_order(data) or model.outputs is not None:
        return plot_rates(model, _comparison.rates(model, data), ax)
    return plot_fit(model, _comparison.replay(model, data, max_runs), ax)


def plot_phase(
    model: Model,
    data: Trajectories | None = None,
    *,
    variables: Sequence[str] | None = None,
    max_runs: int = 6,
) -> Figure:
    """Draw a phase portrait of the data and a simulation.

    A model with one variable shows its rate against it.

    Parameters
    ----------
    data : Trajectories, optional
        By default the data that the model was fitted to.
    variables : sequence of str, optional
        Two or three of `state_names`. By default the first three.
    max_runs : int
        How many runs to draw, from the first.
    """
    from pcutools.plots._model import plot_phase

    return plot_phase(model, _comparison.portrait(model, data, variables, max_runs))


def plot_residuals(model: Model, data: Trajectories | None = None) -> Figure:
    """Draw `residuals` over time and against the modelled value.

    Parameters
    ----------
    data : Trajectories, optional
        By default the data that the model was fitted to.
    """
    from pcutools.plots._model import plot_residuals

    compared = _comparison.readings if model._is_simulated else _comparison.rates
    return plot_residuals(model, compared(model, data))


def plot_loss(model: Model) -> Figure:
    """Draw `loss_history`."""
    from pcutools.plots._loss import plot_loss

    if not model.report.loss:
        raise ValueError("This model has no loss history. Only method='adam' records one.")
    return plot_loss(model.loss_history)
