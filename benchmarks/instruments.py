"""Seven systems behind imperfect instruments, and from only eight points."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sympy
from common import main, seeds
from fit_systems import solved
from scipy.signal import lfilter

import pcutools as pcu

x, v = sympy.symbols("x v")
# Each has its equations, its start, its duration, and whether it oscillates.
SYSTEMS: dict[str, tuple[dict[Any, Any], list[float], float, bool]] = {
    "oscillator": ({x: v, v: -4 * x - 0.3 * v}, [2, 0], 20, True),
    "predator and prey": ({x: x - 0.5 * x * v, v: -0.8 * v + 0.25 * x * v}, [6, 1], 25, True),
    "van der Pol": ({x: v, v: -x + 1.5 * v - 1.5 * x**2 * v}, [0.5, 0], 25, True),
    "epidemic": ({x: -0.5 * x * v, v: 0.5 * x * v - 0.1 * v}, [0.99, 0.01], 60, False),
    "chain": ({x: -x, v: x - 0.3 * v}, [1, 0], 10, False),
    "logistic": ({x: 0.8 * x - 0.08 * x**2}, [0.3], 12, False),
    "cooling": ({x: 2 - 0.1 * x}, [90], 40, False),
}
PERIODS = {"oscillator": 3.15, "predator and prey": 7.4, "van der Pol": 7.1}
SAMPLES = 400


def _rates(name: str) -> Callable[..., Any]:
    equations = SYSTEMS[name][0]
    return sympy.lambdify([sympy.Dummy(), list(equations)], list(equations.values()))


def _faulty(name: str, rng: np.random.Generator) -> Iterator[tuple[str, pcu.Trajectories]]:
    equations, start, until, _ = SYSTEMS[name]
    rates, t, d = _rates(name), np.linspace(0, until, SAMPLES), len(start)
    clean = solved(rates, start, t)
    spread = clean.std(axis=0)

    def recorded(values: np.ndarray, times: np.ndarray = t, phi: float = 0) -> pcu.Trajectories:
        white = rng.standard_normal((len(values) + 500, d))
        noise = lfilter([np.sqrt(1 - phi**2)], [1, -phi], white, axis=0)[500:]
        return pcu.Trajectories(values + 0.02 * spread * noise, times, names=map(str, equations))

    yield "none", recorded(clean)
    for lag in (1, 3) if d > 1 else ():
        yield "lag", recorded(np.c_[clean[lag:, 0], clean[:-lag, 1]], t[lag:])
    yield (
        "drift",
        recorded(clean + np.outer(np.linspace(-0.1, 0.1, SAMPLES), spread * np.eye(d)[0])),
    )
    at = until * rng.uniform(0.3, 0.6)

    def changed(now: float, state: np.ndarray) -> np.ndarray:
        return np.multiply(rates(now, state), [1] * (d - 1) + [1.3 if now > at else 1])

    yield "change", recorded(solved(changed, start, t))
    for phi in (0.9, 0.99):
        yield "coloured", recorded(clean, phi=phi)
    kept = np.exp(-1 / 5)
    yield "filter", recorded(lfilter([1 - kept], [1, -kept], clean - clean[0], axis=0) + clean[0])
    # The kicks add up to a tenth of the spread over the record, in proportion to an amount.
    states, positive = [np.array(start, float)], clean.min(axis=0) >= 0
    for i in range(1, SAMPLES):
        state = solved(rates, states[-1], t[i - 1 : i + 1])[-1]
        size = spread * np.where(positive, state / clean.mean(axis=0), np.arange(d) == d - 1)
        states.append(state + 0.1 * size * rng.standard_normal(d) / np.sqrt(SAMPLES))
    yield "process", recorded(np.array(states))
    if name in PERIODS:
        coarse = np.arange(60) * PERIODS[name] / 4.1
        yield "coarse", recorded(solved(rates, start, coarse), coarse)
    yield "low-pass", recorded(clean).low_pass(0.1 / t[1])


def _has_true_terms(model: pcu.Model, name: str) -> bool:
    truth = pcu.System(SYSTEMS[name][0])
    return model.order == 1 and pcu.score(model, truth, protocol="noisy").same_terms


def instruments(options: argparse.Namespace) -> None:
    counts: dict[str, Counter[str]] = {}
    for seed in seeds(options, 5):
        for index, (name, (equations, *_)) in enumerate(SYSTEMS.items()):
            truth = pcu.System(equations).truth
            for fault, data in _faulty(name, np.random.default_rng([seed, index])):
                model, own = pcu.discover(data), counts.setdefault(fault, Counter())
                right = _has_true_terms(model, name)
                own.update(trials=1, right=right, wrong=not right and model.status == "found")
                own.update(found=right and model.status == "found")
                if right:
                    kept = slice(None, -1 if fault == "change" else None)
                    for found, true in zip(
                        model.equations[kept], truth.equations[kept], strict=True
                    ):
                        values = {term.factors: term.coefficient for term in true}
                        misses = [abs(t.coefficient - values[t.factors]) / t.stderr for t in found]
                        own.update(intervals=len(misses), cover=sum(m < 1.96 for m in misses))
                elif options.verbose:
                    lines = [line for line in str(model).splitlines() if "' = " in line][:2]
                    flaws = [note[:40] for note in model.report.notes if "sensor of" in note]
                    print(f"-- {name}, {fault}, {seed}: {model.status} {lines} {flaws}", flush=True)
    counts["all faults"] = sum((own for key, own in counts.items() if key != "none"), Counter())
    for fault, own in counts.items():
        print(
            f"{fault:11} {own['trials']:4} trials: {own['right']:4} true terms ({own['found']} "
            f"found), {own['wrong']:3} wrong; {own['cover']} of {own['intervals']} intervals cover"
        )


def eight_points(options: argparse.Namespace) -> None:
    counts: Counter[str] = Counter()
    for name, (equations, start, until, oscillates) in SYSTEMS.items():
        t = np.linspace(0, until * (0.3 if oscillates else 1), 8)
        clean = solved(_rates(name), start, t)
        for seed in seeds(options, 5):
            noise = 0.02 * clean.std(axis=0) * np.random.default_rng(seed).normal(size=clean.shape)
            model = pcu.discover(clean + noise, t, names=map(str, equations))
            best = [model, *sorted(model.alternatives, key=lambda m: m.report.score)[:3]]
            right = [_has_true_terms(candidate, name) for candidate in best]
            counts.update(trials=1, chosen=right[0], listed=any(right))
            counts.update(wrong=model.status == "found" and not right[0])
            if options.verbose and not right[0]:
                lines = [line for line in str(model).splitlines() if "' = " in line][:2]
                print(f"-- {name}, {seed}: {model.status} {any(right)} {lines}", flush=True)
    print(f"Eight points: {dict(counts)}")


if __name__ == "__main__":
    main(instruments, eight_points)
