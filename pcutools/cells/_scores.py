"""Scores of a network against a known one, by BEELINE's definitions (Pratapa et al. 2020)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn import metrics

from pcutools.cells._checks import whole
from pcutools.cells._fields import network_frame
from pcutools.cells._priors import edge_mask
from pcutools.cells._result import Inference

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def true_network(adata: AnnData) -> pd.DataFrame:
    """Return the known network of simulated cells, shaped like `Inference.network`.

    Parameters
    ----------
    adata : AnnData
        With ``varp["true_network"]``, as the simulators and `datasets.dyngen` give it.
    """
    if "true_network" not in adata.varp:
        raise ValueError("adata has no varp['true_network']. Only simulated cells have one.")
    return network_frame(np.array(adata.varp["true_network"]), adata.var_names.tolist())


def _weights(network: Inference | pd.DataFrame) -> pd.DataFrame:
    frame = network.network if isinstance(network, Inference) else network
    if not isinstance(frame, pd.DataFrame) or set(frame.index) != set(frame.columns):
        raise TypeError(
            "network must be the result of infer, or a DataFrame with the same genes as rows "
            "(targets) and columns (regulators)."
        )
    if not np.isfinite(frame.to_numpy(float)).all():
        raise ValueError("network has NaN or infinite weights. Set missing edges to 0.")
    return frame[frame.index] * ~np.eye(len(frame), dtype=bool)


def _aligned(network: Inference | pd.DataFrame, truth: Any) -> tuple[np.ndarray, np.ndarray]:
    frame = _weights(network)
    known = true_network(truth) if isinstance(truth, AnnData) else truth
    true = edge_mask(known, frame.index.tolist(), "truth") * ~np.eye(len(frame), dtype=bool)
    if not 0 < np.count_nonzero(true) < true.size - len(true):
        raise ValueError("truth must have both edges and absent edges among the network's genes.")
    return frame.to_numpy(float), true


def score_network(
    network: Inference | pd.DataFrame, truth: Any, *, top: int | None = None
) -> pd.Series:
    """Compare a network with the true one, over all ordered pairs of the network's genes.

    Edges are ranked by the size of their weight. Self-edges do not count.

    Parameters
    ----------
    network : Inference or DataFrame
    truth : DataFrame, simulated AnnData, or (regulator, target) pairs
        A DataFrame is shaped like ``.network`` or like ``.edges()``.
    top : int, optional
        How many edges the overlaps compare. By default as many as are true.

    Returns
    -------
    Series
        ``auroc``; ``average_precision``; ``auprc``, BEELINE's trapezoid area, which flatters a
        sparse network; ``epr``, the precision of as many edges as are true over that of chance,
        with ``early_recall``; ``epr_activating`` and ``epr_inhibiting``, which ignore the
        predicted sign; ``sign_accuracy`` on the true edges, a zero counting as wrong;
        ``jaccard_edges``, ``jaccard_regulators`` and ``jaccard_targets`` of the top edges;
        ``jaccard_betweenness``, of the more central half of the genes; and ``sparsity``, the
        share of zero weights, beside ``true_sparsity``.

    Examples
    --------
    >>> from pcutools import cells
    >>> adata = cells.sergio_cells(n_genes=30, n_regulators=5)
    >>> scores = cells.score_network(cells.infer(adata), adata)
    >>> bool(scores["average_precision"] > 0.8)
    True
    """
    weights, true = _aligned(network, truth)
    pairs = ~np.eye(len(true), dtype=bool)
    size, signs = np.abs(weights[pairs]), np.sign(true[pairs])
    exists = signs != 0
    precision, recall, _ = metrics.precision_recall_curve(exists, size)
    count = int(exists.sum()) if top is None else whole("top", top, least=1)
    ours, theirs = _top(np.abs(weights), count), _top(np.abs(true), count)
    scores = {
        "auroc": metrics.roc_auc_score(exists, size),
        "average_precision": metrics.average_precision_score(exists, size),
        "auprc": metrics.auc(recall, precision),
        "epr": _early_ratio(size, exists, np.zeros_like(exists)),
        "early_recall": _top(size, int(exists.sum()))[exists].mean(),
        "epr_activating": _early_ratio(size, signs > 0, signs < 0),
        "epr_inhibiting": _early_ratio(size, signs < 0, signs > 0),
        "sign_accuracy": (np.sign(weights[pairs]) == signs)[exists].mean(),
        "jaccard_edges": _jaccard(ours, theirs),
        "jaccard_regulators": _jaccard(ours.any(axis=0), theirs.any(axis=0)),
        "jaccard_targets": _jaccard(ours.any(axis=1), theirs.any(axis=1)),
        "jaccard_betweenness": _jaccard(_central(ours), _central(theirs)),
        "sparsity": (size == 0).mean(),
        "true_sparsity": 1 - exists.mean(),
    }
    return pd.Series(scores, dtype=float, name="score")


def _top(size: np.ndarray, count: int) -> np.ndarray:
    """The `count` largest: ties all enter, and zeros never do."""
    return (size >= np.sort(size, axis=None)[-min(count, size.size)]) & (size > 0)


def _early_ratio(size: np.ndarray, wanted: np.ndarray, removed: np.ndarray) -> float:
    if not wanted.any():
        return np.nan
    chosen = _top(size * ~removed, int(wanted.sum()))
    return float(wanted[chosen].mean() / wanted.mean()) if chosen.any() else 0.0


def _jaccard(first: Any, second: Any) -> float:
    return float((first & second).sum() / either) if (either := (first | second).sum()) else np.nan


def _central(edges: np.ndarray) -> np.ndarray:
    centrality = nx.betweenness_centrality(nx.from_numpy_array(edges.T, create_using=nx.DiGraph))
    return _top(np.array(list(centrality.values())), max(1, len(edges) // 2))


def weight_distribution(network: Inference | pd.DataFrame) -> pd.Series:
    """Return the weights of a network's edges, without the zeros and the self-edges.

    Parameters
    ----------
    network : Inference or DataFrame
    """
    weights = _weights(network).to_numpy(float)
    return pd.Series(weights[weights != 0], name="weight")


def plot_scores(networks: Mapping[str, Inference | pd.DataFrame], truth: Any) -> Figure:
    """Draw each named network's precision-recall and ROC curves, and its weight distribution.

    Parameters
    ----------
    networks : mapping from label to Inference or DataFrame
    truth
        As in `score_network`.
    """
    from pcutools.plots._cells import plot_curves

    curves = {}
    for name, network in networks.items():
        weights, true = _aligned(network, truth)
        pairs = ~np.eye(len(true), dtype=bool)
        exists, size = true[pairs] != 0, np.abs(weights[pairs])
        precision, recall, _ = metrics.precision_recall_curve(exists, size)
        curves[name] = (recall, precision), metrics.roc_curve(exists, size)[:2], size[size > 0]
    return plot_curves(curves)
