"""Fitting written models: real recordings, time against lmfit, intervals, chaos and size."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from common import data_file, main, seeds, timed
from fit_peer import lmfit_call
from fit_systems import NOISES, OSCILLATOR, WRITTEN, oscillator, solved

import pcutools as pcu


def real_cases() -> Iterator[tuple[str, dict[str, Any], pcu.Trajectories]]:
    for name, case in json.loads(data_file("real/cases.json").read_text()).items():
        if case.get("textbook"):
            table = pd.read_csv(data_file(f"real/{name}.csv"))
            yield name, case, pcu.Trajectories(table, group="run" if "run" in table else None)


def fitted(case: dict[str, Any], data: pcu.Trajectories, seed: int) -> pcu.Model:
    options = {"inputs": case.get("inputs"), "per_run": case.get("per_run", ())}
    return pcu.fit(data, case["textbook"], noise="white", seed=seed, **options)


def rms_ratio(case: dict[str, Any], misses: dict[str, np.ndarray]) -> float:
    ratios = [np.sqrt(np.nanmean(misses[k] ** 2)) / rms for k, rms in case["rms"].items()]
    return statistics.geometric_mean(ratios)


def textbook(options: argparse.Namespace) -> None:
    """Without starting values, is the RMS within 5% of a reference fit from good ones?"""
    for seed in seeds(options, 1):
        ratios = {}
        for name, case, data in real_cases():
            model = fitted(case, data, seed)
            misses = data.to_frame() - model.fitted.to_frame()
            ratios[name] = rms_ratio(case, {key: misses[key].to_numpy() for key in case["rms"]})
            if options.verbose:
                print(f"-- {name}: {ratios[name]:.3f}\n{model}")
        missed = {name: round(ratio, 2) for name, ratio in ratios.items() if not ratio <= 1.05}
        print(f"Textbook models: {len(ratios) - len(missed)} of {len(ratios)}; missed {missed}")


def speed(options: argparse.Namespace) -> None:
    """Against lmfit with solve_ivp, which starts within 35% of our answer."""
    ratios, rng = [], np.random.default_rng(options.seed)
    for name, case, data in real_cases():
        ours = timed(lambda: fitted(case, data, options.seed), patience=10)  # noqa: B023
        peer = timed(lmfit_call(ours.result, data, rng, seconds=30), patience=3)
        ratios.append(ours.median / peer.median)
        reached = "stopped" if peer.result is None else f"{rms_ratio(case, peer.result):.2f}"
        print(
            f"{name:22} {1e3 * ours.median:6.0f} ms (first {1e3 * ours.first:5.0f}); lmfit "
            f"{1e3 * peer.median:6.0f} ms, RMS {reached:8} ratio {ratios[-1]:.3f}",
            flush=True,
        )
    print(f"Ratio to lmfit: median {statistics.median(ratios):.2f}, largest {max(ratios):.2f}")


def coverage(options: argparse.Namespace) -> None:
    truth = pd.Series({"w2": 4.0, "b": 0.3})
    for kind in NOISES:
        covered, chosen = [], []
        for seed in seeds(options, 200):
            model = pcu.fit(oscillator(kind, np.random.default_rng(seed)), OSCILLATOR)
            table = model.parameters.loc[truth.index]
            covered.append((table.low <= truth) & (truth <= table.high))
            chosen.append(model.report.noise_kind if model.status == "found" else model.status)
        shares = ", ".join(f"{k} {v:.1%}" for k, v in pd.DataFrame(covered).mean().items())
        print(f"{kind} noise: {shares} covered; chose {pd.Series(chosen).value_counts().to_dict()}")


def lorenz(options: argparse.Namespace) -> None:
    text = "x' = sigma*(y - x); y' = x*(rho - z) - y; z' = x*y - beta*z"
    errors, seconds = [], []
    for seed in seeds(options, 20):
        data = pcu.systems.lorenz63().sample(3000, noise=0.05, seed=seed).select(["x", "z"])
        start = time.perf_counter()
        model = pcu.fit(data, text)
        seconds.append(time.perf_counter() - start)
        errors.append(np.abs(model.parameters.value / [10, 28, 8 / 3] - 1).max())
        if options.verbose:
            print(model)
    print(
        f"Lorenz63 from x and z: {sum(e < 0.05 for e in errors)} of {len(errors)} within 5%, worst "
        f"{max(errors):.2%}; median {statistics.median(seconds):.2f} s"
    )


def damping(options: argparse.Namespace) -> None:
    """Is the true one of three laws of damping ranked first?"""
    laws = {"linear": "b*x'", "quadratic": "b*x'*abs(x')", "dry": "b*sign(x')"}
    forces = {"linear": lambda v: 0.2 * v, "quadratic": lambda v: 0.1 * v * abs(v)}
    forces["dry"] = lambda v: 0.25 * np.tanh(v / 1e-6)
    t = np.linspace(0, 20, 400)
    for truth, force in forces.items():
        x = solved(lambda _, s, f=force: [s[1], -4 * s[0] - f(s[1])], [2, 0], t)[:, 0]
        firsts = []
        for seed in seeds(options, 30):
            y = x + 0.02 * x.std() * np.random.default_rng(seed).standard_normal(len(t))
            models = {k: pcu.fit(y, f"x'' = -w2*x - {f}", t, names=["x"]) for k, f in laws.items()}
            firsts.append(pcu.compare(models).index[0])
        print(f"{truth} damping is first in {firsts.count(truth)} of {len(firsts)}")


def stage(options: argparse.Namespace) -> None:
    case, data = next((c, d) for name, c, d in real_cases() if name == "positioning_stage")
    table = fitted(case, data, options.seed).validate(data_file("real/positioning_stage_test.csv"))
    print(f"Positioning stage, test run: {1e3 * table.rms['q']:.2f} mm RMS")


def tanks(options: argparse.Namespace) -> None:
    """Two tanks that overflow. The upper one is unmeasured, and spills partly into the lower."""
    text = """
        inflow = k4*u - k1*sqrt(h)
        spill = max(inflow, 0)*step(h - 10)
        net = k2*sqrt(h) + k5*spill - k3*sqrt(x)
        h' = inflow - spill
        x' = net - max(net, 0)*step(x + c - 10)
        y = x + c
    """
    table = pd.read_csv(data_file("classic/cascaded_tanks.csv"))
    train, test = (
        pcu.Trajectories(table[[f"u{part}", f"y{part}"]], 4.0, names=["u", "y"])
        for part in ("Est", "Val")
    )
    for noise in ("white", "auto"):
        model = pcu.fit(train, text, inputs="u", noise=noise, seed=options.seed)
        print(
            f"Cascaded tanks, noise={noise!r}: {model.validate(test).rms['y']:.3f} V on validation"
        )
        if options.verbose:
            print(model)


def units(options: argparse.Namespace) -> None:
    """Simulated textbook models at 2% noise, each column and time in a random unit."""
    total = 0
    for name, case in WRITTEN.items():
        reached, seconds = [], []
        for seed in seeds(options, 5):
            data, noise = case.sample(np.random.default_rng(seed))
            start = time.perf_counter()
            model = pcu.fit(data, case.text, noise="white")
            seconds.append(time.perf_counter() - start)
            reached.append(statistics.geometric_mean(model.report.rms / noise) < 1.1)
            if options.verbose and not reached[-1]:
                print(f"-- seed {seed}\n{model}")
        total += sum(reached)
        print(f"{name:18} {sum(reached)} of {len(reached)}, {statistics.median(seconds):.2f} s")
    print(f"Fitted to the noise: {total} of {len(WRITTEN) * len(reached)}")


def size(options: argparse.Namespace) -> None:
    """Each length in a process of its own, for its peak memory."""
    for n in (10**4, 10**5, 10**6):
        code = f"import fit; fit.long_fit({n}, {options.seed})"
        subprocess.run([sys.executable, "-c", code], cwd=sys.path[0], check=True)


def long_fit(n: int, seed: int) -> None:
    """A forced oscillator at 60 samples a period, so that more samples make a longer record."""
    t, rng = 0.05 * np.arange(n), np.random.default_rng(seed)
    waves = (
        1
        / (4 - np.square([1.3, 2.1]) + 0.3j * np.array([1.3, 2.1]))
        * np.exp(1j * np.outer(t, [1.3, 2.1]))
    )
    table = {"t": t, "x": waves.real.sum(axis=1), "u": np.cos(1.3 * t) + np.cos(2.1 * t)}
    table["x"] = table["x"] + 0.02 * rng.standard_normal(n)
    data, text = pcu.Trajectories(pd.DataFrame(table)), f"{OSCILLATOR} + a*u"
    pcu.fit(data.crop(stop=10), text)
    result = timed(lambda: pcu.fit(data, text, inputs="u"), repeats=3, patience=20)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    values = result.result.parameters.value.round(4).to_dict()
    print(f"{n:,} samples: {result.median:.2f} s, {peak:.2f} GB, {values}", flush=True)


if __name__ == "__main__":
    main(textbook, speed, coverage, lorenz, damping, stage, tanks, units, size)
