"""What the benchmark scripts share: their command line, data files, and timing."""

import argparse
import json
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import pcutools as pcu

FOUR_SYSTEMS = ("lorenz63", "lorenz84", "four_wing", "lorenz_fract")


def main(*cases: Callable[[argparse.Namespace], None]) -> None:
    """Run the cases named on the command line, or all of them."""
    by_name = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(by_name)}")
    parser.add_argument("--seed", type=int, default=0, help="the first trial's seed")
    parser.add_argument("--trials", type=int, help="replaces each case's number of trials")
    parser.add_argument("--verbose", action="store_true", help="print the models that miss")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(by_name):
        parser.error(f"unknown cases {sorted(unknown)}")
    for name in options.cases or by_name:
        by_name[name](options)


def seeds(options: argparse.Namespace, trials: int) -> range:
    return range(options.seed, options.seed + (options.trials or trials))


def rate(
    label: str,
    options: argparse.Namespace,
    trials: int,
    trial: Callable[[int], tuple[pcu.Model, Any]],
    protocol: str,
) -> None:
    """Print how often ``trial(seed)``, which gives a model and the truth, is exact."""
    scores = []
    for seed in seeds(options, trials):
        model, truth = trial(seed)
        scores.append(pcu.score(model, truth, protocol=protocol))
        if options.verbose and not scores[-1].exact:
            print(f"-- seed {seed}\n{model}")
    exact = [s for s in scores if s.exact]
    error = statistics.median(s.coefficient_error for s in exact) if exact else float("nan")
    print(
        f"{label}: {len(exact)} of {len(scores)} exact; "
        f"median of the largest coefficient error {error:.1e}",
        flush=True,
    )


def data_file(name: str) -> Path:
    if "PCUTOOLS_DATA" not in os.environ:
        raise SystemExit(
            f"Set PCUTOOLS_DATA to a folder that holds {name}; see docs/benchmarks.md."
        )
    return Path(os.environ["PCUTOOLS_DATA"]) / name


def odebench(
    *, polynomial: bool = True
) -> Iterator[tuple[dict[str, Any], list[Any], list[np.ndarray], np.ndarray]]:
    """Each ODEBench system with its equations, and 512 points on [0, 10] from both starts."""
    t = np.linspace(0, 10, 512)
    for entry in json.loads(data_file("odebench.json").read_text())["systems"]:
        if polynomial and not entry["is_monomial_sum"]:
            continue
        symbols = sympy.symbols(f"x_0:{entry['dim']}")
        equations = [sympy.sympify(text) for text in entry["equations"]]
        rates = sympy.lambdify([sympy.Dummy(), symbols], equations, "math")
        runs = [
            solve_ivp(rates, (0, 10), start, "LSODA", t, rtol=1e-10, atol=1e-12).y.T
            for start in np.array(entry["initial_conditions"], float)
        ]
        yield entry, dict(zip(symbols, equations, strict=True)), runs, t


def odebench_rate(options: argparse.Namespace, noise: float, *, polynomial: bool = True) -> None:
    missed, seconds, seed = [], [], options.seed
    for entry, equations, runs, t in odebench(polynomial=polynomial):
        rng = np.random.default_rng([seed, entry["id"]])
        start = time.perf_counter()
        model = pcu.discover([x * (1 + noise * rng.standard_normal(x.shape)) for x in runs], t)
        seconds.append(time.perf_counter() - start)
        protocol = "noisy" if noise and entry["is_monomial_sum"] else "clean"
        try:
            same = pcu.score(model, pcu.System(equations), protocol=protocol).same_terms
        except ValueError:  # no model can express this law
            same = False
        if not (same and model.status == "found"):
            missed.append(entry["id"])
            if options.verbose:
                print(f"-- {entry['id']} {equations}\n{model}", flush=True)
    print(
        f"ODEBench, {noise:.0%} noise: {len(seconds) - len(missed)} of {len(seconds)} exact, "
        f"median {statistics.median(seconds):.2f} s; missed {missed}",
        flush=True,
    )


class Timing(NamedTuple):
    """The seconds of a first call, the median of those after it, and what the last returned."""

    first: float
    median: float
    result: Any


def timed(call: Callable[[], Any], repeats: int = 5, patience: float = math.inf) -> Timing:
    """Time a call. It is not repeated further once that has taken `patience` seconds."""
    times: list[float] = []
    while len(times) <= repeats and sum(times[1:]) < patience:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if times[0] > 2 * patience:  # a warm-up would be a small part of it
            break
    return Timing(times[0], statistics.median(times[1:] or times), result)


def side_by_side(calls: dict[str, Callable[[], Any]], repeats: int = 5) -> dict[str, float]:
    """Print each call's first time and its median after that, and return the medians."""
    medians = {}
    for label, call in calls.items():
        first, medians[label], _ = timed(call, repeats)
        print(f"  {label}: {1e3 * medians[label]:.1f} ms (first call {1e3 * first:.1f} ms)")
    return medians


def compare(title: str, calls: dict[str, Callable[[], Any]]) -> None:
    """Print the calls' times, and the ratio of the first to each of the others."""
    print(title)
    ours, *peers = side_by_side(calls).items()
    for label, seconds in peers:
        print(f"  ratio to {label}: {ours[1] / seconds:.2f}")
