"""The time of the default call beside PySINDy's, on the same data and threads."""

from argparse import Namespace

import numpy as np
from common import compare, main
from known_systems import lorenz96 as ring
from noise import forced_lorenz
from peers import plain_sindy, weak_sindy
from scipy.integrate import solve_ivp

import pcutools as pcu


def clean(options: Namespace) -> None:
    system = pcu.systems.lorenz63()
    x = np.asarray(system.sample(3000, seed=options.seed))
    calls = {
        "pcutools": lambda: pcu.discover(x, 0.01),
        "PySINDy, plain": lambda: plain_sindy(x, 0.01),
        "PySINDy, weak form": lambda: weak_sindy(x, 0.01),
    }
    compare("Lorenz63, 3000 clean samples", calls)
    print("  exact:", pcu.score(calls["pcutools"](), system).exact)


def noisy(options: Namespace) -> None:
    system = pcu.systems.lorenz63()
    x = np.asarray(system.sample(3000, noise=0.05, seed=options.seed))
    calls = {
        "pcutools": lambda: pcu.discover(x, 0.01),
        "PySINDy, weak form, K = 1000": lambda: weak_sindy(x, 0.01, K=1000, H_xt=0.2),
    }
    compare("Lorenz63, 3000 samples, 5% noise", calls)
    print("  exact:", pcu.score(calls["pcutools"](), system, protocol="noisy").exact)


def lorenz96(options: Namespace) -> None:
    system = ring(40)
    data = system.sample(2000, derivatives=True, seed=options.seed)
    x, rates = data.values[0], data.derivatives[0]
    calls = {
        "pcutools": lambda: pcu.discover(x, derivatives=rates),
        "PySINDy, degree 2": lambda: plain_sindy(x, 0.01, degree=2, x_dot=rates),
    }
    compare("Lorenz96, 40 variables, 2000 given derivatives", calls)
    print("  exact:", pcu.score(calls["pcutools"](), system, protocol="derivatives").exact)


def simulate(options: Namespace) -> None:
    data = forced_lorenz().sample(5000, seed=options.seed)
    model, x, t = pcu.discover(data, inputs=["u"]), data.values[0], data.times[0]

    def truth(time: float, s: np.ndarray) -> list[float]:
        force = 6 * np.sin(2 * time)
        return [
            10 * (s[1] - s[0]) + force,
            28 * s[0] - s[1] - s[0] * s[2],
            s[0] * s[1] - 8 / 3 * s[2],
        ]

    calls = {
        "pcutools": lambda: model.simulate(x[0, :3], t, inputs=x[:, 3], rtol=1e-9),
        "solve_ivp, DOP853 at 1e-9": lambda: solve_ivp(
            truth, t[[0, -1]], x[0, :3], "DOP853", t, rtol=1e-9, atol=1e-9
        ),
        "solve_ivp, defaults (1e-3)": lambda: solve_ivp(truth, t[[0, -1]], x[0, :3], t_eval=t),
    }
    compare("Forced Lorenz63, simulated for 5000 steps of 0.002 with a sampled input", calls)


if __name__ == "__main__":
    main(clean, noisy, lorenz96, simulate)
