"""The entry points. They own the loops between a problem and the search."""

from pcutools.discovery._constraints import Constraints
from pcutools.discovery._discover import discover
from pcutools.discovery._discover_map import discover_map

__all__ = ["Constraints", "discover", "discover_map"]
