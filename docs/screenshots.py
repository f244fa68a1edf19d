"""Run the widget notebooks, and store in each a screenshot where its widget would be.

A widget shows nothing without a kernel, so this is what readers on GitHub see. The explorer's
screenshot is also the README's. It needs chromium on PATH and the test extra.
"""

import base64
import io
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from jupyter_lab import expect, jupyter_lab  # noqa: E402

WIDGET = "application/vnd.jupyter.widget-view+json"


def pose_explorer(widget):
    expect(widget).to_contain_text("Prediction time:")
    widget.get_by_role("button", name="Run sweep").click()
    expect(widget.locator(".pcu-heat button").first).to_be_enabled()
    expect(widget.get_by_role("button", name="Run sweep")).to_be_enabled(timeout=900_000)


def pose_workbench(widget):
    expect(widget.locator("img:visible")).to_have_count(3)


def store(lab, name, pose):
    """Execute a notebook, put the picture in its widget's place, and return the picture."""
    path = ROOT / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    cell, output = next(
        (cell, output)
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if WIDGET in output.get("data", {})
    )
    widget = lab.open(cell.source).locator(".pcu")
    pose(widget)
    lab.page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(widget.screenshot())).convert("RGB")
    buffer = io.BytesIO()
    picture.quantize(method=Image.Quantize.FASTOCTREE).save(buffer, "png", optimize=True)
    del output.data[WIDGET]
    output.data["image/png"] = base64.b64encode(buffer.getvalue()).decode()
    nbformat.write(notebook, path)
    return buffer.getvalue()


if __name__ == "__main__":
    with jupyter_lab({"width": 1366, "height": 1400}, scale=1.5) as lab:
        store(lab, "11_workbench", pose_workbench)
        png = store(lab, "10_sweep_explorer", pose_explorer)
    (ROOT / "docs" / "images" / "sweep-explorer.png").write_bytes(png)
