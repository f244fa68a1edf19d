"""A simulator of gene networks in the manner of dyngen (Cannoodt et al. 2021)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from pcutools.cells._backbones import BACKBONES, Wiring, wire
from pcutools.cells._checks import one_of, whole
from pcutools.data._cell_datasets import annotated

_SPLICING = np.log(2) / 2
_RECORD_EVERY = 4  # steps of one time unit
_COUNTS_PER_GENE = 100


def dyngen_cells(
    backbone: str = "linear",
    n_cells: int = 2000,
    seed: int = 0,
    *,
    n_tfs: int = 30,
    n_targets: int = 100,
    n_housekeeping: int = 100,
    n_runs: int = 32,
) -> AnnData:
    """Simulate counts from a random gene network with a linear or a cyclic backbone.

    The reactions, rates and backbones follow dyngen 1.0.5. It differs from dyngen in that

    - targets and housekeeping genes are wired at random, not cut from a real network;
    - molecules move by Poisson and binomial leaps of one time unit, where dyngen takes 1/120;
    - proteins, of which there are thousands, follow their mean;
    - counts are drawn from the true shares, without the mapping onto a real data set's quantiles;
    - cells are drawn evenly over time.

    Parameters
    ----------
    backbone : {"linear", "cycle"}
    n_cells, seed : int
    n_tfs, n_targets, n_housekeeping : int
        The numbers of genes. There must be at least 16 transcription factors, one per module.
    n_runs : int
        The number of simulated paths that the cells are drawn from.

    Returns
    -------
    AnnData
        With the count layers ``spliced`` and ``unspliced``, ``obs["sim_time"]``, ``var["is_tf"]``
        and the signed network in ``varp["true_network"]``, rows being targets.

    Examples
    --------
    >>> from pcutools import cells
    >>> cells.dyngen_cells("cycle", 200, n_runs=2).shape
    (200, 230)
    """
    one_of("backbone", backbone, BACKBONES)
    whole("n_cells", n_cells, least=2)
    rng = np.random.default_rng(whole("seed", seed, least=0))
    wiring = wire(
        backbone == "cycle",
        whole("n_tfs", n_tfs, least=16),
        whole("n_targets", n_targets, least=0),
        whole("n_housekeeping", n_housekeeping, least=0),
        rng,
    )
    n_records = wiring.duration // _RECORD_EVERY
    # More cells than records need more paths, so that no state is drawn twice.
    n_runs = max(whole("n_runs", n_runs, least=1), -(-n_cells // n_records))
    record, run = np.divmod(np.sort(rng.choice(n_records * n_runs, n_cells, False)), n_runs)
    molecules = _simulate(wiring, _Rates.draw(len(wiring.names), rng), n_runs, record, run, rng)
    depth = _COUNTS_PER_GENE * len(wiring.names) * rng.lognormal(0, 0.4, n_cells)
    shares = molecules / np.maximum(molecules.sum(axis=1, keepdims=True), 1)
    unspliced, spliced = np.split(rng.multinomial(depth.astype(int), shares), 2, axis=1)
    network = np.zeros((len(wiring.names),) * 2)
    network[wiring.target, wiring.regulator] = wiring.sign
    return annotated(
        spliced.astype(np.float32),
        unspliced.astype(np.float32),
        wiring.names,
        obs={"sim_time": record * float(_RECORD_EVERY)},
        var={"is_tf": np.arange(len(network)) < n_tfs},
        network=network,
    )


@dataclass(frozen=True)
class _Rates:
    transcription: np.ndarray
    rna_decay: np.ndarray
    protein_decay: np.ndarray

    @classmethod
    def draw(cls, n: int, rng: np.random.Generator) -> _Rates:
        half_lives = rng.uniform(2.5, 5, n), rng.uniform(5, 10, n)
        return cls(rng.uniform(10, 20, n), *(np.log(2) / life for life in half_lives))


def _simulate(
    wiring: Wiring,
    rates: _Rates,
    n_runs: int,
    record: np.ndarray,
    run: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The unspliced, then the spliced molecules of each cell."""
    n_genes = len(wiring.names)
    # Protein is counted in units of its threshold K, so the translation rate cancels.
    leaving = rates.rna_decay + _SPLICING
    threshold = 0.5 * _SPLICING / rates.rna_decay * rates.transcription / leaving
    transcription = rates.transcription * rng.normal(1, 0.005, (n_runs, n_genes))
    into = np.eye(n_genes)[wiring.target]
    activating = into * (wiring.sign > 0)[:, None]
    unspliced, spliced = np.zeros((2, n_runs, n_genes), int)
    protein = np.zeros((n_runs, n_genes))
    cells = np.zeros((len(run), 2 * n_genes))
    for step in range(-wiring.burn_in, record[-1] * _RECORD_EVERY + 1):
        bound = np.log1p(wiring.strength * protein[:, wiring.regulator] ** wiring.hill)
        activity = (wiring.basal + np.expm1(bound @ activating)) * np.exp(-bound @ into)
        if step < 0:
            activity *= wiring.early
        protein += rates.protein_decay * (spliced / threshold - protein)
        gone = rng.binomial(unspliced, leaving)
        spliced += rng.binomial(gone, _SPLICING / leaving) - rng.binomial(spliced, rates.rna_decay)
        unspliced += rng.poisson(transcription * activity) - gone
        if step >= 0 and step % _RECORD_EVERY == 0:
            now = slice(*np.searchsorted(record, step // _RECORD_EVERY + np.arange(2)))
            cells[now] = np.hstack([unspliced[run[now]], spliced[run[now]]])
    return cells
