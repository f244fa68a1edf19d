"""Time and peak memory on large inputs. Each fit runs in a process of its own."""

import multiprocessing
import resource
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import sympy
from common import main
from known_systems import lorenz96

import pcutools as pcu


def _fit(make: Callable[..., pcu.System], size: tuple, sampling: dict[str, Any]) -> tuple:
    system = make(*size)
    data = system.sample(**sampling)
    return _timed(data, system, "derivatives" if sampling.get("derivatives") else "noisy")


def _timed(data: Any, system: pcu.System, protocol: str, step: float | None = None) -> tuple:
    pcu.discover(pcu.systems.lorenz63().sample(300, noise=0.01))  # loads what is loaded lazily
    start = time.perf_counter()
    model = pcu.discover(data, step)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, peak, pcu.score(model, system, protocol=protocol).exact


def _apart(label: str, fit: Callable[..., tuple], *arguments: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak, exact = pool.submit(fit, *arguments).result()
    print(f"{label}: exact {exact}, {seconds:.2f} s, peak {peak / 1e9:.2f} GB", flush=True)
    return seconds


def _measured(label: str, make: Callable[..., pcu.System], *size: int, **sampling: Any) -> float:
    return _apart(label, _fit, make, size, sampling)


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


def _ten_million(seed: int) -> tuple:
    x = np.arange(10_000_000)[:, None] * 0.02 + [0, np.pi / 2]
    np.cos(x, out=x)
    x += 0.02 * np.random.default_rng(seed).standard_normal(x.shape)
    a, b = sympy.symbols("x0 x1")
    return _timed(x, pcu.System({a: 2 * b, b: -2 * a}), "noisy", 0.01)


def ten_million(options: Namespace) -> None:
    _apart("An oscillator, ten million samples, 3% noise", _ten_million, options.seed)


def variables(options: Namespace) -> None:
    for d in (100, 200, 500):
        label = f"Lorenz96, {d} variables, 5000 given derivatives"
        _measured(label, lorenz96, d, n_points=5000, derivatives=True, seed=options.seed)


def noisy_variables(options: Namespace) -> None:
    for d in (10, 24, 40):
        label = f"Lorenz96, {d} variables, 2000 samples, 2% noise"
        _measured(label, lorenz96, d, n_points=2000, noise=0.02, seed=options.seed)


if __name__ == "__main__":
    main(samples, ten_million, variables, noisy_variables)
