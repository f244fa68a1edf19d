"""Each gene's unspliced level as a sum of saturating product units, u = F(s)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from pcutools.cells._checks import one_of, whole
from pcutools.cells._expression import Expression, ratio
from pcutools.cells._fields import Field, splicing_jacobian
from pcutools.cells._gene_laws import GeneLaw, Sample, fit_laws
from pcutools.cells._screen import screen
from pcutools.search._devices import choose_device
from pcutools.terms import differentiate

SURE = 0.8
_PLAUSIBLE, _SHORT_LIST, _LONG_LIST = 0.1, 4, 8
_FEW_GENES = 20
_PRECISE = 0.975  # the correlation of a gene's two levels, which noise lowers
_DECISIVE = 0.04  # a law that leaves less of the variance has a say in the confidence
_MARGIN = 0.05  # in score per observation
_CLOSE = 0.9


class ProductUnits(Field):
    """Screens all pairs of genes, then fits a rate law to each gene's likeliest regulators.

    Parameters
    ----------
    data : Expression
        What `infer` prepares. It passes the other arguments on from its own options.
    inputs : sequence of str
        Columns of ``obs`` that may act on genes, such as a dose. They may not be negative.
    n_fitted : int, optional
        The most cells that the rate laws are fitted to: by default 2000, and 1000 with more than
        100 genes. The screen uses all cells.
    device : {"auto", "cpu", "cuda"}
    seed : int
        Picks those cells.
    """

    def __init__(
        self,
        data: Expression,
        *,
        inputs: Sequence[str] = (),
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
        means = data.spliced.mean(axis=0)
        self.gamma = ratio(data.unspliced.mean(axis=0), means)
        # Without a measurable decay, a gene would put a false zero at the top of every spectrum.
        self.gamma[self.gamma == 0] = 1.0
        if n_fitted is None:
            n_fitted = 2000 if n_genes <= 100 else 1000
        self.n_fitted = min(n_cells, whole("n_fitted", n_fitted, least=10))
        rows = np.random.default_rng(seed).permutation(n_cells)[: self.n_fitted]
        levels, rates = self.levels[rows], data.unspliced[rows].T
        own = ratio(data.spliced[rows], means).T
        # The variance of a count grows with its mean, for which the spliced level stands in.
        weights = (own + 0.1) ** -0.5
        place = choose_device(device, gains=False)
        sample = Sample(levels, (self.levels == 0).any(axis=0), rates, weights, place)

        found = screen(data.spliced, data.unspliced, data.allowed)
        self.signs, chances = found.signs, expit(found.log_odds)
        # Among many genes the best fit is mostly a fellow target, unless there is hardly any noise.
        unsure = chances.max(axis=1) < SURE
        open_ended = (n_genes <= _FEW_GENES) | (unsure & _is_precise(own, rates))
        signals = list(range(n_genes, self.levels.shape[1]))
        lists = [_shortlist(*pair) + signals for pair in zip(chances, open_ended, strict=True)]
        self.laws = fit_laws(sample, lists, open_ended)
        left = 1 - np.array([law.explained for law in self.laws])

        self.used = np.array([np.isin(np.arange(n_genes), law.variables) for law in self.laws])
        self.kept = np.array([law.kept for law in self.laws])
        # A gene's own fluctuations look like a missing driver, so the screen may vouch for a law.
        self.kept[~(self.used & (chances < SURE)).any(axis=1)] = 1.0
        # Close stand-ins are often the gene's own targets, and false loops distort a spectrum.
        self.trust = self.kept ** np.where(1 - left > _CLOSE, 3, 1)
        self.confidence = np.array(
            [
                _confidence(*part)
                for part in zip(chances, self.laws, self.trust * open_ended, strict=True)
            ]
        )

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
        block = np.zeros(self.used.shape)
        for gene, row in enumerate(block):
            regulators, slopes = self._slopes(cells, gene)
            row[regulators] = slopes.mean(axis=1)
        return splicing_jacobian(block, self.gamma)

    def eigenvalues(self, cells: np.ndarray) -> np.ndarray:
        # Only feedback loops move eigenvalues. A gene outside them keeps −1 and −γ.
        _, loop = connected_components(self.used, connection="strong")
        sizes = np.bincount(loop)
        alone = self.gamma[sizes[loop] == 1]
        parts = [np.tile(np.append(-alone, -np.ones(len(alone))), (len(cells), 1))]
        for label in np.flatnonzero(sizes > 1):
            genes = np.flatnonzero(loop == label)
            blocks = (self._block(part, genes) for part in self.chunks(cells, 2 * len(genes)))
            parts.append(np.concatenate([np.linalg.eigvals(block) for block in blocks]))
        return np.hstack(parts)

    def network(self, n_cells: int, n_genes: int) -> np.ndarray:
        """Return the sign of ∂F/∂s, times the probability of the edge.

        Parameters
        ----------
        n_cells, n_genes : int
            The shape of the data that was fitted.
        """
        slopes = super().network(n_cells, n_genes)
        return np.where(slopes == 0, self.signs, np.sign(slopes)) * self.confidence


def _is_precise(spliced: np.ndarray, unspliced: np.ndarray) -> np.ndarray:
    a, b = (values - values.mean(axis=1, keepdims=True) for values in (spliced, unspliced))
    return np.vecdot(a, b) > _PRECISE * np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))


def _shortlist(chances: np.ndarray, open_ended: bool) -> list[int]:
    """The likeliest regulators."""
    length = _LONG_LIST if open_ended else np.clip((chances > _PLAUSIBLE).sum(), 1, _SHORT_LIST)
    return [j for j in np.argsort(-chances, kind="stable")[:length].tolist() if chances[j]]


def _confidence(chances: np.ndarray, law: GeneLaw, trust: float) -> np.ndarray:
    """The screen's probabilities, which give way to a close law that has beaten its rivals."""
    say = trust * max(0.0, 1 - ((1 - law.explained) / _DECISIVE) ** 2)
    margins = np.array([law.margins.get(j, 0.0) for j in range(len(chances))])
    return (1 - say) * chances - say * np.expm1(-margins / _MARGIN)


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
