"""Where the progress bar shows, and that it leaves nothing behind."""

import sys
import threading

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import pcutools as pcu
from pcutools.discovery import _progress

T = np.linspace(0, 5, 50)
WORK = {
    "Searching": lambda: pcu.discover(np.exp(-T), T),
    "Sweep": lambda: pcu.sweep(pcu.systems.lorenz63(), n_points=100, trials=1),
}


@pytest.mark.parametrize("doing", WORK)
def test_the_bar_is_for_a_terminal_and_for_work_in_the_foreground(doing, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0.0)
    WORK[doing]()
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    thread = threading.Thread(target=WORK[doing])
    thread.start()
    thread.join()
    assert capsys.readouterr().err == ""
    WORK[doing]()
    assert doing in capsys.readouterr().err


def test_a_notebook_shows_the_bar_and_saves_nothing_of_it():
    code = (
        "from pcutools.discovery._progress import progress_bar\n"
        "with progress_bar('Sweep', trials=2) as tick:\n"
        "    tick()"
    )
    shown = []

    class Client(NotebookClient):
        def process_message(self, message, *arguments):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *arguments)

    notebook = Client(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])).execute()
    assert any(text.startswith("Sweep:") and "0/2" in text for text in shown)
    assert [output.get("data") for output in notebook.cells[0].outputs] == [{}]
    assert "widgets" not in notebook.metadata
