"""Systems and laws for timing, none of which is built into the package."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

import pcutools as pcu
from pcutools.terms import Power, Term


def roessler() -> pcu.System:
    x, y, z = sympy.symbols("x y z")
    equations = {x: -y - z, y: x + 0.2 * y, z: 0.2 + z * (x - 5.7)}
    return pcu.System(equations, dt=0.02, starts=([-5, -5, 0], [5, 5, 1]), transient=50)


def brusselator() -> pcu.System:
    x, y = sympy.symbols("x y")
    return pcu.System({x: 1 - 4 * x + x**2 * y, y: 3 * x - x**2 * y}, dt=0.02, starts=(0.5, 3))


def thomas() -> pcu.System:
    v = sympy.symbols("x y z")
    equations = {v[i - 1]: sympy.sin(v[i]) - 0.18 * v[i - 1] for i in (1, 2, 0)}
    return pcu.System(equations, dt=0.1, starts=(-2, 2), transient=50)


def lorenz96(n: int) -> pcu.System:
    v = sympy.symbols(f"x0:{n}")
    equations = {v[i]: (v[(i + 1) % n] - v[i - 2]) * v[i - 1] - v[i] + 8 for i in range(n)}
    return pcu.System(equations, starts=(7, 9), transient=5)


def forced_duffing() -> pcu.System:
    x, v, u, t = sympy.symbols("x v u t")
    equations = {x: v, v: x - x**3 - 0.3 * v + u}
    return pcu.System(equations, inputs={u: 0.5 * sympy.cos(1.2 * t)}, dt=0.02, starts=(-1, 1))


def oscillators(n: int) -> pcu.System:
    """A ring of complex Stuart-Landau oscillators, each at its own frequency."""
    z = sympy.symbols(f"z0:{n}")
    own = [(0.6 + (2 + k) * 1j) * z[k] - (1 + 0.4j) * z[k] * abs(z[k]) ** 2 for k in range(n)]
    equations = {z[k]: own[k] + 0.3 * z[k - 1] for k in range(n)}
    return pcu.System(equations, dt=0.02, starts=(0.1, 2))


def power_law(variables: int, terms: int, rng: np.random.Generator) -> pcu.Model:
    """A random sum of products of two powers, as a function of positive variables."""
    law = []
    for _ in range(terms):
        pair = sorted(rng.choice(variables, 2, replace=False).tolist())
        powers = rng.uniform(0.3, 2.5, 2).round(2) * rng.choice([-1, 1], 2)
        law.append(Term(rng.uniform(0.5, 3), tuple(map(Power, pair, powers.tolist()))))
    return pcu.Model([law], [f"x{j}" for j in range(variables)], outputs=["y"])


def lambdified(model: pcu.Model, modules: str, *, jacobian: bool = False) -> Callable[..., Any]:
    """The right-hand sides or their Jacobian, compiled by sympy with an argument per column."""
    symbols, sides = sympy.symbols(model.columns), [*model.to_sympy(numbers=True).values()]
    if jacobian:
        sides = [*sympy.Matrix(sides).jacobian(symbols)]
    return sympy.lambdify(symbols, sides, modules)
