"""The default call on real recordings."""

from argparse import Namespace

import numpy as np
import pandas as pd
from common import data_file, main

import pcutools as pcu


def pendulum(options: Namespace) -> None:
    print(pcu.discover(pcu.datasets.pendulum()))


def tank(options: Namespace) -> None:
    table = pd.read_csv(data_file("classic/tank_drain_calibration.csv")).to_numpy()
    t, reading = pd.read_csv(data_file("classic/tank_drain_train.csv")).to_numpy().T
    height = np.interp(reading, table[:, 1], table[:, 0]) - 1
    draining = (t >= 110) & (t <= 900)
    print(pcu.discover(height[draining], t[draining], names=["h"]))


def silverbox(options: Namespace) -> None:
    """Fit the first half, and simulate the second from its input alone."""
    data = pcu.read(data_file("classic/silverbox_excerpt.csv"), dt=1 / 610.35)
    x, t, half = data.values[0], data.times[0], len(data) // 2
    model = pcu.discover(x[:half], t[:half], names=data.names, inputs=["V1"], order=2)
    start = [x[half, 1], (x[half + 1, 1] - x[half - 1, 1]) / (t[2] - t[0])]
    error = np.asarray(model.simulate(start, t[half:], inputs=x[half:, 0]))[:, 0] - x[half:, 1]
    rms = np.sqrt(np.mean(error**2))
    print(f"{model}\nunseen: RMSE {1e3 * rms:.2f} mV, {rms / x[half:, 1].std():.1%} of the spread")


if __name__ == "__main__":
    main(pendulum, tank, silverbox)
