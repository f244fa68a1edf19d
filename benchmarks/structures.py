"""Unmeasured states, networks of reactions, constants that differ by run, and rational rates."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy
from common import main, seeds
from fit_systems import solved

import pcutools as pcu

x, y, z = sympy.symbols("x y z")
dx, dy, dz, ddz = sympy.symbols(["x'", "y'", "z'", "z''"])
# The whole system, its start, duration, samples and noise, and the terms left by the elimination.
HIDDEN: dict[str, tuple[dict[Any, Any], list[float], float, int, float, dict[Any, list[Any]]]] = {
    "prey": (
        {x: x - 0.5 * x * y, y: -0.8 * y + 0.25 * x * y},
        [6, 1], 25, 1000, 0.01,
        {x: [dx**2 / x, x * dx, dx, x**2, x]},
    ),
    "infected": (
        {x: -0.5 * x * y, y: 0.5 * x * y - 0.1 * y},
        [0.99, 0.01], 60, 1000, 0.01,
        {y: [dy**2 / y, y * dy, y**2]},
    ),
    "FitzHugh-Nagumo": (
        {x: x - x**3 / 3 - y + 0.5, y: 0.08 * (x + 0.7 - 0.8 * y)},
        [-1, 1], 120, 1000, 0.01,
        {x: [1, x, dx, x**3, x**2 * dx]},
    ),
    "Brusselator": (
        {x: 1 - 4 * x + x**2 * y, y: 3 * x - x**2 * y},
        [1, 1], 30, 1000, 0.01,
        {x: [dx, dx**2 / x, dx / x, x**3, x**2 * dx, x**2]},
    ),
    "middle of a chain": ({x: -x, y: x - 0.3 * y}, [1, 0], 15, 1000, 0.01, {y: [y, dy]}),
    "Lorenz63": (
        {x: 10 * (y - x), y: x * (28 - z) - y, z: x * y - 8 * z / 3},
        [-8, 8, 27], 30, 3000, 0.01,
        {x: [x, dx, x * z], z: [z, x**2, x * dx]},
    ),
    "last of a chain": (
        {x: -x, y: x - 0.5 * y, z: 0.5 * y - 0.2 * z},
        [1, 0, 0], 30, 1000, 0.005,
        {z: [z, dz, ddz]},
    ),
    "Rössler": (
        {x: -y - z, y: x + 0.2 * y, z: 0.2 + z * (x - 5.7)},
        [1, -6, 0], 150, 3000, 0.005,
        {y: [1, y, dy, sympy.Symbol("y''"), y**2, y * dy, dy**2, y * sympy.Symbol("y''"),
             dy * sympy.Symbol("y''")]},
    ),
}  # fmt: skip


def _run(equations: dict[Any, Any], start: Any, t: np.ndarray) -> np.ndarray:
    rates = sympy.lambdify([sympy.Dummy(), list(equations)], list(equations.values()))
    return solved(rates, start, t)


def _noisy(runs: list[np.ndarray], share: float, rng: np.random.Generator) -> list[np.ndarray]:
    spread = np.concatenate(runs).std(axis=0)
    return [run + share * spread * rng.standard_normal(run.shape) for run in runs]


def _forms(expression: Any) -> set[Any]:
    terms = sympy.Add.make_args(sympy.expand(sympy.nsimplify(expression, rational=True)))
    return {term.as_coeff_Mul()[1] for term in terms if term != 0}


def _has_terms(model: pcu.Model, sides: dict[Any, Any]) -> bool:
    found = model.to_sympy()
    return all(_forms(found[str(key)]) == _forms(side) for key, side in sides.items())


def _tally(
    counts: Counter[str], model: pcu.Model, right: bool, seconds: float, label: str | None
) -> None:
    found, right = model.status == "found", bool(right)
    counts.update(trials=1, exact=right and found, terms=right, wrong=found and not right)
    counts["milliseconds"] += round(1000 * seconds)
    if label and not (right and found):
        print(f"-- {label}: {model.status}", "; ".join(str(model).splitlines())[:420], flush=True)


def _line(name: str, own: Counter[str]) -> None:
    seconds = own["milliseconds"] / own["trials"] / 1000
    print(
        f"{name:20} {own['trials']:3} trials: {own['exact']:3} exact, {own['terms']:3} with the "
        f"true terms, {own['wrong']:2} wrong; {seconds:.1f} s each",
        flush=True,
    )


def _timed(*arguments: Any, **options: Any) -> tuple[pcu.Model, float]:
    start = time.process_time()
    return pcu.discover(*arguments, **options), time.process_time() - start


def _hidden(options: argparse.Namespace, names: list[str]) -> None:
    for name in names:
        equations, start, until, samples, share, law = HIDDEN[name]
        t, counts = np.linspace(0, until, samples), Counter[str]()
        orders = {
            str(k): 1 + max(str(s).count("'") for s in sum(terms).free_symbols if str(k) in str(s))
            for k, terms in law.items()
        }
        for seed in seeds(options, 10):
            rng = np.random.default_rng(seed)
            run = _run(equations, np.multiply(start, rng.uniform(0.9, 1.1, len(start))), t)
            (values,) = _noisy([run[:, [list(equations).index(k) for k in law]]], share, rng)
            model, seconds = _timed(values, t, names=list(orders))
            right = model.orders == orders and _has_terms(model, {k: sum(law[k]) for k in law})
            _tally(counts, model, right, seconds, options.verbose and f"{name}, {seed}")
        _line(name, counts)


def one_channel(options: argparse.Namespace) -> None:
    _hidden(options, list(HIDDEN)[:5])


def higher_orders(options: argparse.Namespace) -> None:
    _hidden(options, list(HIDDEN)[5:7])


def rossler(options: argparse.Namespace) -> None:
    _hidden(options, ["Rössler"])


def _network(rng: np.random.Generator) -> tuple[dict[Any, Any], np.ndarray]:
    """Reactions A → B, A → B + C, A + B → C and 2 A → B, each on reactants of its own.

    Every species takes part, and mass is conserved for some positive weights.
    """
    from scipy.optimize import linprog

    d, n = rng.integers(4, 7), rng.integers(3, 7)
    species = sympy.symbols(list("ABCDEF"[:d]))
    while True:
        used, made = np.zeros((2, n, d), int)
        for r in range(n):
            a, b, c = rng.permutation(d)[:3]
            left, right = [([a], [b]), ([a], [b, c]), ([a, b], [c]), ([a, a], [b])][
                rng.choice(4, p=[0.4, 0.1, 0.4, 0.1])
            ]
            used[r], made[r] = (np.bincount(side, minlength=d) for side in (left, right))
        changes = made - used
        weighs = linprog(np.ones(d), A_eq=changes, b_eq=np.zeros(n), bounds=(1, None)).success
        if weighs and changes.any(axis=0).all() and len(np.unique(used, axis=0)) == n:
            break
    rates = [
        k * np.prod(np.power(species, u))
        for k, u in zip(rng.uniform(0.3, 1.5, n), used, strict=True)
    ]
    return dict(zip(species, changes.T @ rates, strict=True)), changes


def networks(options: argparse.Namespace) -> None:
    from scipy.linalg import null_space

    counts, t = Counter[str](), np.linspace(0, 4, 15)
    for seed in seeds(options, 30):
        rng = np.random.default_rng(seed)
        equations, changes = _network(rng)
        runs = [_run(equations, rng.uniform(0.2, 2, len(equations)), t) for _ in range(3)]
        model, seconds = _timed(_noisy(runs, 0.02, rng), t, names=list(map(str, equations)))
        right = model.order == 1 and _has_terms(model, equations)
        if right:
            rates = model.predict(np.concatenate(runs))
            right = np.abs(rates @ null_space(changes)).max() < 1e-12 * np.abs(rates).max()
        label = f"{seed}, { ({k: sympy.N(v, 2) for k, v in equations.items()}) }\n  "
        _tally(counts, model, right, seconds, options.verbose and label)
    _line("networks", counts)


def by_run(options: argparse.Namespace) -> None:
    t = np.linspace(0, 12, 12)
    for variation in (0.3, 0):
        counts = Counter[str]()
        for seed in seeds(options, 20):
            rng = np.random.default_rng(seed)
            constants = [0.8, 10] * np.exp(variation * rng.standard_normal((10, 2)))
            runs = [_run({x: r * x * (1 - x / k)}, [rng.uniform(0.2, 1)], t) for r, k in constants]
            model, seconds = _timed(_noisy(runs, 0.03, rng), t, names=["x"])
            differs = model.parameters.index.str.endswith("[0]").any()
            right = model.order == 1 and _has_terms(model, {x: x + x**2})
            right &= differs == bool(variation)
            _tally(counts, model, right, seconds, options.verbose and str(seed))
        _line(f"varying by {variation:.0%}", counts)


def _rational(rng: np.random.Generator) -> Iterator[tuple[str, dict[Any, Any], list[np.ndarray]]]:
    first = 0.18 * x * (1 - x / 60) - 0.005 * x * y - 0.013 * x * y**2 / (y + x / 2)
    law = {x: first, y: 1.1 + 0.001 * x - 0.105 * y}
    t = np.linspace(0, 100, 1000)
    yield "two-term denominator", law, [_run(law, rng.uniform(1, 50, 2), t) for _ in range(3)]
    growth = 0.035 * x * y / (1 + y) * 43 / (43 + z)
    law = {x: growth, y: -growth, z: 1.6 * growth}
    starts = rng.uniform([1, 5, 0.5], [3, 40, 30], (10, 3))
    yield "two saturations", law, [_run(law, start, np.linspace(0, 100, 100)) for start in starts]


def rational(options: argparse.Namespace) -> None:
    """Exact is here: as many terms as the truth, and its rates to 1% far from the data too."""
    counts: dict[str, Counter[str]] = {}
    for seed in seeds(options, 5):
        rng = np.random.default_rng(seed)
        for name, law, runs in _rational(rng):
            t = np.linspace(0, 100, len(runs[0]))
            model, seconds = _timed(runs, t, names=list(map(str, law)))
            states = rng.uniform(0.1, 200, (200, len(law)))
            truth = np.transpose(sympy.lambdify(list(law), list(law.values()))(*states.T))
            right = model.order == 1 and model.n_terms == (7 if len(law) == 2 else 3)
            right = right and np.allclose(model.predict(states), truth, rtol=0.01, atol=1e-4)
            own = counts.setdefault(name, Counter())
            _tally(own, model, right, seconds, options.verbose and f"{name}, {seed}")
    for name, own in counts.items():
        _line(name, own)


if __name__ == "__main__":
    main(one_channel, higher_orders, networks, by_run, rational, rossler)
