import os
import subprocess
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
PYPI_NAMES = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}


def test_the_conda_environment_agrees_with_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    entries = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    listed = set()
    for entry in entries:
        name, relation, version = entry.partition(">=")
        listed.add(PYPI_NAMES.get(name, name) + relation + version)
    extras = project["optional-dependencies"]
    required = {*project["dependencies"], *extras["lab"]}
    assert required <= listed
    assert listed - required - set(extras["test"]) == {"python=3.12", "pip"}


def test_binder_builds_the_same_environment():
    binder = ROOT / "binder"
    assert (binder / "environment.yml").read_text() == (ROOT / "environment.yml").read_text()
    assert not (ROOT / ".binder").exists()


def test_binder_starts_its_command_on_one_thread():
    command = [ROOT / "binder" / "start", "printenv", "OMP_NUM_THREADS"]
    assert subprocess.run(command, env={"PATH": os.defpath}, capture_output=True).stdout == b"1\n"
