"""Random gene networks around dyngen's linear and cyclic backbones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import truncnorm

BACKBONES = ("linear", "cycle")
_SEGMENTS = ("Burn", "A", "B", "C")

_Edge = tuple[int, int, int, float]  # from, to, sign, strength


@dataclass(frozen=True)
class Wiring:
    """Genes, their edges (one entry of each array per edge), and how long to simulate them."""

    names: list[str]
    basal: np.ndarray
    early: np.ndarray  # may be transcribed during the burn-in
    regulator: np.ndarray
    target: np.ndarray
    sign: np.ndarray
    strength: np.ndarray
    hill: np.ndarray
    burn_in: int
    duration: int


def _segment(kind: str, m: int) -> tuple[list[_Edge], set[int]]:
    """The edges among modules 1 to m + 1, and the modules that are on by default."""
    chain = range(1, m + 1)
    if kind == "simple":
        return [(i, i + 1, 1, 1.0) for i in chain], set()
    if kind == "doublerep1":
        on = set(range(2 if m % 2 else 3, m + 1))
        return [(i, i + 1, -1, 10.0) if i + 1 in on else (i, i + 1, 1, 1.0) for i in chain], on
    activated = {2, m + 1, m} if m % 2 else {2, m + 1}
    skips = [(i, i + 2, 1, float(i)) for i in range(1, m - 1 - m % 2)]
    return [(i, i + 1, 1 if i + 1 in activated else -1, 1.0) for i in chain] + skips, set()


def _modules(
    cyclic: bool, most: int, rng: np.random.Generator
) -> tuple[list[str], list[_Edge], set[int], int]:
    """The modules' names, their edges, those on by default, and the number in the first segment."""
    sizes = rng.integers(4, 7, len(_SEGMENTS))
    while sizes.sum() > most:
        sizes[sizes.argmax()] -= 1
    names: list[str] = []
    edges: list[_Edge] = []
    on = {0}
    for segment, m in zip(_SEGMENTS, sizes.tolist(), strict=True):
        kind = str(rng.choice(["simple", "doublerep1", "doublerep2"])) if names else "simple"
        links, basal = _segment(kind, m)
        shift = len(names) - 1
        edges += [(a + shift, b + shift, *rest) for a, b, *rest in links]  # type: ignore[misc]
        on |= {module + shift for module in basal}
        names += [f"{segment}{i + 1}" for i in range(m)]
    edges = [edge for edge in edges if edge[1] < len(names)]
    if cyclic:
        edges.append((len(names) - 1, int(sizes[0]), -1, 10.0))
    return names, edges, on, int(sizes[0])


def wire(
    cyclic: bool, n_tfs: int, n_targets: int, n_housekeeping: int, rng: np.random.Generator
) -> Wiring:
    """Draw a network: transcription factors in modules, their targets, and housekeeping genes."""
    modules, links, on, n_burn = _modules(cyclic, n_tfs, rng)
    extra = rng.integers(0, len(modules), n_tfs - len(modules))
    module = np.sort(np.concatenate([np.arange(len(modules)), extra]))
    edges: list[tuple] = [
        (regulator, target, sign, strength, 2.0)
        for source, sink, sign, strength in links
        for target in np.flatnonzero(module == sink)
        for regulator in rng.permutation(np.flatnonzero(module == source))[:2]
    ]
    first = n_tfs + n_targets
    pairs = [
        (regulator, target)
        for target in range(n_tfs, first)
        for regulator in rng.choice(n_tfs, 1 + (rng.random() < 0.09), replace=False)
    ] + [(first + rng.integers(i), first + i) for i in range(1, n_housekeeping)]
    hills = truncnorm.rvs(-0.5, 4, loc=2, scale=2, size=len(pairs), random_state=rng)
    edges += [
        (*pair, 1 if rng.random() < 0.75 else -1, 10 ** rng.uniform(0, 2), hill)
        for pair, hill in zip(pairs, hills, strict=True)
    ]
    regulator, target, sign, strength, hill = (np.array(c) for c in zip(*edges, strict=True))

    genes = np.arange(first + n_housekeeping)
    activated, repressed = (np.isin(genes, target[sign == s]) for s in (1, -1))
    basal = np.where(activated, np.where(repressed, 0.5, 1e-4), 1.0)
    basal[:n_tfs] = np.isin(module, list(on))
    early = np.ones(len(genes), bool)
    early[:n_tfs] = (module < n_burn) | (basal[:n_tfs] == 1)
    rank = np.arange(n_tfs) - np.searchsorted(module, module)
    names = [f"{modules[m]}_TF{i + 1}" for m, i in zip(module, rank, strict=True)]
    names += [f"Target{i + 1}" for i in range(n_targets)]
    names += [f"HK{i + 1}" for i in range(n_housekeeping)]
    times = (360, 1440) if cyclic else (36 * n_burn, round(1.2 * (30 * len(modules) - 1)))
    return Wiring(names, basal, early, regulator, target, sign, strength, hill, *times)
