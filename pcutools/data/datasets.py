"""Public recordings to try pcutools on."""

import numpy as np

from ._trajectories import Trajectories

__all__ = ["lynx_hare"]

_HARE = "30.0 47.2 70.2 77.4 36.3 20.6 18.1 21.4 22.0 25.4 27.1 40.3 57.0 76.6 52.3 19.5 11.2 7.6 14.6 16.2 24.7"  # noqa: E501
_LYNX = "4.0 6.1 9.8 35.2 59.4 41.7 19.0 13.0 8.3 9.1 7.4 8.0 12.3 19.5 45.7 51.1 29.7 15.8 9.7 10.1 8.6"  # noqa: E501


def lynx_hare() -> Trajectories:
    """Return the Hudson's Bay Company's hare and lynx pelts, in thousands, from 1900 to 1920."""
    return Trajectories(
        np.array([_HARE.split(), _LYNX.split()], float).T,
        np.arange(1900, 1921),
        names=("hare", "lynx"),
        units={"t": "year", "hare": "1000 pelts", "lynx": "1000 pelts"},
    )
