"""The time to fit 10 s of three-axis walking, beside cross-validated ridge autoregression."""

from argparse import Namespace

import numpy as np
from common import compare, main
from peers import PENALTIES, lagged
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


if __name__ == "__main__":
    main(walking)
