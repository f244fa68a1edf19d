"""Laws with waves, exponentials and saturations, from the default call."""

from argparse import Namespace

import sympy
from common import main, odebench_rate

import pcutools as pcu


def odebench(options: Namespace) -> None:
    for noise in (0.0, 0.01):
        odebench_rate(options, noise, polynomial=False)


def laws(options: Namespace) -> None:
    x, y, f, m, t = sympy.symbols("x y f m t")
    cases = {
        "forced Duffing": (
            {x: y, y: x - x**3 - 0.3 * y + 0.3 * sympy.cos(1.2 * t)},
            ([[1, 0]], 5000, 100),
        ),
        "predator with saturation": (
            {x: x * (1 - x / 10) - x * y / (2 + x), y: 2 * x * y / (2 + x) - y},
            ([[1, 2.5], [6, 0.5]], 2000, 40),
        ),
        "Hill activation": (
            {f: 0.8 - 0.5 * f, m: 2 * f**2 / (4 + f**2) - 0.1 * m},
            ([[1, 0], [6, 2], [0.1, 9]], 500, 50),
        ),
    }
    for label, (equations, (starts, points, end)) in cases.items():
        system, runs = pcu.System(equations, dt=end / (points - 1)), len(starts)
        for noise in (0.0, 0.01):
            data = system.sample(
                points * runs, n_trajectories=runs, x0=starts, noise=noise, seed=options.seed
            )
            model = pcu.discover(data, inputs=system.truth.inputs)
            print(f"{label}, {noise:.0%} noise: exact is {pcu.score(model, system).exact}")


if __name__ == "__main__":
    main(odebench, laws)
