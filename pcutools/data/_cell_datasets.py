"""Public single-cell data, as AnnData. These need the ``cells`` extra."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._downloads import RECORDINGS, Recording, fetch

if TYPE_CHECKING:
    from anndata import AnnData

_DYNGEN = {
    "linear": {
        "cell_info.csv": "c8e09716660fc14c56722236669ec6f3fa793dd19333ae8e209210ca2bc27c29",
        "feature_info.csv": "9827add24428f1c0f017d7501954b9fdae1e740ee3cbe292be6d662a4481d422",
        "feature_network.csv": "e4fb258c9cdace833b930d988987c2ea02564b29c0e9279d3e70bf77ce2c0bfc",
        "genes.txt": "06bb5019d8afe6ec3fe4689a4e7b215231eb7cc7afb7bde037e75d8b96bdaf83",
        "spliced.mtx": "b7c3856ad9482fc2506cb3030c98777ab589b3d1ea007030fd530e4ee3d9efdc",
        "unspliced.mtx": "dade4f617082d3548be9ecef4c4916914a95baa823e36771ff43dbb112c3db56",
    },
    "cycle": {
        "cell_info.csv": "43f8327dcfc00efeed22d87d0b4fd0d0e7616a64e274baae51948275f52e7939",
        "feature_info.csv": "59e47af9c93e2cd0012714f24b42831692931ba2ac2a1b9a46f8d67d213ea1aa",
        "feature_network.csv": "e5157252927664b0863dbf1bf3ccb4d3e471e7d2491f751dedf786403556e237",
        "genes.txt": "adc7ac413796b7b2d73a1aa223ae666cdfccf3625eb95958a11514d4173a5ab9",
        "spliced.mtx": "798e945d2790e1c22ddb79dcd7c61254eb6c1cbfd5f8a7288b476c602d65fb58",
        "unspliced.mtx": "d2c959082bcc62212ddae8d2726d483f2d7d0a27002890012f49ba9c078c4f34",
    },
}
RECORDINGS.update(
    {
        f"cells/dyngen/{backbone}/{name}": Recording(
            "Bernaljp/scHopfield",
            "20efaf4705f412ac06fae9c9dd6282f50e24dd23",
            f"reproducibility/data/dyngen/{backbone}/{name}",
            sha256,
        )
        for backbone, files in _DYNGEN.items()
        for name, sha256 in files.items()
    }
)
RECORDINGS["cells/pancreas.rda"] = Recording(
    "JEFworks-Lab/veloviz",
    "80e12d498c54e3c3adfe3cffdc9f34af04d51041",
    "data/pancreas.rda",
    "693ab462357559ed61be3775748d7ad18bdbff6a21745a0fb3d376994657febb",
)


def require(*packages: str) -> None:
    """Say how to install the ``cells`` extra if any of its packages is missing."""
    if missing := [name for name in packages if find_spec(name) is None]:
        raise ImportError(
            f"Single-cell data needs {', '.join(missing)}. In the pcutools folder, run: "
            'pip install ".[cells]"'
        )


def annotated(
    spliced: Any,
    unspliced: Any,
    genes: Sequence[str],
    *,
    obs: Mapping[str, Any],
    var: Mapping[str, Any] | None = None,
    cells: Sequence[str] | None = None,
    network: np.ndarray | None = None,
) -> AnnData:
    """Assemble an AnnData from copies of (cells, genes) matrices."""
    from anndata import AnnData

    names = [f"cell{i + 1}" for i in range(spliced.shape[0])] if cells is None else cells
    # Before 0.13, anndata does not write pandas' own string type by default.
    return AnnData(
        spliced.copy(),
        pd.DataFrame(obs, pd.Index(names, object), copy=True),
        pd.DataFrame(var, pd.Index(genes, object), copy=True),
        layers={"spliced": spliced.copy(), "unspliced": unspliced.copy()},
        varp=None if network is None else {"true_network": network.copy()},
    )


def dyngen(backbone: str = "linear") -> AnnData:
    """Return counts that dyngen simulated from a known network: 500 cells × 110 genes.

    From the reproducibility data of scHopfield (Bernaljp/scHopfield, MIT licence).

    Parameters
    ----------
    backbone : {"linear", "cycle"}

    Returns
    -------
    AnnData
        With the layers ``spliced`` and ``unspliced``, ``obs["sim_time"]``, ``var["is_tf"]`` and
        the signed network in ``varp["true_network"]``, rows being targets.
    """
    from scipy.io import mmread

    require("anndata")
    if backbone not in tuple(_DYNGEN):
        raise ValueError(f"backbone is {backbone!r}. Choose from 'linear', 'cycle'.")
    paths = {name: fetch(f"cells/dyngen/{backbone}/{name}") for name in _DYNGEN[backbone]}
    genes = pd.Index(paths["genes.txt"].read_text("utf-8").split())
    edges, cells = pd.read_csv(paths["feature_network.csv"]), pd.read_csv(paths["cell_info.csv"])
    network = np.zeros((len(genes), len(genes)))
    network[genes.get_indexer(edges["to"]), genes.get_indexer(edges["from"])] = edges["effect"]
    features = pd.read_csv(paths["feature_info.csv"], index_col="feature_id").loc[genes]
    return annotated(
        mmread(paths["spliced.mtx"], spmatrix=False).toarray().astype(np.float32),
        mmread(paths["unspliced.mtx"], spmatrix=False).toarray().astype(np.float32),
        genes.tolist(),
        obs={"sim_time": cells["sim_time"].to_numpy()},
        var={"is_tf": features["is_tf"].to_numpy()},
        cells=cells["cell_id"].tolist(),
        network=network,
    )


def pancreas() -> AnnData:
    """Return raw counts of the developing mouse pancreas: 739 cells × 7192 genes.

    Measured by Bastidas-Ponce et al. (2019, GEO GSE132188). This subset comes from VeloViz
    (JEFworks-Lab/veloviz, GPL-3), and lacks Neurog3, Fev, Arx, Ins1 and Sst.

    Returns
    -------
    AnnData
        With the sparse layers ``spliced`` and ``unspliced``, and cell types in ``obs["clusters"]``.
    """
    require("anndata", "rdata")
    import rdata
    from scipy.sparse import csr_matrix

    file = rdata.read_rda(fetch("cells/pancreas.rda"))["pancreas"]
    genes, cells = (file["spliced"][axis].values.tolist() for axis in file["spliced"].dims)
    types = file["clusters"]
    return annotated(
        csr_matrix(file["spliced"].values.T, dtype=np.float32),
        csr_matrix(file["unspliced"].values.T, dtype=np.float32),
        genes,
        obs={"clusters": pd.Categorical.from_codes(types.codes, types.categories.astype(object))},
        cells=cells,
    )
