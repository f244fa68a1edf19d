import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]


def test_the_conda_environment_agrees_with_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    entries = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    python = (ROOT / ".python-version").read_text().strip()
    (torch,) = (entry for entry in project["dependencies"] if entry.startswith("torch"))
    assert entries == [f"python={python}", "pip", torch.replace("torch", "pytorch-cpu")]
    assert project["requires-python"] == f">={python}"


def test_binder_builds_the_same_environment():
    binder = ROOT / "binder"
    assert (binder / "environment.yml").read_text() == (ROOT / "environment.yml").read_text()
    assert not (binder / "environment.yml").is_symlink()  # Windows checks a link out as text
    assert not (ROOT / ".binder").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_binder_starts_its_command_on_one_thread():
    command = [ROOT / "binder" / "start", "printenv", "OMP_NUM_THREADS"]
    assert subprocess.run(command, env={"PATH": os.defpath}, capture_output=True).stdout == b"1\n"


@pytest.mark.parametrize(
    ("platform", "python", "packages"),
    [
        ("win32", "Scripts/python.exe", "Lib/site-packages"),
        ("linux", "bin/python", "lib/python3.14/site-packages"),
    ],
)
def test_a_task_installs_once_and_keeps_the_users_torch(
    platform, python, packages, tmp_path, monkeypatch
):
    for name in ("tasks.py", "pyproject.toml"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    python = tmp_path.resolve() / ".venv" / python
    for folder in (python, tmp_path / ".venv" / packages / "torch"):
        folder.mkdir(parents=True)
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: commands.append(command))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        demo = runpy.run_path(str(tmp_path / "tasks.py"))["demo"]
    demo("my file.csv")
    demo("my file.csv")
    job = [python, "-m", "pcutools", "my file.csv"]
    assert commands == [[python, "-m", "pip", "install", "-e", "."], job, job]
