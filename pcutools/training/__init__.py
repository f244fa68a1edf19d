"""Solves a problem: variable projection, structure search and selection."""

from pcutools.training._archive import DECISIVE, settled
from pcutools.training._candidate import Candidate
from pcutools.training._devices import checked_device, choose_device, or_on_cpu, search_gains
from pcutools.training._moves import relaxed
from pcutools.training._pool import distinct, polynomial_units
from pcutools.training._projection import BROKEN_RULE, fit, residual, unit_columns
from pcutools.training._rates import Rate, search_rates
from pcutools.training._search import Search
from pcutools.training._shapes import spanning_units
from pcutools.training._simplify import drop_costs
from pcutools.training._stability import stable_gains
from pcutools.training._uncertainty import Estimate, estimates
from pcutools.training._workspace import Workspace

__all__ = [
    "BROKEN_RULE",
    "DECISIVE",
    "Candidate",
    "Estimate",
    "Rate",
    "Search",
    "Workspace",
    "checked_device",
    "choose_device",
    "distinct",
    "drop_costs",
    "estimates",
    "fit",
    "or_on_cpu",
    "polynomial_units",
    "relaxed",
    "residual",
    "search_gains",
    "search_rates",
    "settled",
    "spanning_units",
    "stable_gains",
    "unit_columns",
]
