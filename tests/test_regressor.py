import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcutools as pcu


@parametrize_with_checks([pcu.ProductUnitRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_names_are_kept(device):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0.5, 2, (80, 2)), columns=["Q", "D"])
    loss = (10.67 * frame.Q**1.852 / frame.D**4.87).rename("h")
    fitted = pcu.ProductUnitRegressor(device=device).fit(frame, loss)
    assert str(fitted.model_).startswith("h = 10.67 Q^1.852 D^-4.87\n")
