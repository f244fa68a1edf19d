"""Reading expressions from text. The text is matched against a grammar, and never run.

sum     = product {("+" | "-") product}
product = signed {["*" | "/"] signed}
signed  = ("+" | "-") signed | atom [("^" | "**") signed]
atom    = number | name | function "(" sum {"," sum} ")" | "(" sum ")" | "|" sum "|"
"""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from pcutools.terms._calculus import DERIVED, FUNCTIONS
from pcutools.terms._expression import MAX_DEPTH, Expression, call, name, number

MAX_CHARACTERS = 20_000
_ARITY = {**{key: f.arity for key, f in FUNCTIONS.items()}, **dict.fromkeys(DERIVED, 1)}
_SYNONYMS = {
    "ln": "log",
    "sgn": "sign",
    "heaviside": "step",
    **{f.array: key for key, f in FUNCTIONS.items()},
    **{f.sympy: key for key, f in FUNCTIONS.items()},
    "Heaviside": "step",
    **{key: key for key in _ARITY},
}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_TYPOGRAPHY = str.maketrans("−–′’·×⋅", "--''***")
_WORD = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*"
_TOKEN = re.compile(
    rf"""(?P<space>[^\S\n]+|\#[^\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>(?:{_WORD}(?:\[[^\[\]\n]+\])?|\[(?:[^\[\]\n]|\[[^\[\]\n]*\])+\])['″]*)
    |(?P<raised>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)
    |(?P<mark>\*\*|[-+*/^()|,=;\n])""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # "number", "name", "function", "raised", "end", or the mark itself
    text: str
    start: int
    end: int


def is_plain_name(text: str) -> bool:
    """Tell whether a name can be written without square brackets."""
    return re.fullmatch(_WORD, text) is not None and text not in _SYNONYMS


class Parser:
    """Reads `text` from left to right. Errors start with `argument` and point at the place."""

    def __init__(self, text: str, argument: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"{argument} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
                "Give repeated parts a shorthand, as in 'rate = k*A*B'."
            )
        self.text, self.argument = unicodedata.normalize("NFC", text), argument
        self.places: dict[str, Token] = {}  # where each name is first written
        self._tokens = list(self._scan())[::-1]
        self._nesting, self._in_bars = 0, False

    @property
    def next(self) -> Token:
        return self._tokens[-1]

    def take(self, *kinds: str) -> Token | None:
        """Consume the next token if it is of one of these kinds."""
        return self._tokens.pop() if self.next.kind in kinds else None

    def expect(self, kind: str, wanted: str) -> Token:
        token = self.take(kind) or self.unexpected(wanted)
        if kind == "name":
            self.places.setdefault(token.text, token)
        return token

    def unexpected(self, wanted: str) -> NoReturn:
        ends = {"end": "the text ends", "\n": "the line ends"}
        found = ends.get(self.next.kind, f"there is {self.next.text!r}")
        self.fail(self.next, f"expected {wanted}, but {found}.")

    def fail(self, token: Token, message: str) -> NoReturn:
        """Raise a ValueError that shows the line, with a mark under `token`."""
        row = self.text.count("\n", 0, token.start)
        column = token.start - self.text.rfind("\n", 0, token.start) - 1
        line = self.text.split("\n")[row]
        first = max(column - 60, min(column, len(line) - len(line.lstrip())))
        shown = "".join(c if c.isprintable() else " " for c in line[first : column + 30])
        mark = " " * (column - first) + "^" * max(1, min(token.end - token.start, 30))
        where = f"{self.argument}, line {row + 1}, column {column + 1}"
        raise ValueError(f"{where}: {message}\n    {shown}\n    {mark}")

    def sum(self) -> Expression:
        parts = [self._product()]
        while sign := self.take("+", "-"):
            part = self._product()
            parts.append(part if sign.kind == "+" else call("neg", part))
        return parts[0] if len(parts) == 1 else self._checked("+", *parts)

    def _product(self) -> Expression:
        result = self._signed()
        while True:
            opens = self.next.kind == "|" and not self._in_bars
            if mark := self.take("*", "/"):
                result = self._checked(mark.kind, result, self._signed())
            elif opens or self.next.kind in ("name", "function", "("):
                result = self._checked("*", result, self._signed())
            else:
                return result

    def _signed(self) -> Expression:
        self._nesting += 1
        if self._nesting > MAX_DEPTH // 2:
            self._too_deep()
        if sign := self.take("+", "-"):
            result = self._signed() if sign.kind == "+" else self._checked("neg", self._signed())
        else:
            result = self._atom()
            if self.take("^", "**"):
                result = self._checked("^", result, self._signed())
            elif raised := self.take("raised"):
                digits = raised.text.translate(str.maketrans(_RAISED, "0123456789-"))
                result = self._checked("^", result, self._number(raised._replace(text=digits)))
        self._nesting -= 1
        return result

    def _atom(self) -> Expression:
        if token := self.take("number"):
            return self._number(token)
        if token := self.take("function"):
            return self._call(token)
        if self.take("("):
            return self._enclosed(")")[0]
        if self.take("|"):
            return self._checked("abs", *self._enclosed("|"))
        token = self.expect("name", "a number, a name or '('")
        if self.next.kind == "(" and self.next.start == token.end:
            close = difflib.get_close_matches(token.text.lower(), _ARITY, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            self.fail(
                token,
                f"unknown function {token.text!r}.{hint} To multiply, write "
                f"'{token.text}*('. The functions are {', '.join(_ARITY)}.",
            )
        return name(token.text)

    def _number(self, token: Token) -> Expression:
        if not math.isfinite(value := float(token.text)):
            self.fail(token, "this number is too large.")
        return number(value)

    def _call(self, token: Token) -> Expression:
        function = _SYNONYMS[token.text]
        if self.take("("):
            return self._checked(function, *self._enclosed(")", _ARITY[function]))
        if function != "log" or self.next.kind not in ("name", "|"):  # models print "ln x"
            self.fail(
                token,
                f"{token.text!r} is a function, so '(' must follow. For a quantity of that name, "
                f"write [{token.text}].",
            )
        bars, self._in_bars = self._in_bars, False
        argument = self._signed()
        self._in_bars = bars
        return self._checked(function, argument)

    def _enclosed(self, closing: str, count: int = 1) -> list[Expression]:
        bars, self._in_bars = self._in_bars, closing == "|"
        parts = [self.sum()]
        while len(parts) < count:
            self.expect(",", "',' and a second argument")
            parts.append(self.sum())
        self.expect(closing, f"an operator or {closing!r}")
        self._in_bars = bars
        return parts

    def _checked(self, kind: str, *arguments: Expression) -> Expression:
        result = Expression(kind, arguments)
        return result if result.depth <= MAX_DEPTH else self._too_deep()

    def _too_deep(self) -> NoReturn:
        self.fail(self.next, f"this is nested too deeply: the limit is {MAX_DEPTH // 2} levels.")

    def _scan(self) -> Iterator[Token]:
        text, position, depth = self.text.translate(_TYPOGRAPHY), 0, 0
        while position < len(text):
            if (match := _TOKEN.match(text, position)) is None:
                token = Token("", text[position], position, position + 1)
                self.fail(token, f"{text[position]!r} has no meaning here.")
            kind, word, position = str(match.lastgroup), match[0], match.end()
            if kind == "name" and word in _SYNONYMS:
                kind = "function"
            elif kind == "name":
                stem = word.rstrip("'″")
                primes = word[len(stem) :].replace("″", "''")
                quoted = self.text[match.start() + 1 : match.start() + len(stem) - 1]
                word = (quoted if word[0] == "[" else stem) + primes
            depth += (word == "(") - (word == ")")
            if kind != "space" and not (word == "\n" and depth > 0):
                yield Token(word if kind == "mark" else kind, word, *match.span())
        end = len(text.rstrip())
        yield Token("end", "", end, end + 1)


def parse_expression(text: str, argument: str) -> Expression:
    """Read one expression."""
    parser = Parser(text.strip(), argument)
    expression = parser.sum()
    parser.expect("end", "an operator")
    return expression
