"""The studies of Balubaid et al."""

import argparse

import numpy as np
import pandas as pd
from common import main, seeds

from pcutools import cells
from pcutools.cells import studies


def show(table: pd.DataFrame | studies.Study) -> None:
    frame = table.summary if isinstance(table, studies.Study) else table
    print(frame.to_string(float_format="{:.3g}".format), end="\n\n", flush=True)


def circuit(options: argparse.Namespace) -> None:
    print("folds:", cells.emt_folds()["tgf"].round(6).tolist())
    show(cells.emt_steady_states(0.8))
    show(cells.emt_step_errors(seed=options.seed))


def run(options: argparse.Namespace, replicates: int) -> dict:
    return {"seed": options.seed, "replicates": len(seeds(options, replicates)), "progress": False}


def emt(options: argparse.Namespace) -> None:
    show(studies.networks(sources="dynamic", **run(options, 10)))
    show(studies.transitions(**run(options, 10)))
    truth = cells.emt_network()
    for inputs in ((), ("tgf",)):
        counts = []
        for adata in cells.emt_replicates("dynamic", 2000, seeds(options, 3)):
            result = cells.infer(adata, inputs=inputs)
            right = int(((np.sign(result.slopes) == truth) & (truth != 0)).sum().sum())
            counts.append((right, int(np.count_nonzero(result.slopes)) - right))
        print(f"inputs={inputs}: (true edges with their sign, others) in the laws: {counts}")
    for gene in result.genes:
        print(result.rate_law(gene))


def oscillations(options: argparse.Namespace) -> None:
    show(studies.oscillations(**run(options, 8)))


def forms(options: argparse.Namespace) -> None:
    show(studies.pseudotime(**run(options, 3)))
    show(studies.transitions(forms=("time_series", "static"), **run(options, 3)))


def backbones(options: argparse.Namespace) -> None:
    show(studies.networks(sources=("linear", "cycle"), **run(options, 2)))


def sensitivity(options: argparse.Namespace) -> None:
    for axis in ("window", "step", "resolution", "genes", "n_cells"):
        show(studies.sensitivity(axis, **run(options, 1)))


if __name__ == "__main__":
    main(circuit, emt, forms, oscillations, backbones, sensitivity)
