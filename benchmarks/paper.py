"""The product-unit paper's rates, Lyapunov exponents and prediction times. Nothing is timed."""

import argparse

import numpy as np
from common import FOUR_SYSTEMS, main, seeds
from paper_loop import looped_prediction_times

import pcutools as pcu


def _rates(options: argparse.Namespace, *, derivatives: bool, methods: list) -> None:
    trials = len(seeds(options, 30))
    for name in FOUR_SYSTEMS:
        result = pcu.sweep(
            getattr(pcu.systems, name)(),
            n_points=3000,
            method=methods,
            derivatives=derivatives,
            trials=trials,
            seed=options.seed,
            progress=False,
        )
        for cell in result.cells:
            models = [trial.model for trial in result.trials(cell) if trial.model is not None]
            scores = [pcu.score(m, result.system, protocol=cell.protocol) for m in models]
            misses = [m for m, s in zip(models, scores, strict=True) if not s.exact]
            print(
                f"{name}, {cell.method}: {len(models) - len(misses)} of {trials} exact; "
                f"{sum(m.status == 'found' for m in misses)} of the others claim to be found",
                flush=True,
            )
            if options.verbose:
                print(*misses, sep="\n\n")


def rates(options: argparse.Namespace) -> None:
    """3000 points with their derivatives."""
    _rates(options, derivatives=True, methods=["adam", pcu.Adam(polish=False), "search"])


def trajectories(options: argparse.Namespace) -> None:
    """3000 clean points, whose derivatives are estimated."""
    _rates(options, derivatives=False, methods=["adam", pcu.Adam(polish=False), "search"])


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
        method=["search", "adam", pcu.Adam(polish=False)],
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
    main(rates, trajectories, lyapunov, prediction)
