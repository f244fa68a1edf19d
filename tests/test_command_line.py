import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pcutools
from pcutools.__main__ import main

T = np.arange(400) * 0.02


@pytest.fixture
def save(tmp_path):
    def write(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "run.csv", index=False)
        return str(tmp_path / "run.csv")

    return write


def test_the_command_prints_the_model_whatever_the_code_page(save):
    path = save(t=T, θ=np.exp(-0.5 * T))
    command = [sys.executable, "-m", "pcutools", path]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(command, env=windows, encoding="utf-8")
    assert printed == f"{pcutools.discover(path)}\n"


def test_options_reach_read_and_discover(save, capsys):
    # x'' = -4 x + 3 u
    path = save(x=np.cos(2 * T) + np.sin(T), u=np.sin(T), spare=T**2)
    arguments = [path, "--dt", "0.02", "--columns", "0", "--inputs", "u", "--order", "2", "--latex"]
    assert main(arguments) == 0
    data = pcutools.read(path, dt=0.02, columns=["x", "u"])
    assert (
        capsys.readouterr().out == pcutools.discover(data, inputs=["u"], order=2).to_latex() + "\n"
    )


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({"x": T}, [], "with --time, or give the step with --dt"),
        ({"k": list("aabb"), "t": [0, 1, 0, 1], "x": T[:4]}, [], "--group 'k'"),
        ({"t": T, "x": T}, ["--columns", "y"], "run.csv: columns: there is no column 'y'"),
        ({"t": T, "x": T}, ["missing.csv"], "missing.csv"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(save, capsys, columns, arguments, message):
    assert main([save(**columns), *arguments]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("error: ")
    assert printed.err.count("\n") == 1
    assert message in printed.err
