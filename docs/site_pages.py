"""A Sphinx extension that adds to the pages what only the site needs.

The pages themselves stay plain Markdown and notebooks, which also read well in the repository.
"""

import base64
import io
import re
import shutil
from pathlib import Path

import nbformat
from PIL import Image, ImageOps
from sphinx.application import Sphinx

_LINK = re.compile(r"^\| \[([^]]+)\]\(([^)#]+)\)", re.MULTILINE)
_ENTRY = re.compile(r"^- \[([^]]+)\]\((\w+\.ipynb)\): (.*)", re.MULTILINE)
_PICTURE = re.compile(
    r'<picture>\s*<source [^>]*srcset="(.*?)">\s*<img src="(.*?)" alt="(.*?)">\s*</picture>'
)
_THUMBNAIL = (400, 260)


def _toctree(entries: list[str], caption: str = "") -> str:
    options = [":hidden:", *([f":caption: {caption}"] if caption else [])]
    return "\n".join(["", "", "```{toctree}", *options, "", *entries, "```", ""])


def _sidebar(root: Path) -> str:
    """The navigation, from the tables of the manual's contents."""
    _, *parts = re.split(r"^## ", (root / "docs" / "README.md").read_text("utf-8"), flags=re.M)
    trees = [_toctree(["Contents <docs/README>"])]
    for part in parts:
        entries = [f"{title} <docs/{page}>" for title, page in _LINK.findall(part)]
        trees.append(_toctree(entries, part.splitlines()[0]))
    return "".join(trees)


def _thumbnail(path: Path) -> str:
    """The notebook's first picture, as a data URI."""
    cells = nbformat.read(path, 4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    pictures = [base64.b64decode(data["image/png"]) for data in outputs if "image/png" in data]
    picture = Image.open(io.BytesIO(pictures[0])) if pictures else Image.new("RGB", (1, 1), "white")
    picture = picture.crop((0, 0, picture.width, min(picture.size)))  # the top of a tall one
    buffer = io.BytesIO()
    ImageOps.pad(picture.convert("RGB"), _THUMBNAIL, color="white").save(buffer, "png")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _gallery(source: str, folder: Path) -> str:
    """The index of notebooks, with a picture for each entry."""
    index, listed = nbformat.reads(source, 4), []

    def card(entry: re.Match) -> str:
        title, name, purpose = entry.groups()
        listed.append(f"{title} <{name}>")
        picture = f"![]({_thumbnail(folder / name)})"
        return f"- [{picture}**{title}**]({name}) {purpose[0].upper()}{purpose[1:]}"

    for cell in index.cells:
        cell.source = _ENTRY.sub(card, cell.source)
    index.cells[-1].source += _toctree(listed)
    return nbformat.writes(index)


def _adapt(app: Sphinx, name: str, source: list[str]) -> None:
    if name == app.config.root_doc:
        source[0] += _sidebar(app.srcdir)
    elif name == "notebooks/00_index":
        source[0] = _gallery(source[0], app.srcdir / "notebooks")
    else:
        themed = (
            r'<img class="only-dark" src="\1" alt="\3"><img class="only-light" src="\2" alt="\3">'
        )
        source[0] = _PICTURE.sub(themed.replace("><", ">\n\n<"), source[0])


def _add_front_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _adapt)
    app.connect("build-finished", _add_front_page)
    return {"parallel_read_safe": True}
