"""An upload in chunks. Jupyter drops the connection over a message of more than 10 MB."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import anywidget

from pcutools.data import _limits

_ESM = """
const CHUNK = 1e6;
function render({ model, el }) {
  const node = el.appendChild(document.createElement("button"));
  node.className = "jupyter-widgets jupyter-button widget-button mod-primary";
  node.textContent = "Upload";
  const input = el.appendChild(Object.assign(document.createElement("input"), { type: "file" }));
  input.style.display = "none";
  node.onclick = () => input.click();

  // The kernel asks for each chunk, so a new file replaces one that is under way or has stalled.
  let file, id;
  input.onchange = () => {
    if (!input.files.length) return;
    [file, id] = [input.files[0], `${Math.random()}`];
    input.value = "";  // or the same file could not be chosen again
    model.send({ id, name: file.name, size: file.size });
  };
  model.on("msg:custom", async (wanted) => {
    if (wanted.id !== id) return;
    try {
      const chunk = await file.slice(wanted.start, wanted.start + CHUNK).arrayBuffer();
      model.send(wanted, undefined, [chunk]);
    } catch {
      model.send(wanted);
    }
  });
}
export default { render };
"""


class Upload(anywidget.AnyWidget):
    """A button that fetches a file from the user's own disk.

    Parameters
    ----------
    on_progress : callable
        Takes the file's name and the share of it that has come, first 0.
    on_file, on_error : callable
        Take the name, and the content or an exception.
    """

    _esm = _ESM

    def __init__(
        self,
        on_progress: Callable[[str, float], object],
        on_file: Callable[[str, bytes], object],
        on_error: Callable[[str, Exception], object],
    ) -> None:
        super().__init__()
        self._on_progress, self._on_file, self._on_error = on_progress, on_file, on_error
        self.abandon()
        self.on_msg(self._receive)

    def abandon(self) -> None:
        """Forget the file that is under way."""
        self._file: dict[str, Any] = {}
        self._content = bytearray()

    def _receive(self, _: object, message: dict[str, Any], chunks: Sequence[Any]) -> None:
        if "name" in message:
            self._file, self._content = message, bytearray()
        elif message != {"id": self._file.get("id"), "start": len(self._content)}:
            return
        name, size, content = self._file["name"], self._file["size"], self._content
        try:
            self._on_progress(name, len(content) / max(size, 1))
            _limits.check_limit(size, _limits.MAX_BYTES, "bytes")
            if "name" not in message:
                if not (chunks and len(chunks[0])):
                    raise ValueError("the browser could not read all of it. Upload it again.")
                content += chunks[0]
        except ValueError as error:
            self.abandon()
            self._on_error(name, error)
            return
        if len(content) < size:
            self.send({"id": self._file["id"], "start": len(content)})
        else:
            self.abandon()
            self._on_file(name, bytes(content))
