"""The CUDA tests, and the tables of docs/gpu.md. ``make gpu`` runs it."""

import re
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import main, timed
from known_systems import lorenz96, power_law

import pcutools as pcu
from pcutools.search._devices import checked_device

TESTS = Path(__file__).parents[1] / "tests"
LORENZ = pcu.systems.lorenz63()


def hardware(options: Namespace) -> None:
    start = time.perf_counter()
    try:
        checked_device("cuda")
    except ValueError as error:
        raise SystemExit(f"There is no GPU to measure: {error}") from None
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {torch.get_num_threads()} "
        f"CPU thread(s). Starting CUDA takes {time.perf_counter() - start:.1f} s.",
        flush=True,
    )


def tests(options: Namespace) -> None:
    """Only the files with CUDA tests are collected, which spares the others' dependencies."""
    cuda = re.compile(r"def test_\w*(cuda|\(.*\bdevice\b)")
    files = [path for path in sorted(TESTS.glob("test_*.py")) if cuda.search(path.read_text())]
    if code := subprocess.call([sys.executable, "-m", "pytest", "-q", "-k", "cuda", *files]):
        raise SystemExit(code)


def _fits(seed: int) -> Iterator[tuple[str, Callable[..., Any]]]:
    given = LORENZ.sample(3000, derivatives=True, seed=seed)
    yield "Lorenz63, 3000 given derivatives", partial(pcu.discover, given)
    yield "The same by Adam", partial(pcu.discover, given, method="adam")
    yield "Lorenz63, 5% noise", partial(pcu.discover, LORENZ.sample(3000, noise=0.05, seed=seed))
    for d in (40, 200, 500):
        data = lorenz96(d).sample(5000, derivatives=True, seed=seed)
        yield f"Lorenz96, {d} variables, 5000 given derivatives", partial(pcu.discover, data)

    rng = np.random.default_rng(seed)
    x = rng.uniform(0.5, 2, (100_000, 10))
    y = power_law(10, 3, rng).predict(x)[:, 0]
    yield "Regressor, 100 000 rows of 10", lambda **on: pcu.ProductUnitRegressor(**on).fit(x, y)
    intensity = np.asarray(LORENZ.sample(1500, dt=0.1, noise=0.01, seed=seed))[:, 0] ** 2
    yield "Dense map, 1500 samples", partial(pcu.discover_map, intensity)
    for genes, count in ((33, 500), (500, 2000)):
        sizes = {"n_tfs": 16, "n_targets": genes - 16, "n_housekeeping": 0}
        adata = pcu.cells.dyngen_cells("linear", count, seed, **sizes)
        yield f"{genes} genes, {count} cells", partial(pcu.cells.infer, adata)


def _on_gpu(call: Callable[[], Any]) -> bool:
    """Does the call allocate anything there?"""
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    call()
    return torch.cuda.memory_stats()["allocation.all.allocated"] > before


def fits(options: Namespace) -> None:
    print('| fit | CPU | GPU | `"auto"` takes |\n|---|---|---|---|')
    for label, fit in _fits(options.seed):
        cpu, cuda = (timed(partial(fit, device=d), 3, patience=2).median for d in ("cpu", "cuda"))
        taken = "GPU" if _on_gpu(partial(fit, device="auto")) else "CPU"
        print(f"| {label} | {cpu:.3g} s | {cuda:.3g} s | {taken} |", flush=True)


def trials(options: Namespace) -> None:
    """Adam without the polish on Lorenz63. The rest of a sweep draws data and judges models."""
    print("| Adam trials | device | training | whole sweep | exact |\n|---|---|---|---|---|")
    for count, device in ((20, "cpu"), (20, "cuda"), (100, "cpu"), (100, "cuda"), (1000, "cuda")):
        marks: list[float] = []
        method = pcu.Adam(polish=False, on_loss=lambda *_, m=marks: m.append(time.perf_counter()))
        settings = {"derivatives": True, "seed": options.seed, "progress": False}
        start = time.perf_counter()
        result = pcu.sweep(LORENZ, method=method, trials=count, device=device, **settings)
        whole, exact = time.perf_counter() - start, result.summary()["exact"].item()
        print(
            f"| {count} | {device} | {marks[-1] - marks[0]:.1f} s | {whole:.1f} s | {exact:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(hardware, tests, fits, trials)
