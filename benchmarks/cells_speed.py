"""CPU time and memory on single cells. Run it with OMP_NUM_THREADS=1."""

import argparse
import resource
import sys
import time

import numpy as np
from cells_networks import counts, sergio_file, trees
from common import main

from pcutools import cells, datasets


def seconds(call, *arguments, **options) -> float:
    start = time.process_time()
    result = call(*arguments, **options)
    getattr(result, "network", None)
    return time.process_time() - start


def scale(options: argparse.Namespace) -> None:
    """First, so that the process's peak memory is this case's."""
    genes = {"n_tfs": 60, "n_targets": 240, "n_housekeeping": 200}
    adata = cells.dyngen_cells("linear", 20_000, options.seed, **genes)
    seconds(cells.infer, adata[::40, :20].copy())
    small, large = (seconds(cells.infer, part) for part in (adata[::10].copy(), adata))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(
        f"500 genes: {small:.1f} s for 2000 cells, {large:.1f} s for 20 000 "
        f"({large / small:.2f} times); the process's peak memory is {peak / 1e9:.2f} GB"
    )


def against_trees(options: argparse.Namespace) -> None:
    sets = {f"dyngen {name}": datasets.dyngen(name) for name in ("linear", "cycle")}
    sets |= {"SERGIO": sergio_file(), "SERGIO counts": counts(sergio_file(), options.seed)}
    for name, adata in sets.items():
        ours = [seconds(cells.infer, adata, seed=options.seed) for _ in range(6)]
        median, theirs = np.median(ours[1:]), seconds(cells.infer, adata, trees, seed=options.seed)
        print(
            f"{name}: {median:.2f} s (first call {ours[0]:.2f} s), "
            f"trees {theirs:.1f} s, ratio {median / theirs:.2f}",
            flush=True,
        )


def simulation(options: argparse.Namespace) -> None:
    total = seconds(cells.emt_cells, "dynamic", 2000, options.seed)
    # Cell i lives for i / 2000 of the 10 000 steps, and draws 18 numbers in each.
    rng, block = np.random.default_rng(options.seed), np.empty(18 * 10_005)
    drawing = sum(seconds(rng.standard_normal, out=block) for _ in range(1000))
    print(
        f"2000 dynamic cells: {total:.2f} s; drawing their noise alone takes {drawing / total:.0%}"
    )


if __name__ == "__main__":
    main(scale, against_trees, simulation)
