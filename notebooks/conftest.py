"""Skip the notebook whose recordings cannot be had."""

import pytest

from pcutools import datasets

WALKS = ("jacket", "hand", "back_pocket", "motionsense_19", "motionsense_3")


def pytest_collection_modifyitems(items):
    cells = [item for item in items if item.path.name == "09_walking.ipynb"]
    try:
        for recording in WALKS if cells else ():
            datasets.walking_file(recording)
    except OSError as error:
        reason = f"The recordings can be had neither from PCUTOOLS_DATA nor by download. {error}"
        for cell in cells:
            cell.add_marker(pytest.mark.skip(reason=reason))
