"""Real JupyterLab on loopback, in headless Chromium. Tests, benchmark and screenshots share it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 180  # seconds; nothing here waits for longer than it has to
LAPTOP = {"width": 1366, "height": 768}
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
# Holds back the kernel's messages, in both directions and in order, by `window.latency` ms.
_SLOW_LINE = """
window.latency = 0;
window.WebSocket = class extends WebSocket {
  #queues = {};
  #later(way, act) {
    if (!window.latency && !this.#queues[way]) return act();
    const due = new Promise((resolve) => setTimeout(resolve, window.latency));
    const own = this.#queues[way] = Promise.all([this.#queues[way], due]).then(() => {
      if (this.#queues[way] === own) delete this.#queues[way];
      act();
    });
  }
  send(data) { this.#later("out", () => super.send(data)); }
  set onmessage(handler) { super.onmessage = (event) => this.#later("in", () => handler(event)); }
};
"""


class Lab:
    """One page of JupyterLab. The notebooks and the kernels' working directory are `folder`."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def open(self, *cells):
        """Run `cells` in a new notebook, and return the last one's output."""
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("")])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        name = f"{secrets.token_hex(4)}.ipynb"
        nbformat.write(notebook, self.folder / name)
        self.visit(name)
        return [self.run(cell) for cell in cells][-1]

    def visit(self, name):
        """Open a notebook of the folder, and wait for its kernel."""
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )

    def run(self, source):
        """Run `source` in a new last cell, and return its output."""
        index = self.page.evaluate(
            """(source) => {
              const notebook = jupyterapp.shell.currentWidget.content;
              const index = notebook.widgets.length;
              notebook.model.sharedModel.insertCell(index, { cell_type: "code", source });
              return index;
            }""",
            source,
        )
        return self.run_cell(index)

    def run_cell(self, index):
        """Run the cell at `index`, which may count from the end, and return its output."""
        index = self.page.evaluate(
            """(index) => {
              const notebook = jupyterapp.shell.currentWidget.content;
              return notebook.activeCellIndex = index < 0 ? notebook.widgets.length + index : index;
            }""",
            index,
        )
        self.command("notebook:run-cell")
        cell = self.page.locator(".jp-Notebook:visible .jp-Cell").nth(index)
        return cell.locator(".jp-Cell-outputArea")

    @contextmanager
    def latency(self, milliseconds):
        """Delay every message to and from the kernel."""
        self.page.evaluate(f"window.latency = {milliseconds}")
        try:
            yield
        finally:
            self.page.evaluate("window.latency = 0")

    def theme(self, name):
        """Switch to ``"Light"`` or ``"Dark"``."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


def handle(widget, label):
    """The handle of the slider called `label`."""
    return widget.locator(".widget-slider", has_text=label).locator(".noUi-handle").first


def upload(widget, name, content):
    """Press Upload, and choose a file."""
    with widget.page.expect_file_chooser() as chooser:
        widget.get_by_role("button", name="Upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def slide(widget, label, steps):
    """Drag a slider by `steps` of its values with the mouse, and leave the button down."""
    grip = handle(widget, label)
    grip.hover()
    track = grip.locator("xpath=ancestor::div[contains(@class, 'noUi-base')]").bounding_box()
    box, mouse = grip.bounding_box(), widget.page.mouse
    pitch = track["width"] / float(grip.get_attribute("aria-valuemax"))
    mouse.down()
    mouse.move(box["x"] + box["width"] / 2 + steps * pitch, box["y"] + box["height"] / 2)


@contextmanager
def jupyter_lab(viewport=LAPTOP, scale=1):
    """Start a server and a browser that know nothing of the user's own, and end both."""
    expect.set_options(timeout=1000 * PATIENCE)
    with tempfile.TemporaryDirectory() as home, _server(Path(home)) as url, sync_playwright() as p:
        browser = p.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        context = browser.new_context(
            viewport=viewport,
            device_scale_factor=scale,
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(1000 * PATIENCE)
        context.add_init_script(_SLOW_LINE)
        page = context.new_page()
        page.goto(url)
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        expect(page.locator(".jp-Launcher")).to_be_visible()
        yield Lab(page, Path(home, "work"))
        browser.close()


@contextmanager
def _server(home):
    (home / "work").mkdir()
    for name, values in _SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    token = secrets.token_hex(16)
    environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            command,
            cwd=home / "work",
            env=environment | {"JUPYTER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not (found := [p for p in home.glob("runtime/jpserver-*.json") if p.stat().st_size]):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{json.loads(found[0].read_text())['port']}/lab?token={token}"
    finally:
        server.terminate()
        server.wait()
