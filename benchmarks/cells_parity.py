"""Our SpliceJAC and Dynamo against the real packages, each in an environment of its own.

The environments are made under --environments on the first run, which downloads about 1.5 GB.
"""

import argparse
import subprocess
import tempfile
import venv
from pathlib import Path

import numpy as np
import pandas as pd
from cells_peers import timed

from pcutools import cells, datasets

REQUIREMENTS = {
    "splicejac": ["splicejac==0.0.1", "scvelo==0.3.3", "scanpy", "plotly", "pyvis", "numpy<2.4"],
    "dynamo": ["dynamo-release==1.5.3", "six", "statsmodels<0.15"],
}


def peer(package: str, home: Path, result: cells.Inference, **arrays) -> dict:
    """Run a package on the levels that `result` was fitted to."""
    python = home / package / "bin" / "python"
    if not python.exists():
        venv.create(home / package, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", *REQUIREMENTS[package]], check=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "arrays.npz"
        np.savez(path, spliced=result.data.spliced, unspliced=result.data.unspliced, **arrays)
        script = Path(__file__).with_name("cells_peers.py")
        subprocess.run([python, script, package, path], check=True, stdout=subprocess.DEVNULL)
        return dict(np.load(path))


def report(label: str, ours: np.ndarray, theirs: dict, seconds: float) -> None:
    difference = np.abs(ours - theirs["jacobians"]).max()
    print(
        f"{label}: largest difference {difference:.1e} among entries up to "
        f"{np.abs(ours).max():.2g}; {seconds:.3f} s against {theirs['seconds']:.3f} s",
        flush=True,
    )


def splicejac(label: str, adata, options: argparse.Namespace) -> None:
    labels = np.array(["a", "b"])[2 * np.arange(adata.n_obs) // adata.n_obs]
    first = cells.infer(adata, "splicejac", genes=20)
    theirs = peer("splicejac", options.environments, first, labels=labels, seed=options.seed)
    # The package visits clusters in the order of a set, which decides who draws which subsets.
    fitted = adata[:, first.genes].copy()
    fitted.layers["Ms"], fitted.layers["Mu"] = first.data.spliced, first.data.unspliced
    fitted.obs["half"] = pd.Categorical(labels, theirs["order"])

    def ours() -> np.ndarray:
        field = cells.infer(fitted, "splicejac", clusters="half", seed=options.seed).field
        matrices = np.array([field.thinned(name) for name in theirs["order"]])
        np.linalg.eig(matrices)
        return matrices

    matrices, seconds = timed(ours)
    report(f"SpliceJAC, {label}", matrices, theirs, seconds)


def dynamo(label: str, adata, options: argparse.Namespace) -> None:
    first = cells.infer(adata, "dynamo", genes=20, seed=options.seed)
    seed = options.seed + first.field.attempt
    velocity, count = first.data.velocity, len(first.field.centres)
    theirs = peer("dynamo", options.environments, first, velocity=velocity, count=count, seed=seed)
    everyone = np.arange(adata.n_obs)
    matrices, seconds = timed(lambda: cells.Dynamo(first.data, attempts=1, seed=seed).at(everyone))
    report(f"Dynamo, {label}", matrices, theirs, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--environments", type=Path, default=Path(tempfile.gettempdir()) / "peers")
    options = parser.parse_args()
    sets = {"EMT": cells.emt_cells(seed=options.seed), "pancreas": datasets.pancreas()}
    for case in (splicejac, dynamo):
        for name, adata in sets.items():
            case(name, adata, options)
