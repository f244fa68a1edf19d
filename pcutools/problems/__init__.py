"""Turns data into one least-squares problem."""

from pcutools.problems._differences import clean_problem
from pcutools.problems._faults import saturated, without_repeats
from pcutools.problems._features import LOG_ZERO, Features
from pcutools.problems._hidden import HiddenStates
from pcutools.problems._noise import fit_variance, surprise
from pcutools.problems._problem import Problem
from pcutools.problems._recording import Recording
from pcutools.problems._resolution import choose_resolution
from pcutools.problems._rows import nearest_pairs, well_spread
from pcutools.problems._rules import Rules
from pcutools.problems._unit_terms import ordered
from pcutools.problems._whitening import Whitening

__all__ = [
    "LOG_ZERO",
    "Features",
    "HiddenStates",
    "Problem",
    "Recording",
    "Rules",
    "Whitening",
    "choose_resolution",
    "clean_problem",
    "fit_variance",
    "nearest_pairs",
    "ordered",
    "saturated",
    "surprise",
    "well_spread",
    "without_repeats",
]
