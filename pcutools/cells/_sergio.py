"""A simulator of differentiating cell types in the manner of SERGIO (Dibaeinia and Sinha 2020)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from pcutools.cells._checks import one_of, positive, whole
from pcutools.data._cell_datasets import annotated

_SPLICING, _DECAY = 0.8, 0.2
_SPLICED_NOISE = 0.3  # of that of the unspliced level
_STEP, _PATHS = 0.1, 40  # for each cell type
_FEWEST_STEPS, _MOST_STEPS = 100, 1500


def sergio_cells(
    combine: str = "add",
    n_cells: int = 900,
    seed: int = 0,
    *,
    n_genes: int = 100,
    n_regulators: int = 10,
    n_types: int = 3,
    through: str = "unspliced",
    noise: float = 0.3,
) -> AnnData:
    """Simulate the levels of a random network without loops, as its cells change type.

    Half of the regulators are masters, with a constant rate in each type. Every other gene has one
    to four regulators, each acting through a Hill function with exponent 2 that is half saturated
    at the regulator's mean. Each type starts from the steady state of an earlier one, and follows
    the chemical Langevin equation for 2 to 30 lifetimes of a spliced molecule. Unlike SERGIO, it
    draws the network, the rates and those durations itself.

    Parameters
    ----------
    combine : {"add", "multiply"}
        How a gene's regulators combine. In SERGIO they add.
    n_cells, seed, n_genes, n_regulators, n_types : int
    through : {"unspliced", "spliced"}
        The level by which a regulator acts. In SERGIO it is the unspliced one.
    noise : float
        The size of the fluctuations. At 1 they are those of single molecules.

    Returns
    -------
    AnnData
        With the layers ``spliced`` and ``unspliced`` (levels, not counts), ``obs["cell_type"]``
        and the signed network in ``varp["true_network"]``, rows being targets.

    Examples
    --------
    >>> from pcutools import cells
    >>> cells.sergio_cells("multiply", 300, n_genes=40).shape
    (300, 40)
    """
    one_of("combine", combine, ("add", "multiply"))
    one_of("through", through, ("unspliced", "spliced"))
    whole("n_genes", n_genes, least=whole("n_regulators", n_regulators, least=2))
    whole("n_cells", n_cells, least=whole("n_types", n_types, least=1))
    rng = np.random.default_rng(whole("seed", seed, least=0))
    circuit = _Circuit.draw(n_genes, n_regulators, n_types, combine == "add", rng)
    types = np.arange(n_cells) * n_types // n_cells
    levels = _simulate(circuit, types, through == "spliced", positive("noise", noise), rng)
    order = rng.permutation(n_genes)
    return annotated(
        levels[1][:, order] * _SPLICING / _DECAY,
        levels[0][:, order],
        [f"g{i}" for i in range(n_genes)],
        obs={"cell_type": types},
        network=np.pad(np.sign(circuit.strength), [(0, 0), (0, n_genes - n_regulators)])[
            np.ix_(order, order)
        ],
    )


@dataclass
class _Circuit:
    """Regulators come first, and act only on later genes."""

    strength: np.ndarray  # (genes, regulators), negative for repression
    basal: np.ndarray  # (types, genes), above zero for the masters
    adds: bool
    half: np.ndarray  # (regulators,)

    @classmethod
    def draw(
        cls, n_genes: int, n_regulators: int, n_types: int, adds: bool, rng: np.random.Generator
    ) -> _Circuit:
        n_masters = n_regulators // 2
        reach = rng.exponential(size=n_regulators) * np.where(
            np.arange(n_regulators) < n_masters, 1, rng.uniform(0.1, 1)
        )
        strength, basal = np.zeros((n_genes, n_regulators)), np.zeros((n_types, n_genes))
        for gene in range(n_masters, n_genes):
            odds = reach[:gene]
            count = min(rng.geometric(0.65), 4, len(odds))
            chosen = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
            signs = rng.choice([1, -1], count, p=[0.7, 0.3])
            strength[gene, chosen] = signs * rng.uniform(1, 5, count)
        changes = rng.uniform(0.1, 1.3, n_masters) * rng.standard_normal((n_types, n_masters))
        basal[:, :n_masters] = np.exp(rng.uniform(-1, 1.2, n_masters) + changes)
        return cls(strength, basal, adds, np.ones(n_regulators))

    def rates(self, levels: np.ndarray, basal: np.ndarray) -> np.ndarray:
        """Transcription, for `levels` of shape (..., genes)."""
        power = (levels[..., : len(self.half)] / self.half) ** 2
        bound = np.concatenate([power, np.ones_like(power)], axis=-1) / np.tile(1 + power, 2)
        sizes = np.hstack([self.strength.clip(min=0), (-self.strength).clip(min=0)])
        if self.adds:
            return basal + bound @ sizes.T
        top = sizes.sum(axis=1) * 1.5 ** (np.count_nonzero(sizes, axis=1) - 1)
        return basal + top * np.exp(np.log(bound + 1e-3) @ (sizes > 0).T)

    def settle(self) -> np.ndarray:
        """Set each threshold to its regulator's mean, and return each type's steady state."""
        levels = self.basal / _SPLICING
        for _ in range(len(self.half) + 1):
            self.half = levels[:, : len(self.half)].mean(axis=0).clip(min=1e-9)
            levels = self.rates(levels, self.basal) / _SPLICING
        return levels


def _simulate(
    circuit: _Circuit, types: np.ndarray, late: bool, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """(2, cells, genes): the unspliced levels, and the spliced ones on the same scale."""
    steady = circuit.settle()
    parents = [rng.integers(max(i, 1)) for i in range(len(steady))]
    u = np.repeat(steady[parents, None], _PATHS, axis=1)
    s, cells = u.copy(), np.zeros((2, len(types), u.shape[2]))
    lengths = _FEWEST_STEPS * (_MOST_STEPS / _FEWEST_STEPS) ** rng.random(len(steady))
    steps, paths = rng.integers(lengths.astype(int)[types]), rng.integers(_PATHS, size=len(types))
    for step in range(steps.max() + 1):
        made = _STEP * circuit.rates(s if late else u, circuit.basal[:, None])
        spliced, lost = _STEP * _SPLICING * u, _STEP * _SPLICING * s
        kicks = noise * rng.standard_normal((2, *u.shape))
        u = (u + made - spliced + kicks[0] * np.sqrt(made + spliced)).clip(min=0)
        gain = spliced - lost + _SPLICED_NOISE * kicks[1] * np.sqrt(spliced + lost)
        s = (s + _DECAY / _SPLICING * gain).clip(min=0)
        now = steps == step
        cells[:, now] = u[types[now], paths[now]], s[types[now], paths[now]]
    return cells
