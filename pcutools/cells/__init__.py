"""Jacobians and gene networks from single cells. Needs the ``cells`` extra."""

from pcutools.data._cell_datasets import require

require("anndata", "scanpy", "igraph")

# ruff: noqa: E402
from pcutools.cells import studies
from pcutools.cells._dynamo import Dynamo
from pcutools.cells._dyngen import dyngen_cells
from pcutools.cells._emt import (
    emt_bifurcation,
    emt_folds,
    emt_jacobian,
    emt_network,
    emt_rates,
    emt_steady_states,
    plot_emt_bifurcation,
)
from pcutools.cells._emt_cells import emt_cells, emt_replicates, emt_step_errors
from pcutools.cells._expression import Expression
from pcutools.cells._fields import Field, Jacobians
from pcutools.cells._infer import METHODS, infer
from pcutools.cells._measures import true_jacobian
from pcutools.cells._neighbours import order_cells
from pcutools.cells._product_units import ProductUnits
from pcutools.cells._result import Inference
from pcutools.cells._scmomentum import ScMomentum
from pcutools.cells._scores import plot_scores, score_network, true_network, weight_distribution
from pcutools.cells._sergio import sergio_cells
from pcutools.cells._spectra import Spectrum, compare_spectra
from pcutools.cells._splicejac import SpliceJac
from pcutools.cells._trends import Trend

__all__ = [
    "METHODS",
    "Dynamo",
    "Expression",
    "Field",
    "Inference",
    "Jacobians",
    "ProductUnits",
    "ScMomentum",
    "Spectrum",
    "SpliceJac",
    "Trend",
    "compare_spectra",
    "dyngen_cells",
    "emt_bifurcation",
    "emt_cells",
    "emt_folds",
    "emt_jacobian",
    "emt_network",
    "emt_rates",
    "emt_replicates",
    "emt_steady_states",
    "emt_step_errors",
    "infer",
    "order_cells",
    "plot_emt_bifurcation",
    "plot_scores",
    "score_network",
    "sergio_cells",
    "studies",
    "true_jacobian",
    "true_network",
    "weight_distribution",
]
