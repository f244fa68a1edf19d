"""Buttons that reach the user's own clipboard and disk, wherever the kernel runs."""

from __future__ import annotations

import threading
from collections.abc import Callable

import anywidget
import traitlets

from pcutools.widgets._style import CSS
from pcutools.widgets._worker import Job, Worker

_BUTTON = """
function button(model, el, enabled) {
  const node = el.appendChild(document.createElement("button"));
  node.className = "jupyter-widgets jupyter-button widget-button";
  node.textContent = model.get("label");
  const update = () => { node.disabled = !model.get(enabled); };
  model.on(`change:${enabled}`, update);
  update();
  return node;
}
"""


class CopyButton(anywidget.AnyWidget):
    """Copies `text`. Where the browser refuses, it shows the text, selected."""

    label = traitlets.Unicode().tag(sync=True)
    text = traitlets.Unicode().tag(sync=True)

    _css = CSS
    # Browsers open the clipboard only during a click, so the text must be there beforehand.
    _esm = (
        _BUTTON
        + """
function render({ model, el }) {
  el.classList.add("pcu-copy");
  const node = button(model, el, "text");
  const help = document.createElement("label");
  help.className = "pcu-note";
  help.style.display = "block";
  help.textContent = "The browser keeps its clipboard closed. Copy from here:";
  const area = help.appendChild(document.createElement("textarea"));
  area.readOnly = true;
  model.on("change:text", () => help.remove());
  node.onclick = async () => {
    try {
      await navigator.clipboard.writeText(model.get("text"));
      node.style.minWidth = `${node.offsetWidth}px`;
      node.textContent = "Copied";
      setTimeout(() => { node.textContent = model.get("label"); }, 1200);
    } catch {
      area.value = model.get("text");
      el.append(help);
      area.focus();
      area.select();
    }
  };
}
export default { render };
"""
    )


class SaveButton(anywidget.AnyWidget):
    """Has the browser download the bytes that `make` returns, under `name`."""

    label = traitlets.Unicode().tag(sync=True)
    enabled = traitlets.Bool(False).tag(sync=True)

    _esm = (
        _BUTTON
        + """
function render({ model, el }) {
  const node = button(model, el, "enabled");
  let asked = false;  // Every view hears the answer, and only the one that asked saves it.
  node.onclick = () => { asked = true; node.textContent = "Saving…"; model.send({}); };
  model.on("msg:custom", ({ name }, buffers) => {
    node.textContent = model.get("label");
    if (asked && name) {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob(buffers));
      link.download = name;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    }
    asked = false;
  });
}
export default { render };
"""
    )

    def __init__(
        self,
        label: str,
        name: str,
        *,
        make: Callable[[], bytes],
        on_error: Callable[[Exception], object],
    ) -> None:
        super().__init__(label=label)

        def fail(error: Exception) -> None:
            self.send({})
            on_error(error)

        def save(job: Job) -> None:
            content = make()
            with job.showing():
                self.send({"name": name}, [content])

        worker = Worker(threading.RLock(), fail)
        self.on_msg(lambda *_: worker.submit(save))
