"""Users' names as LaTeX. Everything is spelt in math mode, which pdflatex and MathJax share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωϑϕϵΓΔΘΛΞΠΣΥΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
            "sigma tau upsilon varphi chi psi omega vartheta phi epsilon "
            "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        ),
        strict=True,
    )
)
_CHARACTERS = {
    **{letter: rf"{{\{word}}}" for letter, word in _GREEK.items()},
    **{c: rf"\{c}" for c in " _%&#${}"},
    **{c: f"{{{c}}}" for c in "+=<>:;,[]!?@"},
    **{c: rf"\text{{{c}}}" for c in "-ßæÆœŒøØłŁ"},
    "\\": r"{\backslash}",
    "^": r"{}^{\wedge}",
    "~": r"{\sim}",
    "|": r"{\vert}",
    "*": r"{\ast}",
    "'": r"{}^{\prime}",
    '"': r"{}^{\prime\prime}",
    "`": r"\grave{\ }",
    "°": r"{}^{\circ}",
    "·": r"{\cdot}",
    "×": r"{\times}",
    "±": r"{\pm}",
    "−": "{-}",
    "∞": r"{\infty}",
    "∂": r"{\partial}",
}
_ACCENTS = {
    "\u0300": "grave",
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0306": "breve",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u030a": "mathring",
    "\u030c": "check",
}
_LETTER = "|".join([*_GREEK.values(), *_GREEK, "[A-Za-z]"])
_SYMBOL = re.compile(rf"({_LETTER})(?:([0-9]+)|_([A-Za-z0-9]+|{_LETTER}))?")


class Symbol(NamedTuple):
    """A name in LaTeX, split so that a dot can sit on its head. `short` marks single letters."""

    head: str
    tail: str = ""
    short: bool = False

    def __str__(self) -> str:
        return self.head + self.tail

    def dotted(self, order: int) -> str:
        """Return the symbol with one or two dots."""
        # amsmath garbles a word that has an accent inside and another above it.
        if any(rf"\{accent}{{" in self.head for accent in _ACCENTS.values()) and not self.short:
            return rf"\overset{{{'.' * order}}}{{{self.head}}}{self.tail}"
        return rf"\{'d' * order}ot{{{self.head}}}{self.tail}"


def latex_symbols(names: Sequence[str], *, unicode: bool = False) -> dict[str, Symbol]:
    """Give each name its own symbol.

    Names such as ``x1`` and ``x_1`` that would look alike are spelt out instead. With `unicode`,
    scripts that pdflatex lacks are kept; otherwise they become code points.
    """
    symbols = {name: _symbol(name, unicode) for name in names}
    counts = Counter(map(str, symbols.values()))
    for name, symbol in symbols.items():
        if counts[str(symbol)] > 1 and len(name) > 1:
            symbols[name] = _spelt_out(name, unicode)
    counts = Counter(map(str, symbols.values()))
    for index, (name, symbol) in enumerate(symbols.items(), 1):
        if counts[str(symbol)] > 1:
            symbols[name] = Symbol(f"{{{symbol}}}", f"_{{({index})}}")
    return symbols


def latex_text(text: str, *, unicode: bool = False) -> str:
    """Spell any text in upright math, so that none of it can act as a command."""
    parts: list[str] = []
    for original in text:
        form = unicodedata.decomposition(original)
        decomposed = unicodedata.normalize("NFKD", original)
        if original in _CHARACTERS:
            parts.append(_CHARACTERS[original])
        elif form.startswith(("<super>", "<sub>")):
            script = "^" if form.startswith("<super>") else "_"
            parts.append(f"{{}}{script}{{{_character(decomposed[0], unicode)}}}")
        elif unicode and not all(c.isascii() or c in _CHARACTERS | _ACCENTS for c in decomposed):
            parts.append(_character(original, unicode))
        else:
            for c in decomposed:
                if c in _ACCENTS and parts:
                    parts[-1] = rf"\{_ACCENTS[c]}{{{parts[-1]}}}"
                else:
                    parts.append(_character(c, unicode))
    spelt = re.sub(r"\{\}\^\{\\wedge\}([0-9]+)", r"{}^{\1}", "".join(parts))
    return rf"\mathrm{{{spelt}}}"


def _character(c: str, unicode: bool) -> str:
    if c in _CHARACTERS:
        return _CHARACTERS[c]
    if c.isprintable() and c.isascii():
        return c
    if c.isprintable() and unicode:
        return rf"\text{{{c}}}"
    return rf"{{\langle}}{ord(c):04X}{{\rangle}}"


def _letter(text: str) -> str:
    word = _GREEK.get(text, text)
    if word in _GREEK.values():
        return f"\\{word}"
    return text if len(text) == 1 or text.isdigit() else rf"\mathrm{{{text}}}"


def _symbol(name: str, unicode: bool) -> Symbol:
    # Subscript digits and the micro and ohm signs are other spellings of ordinary characters.
    plain = name.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉\u00b5\u2126", "0123456789μΩ"))
    if match := _SYMBOL.fullmatch(plain):
        subscript = match[2] or match[3]
        return Symbol(_letter(match[1]), f"_{{{_letter(subscript)}}}" if subscript else "", True)
    first, _, rest = plain.partition(" ")
    if _SYMBOL.fullmatch(first) and rest.startswith(("(", "[")):
        unit = latex_text(rest, unicode=unicode)
        return Symbol(rf"\left[{_symbol(first, unicode)}\ {unit}\right]")
    return _spelt_out(name, unicode)


def _spelt_out(name: str, unicode: bool) -> Symbol:
    text = latex_text(name, unicode=unicode)
    return Symbol(text if name.isidentifier() else rf"\left[{text}\right]")
