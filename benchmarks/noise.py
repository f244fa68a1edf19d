"""How often the default call finds the exact law in noisy, uneven or incomplete samples."""

from argparse import Namespace
from functools import partial

import numpy as np
import sympy
from common import FOUR_SYSTEMS, main, odebench_rate, rate, seeds

import pcutools as pcu

LORENZ = pcu.systems.lorenz63()


def _pooled(points: int, noise: float, seed: int) -> tuple[pcu.Model, pcu.System]:
    """ODR-BINDy's protocol: one start, and noise as a share of all coordinates' spread."""
    x = np.asarray(LORENZ.sample(points, x0=[-8, 8, 27]))
    x = x + noise * x.std() * np.random.default_rng(seed).standard_normal(x.shape)
    return pcu.discover(x, 0.01), LORENZ


def pooled(options: Namespace) -> None:
    for noise in (0.1, 0.2):
        rate(
            f"Lorenz63, 1000 points, {noise:.0%}",
            options,
            40,
            partial(_pooled, 1000, noise),
            "noisy",
        )


def pooled_table(options: Namespace) -> None:
    for points, noise in ((1000, 0.3), (1000, 0.4), (500, 0.1), (500, 0.2), (500, 0.3), (500, 0.4)):
        label = f"Lorenz63, {points} points, {noise:.0%}"
        rate(label, options, 20, partial(_pooled, points, noise), "noisy")


def _noisy(system: pcu.System, seed: int) -> tuple[pcu.Model, pcu.System]:
    return pcu.discover(system.sample(3000, noise=0.05, seed=seed)), system


def four_systems(options: Namespace) -> None:
    for name in FOUR_SYSTEMS:
        trial = partial(_noisy, getattr(pcu.systems, name)())
        rate(f"{name}, 3000 points, 5%", options, 20, trial, "noisy")


def odebench(options: Namespace) -> None:
    for noise in (0.01, 0.05):
        odebench_rate(options, noise)


def _networks() -> dict[str, tuple[pcu.System, float]]:
    a, b, c, d, e = sympy.symbols("X1:6")
    pathway = {
        a: 12 * c**-0.8 - 10 * a**0.5,
        b: 8 * a**0.5 - 3 * b**0.75,
        c: 3 * b**0.75 - 5 * c**0.5 * d**0.2,
        d: 2 * a**0.5 - 6 * d**0.8,
    }
    genes = {
        a: 5 * c / e - 10 * a**2,
        b: 10 * a**2 - 10 * b**2,
        c: 10 / b - 10 * c**2 / b,
        d: 8 * c**2 / e - 10 * d**2,
        e: 10 * d**2 - 10 * e**2,
    }
    return {"branched pathway": (pcu.System(pathway), 3.0), "five genes": (pcu.System(genes), 0.5)}


def networks(options: Namespace) -> None:
    for name, (system, end) in _networks().items():
        for points, noise in ((51, 0.0), (51, 0.01), (11, 0.0)):
            exact = []
            for seed in seeds(options, 5):
                rng = np.random.default_rng(seed)
                starts = np.exp(rng.uniform(np.log(0.37), np.log(2), (10, len(system.truth.names))))
                data = system.sample(
                    10 * points, n_trajectories=10, dt=end / (points - 1), x0=starts
                )
                runs = [x * (1 + noise * rng.standard_normal(x.shape)) for x in data.values]
                model = pcu.discover(runs, data.times[0], names=data.names)
                loose = {"protocol": "noisy", "exponent_tolerance": 0.1} if noise else {}
                result = pcu.score(model, system, **loose)
                exact += result.exact_equations
                if options.verbose and not result.exact:
                    print(f"-- seed {seed}\n{model}")
            print(
                f"{name}, 10 x {points}, {noise:.0%}: {sum(exact)} of {len(exact)} equations",
                flush=True,
            )


def _missing(seed: int) -> tuple[pcu.Model, pcu.System]:
    x = np.array(LORENZ.sample(3000, noise=0.02, seed=seed))
    x[np.random.default_rng(seed).random(x.shape) < 0.2] = np.nan
    return pcu.discover(x, 0.01), LORENZ


def _jittered(seed: int) -> tuple[pcu.Model, pcu.System]:
    rng = np.random.default_rng(seed)
    t = 0.01 * (np.arange(3000) + rng.uniform(-0.45, 0.45, 3000))
    x = np.asarray(LORENZ.truth.simulate(np.asarray(LORENZ.sample(1, seed=seed))[0], t))
    return pcu.discover(x + 0.02 * x.std(axis=0) * rng.standard_normal(x.shape), t), LORENZ


def sampling(options: Namespace) -> None:
    rate("Lorenz63, 2%, a fifth missing", options, 20, _missing, "noisy")
    rate("Lorenz63, 2%, jittered times", options, 20, _jittered, "noisy")


def forced_lorenz() -> pcu.System:
    x, y, z, u, t = sympy.symbols("x y z u t")
    equations = {x: 10 * (y - x) + u, y: 28 * x - y - x * z, z: x * y - 8 / 3 * z}
    return pcu.System(equations, inputs={u: 6 * sympy.sin(2 * t)}, dt=0.002, starts=(1, 10))


def inputs(options: Namespace) -> None:
    forced = forced_lorenz()
    x, y, t = sympy.symbols("x y t")
    timed = pcu.System(
        {
            x: t**2 * x - y - t**3 * x**3 + x * y**2,
            y: t * x + t**2 * y + t**4 * y - x**2 * y - y**3,
        },
        starts=(-1.5, 1.5),
    )

    def with_force(seed: int) -> tuple[pcu.Model, pcu.System]:
        return pcu.discover(forced.sample(5000, seed=seed), inputs=["u"]), forced

    def with_time(seed: int) -> tuple[pcu.Model, pcu.System]:
        return pcu.discover(timed.sample(6 * 201, n_trajectories=6, seed=seed), inputs="t"), timed

    rate("forced Lorenz63", options, 10, with_force, "clean")
    rate("time as an input", options, 10, with_time, "clean")


def coverage(options: Namespace) -> None:
    """Lorenz63, 1000 points, 5% noise. A term that is missed covers nothing."""
    hits: dict[str, int] = {}
    for seed in (trials := seeds(options, 200)):
        model = pcu.discover(LORENZ.sample(1000, noise=0.05, seed=seed))
        for name, truths, terms in zip("xyz", LORENZ.truth.equations, model.equations, strict=True):
            for truth in truths:
                label = f"{name}': " + "".join("xyz"[f.variable] for f in truth.factors)
                term = next((term for term in terms if term.factors == truth.factors), None)
                covered = {
                    label: term and abs(term.coefficient - truth.coefficient) < 1.96 * term.stderr
                }
                for k, factor in enumerate(truth.factors):
                    found = term and term.factors[k]
                    covered[f"{label}, exponent of {'xyz'[factor.variable]}"] = (
                        found and abs(found.estimate - factor.exponent) < 1.96 * found.stderr
                    )
                for key, hit in covered.items():
                    hits[key] = hits.get(key, 0) + bool(hit)
    for key, count in hits.items():
        print(f"95% interval of {key}: covers {count / len(trials):.1%}")


def no_law(options: Namespace) -> None:
    for label, shape in (("white noise", lambda x: x), ("random walks", lambda x: x.cumsum(0))):
        refused = 0
        for seed in (trials := seeds(options, 60)):
            size = ((200, 1000, 3000)[seed // 3 % 3], 1 + seed % 3)
            model = pcu.discover(shape(np.random.default_rng(seed).standard_normal(size)), 0.01)
            refused += model.status == "no_law"
            if options.verbose and model.status != "no_law":
                print(f"-- seed {seed}\n{model}")
        print(f"{label}: no_law in {refused} of {len(trials)}", flush=True)


if __name__ == "__main__":
    main(pooled, pooled_table, four_systems, odebench, networks, sampling, inputs, coverage, no_law)
