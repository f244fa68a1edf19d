"""What `infer` returns."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pcutools.cells._checks import one_of, whole
from pcutools.cells._expression import Expression
from pcutools.cells._fields import Field, network_frame
from pcutools.cells._priors import cell_positions
from pcutools.cells._product_units import ProductUnits
from pcutools.cells._rate_laws import rate_law
from pcutools.cells._spectra import Spectrum
from pcutools.cells._storing import store
from pcutools.cells._trends import Trend, order_values, trend, windows
from pcutools.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Inference:
    """Jacobians of single cells, and the gene network that they imply.

    In every matrix, rows are targets and columns are regulators. Product units and SpliceJAC
    model the state (unspliced, spliced), and the others the spliced levels alone.

    Parameters
    ----------
    method : str
        The estimator's name.
    data : Expression
        The levels that were fitted.
    field : Field
        The fitted estimator, which computes Jacobians when they are asked for.

    Examples
    --------
    >>> from pcutools import cells
    >>> result = cells.infer(cells.emt_cells("time_series", 500))
    >>> result.network.shape, result.jacobian().shape
    ((9, 9), (18, 18))
    """

    def __init__(self, method: str, data: Expression, field: Field) -> None:
        self.method, self.data, self.field = method, data, field

    @property
    def genes(self) -> list[str]:
        """The names of the genes that were fitted."""
        return list(self.data.genes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, and doubts about the result."""
        return tuple(self.data.notes)

    @property
    def levels(self) -> pd.DataFrame:
        """The spliced levels that were fitted, by cell and gene: what rate laws take."""
        return pd.DataFrame(self.data.spliced, self.data.obs.index, self.genes, copy=True)

    @cached_property
    def network(self) -> pd.DataFrame:
        """Signed edge weights, whose size ranks the edges.

        For product units, the sign of ∂F/∂s times a confidence: the probability of the edge, as
        calibrated on simulated networks. For the other methods, the mean Jacobian's entries.
        """
        weights = self.field.network(*self.data.spliced.shape)
        return network_frame(np.where(self.data.allowed, weights, 0.0), self.genes)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """The regulatory block of the mean Jacobian, in the data's units: ∂F/∂s, or ∂v/∂s."""
        n = len(self.genes)
        return network_frame(self.field.over(self._everyone)[:n, -n:], self.genes)

    def edges(self, top: int | None = None) -> pd.DataFrame:
        """Return the edges, strongest first.

        The columns are ``regulator``, ``target``, ``sign``, ``weight`` (from `network`) and
        ``slope`` (from `slopes`). Product units add ``confidence``; their slope is 0 for an edge
        that the rate law does not use.

        Parameters
        ----------
        top : int, optional
            How many. By default all.

        Examples
        --------
        >>> from pcutools import cells
        >>> adata = cells.sergio_cells(n_genes=30, n_regulators=5)
        >>> edges = cells.infer(adata).edges(10)
        >>> bool((edges["confidence"] > 0.8).all())
        True
        """
        weights, names = self.network.to_numpy(), np.array(self.genes, object)
        order = np.argsort(-np.abs(weights), axis=None, kind="stable")[: np.count_nonzero(weights)]
        if top is not None:
            order = order[: whole("top", top, least=1)]
        rows, columns = np.unravel_index(order, weights.shape)
        table = pd.DataFrame({"regulator": names[columns], "target": names[rows]})
        table["sign"] = np.sign(weights[rows, columns]).astype(int)
        table["weight"] = weights[rows, columns]
        table["slope"] = self.slopes.to_numpy()[rows, columns]
        if isinstance(self.field, ProductUnits):
            table["confidence"] = table["weight"].abs()
        return table

    def rate_law(self, gene: str) -> Model:
        """Return a gene's transcription rate, as a function of its regulators' `levels`.

        Parameters
        ----------
        gene : str

        Returns
        -------
        Model
            Its ``names`` are the regulators. Its status is ``"no_law"`` if it explains less than a
            tenth of the variance, and ``"ambiguous"`` if a regulator is in doubt or a driver is
            missing.

        Examples
        --------
        >>> from pcutools import cells
        >>> law = cells.infer(cells.emt_cells("dynamic", 500)).rate_law("T")
        >>> law.names, law.status
        (('R2',), 'found')
        """
        if not isinstance(self.field, ProductUnits):
            raise ValueError(f"{self.method!r} gives no rate laws. Use method='product_units'.")
        one_of("gene", gene, self.genes, where="the genes that were fitted")
        return rate_law(self.field, self.genes.index(gene))

    def jacobian(self, cells: Any = None, *, cluster: Any = None) -> pd.DataFrame:
        """Return the Jacobian of one cell, of a group of cells, or by default of all.

        Parameters
        ----------
        cells : a name or position, several of them, or a mask, optional
            A group's Jacobian is the mean over its cells. SpliceJAC is refitted to the group.
        cluster : optional
            A label of the column that `infer` was given as ``clusters``.
        """
        index = self._select(cells, cluster)
        matrix = self.field.at(index)[0] if len(index) == 1 else self.field.over(index)
        labels = self.genes
        if len(matrix) > len(labels):
            labels = [f"{kind}:{gene}" for kind in "us" for gene in labels]
        return network_frame(matrix, labels)

    def jacobians(
        self, by: str = "cell", *, pseudotime: Any = None, window: int = 100, step: int = 50
    ) -> Iterator[tuple[Any, pd.DataFrame]]:
        """Yield a label and a Jacobian for each ``"cell"``, ``"cluster"`` or ``"window"``.

        Windows are as in `trend`, and are labelled by their median pseudotime.

        Parameters
        ----------
        by : {"cell", "cluster", "window"}
        pseudotime, window, step
            As in `trend`.
        """
        one_of("by", by, ("cell", "cluster", "window"))
        if by == "window":
            times = order_values(self.data.obs, pseudotime)
            groups = [(np.median(times[cells]), cells) for cells in windows(times, window, step)]
        elif by == "cluster":
            groups = list(self.data.clusters.items())
        else:
            groups = list(zip(self.data.obs.index, self._everyone[:, None], strict=True))
        return ((label, self.jacobian(cells)) for label, cells in groups)

    def trend(
        self,
        pseudotime: Any = None,
        *,
        window: int = 100,
        step: int = 50,
        max_cells: int = 2000,
        covariates: Sequence[str] = (),
    ) -> Trend:
        """Follow the leading eigenvalue through windows of cells. It rises at a transition.

        Parameters
        ----------
        pseudotime : str or array, optional
            A column of ``obs``, by default the first present of ``dpt_pseudotime``,
            ``velocity_pseudotime`` and ``latent_time``. Cells without a finite value are left out.
        window, step : int
            In cells.
        max_cells : int
            Beyond this many, eigenvalues are computed for evenly spaced cells only.
        covariates : sequence of str
            Columns of ``obs`` whose median in each window joins the table.
        """
        return trend(self.field, self.data.obs, pseudotime, window, step, max_cells, covariates)

    def spectrum(
        self,
        cells: Any = None,
        *,
        cluster: Any = None,
        per_cell: bool = False,
        max_cells: int = 200,
    ) -> Spectrum:
        """Return the eigenvalues of a group's `jacobian`, by default that of all cells.

        Parameters
        ----------
        cells, cluster
            The group, as in `jacobian`.
        per_cell : bool
            Take the eigenvalues of single cells of the group. A long feedback loop shows only in
            the group: in any one cell, most of its links are saturated.
        max_cells : int
            With `per_cell`, the most cells to take, evenly spaced.
        """
        index = self._select(cells, cluster)
        if not per_cell:
            return Spectrum(self.field.group_eigenvalues(index)[None])
        count = min(len(index), whole("max_cells", max_cells, least=1))
        return Spectrum(self.field.eigenvalues(index[np.arange(count) * len(index) // count]))

    def write(self, adata: AnnData, key: str | None = None) -> None:
        """Store results that ``write_h5ad`` can save, under `key`, by default the method's name.

        ``varp[key + "_network"]`` and ``varp[key + "_slopes"]`` are sparse, with rows as targets.
        ``var[key + "_genes"]`` marks the genes used. ``uns[key]`` holds the notes and, for product
        units, each of those genes' rate law in LaTeX and its status.

        Parameters
        ----------
        adata : AnnData
            It must have the genes that were fitted, and is changed in place.
        key : str, optional
        """
        store(self, adata, self.method if key is None else key)

    def plot_network(self, top: int = 30) -> Figure:
        """Draw the `network` among the `top` genes with the strongest edges.

        Parameters
        ----------
        top : int
            The number of genes.
        """
        from pcutools.plots._cells import plot_matrix

        strength = self.network.abs()
        strongest = np.maximum(strength.max(axis=0), strength.max(axis=1))
        kept = self.network.index.isin(strongest.nlargest(whole("top", top, least=2)).index)
        return plot_matrix(self.network.loc[kept, kept], "edge weight")

    def plot_edges(self, top: int = 20) -> Figure:
        """Draw the weights of the `top` edges.

        Parameters
        ----------
        top : int
            The number of edges.
        """
        from pcutools.plots._cells import plot_edges

        return plot_edges(self.edges(top))

    def plot_jacobian(self, cells: Any = None, *, cluster: Any = None) -> Figure:
        """Draw one `jacobian`.

        Parameters
        ----------
        cells, cluster
            The group, as in `jacobian`.
        """
        from pcutools.plots._cells import plot_matrix

        return plot_matrix(self.jacobian(cells, cluster=cluster), "Jacobian")

    @property
    def _everyone(self) -> np.ndarray:
        return np.arange(len(self.data.obs))

    def _select(self, cells: Any, cluster: Any) -> np.ndarray:
        if cluster is not None:
            if cells is not None:
                raise ValueError("Give cells or cluster, not both.")
            where = "the clusters that have cells (set by clusters= in infer)"
            one_of("cluster", cluster, self.data.clusters, where=where)
            return self.data.clusters[cluster]
        if cells is None:
            return self._everyone
        return cell_positions(self.data.obs, cells)

    def _headline(self) -> str:
        return f"{self.method}: {len(self.genes)} genes in {len(self.data.obs)} cells."

    def __repr__(self) -> str:
        return "\n".join([self._headline(), self.edges(10).to_string(index=False), *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        table = self.edges(10).to_html(index=False, float_format="{:.3g}".format)
        body = f"<p>{html.escape(self._headline())}</p>{table}<ul>{notes}</ul>"
        # MathJax does not pair delimiters across elements.
        return body.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
