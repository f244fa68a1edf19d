"""The time of every public call, on a small and a large input, beside a peer or a baseline.

Both sides run in this process on the same data. A time is the median of five calls after a first,
or of fewer if those would take more than two seconds. ``--trials`` replaces the five.
"""

import io
import itertools
import subprocess
import sys
import tempfile
import threading
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import calls_fits as fits
import calls_models as models
import calls_written as written
import known_systems as known
import numpy as np
import pandas as pd
from calls_table import row
from common import main
from matplotlib.figure import Figure
from scipy.io import loadmat, savemat

import pcutools as pcu


def imports(options: Namespace) -> None:
    def importing(modules: str) -> Callable[[], Any]:
        return partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)

    peers = "torch, scipy.integrate, pandas"
    for modules in ("pcutools", "pcutools; pcutools.discover"):  # names load on first use
        labels = (f"import {modules}", "a new process", f"`import {peers}`")
        row(options, labels, importing(modules), importing(peers))


def read(options: Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "signals.csv")
        for n in (1000, 500_000):
            table = np.column_stack([0.01 * np.arange(n), rng.standard_normal((n, 7))])
            np.savetxt(path, table, "%.9g", ",", header="t,a,b,c,d,e,f,g", comments="")
            labels = ("read", f"CSV of {path.stat().st_size / 1e6:.2g} MB", "`pandas.read_csv`")
            row(options, labels, partial(pcu.read, path), partial(pd.read_csv, path))


def read_other_formats(options: Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    formats = {
        "csv.gz": (lambda path, table: table.to_csv(path, index=False), pd.read_csv),
        "parquet": (lambda path, table: table.to_parquet(path), pd.read_parquet),
        "npy": (np.save, np.load),
        "mat": (lambda path, table: savemat(path, {"x": table.to_numpy()}), loadmat),
    }
    with tempfile.TemporaryDirectory() as folder:
        for (suffix, (write, peer)), n in itertools.product(formats.items(), (1000, 200_000)):
            path = Path(folder, f"signals.{suffix}")
            write(path, pd.DataFrame(rng.standard_normal((n, 7)), columns=list("abcdefg")))
            labels = ("read", f".{suffix} of {n} × 7", f"`{peer.__name__}`")
            row(options, labels, partial(pcu.read, path, dt=0.01), partial(peer, path))


def _swept(system: pcu.System, points: list[int], seeds: range) -> float:
    settings = {"n_points": points, "trials": len(seeds), "seed": seeds[0]}
    return pcu.sweep(system, progress=False, **settings).summary("exact")["exact"].mean()


def _looped(system: pcu.System, points: list[int], seeds: range) -> float:
    exact = []
    for n, seed in itertools.product(points, seeds):
        model = pcu.discover(system.sample(n, seed=seed), seed=seed)
        exact.append(pcu.score(model, system).exact)
    return float(np.mean(exact))


def sweep(options: Namespace) -> None:
    for name, system, points, trials in (
        ("Brusselator", known.brusselator(), [500], 3),
        ("Rössler", known.roessler(), [500, 1000, 2000, 4000], 5),
    ):
        settings = (system, points, range(options.seed, options.seed + trials))
        row(
            options,
            ("sweep", f"{name}, {len(points) * trials} trials", "a loop over our own calls"),
            partial(_swept, *settings),
            partial(_looped, *settings),
            "{:.0%} exact".format,
        )


def cells(options: Namespace) -> None:
    from cells_networks import trees

    def network(adata: Any, *method: Any) -> pd.DataFrame:
        return pcu.cells.infer(adata, *method, seed=options.seed).network

    def precision(adata: Any, found: pd.DataFrame) -> str:
        return f"AP {pcu.cells.score_network(found, adata)['average_precision']:.2f}"

    genes = {"n_tfs": 20, "n_targets": 20, "n_housekeeping": 10}
    for name, adata in (
        ("EMT circuit", pcu.cells.emt_cells("dynamic", 300, options.seed)),
        ("simulated counts", pcu.cells.dyngen_cells("linear", 1500, options.seed, **genes)),
    ):
        given = f"{name}, {adata.n_obs} cells × {adata.n_vars} genes"
        row(
            options,
            ("cells.infer", given, "extra trees, as in GENIE3"),
            partial(network, adata),
            partial(network, adata, trees),
            partial(precision, adata),
        )


def _rendered(draw: Callable[..., Figure], *arguments: Any) -> None:
    draw(*arguments).savefig(io.BytesIO(), format="png")


def _plain_figure(t: np.ndarray, x: np.ndarray, style: str) -> Figure:
    figure = Figure(figsize=(8, 5), layout="constrained")
    for axes, column in zip(figure.subplots(x.shape[1]), x.T, strict=True):
        axes.plot(t, column, style, linewidth=1, markersize=2.5)
    return figure


def plots(options: Namespace) -> None:
    system, rng = known.roessler(), np.random.default_rng(options.seed)
    model = system.truth
    for n in (1000, 1_000_000):
        t = np.linspace(0, 200, n)
        x = np.asarray(model.simulate([1.0, 1.0, 0.1], t)) + 0.1 * rng.standard_normal((n, 3))
        data = pcu.Trajectories(x, t, names=model.names)
        for call, draw, style in (
            ("Trajectories.plot", pcu.Trajectories.plot, "-"),
            ("Model.plot", model.plot, "."),
            ("Model.plot_phase", model.plot_phase, "."),
            ("Model.plot_residuals", model.plot_residuals, "."),
        ):
            row(
                options,
                (call, f"Rössler, {n} samples, to PNG", "matplotlib, the samples alone"),
                partial(_rendered, draw, data),
                partial(_rendered, _plain_figure, t, x, style),
            )


def _after_new_seed(explorer: Any) -> None:
    shown = threading.Event()

    def on_model(change: Any) -> None:
        if change.new is not None:
            shown.set()

    explorer.observe(on_model, "model")
    explorer.settings.seed.value += 1
    if not shown.wait(60):
        raise TimeoutError("The explorer showed no model.")
    explorer.unobserve(on_model, "model")


def _without(explorer: Any, system: pcu.System, n: int, seeds: itertools.count) -> str:
    # The first call, which does not count, ends the drawing that the explorer went on to.
    explorer.close()
    explorer.wait()
    return pcu.discover(system.sample(n, seed=next(seeds))).to_latex()


def widget(options: Namespace) -> None:
    """In the kernel only. widget_latency.py measures through a browser."""
    system = known.roessler()
    for n in (500, 5000):
        explorer = pcu.widgets.SweepExplorer(system, n_points=n, seed=options.seed)
        row(
            options,
            ("SweepExplorer", f"a new seed, Rössler, {n} samples", "`sample`, `discover`, LaTeX"),
            partial(_after_new_seed, explorer),
            partial(_without, explorer, system, n, itertools.count(options.seed + 1)),
        )


if __name__ == "__main__":
    main(
        imports,
        read,
        read_other_formats,
        fits.derivatives,
        fits.clean,
        fits.noisy,
        fits.complex_data,
        fits.inputs,
        fits.adam,
        fits.maps,
        fits.regressor,
        written.fit,
        written.estimates,
        written.structures,
        models.sample,
        models.simulate,
        models.evaluate,
        models.lyapunov,
        models.prediction_time,
        models.fixed_points,
        models.exports,
        models.torch_module,
        models.files,
        sweep,
        cells,
        plots,
        widget,
    )
