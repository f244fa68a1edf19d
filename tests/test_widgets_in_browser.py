"""The widgets in real JupyterLab. Every wait is for a condition, never for a time."""

import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_lab import CHROMIUM, expect, handle, jupyter_lab, slide, upload
from widget_cases import SPRING, public_file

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


def settle(lab):
    """Wait until the kernel has heard all that the page has to say, and has done its work."""
    for _ in range(2):
        expect(lab.run("widget.wait()\n6 * 7")).to_contain_text("42")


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


def test_an_unfinished_cell_looks_it_and_the_csv_says_what_was_swept(lab):
    lab.run("from sympy.abc import x")
    widget = show(
        lab,
        "SweepExplorer(pcu.System({x: -x}, name='Mine'), n_points=100,"
        " sweep_points=[100], sweep_units=[3], trials=1000)",
    )
    button(widget, "Run sweep").click()
    expect(widget.locator(".progress-bar")).to_have_attribute(
        "style", re.compile(r"width: 0?\.?[1-9]")
    )
    button(widget, "Cancel").click()
    cell = widget.locator(".pcu-heat button")
    expect(cell).to_have_text(re.compile(r"%\d+ of 1000"))
    assert "repeating" in cell.evaluate("(node) => getComputedStyle(node).backgroundImage")
    table = pd.read_csv(saved(widget, "Save CSV"))
    assert table.loc[0, ["system", "noise", "method"]].tolist() == ["Mine", 0, "search"]


def test_running_the_cell_again_stops_its_sweep(lab):
    lab.run("made = []")
    widget = show(
        lab,
        "SweepExplorer(n_points=100, sweep_points=[100], sweep_units=[3, 4])\n"
        "widget.settings.adam = pcu.Adam(steps=10**8)\n"
        "made.append(widget)",
    )
    button(widget, "Run sweep").click()
    expect(button(widget, "Cancel")).to_be_enabled()
    expect(lab.run("widget.sweeps.stop.disabled")).to_contain_text("False")
    expect(button(lab.run_cell(-2), "Run sweep")).to_be_enabled()
    expect(lab.run("made[0].wait(100).sweeps.message.text")).to_contain_text("Cancelled")


def test_sliders_that_fit_the_data_stay_put_on_a_slow_line(lab):
    lab.run("data = pcu.systems.lorenz63().sample(400, n_trajectories=8)")
    widget = show(lab, "SweepExplorer(data)")
    readouts = widget.locator(".widget-slider .widget-readout")
    with lab.latency(300):
        widget.get_by_label("System").select_option("Lorenz84")
        expect(readouts).to_have_text(["3000", "16", "1", "0%"])
        widget.get_by_label("System").select_option("Your data")
        expect(readouts).to_have_text(["400", "16", "8", "0%"])
        slide(widget, "Trajectories", -1)
        lab.page.mouse.up()
        settle(lab)
        expect(widget).to_contain_text("on 250 samples")
        expect(readouts).to_have_text(["250", "16", "5", "0%"])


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


def test_discover_keeps_the_chosen_model_on_a_slow_line(lab):
    widget = show(lab, "Workbench(pcu.systems.lorenz63().sample(300))")
    model = pcu.discover(pcu.systems.lorenz63().sample(300))
    label = widget.locator(".widget-slider", has_text="Alternatives").locator(".widget-readout")
    with lab.latency(300):
        for _ in range(3):
            expect(label).to_have_text("7 terms, chosen")
            button(widget, "Discover").click()
            settle(lab)
        expect(label).to_have_text("7 terms, chosen")
        assert copied(widget, "Copy LaTeX", "aligned") == model.to_latex(uncertainty=True)
        handle(widget, "Alternatives").press("ArrowLeft")
        expect(widget).to_contain_text("An alternative to the chosen law")


def test_a_large_upload_arrives_and_so_does_the_next(lab):
    rows = pd.DataFrame(np.random.default_rng(0).random((1000, 2)))
    content = b"a,b\n" + 400 * rows.to_csv(header=False, index=False).encode()
    assert len(content) > 15e6
    widget = show(lab, "Workbench(pcu.systems.lorenz63().sample(300))")
    expect(typeset(widget, "term")).to_have_count(7)
    (lab.folder / "large.csv").write_bytes(content)
    widget.locator("input[type=file]").set_input_files(lab.folder / "large.csv")
    expect(widget).to_contain_text("large.csv: 400000 samples of 'a', 'b'")
    expect(widget.locator(".pcu-error")).to_contain_text("An ODE needs times")
    expect(widget.get_by_label("Time step")).to_be_visible()
    expect(button(widget, "Copy LaTeX")).to_be_hidden()
    for n_points in (100, 120):
        upload(widget, "small.csv", SPRING.sample(n_points).to_frame().to_csv(index=False).encode())
        expect(widget).to_contain_text(f"on {n_points} samples")
        expect(typeset(widget, "term")).to_have_count(3)


def test_a_corrected_file_is_read_again_and_its_message_opens_the_controls(lab):
    path = lab.folder / "drops.csv"
    path.write_text("t,x\n0,1\n1,1.2.3\n2,3\n")
    widget = show(lab, "Workbench()")
    field = widget.get_by_placeholder("or type a path")
    field.fill("drops.csv")
    field.press("Enter")
    expect(widget.locator(".pcu-error")).to_contain_text("line 3 has '1.2.3'")
    table = SPRING.sample(200, n_trajectories=2).to_frame().rename(columns={"trajectory": "Drop #"})
    table.to_csv(path, index=False)
    field.press("Enter")
    expect(widget.locator(".pcu-named").get_by_label("Group")).to_be_visible()
    button(widget, "Set “Group” = 'Drop #'").click()
    expect(widget).to_contain_text("drops.csv: 2 runs, 200 samples")
    expect(typeset(widget, "term")).to_have_count(3)


def test_my_model_is_typeset_fitted_and_ranked(lab):
    table = SPRING.sample(200, noise=0.02).to_frame()[["t", "x"]].rename(columns={"x": "$A$ (rad)"})
    widget = show(lab, "Workbench()")
    upload(widget, "swing.csv", table.to_csv(index=False).encode())
    widget.get_by_text("Rename to symbols").click()
    symbol = widget.locator(".pcu-symbols .widget-hbox", has_text="$A$ (rad)").locator("input")
    symbol.fill("theta")
    symbol.press("Enter")
    widget.get_by_label("Equations").fill("theta'' = -k*theta - b*theta'")
    expect(widget).to_contain_text("Measured: 'theta'. Parameters: 'k', 'b'.")
    expect(widget.locator(".pcu-block > mjx-container")).to_have_count(1)
    button(widget, "Fit").click()
    ranking = widget.locator(".pcu-ranking")
    expect(ranking).to_contain_text("Discovered")
    expect(ranking.locator("tr", has_text="My model 1").locator("mjx-container")).to_be_visible()
    expect(widget.locator("img:visible")).to_have_count(4)
    expect(widget.locator("mjx-merror")).to_have_count(0)
    mine = widget.locator(".pcu-card", has_text="My model")
    mine.locator(".pcu-form select").select_option("as an equation")
    assert r"\ddot{\theta} &= -k\,\theta" in copied(mine, "Copy LaTeX", r"\begin{equation}")


def test_a_phones_export_becomes_latex_by_upload_and_copy_alone(lab):
    widget = show(lab, "Workbench()")
    path = public_file("formats/phyphox_comma_spring.csv")
    upload(widget, path.name, path.read_bytes())
    latex = copied(widget, "Copy LaTeX", "aligned").replace("\\\\\n  &\\quad ", "")
    latex = latex.replace(r"\left[\mathrm{Acceleration\ y\ (m/s{}^{2})}\right]", "y")
    latex = re.sub(r"\\left\(([\d.]+) \\pm [\d.]+\\right\) \\cdot", r"\1", latex)
    law = r"\\frac{d\^\{2}\\,y}{dt\^\{2}} &= -([\d.]+) y - ([\d.]+) \\frac{d\\,y}{dt}\s\\"
    stiffness, damping = map(float, re.search(law, latex).groups())
    assert stiffness == pytest.approx(203, rel=0.01) and 0.04 < damping < 0.08


def test_the_shipped_explorer_survives_a_reload_once_it_is_trusted(lab):
    root, name = Path(__file__).parents[1], "notebooks/10_sweep_explorer.ipynb"
    (lab.folder / "notebooks").mkdir()
    shutil.copy(root / name, lab.folder / name)
    trust = re.search(r"jupyter (trust .*)", (root / "binder/postBuild").read_text())[1]
    assert trust.split()[1] in (root / "tasks.py").read_text()
    signing = lab.run(f"import sys\n!{{sys.executable}} -m jupyter {trust}")
    expect(signing).to_contain_text("Signing")
    lab.visit(name)
    first = [cell.cell_type for cell in nbformat.read(root / name, 4).cells].index("code")
    expect(lab.run_cell(first).locator(".pcu")).to_be_visible()
    lab.command("docmanager:save")
    lab.page.reload()
    lab.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
    lab.visit(name)
    expect(button(lab.page.locator(".jp-Notebook:visible .pcu"), "Run sweep")).to_be_visible()
    lab.run("widget = explorer")
