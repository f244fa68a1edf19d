"""The package's messages name arguments. In a widget they name controls, and lead to them."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

# Quotes hold the user's own names, which are set aside while the words around them change.
_QUOTED = re.compile(r"""(?<![\w\]])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?!\w)""")
_FIRST_MARK = 0xF0000  # of the characters for private use
_MARK = "[\U000f0000-\U000ffffd]"
_SINGLE = rf"(?:{_MARK}|\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
_VALUE = rf"(?:{_SINGLE}|\[{_SINGLE}(?:, {_SINGLE})*\])"


class Guide:
    """Knows which control stands for which argument.

    Parameters
    ----------
    wording : mapping from regular expression to replacement
        For advice that only a program could follow. ``<word>`` matches that word in quotes.
    """

    def __init__(self, wording: Mapping[str, str]) -> None:
        self._wording = wording
        self._controls: dict[str, widgets.DOMWidget] = {}
        self._folds: dict[str, widgets.Accordion | None] = {}
        self._named: dict[object, set[widgets.DOMWidget]] = {}

    def add(self, fold: widgets.Accordion | None = None, /, **controls: widgets.DOMWidget) -> None:
        """Enter controls under their arguments' names. `fold` has to be open to show them."""
        self._controls |= controls
        self._folds |= dict.fromkeys(controls, fold)

    def words(self, text: str) -> str:
        """The text, with each argument replaced by its control's label."""
        text, quotes = self._masked(text)

        def control(match: re.Match[str]) -> str:
            own = self._controls[match["name"]]
            label = f"“{own.titles[0] if isinstance(own, widgets.Accordion) else own.description}”"
            return f"{label} = {match['value'].strip('[]')}" if match["value"] else label

        text = re.sub(r"\b([Pp])ass (?=\w+=)", lambda m: "Set " if m[1] == "P" else "set ", text)
        return _unmasked(self._arguments.sub(control, text), quotes)

    def point(self, text: str, speaker: object) -> None:
        """Open and mark the controls that `text` names, in place of the speaker's last."""
        names = {match["name"] for match in self._arguments.finditer(self._masked(text)[0])}
        before = set().union(*self._named.values())
        self._named[speaker] = {self._controls[name] for name in names}
        after = set().union(*self._named.values())
        for control in before ^ after:
            (control.add_class if control in after else control.remove_class)("pcu-named")
        for name in names:
            if (fold := self._folds[name]) is not None:
                fold.selected_index = 0

    def offers(self, text: str) -> list[dict[str, Any]]:
        """Each set of values that `text` proposes, as in ``group='ID', variable='Observable'``."""
        text, quotes = self._masked(text)
        pair = rf"\b({'|'.join(self._controls)})=({_VALUE})"
        return [
            {name: ast.literal_eval(_unmasked(v, quotes)) for name, v in re.findall(pair, found[0])}
            for found in re.finditer(rf"(?<=\s){pair}(?:, {pair})*(?! is| needs)", text)
        ]

    @property
    def _arguments(self) -> re.Pattern[str]:
        """A name before ``=``, one that opens a message, or one that is no English word."""
        names = "|".join(self._controls)
        alone = rf"^(?=(?:{names})(?:[:,]| must | names | for | puts | applies ))|(?=n_)"
        return re.compile(
            rf"(?:(?<![\w\[])(?=\w+=)|{alone})(?P<name>{names})\b(?:=(?P<value>{_VALUE})?)?"
        )

    def _masked(self, text: str) -> tuple[str, list[str]]:
        quotes: list[str] = []

        def set_aside(match: re.Match[str]) -> str:
            quotes.append(match[0])
            return chr(_FIRST_MARK + len(quotes) - 1)

        # Further lines quote the user's equations.
        text = re.sub(rf"{_QUOTED.pattern}|{_MARK}|\n(?s:.*)", set_aside, text)
        marks = {quote: chr(_FIRST_MARK + i) for i, quote in enumerate(quotes)}
        for pattern, replacement in self._wording.items():
            pattern = re.sub(r"<(\w+)>", lambda m: marks.get(repr(m[1]), m[0]), pattern)
            text = re.sub(pattern, replacement, text)
        return text, quotes


def _unmasked(text: str, quotes: list[str]) -> str:
    return re.sub(_MARK, lambda match: quotes[ord(match[0]) - _FIRST_MARK], text)
