"""How often the default call finds the exact law in clean data."""

from argparse import Namespace
from functools import partial

import numpy as np
import sympy
from common import FOUR_SYSTEMS, main, odebench_rate, rate, seeds

import pcutools as pcu
from pcutools.terms import Power, Term


def _from_points(system: pcu.System, points: int, seed: int) -> tuple[pcu.Model, pcu.System]:
    data = system.sample(3000, derivatives=True, seed=seed)
    rows = np.random.default_rng(seed).choice(3000, points, replace=False)
    x, rates = data.values[0][rows], data.derivatives[0][rows]
    return pcu.discover(x, derivatives=rates, names=data.names), system


def derivatives(options: Namespace) -> None:
    for points in (3000, 30, 15):
        for name in FOUR_SYSTEMS:
            trial = partial(_from_points, getattr(pcu.systems, name)(), points)
            rate(f"{name}, {points} given derivatives", options, 100, trial, "derivatives")


def _from_samples(system: pcu.System, seed: int) -> tuple[pcu.Model, pcu.System]:
    return pcu.discover(system.sample(3000, seed=seed)), system


def samples(options: Namespace) -> None:
    for name in FOUR_SYSTEMS:
        trial = partial(_from_samples, getattr(pcu.systems, name)())
        rate(f"{name}, 3000 clean samples", options, 100, trial, "clean")


def _power_law(variables: int, terms: int, signed: int, seed: int) -> tuple[pcu.Model, pcu.Model]:
    """One random equation. The other variables are inputs, which get none."""
    rng = np.random.default_rng([seed, variables, terms])
    units: set[tuple[Power, ...]] = set()
    while len(units) < terms:
        factors = []
        for j in sorted(rng.choice(variables, rng.integers(1, 4), replace=False).tolist()):
            size = rng.integers(1, 3) if j < signed else round(rng.uniform(0.2, 2.5), 2)
            factors.append(Power(j, float(size * rng.choice([-1, 1]))))
        units.add(tuple(factors))
    law = [Term(rng.uniform(0.5, 3) * rng.choice([-1, 1]), u) for u in sorted(units, key=repr)]
    truth = pcu.Model([law], ["x0"], inputs=[f"u{j}" for j in range(variables - 1)])
    x = np.exp(rng.uniform(np.log(0.37), np.log(2.7), (300, variables)))
    x[:, :signed] = rng.uniform(-2, 2, (300, signed))
    rates = truth.predict(x[:, :1], inputs=x[:, 1:])
    return pcu.discover(x[:, :1], derivatives=rates, inputs=x[:, 1:]), truth


def power_laws(options: Namespace) -> None:
    for variables, terms, signed in ((3, 3, 0), (6, 5, 0), (10, 3, 0), (5, 3, 2)):
        label = f"{variables} variables x {terms} terms, {signed} changing sign"
        rate(label, options, 100, partial(_power_law, variables, terms, signed), "derivatives")


def _scattered(system: pcu.System, span: tuple | None, seed: int) -> tuple[pcu.Model, pcu.System]:
    rng = np.random.default_rng(seed)
    x = rng.uniform(*span, (300, 1)) if span else rng.uniform(-2, 2, (300, 2)) @ [[1], [1j]]
    return pcu.discover(x, derivatives=system.truth.predict(x)), system


def special_laws(options: Namespace) -> None:
    z, x, v = sympy.symbols("z x v")
    laws = {
        "complex power": ({z: (1 + 2j) * z - (0.5 - 0.3j) * z ** (1.5 + 0.4j)}, None),
        "Stuart-Landau": ({z: (1 + 2j) * z - (1 + 0.5j) * z * abs(z) ** 2}, None),
        "log-periodic": ({x: x**0.5 * sympy.cos(3 * sympy.log(x))}, (0.1, 10)),
        "quadratic drag": ({v: -9.81 - 0.3 * v * abs(v)}, (-10, 10)),
    }
    for label, (equations, span) in laws.items():
        rate(label, options, 20, partial(_scattered, pcu.System(equations), span), "derivatives")


def odebench(options: Namespace) -> None:
    odebench_rate(options, 0.0)


def rescaling(options: Namespace) -> None:
    sources = {
        name: getattr(pcu.systems, name)().sample(3000, seed=options.seed) for name in FOUR_SYSTEMS
    }
    for name, data in {**sources, "lynx and hare": pcu.datasets.lynx_hare()}.items():
        reference, same = pcu.discover(data), 0
        for seed in (trials := seeds(options, 10)):
            *scales, speed = 10.0 ** np.random.default_rng(seed).uniform(-6, 6, len(data.names) + 1)
            model = pcu.discover(data.values[0] * scales, data.times[0] * speed, names=data.names)
            same += pcu.score(model, reference, coefficient_tolerance=np.inf).exact
        print(f"{name}, rescaled by 1e-6 to 1e6: the same terms in {same} of {len(trials)}")


def lynx_hare(options: Namespace) -> None:
    hare, lynx = sympy.symbols("hare lynx")
    truth = pcu.System({hare: hare - hare * lynx, lynx: hare * lynx - lynx})
    model = pcu.discover(pcu.datasets.lynx_hare())
    print(f"{model}\nLotka-Volterra's terms: {pcu.score(model, truth, protocol='noisy').exact}")


if __name__ == "__main__":
    main(derivatives, samples, power_laws, special_laws, odebench, rescaling, lynx_hare)
