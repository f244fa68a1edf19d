"""Saving and loading models."""

from __future__ import annotations

import json
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from pcutools.model._document import decode, encode, from_format_1

if TYPE_CHECKING:
    from pcutools.model._model import Model

FORMAT = "pcutools-model"
VERSION = 2
MAX_BYTES = 32 * 2**20


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write beside `path` and rename, so that a failure leaves any earlier file as it was."""
    document = {"format": FORMAT, "version": VERSION, **encode(model)}
    document["alternatives"] = [encode(alternative) for alternative in model.alternatives]
    text = json.dumps(document, indent=1, allow_nan=False) + "\n"
    if len(text) > MAX_BYTES:
        raise ValueError(
            f"The model needs more than the {MAX_BYTES // 2**20} MiB that a model file may have. "
            "Use to_python or to_torch for a model of this size."
        )
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"path {str(path)!r} is a folder. Give the name of a file in it.")
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"path {str(path)!r} is in a folder that does not exist. Create it."
        )
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, is larger than 32 MiB or needs a newer pcutools.

    Examples
    --------
    >>> pcu.systems.lorenz63().truth.save("lorenz.json")
    >>> pcu.load("lorenz.json").n_terms
    7
    """
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    where = f"path {os.fspath(path)!r}"
    fix = "Pass a file that Model.save wrote, or save the model again."
    if len(content) > MAX_BYTES:
        raise ValueError(f"{where} is larger than {MAX_BYTES // 2**20} MiB, so no model. {fix}")
    try:
        document = json.loads(content)
    except RecursionError:
        raise ValueError(f"{where} is nested too deeply to be a model. {fix}") from None
    except ValueError as error:
        raise ValueError(f"{where} is damaged or is not JSON ({error}). {fix}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{where} is not a pcutools model. {fix}")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{where} is damaged: version must be a positive integer. {fix}")
    if version > VERSION:
        raise ValueError(
            f"{where} has the newer format version {version}, and this pcutools reads up to "
            f"{VERSION}. Upgrade pcutools."
        )
    try:
        if version == 1:
            others = document.get("alternatives")
            for model in [document, *(others if isinstance(others, list) else ())]:
                from_format_1(model)
        return decode(document)
    except NotImplementedError as error:
        raise ValueError(f"{where} is damaged or newer: {error}. Upgrade pcutools.") from None
    except ValueError as error:
        raise ValueError(f"{where} is damaged: {str(error).rstrip('.')}. {fix}") from None
