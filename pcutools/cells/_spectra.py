"""Summaries of eigenvalue spectra, and a test of whether two groups of them differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import mannwhitneyu, permutation_test

from pcutools.cells._trends import ROUNDING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVELS = (np.arange(500) + 0.5) / 500


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues of one Jacobian or of several.

    Attributes
    ----------
    eigenvalues : complex array
        With a row for each Jacobian.
    """

    eigenvalues: np.ndarray

    @property
    def negative_share(self) -> np.ndarray:
        """For each Jacobian, the share of eigenvalues with a negative real part."""
        return (self.eigenvalues.real < -ROUNDING).mean(axis=1)

    @property
    def distributions(self) -> dict[str, np.ndarray]:
        """`negative_share`, and each eigenvalue's phase, magnitude, real and imaginary part.

        Eigenvalues come in conjugate pairs, so phase and imaginary part are given without sign.
        The phase runs from 0 (pure growth) through π/2 (pure oscillation) to π (pure decay).
        """
        values = self.eigenvalues.ravel()
        return {
            "negative_share": self.negative_share,
            "phase": np.abs(np.angle(values)),
            "magnitude": np.abs(values),
            "real": values.real,
            "imaginary": np.abs(values.imag),
        }

    def summary(self) -> pd.DataFrame:
        """Return the mean, spread and quartiles of each of the `distributions`."""
        described = {name: pd.Series(v).describe() for name, v in self.distributions.items()}
        return pd.DataFrame(described).T.drop(columns="count")

    def quantiles(self) -> dict[str, np.ndarray]:
        """Return 500 evenly spaced quantiles of each of the `distributions`."""
        return {name: np.quantile(v, _LEVELS) for name, v in self.distributions.items()}

    def plot(self) -> Figure:
        """Draw the eigenvalues in the complex plane, and each of the `distributions`."""
        from pcutools.plots._cells import plot_spectrum

        return plot_spectrum(self.eigenvalues, self.distributions)

    def __repr__(self) -> str:
        count, size = self.eigenvalues.shape
        return f"Spectrum of {count} × {size} eigenvalues.\n{self.summary().round(3)}"


def compare_spectra(
    first: Sequence[Spectrum | Mapping[str, np.ndarray]],
    second: Sequence[Spectrum | Mapping[str, np.ndarray]],
) -> pd.DataFrame:
    """Test whether spectra lie further apart between two groups of data sets than within them.

    Parameters
    ----------
    first, second : sequence of Spectrum, or of their `Spectrum.quantiles`

    Returns
    -------
    DataFrame
        For each distribution, the mean Wasserstein distance ``between`` and ``within`` the groups,
        and the one-sided Mann-Whitney ``p``. Distances that share a data set are not independent,
        which makes that test optimistic. ``p_permutation`` shuffles the data sets' labels
        instead, and has no such fault.
    """
    if min(len(first), len(second)) < 2:
        raise ValueError("first and second must each hold at least two spectra.")
    quantiles = [s.quantiles() if isinstance(s, Spectrum) else s for s in (*first, *second)]
    members = np.split(np.arange(len(quantiles)), [len(first)])
    rows = {}
    for name in quantiles[0]:
        distances = pdist([entry[name] for entry in quantiles], "cityblock") / len(_LEVELS)

        def split(group: np.ndarray, d: np.ndarray = distances) -> tuple[np.ndarray, np.ndarray]:
            crossing = pdist(np.isin(np.arange(len(quantiles)), group)[:, None], "hamming") > 0
            return d[crossing], d[~crossing]

        between, within = split(members[0])
        shuffled = permutation_test(
            members,
            lambda group, _: split(group)[0].mean(),
            vectorized=False,
            n_resamples=2000,
            alternative="greater",
            random_state=np.random.default_rng(0),
        )
        p = mannwhitneyu(between, within, alternative="greater").pvalue if distances.any() else 1.0
        rows[name] = between.mean(), within.mean(), p, shuffled.pvalue
    return pd.DataFrame(rows, ["between", "within", "p", "p_permutation"]).T.rename_axis("measure")
