"""The cases of `calls.py` that fit written models, use their errors, or find a law's structure."""

import copy
import io
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import known_systems as known
import numpy as np
import sympy
from calls_models import solved
from calls_table import row
from fit_peer import lmfit_call

import pcutools as pcu

BRUSSELATOR = "x' = a - (b + 1)*x + x^2*y; y' = b*x - x^2*y"
OUR_FIT = "our `fit` of the true law"


def _chain(species: int) -> str:
    """First-order reactions, each of which feeds the next."""
    gains = ["", *(f"k{j}*x{j}" for j in range(species - 1))]
    losses = [*(f" - k{j}*x{j}" for j in range(species - 1)), ""]
    return "; ".join(f"x{j}' = {gains[j]}{losses[j]}" for j in range(species))


def _chain_data(species: int, n: int, rng: np.random.Generator) -> pcu.Trajectories:
    x, k = sympy.symbols(f"x0:{species}"), rng.uniform(0.3, 1.5, species)
    flows = [0, *(k[j] * x[j] for j in range(species - 1)), 0]
    system = pcu.System({x[j]: flows[j] - flows[j + 1] for j in range(species)}, dt=15 / n)
    return system.sample(n, x0=rng.uniform(0.5, 2, species), noise=0.01, seed=rng.integers(2**31))


@cache
def _cases(seed: int) -> dict[str, tuple[pcu.Trajectories, str]]:
    cases = {
        f"Brusselator, {n} samples": (
            known.brusselator().sample(n, dt=20 / n, noise=0.02, seed=seed),
            BRUSSELATOR,
        )
        for n in (100, 100_000)
    }
    chain = _chain_data(12, 500, np.random.default_rng(seed))
    return cases | {"a chain of 12 species, 500 samples": (chain, _chain(12))}


@cache
def _fitted(seed: int) -> dict[str, pcu.Model]:
    return {name: pcu.fit(*case) for name, case in _cases(seed).items()}


def _rms(result: Any) -> str:
    if isinstance(result, pcu.Model):
        return f"RMS {result.report.rms[0]:.3g}"
    return "stopped" if result is None else f"RMS {np.std(next(iter(result.values()))):.3g}"


def fit(options: Namespace) -> None:
    for name, (data, text) in _cases(options.seed).items():
        rng = np.random.default_rng(options.seed)
        row(
            options,
            ("fit", name, "lmfit and `solve_ivp`, started within 35%"),
            partial(pcu.fit, data, text),
            lmfit_call(_fitted(options.seed)[name], data, rng, seconds=60),
            _rms,
        )


def _png(models: list[pcu.Model]) -> None:
    pcu.plot_models(models).savefig(io.BytesIO(), format="png")


def _uses(model: pcu.Model) -> Iterator[tuple[str, Callable[[], Any]]]:
    start, t, (first, *_, last) = model.starts.iloc[0], model.data.times[0], model.parameters.index
    yield "parameters", lambda: model.parameters
    yield "covariance", lambda: model.covariance
    yield "derived", partial(model.derived, f"{first}/{last}")
    yield "fitted", lambda: copy.copy(model).fitted  # a copy has not kept it
    yield "validate", partial(model.validate, pcu.Trajectories(model.data.to_frame()))
    yield "simulate().band", lambda: model.simulate(start, t).band()
    yield "for_run", partial(model.for_run, 0)
    yield "reactions", lambda: model.reactions
    yield "to_text", model.to_text
    yield "to_latex_table", model.to_latex_table
    yield "compare", partial(pcu.compare, {"one": model, "other": model})
    yield "plot_models", partial(_png, [model])
    if all(term.is_linear for terms in model.equations for term in terms):
        yield "modes", lambda: model.modes


def estimates(options: Namespace) -> None:
    """Most of these have no peer, so one simulation is the yardstick."""
    for name, model in _fitted(options.seed).items():
        once = solved(model, model.starts.to_numpy()[0], model.data.times[0], 1e-9)
        for call, use in _uses(model):
            row(options, (call, name, "one `solve_ivp` of the law"), use, once)


def _size(model: pcu.Model) -> str:
    return f"{model.n_terms} terms, {model.status}"


def structures(options: Namespace) -> None:
    rng, cases = np.random.default_rng(options.seed), []
    for n in (200, 20_000):
        t = np.linspace(0, 15, n)
        x = np.exp(-0.2 * t) * np.cos(2.5 * t) + 0.01 * rng.standard_normal(n)
        data = pcu.Trajectories(x, t, names=["x"])
        cases.append((f"an oscillator's position, {n} samples", data, "x'' = -k*x - b*x'", ()))
    for count in (4, 40):
        t = np.linspace(0, 4, 30)
        runs = np.exp(-np.outer(rng.uniform(0.5, 1.5, count), t))
        runs += 0.01 * rng.standard_normal(runs.shape)
        data = pcu.Trajectories(runs[:, :, None], t[1], names=["x"])
        cases.append((f"{count} decays, each at its own rate", data, "x' = -k*x", ["k"]))
    for species in (3, 6):
        data = _chain_data(species, 200, rng)
        cases.append((f"a chain of {species} species, 200 samples", data, _chain(species), ()))
    for name, data, text, per_run in cases:
        peer = partial(pcu.fit, data, text, per_run=per_run)
        row(options, ("discover", name, OUR_FIT), partial(pcu.discover, data), peer, _size)
