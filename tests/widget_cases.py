"""Systems and steps that the widgets' tests share."""

import os
import threading
from pathlib import Path

import pytest
import sympy

import pcutools as pcu

PATIENCE = 300
x, v, u, t = sympy.symbols("x v u t")
SPRING = pcu.System({x: v, v: -x - 0.25 * v}, dt=0.05)
FORCED = pcu.System({x: v, v: -x - 0.25 * v + u}, inputs={u: sympy.cos(1.7 * t)}, dt=0.05)


def reproduced(code):
    """The names that `code` defines when it starts with none."""
    exec(code, scope := {})
    return scope


def fitted(widget):
    """Wait for the equations only, and leave out the figures that would follow."""
    ready = threading.Event()
    widget.observe(lambda change: change.new and ready.set(), "model")
    assert widget.model or ready.wait(PATIENCE), widget.message.text
    widget.close()
    return widget.model


def public_file(name):
    path = Path(os.environ.get("PCUTOOLS_DATA", "absent"), name)
    if not path.exists():
        pytest.skip(f"PCUTOOLS_DATA does not hold {name}")
    return path
