"""The product-unit paper's rates, Lyapunov exponents and prediction times. Nothing is timed."""

import argparse

import numpy as np
from common import FOUR_SYSTEMS, main, seeds
from paper_loop import looped_prediction_times
from paper_systems import chaotic_systems

import pcutools as pcu

UNPOLISHED = pcu.Adam(polish=False)
# Nothing is learned at this rate, so what this finds is the work of the polish.
UNTRAINED = pcu.Adam(steps=150, learning_rate=1e-12)
METHODS = [UNPOLISHED, "adam", UNTRAINED, "search"]
PAPERS = {name: getattr(pcu.systems, name)() for name in FOUR_SYSTEMS}


def _rates(
    options: argparse.Namespace,
    systems: dict[str, pcu.System],
    methods: list,
    *,
    given: bool = True,
) -> None:
    """Print the exact trials, and in brackets the others that claim to be found."""
    trials = len(seeds(options, 30))
    print(f"| exact, of {trials} |", " | ".join(map(str, methods)), "|")
    for name, system in systems.items():
        result = pcu.sweep(
            system,
            n_points=3000,
            method=methods,
            derivatives=given,
            trials=trials,
            seed=options.seed,
            progress=False,
        )
        row = []
        for cell in result.cells:
            models = [trial.model for trial in result.trials(cell) if trial.model is not None]
            misses = [m for m in models if not pcu.score(m, system, protocol=cell.protocol).exact]
            wrong = sum(model.status == "found" for model in misses)
            row.append(f"{len(models) - len(misses)}" + f" ({wrong})" * bool(wrong))
            if options.verbose:
                print(*misses, sep="\n\n")
        print(f"| {name} |", " | ".join(row), "|", flush=True)


def rates(options: argparse.Namespace) -> None:
    """3000 points with their derivatives."""
    _rates(options, PAPERS, METHODS)


def one_start(options: argparse.Namespace) -> None:
    """The same with one random start, and no second for the equations that do not fit."""
    _rates(options, PAPERS, [pcu.Adam(polish=False, steps=UNPOLISHED.steps // 2)])


def other_systems(options: argparse.Namespace) -> None:
    """Adam alone, on systems that played no part in the choice of Adam's settings."""
    _rates(options, chaotic_systems(), [UNPOLISHED])


def trajectories(options: argparse.Namespace) -> None:
    """3000 clean points, whose derivatives are estimated."""
    _rates(options, PAPERS, METHODS, given=False)


def lyapunov(options: argparse.Namespace) -> None:
    for name, published in (("lorenz63", 0.906), ("lorenz84", 0.167)):
        system = getattr(pcu.systems, name)()
        for seed in seeds(options, 5):
            model = pcu.discover(system.sample(3000, derivatives=True, seed=seed))
            spectrum = model.lyapunov_spectrum()
            largest = spectrum.exponents[0]
            print(
                f"{name}, seed {seed}: {largest:.4f} ± {spectrum.stderr[0]:.4f}, "
                f"{largest / published - 1:+.1%} from {published}",
                flush=True,
            )


def prediction(options: argparse.Namespace) -> None:
    system, starts = pcu.systems.lorenz63(), seeds(options, 30)
    result = pcu.sweep(
        system,
        method=[UNPOLISHED, "adam", "search"],
        derivatives=True,
        trials=len(starts),
        seed=options.seed,
        progress=False,
    )
    groups = {cell.method: [t.model for t in result.trials(cell)] for cell in result.cells}
    for label, models in {**groups, "true equations": [system.truth] * len(starts)}.items():
        batched = np.median(pcu.prediction_time(models, system, seed=starts))
        looped = np.median(looped_prediction_times(models, system, starts))
        print(f"{label}: median {batched:.1f} Lyapunov times; with solve_ivp {looped:.1f}")


if __name__ == "__main__":
    main(rates, one_start, other_systems, trajectories, lyapunov, prediction)
