"""The cases of `calls.py` that fit: `discover`, maps and the regressor."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import known_systems as known
import numpy as np
import sympy
from calls_table import row
from peers import LAGS, PENALTIES, as_model, lagged, plain_sindy, weak_sindy
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

import pcutools as pcu


def _verdict(system: pcu.System, protocol: str, fit: Any) -> str:
    model = fit if isinstance(fit, pcu.Model) else as_model(fit, len(system.inputs))
    same = len(model.names) == len(system.truth.names)
    right = same and pcu.score(model, system, protocol=protocol).same_terms
    doubt = "" if model.status == "found" else f", {model.status}"
    return ("right" if right else "wrong") + doubt


def derivatives(options: Namespace) -> None:
    for name, system, n, degree in (
        ("Brusselator", known.brusselator(), 200, 3),
        ("Lorenz96 of 37", known.lorenz96(37), 3000, 2),
    ):
        data = system.sample(n, derivatives=True, seed=options.seed)
        x, rates = data.values[0], data.derivatives[0]
        row(
            options,
            ("discover", f"{name}, {n} derivatives", f"PySINDy, degree {degree}"),
            partial(pcu.discover, x, derivatives=rates),
            partial(plain_sindy, x, system.dt, degree=degree, x_dot=rates),
            partial(_verdict, system, "derivatives"),
        )


def _samples(
    options: Namespace, name: str, system: pcu.System, n: int, *, noise: float = 0.0
) -> None:
    x = np.asarray(system.sample(n, noise=noise, seed=options.seed))
    degree = 3 if x.shape[1] < 5 else 2
    peer = partial(weak_sindy, K=1000, H_xt=20 * system.dt) if noise else plain_sindy
    kind = f"samples, {noise:.0%} noise" if noise else "clean samples"
    form = "weak form" if noise else f"degree {degree}"
    row(
        options,
        ("discover", f"{name}, {n} {kind}", f"PySINDy, {form}"),
        partial(pcu.discover, x, system.dt),
        partial(peer, x, system.dt, degree=degree),
        partial(_verdict, system, "noisy" if noise else "clean"),
    )


def clean(options: Namespace) -> None:
    _samples(options, "Brusselator", known.brusselator(), 1000)
    _samples(options, "Thomas", known.thomas(), 2000)
    _samples(options, "Lorenz96 of 13", known.lorenz96(13), 3000)
    _samples(options, "Rössler", known.roessler(), 100_000)


def noisy(options: Namespace) -> None:
    _samples(options, "Brusselator", known.brusselator(), 1500, noise=0.02)
    _samples(options, "Lorenz96 of 7", known.lorenz96(7), 3000, noise=0.02)
    _samples(options, "Rössler", known.roessler(), 100_000, noise=0.02)


def complex_data(options: Namespace) -> None:
    for count, n in ((1, 500), (3, 5000)):
        system = known.oscillators(count)
        runs = system.sample(n, n_trajectories=5, seed=options.seed).values
        parts = [np.hstack([z.real, z.imag]) for z in runs]
        row(
            options,
            ("discover", f"{count} complex oscillator(s), {n} samples", "PySINDy on Re and Im"),
            partial(pcu.discover, list(runs), system.dt),
            partial(plain_sindy, parts, system.dt),
            partial(_complex_verdict, system),
        )


def _complex_verdict(system: pcu.System, fit: Any) -> str:
    if isinstance(fit, pcu.Model):
        return _verdict(system, "clean", fit)
    d, sides = len(system.truth.names), system.truth.to_sympy()
    parts = sympy.symbols(f"x0:{2 * d}", real=True)
    z = {name: parts[k] + sympy.I * parts[d + k] for k, name in enumerate(sides)}
    pairs = [side.subs(z).expand().as_real_imag() for side in sides.values()]
    real = [pair[part] for part in (0, 1) for pair in pairs]
    return _verdict(pcu.System(dict(zip(parts, real, strict=True))), "clean", fit)


def inputs(options: Namespace) -> None:
    system = known.forced_duffing()
    for n in (1000, 50_000):
        x, u = np.split(np.asarray(system.sample(n, seed=options.seed)), [2], axis=1)
        row(
            options,
            ("discover", f"forced Duffing, {n} samples with an input", "PySINDy, degree 3"),
            partial(pcu.discover, x, system.dt, inputs=u),
            partial(plain_sindy, x, system.dt, u=u),
            partial(_verdict, system, "clean"),
        )


def adam(options: Namespace) -> None:
    system = known.brusselator()
    data = system.sample(1000, n_trajectories=5, derivatives=True, seed=options.seed)
    row(
        options,
        ('discover(method="adam")', "Brusselator, 1000 derivatives", "our default search"),
        partial(pcu.discover, data, method="adam"),
        partial(pcu.discover, data),
        partial(_verdict, system, "derivatives"),
    )


def _signals(seed: int) -> dict[str, tuple[np.ndarray, int]]:
    """Each signal, and how many of its last samples are to be forecast."""
    rng = np.random.default_rng(seed)
    cubic = [rng.uniform(0.1, 0.5)]
    for _ in range(200_009):
        cubic.append(2.8 * cubic[-1] - cubic[-1] ** 3)
    rhythm = known.brusselator().sample(1100, dt=0.2, noise=0.05, seed=seed)
    chaos = known.roessler().sample(1550, dt=0.4, noise=0.01, seed=seed)
    return {
        "cubic map": (np.array(cubic[:510])[:, None], 10),
        "long cubic map": (np.array(cubic)[:, None], 10),
        "Brusselator at 5% noise": (np.asarray(rhythm), 100),
        "Rössler's x at 1% noise": (np.asarray(chaos)[:, :1], 50),
    }


def _ridge(x: np.ndarray) -> RidgeCV:
    return RidgeCV(PENALTIES).fit(*lagged(x))


def _forecast_error(history: np.ndarray, truth: np.ndarray, fit: Any) -> str:
    if isinstance(fit, pcu.DelayMap):
        forecast = np.asarray(fit.forecast(history, len(truth)))
    else:
        forecast = _run_ridge(fit, history, len(truth))
    return f"NMSE {np.mean((forecast - truth) ** 2 / history.var(axis=0)):.2g}"


def _run_ridge(ridge: RidgeCV, history: np.ndarray, steps: int) -> np.ndarray:
    rows, weights = list(history[-LAGS:]), np.atleast_2d(ridge.coef_)
    for _ in range(steps):
        rows.append(weights @ np.ravel(rows[-LAGS:]) + ridge.intercept_)
    return np.array(rows[LAGS:])


def maps(options: Namespace) -> None:
    for name, (x, steps) in _signals(options.seed).items():
        history, truth = x[:-steps], x[-steps:]
        fitted: list[pcu.DelayMap] = []
        row(
            options,
            ("discover_map", f"{name}, {len(history)} samples", f"RidgeCV on {LAGS} lags"),
            partial(_keeping, fitted, partial(pcu.discover_map, history)),
            partial(_ridge, history),
            partial(_forecast_error, history, truth),
        )
        if not name.startswith("long"):
            row(
                options,
                ("forecast", f"{name}, 2000 steps", "a NumPy loop over that ridge"),
                partial(fitted[-1].forecast, history, 2000),
                partial(_run_ridge, _ridge(history), history, 2000),
            )
            row(
                options,
                ("forecast().members", f"{name}, 400 of 200 steps", "one run of that ridge"),
                lambda model=fitted[-1], past=history: model.forecast(past, 200).members,
                partial(_run_ridge, _ridge(history), history, 200),
            )


def _keeping(results: list[Any], call: Callable[[], Any]) -> Any:
    results.append(call())
    return results[-1]


def _unseen_error(law: pcu.Model, x: np.ndarray, fit: Any) -> str:
    truth = law.predict(x)[:, 0]
    return f"NMSE {np.mean((fit.predict(x) - truth) ** 2) / truth.var():.1g}"


def regressor(options: Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    for n, variables, noise in ((200, 3, 0.0), (2000, 8, 0.01), (1_000_000, 5, 0.01)):
        law = known.power_law(variables, 3, rng)
        x, unseen = np.split(rng.uniform(0.5, 2.5, (n + 1000, variables)), [n])
        y = law.predict(x)[:, 0]
        y += noise * y.std() * rng.standard_normal(n)
        given = f"random power law, {n} × {variables}, {noise:.0%} noise"
        row(
            options,
            ("ProductUnitRegressor.fit", given, "HistGradientBoostingRegressor"),
            partial(pcu.ProductUnitRegressor().fit, x, y),
            partial(HistGradientBoostingRegressor(random_state=0).fit, x, y),
            partial(_unseen_error, law, unseen),
        )
