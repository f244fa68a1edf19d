"""Time and peak memory on large inputs. Each fit runs in a process of its own."""

import multiprocessing
import resource
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from common import main
from known_systems import lorenz96

import pcutools as pcu


def _fit(make: Callable[..., pcu.System], size: tuple, sampling: dict[str, Any]) -> tuple:
    system = make(*size)
    data = system.sample(**sampling)
    pcu.discover(pcu.systems.lorenz63().sample(300, noise=0.01))  # loads what is loaded lazily
    start = time.perf_counter()
    model = pcu.discover(data)
    seconds = time.perf_counter() - start
    protocol = "derivatives" if sampling.get("derivatives") else "noisy"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, peak, pcu.score(model, system, protocol=protocol).exact


def _measured(label: str, make: Callable[..., pcu.System], *size: int, **sampling: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak, exact = pool.submit(_fit, make, size, sampling).result()
    print(f"{label}: exact {exact}, {seconds:.2f} s, peak {peak / 1e9:.2f} GB", flush=True)
    return seconds


def samples(options: Namespace) -> None:
    for noise in (0.05, 0.0):
        small, large = (
            _measured(
                f"Lorenz63, {n} samples, {noise:.0%} noise",
                pcu.systems.lorenz63,
                n_points=n,
                noise=noise,
                seed=options.seed,
            )
            for n in (100_000, 1_000_000)
        )
        print(f"  ten times the samples take {large / small:.1f} times as long")


def variables(options: Namespace) -> None:
    for d in (100, 200, 500):
        label = f"Lorenz96, {d} variables, 5000 given derivatives"
        _measured(label, lorenz96, d, n_points=5000, derivatives=True, seed=options.seed)


def noisy_variables(options: Namespace) -> None:
    for d in (10, 24, 40):
        label = f"Lorenz96, {d} variables, 2000 samples, 2% noise"
        _measured(label, lorenz96, d, n_points=2000, noise=0.02, seed=options.seed)


if __name__ == "__main__":
    main(samples, variables, noisy_variables)
