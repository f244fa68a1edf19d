"""Take the manual's screenshots in JupyterLab. It needs chromium on PATH and the test extra.

``readme`` makes the README's picture. ``widgets`` runs the widget notebooks, and stores in each a
screenshot where its widget would be: a widget shows nothing without a kernel, so this is what
readers on GitHub see. The manual has the same screenshots, and one of each in the dark theme.
"""

import argparse
import base64
import io
import sys
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import Locator

import pcutools as pcu

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from jupyter_lab import Lab, expect, jupyter_lab  # noqa: E402

WIDGET = "application/vnd.jupyter.widget-view+json"
IMAGES = ROOT / "docs" / "images"


def compressed(png: bytes) -> bytes:
    picture, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.quantize(method=Image.Quantize.FASTOCTREE).save(buffer, "png", optimize=True)
    return buffer.getvalue()


def pose_explorer(widget: Locator) -> None:
    expect(widget).to_contain_text("Prediction time:")
    widget.get_by_role("button", name="Run sweep").click()
    expect(widget.locator(".pcu-heat button").first).to_be_enabled()
    expect(widget.get_by_role("button", name="Run sweep")).to_be_enabled(timeout=900_000)


def pose_workbench(widget: Locator) -> None:
    expect(widget.locator(".pcu-ranking")).to_contain_text("Discovered")
    expect(widget.locator("img:visible")).to_have_count(4)


def store(lab: Lab, name: str, pose: Callable[[Locator], None], image: str) -> None:
    """Execute a notebook, and put a picture in its widget's place and into the manual."""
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
    for theme, suffix in (("Dark", "-dark"), ("Light", "")):
        lab.theme(theme)
        png = compressed(widget.screenshot(animations="disabled"))
        (IMAGES / f"{image}{suffix}.png").write_bytes(png)
    del output.data[WIDGET]
    output.data["image/png"] = base64.b64encode(png).decode()
    nbformat.write(notebook, path)


def widgets() -> None:
    with jupyter_lab({"width": 1366, "height": 3000}, scale=1.25) as lab:
        store(lab, "11_workbench", pose_workbench, "workbench")
        store(lab, "10_sweep_explorer", pose_explorer, "sweep-explorer")


def readme() -> None:
    with jupyter_lab({"width": 1180, "height": 1400}, scale=1.5) as lab:
        pelts = pcu.datasets.lynx_hare().to_frame().rename(columns={"t": "year"})
        pelts.to_csv(lab.folder / "pelts.csv", index=False)
        equations = lab.open('import pcutools as pcu\nmodel = pcu.discover("pelts.csv")\nmodel')
        expect(equations.locator("mjx-container").first).to_be_visible()
        expect(lab.run("model.plot()").locator("img")).to_be_visible()
        lab.run("")  # takes the selection's frame out of the picture
        lab.page.mouse.move(0, 0)
        cells = lab.page.locator(".jp-Notebook:visible .jp-Cell")
        first, last = (cells.nth(index).bounding_box() for index in (1, 2))
        clip = {**first, "height": last["y"] + last["height"] - first["y"] - 4}
        (IMAGES / "notebook.png").write_bytes(compressed(lab.page.screenshot(clip=clip)))


if __name__ == "__main__":
    pictures = {"readme": readme, "widgets": widgets}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", choices=pictures)
    pictures[parser.parse_args().pictures]()
