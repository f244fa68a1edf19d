"""The time to fit a cycle, beside ridge autoregression, and dense units, beside PySINDy."""

from argparse import Namespace

import numpy as np
from common import compare, data_file, main
from peers import PENALTIES, lagged, weak_sindy
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

import pcutools as pcu


def walking(options: Namespace) -> None:
    for name, start in {"jacket": 19, "back_pocket": 10, "motionsense_3": 39}.items():
        data = pcu.datasets.walking(name).crop(start, start + 10).low_pass(10).resample(rate=50)
        x = np.asarray(data)
        z = (x - x.mean(axis=0)) / x.std(axis=0)
        folds = GridSearchCV(Ridge(), {"alpha": PENALTIES}, cv=TimeSeriesSplit(5))
        calls = {
            "pcutools": lambda data=data: pcu.discover_map(data),
            "RidgeCV, leave-one-out": lambda z=z: RidgeCV(PENALTIES).fit(*lagged(z)),
            "Ridge, five folds in time": lambda z=z, folds=folds: folds.fit(*lagged(z)),
        }
        compare(f"{name}, {len(x)} samples", calls)


def dense(options: Namespace) -> None:
    """No peer does the same job, so a weak fit of Lorenz63 serves as the unit of time."""
    laser = np.load(data_file("classic/santafe_laser.npy")).astype(float)[:1500]
    lorenz = np.asarray(pcu.systems.lorenz63().sample(3000))
    calls = {
        "pcutools": lambda: pcu.discover_map(laser, seed=options.seed),
        "PySINDy's weak form, 1000 windows": lambda: weak_sindy(lorenz, 0.01, K=1000, H_xt=0.2),
    }
    compare("1500 samples of the laser", calls)


if __name__ == "__main__":
    main(walking, dense)
