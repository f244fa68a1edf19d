"""The search for y = f(X), as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pcutools.adam import Adam
from pcutools.data._arrays import as_numbers
from pcutools.discovery._adam import finished_model
from pcutools.discovery._outliers import solve_samples
from pcutools.discovery._settings import searching


class ProductUnitRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Fit y as a short sum of products of powers of the columns of X.

    Parameters
    ----------
    n_units, constraints, factors, method, device, seed
        As in `discover`.

    Attributes
    ----------
    model_ : Model
        The formula, with its status, errors and exports.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when X has column names.

    Notes
    -----
    A fractional power of a column that was never negative in training predicts NaN where that
    column is negative. Scattered rows far from the law of the others, and the readings of a
    saturated sensor, are left out, and the display of `model_` says so.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0.5, 2, (100, 2))
    >>> print(pcu.ProductUnitRegressor().fit(X, 3 * X[:, 0] ** 1.85 / X[:, 1]).model_)
    y = 3 x0^1.85 x1^-1
    <BLANKLINE>
    Found. Residual on 100 samples: y <0.001%.
    """

    def __init__(
        self,
        *,
        n_units: int | None = None,
        constraints: Any = None,
        factors: str = "auto",
        method: str | Adam = "search",
        device: str = "auto",
        seed: int = 0,
    ) -> None:
        self.n_units = n_units
        self.constraints = constraints
        self.factors = factors
        self.method = method
        self.device = device
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> ProductUnitRegressor:
        """Search for the formula, and return this estimator.

        Parameters
        ----------
        X : array or DataFrame of shape (samples, features)
            Column names become the names in the formula.
        y : array of shape (samples,) or (samples, k)
            Each of the k targets gets a formula of its own.
        """
        labels = getattr(y, "columns", [getattr(y, "name", None)])
        checks = {"multi_output": True, "y_numeric": True, "ensure_min_samples": 2}
        x, targets = validate_data(self, _detached(X), _detached(y), dtype=np.float64, **checks)
        self._flat = targets.ndim == 1
        targets = np.asarray(targets, float).reshape(len(x), -1)
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(x.shape[1])]))
        outputs = ["y"] if self._flat else [f"y{j}" for j in range(targets.shape[1])]
        if all(isinstance(label, str) for label in labels):
            outputs = list(labels)
        with searching(outputs, names, **self.get_params(deep=False)) as task:
            solution = solve_samples(x, targets, task, fewest=2)
            layout = {"names": names, "outputs": outputs}
            self.model_ = finished_model(solution, layout, n_samples=len(x))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the formula. The result is shaped like the `y` that was fitted.

        Parameters
        ----------
        X : array or DataFrame of shape (samples, features)
            With the columns that `fit` was given.
        """
        check_is_fitted(self)
        x = validate_data(self, _detached(X), dtype=np.float64, reset=False)
        values = self.model_.predict(x)
        return values[:, 0] if self._flat else values


def _detached(data: Any) -> Any:
    """scikit-learn cannot read a tensor that has a gradient or is on a GPU."""
    return as_numbers(data, "A tensor") if hasattr(data, "detach") else data
