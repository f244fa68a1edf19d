"""The cases of `calls.py` that use a model: dynamics, exports and files."""

import pickle
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import known_systems as known
import numpy as np
import sympy
import torch
from calls_table import row
from paper_loop import looped_prediction_times
from scipy.integrate import solve_ivp
from scipy.optimize import root

import pcutools as pcu
from pcutools.experiments._prediction import lyapunov_rate


@cache
def _fitted(seed: int) -> dict[str, tuple[pcu.Model, pcu.System]]:
    systems = {"Rössler": known.roessler(), "Lorenz96 of 37": known.lorenz96(37)}
    return {
        name: (pcu.discover(system.sample(2000, derivatives=True, seed=seed)), system)
        for name, system in systems.items()
    }


def _models(options: Namespace) -> Iterator[tuple[str, pcu.Model, np.ndarray]]:
    """A small and a large model, each with states on its attractor."""
    for name, (model, _) in _fitted(options.seed).items():
        yield name, model, np.asarray(model.data)


def _rates(model: pcu.Model) -> Callable[[float, np.ndarray], Any]:
    """As quick as a function written by hand: plain arithmetic on Python's floats."""
    function = known.lambdified(model, "math")
    return lambda t, x: function(*x.tolist())


def solved(model: pcu.Model, x0: np.ndarray, t: np.ndarray, tolerance: float) -> Callable:
    options = {"rtol": tolerance, "atol": tolerance}
    return partial(solve_ivp, _rates(model), t[[0, -1]], x0, "DOP853", t, **options)


def sample(options: Namespace) -> None:
    n = 3000
    for name, (model, system) in _fitted(options.seed).items():
        x0 = np.asarray(model.data)[0]
        row(
            options,
            ("System.sample", f"{name}, {n} samples", "`solve_ivp`, DOP853 at 1e-12"),
            partial(system.sample, n, x0=x0),
            solved(system.truth, x0, system.dt * np.arange(n), 1e-12),
        )


def simulate(options: Namespace) -> None:
    t = np.linspace(0, 30, 3001)
    for name, model, x in _models(options):
        row(
            options,
            ("simulate", f"{name}, 30 time units", "`solve_ivp`, DOP853 at 1e-9"),
            partial(model.simulate, x[0], t),
            solved(model, x[0], t, 1e-9),
        )


def _stacked(function: Callable[..., Any], x: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*function(*x.T), x[:, 0])[:-1], axis=1)


def evaluate(options: Namespace) -> None:
    for call, most in (("predict", 4_000_000), ("jacobian", 400_000)):
        for name, model, states in _models(options):
            function = known.lambdified(model, "numpy", jacobian=call == "jacobian")
            for n in (10, 10 ** int(np.log10(most / states.shape[1]))):
                x = np.resize(states, (n, states.shape[1]))
                row(
                    options,
                    (call, f"{name}, {n} states", "`sympy.lambdify` on NumPy"),
                    partial(getattr(model, call), x),
                    partial(_stacked, function, x),
                )


def _benettin(model: pcu.Model, x0: np.ndarray, duration: float) -> Callable[[], np.ndarray]:
    """The textbook method: the variational equations, and a QR step every half unit of time."""
    d, rates = len(x0), _rates(model)
    jacobian = known.lambdified(model, "math", jacobian=True)

    def tangent(t: float, s: np.ndarray) -> np.ndarray:
        matrix = np.array(jacobian(*s[:d].tolist()), float).reshape(d, d)
        return np.concatenate([rates(t, s[:d]), (matrix @ s[d:].reshape(d, d)).ravel()])

    def run() -> np.ndarray:
        x, frame, sums = x0, np.eye(d), np.zeros(d)
        for _ in range(int(2 * duration)):
            end = solve_ivp(tangent, (0, 0.5), np.r_[x, frame.ravel()], rtol=1e-6, atol=1e-8).y
            x, (frame, stretch) = end[:d, -1], np.linalg.qr(end[d:, -1].reshape(d, d))
            sums += np.log(np.abs(stretch.diagonal()))
        return sums / duration

    return run


def lyapunov(options: Namespace) -> None:
    for (name, model, x), duration in zip(_models(options), (1000, 50), strict=True):
        row(
            options,
            ("lyapunov_spectrum", f"{name}, {duration} time units", "`solve_ivp` and QR"),
            partial(model.lyapunov_spectrum, x[0], duration=duration),
            _benettin(model, x[0], duration),
            lambda result: f"largest {max(getattr(result, 'exponents', result)):.2g}",
        )


def prediction_time(options: Namespace) -> None:
    system, seeds = known.lorenz96(7), count(options.seed)
    lyapunov_rate(system)  # both sides need it, and it is kept

    def measured(measure: Callable[..., np.ndarray], models: list[pcu.Model]) -> np.ndarray:
        return measure(models, system, [next(seeds)] * len(models))  # orbits are kept too

    found = [pcu.discover(system.sample(500, seed=options.seed + k)) for k in range(20)]
    for models in (found[:1], found):
        row(
            options,
            ("prediction_time", f"Lorenz96 of 7, {len(models)} model(s)", "a `solve_ivp` loop"),
            partial(measured, lambda m, s, seed: pcu.prediction_time(m, s, seed=seed), models),
            partial(measured, looped_prediction_times, models),
        )


def _roots(function: Callable[[np.ndarray], Any], starts: np.ndarray) -> np.ndarray:
    found = [result.x for result in map(partial(root, function), starts) if result.success]
    return np.unique(np.round(found, 4) + 0.0, axis=0)


def fixed_points(options: Namespace) -> None:
    for name, model, x in _models(options):
        row(
            options,
            ("fixed_points", name, "`scipy.optimize.root` from 200 states"),
            model.fixed_points,
            partial(_roots, partial(_rates(model), 0.0), x[::10]),
            lambda points: f"{len(points)} found",
        )


def _uncached(call: Callable[..., Any], *arguments: Any) -> Any:
    sympy.core.cache.clear_cache()
    return call(*arguments)


def exports(options: Namespace) -> None:
    for name, model, _ in _models(options):
        sides = [*model.to_sympy().values()]
        texts = [str(side) for side in sides]
        peers = {
            "to_sympy": ("`sympy.sympify` of its text", partial(sympy.sympify, texts)),
            "to_latex": ("`sympy.latex`", partial(sympy.latex, sides)),
            "to_python": ("`sympy.pycode`", partial(sympy.pycode, sides)),
            "to_torch": ("`sympy.lambdify` on torch", partial(known.lambdified, model, "torch")),
            "__repr__": ("`str` of the sympy form", partial(str, sides)),
        }
        for call, (baseline, peer) in peers.items():
            ours = partial(_uncached, getattr(model, call))
            row(options, (call, name, baseline), ours, partial(_uncached, peer))


def _with_gradient(rates: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> None:
    torch.autograd.grad(rates(x).sum(), x)


def torch_module(options: Namespace) -> None:
    peer = "`sympy.lambdify` on torch"
    for name, model, x in _models(options):
        states, given = torch.tensor(x), f"{name}, {len(x)} states"
        module, trained, plain = (
            model.to_torch(),
            model.to_torch(),
            known.lambdified(model, "torch"),
        )
        trained.exponents.data += 0.01
        for call, own in (("to_torch()(x)", module), ("to_torch()(x), in training", trained)):
            row(options, (call, given, peer), partial(own, states), partial(plain, *states.T))
        states = states.clone().requires_grad_()
        row(
            options,
            ("to_torch()(x), and backward", given, peer),
            partial(_with_gradient, module, states),
            partial(_with_gradient, lambda x, f=plain: torch.stack(f(*x.unbind(1))), states),
        )


def files(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "model.json"), Path(folder, "model.pickle")
        for name, model, _ in _models(options):
            row(
                options,
                ("save", name, "`pickle`"),
                partial(model.save, ours),
                lambda model=model: theirs.write_bytes(pickle.dumps(model)),
            )
            row(
                options,
                ("load", name, "`pickle`"),
                partial(pcu.load, ours),
                lambda: pickle.loads(theirs.read_bytes()),
            )
