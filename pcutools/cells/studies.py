"""The Jacobian benchmark of Balubaid et al. (bioRxiv 2025.09.12.674509), on simulated cells.

Every study returns a `Study`, and takes the keywords that `pseudotime` lists under ``**run``.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pcutools.cells import _measures
from pcutools.cells._backbones import BACKBONES
from pcutools.cells._checks import one_of
from pcutools.cells._emt_cells import FORMS
from pcutools.cells._infer import METHODS, method_name
from pcutools.cells._runs import run_trials
from pcutools.cells._spectra import compare_spectra
from pcutools.cells._trends import MEASURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Study", "networks", "oscillations", "pseudotime", "sensitivity", "transitions"]

_AXES: dict[str, Sequence[float]] = {
    "window": (50, 75, 100, 150, 200, 250, 300),
    "step": (10, 20, 30, 40, 50, 60, 70),
    "resolution": (0.1, 0.3, 0.8, 1, 3, 5),
    "genes": (20, 30, 40, 60, 80, 100, 200),
    "n_cells": (500, 2000, 5000, 10000),
}
_DISTRIBUTIONS = ("negative_share", "phase", "magnitude", "real", "imaginary")
_SCORES = ["auroc", "average_precision", "auprc", "epr", "epr_activating", "sign_accuracy"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A study's results.

    Attributes
    ----------
    table : DataFrame
        A row per setting, method and seed. Curves are lists, and ``error`` says why a trial failed.
    summary : DataFrame
        A row per setting and method.
    """

    table: pd.DataFrame
    summary: pd.DataFrame
    _draw: Callable[[Any], Figure]

    def plot(self) -> Figure:
        """Draw the study's curves or scores."""
        from pcutools.plots import _cell_studies

        return self._draw(_cell_studies)

    def __repr__(self) -> str:
        return self.summary.to_string(float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        return self.summary.to_html(float_format="{:.3g}".format)


def _named(methods: Any, *, truth: bool) -> dict[str, Any]:
    if methods is None:
        methods = [*([_measures.true_jacobian] if truth else []), *METHODS]
    if not isinstance(methods, Mapping):
        given = [methods] if isinstance(methods, str) or callable(methods) else list(methods)
        methods = {method_name(method): method for method in given}
        if len(methods) < len(given):
            raise ValueError("methods has two of one name. Give a mapping from label to method.")
    if not methods:
        raise ValueError("methods is empty. Give at least one.")
    for method in methods.values():
        if not callable(method):
            one_of("methods", method, METHODS)
    return dict(methods)


def _grid(argument: str, given: Any, choices: Sequence[str], **settings: Any) -> list[Any]:
    sources = [given] if isinstance(given, str) else list(given)
    for source in sources or [None]:
        one_of(argument, source, choices)
    return [{"source": source, **settings} for source in dict.fromkeys(sources)]


def _means(table: pd.DataFrame, by: list[str], columns: Iterable[str]) -> pd.DataFrame:
    numbers = table[list(columns)].astype(float)
    # A failed trial has found nothing.
    numbers = numbers.fillna({name: 0.0 for name in numbers if name.endswith("_found")})
    groups = numbers.groupby([table[name] for name in by], sort=False)
    return groups.mean().assign(replicates=groups.size())


def pseudotime(*, forms: Any = FORMS, n_cells: int = 2000, **run: Any) -> Study:
    """How well does diffusion pseudotime follow the EMT circuit's dose, in each form of sampling?

    The summary has their correlations and, for each transition, its dose and the median and
    standard deviation of pseudotime among the cells within 0.1 of that dose.

    Parameters
    ----------
    forms : str or sequence of str
        Forms of sampling, as in `emt_cells`.
    n_cells : int
        In each data set.
    **run
        ``replicates`` (10) and ``seed`` (0): replicate i uses ``seed + i``, so all methods see the
        same data. ``n_jobs``, ``path`` and ``progress`` are as in `sweep`. One file can hold
        several studies, and knows a callable by its name alone.
    """
    grid = _grid("forms", forms, FORMS, n_cells=n_cells)
    table = run_trials("pseudotime", _measures.ordering, grid, {"dpt": None}, **run)
    columns = ["spearman", "pearson", *table.filter(regex="^(first|second)_")]
    return Study(table, _means(table, ["source"], columns), lambda p: p.plot_ordering(table))


def transitions(
    methods: Any = None, *, forms: Any = "dynamic", n_cells: int = 2000, **run: Any
) -> Study:
    """Does the mean leading eigenvalue peak at the EMT circuit's two transitions?

    The ``first`` and the ``second`` peak are the highest below and above a dose of 2 (1.5 for
    static cells). One is found if its dose is within 0.3 of that of the true Jacobian's peak, on
    the same cells. ``highest_found`` asks more: that the highest of all be the second transition.
    ``correlation`` is with the true Jacobian's trend.

    Parameters
    ----------
    methods : names, callables, or a mapping from label to either, optional
        As in `infer`. By default all four, after the true Jacobian where it is known.
    forms : str or sequence of str
        Forms of sampling, as in `emt_cells`.
    n_cells : int
        In each data set.
    **run
        As in `pseudotime`.
    """
    grid = _grid("forms", forms, FORMS, n_cells=n_cells)
    table = run_trials(
        "transitions", _measures.transition, grid, _named(methods, truth=True), **run
    )
    columns = [*table.filter(like="_found"), "first_peak", "second_peak", "correlation", "n_peaks"]
    summary = _means(table, ["source", "method"], columns)
    return Study(table, summary, lambda p: p.plot_profiles(table, "source", MEASURES, "tgf"))


def oscillations(
    methods: Any = None,
    *,
    n_cells: int = 2000,
    sizes: Mapping[str, int] | None = None,
    per_cell: int = 10,
    **run: Any,
) -> Study:
    """Do the spectra tell a cyclic backbone from a linear one? The summary is `compare_spectra`.

    The spectrum is that of the Jacobian averaged over all cells. The measures named ``cell_…``
    pool the spectra of `per_cell` single cells instead.

    Parameters
    ----------
    methods : names, callables, or a mapping from label to either, optional
        As in `infer`. By default all four, after the true Jacobian where it is known.
    n_cells : int
        In each data set.
    sizes : mapping, optional
        Keywords for `dyngen_cells`.
    per_cell : int
        0 leaves those measures out.
    **run
        As in `pseudotime`.
    """
    if run.get("replicates") == 1:
        raise ValueError("replicates must be at least 2, to give distances within a backbone.")
    grid = _grid("", BACKBONES, BACKBONES, n_cells=n_cells, per_cell=per_cell, **(sizes or {}))
    table = run_trials(
        "oscillations", _measures.spectrum, grid, _named(methods, truth=False), **run
    )
    measures = [*_DISTRIBUTIONS, *table.filter(regex="^cell_")]
    tests = {}
    for method, rows in table[table["error"] == ""].groupby("method", sort=False):
        sides = [rows.loc[rows["source"] == b, measures].to_dict("records") for b in BACKBONES]
        if min(map(len, sides)) > 1:
            tests[method] = compare_spectra(*sides)
    summary = pd.concat(tests, names=["method"])
    return Study(table, summary, lambda p: p.plot_quantiles(table, _DISTRIBUTIONS[1:]))


def networks(
    methods: Any = None,
    *,
    sources: Any = ("dynamic", *BACKBONES),
    n_cells: int = 2000,
    sizes: Mapping[str, int] | None = None,
    **run: Any,
) -> Study:
    """How much of the true network does each method recover? The columns are `score_network`'s.

    Parameters
    ----------
    methods : names, callables, or a mapping from label to either, optional
        As in `infer`. By default all four, after the true Jacobian where it is known.
    sources : str or sequence of str
        Forms of sampling of `emt_cells`, or backbones of `dyngen_cells`.
    n_cells : int
        In each data set.
    sizes : mapping, optional
        Keywords for `dyngen_cells`.
    **run
        As in `pseudotime`.
    """
    grid = _grid("sources", sources, (*FORMS, *BACKBONES), n_cells=n_cells, **(sizes or {}))
    named = _named(methods, truth=all(settings["source"] in FORMS for settings in grid))
    table = run_trials("networks", _measures.recovery, grid, named, **run)
    columns = [*_SCORES, *table.filter(like="jaccard_"), "sparsity"]
    summary = _means(table, ["source", "method"], columns)
    return Study(table, summary, lambda p: p.plot_recovery(table, ["auroc", _SCORES[1], "epr"]))


def sensitivity(
    axis: str,
    methods: Any = None,
    *,
    values: Iterable[float] | None = None,
    n_cells: int = 2000,
    adata: AnnData | None = None,
    **run: Any,
) -> Study:
    """How does the trend of the mean leading eigenvalue change with one setting?

    Parameters
    ----------
    axis : {"window", "step", "resolution", "genes", "n_cells"}
        All but ``"genes"`` are varied on dynamic EMT cells, and scored as in `transitions`.
    methods : names, callables, or a mapping from label to either, optional
        As in `infer`. By default all four, after the true Jacobian where it is known.
    values : optional
        By default the paper's.
    n_cells : int
        In each data set.
    adata : AnnData, optional
        For ``"genes"``: your cells, with a pseudotime, in place of a linear `dyngen_cells`. There
        is no truth, so ``correlation`` is with the trend from the most genes.
    **run
        As in `pseudotime`.
    """
    one_of("axis", axis, _AXES)
    if adata is not None and axis != "genes":
        raise ValueError("adata is only for axis='genes'. The other axes need the true Jacobian.")
    levels = sorted(set(_AXES[axis] if values is None else values))
    if not levels:
        raise ValueError("values is empty. Give at least one.")
    grid: list[dict[str, Any]] = [{"n_cells": n_cells, axis: value} for value in levels]
    named = _named(methods, truth=axis != "genes")
    if axis == "genes":
        if adata is not None:
            names = repr([*adata.obs_names, *adata.var_names]).encode()
            data = {"n_cells": adata.n_obs, "data": hashlib.sha256(names).hexdigest()[:12]}
            grid, run = [settings | data for settings in grid], {"replicates": 1} | run
        table = run_trials(axis, partial(_measures.gene_count, adata=adata), grid, named, **run)
        trends = table["mean_leading"].map(lambda v: v if isinstance(v, list) else [np.nan])
        last = trends.groupby([table["method"], table["seed"]]).transform("last")
        table["correlation"] = [
            _measures.correlation(*pair) if len(pair[0]) == len(pair[1]) > 1 else np.nan
            for pair in zip(trends, last, strict=True)
        ]
        columns = ["correlation", "n_peaks"]
    else:
        table = run_trials("sensitivity", _measures.transition, grid, named, **run)
        columns = ["first_found", "second_found", "correlation", "n_peaks"]
    summary = _means(table, [axis, "method"], columns)
    return Study(table, summary, lambda p: p.plot_profiles(table, axis, MEASURES[:1], "position"))
