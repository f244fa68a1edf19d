"""The true and the learned attractor, side by side."""

import numpy as np
from matplotlib.figure import Figure

from pcutools.data import Trajectories
from pcutools.dynamics import Solution
from pcutools.plots._figure import label, panels


def plot_attractors(
    data: Trajectories,
    orbits: tuple[np.ndarray, Solution, Solution],
    true_title: str = "True",
) -> Figure:
    """Draw both orbits in the plane of the first and last variable, with the training `data`."""
    t, true, learned = orbits
    names = [label(name, data.units) for name in data.names[: true.values.shape[1]]]
    is_complex = np.iscomplexobj(true.values)

    def plane(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if is_complex:
            return values[:, 0].real, values[:, 0].imag
        return values[:, 0] if len(names) > 1 else times, values[:, len(names) - 1].real

    labels = (names[0] if len(names) > 1 else "t", names[-1])
    if is_complex:
        labels = (f"Re {names[0]}", f"Im {names[0]}")
    figure, ((left, right),) = panels(1, 2, (2.5, 1.85))
    left.plot(*plane(t, true.values), color="0.6", linewidth=0.4)
    samples = plane(np.concatenate(data.times or ()), np.concatenate(data.values))
    left.plot(*samples, ".", color="C0", markersize=3 if len(data) <= 300 else 1)
    left.set_title(f"{true_title}, with training points", size=10)
    right.set(xlim=left.get_xlim(), ylim=left.get_ylim())
    right.plot(*plane(t, learned.values), color="C1", linewidth=0.5)
    stop = "" if learned.stopped_at is None else f", stopped after {learned.stopped_at:.3g}"
    right.set_title("Learned" + stop, size=10)
    left.set_ylabel(labels[1])
    right.tick_params(labelleft=False)
    for axes in (left, right):
        axes.set_xlabel(labels[0])
        axes.spines[["top", "right"]].set_visible(False)
    return figure
