"""The course of training."""

import pandas as pd
from matplotlib.figure import Figure

from pcutools.plots._figure import panels


def plot_loss(history: pd.Series) -> Figure:
    """Draw the loss against the step, which is the index of `history`."""
    figure, ((axes,),) = panels(1, 1, (5.5, 2.8))
    axes.semilogy(history.index, history.to_numpy())
    axes.set(xlabel="Adam step", ylabel="relative RMS error")
    return figure
