"""What batching gains, and the search against Adam. Run these on a quiet machine."""

import argparse
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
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
    trials = seeds(options, 64)
    _sweep(options, method=pcu.Adam(steps=150), trials=1)
    together = _fitting(_sweep(options, method="adam", trials=len(trials)))
    apart = sum(_fitting(_sweep(options, method="adam", trials=1, seed=seed)) for seed in trials)
    print(
        f"{len(trials)} Adam trials: {together:.1f} s in one batch, {apart:.1f} s one after "
        f"another, {apart / together:.1f} times faster"
    )


def race(options: argparse.Namespace) -> None:
    """Time the defaults, and the cheapest settings that are exact in 9 of 10 trials."""
    grids = {
        "search": (("search", n_units) for n_units in (3, 16)),
        "adam": itertools.product(
            (pcu.Adam(steps=steps) for steps in (150, 300, 600, 1200, 2400, 8500)), (8, 16, 32)
        ),
    }
    data = LORENZ.sample(3000, derivatives=True, seed=options.seed)
    calls = {}
    for name, grid in grids.items():
        for method, n_units in grid:
            result = _sweep(options, method=method, n_units=n_units, trials=10)
            if (rate := result.summary()["exact"].item()) >= 0.9:
                break
        tuned = {"method": method, "n_units": n_units}
        calls[f"{name}, default"] = lambda name=name: pcu.discover(data, method=name)
        calls[f"{name}, {tuned}, {rate:.0%} exact"] = lambda k=tuned: pcu.discover(data, **k)
    search, tuned_search, adam, tuned_adam = side_by_side(calls).values()
    print(
        f"The search is {adam / search:.0f} times faster with defaults, "
        f"and {tuned_adam / tuned_search:.1f} times with both tuned"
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


def gpu(options: argparse.Namespace) -> None:
    if not torch.cuda.is_available():
        print("1000 Adam trials on a GPU: not run, since torch finds none")
        return
    _sweep(options, method=pcu.Adam(steps=150), trials=2, device="cuda")
    for trials, device in ((20, "cpu"), (1000, "cuda")):
        marks: list[float] = []
        method = pcu.Adam(on_loss=lambda *_, marks=marks: marks.append(time.perf_counter()))
        result = _sweep(options, method=method, trials=trials, device=device)
        print(
            f"{trials} Adam trials on {device}: {marks[-1] - marks[0]:.1f} s of training, "
            f"{_fitting(result):.1f} s with the polish"
        )


if __name__ == "__main__":
    main(batch, race, scoring, gpu)
