"""Skip the notebooks whose data cannot be had."""

import pytest

from pcutools import datasets

WALKS = ("jacket", "hand", "back_pocket", "motionsense_19", "motionsense_3")
NEEDS = {
    "09_walking.ipynb": lambda: [datasets.walking_file(recording) for recording in WALKS],
    "12_beyond_powers.ipynb": datasets.pendulum,
    "13_pancreas.ipynb": datasets.pancreas,
    "17_your_own_model.ipynb": datasets.ball_toss_file,
    "18_unmeasured_states.ipynb": datasets.pendulum,
    "20_constants_by_run.ipynb": datasets.pendulum,
}


def pytest_collection_modifyitems(items):
    for name, fetch in NEEDS.items():
        cells = [item for item in items if item.path.name == name]
        try:
            if cells:
                fetch()
        except OSError as error:
            reason = f"The data can be had neither from PCUTOOLS_DATA nor by download. {error}"
            for cell in cells:
                cell.add_marker(pytest.mark.skip(reason=reason))
