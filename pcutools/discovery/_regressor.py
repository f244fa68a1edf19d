"""The search for y = f(X), as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pcutools.discovery._adam import finished_model, solve_adam
from pcutools.discovery._discover import sample_problem
from pcutools.discovery._pointwise import solve_pointwise
from pcutools.discovery._settings import searching
from pcutools.training._adam import Adam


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
    column is negative.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0.5, 2, (100, 2))
    >>> print(ProductUnitRegressor().fit(X, 3 * X[:, 0] ** 1.85 / X[:, 1]).model_)
    y = 3 x0^1.85 x1^-1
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
        """Search for the formula. `X` is (samples, features), `y` (samples,) or (samples, k)."""
        labels = getattr(y, "columns", [getattr(y, "name", None)])
        x, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        self._flat = targets.ndim == 1
        targets = np.asarray(targets, float).reshape(len(x), -1)
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(x.shape[1])]))
        outputs = ["y"] if self._flat else [f"y{j}" for j in range(targets.shape[1])]
        if all(isinstance(label, str) for label in labels):
            outputs = list(labels)
        with searching(outputs, names, **self.get_params(deep=False)) as task:
            solve = solve_pointwise if task.adam is None else solve_adam
            solution = solve(sample_problem(x, targets, fewest=2), task)
            layout = {"names": names, "outputs": outputs}
            self.model_ = finished_model(solution, layout, n_samples=len(x))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the formula. The result is shaped like the `y` that was fitted."""
        check_is_fitted(self)
        values = self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return values[:, 0] if self._flat else values
