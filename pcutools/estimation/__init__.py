"""The one estimator: values without starting values, their covariance, and the evidence.

Only its result is exported here, so that opening a saved model does not wait for numba.
"""

from pcutools.estimation._estimate import Estimate, Uncertainty

__all__ = ["Estimate", "Uncertainty"]
