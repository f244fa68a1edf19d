"""Where the public recordings come from, and how they get onto this computer."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

HOST = "https://raw.githubusercontent.com"


class Recording(NamedTuple):
    """A file in a public repository, pinned to a commit and a checksum."""

    repository: str
    commit: str
    path: str
    sha256: str


_PHYPHOX = ("brantlii/Phyphox-390", "241f26e906684643070475d3ec53caa2f31aaada")
_MOTIONSENSE = ("akiroussama/PrivIMU", "ef09a59f416dcda31b0263e79ddcef7593ef3e84")

RECORDINGS = {
    "classic/pendulum_kaheman.mat": Recording(
        "dynamicslab/MultiArm-Pendulum",
        "e99a7e13fe2adc8fc647321a156b6cb59a48a698",
        "ParameterEstimation/SinglePendulum/SinglePendulumDataForParameterEstimation.mat",
        "f3b8cdda4a6e86405ec37ff32b98be76fd37806a609cba7870628c1e40377a98",
    ),
    "formats/tracker_balltoss.txt": Recording(
        "BMClab/BMC",
        "fa66686132feea98ada3048cc83287d1cf60ba9d",
        "data/balltoss.txt",
        "a0f522d9a5a1567248ac71e21095435afe9c32e3c16bb9cb949380ec093be604",
    ),
    "walking/phyphox_mit_jacket.csv": Recording(
        *_PHYPHOX,
        "test_dir/sophia/walking_jacket_snow_sophia.csv",
        "24dd23c6afc7ce3bbac786bbeb8a663bda0e598c3c7891096fc011bb9138f7a3",
    ),
    "walking/phyphox_mit_hand.csv": Recording(
        *_PHYPHOX,
        "test_dir/sophia/walking_hand_sophia.csv",
        "bdb591eedab476a5604f2195768d50a0de654b51db7bb27b704f6b4ee8163294",
    ),
    "walking/phyphox_mit_back_pocket_421hz.csv": Recording(
        *_PHYPHOX,
        "test_dir/chris/walking_back_pocket_chris.csv",
        "dfd3ca96853f72b374f787645881ce4de4978601a75fbc67ef3542750c800bb2",
    ),
    "walking/motionsense_wlk7_sub19.csv": Recording(
        *_MOTIONSENSE,
        "examples/wlk_7/sub_19.csv",
        "984a30ff6b88c3cdd0c6120019e9ae70abec4d22e82a0d1bc649e955fc1c0219",
    ),
    "walking/motionsense_wlk7_sub3.csv": Recording(
        *_MOTIONSENSE,
        "examples/wlk_7/sub_3.csv",
        "86182dcb661881d983982542453eb4844dfd615bd42fb891487e33abf14bbda1",
    ),
}


def fetch(name: str) -> Path:
    """Return a recording's path: under ``PCUTOOLS_DATA`` if set, else downloaded once."""
    import pooch

    recording = RECORDINGS[name]
    url = f"{HOST}/{recording.repository}/{recording.commit}/{quote(recording.path)}"
    if folder := os.environ.get("PCUTOOLS_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise FileNotFoundError(
                f"PCUTOOLS_DATA is set, but {path} is not there. Save {url} under that name, or "
                "unset PCUTOOLS_DATA to download it."
            )
        if pooch.file_hash(str(path)) != recording.sha256:
            raise ValueError(f"{path} differs from the published file. Replace it with {url}.")
        return path
    cache = Path(pooch.os_cache("pcutools")) / name
    try:
        return Path(pooch.retrieve(url, recording.sha256, fname=cache.name, path=cache.parent))
    except OSError as error:
        raise OSError(
            f"Could not download {url} ({type(error).__name__}). Without a connection, save it as "
            f"{name} in a folder and set PCUTOOLS_DATA to that folder."
        ) from error
