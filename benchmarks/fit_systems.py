"""Simulated recordings for the benchmarks of `fit`."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import exp, log, sin
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.signal import lfilter

import pcutools as pcu

OSCILLATOR = "x'' = -w2*x - b*x'"
NOISES = ("white", "relative", "coloured", "process")


def solved(rates: Callable[..., Any], start: Sequence[float], t: np.ndarray) -> np.ndarray:
    return solve_ivp(rates, (t[0], t[-1]), start, "LSODA", t, rtol=1e-10, atol=1e-14).y.T


def oscillator(kind: str, rng: np.random.Generator, n: int = 400) -> pcu.Trajectories:
    """x'' = −4x − 0.3x' from rest at 2, until t = 20.

    White noise is 5% of the spread, and so is coloured noise, with a correlation of 0.9 between
    samples. Relative noise is 10% of the value. Process noise is a random force of 0.2 √Hz, under
    white noise of 2%.
    """
    t, fine = np.linspace(0, 20, n), 10
    h = t[1] / fine
    step, state, states = expm(h * np.array([[0, 1], [-4, -0.3]])), np.array([2.0, 0]), []
    for kick in 0.2 * np.sqrt(h) * rng.standard_normal(n * fine) * (kind == "process"):
        states.append(state[0])
        state = step @ state + [0, kick]
    x, white = np.array(states[::fine]), rng.standard_normal(n)
    coloured = lfilter([np.sqrt(0.19)], [1, -0.9], white, zi=[0.9 * rng.standard_normal()])[0]
    noise = {
        "white": 0.05 * x.std() * white,
        "relative": 0.1 * x * white,
        "coloured": 0.05 * x.std() * coloured,
        "process": 0.02 * x.std() * white,
    }
    return pcu.Trajectories(x + noise[kind], t, names=["x"])


class Written(NamedTuple):
    """A model's text, and a simulation that it can fit in any units of time and of its columns."""

    text: str
    rates: Callable[..., Any]
    start: Sequence[float]
    until: float
    samples: int
    columns: dict[str, Callable[..., Any]]
    early: bool = False  # are the samples evenly spaced in the logarithm of time?

    def sample(self, rng: np.random.Generator) -> tuple[pcu.Trajectories, np.ndarray]:
        """Return the data, and the RMS of the noise in each column."""
        t = np.linspace(0, self.until, self.samples)
        if self.early:
            t[1:] = np.geomspace(self.until * 1e-6, self.until, self.samples - 1)
        states = solved(lambda now, s: self.rates(now, *s), self.start, t).T
        measured = re.findall(r"(\w+)'* =", self.text)
        columns = {key: self.columns[key](*states) for key in measured if key in self.columns}
        clean = np.column_stack(list(columns.values())) * 10 ** rng.uniform(-6, 6)
        noise = 0.02 * clean.std(axis=0) * rng.standard_normal(clean.shape)
        data = pcu.Trajectories(clean + noise, t * 10 ** rng.uniform(-6, 6), names=list(columns))
        return data, np.sqrt((noise**2).mean(axis=0))


def _first(x: Any, *_: Any) -> Any:
    return x


def _second(_: Any, y: Any, *__: Any) -> Any:
    return y


def _third(_: Any, __: Any, z: Any, *___: Any) -> Any:
    return z


WRITTEN = {
    "gompertz": Written(
        "N' = r*N*log(K/N)", lambda t, n: [0.4 * n * log(50 / n)], [0.5], 15, 25, {"N": _first}
    ),
    "richards": Written(
        "N' = r*N*(1 - (N/K)^n)",
        lambda t, n: [n * (1 - (n / 5) ** 2.5)],
        [0.02],
        10,
        40,
        {"N": _first},
    ),
    "van_der_pol": Written(
        "x'' = mu*(1 - (x/a)^2)*x' - w2*x",
        lambda t, x, v: [v, 4 * (1 - x * x) * v - x],
        [0.5, 0],
        60,
        600,
        {"x": _first},
    ),
    "relaxation": Written(
        "x'' = mu*(1 - (x/a)^2)*x' - w2*x",
        lambda t, x, v: [v, 100 * (1 - x * x) * v - x],
        [2, 0],
        500,
        500,
        {"x": _first},
    ),
    "duffing": Written(
        "x'' = -b*x' - k*x - c*x^3 + A*cos(w*t + phi)",
        lambda t, x, v: [v, -0.2 * v - x - 0.5 * x**3 + sin(2.3 * t)],
        [1.5, 0],
        60,
        600,
        {"x": _first},
    ),
    "pendulum": Written(
        "x'' = -g*sin(x/L) - b*x'*abs(x')",
        lambda t, x, v: [v, -9 * sin(x) - 0.05 * v * abs(v)],
        [2.8, 0],
        30,
        500,
        {"x": _first},
    ),
    "two_masses": Written(
        "x'' = -k1*x + k2*(y - x) - b*x'; y'' = k3*(x - y)",
        lambda t, x, y, v, w: [v, w, -4 * x + (y - x) - 0.1 * v, 3 * (x - y)],
        [1, 0, 0, 0],
        60,
        600,
        {"x": _first},
    ),
    "prey_only": Written(
        "x' = a*x - x*y; y' = d*x*y - c*y",
        lambda t, x, y: [x - x * y, 0.25 * x * y - 0.8 * y],
        [8, 0.4],
        30,
        100,
        {"x": _first},
    ),
    "holling": Written(
        "x' = r*x*(1 - x/K) - a*x*y/(h + x); y' = e*x*y/(h + x) - m*y",
        lambda t, x, y: [x * (1 - x / 7) - x * y / (1 + x), 0.6 * x * y / (1 + x) - 0.4 * y],
        [3, 1],
        100,
        200,
        {"x": _first, "y": _second},
    ),
    "fitzhugh": Written(
        "v' = a*v - b*v^3 - w; w' = e*v + c - d*w",
        lambda t, v, w: [v - v**3 / 3 - w, 0.08 * v + 0.024 - 0.064 * w],
        [-1, 0.5],
        150,
        400,
        {"v": _first},
    ),
    "brusselator": Written(
        "x' = a - (b + k)*x + c*x^2*y; y' = b*x - c*x^2*y",
        lambda t, x, y: [1 - 4 * x + x * x * y, 3 * x - x * x * y],
        [1, 1],
        30,
        300,
        {"x": _first},
    ),
    "seir": Written(
        "S' = -beta*S*I; E' = beta*S*I - sigma*E; I' = sigma*E - gamma*I; E(0) = 0",
        lambda t, s, e, i: [-0.9 * s * i, 0.9 * s * i - 0.3 * e, 0.3 * e - 0.2 * i],
        [1, 0, 1e-5],
        120,
        120,
        {"I": _third},
    ),
    "monod": Written(
        "X' = mu*X*S/(K + S); S' = -mu*X*S/(K + S)/Y",
        lambda t, x, s: [0.5 * x * s / (2 + s), -x * s / (2 + s)],
        [0.05, 10],
        16,
        30,
        {"X": _first, "S": _second},
    ),
    "enzyme": Written(
        "S' = -kon*S*(E0 - C) + koff*C; C' = kon*S*(E0 - C) - (koff + kcat)*C; C(0) = 0",
        lambda t, s, c: [-300 * s * (1 - c) + 200 * c, 300 * s * (1 - c) - 200.5 * c],
        [4, 0],
        20,
        60,
        {"S": _first, "C": _second},
        early=True,
    ),
    "robertson": Written(
        "A' = -k1*A + k3*B*C; B' = k1*A - k3*B*C - k2*B^2; C' = k2*B^2; B(0) = 0; C(0) = 0",
        lambda t, a, b, c: [
            -0.04 * a + 1e4 * b * c,
            0.04 * a - 1e4 * b * c - 3e7 * b * b,
            3e7 * b * b,
        ],
        [1, 0, 0],
        1e3,
        60,
        {"A": _first, "B": _second, "C": _third},
        early=True,
    ),
    "oral_dose": Written(
        "G' = -ka*G; C' = ka*G - (k10 + k12)*C + k21*P; P' = k12*C - k21*P; C(0) = 0; P(0) = 0",
        lambda t, g, c, p: [-3 * g, 3 * g - 0.8 * c + 0.15 * p, 0.5 * c - 0.15 * p],
        [10, 0, 0],
        24,
        100,
        {"C": _second},
    ),
    "absorbance": Written(
        "A' = -k1*A; B' = k1*A - k2*B; y = A + e*B + c; B(0) = 0",
        lambda t, a, b: [-2 * a, 2 * a - 0.3 * b],
        [1, 0],
        12,
        80,
        {"y": lambda a, b: a + 2.5 * b + 3},
    ),
    "repressilator": Written(
        "x' = a/(1 + (z/K)^n) - d*x; y' = a/(1 + (x/K)^n) - d*y; z' = a/(1 + (y/K)^n) - d*z",
        lambda t, x, y, z: [10 / (1 + z**3) - x, 10 / (1 + x**3) - y, 10 / (1 + y**3) - z],
        [1, 2, 4],
        25,
        150,
        {"x": _first},
    ),
    "ignition": Written(
        "T' = q*c*k*exp(-E/T) - h*(T - Ta); c' = -k*c*exp(-E/T)",
        lambda t, T, c: [4e7 * c * exp(-5000 / T) - 0.1 * (T - 300), -4e5 * c * exp(-5000 / T)],
        [300, 1],
        50,
        100,
        {"T": _first, "c": _second},
    ),
    "rossler": Written(
        "x' = -w*y - z; y' = w*x + a*y; z' = b + z*(k*x - c)",
        lambda t, x, y, z: [-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)],
        [1, -6, 0.02],
        200,
        2000,
        {"x": _first, "y": _second},
    ),
}
