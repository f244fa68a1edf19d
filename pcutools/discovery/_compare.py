"""Ranking models of the same readings by their evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcutools.model import Model
from pcutools.model._arguments import labelled


def compare(models: Sequence[Model] | Mapping[Any, Model]) -> pd.DataFrame:
    """Rank fitted and discovered models of the same readings, whatever their order and states.

    Parameters
    ----------
    models : list of Model, or mapping from label to Model

    Returns
    -------
    DataFrame
        A row per model, best first. ``parameters`` counts its fitted constants. ``rms`` is its
        error in the data's units, as a geometric mean over the columns. ``score`` is −2 ln of the
        evidence: the likelihood, less a charge for each constant. Lower is better, and a gap of 10
        is decisive. ``weight`` is the model's probability, if one of those listed is right.

    Raises
    ------
    ValueError
        If the models were not fitted to the same readings.

    Examples
    --------
    >>> t = np.linspace(0, 5, 50)
    >>> x = 3 * np.exp(-t) + 0.02 * np.random.default_rng(0).standard_normal(50)
    >>> laws = {"first order": "x' = -k*x", "second order": "x' = -k*x^2"}
    >>> models = {label: pcu.fit(x, text, t, names=["x"]) for label, text in laws.items()}
    >>> pcu.compare(models).index[0]
    'first order'
    """
    by_label = labelled(models)
    rows, first = {}, next(iter(by_label))
    for label, model in by_label.items():
        if not isinstance(model, Model):
            raise TypeError(f"models must hold Models, but {label!r} is a {type(model).__name__}.")
        model._require_dynamics()
        if not (own := model._estimate).fingerprint:
            raise ValueError(
                f"Model {label!r} has no evidence, since it was not fitted to a recording over "
                "time, or was saved without it. Fit it to the data with fit(data, model)."
            )
        if own.fingerprint != by_label[first]._estimate.fingerprint:
            raise ValueError(
                f"Models {first!r} and {label!r} are of different readings, so their evidence "
                "cannot be compared. Fit both to the same columns, runs and times."
            )
        with np.errstate(divide="ignore"):
            rows[label] = own.n_free, float(np.exp(np.log(own.rms).mean())), own.score
    table = pd.DataFrame(rows.values(), list(rows), ["parameters", "rms", "score"])
    odds = np.exp((table.score.min() - table.score) / 2)
    return (
        table.assign(weight=odds / odds.sum())
        .sort_values("score", kind="stable")
        .rename_axis("model")
    )
