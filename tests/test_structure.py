import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "data",
    "terms",
    "dynamics",
    "problems",
    "training",
    "model",
    "discovery",
    "experiments",
    "cells",
    "plots",
    "widgets",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_above_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (ROOT / "pcutools" / layer).glob("*.py"):
        tree = ast.parse(path.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("pcutools."):
                used = node.module.split(".")[1]
                assert used in allowed or (used == "plots" and node not in tree.body), path


def test_importing_loads_nothing_heavy():
    heavy = {"matplotlib", "ipywidgets", "sklearn", "anndata", "sympy"}
    code = f"import sys, pcutools; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("page", ["README.md", "docs/discover.md", "docs/shapes.md"])
def test_examples_print_what_they_say(page, capsys):
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(code, scope)
        printed = capsys.readouterr().out
        for line in re.findall(r"^# (.*)", code, re.MULTILINE):
            assert line in printed
