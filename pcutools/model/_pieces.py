"""A model's LaTeX in pieces, for a display that lays out and marks each term itself."""

from pcutools.model._export_latex import latex_pieces

__all__ = ["latex_pieces"]
