"""Public recordings to try pcutools on.

``lynx_hare``, ``influenza`` and ``pinene`` are part of the package. The others are downloaded once,
from a fixed commit, and checked against a checksum. If the environment variable ``PCUTOOLS_DATA``
names a folder, they are read from there instead.
"""

from pathlib import Path

import numpy as np

from ._cell_datasets import dyngen, pancreas
from ._downloads import fetch
from ._labels import listing
from ._read import read
from ._trajectories import Trajectories

__all__ = [
    "ball_toss",
    "ball_toss_file",
    "dyngen",
    "influenza",
    "lynx_hare",
    "pancreas",
    "pendulum",
    "pinene",
    "walking",
    "walking_file",
]

_PELTS = {
    "hare": """30.0 47.2 70.2 77.4 36.3 20.6 18.1 21.4 22.0 25.4 27.1
               40.3 57.0 76.6 52.3 19.5 11.2  7.6 14.6 16.2 24.7""",
    "lynx": """ 4.0  6.1  9.8 35.2 59.4 41.7 19.0 13.0  8.3  9.1  7.4
                8.0 12.3 19.5 45.7 51.1 29.7 15.8  9.7 10.1  8.6""",
}
_WALKS = {
    "jacket": "phyphox_mit_jacket",
    "hand": "phyphox_mit_hand",
    "back_pocket": "phyphox_mit_back_pocket_421hz",
    "motionsense_19": "motionsense_wlk7_sub19",
    "motionsense_3": "motionsense_wlk7_sub3",
}


def lynx_hare() -> Trajectories:
    """Return the pelts that the Hudson's Bay Company bought each year from 1900 to 1920.

    Returns
    -------
    Trajectories
        21 samples of ``hare`` and ``lynx``, in thousands, with the year as time.

    Examples
    --------
    >>> lynx_hare()
    Trajectories(21 samples of 'hare', 'lynx'; t from 1900 to 1920 year)
    """
    return Trajectories(
        np.array([counts.split() for counts in _PELTS.values()], float).T,
        np.arange(1900, 1921),
        names=list(_PELTS),
        units={"t": "year", **dict.fromkeys(_PELTS, "1000 pelts")},
    )


def influenza() -> Trajectories:
    """Return the course of an outbreak of influenza in an English boarding school, in 1978.

    From the British Medical Journal of 4 March 1978, as the R package outbreaks has it.

    Returns
    -------
    Trajectories
        14 daily counts of ``I``, the boys in bed, of 763. Day 0 is 22 January.
    """
    in_bed = [3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4]
    return Trajectories(in_bed, np.arange(14), names=["I"], units={"t": "day", "I": "boys"})


def pinene() -> Trajectories:
    """Return the thermal isomerisation of α-pinene at 189.5 °C.

    Measured by Fuguitt and Hawkins (J. Am. Chem. Soc. 69, 1947), as Box, Hunter, MacGregor and
    Erjavec tabulate it (Technometrics 15, 1973). The first row is the pure starting material.

    Returns
    -------
    Trajectories
        9 samples of five species, in per cent by weight, over 36,420 minutes.
    """
    shares = {
        "pinene": [100, 88.35, 76.4, 65.1, 50.4, 37.5, 25.9, 14.0, 4.5],
        "dipentene": [0, 7.3, 15.6, 23.1, 32.9, 42.7, 49.1, 57.4, 63.1],
        "alloocimene": [0, 2.3, 4.5, 5.3, 6.0, 6.0, 5.9, 5.1, 3.8],
        "pyronene": [0, 0.4, 0.7, 1.1, 1.5, 1.9, 2.2, 2.6, 2.9],
        "dimer": [0, 1.75, 2.8, 5.8, 9.3, 12.0, 17.0, 21.0, 25.7],
    }
    return Trajectories(
        np.transpose(list(shares.values())),
        [0, 1230, 3060, 4920, 7800, 10680, 15030, 22620, 36420],
        names=list(shares),
        units={"t": "min", **dict.fromkeys(shares, "%")},
    )


def pendulum() -> Trajectories:
    """Return the free swing of a damped pendulum, recorded at 1000 Hz.

    By Kaheman et al., who prepared it for fitting (dynamicslab/MultiArm-Pendulum, MIT licence).

    Returns
    -------
    Trajectories
        Six consecutive runs of about 9 s. ``theta`` is the angle from rest, up to 1.6 rad, and
        ``omega`` its rate. The authors fit on the first four and validate on the last two.
    """
    from scipy.io import loadmat

    file = loadmat(fetch("classic/pendulum_kaheman.mat"))
    # The file measures the angle from the upright position.
    return Trajectories(
        [run.T - (np.pi, 0.0) for part in ("Y_id", "Y_vad") for run in file[part].flat],
        [times.ravel() for part in ("Time_id", "Time_vad") for times in file[part].flat],
        names=("theta", "omega"),
        units={"t": "s", "theta": "rad", "omega": "rad/s"},
    )


def ball_toss() -> Trajectories:
    """Return the flight of a ball, tracked on a video at 30 frames a second.

    From BMClab's Notes on Scientific Computing for Biomechanics and Motor Control (BMClab/BMC,
    CC BY 4.0).

    Returns
    -------
    Trajectories
        22 samples of the position ``x``, ``y``.
    """
    data = read(ball_toss_file())
    return Trajectories(data, units={"t": "s", "x": "m", "y": "m"})


def ball_toss_file() -> Path:
    """Return the path of the recording of `ball_toss`, as the program Tracker exported it."""
    return fetch("formats/tracker_balltoss.txt")


def walking(recording: str = "jacket") -> Trajectories:
    """Return the acceleration of a phone that a walker carries.

    Parameters
    ----------
    recording : {"jacket", "hand", "back_pocket", "motionsense_19", "motionsense_3"}
        The first three last 60 s and are in m/s^2, with gravity. They are by Katsaros, Li and
        Palucci (brantlii/Phyphox-390, MIT licence). The last two last about 130 s and are in g,
        without gravity. They are from MotionSense, by Malekzadeh, Clegg, Cavallaro and Haddadi
        (IoTDI 2019, MIT licence).

    Returns
    -------
    Trajectories
        The whole recording of ``ax``, ``ay`` and ``az``, with its start and any turns.
    """
    path = walking_file(recording)
    if recording.startswith("motionsense"):
        data = read(path, columns=[f"userAcceleration.{axis}" for axis in "xyz"], dt=1 / 50)
        unit = "g"
    else:
        data, unit = read(path, columns=[f"Acceleration {axis}" for axis in "xyz"]), "m/s^2"
    names = ("ax", "ay", "az")
    return Trajectories(data, names=names, units={"t": "s", **dict.fromkeys(names, unit)})


def walking_file(recording: str = "jacket") -> Path:
    """Return the path of one of the recordings of `walking`, as its authors published it.

    Parameters
    ----------
    recording : {"jacket", "hand", "back_pocket", "motionsense_19", "motionsense_3"}
    """
    if recording not in _WALKS:
        raise ValueError(f"recording is {recording!r}. Choose from {listing(_WALKS)}.")
    return fetch(f"walking/{_WALKS[recording]}.csv")
