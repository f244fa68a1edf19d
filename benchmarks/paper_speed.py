"""What batching gains, and the search against Adam. Run these on a quiet machine."""

import argparse
import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import main, seeds, side_by_side
from paper_loop import looped_prediction_times

import pcutools as pcu
from pcutools.experiments._prediction import lyapunov_rate

LORENZ = pcu.systems.lorenz63()


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _sweep(options: argparse.Namespace, **settings: Any) -> Any:
    defaults = {"derivatives": True, "seed": options.seed, "progress": False, "device": "cpu"}
    return pcu.sweep(LORENZ, **{**defaults, **settings})


def _fitting(result: Any) -> float:
    """The seconds of training and polish, without those of drawing the data."""
    return sum(trial.seconds for trial in result.trials())


def batch(options: argparse.Namespace) -> None:
    trials = seeds(options, 16)
    _sweep(options, method=pcu.Adam(steps=150), trials=1)
    method = pcu.Adam(polish=False)
    together = _fitting(_sweep(options, method=method, trials=len(trials)))
    apart = sum(_fitting(_sweep(options, method=method, trials=1, seed=seed)) for seed in trials)
    print(
        f"{len(trials)} Adam trials: {together:.1f} s in one batch, {apart:.1f} s one after "
        f"another, {apart / together:.1f} times faster"
    )


def race(options: argparse.Namespace) -> None:
    """Time the defaults, and the cheapest settings that are exact in 9 of 10 trials.

    Adam runs without the polish, which is the search's own fitter and would win the race for it.
    """
    unpolished = partial(pcu.Adam, polish=False)
    grids = {
        "search": [("search", n_units) for n_units in (3, 16)],
        "adam": itertools.product(
            (unpolished(steps=steps) for steps in (3000, 4500, 6750, 13_500)), (8, 16)
        ),
    }
    samples = [LORENZ.sample(3000, derivatives=True, seed=seed) for seed in seeds(options, 5)]

    def fits(**settings: Any) -> list[pcu.Model]:
        return [pcu.discover(data, seed=i, **settings) for i, data in enumerate(samples)]

    calls = {}
    for (name, grid), default in zip(grids.items(), ("search", unpolished()), strict=True):
        for method, n_units in grid:
            result = _sweep(options, method=method, n_units=n_units, trials=10)
            if (rate := result.summary()["exact"].item()) >= 0.9:
                break
        tuned = {"method": method, "n_units": n_units}
        calls[f"{name}, default"] = partial(fits, method=default)
        calls[f"{name}, {tuned}, {rate:.0%} exact"] = partial(fits, **tuned)
    print(f"{len(samples)} fits each:")
    search, tuned_search, adam, tuned_adam = side_by_side(calls, repeats=1).values()
    print(
        f"The search is {adam / search:.0f} times faster with defaults, "
        f"and {tuned_adam / tuned_search:.0f} times with both tuned"
    )


def scoring(options: argparse.Namespace) -> None:
    grid = {"n_points": [20, 50, 100, 300, 1000], "n_trajectories": [1, 2, 3, 4, 5]}
    trials = _sweep(options, **grid, trials=options.trials or 10).trials()
    models, starts = [trial.model for trial in trials], [trial.seed for trial in trials]
    lyapunov_rate(LORENZ)  # both need it, and it is cached
    ours, batched = _timed(lambda: pcu.prediction_time(models, LORENZ, seed=starts))
    theirs, looped = _timed(lambda: looped_prediction_times(models, LORENZ, starts))
    print(
        f"{len(models)} models: {batched:.1f} s as a batch, {looped:.1f} s with solve_ivp, "
        f"{looped / batched:.1f} times faster; medians {np.median(ours):.1f} and "
        f"{np.median(theirs):.1f} Lyapunov times"
    )


if __name__ == "__main__":
    main(batch, race, scoring)
