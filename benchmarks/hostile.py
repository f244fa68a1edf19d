"""Hostile but honest data. Each fit must be right, or say that it cannot decide."""

import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sympy
import torch
from common import main, rate, seeds
from scipy.integrate import solve_ivp

import pcutools as pcu

x, y, z = sympy.symbols("x y z")
SYSTEMS = {
    "Lorenz63": pcu.systems.lorenz63(),
    "Rössler": pcu.System(
        {x: -y - z, y: x + 0.2 * y, z: 0.2 + z * (x - 5.7)}, dt=0.03, transient=20
    ),
    "Van der Pol": pcu.System({x: y, y: 2 * (1 - x**2) * y - x}, dt=0.02, starts=(-3, 3)),
    "Lotka-Volterra": pcu.System(
        {x: 1.1 * x - 0.4 * x * y, y: 0.1 * x * y - 0.4 * y}, dt=0.03, starts=(5, 12)
    ),
}
STIFF = {
    "Robertson": (
        {x: -0.04 * x + 1e4 * y * z, y: 0.04 * x - 1e4 * y * z - 3e7 * y**2, z: 3e7 * y**2},
        [1, 0, 0],
        np.geomspace(1e-5, 1e4, 1500),
    ),
    "Van der Pol, 30": ({x: y, y: 30 * (1 - x**2) * y - x}, [2, 0], np.linspace(0, 120, 6000)),
    "Van der Pol, 1000": ({x: y, y: 1000 * (1 - x**2) * y - x}, [2, 0], np.linspace(0, 3000, 3000)),
    "two rates": ({x: -0.5 * x + 0.2 * y, y: 800 * x - 1000 * y}, [1, 3], np.linspace(0, 8, 800)),
    "enzyme": (
        {x: -100 * x * (1 - y) + 50 * y, y: 100 * x * (1 - y) - 51 * y},
        [5, 0],
        np.geomspace(1e-4, 20, 600),
    ),
}


def _noisy(values: np.ndarray, rng: np.random.Generator, share: float = 0.02) -> np.ndarray:
    return values + share * values.std(axis=0) * rng.standard_normal(values.shape)


def _spiked(values: np.ndarray, rng: np.random.Generator, share: float, size: float) -> np.ndarray:
    spikes = values.mean(axis=0) + size * values.std(axis=0) * rng.standard_normal(values.shape)
    return np.where(rng.random(values.shape) < share, spikes, values)


def _quantised(values: np.ndarray, levels: int) -> np.ndarray:
    step = np.ptp(values, axis=0) / levels
    return np.round(values / step) * step


def _clipped(values: np.ndarray, share: float) -> np.ndarray:
    return np.minimum(values, np.quantile(values, 1 - share, axis=0))


def _bursts(values: np.ndarray, rng: np.random.Generator, reading: float) -> np.ndarray:
    values = values.copy()
    for start in rng.integers(0, len(values) - 8, 5):
        values[start : start + rng.integers(2, 8), rng.integers(values.shape[1])] = reading
    return values


def _stuck(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    values, start = values.copy(), rng.integers(len(values) // 2)
    values[start : start + len(values) // 20, 0] = values[start, 0]
    return values


FAULTS: dict[str, Callable[[np.ndarray, np.random.Generator], Any]] = {
    "noise": _noisy,
    "spikes": lambda v, r: _spiked(v, r, 0.01, 5),
    "spikes, noise": lambda v, r: _spiked(_noisy(v, r), r, 0.01, 5),
    "5% spikes, noise": lambda v, r: _spiked(_noisy(v, r), r, 0.05, 2),
    "huge spikes, noise": lambda v, r: _spiked(_noisy(v, r), r, 0.003, 1e6),
    "dropouts to 0, noise": lambda v, r: _bursts(_noisy(v, r), r, 0.0),
    "bursts of -9999": lambda v, r: _bursts(v, r, -9999.0),
    "bursts of -9999, noise": lambda v, r: _bursts(_noisy(v, r), r, -9999.0),
    "stuck, noise": lambda v, r: _stuck(_noisy(v, r), r),
    "saturated": lambda v, r: _clipped(v, 0.1),
    "saturated, noise": lambda v, r: _clipped(_noisy(v, r), 0.1),
    "8 bits": lambda v, r: _quantised(v, 256),
    "5 bits": lambda v, r: _quantised(v, 32),
    "3 bits": lambda v, r: _quantised(v, 8),
    "float32": lambda v, r: v.astype(np.float32),
    "float16": lambda v, r: v.astype(np.float16),
    "tensor": lambda v, r: torch.tensor(v, dtype=torch.float32, requires_grad=True),
}


def _outcome(options: Namespace, label: str, truth: Any, *data: Any, **keywords: Any) -> str:
    started = time.perf_counter()
    try:
        model = pcu.discover(*data, **keywords)
    except ValueError as error:
        outcome, model = "refused", error
    else:
        right = truth is not None and pcu.score(model, truth, protocol="noisy").same_terms
        outcome = "right" if right else "WRONG" if model.status == "found" else "undecided"
    if outcome == "WRONG" or options.verbose:
        print(f"{label}: {outcome} in {time.perf_counter() - started:.1f} s", flush=True)
        if outcome != "right":
            print("    " + "\n    ".join(filter(None, str(model).splitlines()[:7])), flush=True)
    return outcome


def _samples(
    options: Namespace,
) -> Iterator[tuple[str, pcu.System, pcu.Trajectories, np.random.Generator]]:
    for seed in seeds(options, 2):
        for name, system in SYSTEMS.items():
            data = system.sample(2000, derivatives=True, seed=seed)
            yield f"{name}, seed {seed}", system, data, np.random.default_rng(seed)


def sensors(options: Namespace) -> None:
    outcomes = Counter(
        _outcome(options, f"{name}, {fault}", system, spoil(data.values[0], rng), data.times[0])
        for name, system, data, rng in _samples(options)
        for fault, spoil in FAULTS.items()
    )
    print("faulty sensors:", dict(outcomes))


def given_derivatives(options: Namespace) -> None:
    outcomes: Counter[str] = Counter()
    for name, system, data, rng in _samples(options):
        values, rates = data.values[0][::4], data.derivatives[0][::4]
        for fault, spoil in FAULTS.items():
            for side, (a, b) in {
                "values": (spoil(values, rng), rates),
                "rates": (values, spoil(rates, rng)),
            }.items():
                outcomes[
                    _outcome(options, f"{name}, {side}: {fault}", system, a, derivatives=b)
                ] += 1
    print("faults beside given derivatives:", dict(outcomes))


def columns(options: Namespace) -> None:
    """Extreme units, integers, and columns that add nothing."""
    outcomes: Counter[str] = Counter()
    for name, system, data, rng in _samples(options):
        clean, t = data.values[0], data.times[0]
        d, w = clean.shape[1], sympy.Symbol("w")
        constant = pcu.System(
            {**{sympy.Symbol(n): e for n, e in system.truth.to_sympy().items()}, w: 0}
        )
        for label, values in (("clean", clean), ("noisy", _noisy(clean, rng))):
            cases = {
                "1e-12 to 1e12": (system, values * np.geomspace(1e-12, 1e12, d), 1e-6 * t),
                "all 1e-12": (system, values * 1e-12, 1e9 * t),
                "integers": (system, np.round(1000 * values).astype(np.int32), t),
                "constant column": (constant, np.column_stack([values, np.full(len(t), 3.0)]), t),
                "duplicated column": (None, np.column_stack([values, values[:, 0]]), t),
                "three points": (None, values[:3], t[:3]),
                "eight points": (system, values[:80:10], t[:80:10]),
            }
            for case, arguments in cases.items():
                outcomes[_outcome(options, f"{name}, {label}, {case}", *arguments)] += 1
    print("columns:", dict(outcomes))


def rest(options: Namespace) -> None:
    """Runs at a fixed point: alone, beside a moving one, and as the long tail of one."""
    outcomes: Counter[str] = Counter()
    system = pcu.System({x: y, y: -0.8 * y + x - x**3}, dt=0.05)
    for seed in seeds(options, 2):
        rng = np.random.default_rng(seed)
        moving = np.asarray(system.sample(6000, x0=rng.uniform(2, 3, 2)))
        still = np.tile([1.0, 0.0], (400, 1))
        for noise in (0, 1e-3, 1e-2):
            cases = {"alone": [still], "beside": [still, moving[:400]], "tail": [moving]}
            for case, runs in cases.items():
                runs = [run + noise * rng.standard_normal(run.shape) for run in runs]
                outcomes[_outcome(options, f"at rest, {case}, {noise}", system, runs, 0.05)] += 1
    print("at rest:", dict(outcomes))


def stiff(options: Namespace) -> None:
    outcomes: Counter[str] = Counter()
    for name, (equations, start, t) in STIFF.items():
        rates = sympy.lambdify([sympy.Dummy(), list(equations)], list(equations.values()))
        values = solve_ivp(rates, (0, t[-1]), start, "Radau", t, rtol=1e-10, atol=1e-14).y.T
        system, rng = pcu.System(equations), np.random.default_rng(options.seed)
        given = np.array(rates(0, values.T)).T
        outcomes[_outcome(options, f"{name}, derivatives", system, values, derivatives=given)] += 1
        for noise in (0, 1e-4, 1e-2):
            noisy = values * (1 + noise * rng.standard_normal(values.shape))
            outcomes[_outcome(options, f"{name}, {noise}", system, noisy, t)] += 1
    print("stiff:", dict(outcomes))


def spikes(options: Namespace) -> None:
    lorenz = SYSTEMS["Lorenz63"]

    def trial(seed: int) -> tuple[pcu.Model, pcu.System]:
        values = np.asarray(lorenz.sample(3000, noise=0.02, seed=seed))
        return pcu.discover(_spiked(values, np.random.default_rng(seed), 0.01, 5), 0.01), lorenz

    rate("Lorenz63, 2% noise, 1% spikes", options, 40, trial, "noisy")


if __name__ == "__main__":
    main(spikes, sensors, given_derivatives, columns, rest, stiff)
