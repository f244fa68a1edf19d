"""Each gene's unspliced level as a sum of saturating product units, u = F(s)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components

from pcutools.cells._checks import one_of, whole
from pcutools.cells._expression import Expression, ratio
from pcutools.cells._fields import Field, splicing_jacobian
from pcutools.cells._gene_laws import GeneLaw, Sample, fit_laws
from pcutools.cells._screen import screen
from pcutools.search._devices import choose_device
from pcutools.terms import differentiate, evaluate

_SHORTLIST = 8
_NOISY_SHORTLIST = 3
_FEW_GENES = 20
_PRECISE = 0.975  # the correlation of a gene's two levels, which noise lowers
_DECISIVE = 0.06  # a law that leaves less of the variance than this overrules the screen
_COMPLETE, _CLOSE = 0.75, 0.9


class ProductUnits(Field):
    """Screens all pairs of genes on resamples, then fits a rate law to each gene's shortlist.

    Parameters
    ----------
    inputs : sequence of str
        Columns of ``obs`` that may act on genes, such as a dose. They may not be negative.
    n_resamples : int
    n_fitted : int, optional
        The most cells that the rate laws are fitted to: by default 2000, and 1000 with more than
        100 genes. The screen uses all cells.
    device : {"auto", "cpu", "cuda"}
    seed : int
    """

    def __init__(
        self,
        data: Expression,
        *,
        inputs: Sequence[str] = (),
        n_resamples: int = 100,
        n_fitted: int | None = None,
        device: str | torch.device = "auto",
        seed: int = 0,
    ) -> None:
        n_cells, n_genes = data.spliced.shape
        self.data, self.size = data, 2 * n_genes
        self.inputs = [inputs] if isinstance(inputs, str) else list(inputs)
        self.levels = data.spliced
        if self.inputs:
            self.levels = np.column_stack([self.levels, *(_signal(data, n) for n in self.inputs)])
        self.scales, self.rates = self.levels.mean(axis=0), data.unspliced.mean(axis=0)
        self.gamma = ratio(self.rates, self.scales[:n_genes])
        # Without a measurable decay, a gene would put a false zero at the top of every spectrum.
        self.gamma[self.gamma == 0] = 1.0
        if n_fitted is None:
            n_fitted = 2000 if n_genes <= 100 else 1000
        self.n_fitted = min(n_cells, whole("n_fitted", n_fitted, least=10))
        rows = np.sort(np.random.default_rng(seed).permutation(n_cells)[: self.n_fitted])
        x, y = ratio(self.levels[rows], self.scales).T, ratio(data.unspliced[rows], self.rates).T
        place = choose_device(device, gains=False)
        resamples = whole("n_resamples", n_resamples, least=1)
        self.evidence = screen(
            data.spliced, data.unspliced, data.allowed, resamples=resamples, device=place, seed=seed
        )

        shortlist = np.argsort(-np.abs(self.evidence), axis=1, kind="stable")[:, :_SHORTLIST]
        shortlist[np.take_along_axis(self.evidence, shortlist, axis=1) == 0] = -1
        if n_genes > _FEW_GENES:
            # In noise the best fit among many genes is mostly a fellow target, not a regulator.
            a, b = (values - values.mean(axis=1, keepdims=True) for values in (x[:n_genes], y))
            noisy = np.vecdot(a, b) < _PRECISE * np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
            shortlist[noisy, _NOISY_SHORTLIST:] = -1
        signals = np.tile(np.arange(n_genes, self.levels.shape[1]), (n_genes, 1))
        # The variance of a count grows with its mean, for which the spliced level stands in.
        weights = (x[:n_genes] + 0.1) ** -0.5
        levels, rates = self.levels[rows], data.unspliced[rows].T
        sample = Sample(levels, (self.levels == 0).any(axis=0), rates, weights)
        self.laws = fit_laws(sample, np.hstack([shortlist, signals]), place)
        parts = zip(self.laws, rates, x, weights, self.gamma, strict=False)
        self.kept = np.array([_kept(levels, *part) for part in parts])
        # Close stand-ins are often the gene's own targets, and false loops distort a spectrum.
        close = np.array([law.explained > _CLOSE for law in self.laws])
        self.trust = self.kept ** np.where(close, 3, 1)

    def _slopes(self, cells: np.ndarray, gene: int) -> tuple[np.ndarray, np.ndarray]:
        """A gene's regulators, and ∂F/∂s for each as (regulators, cells)."""
        law = self.laws[gene]
        slopes = differentiate([law.terms], self.levels[np.ix_(cells, law.variables)])[:, 0].T
        genes = law.variables < len(self.gamma)
        return law.variables[genes], self.trust[gene] * slopes[genes]

    def _block(self, cells: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """The Jacobians of a subsystem."""
        place = {gene: i for i, gene in enumerate(genes.tolist())}
        block = np.zeros((len(cells), len(genes), len(genes)))
        for gene, row in place.items():
            for regulator, slope in zip(*self._slopes(cells, gene), strict=True):
                if regulator in place:
                    block[:, row, place[regulator]] = slope
        return splicing_jacobian(block, self.gamma[genes])

    def at(self, cells: np.ndarray) -> np.ndarray:
        return self._block(cells, np.arange(len(self.gamma)))

    def over(self, cells: np.ndarray) -> np.ndarray:
        block = np.zeros(self.evidence.shape)
        for gene, row in enumerate(block):
            regulators, slopes = self._slopes(cells, gene)
            row[regulators] = slopes.mean(axis=1)
        return splicing_jacobian(block, self.gamma)

    @cached_property
    def _irreplaceable(self) -> np.ndarray:
        """Of each edge in a law, and NaN for the others."""
        rises = np.full((len(self.gamma), self.levels.shape[1]), np.nan)
        for row, law in zip(rises, self.laws, strict=True):
            row[list(law.irreplaceable)] = list(law.irreplaceable.values())
        return rises[:, : len(rises)]

    def eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        # Only feedback loops move eigenvalues. A gene outside them keeps −1 and −γ.
        _, loop = connected_components(~np.isnan(self._irreplaceable), connection="strong")
        sizes = np.bincount(loop)
        alone = self.gamma[sizes[loop] == 1]
        parts = [np.tile(np.append(-alone, -np.ones(len(alone))), (len(cells), 1))]
        for label in np.flatnonzero(sizes > 1):
            genes = np.flatnonzero(loop == label)
            blocks = (self._block(part, genes) for part in self.chunks(cells, 2 * len(genes)))
            parts.append(np.concatenate([np.linalg.eigvals(block) for block in blocks]))
        return np.hstack(parts)

    def network(self, n_cells: int, n_genes: int) -> np.ndarray:
        """The sign of ∂F/∂s, times a confidence in [0, 1]."""
        unexplained = 1 - np.array([law.explained for law in self.laws])
        say = (self.trust * np.exp(-unexplained / _DECISIVE))[:, None]
        verdict = np.tanh(np.nan_to_num(self._irreplaceable))
        slopes = super().network(n_cells, n_genes)
        signs = np.sign(np.where(slopes == 0, self.evidence, slopes))
        return signs * ((1 - say) * self.kept[:, None] * np.abs(self.evidence) + say * verdict)


def _signal(data: Expression, name: str) -> np.ndarray:
    numeric = data.obs.select_dtypes(["number", "bool"])
    one_of("inputs", name, numeric, where="the numeric columns of adata.obs")
    values = numeric[name].to_numpy(float, na_value=np.nan)
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()) or name in data.genes:
        raise ValueError(
            f"inputs names {name!r}, which must be finite, never negative, not all zero, and not "
            "the name of a gene."
        )
    return values


def _kept(
    levels: np.ndarray,
    law: GeneLaw,
    y: np.ndarray,
    own: np.ndarray,
    weights: np.ndarray,
    gamma: float,
) -> float:
    """1, unless the law misses a driver and its regulators partly stand in for that.

    A gene's spliced level remembers its transcription, whatever drove it. Regress u on the law
    and on that level together. If the law is complete, it keeps a weight of 1/(1 + γ) or more: the
    level can only add the noise that it has inherited from u. Of a law that keeps clearly less,
    the share is returned.
    """
    if not law.variables.size:
        return 1.0
    rate = evaluate([law.terms], levels[:, law.variables])[:, 0]
    columns = np.stack([rate, *(y.mean() * own**power for power in (0, 0.5, 1, 2))])
    kept = (1 + gamma) * np.linalg.lstsq((columns * weights).T, y * weights)[0][0]
    return 1.0 if kept >= _COMPLETE else max(float(kept), 0.05)
