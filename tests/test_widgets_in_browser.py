"""The widgets in real JupyterLab. Every wait is for a condition, never for a time."""

import re

import pandas as pd
import pytest
from jupyter_lab import CHROMIUM, expect, jupyter_lab, slide

import pcutools as pcu

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def session():
    with jupyter_lab() as lab:
        lab.open("import pcutools as pcu")
        yield lab


@pytest.fixture
def lab(session):
    yield session
    session.run("widget.close()")


def show(lab, source):
    widget = lab.run(f"widget = pcu.widgets.{source}\nwidget").locator(".pcu")
    expect(widget).to_be_visible()
    return widget


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def typeset(widget, kind):
    return widget.locator(f".pcu-{kind} > mjx-container")


def copied(widget, name, expected):
    """Copy until the clipboard holds `expected`, since an option takes a moment to arrive."""
    node = button(widget, name).element_handle()
    widget.page.evaluate("navigator.clipboard.writeText('')")
    for _ in range(1000):
        node.click()
        if expected in (text := widget.page.evaluate("navigator.clipboard.readText()")):
            break
    return text


def saved(widget, name):
    with widget.page.expect_download() as download:
        button(widget, name).click()
    return download.value.path()


def upload(widget, name, content):
    with widget.page.expect_file_chooser() as chooser:
        widget.locator(".widget-upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def test_equations_follow_a_slider_while_it_is_held(lab):
    widget = show(lab, "SweepExplorer(n_points=300, n_units=3)")
    expect(typeset(widget, "correct")).to_have_count(7)
    slide(widget, "Units", -2)
    expect(widget).to_contain_text(re.compile(r"terms correct, \d wrong"))
    expect(typeset(widget, "missing").first).to_be_visible()
    mark = "(node) => getComputedStyle(node, '::after').content"
    assert widget.locator(".pcu-missing").first.evaluate(mark) == '"missing"'
    lab.page.mouse.up()
    slide(widget, "Units", 5)
    lab.page.mouse.up()
    expect(widget).to_contain_text("Exact: 7 of 7 terms correct")
    expect(typeset(widget, "correct")).to_have_count(7)
    expect(widget.locator("mjx-merror")).to_have_count(0)
    expect(widget.locator("img:visible")).to_have_count(1)


def test_latex_and_code_reach_the_clipboard(lab):
    widget = show(lab, "SweepExplorer(n_points=300)")
    model = pcu.discover(pcu.systems.lorenz63().sample(300))
    assert copied(widget, "Copy LaTeX", "aligned") == model.to_latex()
    widget.get_by_label("Notation").select_option("d/dt")
    assert copied(widget, "Copy LaTeX", "frac") == model.to_latex(notation="fraction")
    assert "system.sample(300," in copied(widget, "Copy code", "import")


def test_a_closed_clipboard_gives_selected_text(lab):
    widget = show(lab, "SweepExplorer(n_points=300)")
    lab.page.evaluate(
        "() => { navigator.clipboard.writeText = () => Promise.reject(new Error('denied')) }"
    )
    button(widget, "Copy LaTeX").click()
    area = widget.locator("textarea")
    expect(area).to_have_value(re.compile(r"\\dot\{x\} &= -10"))
    assert area.evaluate("(node) => node.selectionEnd - node.selectionStart === node.value.length")
    lab.page.evaluate("delete navigator.clipboard.writeText")


def test_a_sweep_runs_is_cancelled_and_is_saved(lab):
    # Adam's cells come last, and with so many steps only a cancel can end them.
    widget = show(
        lab,
        "SweepExplorer(n_points=100, sweep_points=[100, 300], sweep_units=[3, 8], trials=2)\n"
        "widget.settings.adam = pcu.Adam(steps=10**8)",
    )
    button(widget, "Run sweep").click()
    filled = widget.locator(".pcu-heat button:enabled")
    expect(filled).to_have_text(["100%"] * 4)
    expect(widget.locator(".pcu-heat caption")).to_contain_text(
        ["Adam", "Adam and polish", "Search"]
    )
    expect(widget.locator(".progress")).to_be_visible()
    button(widget, "Cancel").click()
    expect(widget).to_contain_text("Cancelled.")
    expect(button(widget, "Run sweep")).to_be_enabled()
    expect(lab.run("len(widget.wait().sweep.trials())")).to_contain_text("8")

    filled.first.click()
    expect(widget).to_contain_text("100 points, 8 units")
    expect(typeset(widget.locator(".pcu-trials"), "correct")).to_have_count(14)
    assert saved(widget, "Save PDF").read_bytes().startswith(b"%PDF")


def test_an_uploaded_european_csv_gives_its_equations(lab):
    table = pcu.systems.lorenz63().sample(500).to_frame()
    names = ["50% & more", "$x_1$ <b>", "z"]
    table.columns = ["Zeit (s)", *names]
    widget = show(lab, "Workbench()")
    upload(widget, "<i>lauf.csv", table.to_csv(sep=";", decimal=",", index=False).encode())
    expect(typeset(widget, "term")).to_have_count(7)
    expect(widget).to_contain_text("<i>lauf.csv: 500 samples of '50% & more', '$x_1$ <b>'")
    expect(widget.locator("mjx-merror, .pcu-message b, .pcu-message i")).to_have_count(0)
    expect(widget.locator("img:visible")).to_have_count(3)
    model = pcu.load(saved(widget, "Save model"))
    assert list(model.names) == names
    assert pcu.score(model, pcu.systems.lorenz63()).exact
    assert copied(widget, "Copy LaTeX", "aligned") == model.to_latex(uncertainty=True)


def test_a_broken_upload_is_explained(lab):
    table = pd.DataFrame({"t": range(20), "x": [*range(9), "1.2.3", *range(10)]})
    widget = show(lab, "Workbench()")
    upload(widget, "broken.csv", table.to_csv(index=False).encode())
    expect(widget.locator(".pcu-error")).to_contain_text("broken.csv: line 11 has '1.2.3'")
    expect(widget.locator(".pcu-equations")).to_have_count(0)
