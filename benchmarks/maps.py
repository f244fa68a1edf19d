"""Delay maps with the default call: walking, exact maps, the laser and driven systems."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from common import data_file, main, seeds

import pcutools as pcu
from pcutools.experiments.baselines import (
    error_over_range,
    periodic,
    ridge_autoregression,
    training_mean,
)
from pcutools.terms import Power, Term

RATE, CUTOFF, TRAINING, AHEAD = 50, 10, 3, 9
# Where 40 steady seconds start, model-labelled from plots.
STEADY = {"jacket": 19, "hand": 20, "back_pocket": 10, "motionsense_19": 8, "motionsense_3": 39}
# Stretches that played no part in the choice of the method's constants.
UNSEEN = {"motionsense_19": 80, "motionsense_3": 84}
BASELINES = {
    "training mean": training_mean,
    "ridge autoregression": ridge_autoregression,
    "periodic": partial(periodic, periods=np.arange(40, 70, 0.1)),
}


def windows(name: str, start: float, count: int) -> Iterator[tuple[pcu.Trajectories, np.ndarray]]:
    """Training data, cropped before it is filtered, and the samples that follow it."""
    raw = pcu.datasets.walking(name)
    filtered = raw.low_pass(CUTOFF)
    for first in start + np.linspace(0, 40 - TRAINING - AHEAD, count):
        training = raw.crop(first, first + TRAINING).low_pass(CUTOFF).resample(rate=RATE)
        whole = np.asarray(filtered.crop(first, first + TRAINING + AHEAD + 1).resample(rate=RATE))
        yield training, whole[len(training) :][: AHEAD * RATE]


def _walks(starts: dict[str, int], options: Namespace) -> None:
    """Medians over the windows, but for the coverage, which is the share of all samples."""
    columns = ["forecast", "a member", *BASELINES, "spread", "in the last third", "90% band"]
    print("| recording |", " | ".join(columns), "| bounded |")
    for name, start in starts.items():
        errors, bounded, spreads, covered = [], [], [], []
        for training, truth in windows(name, start, options.trials or 29):
            x, steps = np.asarray(training), len(truth)
            model = pcu.discover_map(training, seed=options.seed)
            forecast = model.forecast(training, steps)
            members = forecast.members
            errors.append(
                [
                    error_over_range(forecast, truth),
                    np.mean([error_over_range(member, truth) for member in members]),
                    *(error_over_range(rival(x, steps), truth) for rival in BASELINES.values()),
                ]
            )
            far = np.asarray(model.forecast(training, 10 * len(x)))
            bounded.append(
                (abs(far - (x.max(axis=0) + x.min(axis=0)) / 2) <= np.ptp(x, axis=0)).all()
            )
            spreads.append(
                [
                    np.mean(members[:, -last:].std(axis=1) / truth[-last:].std(axis=0))
                    for last in (steps, steps // 3)
                ]
            )
            lower, upper = forecast.band(0.9)
            covered.append(((lower <= truth) & (truth <= upper)).mean())
        cells = [
            *(f"{value:.1f}" for value in np.median(errors, axis=0)),
            *(f"{value:.2f}" for value in np.median(spreads, axis=0)),
            f"{np.mean(covered):.0%}",
            f"{sum(bounded)} of {len(bounded)}",
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def walking(options: Namespace) -> None:
    _walks(STEADY, options)


def walking_unseen(options: Namespace) -> None:
    _walks(UNSEEN, options)


def hindsight(options: Namespace) -> None:
    """What a steady rhythm could score if its period were known: the error that drift leaves."""
    for name, start in STEADY.items():
        errors = [
            min(
                error_over_range(periodic(np.asarray(x), len(truth), periods=[p]), truth)
                for p in np.arange(45, 66, 0.05)
            )
            for x, truth in windows(name, start, options.trials or 29)
        ]
        print(f"{name}, with the period chosen on the test span: {np.median(errors):.1f}")


def _sum(*terms: tuple[float, dict[int, float]]) -> list[Term]:
    return [Term(c, tuple(Power(j, w) for j, w in powers.items())) for c, powers in terms]


LOGISTIC = pcu.DelayMap([_sum((3.9, {0: 1}), (-3.9, {0: 2}))], ["x"])
FRACTIONAL = pcu.DelayMap([_sum((3.1, {0: 0.9}), (-2.9, {0: 2.2}))], ["x"])
HENON = pcu.DelayMap([_sum((1, {}), (1, {1: 1}), (-1.4, {0: 2})), _sum((0.3, {0: 1}))], ["x", "y"])
HENON_X = pcu.DelayMap([_sum((1, {}), (0.3, {1: 1}), (-1.4, {0: 2}))], ["x"], lags=[1, 2])
FAR_LAG = pcu.DelayMap([_sum((0.3, {0: 1}), (2.7, {1: 1}), (-2.7, {1: 2}))], ["x"], lags=[1, 230])


def _exact(label: str, truth: pcu.DelayMap, orbit: Callable, trials: range, **settings) -> None:
    exact = 0
    for seed in trials:
        model = pcu.discover_map(orbit(seed), names=truth.names, seed=seed, **settings)
        exact += model.lags == truth.lags and pcu.score(model, truth, protocol="derivatives").exact
    print(f"{label}: {exact} of {len(trials)} exact", flush=True)


def _orbit(truth: pcu.DelayMap, seed: int, steps: int = 500) -> np.ndarray:
    start = np.random.default_rng(seed).uniform(0.05, 0.25, (truth.memory, len(truth.names)))
    return np.asarray(truth.forecast(start, steps))


def _four_maps(trials: range, **settings) -> None:
    for label, truth in {"logistic": LOGISTIC, "fractional": FRACTIONAL, "Hénon": HENON}.items():
        _exact(label, truth, lambda seed, truth=truth: _orbit(truth, seed), trials, **settings)
    _exact("Hénon from x alone", HENON_X, lambda s: _orbit(HENON, s)[:, 0], trials, **settings)


def exact(options: Namespace) -> None:
    _four_maps(trials := seeds(options, 20))
    _exact("a lag of 230 among 300", FAR_LAG, lambda s: _orbit(FAR_LAG, s, 2000), trials, lags=300)


def adam(options: Namespace) -> None:
    _four_maps(seeds(options, 5), method="adam")


def _laser(x: np.ndarray, start: int, seed: int) -> tuple[float, float]:
    training, truth = x[start : start + 1000], x[start + 1000 : start + 1100]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        forecast = np.asarray(pcu.discover_map(training, seed=seed).forecast(training, 100))
    # A forecast that blew up ranks last.
    forecasts = np.nan_to_num(forecast, nan=np.inf), ridge_autoregression(training, 100)
    ours, ridge = (np.mean((f - truth) ** 2) / truth.var() for f in forecasts)
    print(f"  from sample {start}, seed {seed}: NMSE {ours:.3f}; ridge {ridge:.3f}", flush=True)
    return ours, ridge


def _lasers(label: str, trials: list[tuple[int, int]]) -> None:
    x = np.load(data_file("classic/santafe_laser.npy")).astype(float).reshape(-1, 1)
    ours, ridge = np.array([_laser(x, start, seed) for start, seed in trials]).T
    print(
        f"{label}: median NMSE {np.median(ours):.3f}, against {np.median(ridge):.3f} for ridge "
        f"autoregression; better in {(ours < ridge).sum()} of {len(ours)}"
    )


def laser(options: Namespace) -> None:
    _lasers("Laser, the competition's split", [(0, seed) for seed in seeds(options, 5)])


def laser_windows(options: Namespace) -> None:
    _lasers("Laser, later windows", [(start, options.seed) for start in range(1100, 9000, 1100)])


def laser_starts(options: Namespace) -> None:
    """One forecast says little, so each fit forecasts from all over the rest of the recording."""
    x, errors = np.load(data_file("classic/santafe_laser.npy")).astype(float).reshape(-1, 1), []
    for seed, first in zip(seeds(options, 6), range(750, 9000, 1500), strict=False):
        model = pcu.discover_map(x[first : first + 1500], seed=seed)
        starts = np.arange(300, len(x) - 100, 23)
        starts = starts[(starts < first - 100) | (starts > first + 1600), None]
        forecasts = model.run(x[starts + np.arange(-100, 0)], np.zeros((1, 100, 0)))
        errors.append(np.mean((forecasts - x[starts + np.arange(100)]) ** 2, axis=(1, 2)) / x.var())
    quartiles = np.quantile(np.nan_to_num(np.concatenate(errors), nan=1e9), [0.25, 0.5, 0.75])
    print(f"Laser, {len(errors)} fits to 1500 samples: quartiles of the NMSE {quartiles.round(3)}")


def _free_run(label: str, training: np.ndarray, test: np.ndarray, seed: int) -> None:
    """Rows are the output and the input. The run starts from the test's first samples."""
    model = pcu.discover_map(training, names=["y", "u"], inputs=["u"], seed=seed)
    history, (truth, inputs) = test[: model.memory], test[model.memory :].T
    forecast = model.forecast(history, len(truth), inputs=inputs)
    errors = (np.sqrt(np.mean((f - truth) ** 2)) for f in (forecast[:, 0], training[:, 0].mean()))
    print(
        "{}: {:.3g} V RMS, against {:.3g} V for the mean;".format(label, *errors),
        f"{model.n_terms} terms, from the first {model.memory} samples",
        flush=True,
    )


def driven(options: Namespace) -> None:
    tanks = pd.read_csv(data_file("classic/cascaded_tanks.csv"))
    runs = (tanks[[f"y{part}", f"u{part}"]].to_numpy() for part in ("Est", "Val"))
    _free_run("Cascaded tanks", *runs, options.seed)
    box = pd.read_csv(data_file("classic/silverbox_excerpt.csv"))[["V2", "V1"]].to_numpy()
    _free_run("Silverbox, the second half from the first", *np.split(box, 2), options.seed)


if __name__ == "__main__":
    main(
        walking, walking_unseen, hindsight, exact, adam, laser, laser_windows, laser_starts, driven
    )
