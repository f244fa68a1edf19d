"""The product-unit paper's network, and its training by Adam."""

from pcutools.adam._network import ProductUnitNetwork
from pcutools.adam._settings import Adam
from pcutools.adam._training import Trained, train

__all__ = ["Adam", "ProductUnitNetwork", "Trained", "train"]
