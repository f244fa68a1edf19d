"""The entry points. They own the loops between a problem and the search."""

from pcutools.discovery._constraints import Constraints
from pcutools.discovery._discover import discover

__all__ = ["Constraints", "discover"]
