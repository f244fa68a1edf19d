import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from public_names import callables, is_record

ROOT = Path(__file__).parents[1]
LAYERS = [
    "data",
    "terms",
    "dynamics",
    "statespace",
    "estimation",
    "search",
    "adam",
    "selection",
    "model",
    "discovery",
    "maps",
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


def test_public_calls_take_at_most_three_positional_parameters():
    counts = {
        name: sum(parameter.kind < inspect.Parameter.VAR_POSITIONAL for parameter in parameters)
        for name, value, parameters in callables()
        if not is_record(value)
    }
    assert counts["pcutools.discover"] == counts["pcutools.Model.plot"] + 1 == 2
    assert {name: count for name, count in counts.items() if count > 3} == {}
